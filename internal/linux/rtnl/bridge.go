package rtnl

import (
	"github.com/vishvananda/netlink/nl"
	"golang.org/x/sys/unix"

	"github.com/netup/netup/internal/core/kernel"
)

// The attributes of RTM_NEWVLAN.
const (
	vlanHeaderSize = 8
	vlanEntry      = 1 // BRIDGE_VLANDB_ENTRY
	vlanEntryInfo  = 1 // BRIDGE_VLANDB_ENTRY_INFO
	vlanEntryRange = 2 // BRIDGE_VLANDB_ENTRY_RANGE
)

// handleBridge takes a bridge's message about itself or a port. Its RTM_DELLINK means "left the bridge".
func (c *Conn) handleBridge(m message) {
	index, attrs := indexOf(m), m.body[unix.SizeofIfInfomsg:]
	master := attribute(attrs, unix.IFLA_MASTER)
	if master == nil {
		return
	}
	bridge := int(native.Uint32(master))
	if bridge != index && attribute(attrs, unix.IFLA_PROTINFO, unix.IFLA_BRPORT_STATE) == nil {
		return // A NIC's driver speaks of its built-in switch.
	}
	seen := kernel.VLANsSeen{Index: index}
	if m.typ == unix.RTM_NEWLINK {
		seen.VLANs = parseVLANs(attribute(attrs, unix.IFLA_AF_SPEC))
	}
	delete(c.lateVLANs, index)
	c.emit(seen)
	if bridge != index && !m.isAnswer() {
		// A port's state has no other event, and the bridge's carrier, which follows it, is held back.
		c.lateLinks[index], c.lateLinks[bridge] = struct{}{}, struct{}{}
	}
}

func parseVLANs(spec []byte) (vlans []kernel.VLANRange) {
	for typ, info := range attributes(spec).all {
		switch {
		case typ != nl.IFLA_BRIDGE_VLAN_INFO:
		case native.Uint16(info)&nl.BRIDGE_VLAN_INFO_RANGE_END != 0 && len(vlans) > 0:
			vlans[len(vlans)-1].Last = parseVLAN(info).Last
		default:
			vlans = append(vlans, parseVLAN(info))
		}
	}
	return vlans
}

func parseVLAN(b []byte) kernel.VLANRange {
	info := nl.DeserializeBridgeVlanInfo(b)
	return kernel.VLANRange{First: info.Vid, Last: info.Vid, PVID: info.PortVID(), Untagged: info.EngressUntag()}
}

// readVLANs serves the changes that come without the whole list: a new bridge, and a new default PVID.
func (c *Conn) readVLANs(index int) {
	delete(c.lateVLANs, index)
	seen := kernel.VLANsSeen{Index: index}
	req := request(unix.RTM_GETVLAN, unix.NLM_F_DUMP, indexHeader(vlanHeaderSize, unix.AF_BRIDGE, index))
	err := c.requests.ask(req, func(m message) {
		for typ, entry := range attributes(m.body[vlanHeaderSize:]).all {
			if typ != vlanEntry {
				continue
			}
			vlan := parseVLAN(attribute(entry, vlanEntryInfo))
			if last := attribute(entry, vlanEntryRange); last != nil {
				vlan.Last = native.Uint16(last)
			}
			seen.VLANs = append(seen.VLANs, vlan)
		}
	})
	if err == nil { // Otherwise the link has left its bridge, which is an event.
		c.emit(seen)
	}
}

func (c *Conn) setVLANs(change kernel.SetVLANs) error {
	spec := nest(unix.IFLA_AF_SPEC)
	if change.Self {
		spec.AddRtAttr(nl.IFLA_BRIDGE_FLAGS, nl.Uint16Attr(nl.BRIDGE_FLAGS_SELF))
	}
	for _, r := range change.VLANs {
		var flags uint16
		if r.PVID {
			flags |= nl.BRIDGE_VLAN_INFO_PVID
		}
		if r.Untagged {
			flags |= nl.BRIDGE_VLAN_INFO_UNTAGGED
		}
		add := func(id, position uint16) {
			spec.AddRtAttr(nl.IFLA_BRIDGE_VLAN_INFO, (&nl.BridgeVlanInfo{Flags: flags | position, Vid: id}).Serialize())
		}
		if r.Last > r.First {
			add(r.First, nl.BRIDGE_VLAN_INFO_RANGE_BEGIN)
			add(r.Last, nl.BRIDGE_VLAN_INFO_RANGE_END)
		} else {
			add(r.First, 0)
		}
	}
	typ := unix.RTM_SETLINK
	if change.Remove {
		typ = unix.RTM_DELLINK
	}
	return c.requests.do(request(typ, 0, linkHeader(unix.AF_BRIDGE, change.Index), spec))
}

func (c *Conn) setLocalMAC(change kernel.SetLocalMAC) error {
	h := indexHeader(unix.SizeofNdMsg, unix.AF_BRIDGE, change.Bridge)
	native.PutUint16(h[neighbourStateAt:], unix.NUD_PERMANENT)
	h[neighbourFlagsAt] = unix.NTF_SELF
	typ, flags := unix.RTM_NEWNEIGH, unix.NLM_F_CREATE|unix.NLM_F_REPLACE
	if change.Remove {
		typ, flags = unix.RTM_DELNEIGH, 0
	}
	req := request(typ, flags, h, nl.NewRtAttr(unix.NDA_LLADDR, change.MAC[:]))
	if change.VLAN != 0 {
		req.AddData(nl.NewRtAttr(unix.NDA_VLAN, nl.Uint16Attr(change.VLAN)))
	}
	err := c.requests.do(req)
	if change.Remove && isAny(err, unix.ENOENT, unix.ENODEV, unix.EINVAL) { // The last says that the VLAN has gone.
		return nil
	}
	return err
}
