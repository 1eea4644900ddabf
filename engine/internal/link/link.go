// Package link makes a link, gives it its kind's options, joins it to its master and sets it up;
// and takes all that back.
package link

import (
	"fmt"

	"github.com/netup/netup/engine/internal/part"
	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/kind"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/reason"
	"github.com/netup/netup/internal/core/slices"
)

// Facts describe one wanted link.
type Facts struct {
	Config *model.Link
	// Spec is nil for hardware.
	Spec kind.Spec
	// View is the kernel's link and its members. Its Self.Link is nil if there is no such link yet.
	View kind.View
	// Pinned is set when the link carries the root file system, so that nothing may interrupt it.
	Pinned bool
	// Parent has a zero ID if the link stands on none.
	Parent Parent
}

// Parent is the link that another stands on.
type Parent struct {
	ID    part.ID
	Stage part.Stage
	// Index is zero while it does not exist.
	Index int
	Ready bool
}

// Builder is the progress of one role, which outlasts any one device.
type Builder struct {
	ready      bool
	rebuilding bool
	// made is set once netup has made the link, on the parent with index madeOn.
	made   bool
	madeOn int
	// replacing is set while a master whose members are all replaced may still have an old one.
	replacing bool
}

// Ready reports whether the link is built and up, so that others can stand on it.
func (b *Builder) Ready() bool { return b.ready }

// SetReady notes whether the link is built and up.
func (b *Builder) SetReady(ready bool) { b.ready = ready }

// Rebuilding reports whether the link is being taken apart in order to be made again.
func (b *Builder) Rebuilding() bool { return b.rebuilding }

// Cleared notes that nothing of netup's is left of the link.
func (b *Builder) Cleared() { b.ready, b.rebuilding, b.made = false, false, false }

// Reconfigured reports whether a reload replaces all the members of a link that exists. The link
// may then lead to another network, though its carrier never drops.
func (b *Builder) Reconfigured(before, now *model.Link) bool {
	stays := func(member string) bool { return slices.Contains(now.Members, member) }
	replaced := len(before.Members) > 0 && !slices.ContainsFunc(before.Members, stays)
	b.replacing = b.replacing || replaced
	return replaced
}

// ReplacingMembers reports whether new members must wait for old ones to leave. To join first would tie two networks together.
func (b *Builder) ReplacingMembers() bool { return b.replacing }

// OldMembersLeft ends ReplacingMembers.
func (b *Builder) OldMembersLeft() { b.replacing = false }

// Check returns no Wait if the link that has the role's name is the right one, and its parent is
// ready. A wrong link that netup may delete starts Rebuilding. The Claim is nil if there is no link.
func (b *Builder) Check(c *Claim, f Facts) part.Wait {
	if l := f.View.Self.Link; l != nil && !f.Pinned {
		wrongKind := l.Kind != f.Config.Kind && (c.deletable || f.Spec != nil)
		switch {
		case wrongKind && !c.deletable:
			b.ready = false
			return part.ForLink(reason.NameTaken, fmt.Sprintf("a link that is not a %s has this name; remove or rename it", f.Config.Kind))
		case wrongKind || !fits(f):
			b.ready, b.rebuilding, c.managed, c.deletable = false, true, true, true
			return part.ForLink(reason.Rebuilding, "is being made again")
		}
	}
	if p := f.Parent; p.ID != 0 && (p.Index == 0 || (!p.Ready && !b.ready)) {
		return part.Behind(p.ID, p.Stage, reason.ParentNotReady, "its parent is not ready")
	}
	return part.Wait{}
}

func fits(f Facts) bool {
	parentGone := f.Parent.ID != 0 && f.Parent.Index == 0
	return f.Spec == nil || (!parentGone && f.Spec.Fits(f.View, f.Parent.Index))
}

// Absence returns the wait for hardware that is not there. shadowed says that another role has the NIC that this one picks by its MAC.
func Absence(cfg *model.Link, udevBusy, shadowed bool) part.Wait {
	w := part.Wait{Code: reason.NotPresent, Text: "not present", Stage: part.StageDevice}
	switch {
	case udevBusy:
		w.Code, w.Text = reason.UdevBusy, "udev has not finished with it"
	case shadowed:
		w.Text = "its NIC is configured by another link"
	case cfg.HasCommand(model.PreUp) && !cfg.MadeByHook:
		w.Text = "not present, so its pre-up commands wait"
	}
	return w
}

// Create returns the step that makes the link. A link that went with its parent starts afresh, and is no repair.
func (b *Builder) Create(f Facts, mac model.MAC) (s part.Step, afresh bool) {
	c := f.Spec.Create(f.Parent.Index)
	c.Name, c.MAC = f.Config.Name, mac
	s = part.Step{Changes: []kernel.Change{c}, Need: part.Required}
	if afresh = b.made && b.madeOn != f.Parent.Index; afresh {
		b.made = false
	}
	if b.made {
		s.Repair = "was removed by something else; made it again"
	}
	return s, afresh
}

// Created notes that the link exists.
func (b *Builder) Created(f Facts) { b.made, b.madeOn = true, f.Parent.Index }

// SetUp is the last stage. If it gives no Wait, the link is up once its steps are taken.
func (b *Builder) SetUp(f Facts) (r part.Result) {
	switch l := f.View.Self; {
	case f.Config.KeepDown && (!f.Config.MayBeUp || !l.Up):
		if l.Up {
			r.DoInterrupting(l.Carrier, part.Optional, kernel.SetUp{Index: l.Index})
		}
		r.Wait = part.ForLink(reason.KeptDown, "is kept down by its configuration")
	case !l.Up:
		r.Do(part.Required, kernel.SetUp{Index: l.Index, Up: true})
		if b.ready {
			r.Steps[0].Repair = "was set down by something else; set it up again"
		}
	}
	return r
}
