package engine

import (
	"cmp"
	"slices"
	"time"

	"github.com/netup/netup/client"
	"github.com/netup/netup/internal/clock"
	"github.com/netup/netup/internal/model"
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
	if j := n.hooks.job; j != nil && (j.phase != model.PostUp || !n.wasUsable) && (n.wait.code == "" || !n.prepared) {
		if !n.wasUsable || !n.prepared || !n.active {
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
	case n.loopback() || (n.inMaster() && !n.addressed()):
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

func after(separator, text string) string {
	if text == "" {
		return ""
	}
	return separator + text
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
	case v6.routed:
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

// required reports whether "online" waits for the link.
func (e *Engine) required(n *node) bool {
	switch {
	case !n.active || n.origin == everyNIC || n.loopback() || n.cfg.KeepDown || n.cfg.Need == model.NeedOptional:
		return false
	case n.dev == nil && n.cfg.Select == model.ByMAC && e.shadowed(n):
		return false
	case n.cfg.Need != model.NeedByRule:
		return true
	case n.cfg.Start != model.Auto && !e.isBootDevice(n), n.master != nil && !n.addressed():
		return false
	}
	if b := n.bottom(); b.spec != nil && !slices.ContainsFunc(b.members, b.lists) {
		return false
	}
	return n.cfg.Broken || e.asks(n, model.IPv4) || e.asks(n, model.IPv6)
}

// bottom returns the link's lowest parent, or the link itself.
func (n *node) bottom() *node {
	for n.parent != nil {
		n = n.parent
	}
	return n
}

// internal reports whether the link stands on a bridge for guests alone.
func (n *node) internal() bool {
	b := n.bottom()
	return b.spec != nil && len(b.cfg.Members) == 0 && len(b.cfg.MemberPatterns) == 0
}

// lists reports whether a started member is there by name.
func (n *node) lists(m *node) bool { return m.active && slices.Contains(n.cfg.Members, m.name) }

// shadowed reports whether the NIC that a node picks by its MAC is configured under its name.
func (e *Engine) shadowed(n *node) bool {
	for _, d := range e.devices {
		if d.node.origin == declared && matches(n.cfg.Match, d.Link) {
			return true
		}
	}
	return false
}

// holds reports whether a required link that is not ready is still within its grace.
func (e *Engine) holds(n *node) bool {
	if n.progress == 0 {
		n.progress = e.now
	} else if n.wait.stage > n.stage && !n.passed[n.stage] {
		n.progress, n.passed[n.stage] = e.now, true
	}
	n.stage = n.wait.stage
	if n.cfg.Need == model.NeedForever {
		return true
	}
	until := n.progress.Add(e.shorten(n.wait.stage.grace()))
	if n.cfg.Broken || e.now >= until {
		return false
	}
	n.wakeAt(until)
	return true
}

// mayRoute reports whether the link has a default route, or could still bring one.
func (e *Engine) mayRoute(n *node) bool {
	d, cfg := n.dev, n.cfg
	if d != nil && d.HasDefault() {
		return true
	}
	if !n.active || cfg.Broken || cfg.KeepDown || n.loopback() {
		return false
	}
	for _, r := range slices.Concat(cfg.Gateways, cfg.Routes) {
		if r.To.Bits() == 0 && e.started(n, r.Label) {
			return true
		}
	}
	leased := d != nil && d.dhcp4.out.Lease != nil
	auto6 := cfg.IPv6 != model.IPv6Unasked && cfg.IPv6 != model.IPv6LinkLocal && (d == nil || (d.IPv6 && d.routers.out.Lease == nil))
	if (cfg.DHCP4 && !leased) || (auto6 && (!cfg.EitherFamily || !leased || !n.works[model.IPv4])) {
		return true
	}
	return (!n.hooks.wentUp || n.hooks.job != nil) && !e.start.NoHooks && n.hasUpCommand()
}

// enrol keeps the sets from which the machine's state is decided, so that no decision visits every link.
func (e *Engine) enrol(n *node) {
	isUsable, required := n.state == client.StateUsable, e.required(n)
	ready := isUsable || (n.state == client.StateUp && !n.addressed())
	named := n.active && (n.origin == declared || n.origin == matched || (n.dev == e.holder && len(n.cfg.Addresses) > 0))
	if e.holding.put(n, required && !ready && e.holds(n)) || (isUsable && n.since == e.now && e.decidedBy == "") {
		e.lastChange = n
	}
	e.forever.put(n, required && !ready && n.cfg.Need == model.NeedForever)
	e.lacking.put(n, required && (!ready || n.wait.code != ""))
	e.usable.put(n, isUsable)
	e.usableNamed.put(n, isUsable && named && !n.internal())
	e.usableInternal.put(n, isUsable && named && n.internal())
	e.routers.put(n, e.mayRoute(n))
	e.udevWaiters.put(n, n.wait.code == codeUdev)
	e.stale = e.sources.put(n, e.publishes(n)) || e.stale
	if n.dev == nil {
		e.seeking.put(n, false)
	}
	for f := range e.answered {
		e.noteAnswered(n, model.Family(f), n.dev != nil && n.dev.hasAddress(model.Family(f)) && n.dev.gatewayAnswered(model.Family(f)))
	}
}

// noteAnswered has the default routes ranked again when the first gateway answers or the last falls silent.
func (e *Engine) noteAnswered(n *node, f model.Family, answered bool) {
	if !e.answered[f].put(n, answered) || len(e.answered[f]) > 1 {
		return
	}
	for _, index := range e.seen.Routed() {
		if d := e.devices[index]; d != nil {
			e.dirty.push(d.node)
		}
	}
}

func (e *Engine) forget(n *node) {
	for _, set := range []nodeSet{e.holding, e.forever, e.lacking, e.usable, e.usableNamed, e.usableInternal, e.routers, e.udevWaiters, e.seeking} {
		set.put(n, false)
	}
	e.stale = e.sources.put(n, false) || e.stale
	e.noteAnswered(n, model.IPv4, false)
	e.noteAnswered(n, model.IPv6, false)
	n.wake = clock.Never
	e.timers.set(n)
}

// mark notes the first time that a step of the timeline is reached.
func (e *Engine) mark(step *float64) { *step = cmp.Or(*step, e.now.Seconds()) }
