package engine

import (
	"github.com/netup/netup/engine/internal/journal"
	"github.com/netup/netup/engine/internal/part"
	"github.com/netup/netup/engine/internal/roles"
)

// An edit may pick the same NIC in another way, such as by its MAC in place of its name. The NIC
// then has another role, but nothing has happened on the wire.

// passOn gives a node's device straight to its next role, with all that was proven over it. It reports false if there is none.
func (e *Engine) passOn(n *node, changes []roles.Role) bool {
	d := n.dev
	if !e.roles.Conditional() && !n.Config.Matched() || n.Origin == part.Foreign || d.Gone {
		return false
	}
	for i := range changes {
		r := &changes[i]
		if heir := e.nodes[r.ID]; r.Device == d.Index && r.Active && r.Spec == nil && !r.Config.Broken && heir.dev == nil {
			heir.mac, heir.journal, n.journal = n.mac, n.journal, journal.Link{}
			heir.mac.Reconfigured(n.Config, r.Config, r.Traits.MAC)
			n.letGo()
			heir.dev, d.node = d, heir
			return true
		}
	}
	return false
}

// keepsAMember reports whether one of the link's members is still to be one, under whichever key.
func (e *Engine) keepsAMember(n *node) bool {
	if !e.roles.Conditional() {
		return false
	}
	for _, m := range e.seen.Members(n.dev.Index) {
		if e.roles.MasterOf(e.roles.Fit(e.seen, e.seen.Link(m.Index), roles.Device{Joined: n.dev.Index})) == n.ID {
			return true
		}
	}
	return false
}
