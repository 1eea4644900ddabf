package online

import (
	"cmp"
	"time"

	"github.com/netup/netup/engine/internal/part"
	"github.com/netup/netup/internal/core/clock"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/observed"
	"github.com/netup/netup/internal/core/reason"
	"github.com/netup/netup/internal/core/slices"
	"github.com/netup/netup/internal/core/status"
	"github.com/netup/netup/internal/core/world"
)

// isolationGrace is how long a machine with a usable named link waits for a default route that may still come.
const isolationGrace = time.Minute

// Rule holds the state of every link, and the verdict on the machine.
type Rule struct {
	plan     Plan
	links    map[part.ID]*judged
	byDevice map[int]*judged
	// groups sorts the links, so that no verdict has to visit thousands.
	groups [groupCount]map[*judged]bool
	// resuming is set until a restarted daemon, whose predecessor was online, is so too.
	resuming bool

	online, degraded, routed bool
	lastRoute                lastRoute
	// unprovenRoute is a link that had a route toward the world at the last verdict, whether that worked or not.
	// vanishedRoute is that link while the machine has no such route at all.
	unprovenRoute, vanishedRoute string
	// hadUnderlay is set once a link that is no tunnel could bring a default route.
	hadUnderlay bool
	// signalled is set once the machine has been online with what is wanted now. The graces are then over.
	signalled bool
	// proofFrom is how new a gateway's answer must be. proving is set while the signal waits for nothing else.
	proofFrom clock.Instant
	proving   bool
	// isolatedSince is since when a named link has been usable with no default route that works.
	isolatedSince clock.Instant
	// onlineAt is the first time in this boot, and decidedBy the link that it last waited for.
	onlineAt              clock.Instant
	decidedBy, lastChange string
}

type group uint8

const (
	// inGrace are the required links that hold the signal back, and indispensable those of them whose grace has no end.
	inGrace group = iota
	indispensable
	// lacking are the required links that miss anything.
	lacking
	// rechecking are the required links whose gateways have not answered since their traffic moved to another member.
	rechecking
	// hookMayRoute run an up command, which may add a default route.
	hookMayRoute
	usable
	// usableNamed are named by the configuration. So are usableInternal, but a guest that runs says nothing about the uplink.
	usableNamed
	usableInternal
	// underlay are the usable links that could carry a tunnel.
	underlay
	// mayRoute have a default route, or could still bring one.
	mayRoute
	awaitingUdev
	groupCount
)

// New returns a rule that knows no link. resumed says that the machine has been online with this very configuration.
func New(past world.History, resumed bool) *Rule {
	r := &Rule{links: map[part.ID]*judged{}, byDevice: map[int]*judged{}, resuming: resumed, onlineAt: past.OnlineAt, decidedBy: past.DecidedBy}
	r.lastRoute = lastRoute{label: past.RoutedBy, resumed: resumed}
	for g := range r.groups {
		r.groups[g] = map[*judged]bool{}
	}
	return r
}

// Configure takes in a new plan.
func (r *Rule) Configure(p Plan) { r.plan = p }

// Forget is for a role that no longer exists.
func (r *Rule) Forget(id part.ID) {
	l := r.links[id]
	if l == nil {
		return
	}
	r.index(l, nil)
	delete(r.links, id)
	for _, members := range r.groups {
		delete(members, l)
	}
}

func (r *Rule) index(l *judged, device *observed.Link) {
	if l.Device != nil && r.byDevice[l.Device.Index] == l {
		delete(r.byDevice, l.Device.Index)
	}
	if device != nil {
		r.byDevice[device.Index] = l
	}
}

func (r *Rule) any(g group) bool { return len(r.groups[g]) > 0 }

