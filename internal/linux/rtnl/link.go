package rtnl

import (
	"github.com/vishvananda/netlink/nl"
	"golang.org/x/sys/unix"

	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/model"
)

// Numbers of the kernel's that the libraries lack.
const (
	filterVLANRanges = 1 << 2 // RTEXT_FILTER_BRVLAN_COMPRESSED
	filterStatistics = 1 << 3 // RTEXT_FILTER_SKIP_STATS
	confDisableIPv6  = 26     // DEVCONF_DISABLE_IPV6
)

const loopbackIndex = 1

func skipStatistics() *nl.RtAttr { return number(unix.IFLA_EXT_MASK, filterStatistics) }

func linkHeader(family, index int) *nl.IfInfomsg {
	h := nl.NewIfInfomsg(family)
	h.Index = int32(index)
	return h
}

// readLink also makes a recent kernel act on a carrier change that it holds back.
func (c *Conn) readLink(index int) {
	delete(c.lateLinks, index)
	c.readBack(request(unix.RTM_GETLINK, 0, linkHeader(unix.AF_UNSPEC, index), skipStatistics()))
}

func (c *Conn) indexByName(name string) (index int, err error) {
	req := request(unix.RTM_GETLINK, 0, linkHeader(unix.AF_UNSPEC, 0), text(unix.IFLA_IFNAME, name), skipStatistics())
	err = c.requests.ask(req, func(m message) { index = indexOf(m) })
	return index, err
}

func (c *Conn) handleLink(m message) {
	h := nl.DeserializeIfInfomsg(m.body)
	index := int(h.Index)
	switch {
	case h.Family == unix.AF_BRIDGE:
		c.handleBridge(m)
	case h.Family != unix.AF_UNSPEC:
	case m.typ == unix.RTM_DELLINK:
		delete(c.lateLinks, index)
		delete(c.lateVLANs, index)
		delete(c.names, index)
		delete(c.floods.lists, index)
		delete(c.opened, index)
		c.tracked.forgetLink(index)
		c.forgetNeighboursOn(index)
		c.emit(kernel.LinkGone{Index: index})
	default:
		link := parseLink(h, m.body[unix.SizeofIfInfomsg:])
		if link.MTU < 0 {
			return
		}
		c.names[index] = link.Name
		switch link.Kind {
		case "vxlan": // No other driver has such a list.
			link.Flood = c.floodList(index)
		case unix.WG_GENL_NAME:
			link.WireGuard = c.readWireGuard(index)
		}
		c.tracked.ipv4Stale = c.tracked.ipv4Stale || !link.Up
		if h.Flags&(unix.IFF_LOWER_UP|unix.IFF_RUNNING|unix.IFF_DORMANT) == unix.IFF_LOWER_UP {
			link.Carrier = c.heldCarrier(m, link)
		} else {
			delete(c.opened, index)
		}
		c.emit(kernel.LinkSeen{Link: link})
	}
}

// heldCarrier judges a link whose driver has carrier, but which the kernel may take a second to
// call running. Reading it ends that wait on a recent kernel. An older one holds a change back
// only if the link's queues are started already, as they are if it had carrier when it was set up.
func (c *Conn) heldCarrier(m message, link kernel.Link) bool {
	if !m.isAnswer() {
		c.lateLinks[link.Index] = struct{}{}
	}
	mode := attribute(m.body[unix.SizeofIfInfomsg:], unix.IFLA_LINKMODE)
	if nl.DeserializeIfInfomsg(m.body).Change&unix.IFF_UP != 0 && string(mode) == "\x00" { // No supplicant has a say.
		c.opened[link.Index] = link.CarrierChanges
	}
	changes, ok := c.opened[link.Index]
	return ok && changes == link.CarrierChanges
}

// parseLink gives a negative MTU for a message that describes no link, such as a wireless event.
func parseLink(h *nl.IfInfomsg, attrs []byte) kernel.Link {
	const running = unix.IFF_LOWER_UP | unix.IFF_RUNNING
	link := kernel.Link{
		Index:    int(h.Index),
		Ethernet: h.Type == unix.ARPHRD_ETHER,
		Loopback: h.Flags&unix.IFF_LOOPBACK != 0,
		NoARP:    h.Flags&unix.IFF_NOARP != 0,
		Up:       h.Flags&unix.IFF_UP != 0,
		Carrier:  h.Flags&running == running,
		MTU:      -1,
	}
	parentElsewhere := false
	var memberMAC model.MAC
	for typ, value := range attributes(attrs).all {
		switch typ {
		case unix.IFLA_IFNAME:
			link.Name = unix.ByteSliceToString(value)
		case unix.IFLA_PROP_LIST:
			for _, name := range attributes(value).all {
				link.AltNames = append(link.AltNames, unix.ByteSliceToString(name))
			}
		case unix.IFLA_IFALIAS:
			link.Description = unix.ByteSliceToString(value)
		case unix.IFLA_LINK:
			link.Parent = int(native.Uint32(value))
		case unix.IFLA_LINK_NETNSID:
			parentElsewhere = true
		case unix.IFLA_MASTER:
			link.Master = int(native.Uint32(value))
		case unix.IFLA_MTU:
			link.MTU = int(native.Uint32(value))
		case unix.IFLA_CARRIER_CHANGES:
			link.CarrierChanges = native.Uint32(value)
		case unix.IFLA_ADDRESS:
			link.MAC = parseMAC(value)
		case unix.IFLA_PERM_ADDRESS:
			link.PermanentMAC = parseMAC(value)
		case unix.IFLA_AF_SPEC:
			conf := attribute(value, unix.AF_INET6, unix.IFLA_INET6_CONF)
			link.IPv6 = len(conf) > 4*confDisableIPv6 && native.Uint32(conf[4*confDisableIPv6:]) == 0
		case unix.IFLA_LINKINFO:
			memberMAC = parseLinkInfo(&link, value)
		}
	}
	if parentElsewhere || link.Parent == link.Index {
		link.Parent = 0
	}
	switch link.Kind {
	case "veth": // It names its peer, on which it does not stand.
		link.Peer, link.Parent = link.Parent, 0
	case "vrf":
		link.Table = parseTable(uint32(link.Data.Uint(unix.IFLA_VRF_TABLE)))
	}
	if link.PermanentMAC.IsZero() {
		link.PermanentMAC = memberMAC
	}
	return link
}

