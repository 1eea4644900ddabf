package rtnl

import (
	"maps"
	"net/netip"
	"time"

	"github.com/vishvananda/netlink/nl"
	"golang.org/x/sys/unix"

	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/slices"
)

// Offsets in struct ndmsg.
const neighbourStateAt, neighbourFlagsAt = 8, 10

// Neighbour reads the kernel's entry for a neighbour, and watches it: from now on each change gives
// a NeighbourChanged, until ForgetNeighbour or the end of the link.
func (c *Conn) Neighbour(index int, addr netip.Addr) (n kernel.Neighbour, err error) {
	addr = addr.WithZone("")
	if !slices.Contains(c.watched[index], addr) { // The watch comes first, so that no change is missed.
		c.watched[index] = append(c.watched[index], addr)
		if err := c.filterEvents(); err != nil {
			c.ForgetNeighbour(index, addr)
			return n, err
		}
	}
	err = c.readNeighbour(index, addr, func(m message) { n = parseNeighbour(m.body) })
	if isAny(err, unix.ENODEV) {
		c.forgetNeighboursOn(index)
	}
	return n, err
}

// ForgetNeighbour ends the watch. It leaves the kernel's entry alone.
func (c *Conn) ForgetNeighbour(index int, addr netip.Addr) {
	i := slices.Index(c.watched[index], addr.WithZone(""))
	if i < 0 {
		return
	}
	c.watched[index] = slices.Delete(c.watched[index], i, i+1)
	_ = c.filterEvents() // The old filter only passes more.
}

func (c *Conn) forgetNeighboursOn(index int) {
	if _, ok := c.watched[index]; ok {
		delete(c.watched, index)
		_ = c.filterEvents() // The old filter only passes more.
	}
}

func (c *Conn) forgetNeighboursUnless(exists func(index int) bool) {
	for index := range c.watched {
		if !exists(index) {
			c.forgetNeighboursOn(index)
		}
	}
}

func (c *Conn) filterEvents() error {
	addrs := map[netip.Addr]bool{}
	for _, onLink := range c.watched {
		for _, addr := range onLink {
			addrs[addr] = true
		}
		if len(addrs) > maxFilteredNeighbours {
			break
		}
	}
	return eventFilter(slices.Collect(maps.Keys(addrs))).Attach(c.events.fd)
}

func (c *Conn) handleNeighbour(m message) {
	index, addr := indexOf(m), parseIP(attribute(m.body[unix.SizeofNdMsg:], unix.NDA_DST))
	if int(m.body[0]) == familyOf(addr) && slices.Contains(c.watched[index], addr) {
		c.emit(kernel.NeighbourChanged{Index: index, Addr: addr})
	}
}

// readNeighbour calls found if the kernel has an entry.
func (c *Conn) readNeighbour(index int, addr netip.Addr, found func(message)) error {
	h := indexHeader(unix.SizeofNdMsg, familyOf(addr), index)
	err := c.requests.ask(request(unix.RTM_GETNEIGH, 0, h, ipAttr(unix.NDA_DST, addr)), found)
	if isAny(err, unix.ENOENT) {
		return nil
	}
	return err
}

func parseNeighbour(body []byte) kernel.Neighbour {
	state, attrs := native.Uint16(body[neighbourStateAt:]), body[unix.SizeofNdMsg:]
	n := kernel.Neighbour{
		MAC:       parseMAC(attribute(attrs, unix.NDA_LLADDR)),
		Permanent: state&(unix.NUD_PERMANENT|unix.NUD_NOARP) != 0,
		Failed:    state&unix.NUD_FAILED != 0,
	}
	const updatedAt = 8 // in struct nda_cacheinfo, which starts with the age of the confirmation
	info := attribute(attrs, unix.NDA_CACHEINFO)
	if len(info) < updatedAt+4 {
		return n
	}
	// Traffic confirms an entry up to 5 s before its state shows that. The kernel invents a confirmation
	// for an entry that it merely overheard, but always one from before the entry's last change.
	confirmed, updated := native.Uint32(info), native.Uint32(info[updatedAt:])
	if state&unix.NUD_REACHABLE != 0 || state&(unix.NUD_STALE|unix.NUD_DELAY|unix.NUD_PROBE) != 0 && confirmed < updated {
		n.Confirmed, n.Age = true, time.Duration(confirmed)*clockTick
	}
	return n
}

func (c *Conn) addNeighbour(change kernel.AddNeighbour) error {
	var state uint16
	var flags uint8
	err := c.readNeighbour(change.Index, change.Addr, func(m message) {
		state, flags = native.Uint16(m.body[neighbourStateAt:]), m.body[neighbourFlagsAt]
	})
	switch {
	case isAny(err, unix.EOPNOTSUPP):
		return nil // Before Linux 5.0 a static entry cannot be told, so the kernel asks for itself.
	case err != nil:
		return err
	case state&(unix.NUD_PERMANENT|unix.NUD_NOARP) != 0 || flags&unix.NTF_EXT_LEARNED != 0:
		return nil
	}
	h := indexHeader(unix.SizeofNdMsg, familyOf(change.Addr), change.Index)
	native.PutUint16(h[neighbourStateAt:], unix.NUD_REACHABLE)
	h[neighbourFlagsAt] = flags & unix.NTF_ROUTER
	return c.requests.do(request(unix.RTM_NEWNEIGH, unix.NLM_F_CREATE|unix.NLM_F_REPLACE, h,
		ipAttr(unix.NDA_DST, change.Addr), nl.NewRtAttr(unix.NDA_LLADDR, change.MAC[:])))
}
