package engine

import "github.com/netup/netup/engine/internal/remake"

// unmade are the links that their pre-up commands should have made, and have not.
type unmade struct {
	nodes nodeSet
	// stock is nil until it is needed, and again after each event.
	stock remake.Stock
}

func (e *Engine) stock() remake.Stock {
	if e.unmade.stock == nil {
		e.unmade.stock = remake.Take(e.seen, e.rule.Online())
	}
	return e.unmade.stock
}

// stockChanged has the unmade links look whether something is new.
func (e *Engine) stockChanged() {
	e.unmade.stock = nil
	e.dirtyAll(e.unmade.nodes)
}

// isUnmade is false for a link that exists and only waits for udev.
func (e *Engine) isUnmade(n *node) bool {
	tried := n.hooks.Started() && !n.hooks.Running() && !n.hooks.Stale() && n.turn.asked == nil
	return n.Active && n.Config.MadeByHook && n.dev == nil && tried && e.seen.Named(n.Name) == nil
}

// followUnmade ends a visit.
func (e *Engine) followUnmade(n *node) {
	delete(e.unmade.nodes, n)
	switch {
	case !n.Config.MadeByHook || !n.Active || n.dev != nil:
		n.tries = remake.Tries{}
	case n.hooks.Running() && !n.tries.Tried():
		n.tries.Begin(e.now, e.stock())
	case e.isUnmade(n):
		e.unmade.nodes[n] = true
		again, r := n.tries.Due(remake.Facts{Now: e.now, Stock: e.stock(), Failed: len(n.hooks.Failures()) > 0})
		if e.apply(n, r, nil); again {
			e.makeAgain(n)
		}
	}
}

func (e *Engine) makeAgain(n *node) {
	n.tries.Begin(e.now, e.stock())
	n.hooks.Redo()
	e.dirty.push(n)
}

// makeAgainBelow is for "netup up", which tries at once: the user may have mended what netup cannot see.
func (e *Engine) makeAgainBelow(n *node) {
	for _, lower := range n.lower() {
		e.makeAgainBelow(lower)
	}
	if e.isUnmade(n) {
		e.makeAgain(n)
	}
}
