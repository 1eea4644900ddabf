package rtnl

import (
	"fmt"
	"strings"
	"time"

	"github.com/vishvananda/netlink/nl"
	"golang.org/x/sys/unix"

	"github.com/netup/netup/internal/core/clock"
	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/slices"
)

// Put makes the kernel hold an item of an earlier list, perhaps an earlier process's.
func (v *Inventory) Put(item kernel.Item) error {
	if err := v.needs(item); err != nil {
		return err
	}
	c, index := v.conn, v.indexes[item.Link]
	switch item.Kind {
	case kernel.ItemLink:
		return v.create(item)
	case kernel.ItemAddress:
		return c.requests.do(v.addressRequest(unix.RTM_NEWADDR, unix.NLM_F_CREATE|unix.NLM_F_REPLACE, item))
	case kernel.ItemRoute:
		flags := unix.NLM_F_CREATE | unix.NLM_F_APPEND
		if item.Automatic && item.Message[0] == unix.AF_INET {
			flags = unix.NLM_F_CREATE | unix.NLM_F_EXCL // The kernel may have made the subnet's route anew, with another source.
		}
		return c.requests.do(v.routeRequest(unix.RTM_NEWROUTE, flags, item))
	case kernel.ItemRule:
		rule, _ := parseRule(item.Message)
		return c.addRule(rule)
	case kernel.ItemVLANs:
		all := kernel.SetVLANs{Index: index, Self: item.Links[0] == item.Link, Remove: true, VLANs: []kernel.VLANRange{{First: 1, Last: 4094}}}
		_ = c.setVLANs(all) // Some kernels fail for the ids that are not there, having removed the rest.
		if all.Remove, all.VLANs = false, parseVLANs(item.Message); len(all.VLANs) == 0 {
			return nil
		}
		return c.setVLANs(all)
	case kernel.ItemAltName:
		return c.changeAltName(unix.RTM_NEWLINKPROP, kernel.AltName{Index: index, Name: item.Name})
	case kernel.ItemSysctl:
		return putSysctl(item)
	case kernel.ItemMaster:
		return v.evenIfDown(index, func() error { return c.setLink(index, number(unix.IFLA_MASTER, v.indexes[item.Value])) })
	default:
		h := nl.DeserializeIfInfomsg(slices.Clone(item.Message))
		h.Index = int32(index)
		return v.evenIfDown(index, func() error { return c.changeLink(h, header(item.Message[unix.SizeofIfInfomsg:])) })
	}
}

// needs says which link is missing for an item.
func (v *Inventory) needs(item kernel.Item) error {
	names := append(slices.Clone(item.Links), item.Link)
	switch item.Kind {
	case kernel.ItemLink:
		if names = item.Links; item.Value == "veth" {
			names = nil
		}
	case kernel.ItemVLANs:
		names = []string{item.Link}
	case kernel.ItemMaster:
		names = append(names, item.Value)
	default:
	}
	for _, name := range names {
		if name != "" && v.indexes[name] == 0 {
			return fmt.Errorf("%s is gone (%w)", name, unix.ENODEV)
		}
	}
	return nil
}

// evenIfDown sets a link down for a change that it refuses while it is up, and then up again.
func (v *Inventory) evenIfDown(index int, change func() error) error {
	err := change()
	if isAny(err, unix.EBUSY, unix.EPERM) && v.conn.setUp(kernel.SetUp{Index: index}) == nil {
		err = change()
		_ = v.conn.setUp(kernel.SetUp{Index: index, Up: true}) // The next list shows a failure.
	}
	return err
}

// Remove takes away a link, an alternative name, an address, a route or a rule of the last list.
func (v *Inventory) Remove(item kernel.Item) error {
	switch c := v.conn; item.Kind {
	case kernel.ItemLink:
		return c.Apply(kernel.Delete{Index: item.Order})
	case kernel.ItemAltName:
		return c.changeAltName(unix.RTM_DELLINKPROP, kernel.AltName{Index: v.indexes[item.Link], Name: item.Name})
	case kernel.ItemAddress:
		if item.Message[0] == unix.AF_INET {
			if err := c.keepSecondaries(v.indexes[item.Link]); err != nil {
				return err
			}
		}
		return c.requests.do(v.addressRequest(unix.RTM_DELADDR, 0, item))
	case kernel.ItemRoute:
		return c.requests.do(v.routeRequest(unix.RTM_DELROUTE, 0, item))
	case kernel.ItemRule:
		rule, _ := parseRule(item.Message)
		return c.delRule(rule)
	default:
		return unix.EOPNOTSUPP
	}
}

// Rename gives a link of the last list another name.
func (v *Inventory) Rename(link kernel.Item, name string) error {
	return v.evenIfDown(link.Order, func() error { return v.conn.Apply(kernel.Rename{Index: link.Order, Name: name}) })
}

func secondsLeft(item kernel.Item) uint32 {
	return uint32(max(item.Ends.Sub(clock.Now())/time.Second, 1))
}

func (v *Inventory) addressRequest(typ, flags int, item kernel.Item) *nl.NetlinkRequest {
	body := header(slices.Clone(item.Message))
	native.PutUint32(body[4:], uint32(v.indexes[item.Link]))
	life := nl.IfaCacheInfo{IfaCacheinfo: unix.IfaCacheinfo{Valid: kernel.Forever}}
	if item.Ends != 0 {
		life.Valid = secondsLeft(item)
	}
	if !strings.HasSuffix(item.Value, deprecated) {
		life.Prefered = life.Valid //nolint:misspell // The kernel's spelling.
	}
	return request(typ, flags, body, nl.NewRtAttr(unix.IFA_CACHEINFO, life.Serialize()))
}

func (v *Inventory) routeRequest(typ, flags int, item kernel.Item) *nl.NetlinkRequest {
	body := header(slices.Clone(item.Message))
	renumberHops(body, func(place int) int { return v.indexes[item.Links[place-1]] })
	req := request(typ, flags, body)
	if item.Ends != 0 {
		req.AddData(number(unix.RTA_EXPIRES, int(secondsLeft(item))))
	}
	return req
}

// create makes a link from the kernel's description of it. Where the kernel refuses that as a whole, because
// some of it is only for reading, the link is made with its defining option, and given the others one by one.
func (v *Inventory) create(item kernel.Item) (err error) {
	kind, _ := kernel.Attrs(item.Message).Get(unix.IFLA_INFO_KIND)
	data, _ := kernel.Attrs(item.Message).Get(unix.IFLA_INFO_DATA)
	change := kernel.Create{Name: item.Link, Kind: kind, Data: kernel.Attrs(data)}
	switch {
	case kind == "" || kind == "tun" || (kind == "veth" && item.Links == nil):
		return fmt.Errorf("only its driver or the program that made it can make it (%w)", unix.EOPNOTSUPP)
	case kind == "veth":
		change.Peer = item.Links[0]
	case item.Links != nil:
		change.Parent = v.indexes[item.Links[0]]
	}
	var later kernel.Attrs
	if err = v.conn.create(change); err != nil {
		defining, _ := change.Data.Get(definingOption)
		later, change.Data = change.Data, kernel.Attrs("").With(definingOption, defining)
		if v.conn.create(change) != nil {
			return err
		}
	}
	index, err := v.conn.indexByName(item.Link)
	v.indexes[item.Link] = index
	for typ, value := range later.All() {
		_ = v.conn.setLink(index, linkInfo(kind, false, kernel.Attrs("").With(typ, value))) // It fails for those that are only for reading.
	}
	return err
}
