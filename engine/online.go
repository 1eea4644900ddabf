package engine

import (
	"cmp"
	"slices"
	"time"

	"github.com/netup/netup/client"
	"github.com/netup/netup/internal/core/clock"
	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/world"
)

// isolationGrace is how long a machine with a usable named link waits for a default route that may still come.
const isolationGrace = time.Minute

// verdict is the machine's state, and the sets of links that it follows from.
type verdict struct {
	// holding are the required links within their grace, and forever those whose grace has no end.
	holding, forever nodeSet
	// rechecking are the links that ask their gateways again after a failover.
	rechecking nodeSet
	// lacking are the required links that miss anything.
	lacking             nodeSet
	usable, usableNamed nodeSet
	// usableInternal are named too, but a guest that runs says nothing about the uplink.
	usableInternal nodeSet
	// routers have a default route, or could still bring one.
	routers     nodeSet
	udevWaiters nodeSet

	online, degraded bool
	routed           bool
	// isolatedSince is since when a named link has been usable with no default route that works.
	isolatedSince clock.Instant
	// decideAt is when the verdict may change with no event.
	decideAt clock.Instant

	// onlineAt is the first time in this boot, and onlineSince the first under this daemon.
	onlineAt, onlineSince clock.Instant
	lastChange            *node
	decidedBy             string
	announced             string
}

func newVerdict(start world.Start) verdict {
	return verdict{
		holding: nodeSet{}, forever: nodeSet{}, rechecking: nodeSet{}, lacking: nodeSet{}, usable: nodeSet{}, usableNamed: nodeSet{},
		usableInternal: nodeSet{}, routers: nodeSet{}, udevWaiters: nodeSet{},
		decideAt: clock.Never, onlineAt: start.History.OnlineAt, decidedBy: start.History.DecidedBy,
	}
}

// routeWorks reports whether the default route that the kernel prefers leaves by a usable link.
func (e *Engine) routeWorks(f model.Family) bool {
	works := func(r kernel.Route) bool {
		d := e.devices[r.Index]
		return d != nil && d.node.state == client.StateUsable && d.node.works[f] && d.proven(r.Via)
	}
	best := e.seen.Preferred(f)
	if f == model.IPv6 {
		return slices.ContainsFunc(best, works) // among equals, IPv6 takes a router that it can reach
	}
	return len(best) > 0 && !slices.ContainsFunc(best, func(r kernel.Route) bool { return !works(r) })
}

// routeMayCome reports whether anything that is configured could still bring a default route.
func (e *Engine) routeMayCome() bool {
	return len(e.routers) > 0 || e.plan.Awaited != "" || slices.ContainsFunc(e.templates, func(t *model.Link) bool {
		return t.Select == model.EveryNIC && (t.DHCP4 || t.IPv6 != model.IPv6Unasked || len(t.Gateways) > 0)
	})
}

// isolated reports whether the machine counts as online without a default route.
func (e *Engine) isolated() bool {
	if e.routed || (len(e.usableNamed) == 0 && (len(e.usableInternal) == 0 || e.routeMayCome())) {
		e.isolatedSince = 0
		return false
	}
	e.isolatedSince = cmp.Or(e.isolatedSince, e.now)
	until := e.isolatedSince.Add(e.shorten(isolationGrace))
	if e.now < until && e.routeMayCome() {
		e.decideAt = until
		return false
	}
	return true
}

func (e *Engine) decide() {
	was := e.online
	e.decideAt = clock.Never
	e.routed = e.routeWorks(model.IPv4) || e.routeWorks(model.IPv6)
	isolated := e.isolated()
	// Graces hold back the signal. They do not take it back when a second link fails later.
	e.online = (e.routed || isolated) && len(e.forever) == 0 && (was || (len(e.holding) == 0 && e.published() && len(e.rechecking) == 0))
	e.degraded = e.online && (len(e.lacking) > 0 || (isolated && len(e.routers) > 0))
	if e.online && e.onlineSince == 0 {
		e.onlineSince, e.onlineAt = e.now, cmp.Or(e.onlineAt, e.now)
		if e.decidedBy == "" && e.lastChange != nil {
			e.decidedBy = e.lastChange.label()
		}
	}
	if was && !e.online {
		e.hurry()
	}
}

// hurry lets the links that have backed off follow a quicker pace.
func (e *Engine) hurry() {
	for _, n := range e.seeking.sorted() {
		e.dirty.push(n)
	}
}

// Online reports whether the machine is online, and what keeps it offline or degraded.
func (e *Engine) Online() (bool, []client.Reason) { return e.online, e.reasons() }
