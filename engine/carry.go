package engine

import (
	"github.com/netup/netup/engine/internal/carrier"
	"github.com/netup/netup/engine/internal/part"
	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/kind"
	"github.com/netup/netup/internal/core/reason"
	"github.com/netup/netup/internal/core/slices"
)

// carries reports whether the link, and all that it stands on, can carry traffic.
func (e *Engine) carries(n *node) bool {
	c := &n.dev.carrier
	e.apply(n, c.Poll(e.now, e.view(n)), nil)
	r := c.Check(e.carrierFacts(n))
	if len(r.Steps) > 0 {
		e.apply(n, part.Result{Steps: r.Steps}, nil)
		r = c.Check(e.carrierFacts(n))
	}
	e.apply(n, r, nil)
	return e.reachesFarEnd(n, r.Wait.None())
}

func (e *Engine) carrierFacts(n *node) carrier.Facts {
	d := n.dev
	f := carrier.Facts{Now: e.now, Spec: n.Spec, View: e.view(n)}
	if m := e.seen.Link(d.Master); m != nil && !d.InVRF() && !n.inMaster() && (n.master != nil || n.Config.Addressed()) {
		f.TakenBy = m.Name
	}
	stalled := func(l *kernel.Link) bool {
		m := e.devices[l.Index]
		return m != nil && m.node.Spec != nil && (m.node.Active || m.claim.Managed()) && !m.carrier.Carrying()
	}
	if slices.ContainsFunc(f.View.Members, stalled) {
		f.View.Members = slices.DeleteFunc(slices.Clone(f.View.Members), stalled)
	}
	lower := func(l *node) carrier.Lower {
		return carrier.Lower{ID: l.ID, Stage: l.shown.stage, Carrying: l.carrying(), Joined: l.inMaster(), Failing: l.wait.Code == reason.ChangeFailed}
	}
	if n.parent != nil {
		f.Parent = lower(n.parent)
	}
	for _, m := range n.members {
		f.Members = append(f.Members, lower(m))
	}
	return f
}

// carry notes whether the link carries traffic. All that was proven over it lapses with each gap.
func (e *Engine) carry(n *node, carrying bool) {
	d := n.dev
	if d == nil {
		return
	}
	legs := e.legs(n)
	change := d.carrier.Follow(carrying, d.Losses, legs)
	if change.Lost {
		_ = e.listen(d, 0) // answers from before the gap may still wait in the socket
		d.probes.CarrierLost()
		d.conflicts.CarrierLost()
		d.slaac.CarrierLost(d.Link)
	}
	if change.Lost || !carrying { // leases run out also without carrier
		f := e.acquireFacts(n)
		f.Hops.Carrying = false
		e.acquired(n, d.sessions.Step(f, nil))
	}
	if change.Failover {
		d.probes.Failover(e.now)
		var indexes []int
		for _, leg := range legs {
			indexes = append(indexes, leg.Index)
		}
		e.outbox.SetLegs(d.Index, indexes)
	}
}

// legs returns the links that the frames of this one leave by.
func (e *Engine) legs(n *node) (legs []carrier.Leg) {
	add := func(index int) {
		if d := e.devices[index]; d != nil {
			legs = append(legs, carrier.Leg{Index: index, Losses: d.Losses, Failovers: d.carrier.Failovers()})
		}
	}
	if n.parent != nil && n.parent.dev != nil {
		add(n.parent.dev.Index)
	}
	if master, ok := n.Spec.(kind.Master); ok {
		for _, m := range e.seen.Members(n.dev.Index) {
			if master.Passes(m) {
				add(m.Index)
			}
		}
	}
	return legs
}