// parseLinkInfo fills in the kind and its data. It returns the address that a bond member came with.
func parseLinkInfo(link *kernel.Link, info []byte) (memberMAC model.MAC) {
	for typ, value := range attributes(info).all {
		switch typ {
		case unix.IFLA_INFO_KIND:
			link.Kind = unix.ByteSliceToString(value)
		case unix.IFLA_INFO_DATA:
			link.Data = kernel.Attrs(value)
		case unix.IFLA_INFO_SLAVE_DATA:
			link.PortData = kernel.Attrs(value)
		case unix.IFLA_INFO_SLAVE_KIND:
			if string(value) == "vrf\x00" {
				link.Table = parseTable(uint32Of(attribute(info, unix.IFLA_INFO_SLAVE_DATA, unix.IFLA_VRF_PORT_TABLE)))
			}
			if string(value) == "bond\x00" {
				memberMAC = parseMAC(attribute(info, unix.IFLA_INFO_SLAVE_DATA, unix.IFLA_BOND_SLAVE_PERM_HWADDR))
			}
		}
	}
	return memberMAC
}

func parseMAC(b []byte) model.MAC {
	if len(b) != len(model.MAC{}) {
		return model.MAC{}
	}
	return model.MAC(b)
}

func (c *Conn) create(change kernel.Create) error {
	if change.Peer != "" {
		peer := string(linkHeader(unix.AF_UNSPEC, 0).Serialize()) + string(text(unix.IFLA_IFNAME, change.Peer).Serialize())
		change.Data = kernel.Attrs("").With(nl.VETH_INFO_PEER, peer)
	}
	req := request(unix.RTM_NEWLINK, unix.NLM_F_CREATE|unix.NLM_F_EXCL, linkHeader(unix.AF_UNSPEC, 0),
		text(unix.IFLA_IFNAME, change.Name), linkInfo(change.Kind, false, change.Data))
	if change.Parent != 0 {
		req.AddData(number(unix.IFLA_LINK, change.Parent))
	}
	if !change.MAC.IsZero() {
		req.AddData(nl.NewRtAttr(unix.IFLA_ADDRESS, change.MAC[:]))
	}
	return c.requests.do(req)
}

func linkInfo(kind string, port bool, data kernel.Attrs) *nl.RtAttr {
	kindType, dataType := unix.IFLA_INFO_KIND, unix.IFLA_INFO_DATA
	if port {
		kindType, dataType = unix.IFLA_INFO_SLAVE_KIND, unix.IFLA_INFO_SLAVE_DATA
	}
	info := nest(unix.IFLA_LINKINFO, text(kindType, kind))
	if data != "" {
		info.AddRtAttr(dataType|unix.NLA_F_NESTED, []byte(data))
	}
	return info
}

// rename leaves the alternative names as they were if it fails. Its result is only the rename's own:
// a name that cannot be freed fails that too, and one that cannot be added has a new owner.
func (c *Conn) rename(change kernel.Rename) error {
	freed := c.changeAltName(unix.RTM_DELLINKPROP, change.Takes) == nil
	err := c.setLink(change.Index, text(unix.IFLA_IFNAME, change.Name))
	if err == nil {
		_ = c.changeAltName(unix.RTM_NEWLINKPROP, change.Returns)
	} else if freed {
		_ = c.changeAltName(unix.RTM_NEWLINKPROP, change.Takes)
	}
	return err
}

// changeAltName adds or removes a name. It reads the link back, as changeLink does.
func (c *Conn) changeAltName(typ int, alt kernel.AltName) error {
	if alt == (kernel.AltName{}) {
		return nil
	}
	err := c.requests.do(request(typ, 0, linkHeader(unix.AF_UNSPEC, alt.Index), nest(unix.IFLA_PROP_LIST, text(unix.IFLA_ALT_IFNAME, alt.Name))))
	c.lateLinks[alt.Index] = struct{}{}
	c.wake()
	return err
}

func (c *Conn) setUp(change kernel.SetUp) error {
	h := linkHeader(unix.AF_UNSPEC, change.Index)
	h.Change = unix.IFF_UP
	if change.Up {
		h.Flags = unix.IFF_UP
	}
	return c.changeLink(h)
}

func (c *Conn) setLink(index int, attr *nl.RtAttr) error {
	return c.changeLink(linkHeader(unix.AF_UNSPEC, index), attr)
}

// changeLink reads the link back, because many changes have no event while it is down, and a
// failed one may have been made in part.
func (c *Conn) changeLink(h *nl.IfInfomsg, attrs ...nl.NetlinkRequestData) error {
	req := request(unix.RTM_NEWLINK, 0, h)
	req.Data = append(req.Data, attrs...)
	err := c.requests.do(req)
	c.lateLinks[int(h.Index)] = struct{}{}
	c.wake()
	return err
}
