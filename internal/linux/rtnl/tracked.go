package rtnl

import (
	"net/netip"
	"time"

	"github.com/vishvananda/netlink/nl"
	"golang.org/x/sys/unix"

	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/slices"
)

// slot is what routes share if the kernel ranks them alike.
type slot struct {
	table, metric uint32
	to            netip.Prefix
}

func slotOf(r kernel.Route) slot { return slot{r.Table, r.Metric, r.To} }

// trackedRoutes are the few routes of which the kernel's events and lookups do not tell enough:
// those that may expire, and the default and advertised ones, among which the kernel may switch.
type trackedRoutes struct {
	slots map[slot][]*trackedRoute
	// ipv4Stale is set once IPv4 routes may have gone in silence, with a link or an address.
	ipv4Stale bool
	// check is when the lifetimes are next read. It is zero if no route can expire.
	check time.Time
	timer *time.Timer
}

type trackedRoute struct {
	kernel.Route
	// mortal is set until the route is known to be permanent.
	mortal bool
	// ends is zero unless the kernel's last word was a lifetime.
	ends time.Time
	// expired is set while the kernel no longer uses the route, but has not yet removed it.
	expired bool
}

// track takes in one next hop of a route message, and reports whether the route has expired.
func (c *Conn) track(hop kernel.Route, m message) (expired bool) {
	left := lifetimeOf(m.body)
	mortal := left != 0 || hop.Protocol == kernel.ProtocolRA
	if !mortal && hop.To.Bits() != 0 {
		return false
	}
	t := c.tracked.add(hop)
	t.mortal = mortal
	// Only a dump can tell: the kernel may announce a router's route before it sets the lifetime.
	t.expired = left < 0 && m.flags&unix.NLM_F_MULTI != 0
	if left > 0 {
		t.ends = time.Now().Add(left)
	}
	if mortal {
		c.checkLifetimesIn(settleTime)
	}
	return t.expired
}

func (s *trackedRoutes) find(r kernel.Route) *trackedRoute {
	for _, t := range s.slots[slotOf(r)] {
		if t.Is(r) {
			return t
		}
	}
	return nil
}

func (s *trackedRoutes) add(r kernel.Route) *trackedRoute {
	t := s.find(r)
	if t == nil {
		t = &trackedRoute{}
		s.slots[slotOf(r)] = append(s.slots[slotOf(r)], t)
	}
	t.Route = r
	return t
}

func (s *trackedRoutes) remove(r kernel.Route) {
	s.removeFrom(slotOf(r), func(t *trackedRoute) bool { return t.Is(r) })
}

func (s *trackedRoutes) forgetLink(index int) {
	for key := range s.slots {
		s.removeFrom(key, func(t *trackedRoute) bool { return t.Index == index })
	}
}

func (s *trackedRoutes) removeFrom(key slot, gone func(*trackedRoute) bool) {
	if rest := slices.DeleteFunc(s.slots[key], gone); len(rest) > 0 {
		s.slots[key] = rest
	} else {
		delete(s.slots, key)
	}
}

// relist calls each for the tracked routes that a dump shows, with the body of their message.
func (c *Conn) relist(family uint8, protocol kernel.Protocol, each func(t *trackedRoute, body []byte)) error {
	return c.requests.ask(routeDump(family, protocol), func(m message) {
		if h := nl.DeserializeRtMsg(m.body); h.Family != family || !isPlain(h) || family == unix.AF_INET && h.Dst_len != 0 {
			return
		}
		for _, hop := range c.hopsOf(m.body) {
			if t := c.tracked.find(hop); t != nil {
				each(t, m.body)
			}
		}
	})
}

// dropStaleIPv4 costs a dump of all IPv4 routes.
func (c *Conn) dropStaleIPv4() error {
	there := map[*trackedRoute]bool{}
	if err := c.relist(unix.AF_INET, 0, func(t *trackedRoute, _ []byte) { there[t] = true }); err != nil {
		return err
	}
	for key := range c.tracked.slots {
		c.tracked.removeFrom(key, func(t *trackedRoute) bool { return key.to.Addr().Is4() && !there[t] })
	}
	c.tracked.ipv4Stale = false
	return nil
}
