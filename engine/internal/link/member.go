package link

import (
	"github.com/netup/netup/engine/internal/part"
	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/kind"
	"github.com/netup/netup/internal/core/reason"
)

// Master is the link that another should be a member of. Its Spec is nil if there is none.
type Master struct {
	Name string
	Spec kind.Master
	// View has no Self.Link while the master does not exist.
	View kind.View
	// Ready is set when it is built, has its final MAC, and has lost the members that it must lose.
	Ready bool
	// AwaitsMember is set while it has no MAC, and this member has no final one to lend it yet.
	AwaitsMember bool
}

func (m Master) index() int {
	if m.View.Self.Link == nil {
		return 0
	}
	return m.View.Self.Index
}

// Leave takes the link out of a master that netup put it under, unless that is the one to keep.
func (c *Claim) Leave(l *kernel.Link, keep Master, need part.Need) (r part.Result) {
	if l.Master != 0 && l.Master == c.joined && l.Master != keep.index() {
		r.DoInterrupting(true, need, kernel.SetMaster{Index: l.Index})
	}
	return r
}

// Join makes the link a member. inUse says that it has addresses or links above it, which it then no longer serves.
func (c *Claim) Join(f Facts, m Master, inUse bool) (r part.Result) {
	l := f.View.Self
	if l.Master == 0 && c.joined != m.index() {
		c.joined = 0
	}
	switch {
	case m.Spec == nil || f.Pinned:
	case l.Master != 0: // If something else has taken it, package carrier says so.
	case m.AwaitsMember:
	case !m.Ready:
		r.Wait = part.ForLink(reason.MasterNotReady, "waits for "+m.Name)
	default:
		r = kindSteps(m.Spec.Join(m.View, l), part.Required, false)
		for i := range r.Steps {
			r.Steps[i].Interrupts = inUse && l.Carrier
			if c.joined != 0 {
				r.Steps[i].Repair = "was taken out of its master by something else; joined it again"
			}
		}
	}
	return r
}

// TuneMember gives a link that is in its master its per-port options.
func (c *Claim) TuneMember(f Facts, m Master) part.Result {
	c.joined = f.View.Self.Master
	return kindSteps(m.Spec.Join(m.View, f.View.Self), part.Optional, f.Pinned)
}
