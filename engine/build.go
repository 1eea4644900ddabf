package engine

import (
	"fmt"
	"slices"

	"github.com/netup/netup/client"
	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/kind"
)

// possible reports whether the link exists or can be made, and otherwise says what is missing.
func (e *Engine) possible(n *node) bool {
	d := n.dev
	if d != nil && e.misfit(n) {
		return false
	}
	switch {
	case n.parent != nil && (n.parent.dev == nil || (!n.parent.prepared && !n.prepared)):
		n.wait = waitOn(n.parent, codeNoParent, "its parent is not ready")
	case d != nil || n.spec != nil || n.cfg.MadeByHook:
		return true
	default:
		n.wait = e.absence(n)
	}
	return false
}

// misfit reports whether the link that has the node's name is not what the node describes.
func (e *Engine) misfit(n *node) bool {
	d := n.dev
	wrongKind := d.Kind != n.cfg.Kind && (d.made || n.spec != nil)
	parent := 0
	if n.parent != nil && n.parent.dev != nil {
		parent = n.parent.dev.Index
	}
	wrongParent := n.spec != nil && ((n.parent != nil && parent == 0) || !n.spec.Fits(e.view(n), parent))
	switch {
	case d.pinned || (!wrongKind && !wrongParent):
		return false
	case wrongKind && !d.made:
		text := fmt.Sprintf("a link that is not a %s has this name; remove or rename it", n.cfg.Kind)
		n.wait = wait{code: codeNameTaken, text: text, stage: stageLink}
	default:
		e.startRebuild(n)
	}
	n.prepared = false
	return true
}

func (e *Engine) startRebuild(n *node) {
	n.rebuild, n.dev.engaged, n.dev.made = true, true, true
	n.wait = wait{code: codeRebuilding, text: "is being made again", stage: stageLink}
	e.dirty.push(n)
}

// build makes the link, sets it up and joins it to its master. It reports whether the link is up.
func (e *Engine) build(n *node) bool {
	if n.dev == nil && !e.create(n) {
		return false
	}
	d := n.dev
	if d.Gone {
		return false
	}
	d.engaged, d.made = true, n.spec != nil
	e.sheds(n) // once that ends, the new members are told
	if n.spec != nil && !e.takeSteps(n, n.spec.Tune(e.view(n))) {
		return false
	}
	e.setMAC(n)
	e.setMTU(n)
	if d.Description != n.cfg.Description && (n.cfg.Description != "" || d.described) {
		e.should(n, kernel.SetDescription{Index: d.Index, Text: n.cfg.Description})
	}
	d.described = n.cfg.Description != "" || (d.described && d.Description != "")
	e.setSysctls(n)
	if !e.join(n) {
		return false
	}
	if n.cfg.KeepDown {
		if d.Up {
			e.should(n, kernel.SetUp{Index: d.Index})
		}
		n.wait = wait{code: codeKeptDown, text: "is kept down by link-down", stage: stageLink}
		return false
	}
	if d.Up {
		return true
	}
	e.blameOthers(n, n.prepared, "was set down by something else; setting it up again")
	return e.must(n, kernel.SetUp{Index: d.Index, Up: true})
}

func (e *Engine) create(n *node) bool {
	if n.spec == nil {
		n.wait = e.absence(n)
		return false
	}
	parent := 0
	if n.parent != nil {
		parent = n.parent.dev.Index
	}
	c := n.spec.Create(parent)
	c.Name, c.MAC = n.name, e.wantedMAC(n)
	if n.built && parent != n.builtOn {
		n.attempts, n.built = nil, false // it went with its parent
	}
	// Loading a kind's module may itself make a link of this name, which is then adopted.
	err := e.try(n, c)
	l := e.seen.Named(n.name)
	if l == nil {
		if err != nil {
			n.wait = wait{code: codeChangeFailed, text: err.Error(), stage: stageLink}
		}
		return false
	}
	if n.built && err == nil {
		e.say(client.LevelWarning, n.name, "was removed by something else; made it again")
	}
	n.built, n.builtOn = true, parent
	e.assign(l.Index)
	return err == nil && n.dev != nil
}

// takeSteps does what a kind asks for. It reports false if the link has to be made again.
func (e *Engine) takeSteps(n *node, steps []kind.Step) bool {
	retrying := false
	for _, s := range steps {
		switch {
		case n.dev.pinned && s.Interrupts:
			n.notes = append(n.notes, "differs from its configuration, but carries the root file system")
		case s.Interrupts && n.dev.Carrier && n.refusal(s.Changes) != nil:
			// Each new try would cut the traffic, and fail like the last.
			n.notes = append(n.notes, n.refusal(s.Changes).Error())
		case s.Interrupts && retrying:
			// It may depend on the step that failed, and so be refused only for now.
		default:
			if err := e.try(n, s.Changes...); err != nil {
				n.notes, retrying = append(n.notes, err.Error()), retrying || !lasting(err)
			}
		}
	}
	return true
}

// join puts the link under its master. It reports whether the link may go up.
func (e *Engine) join(n *node) bool {
	d, m := n.dev, n.master
	if m != nil && (!m.active || m.cfg.Broken) {
		m = nil
	}
	if d.Master != 0 && d.Master == d.joined && (m == nil || !n.inMaster()) && !d.pinned {
		e.must(n, kernel.SetMaster{Index: d.Index})
	}
	if d.Master == 0 {
		left := m != nil && m.dev != nil && d.joined == m.dev.Index
		e.blameOthers(n, left, "was taken out of its master by something else; joining it again")
		d.joined = 0
	}
	if m == nil || (d.pinned && !n.inMaster()) {
		return true
	}
	if !n.inMaster() {
		switch {
		case d.Master != 0:
			return true // something else has taken it, and carries() says so
		case !n.macSettled() && !m.macSettled():
			return true // its address is not final, so it cannot give the master one yet
		case !m.prepared && !m.cfg.KeepDown || m.dev == nil || !m.macSettled() || m.mac.belied(n) || e.sheds(m):
			n.wait = wait{code: codeNoMaster, text: "waits for " + m.name, stage: stageLink}
			return d.Up || n.spec != nil
		}
		// The steps for a member's options follow on its next visit, which the join itself causes.
		for _, s := range m.spec.(kind.Master).Join(e.view(m), d.port()) {
			if !n.inMaster() && !e.must(n, s.Changes...) {
				return d.Up
			}
		}
	}
	if n.inMaster() {
		d.joined = d.Master
		e.mark(&n.timeline.Joined)
		e.takeSteps(n, m.spec.(kind.Master).Join(e.view(m), d.port()))
	}
	return true
}

// sheds reports whether an old member has yet to leave. To join first would tie two networks together.
func (e *Engine) sheds(m *node) bool {
	m.shedding = m.shedding && slices.ContainsFunc(e.seen.Members(m.dev.Index), func(l *kernel.Link) bool {
		d := e.devices[l.Index]
		return d != nil && d.joined == m.dev.Index && (d.node.master != m || !d.node.active)
	})
	return m.shedding
}
