package rtnl

import (
	"fmt"
	"strconv"

	"github.com/vishvananda/netlink/nl"
	"golang.org/x/sys/unix"

	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/slices"
)

// definingOption is the first option of most kinds, and says what the link is: a VLAN's or a tunnel's id, the mode
// of a bond or a macvlan, a VRF's table.
const definingOption = 1

// portOptions are those of a bridge port that a program chooses, and the kernel leaves alone.
var portOptions = []uint16{
	unix.IFLA_BRPORT_PRIORITY, unix.IFLA_BRPORT_MODE, unix.IFLA_BRPORT_GUARD, unix.IFLA_BRPORT_PROTECT, unix.IFLA_BRPORT_FAST_LEAVE,
	unix.IFLA_BRPORT_LEARNING, unix.IFLA_BRPORT_UNICAST_FLOOD, unix.IFLA_BRPORT_PROXYARP, unix.IFLA_BRPORT_MCAST_FLOOD,
	unix.IFLA_BRPORT_MCAST_TO_UCAST, unix.IFLA_BRPORT_BCAST_FLOOD, unix.IFLA_BRPORT_NEIGH_SUPPRESS, unix.IFLA_BRPORT_ISOLATED, unix.IFLA_BRPORT_LOCKED,
}

func (v *Inventory) links() (items []kernel.Item, err error) {
	var bodies [][]byte
	err = v.dump(request(unix.RTM_GETLINK, unix.NLM_F_DUMP, nl.NewIfInfomsg(unix.AF_UNSPEC), skipStatistics()), func(body []byte) {
		name, index := unix.ByteSliceToString(attribute(body[unix.SizeofIfInfomsg:], unix.IFLA_IFNAME)), int(nl.DeserializeIfInfomsg(body).Index)
		v.names[index], v.indexes[name], bodies = name, index, append(bodies, slices.Clone(body))
	})
	for _, body := range bodies {
		h, attrs := nl.DeserializeIfInfomsg(body), body[unix.SizeofIfInfomsg:]
		link := parseLink(h, attrs)
		items = append(append(items, v.linkItem(link, attrs)), v.settings(link, h.Flags, attrs)...)
		items = append(items, linkSysctls(link, attrs)...)
		for _, name := range link.AltNames {
			items = append(items, kernel.Item{ItemKey: kernel.ItemKey{Kind: kernel.ItemAltName, Link: link.Name, Name: name}, Order: len(items)})
		}
	}
	return append(items, machineSysctls()...), err
}

// linkItem holds only attributes in its Message: the kind and its data. Its one link is its parent, or a veth's peer.
func (v *Inventory) linkItem(link kernel.Link, attrs []byte) kernel.Item {
	item := kernel.Item{ItemKey: kernel.ItemKey{Kind: kernel.ItemLink, Link: link.Name}, Order: link.Index, Value: link.Kind, Automatic: link.IsFallback()}
	item.Message = []byte(kernel.Attrs("").With(unix.IFLA_INFO_KIND, link.Kind).With(unix.IFLA_INFO_DATA, string(link.Data)))
	if other := int(uint32Of(attribute(attrs, unix.IFLA_LINK))); other != 0 && other != link.Index && attribute(attrs, unix.IFLA_LINK_NETNSID) == nil {
		item.Links = []string{v.names[other]}
	}
	if link.Kind == "veth" || link.Kind == "bridge" || link.Kind == "tun" || link.Kind == "" {
		return item
	}
	defining, _ := link.Data.Get(definingOption)
	item.Value += fmt.Sprintf(" %x %s", defining, item.Links)
	return item
}

func (v *Inventory) settings(link kernel.Link, flags uint32, attrs []byte) (items []kernel.Item) {
	add := func(kind kernel.ItemKind, value string, mask uint32, attr *nl.RtAttr) {
		h := linkHeader(unix.AF_UNSPEC, 0)
		h.Flags, h.Change = flags&mask, mask
		message := slices.Clone(h.Serialize())
		if attr != nil {
			message = append(message, attr.Serialize()...)
		}
		items = append(items, kernel.Item{ItemKey: kernel.ItemKey{Kind: kind, Link: link.Name}, Value: value, Message: message, Order: link.Index})
	}
	const chosenFlags = unix.IFF_PROMISC | unix.IFF_ALLMULTI | unix.IFF_NOARP | unix.IFF_MULTICAST
	queue, state := int(uint32Of(attribute(attrs, unix.IFLA_TXQLEN))), "down"
	if link.Up {
		state = "up"
	}
	add(kernel.ItemMaster, v.names[link.Master], 0, nil)
	add(kernel.ItemMTU, strconv.Itoa(link.MTU), 0, number(unix.IFLA_MTU, link.MTU))
	add(kernel.ItemAlias, link.Description, 0, nl.NewRtAttr(unix.IFLA_IFALIAS, []byte(link.Description)))
	add(kernel.ItemQueue, strconv.Itoa(queue), 0, number(unix.IFLA_TXQLEN, queue))
	add(kernel.ItemFlags, fmt.Sprintf("%#x", flags&chosenFlags), chosenFlags, nil)
	add(kernel.ItemState, state, unix.IFF_UP, nil)
	if link.Ethernet {
		add(kernel.ItemMAC, link.MAC.String(), 0, nl.NewRtAttr(unix.IFLA_ADDRESS, link.MAC[:]))
	}
	if string(attribute(attrs, unix.IFLA_LINKINFO, unix.IFLA_INFO_SLAVE_KIND)) == "bridge\x00" {
		var chosen kernel.Attrs
		for typ, value := range link.PortData.All() {
			if slices.Contains(portOptions, typ) {
				chosen = chosen.With(typ, value)
			}
		}
		add(kernel.ItemPort, digest(string(chosen)), 0, linkInfo("bridge", true, chosen))
	}
	return items
}

// vlans gives an item for each bridge and each port. Its Message is IFLA_AF_SPEC, and its one link is the bridge.
func (v *Inventory) vlans() (items []kernel.Item, err error) {
	req := request(unix.RTM_GETLINK, unix.NLM_F_DUMP, nl.NewIfInfomsg(unix.AF_BRIDGE), number(unix.IFLA_EXT_MASK, filterVLANRanges))
	err = v.dump(req, func(body []byte) {
		index, attrs := int(nl.DeserializeIfInfomsg(body).Index), body[unix.SizeofIfInfomsg:]
		bridge, spec := int(uint32Of(attribute(attrs, unix.IFLA_MASTER))), attribute(attrs, unix.IFLA_AF_SPEC)
		if bridge == index || attribute(attrs, unix.IFLA_PROTINFO, unix.IFLA_BRPORT_STATE) != nil {
			items = append(items, kernel.Item{
				ItemKey: kernel.ItemKey{Kind: kernel.ItemVLANs, Link: v.names[index]}, Order: index,
				Value: digest(fmt.Sprint(parseVLANs(spec))), Message: slices.Clone(spec), Links: []string{v.names[bridge]},
			})
		}
	})
	return items, err
}
