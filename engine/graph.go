package engine

import (
	"github.com/netup/netup/engine/internal/part"
	"github.com/netup/netup/engine/internal/retry"
	"github.com/netup/netup/engine/internal/roles"
	"github.com/netup/netup/engine/internal/sequence"
	"github.com/netup/netup/internal/core/clock"
	"github.com/netup/netup/internal/core/status"
	"github.com/netup/netup/internal/core/world"
)

// followRoles brings the nodes up to date with the table of roles, and marks those that have changed as dirty.
func (e *Engine) followRoles() {
	changes := e.roles.Changes()
	// A device leaves its old role before it gets the new one.
	for _, r := range changes {
		if n := e.nodes[r.ID]; n == nil {
			e.nodes[r.ID] = &node{Role: r}
		}
	}
	for _, r := range changes {
		if n := e.nodes[r.ID]; n.dev != nil && n.dev.Index != r.Device {
			if !e.passOn(n, changes) {
				e.detach(n)
			}
			e.offerVacancy(r)
		}
	}
	for _, r := range changes {
		n := e.nodes[r.ID]
		e.update(n, r)
		if n.dev == nil && r.Device != 0 {
			n.dev, e.devices[r.Device].node = e.devices[r.Device], n
			n.mac.NewDevice(n.Config, n.Traits.MAC)
		}
		e.dirty.push(n)
	}
}

func (e *Engine) update(n *node, r roles.Role) {
	if d := e.devices[r.Device]; r.Pinned && d != nil {
		r.Config = r.Config.InTable(d.Table) // it neither joins nor leaves a VRF
	}
	if n.Config != r.Config {
		n.hooks.Unlist()
		n.mac.Reconfigured(n.Config, r.Config, r.Traits.MAC)
		if d := n.dev; d != nil && !e.keepsAMember(n) && n.builder.Reconfigured(n.Config, r.Config) {
			d.carrier.Rewired()
			d.sessions.Moved()
			d.slaac.CarrierLost(d.Link)
		}
	}
	if n.Name != r.Name && n.dev != nil {
		n.dev.ip.ForgetRank() // the rank follows the name
		if e.roles.Declared(n.Name) == 0 {
			e.store(world.Record{Name: n.Name})
		}
	}
	if n.parent != nil && n.parent.ID != r.Parent {
		n.formerParents = append(n.formerParents, n.parent)
	}
	n.Role, n.parent, n.master = r, e.nodes[r.Parent], e.nodes[r.Master]
	n.members, n.children, n.copies = e.each(r.Members), e.each(r.Children), e.each(r.Copies)
}

func (e *Engine) each(ids []part.ID) (found []*node) {
	for _, id := range ids {
		if n := e.nodes[id]; n != nil {
			found = append(found, n)
		}
	}
	return found
}

func (e *Engine) detach(n *node) {
	e.carry(n, false)
	n.letGo()
}

func (n *node) letGo() {
	n.dev.node, n.dev = nil, nil
	n.builder.SetReady(false)
	n.retry.DeviceGone()
	n.hooks.DeviceGone()
}

// reactivate follows a change of the plan or of a hold. Every link gets a fresh try.
func (e *Engine) reactivate() {
	if e.running {
		e.rule.Changed()
	}
	e.roles.Activate(e.records.Holds())
	e.followRoles()
	waiting := e.dirty.items
	e.dirty = queue[*node]{}
	// Lower links come first, so that most links are built in one visit.
	var push func(*node)
	push = func(n *node) {
		if !e.dirty.in[n] {
			for _, l := range n.lower() {
				push(l)
			}
			e.dirty.push(n)
		}
	}
	for _, n := range e.all() {
		n.retry = retry.History{}
		n.hooks.Unlist()
		// Before any link lets go of a rule, those that ask for it now take hold.
		e.policy.Hold(&n.policy, e.policyFacts(n, n.Active && n.managed() && !n.Config.Broken))
		push(n)
	}
	// A node that has just lost its device is in no other list, and still has to be dropped.
	for _, n := range waiting {
		e.dirty.push(n)
	}
}

// drop forgets a node that has nothing left to do.
func (e *Engine) drop(n *node) {
	d, successor := n.dev, e.find(n.Name)
	switch {
	case n.Origin == part.Foreign || (successor != nil && successor != n): // the record is not this node's
	case n.Origin == part.Declared:
		e.store(e.records.Unconfigured(n.Name))
	default:
		e.store(world.Record{Name: n.Name})
	}
	if d != nil {
		e.detach(n)
	}
	n.dropped, n.Active, n.wake = true, false, clock.Never
	e.timers.set(n)
	e.rule.Forget(n.ID)
	e.noteSufficient(n, status.StateAbsent)
	e.line.Note(e.now, n.ID, sequence.Facts{})
	delete(e.unmade.nodes, n)
	e.publisher.Remove(n.ID)
	e.noteGateways(n)
	delete(e.seeking, n)
	delete(e.borrowers, n)
	delete(e.nodes, n.ID)
	e.roles.Drop(n.ID)
	e.followRoles()
	if d != nil {
		e.assign(d.Index)
	}
}
