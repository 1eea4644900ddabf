package engine

import (
	"slices"

	"github.com/netup/netup/internal/core/kernel"
)

// carries reports whether the link, and all that it stands on, can carry traffic.
func (e *Engine) carries(n *node) bool {
	d := n.dev
	if m := e.seen.Link(d.Master); m != nil && !n.inMaster() && (n.master != nil || n.cfg.Addressed()) && m.Kind != "vrf" {
		n.block(wait{code: codeEnslaved, text: "something else has made it a member of " + m.Name, stage: stageLink})
		return false
	}
	if n.parent != nil && !n.parent.carrying {
		d.refreshed = false
		n.block(waitOn(n.parent, codeNoCarrier, "no carrier"))
		return false
	}
	if n.spec != nil && !e.kindCarries(n) {
		d.refreshed = false
		return false
	}
	if !d.Carrier && !d.refreshed {
		// The kernel batches carrier changes for up to a second, unless it is asked.
		e.refresh(d.Index)
	}
	if d.refreshed = !d.Carrier; !d.Carrier {
		n.block(wait{code: codeNoCarrier, text: "no carrier", stage: stageCarrier})
	}
	return d.Carrier
}

func (e *Engine) kindCarries(n *node) bool {
	d := n.dev
	if d.pollAt != 0 && d.pollAt <= e.now {
		d.pollAt = 0
		for _, m := range slices.Clone(e.seen.Members(d.Index)) {
			e.refresh(m.Index)
		}
		e.refresh(d.Index)
	}
	view := e.view(n)
	// A member may have carrier and still drop all, as a bond does while it negotiates.
	stalled := func(l *kernel.Link) bool {
		m := e.devices[l.Index]
		return m != nil && m.node.spec != nil && (m.node.active || m.engaged) && !m.node.carrying
	}
	if slices.ContainsFunc(view.Members, stalled) {
		view.Members = slices.DeleteFunc(slices.Clone(view.Members), stalled)
	}
	v := n.spec.Carries(view)
	if v.Poll == 0 {
		d.pollAt = 0
	} else {
		if d.pollAt == 0 {
			d.pollAt = e.now.Add(v.Poll)
		}
		n.wakeAt(d.pollAt)
	}
	if v.Note != "" {
		n.notes = append(n.notes, v.Note)
	}
	if v.Code == "" {
		return true
	}
	w := wait{code: string(v.Code), text: v.Text, stage: stageLink}
	if m := n.bestMember(); m != nil && (!m.carrying || m.wait.code == codeChangeFailed) {
		w = waitOn(m, string(v.Code), v.Text)
	}
	n.block(w)
	return false
}

// bestMember returns the member that has come furthest.
func (n *node) bestMember() *node {
	var best *node
	for _, m := range n.members {
		if m.carrying && m.inMaster() {
			return m
		}
		if best == nil || m.shown.stage > best.shown.stage {
			best = m
		}
	}
	return best
}

// carry notes whether the link carries traffic. All that was proven over it lapses with each gap.
func (e *Engine) carry(n *node, carrying bool) {
	d := n.dev
	if d == nil {
		n.carrying = false
		return
	}
	legs := e.legs(n)
	if !carrying || d.losses != d.Losses || flapped(d.legs, legs) {
		if d.carried {
			d.carried, d.doubted, d.doubtedUntil = false, d.slaacAddrs(), 0
			e.stepSessions(d, nil)
		}
		d.losses, d.probes, d.heard, d.partialSince = d.Losses, nil, false, 0
	}
	if !carrying {
		for _, s := range d.sessions() {
			e.step(d, s, nil) // leases run out also without carrier
		}
	} else {
		e.mark(&n.timeline.Carrier)
		d.followFailover(legs)
	}
	n.carrying, d.carried = carrying, carrying
}