// sort puts a link that has just been judged into its groups.
func (r *Rule) sort(now clock.Instant, l *judged) {
	isUsable, required := l.State == status.StateUsable, Required(l.Role)
	awaited := required && !isUsable && (l.State != status.StateUp || l.Config.Addressed())
	named := l.Active && (l.Origin == part.Declared || l.Origin == part.Matched || l.Elected)
	carrier := !l.Loopback && l.Uplink != part.NoUplink && (l.Device == nil || !l.Device.IsTunnel())
	r.hadUnderlay = r.hadUnderlay || (carrier && l.Device != nil && l.mayRoute())
	if !awaited || l.progress.follow(now, l.Wait.Stage) {
		l.givenUp = false
	}
	holds := awaited && !l.givenUp && now < r.graceEnds(l)
	if holds {
		l.wake = min(l.wake, r.graceEnds(l))
	}
	if holds != r.groups[inGrace][l] || (isUsable && l.Since == now) {
		r.lastChange = l.Label
	}
	for g, member := range [groupCount]bool{
		inGrace:        holds,
		indispensable:  awaited && l.Config.Need == model.NeedForever,
		lacking:        awaited || (required && !l.Wait.None()),
		rechecking:     required && slices.ContainsFunc(l.Hops.List, func(h part.Hop) bool { return h.Alive && h.ProvenAt == 0 }),
		hookMayRoute:   l.Hooks.UpDue && l.Hooks.Running != "",
		usable:         isUsable,
		usableNamed:    isUsable && named && l.Uplink != part.NoUplink,
		usableInternal: isUsable && named && l.Uplink == part.NoUplink,
		underlay:       isUsable && carrier && (l.mayRoute() || len(l.Config.Routes) > 0),
		mayRoute:       l.mayRoute(),
		awaitingUdev:   l.Wait.Code == reason.UdevBusy,
	} {
		if member {
			r.groups[g][l] = true
		} else {
			delete(r.groups[g], l)
		}
	}
}

// routeMayCome reports whether anything that is configured could still bring a default route.
func (r *Rule) routeMayCome() bool {
	return r.any(mayRoute) || r.plan.Awaited != "" || slices.ContainsFunc(r.plan.Templates, func(t *model.Link) bool {
		return t.Select == model.EveryNIC && (t.DHCP4 || t.IPv6 != model.IPv6Unasked || len(t.Gateways) > 0)
	})
}

// isolatedAt returns from when the machine counts as online without a default route.
func (r *Rule) isolatedAt() clock.Instant {
	switch {
	case r.isolatedSince == 0:
		return clock.Never
	case r.routeMayCome():
		return r.isolatedSince.Add(r.shorten(isolationGrace))
	}
	return r.isolatedSince
}

// Decide gives the verdict. It returns when that may change though all facts stay the same.
func (r *Rule) Decide(m Machine) (wake clock.Instant) {
	r.followRoutes(m)
	wasOnline, by := r.online, r.wayOut(m, r.leaves)
	if r.routed = by != nil; r.routed {
		r.lastRoute = lastRoute{label: by.Label, unchanged: (r.lastRoute.unchanged && r.lastRoute.label == by.Label) || by.settled(m)}
	}
	if !r.routed && (r.any(usableNamed) || (r.any(usableInternal) && !r.routeMayCome())) && !r.outage() && !r.tunnelled(m) {
		r.isolatedSince = cmp.Or(r.isolatedSince, m.Now)
	} else {
		r.isolatedSince = 0
	}
	isolated := m.Now >= r.isolatedAt()
	// These delay the signal. They do not take it back when a second link fails later.
	delayed := !r.online && (((r.any(inGrace) || r.any(rechecking)) && !r.signalled) || !m.Published || (isolated && r.any(hookMayRoute)))
	ready := (r.routed || isolated) && !r.any(indispensable) && !delayed
	if ready && !r.online && !r.proving {
		r.proofFrom = max(r.proofFrom, m.Now.Add(-signalProofAge), 1)
	}
	r.proving = ready && !r.online && r.routed && r.wayOut(m, r.proven) == nil
	r.online = ready && !r.proving
	r.degraded = r.online && (r.any(lacking) || (isolated && r.any(mayRoute)))
	if r.online {
		r.signalled = r.signalled || !r.any(inGrace) || !wasOnline
		r.resuming, r.onlineAt, r.decidedBy = false, cmp.Or(r.onlineAt, m.Now), cmp.Or(r.decidedBy, r.lastChange)
	}
	if isolated {
		return clock.Never
	}
	return r.isolatedAt()
}

// Online returns the last verdict.
func (r *Rule) Online() bool { return r.online }

// Degraded reports whether the machine is online, though something that was asked for is missing.
func (r *Rule) Degraded() bool { return r.degraded }

// WasOnline reports whether the machine has been online in this boot.
func (r *Rule) WasOnline() bool { return r.onlineAt != 0 }

// Past returns what a later daemon in this boot should know of the verdicts so far.
func (r *Rule) Past() world.History {
	past := world.History{OnlineAt: r.onlineAt, DecidedBy: r.decidedBy}
	if r.routed || r.outage() {
		past.RoutedBy = r.routedBy()
	}
	return past
}

// AwaitingUdev returns the links that wait for udev, in order.
func (r *Rule) AwaitingUdev() (ids []part.ID) {
	for l := range r.groups[awaitingUdev] {
		ids = append(ids, l.ID)
	}
	slices.Sort(ids)
	return ids
}
