package engine

import (
	"slices"

	"github.com/netup/netup/internal/core/clock"
	"github.com/netup/netup/internal/core/model"
)

func (e *Engine) reconcile(n *node) {
	if n.dropped {
		return
	}
	// A neighbour may have seen what an event did to the link, also if this visit undoes it.
	disturbed := n.outward() != n.shown
	n.wake, n.wait, n.notes = clock.Never, wait{}, nil
	if n.active && !n.rebuild {
		e.bringUp(n)
	} else {
		e.takeDown(n)
	}
	if d := n.dev; d != nil && !d.Gone {
		e.probe(d)
		e.dropSilentRouters(d)
		e.flush(d)
	}
	e.judge(n)
	e.save(n)
	e.timers.set(n)
	e.changed.push(n)
	if now := n.outward(); now != n.shown || disturbed {
		n.shown = now
		e.dirtyAround(n)
	}
	if n.retired && !n.busy() {
		e.drop(n)
	}
}

func (e *Engine) dirtyAround(n *node) {
	for _, group := range [][]*node{{n.master, n.parent}, n.members, n.children, n.copies} {
		for _, other := range group {
			// A parent cares about its children only while it waits for them to go.
			if other != nil && (other != n.parent || !other.active || other.rebuild) {
				e.dirty.push(other)
			}
		}
	}
}

// bringUp works through a link's stages, as far as they can go now.
func (e *Engine) bringUp(n *node) {
	if n.cfg.Broken {
		n.wait = wait{code: codeBroken, text: e.brokenText(n), stage: stageLink}
		return
	}
	possible := e.possible(n)
	held := e.runHooks(n, model.PreDown, possible)
	if !possible || n.hooks.stale {
		_ = held || e.runHooks(n, model.PostDown, possible)
		e.carry(n, false)
		return
	}
	held = held || e.runHooks(n, model.PreUp, true)
	if !held {
		n.prepared = e.build(n)
	}
	d := n.dev
	if !n.prepared || d == nil {
		e.carry(n, false)
		return
	}
	e.carry(n, e.carries(n))
	e.runProtocols(d)
	if held {
		return
	}
	e.elect(d)
	e.syncAddresses(d)
	e.restoreSubnets(d)
	e.syncRoutes(d)
	// A master's hooks often name its members, and it carries nothing without one anyway.
	empty := len(n.cfg.Members) > 0 && !n.hooks.wentUp && !slices.ContainsFunc(n.members, (*node).inMaster)
	_ = e.runHooks(n, model.PostDown, true) || empty || e.runHooks(n, model.PostUp, true)
}
