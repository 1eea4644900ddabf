package online

import (
	"cmp"
	"fmt"
	"time"

	"github.com/netup/netup/engine/internal/part"
	"github.com/netup/netup/internal/core/clock"
	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/reason"
	"github.com/netup/netup/internal/core/slices"
	"github.com/netup/netup/internal/core/status"
)

const (
	// secondFamilyGrace is the wait for the other of two families that were both asked for.
	secondFamilyGrace = 20 * time.Second
	// dhcp4Grace is the wait for DHCPv4 where IPv6 would do: a server may take 3 s, and most fetches need IPv4.
	dhcp4Grace = 4 * time.Second
)

// Judgement is the state of one link.
type Judgement struct {
	State status.State
	// Wait is what it still lacks, which a usable link may too.
	Wait part.Wait
	// Since is when the state began, and WaitSince when the wait got its code.
	Since, WaitSince clock.Instant
}

// judged is a link's last facts, with what follows from them.
type judged struct {
	Link
	Judgement
	// works says, for each family, that a packet can leave.
	works     [2]bool
	wasUsable bool
	// givenUp is set for a link that a change found missing, when the machine had long gone on without it.
	// It ends when the link takes a step forward, or is configured anew.
	givenUp bool
	// partialSince is when the first family began to work.
	partialSince clock.Instant
	progress     progress
	// wake is when a grace ends.
	wake clock.Instant
}

// Judge takes in a link's facts. It returns its state, and when to judge it again though they stay the same.
func (r *Rule) Judge(now clock.Instant, facts Link) (Judgement, clock.Instant) {
	l := r.links[facts.ID]
	if l == nil {
		l = &judged{}
		r.links[facts.ID] = l
	}
	if !facts.Hops.Carrying || facts.Gaps != l.Gaps {
		l.partialSince = 0
	}
	if l.givenUp && l.Config != facts.Config && !model.Alike(l.Config, facts.Config) {
		l.givenUp, l.progress = false, progress{}
	}
	r.index(l, facts.Device)
	was := l.Judgement
	l.Link, l.Wait, l.wake, l.works = facts, facts.Blocked, clock.Never, [2]bool{}
	if l.State = r.state(now, l); l.State != was.State {
		if l.Since = now; was.State == status.StateUsable || was.State == status.StateDown {
			l.progress = progress{}
		}
	}
	if l.Wait.Code != was.Wait.Code {
		l.WaitSince = now
	}
	l.wasUsable = l.wasUsable || l.State == status.StateUsable
	r.sort(now, l)
	return l.Judgement, l.wake
}

// Afresh says that a link has been taken down, so that its next bring-up counts as its first.
func (r *Rule) Afresh(id part.ID) {
	if l := r.links[id]; l != nil {
		l.wasUsable, l.givenUp = false, false
	}
}

// Of returns a link's last Judgement, which is zero before the first.
func (r *Rule) Of(id part.ID) Judgement {
	if l := r.links[id]; l != nil {
		return l.Judgement
	}
	return Judgement{}
}

// waitFor sets the link's reason, unless an earlier stage has given one.
func (l *judged) waitFor(w part.Wait) {
	if l.Wait.None() {
		l.Wait = w
	}
}

// unlessWaiting returns the state for a link that has no reason to wait.
func (l *judged) unlessWaiting(state status.State) status.State {
	if l.Wait.None() {
		return state
	}
	return status.StateWaiting
}

func (r *Rule) state(now clock.Instant, l *judged) status.State {
	// A later hook, from a reload or a second family, delays the signal but never takes it back.
	inUse := l.wasUsable && r.online && (l.Hooks.Phase == model.PostUp || (l.Built && l.Active))
	if l.Hooks.Running != "" && !inUse && (l.Wait.None() || !l.Built) {
		l.Wait = part.ForLink(reason.HookRunning, l.Hooks.Running)
	}
	switch code := l.Wait.Code; {
	case code == reason.BadConfiguration:
		return status.StateFailed
	case code == reason.KeptDown, !l.Active && !l.Hops.Carrying && code == "":
		return status.StateDown
	case l.Device == nil && !l.Virtual:
		l.wasUsable = false
		return status.StateAbsent
	case !l.Hops.Carrying:
		l.waitFor(part.ForLink(reason.NoCarrier, "is being set up"))
		return status.StateWaiting
	case l.FarEnd != nil && !l.FarEnd.Wait.None():
		l.waitFor(l.FarEnd.Wait)
		return status.StateWaiting
	case l.Loopback || (l.Joined && !l.Config.Addressed()):
		return l.unlessWaiting(status.StateUp)
	}
	v4, v6 := l.family(model.IPv4), l.family(model.IPv6)
	l.works = [2]bool{v4.works, v6.works}
	if !v4.asked && !v6.asked {
		return l.unaskedState(v4, v6)
	}
	return r.askedState(now, l, v4, v6)
}

