package engine

import (
	"cmp"
	"time"

	"github.com/netup/netup/client"
	"github.com/netup/netup/internal/core/clock"
	"github.com/netup/netup/internal/core/model"
)

const (
	// secondFamilyGrace is the wait for the other of two families that were both asked for.
	secondFamilyGrace = 20 * time.Second
	// dhcp4Grace is the wait for DHCPv4 where IPv6 would do: a server may take 3 s, and most fetches need IPv4.
	dhcp4Grace = 4 * time.Second
	// resumeGrace replaces the graces that a machine already sat out before the daemon restarted.
	resumeGrace = 2 * time.Second
)

// judgement is what the online rule and the status know of a link.
type judgement struct {
	state client.State
	// since is when the state began, and waitSince when the reason did.
	since, waitSince clock.Instant
	waitCode         string
	// works says, for each family, that a packet can leave.
	works     [2]bool
	wasUsable bool
	// progress is when the link last got past a stage for the first time since it was usable, so
	// that a flapping link cannot hold the machine back for ever.
	stage    stage
	passed   [stageGateway]bool
	progress clock.Instant
	// logged is the state and reason that the log last showed.
	logged struct {
		state client.State
		code  string
	}
}

// judge decides the link's state, and its part in the online rule.
func (e *Engine) judge(n *node) {
	state := e.stateOf(n)
	if state != n.state {
		if n.state == client.StateUsable || n.state == client.StateDown {
			n.progress, n.passed = 0, [stageGateway]bool{}
		}
		n.state, n.since = state, e.now
		e.stale = e.stale || e.sources.has(n)
	}
	if n.wait.code != n.waitCode {
		n.waitCode, n.waitSince = n.wait.code, e.now
	}
	if state == client.StateUsable {
		n.wasUsable = true
		e.mark(&n.timeline.Online)
	}
	if at := n.worthLogging(); at > e.now {
		n.wakeAt(at)
	}
	e.enrol(n)
}

func (e *Engine) stateOf(n *node) client.State {
	n.works = [2]bool{}
	d := n.dev
	// A later hook, from a reload or a second family, delays the signal but never takes it back.
	inUse := n.wasUsable && e.online
	if j := n.hooks.job; j != nil && (j.phase != model.PostUp || !inUse) && (n.wait.code == "" || !n.prepared) {
		if !inUse || !n.prepared || !n.active {
			n.wait = wait{code: codeHook, text: j.phase.String() + " hook is running" + after(": ", j.output), stage: stageLink}
		}
	}
	switch {
	case n.wait.code == codeBroken:
		return client.StateFailed
	case n.wait.code == codeKeptDown, !n.active && !n.carrying && n.wait.code == "":
		return client.StateDown
	case d == nil && n.spec == nil:
		n.wasUsable = false
		return client.StateAbsent
	case d == nil || !n.carrying:
		n.block(wait{code: codeNoCarrier, text: "is being set up", stage: stageLink})
		return client.StateWaiting
	case n.loopback() || (n.inMaster() && !n.cfg.Addressed()):
		return stateIf(n.wait.code == "", client.StateUp)
	}
	v4, v6 := e.family(d, model.IPv4), e.family(d, model.IPv6)
	n.works = [2]bool{v4.works, v6.works}
	if !v4.asked && !v6.asked {
		return e.unaskedState(n, v4, v6)
	}
	return e.askedState(n, v4, v6)
}

func stateIf(ok bool, state client.State) client.State {
	if ok {
		return state
	}
	return client.StateWaiting
}

// unaskedState judges a link by what hooks, or others, have put on it.
func (e *Engine) unaskedState(n *node, v4, v6 family) client.State {
	switch {
	case n.wait.code != "":
		return client.StateWaiting
	case (v4.works && (v4.routed || n.hooks.wentUp)) || (v6.works && v6.routed):
		return client.StateUsable
	case v4.routed:
		n.wait = v4.lacks
	case v6.routed && !advertised(n.dev.Defaults(model.IPv6)[0]):
		n.wait = v6.lacks
	}
	return stateIf(n.wait.code == "", client.StateUp)
}

func (e *Engine) askedState(n *node, v4, v6 family) client.State {
	if n.wait.code == codeHook {
		return client.StateWaiting
	}
	failed := n.wait.code != ""
	ok4, ok6 := !v4.asked || v4.ready(), !v6.asked || v6.ready()
	either := n.cfg.EitherFamily && v4.asked && v6.asked
	if !failed && ok4 && (ok6 || either) {
		return client.StateUsable
	}
	missing, other := v4, v6
	if ok4 {
		missing, other = v6, v4
	}
	n.block(missing.lacks)
	var grace time.Duration
	switch {
	case failed || !other.asked || !other.ready():
		// Something that was asked for is missing, yet packets may still leave.
		if (!v4.works || !v4.routed) && (!v6.works || !v6.routed) {
			return client.StateWaiting
		}
		grace = stageAddress.grace()
	case missing.hopeless():
	case either:
		grace = dhcp4Grace
	default:
		grace = cmp.Or(e.plan.Boot.SecondFamily, secondFamilyGrace)
	}
	d := n.dev
	d.partialSince = cmp.Or(d.partialSince, e.now)
	// A link that is in use stays so while one family works.
	if until := d.partialSince.Add(e.shorten(grace)); e.now < until && n.state != client.StateUsable {
		n.wakeAt(until)
		return client.StateWaiting
	}
	if either && !failed && other.ready() {
		n.wait = wait{}
	}
	return stateIf(n.cfg.Need != model.NeedForever || n.wait.code == "", client.StateUsable)
}

// shorten spares a restarted daemon the graces that its predecessor sat out.
func (e *Engine) shorten(grace time.Duration) time.Duration {
	if e.start.Resumed && e.onlineSince == 0 {
		return min(grace, resumeGrace)
	}
	return grace
}
