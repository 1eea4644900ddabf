package engine

import (
	"github.com/netup/netup/client"
	"github.com/netup/netup/internal/core/clock"
	"github.com/netup/netup/internal/core/model"
)

// enrol keeps the sets from which the machine's state is decided, so that no decision visits every link.
func (e *Engine) enrol(n *node) {
	isUsable, required := n.state == client.StateUsable, e.required(n)
	ready := isUsable || (n.state == client.StateUp && !n.cfg.Addressed())
	named := n.active && (n.origin == declared || n.origin == matched || (n.dev == e.holder && len(n.cfg.Addresses) > 0))
	if e.holding.put(n, required && !ready && e.holds(n)) || (isUsable && n.since == e.now && e.decidedBy == "") {
		e.lastChange = n
	}
	e.forever.put(n, required && !ready && n.cfg.Need == model.NeedForever)
	e.rechecking.put(n, n.dev != nil && n.dev.rechecked() != nil)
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
	for _, set := range []nodeSet{e.holding, e.forever, e.rechecking, e.lacking, e.usable, e.usableNamed, e.usableInternal, e.routers, e.udevWaiters, e.seeking} {
		set.put(n, false)
	}
	e.stale = e.sources.put(n, false) || e.stale
	e.noteAnswered(n, model.IPv4, false)
	e.noteAnswered(n, model.IPv6, false)
	n.wake = clock.Never
	e.timers.set(n)
}