// family is how far one IP version has come on a link that carries traffic.
type family struct {
	asked bool
	// routed is set when the link has a default route.
	routed bool
	// works is set when a packet can leave: there is an address, and any gateway has answered.
	works bool
	// lacks is what is still missing of all that was asked for.
	lacks part.Wait
}

func (f family) ready() bool { return f.works && f.lacks.None() }

// hopeless reports whether waiting cannot help.
func (f family) hopeless() bool {
	return f.lacks.Code == reason.IPv6Disabled || f.lacks.Code == reason.LinkLocalLease
}

func (l *judged) addressed(f model.Family) bool {
	return l.Families[f].Anchored || l.Device.Addressed(f, l.Config.Addresses) || (f == model.IPv6 && l.Config.IPv6 == model.IPv6LinkLocal && l.Device.LinkLocal().IsValid())
}

// gateways returns the link's default routes, and those of the kernel's choice in other tables.
// It leaves out a dead router that nobody asked for, which must not keep a link with static addresses waiting,
// and a route with no gateway for which no router answers, since that may be meant for the neighbours alone.
func (l *judged) gateways(f model.Family) []kernel.Route {
	return slices.DeleteFunc(slices.Concat(l.Device.Defaults(f), l.Families[f].Ways), func(r kernel.Route) bool {
		return l.Hops.By(r).Dead && ((r.Protocol == kernel.ProtocolRA && !l.Config.Autoconfigures()) || (!r.Via.IsValid() && l.Hops.Carrying))
	})
}

func noAddress(f model.Family) part.Wait {
	return part.ForAddress(reason.NoAddress, fmt.Sprintf("no %s address", f))
}

func (l *judged) family(f model.Family) family {
	routes := l.gateways(f)
	state := family{asked: l.Active && l.Config.Asks(f), routed: len(routes) > 0, lacks: l.Families[f].Lacks}
	state.works = l.addressed(f) && !l.Families[f].Confirming && (!state.routed || l.Hops.AnyAlive(routes))
	switch {
	case state.lacks.Code == reason.NoLease && l.Origin == part.EveryNIC && state.works && state.routed:
		state.lacks = part.Wait{} // nobody asked for a lease on this very NIC, and it works without
	case !state.lacks.None() || state.works:
	case !l.addressed(f):
		state.lacks = noAddress(f)
	case state.routed:
		state.lacks = l.Hops.SilenceOn(routes[0])
	}
	return state
}

// unaskedState judges a link that asks for no address by what hooks, or others, have put on it.
func (l *judged) unaskedState(v4, v6 family) status.State {
	switch {
	case (v4.works && (v4.routed || l.Hooks.WentUp)) || (v6.works && v6.routed):
		return l.unlessWaiting(status.StateUsable)
	case v4.routed:
		l.waitFor(v4.lacks)
	case v6.routed && l.gateways(model.IPv6)[0].Protocol != kernel.ProtocolRA:
		l.waitFor(v6.lacks)
	}
	return l.unlessWaiting(status.StateUp)
}

func (r *Rule) askedState(now clock.Instant, l *judged, v4, v6 family) status.State {
	if l.Wait.Code == reason.HookRunning {
		return status.StateWaiting
	}
	failed := !l.Wait.None()
	ok4, ok6 := !v4.asked || v4.ready(), !v6.asked || v6.ready()
	either := l.Config.EitherFamily && v4.asked && v6.asked
	unawaited := l.Config.Unawaited
	if !failed && (ok4 || unawaited[model.IPv4]) && (ok6 || either || unawaited[model.IPv6]) {
		return status.StateUsable
	}
	missing, other := v4, v6
	if ok4 {
		missing, other = v6, v4
	}
	l.waitFor(missing.lacks)
	var grace time.Duration
	switch {
	case failed || !other.asked || !other.ready():
		// Something that was asked for is missing, yet packets may still leave.
		if (!v4.works || !v4.routed) && (!v6.works || !v6.routed) {
			return status.StateWaiting
		}
		grace = graceAt(part.StageAddress)
	case missing.hopeless():
	case either:
		grace = cmp.Or(l.Config.FamilyGrace, dhcp4Grace)
	default:
		grace = cmp.Or(l.Config.FamilyGrace, r.plan.SecondFamily, secondFamilyGrace)
	}
	if (r.signalled || l.givenUp) && (l.wasUsable || !r.online) {
		grace = min(grace, resumeGrace) // the way back from an outage is not a first bring-up
	}
	l.partialSince = cmp.Or(l.partialSince, now)
	// A link that is in use stays so while one family works.
	if until := l.partialSince.Add(r.shorten(grace)); now < until && l.State != status.StateUsable {
		l.wake = min(l.wake, until)
		return status.StateWaiting
	}
	if either && !failed && other.ready() {
		l.Wait = part.Wait{}
	}
	if l.Config.Need == model.NeedForever {
		return l.unlessWaiting(status.StateUsable)
	}
	return status.StateUsable
}
