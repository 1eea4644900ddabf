package rtnl

import (
	"cmp"
	"time"

	"golang.org/x/sys/unix"

	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/list"
)

// The kernel stops using an IPv6 route the moment that it expires, but says so only when it collects
// garbage, up to 30 s later. Nor does it say when a router renews a route, even one that has expired.
// So Conn reads the lifetimes whenever one should have ended, and after each advertisement.

const (
	// clockTick is the unit in which the kernel gives times (USER_HZ).
	clockTick = 10 * time.Millisecond
	// expirySlack puts a check safely behind the tick in which a route expires.
	expirySlack = 3 * clockTick
	// settleTime lets one check serve a burst of advertisements. It is below the shortest lifetime.
	settleTime = 500 * time.Millisecond
)

// lifetimeOf is negative for a route that has expired. It is zero for a permanent one, but also in the tick in which one expires.
func lifetimeOf(body []byte) time.Duration {
	const expiresAt = 8 // in struct rta_cacheinfo
	info := attribute(body[unix.SizeofRtMsg:], unix.RTA_CACHEINFO)
	if len(info) < expiresAt+4 {
		return 0
	}
	return time.Duration(int32(native.Uint32(info[expiresAt:]))) * clockTick
}

func (c *Conn) checkLifetimesIn(wait time.Duration) {
	s := &c.tracked
	if at := time.Now().Add(wait); s.check.IsZero() || at.Before(s.check) {
		if s.timer != nil {
			s.timer.Stop()
		}
		s.check, s.timer = at, time.AfterFunc(wait, c.wake)
	}
}

// checkLifetimes reads the lifetimes if that is due, and reports whether a route has expired or come back.
func (c *Conn) checkLifetimes() (changed bool) {
	if c.tracked.check.IsZero() || time.Now().Before(c.tracked.check) {
		return false
	}
	c.tracked.check = time.Time{}
	protocols := map[kernel.Protocol]bool{}
	for _, routes := range c.tracked.slots {
		for _, t := range routes {
			if t.mortal || t.Protocol == kernel.ProtocolRA {
				protocols[t.Protocol] = true
			}
		}
	}
	for _, protocol := range list.KeysBy(protocols, cmp.Compare) { // The kernel then leaves out a routing daemon's table.
		err := c.relist(unix.AF_INET6, protocol, func(t *trackedRoute, body []byte) {
			was := t.expired
			c.takeLifetime(t, lifetimeOf(body))
			changed = changed || t.expired != was
		})
		if err != nil {
			c.checkLifetimesIn(settleTime)
		}
	}
	return changed
}

func (c *Conn) takeLifetime(t *trackedRoute, left time.Duration) {
	switch {
	case left > 0:
		ends := time.Now().Add(left)
		if t.expired || ends.Sub(t.ends).Abs() > settleTime {
			c.emit(kernel.RouteSeen{Route: t.Route, Lifetime: left})
		}
		t.mortal, t.expired, t.ends = true, false, ends
		c.checkLifetimesIn(left + expirySlack)
	case left < 0:
		if !t.expired {
			c.emit(kernel.RouteGone{Route: t.Route})
		}
		t.mortal, t.expired, t.ends = true, true, time.Now()
		c.checkLifetimesIn(2 * settleTime)
	case !t.ends.IsZero(): // Only a second look tells a permanent route from one that expires just now.
		t.ends = time.Time{}
		c.checkLifetimesIn(expirySlack)
	case t.mortal:
		t.mortal, t.expired = false, false
		c.emit(kernel.RouteSeen{Route: t.Route})
	}
}
