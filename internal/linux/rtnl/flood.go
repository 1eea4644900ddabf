package rtnl

import (
	"errors"
	"net/netip"
	"os"

	"github.com/vishvananda/netlink/nl"
	"golang.org/x/sys/unix"

	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/list"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/slices"
	"github.com/netup/netup/internal/linux/sockfilter"
)

// floods keeps the tunnels' flood lists, which the kernel holds as forwarding entries for the zero MAC.
type floods struct {
	// events only say which list to read again. They have a socket of their own, since a busy
	// tunnel learns many entries, and an overflow of those must not cost a dump of everything.
	events *socket
	lists  map[int][]netip.Addr
	// subscribed is set once a tunnel has been seen. To attach a filter would delay every start.
	subscribed bool
}

// openFloods returns floods that can be closed, even with an error.
func openFloods() (floods, error) {
	events, err := openSocket()
	return floods{events: events, lists: map[int][]netip.Addr{}}, err
}

func (f *floods) subscribe() error {
	if f.subscribed {
		return nil
	}
	// This passes a link's own forwarding entries, and neither a bridge's nor ARP's.
	var filter sockfilter.Program
	filter.Rule(maxDatagram, sockfilter.Equal(unix.BPF_B, unix.SizeofNlMsghdr, unix.AF_BRIDGE),
		sockfilter.AnyBit(unix.BPF_B, unix.SizeofNlMsghdr+neighbourFlagsAt, unix.NTF_SELF))
	filter.Rule(0)
	// Without the filter there are only more events to pass over.
	_ = filter.Attach(f.events.fd)
	if err := unix.Bind(f.events.fd, &unix.SockaddrNetlink{Family: unix.AF_NETLINK, Groups: unix.RTMGRP_NEIGH}); err != nil {
		return os.NewSyscallError("netlink bind", err)
	}
	f.subscribed = true
	return nil
}

// floodList returns a link's list, and reads it if it may have changed.
func (c *Conn) floodList(index int) []netip.Addr {
	addrs, current := c.floods.lists[index]
	if current {
		return addrs
	}
	followed := c.floods.subscribe() == nil
	req := request(unix.RTM_GETNEIGH, unix.NLM_F_DUMP, indexHeader(unix.SizeofNdMsg, unix.AF_BRIDGE, index))
	// A failure means that the link has gone, which is an event.
	_ = c.lookups.ask(req, func(m message) {
		if to, ok := floodEntry(m); ok && indexOf(m) == index {
			addrs = append(addrs, to)
		}
	})
	list.Sort(addrs, netip.Addr.Compare)
	if followed { // Otherwise the link's next event tries again.
		c.floods.lists[index] = addrs
	}
	return addrs
}

// floodEntry returns the address in a flood entry, unless the entry has a port, an id or a way out of its own.
func floodEntry(m message) (netip.Addr, bool) {
	attrs := m.body[unix.SizeofNdMsg:]
	mac := attribute(attrs, unix.NDA_LLADDR)
	special := slices.ContainsFunc([]uint16{unix.NDA_PORT, unix.NDA_VNI, unix.NDA_IFINDEX}, func(typ uint16) bool { return attribute(attrs, typ) != nil })
	if m.body[0] != unix.AF_BRIDGE || mac == nil || !parseMAC(mac).IsZero() || special {
		return netip.Addr{}, false
	}
	return netip.AddrFromSlice(attribute(attrs, unix.NDA_DST))
}

// drainFloods has each link read again whose list has changed.
func (c *Conn) drainFloods() {
	for c.floods.subscribed {
		datagram, err := c.floods.events.receive()
		if errors.Is(err, unix.ENOBUFS) {
			for index := range c.floods.lists {
				c.floodChanged(index)
			}
			continue
		}
		if err != nil {
			return
		}
		for m := range messages(datagram).all {
			if _, ok := floodEntry(m); ok {
				c.floodChanged(indexOf(m))
			}
		}
	}
}

func (c *Conn) floodChanged(index int) {
	delete(c.floods.lists, index)
	c.lateLinks[index] = struct{}{}
}

func (c *Conn) setFlood(change kernel.SetFlood) error {
	h := indexHeader(unix.SizeofNdMsg, unix.AF_BRIDGE, change.Index)
	native.PutUint16(h[neighbourStateAt:], unix.NUD_PERMANENT|unix.NUD_NOARP)
	h[neighbourFlagsAt] = unix.NTF_SELF
	typ, flags := unix.RTM_NEWNEIGH, unix.NLM_F_CREATE|unix.NLM_F_APPEND
	if change.Remove {
		typ, flags = unix.RTM_DELNEIGH, 0
	}
	var anyMAC model.MAC
	err := c.requests.do(request(typ, flags, h, nl.NewRtAttr(unix.NDA_LLADDR, anyMAC[:]), ipAttr(unix.NDA_DST, change.To)))
	c.floodChanged(change.Index) // A needless change has no event.
	c.wake()
	if change.Remove && isAny(err, unix.ENOENT) {
		return nil
	}
	return err
}
