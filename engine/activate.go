package engine

import (
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/world"
)

// activate works out which declared links should be up, and the MTU that each must offer.
func (g *graph) activate(hold func(name string) world.Hold) {
	var blocked func(*node) bool
	known := map[*node]bool{nil: false}
	blocked = func(n *node) bool {
		if _, asked := known[n]; !asked {
			known[n] = hold(n.label()) == world.HoldDown || blocked(n.parent)
		}
		return known[n]
	}
	var start func(n *node, mtu int)
	start = func(n *node, mtu int) {
		if blocked(n) || (n.active && mtu <= n.minMTU) {
			return
		}
		n.active, n.minMTU = true, max(n.minMTU, mtu)
		if n.cfg.MTU != 0 {
			mtu = n.cfg.MTU
		}
		for _, l := range n.lower() {
			start(l, mtu)
		}
	}
	for _, n := range g.nodes {
		n.active, n.minMTU = false, 0
	}
	for _, n := range g.nodes {
		// A member that is there only for its master goes down with it.
		auto := n.cfg.Start != model.OnRequest && (n.cfg.Addressed() || !blocked(n.master))
		wanted := !n.retired && (auto || hold(n.label()) == world.HoldUp)
		if (wanted && !g.leaving) || (n.dev != nil && n.dev.pinned) {
			start(n, 0)
		}
	}
}

// reactivate follows a change of the plan or of a hold.
func (e *Engine) reactivate() {
	all := e.all()
	for _, n := range all {
		if n.origin != declared {
			n.active, n.minMTU = false, 0
		}
	}
	e.activate(e.hold)
	// Lower links come first, so that most links are built in one visit.
	var visit func(*node)
	visit = func(n *node) {
		if !e.dirty.in[n] {
			for _, l := range n.lower() {
				visit(l)
			}
			e.dirty.push(n)
		}
	}
	waiting := e.dirty.items
	e.dirty = queue[*node]{}
	for _, n := range all {
		if n.origin != declared {
			e.activateDynamic(n)
		}
		n.attempts, n.hooks.wanted = nil, nil
		visit(n)
	}
	// A node that has just lost its device is in no other list, and still has to be dropped.
	for _, n := range waiting {
		e.dirty.push(n)
	}
}

func (e *Engine) activateDynamic(n *node) {
	hold := e.hold(n.label())
	switch {
	case n.dev.pinned:
		n.active = true
	case n.origin == foreign || e.leaving || hold == world.HoldDown:
		n.active = false
	case n.origin == patternMember:
		n.active, n.minMTU = n.master.active, max(n.master.cfg.MTU, n.master.minMTU)
	default:
		n.active = n.cfg.Start != model.OnRequest || hold == world.HoldUp
	}
}
