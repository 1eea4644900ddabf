package link

import (
	"github.com/netup/netup/engine/internal/part"
	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/kind"
	"github.com/netup/netup/internal/core/observed"
	"github.com/netup/netup/internal/core/slices"
)

// Claim says how far one kernel link is netup's. It stays when the link gets another role.
type Claim struct {
	// managed is set while netup configures the link, and deletable if it is also netup's to delete.
	managed, deletable bool
	// joined is the master that netup put the link under.
	joined int
	// described is set while the link's description is netup's.
	described bool
}

// Managed reports whether something of netup's may be on the link.
func (c *Claim) Managed() bool { return c.managed }

// Joined returns the master that netup put the link under, or zero.
func (c *Claim) Joined() int { return c.joined }

// Adopt takes over a link that an earlier daemon left. It reports false for a link of another kind.
func (c *Claim) Adopt(f Facts, inMaster bool) bool {
	if f.Spec != nil && f.View.Self.Kind != f.Config.Kind {
		return false
	}
	c.managed, c.deletable = true, c.deletable || f.Spec != nil
	c.described = c.described || f.Config.Description != ""
	if inMaster {
		c.joined = f.View.Self.Master
	}
	return true
}

const notePinned = "differs from its configuration, but carries the root file system"

// Tune claims the link, and gives it its description and its kind's options.
func (c *Claim) Tune(f Facts) (r part.Result) {
	l, want := f.View.Self, f.Config.Description
	c.managed, c.deletable = true, f.Spec != nil
	switch {
	case f.Spec == nil:
	case f.Pinned && !fits(f):
		r.Notes = []string{notePinned}
	default:
		r = kindSteps(f.Spec.Tune(f.View), part.Optional, f.Pinned)
	}
	if c.described = want != "" || (c.described && l.Description != ""); c.described && l.Description != want {
		r.Do(part.Optional, kernel.SetDescription{Index: l.Index, Text: want})
	}
	return r
}

func kindSteps(steps []kind.Step, need part.Need, pinned bool) (r part.Result) {
	for _, s := range steps {
		if pinned && s.Interrupts {
			r.Notes = append(r.Notes, notePinned)
		} else {
			r.Steps = append(r.Steps, part.Step{Changes: s.Changes, Need: need, Interrupts: s.Interrupts})
		}
	}
	return r
}

// Delete returns the step that removes a link which is netup's own. It reports false for any other.
func (c *Claim) Delete(l *observed.Link) (r part.Result, ours bool) {
	switch {
	case !c.deletable || l.Gone:
	case l.IsFallback(): // It cannot be deleted, but it can give up its name.
		r = SetDown(l)
		r.Do(part.Optional, kernel.Rename{Index: l.Index, Name: "fb-" + l.Name})
	default:
		r.DoInterrupting(l.Up, part.Optional, kernel.Delete{Index: l.Index})
	}
	return r, c.deletable
}

// Release notes that nothing of netup's is left on the link.
func (c *Claim) Release() { c.managed, c.joined = false, 0 }

// Unused reports whether setting the link down would cut nothing that others have put on it.
func Unused(l *observed.Link, hasChild bool) bool {
	others := slices.ContainsFunc(l.Addrs, func(a kernel.Addr) bool {
		ip := a.Prefix.Addr()
		return ip.Is4() || (!ip.IsLinkLocalUnicast() && a.Valid == kernel.Forever)
	})
	return !others && l.Master == 0 && !l.Loopback && !hasChild
}

// SetDown sets a link down that is up.
func SetDown(l *observed.Link) (r part.Result) {
	if l.Up {
		r.DoInterrupting(l.Carrier, part.Optional, kernel.SetUp{Index: l.Index})
	}
	return r
}
