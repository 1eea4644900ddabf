package rtnl

import (
	"errors"
	"time"

	"github.com/vishvananda/netlink/nl"
	"golang.org/x/sys/unix"

	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/slices"
)

const (
	dumpAttempts = 3
	// redumpDelay keeps a storm that interrupts every dump from taking all our time.
	redumpDelay = 250 * time.Millisecond
)

// dump replaces the backlog with the whole state. What changes meanwhile queues up as events, and
// since each carries a whole value, replaying them afterwards ends in the right state.
func (c *Conn) dump() {
	c.lost.Store(false)
	c.backlog = nil
	clear(c.lateLinks)
	clear(c.lateVLANs)
	clear(c.nextHops)
	clear(c.names)
	clear(c.floods.lists)
	clear(c.tracked.slots)

	err := c.list(request(unix.RTM_GETLINK, unix.NLM_F_DUMP, nl.NewIfInfomsg(unix.AF_UNSPEC), skipStatistics()))
	links := len(c.backlog)
	err = errors.Join(err, c.list(request(unix.RTM_GETLINK, unix.NLM_F_DUMP,
		nl.NewIfInfomsg(unix.AF_BRIDGE), number(unix.IFLA_EXT_MASK, filterVLANRanges))))
	err = errors.Join(err, c.list(request(unix.RTM_GETADDR, unix.NLM_F_DUMP, nl.NewIfAddrmsg(unix.AF_UNSPEC))))
	for _, family := range []uint8{unix.AF_INET, unix.AF_INET6} {
		err = errors.Join(err, c.list(routeDump(family, 0)), c.list(ruleDump(family)))
	}
	c.forgetNeighboursUnless(func(index int) bool { return err != nil || c.names[index] != "" })
	c.backlog = []kernel.Event{kernel.Dump{Events: onKnownLinks(c.backlog, links)}}

	if c.redump != nil {
		c.redump.Stop()
	}
	if err != nil {
		c.redump = time.AfterFunc(redumpDelay, func() { c.lost.Store(true); c.wake() })
	}
}

// list adds one of the kernel's lists to the backlog. If every attempt is interrupted it keeps
// them all: the events will correct an entry too many, but not one that is missing.
func (c *Conn) list(req *nl.NetlinkRequest) (err error) {
	family := req.Data[0].Serialize()[0]
	start := len(c.backlog)
	for range dumpAttempts {
		attempt := len(c.backlog)
		err = c.requests.ask(req, func(m message) {
			// A kernel without the family answers with all the others.
			if family == unix.AF_UNSPEC || m.body[0] == family {
				c.handle(m)
			}
		})
		if err == nil || isAny(err, unix.EAFNOSUPPORT, unix.EOPNOTSUPP) { // A kernel may be built without rules.
			c.backlog = append(c.backlog[:start], c.backlog[attempt:]...)
			return nil
		}
	}
	return err
}

// onKnownLinks drops what belongs to links that came after the first events, which list the links.
func onKnownLinks(events []kernel.Event, links int) []kernel.Event {
	known := make(map[int]bool, links)
	for _, e := range events[:links] {
		known[e.(kernel.LinkSeen).Link.Index] = true
	}
	return slices.DeleteFunc(events, func(e kernel.Event) bool {
		switch e := e.(type) {
		case kernel.VLANsSeen:
			return !known[e.Index]
		case kernel.AddrSeen:
			return !known[e.Addr.Index]
		case kernel.RouteSeen:
			return e.Route.Type == model.Unicast && !known[e.Route.Index]
		}
		return false
	})
}
