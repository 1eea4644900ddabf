package roles

import (
	"cmp"

	"github.com/netup/netup/engine/internal/part"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/slices"
	"github.com/netup/netup/internal/core/world"
)

// Activate works out which links should be up, and what follows from that for the links below them.
func (t *Table) Activate(holds Holds) {
	all := t.sorted()
	for _, r := range all {
		r.Active, r.MinMTU, r.IdleAbove = false, 0, false
		t.touch(r)
	}
	heldDown := t.heldDown(holds)
	for _, r := range all {
		if r.Origin != part.Declared {
			continue
		}
		// A member that is there only for its master goes down with it.
		auto := r.planned.Start != model.OnRequest && (r.planned.Addressed() || !heldDown(r.Master))
		wanted := !r.Retired && (auto || holds[r.label] == world.HoldUp)
		if (wanted && !t.leaving) || t.pinned[r.Device] {
			t.start(r, 0, heldDown)
		}
	}
	uplinks := map[part.ID]part.Uplink{}
	for _, r := range all {
		if r.Origin != part.Declared {
			t.activateUndeclared(r, holds)
		} else if !r.Active && !r.Retired {
			t.markIdleAbove(r)
		}
		r.Config, r.Uplink = withHeldAliases(r.planned, r.label, holds), t.uplink(r, uplinks)
	}
}

// LeaseMTU notes the MTU of a link's lease, or zero, which the links below must then offer too.
func (t *Table) LeaseMTU(id part.ID, mtu int, holds Holds) {
	const ethernet = 1500
	r := t.roles[id]
	was := r.leasedMTU
	if mtu == was {
		return
	}
	r.leasedMTU = mtu
	// Activate visits every link, so it is spared where nothing can come of it.
	headers := r.Traits.Overhead
	affected := func(l *role) bool {
		return mtu+headers > max(ethernet, l.MinMTU) || (was+headers > ethernet && mtu < was)
	}
	if slices.ContainsFunc(t.each(r.Lower()), affected) {
		t.Activate(holds)
	}
}

// Leave takes every link down that does not carry the root file system.
func (t *Table) Leave(holds Holds) {
	t.leaving = true
	t.Activate(holds)
}

// Leaving reports whether Leave has been called.
func (t *Table) Leaving() bool { return t.leaving }

// heldDown returns a test of whether "netup down" holds a link, one of its parents or its VRF.
func (t *Table) heldDown(holds Holds) func(part.ID) bool {
	var held func(part.ID) bool
	held = func(id part.ID) bool {
		r := t.roles[id]
		return len(holds) > 0 && r != nil && (holds[r.label] == world.HoldDown || held(r.Parent) || held(t.vrfOf(r)))
	}
	return held
}

// vrfOf returns the master that gives the link its routing table, or zero.
func (t *Table) vrfOf(r *role) part.ID {
	if m := t.roles[r.Master]; m != nil && m.Traits.Table != model.TableMain {
		return m.ID
	}
	return 0
}

// companions returns the links that start with this one, though it does not stand on them.
func (t *Table) companions(r *role) []*role {
	derived := slices.DeleteFunc(t.each(r.Children), func(child *role) bool { return !child.planned.Ifupdown.Derived })
	return append(t.each([]part.ID{t.vrfOf(r), t.Planned(r.planned.Peer)}), derived...)
}

// start marks a link active, with all below it. Each must offer the MTU that the one above needs.
func (t *Table) start(r *role, mtu int, heldDown func(part.ID) bool) {
	if heldDown(r.ID) || (r.Active && mtu <= r.MinMTU) {
		return
	}
	r.Active, r.MinMTU = true, max(r.MinMTU, mtu)
	if mtu = cmp.Or(r.planned.MTU, max(r.leasedMTU, mtu)); r.Traits.Table != model.TableMain {
		mtu = 0 // no frame passes between a VRF and its members
	}
	for _, l := range t.each(r.Lower()) {
		switch {
		case r.Traits.Fragments:
			t.start(l, 0, heldDown)
		case l.ID == r.Parent && mtu != 0:
			t.start(l, mtu+r.Traits.Overhead, heldDown)
		default:
			t.start(l, mtu, heldDown)
		}
	}
	for _, other := range t.companions(r) {
		t.start(other, 0, heldDown)
	}
}

func (t *Table) activateUndeclared(r *role, holds Holds) {
	switch master := t.roles[r.Master]; {
	case t.pinned[r.Device]:
		r.Active = true
	case r.Retired || r.Origin == part.Foreign || t.leaving || holds[r.label] == world.HoldDown:
		r.Active = false
	case r.Origin == part.PatternMember:
		if r.Active = master != nil && master.Active; r.Active {
			r.MinMTU = max(cmp.Or(master.planned.MTU, master.leasedMTU), master.MinMTU)
		}
	default:
		r.Active = r.planned.Start != model.OnRequest || holds[r.label] == world.HoldUp
	}
}

func (t *Table) markIdleAbove(idle *role) {
	for _, l := range t.each(idle.Lower()) {
		if !l.IdleAbove {
			l.IdleAbove = true
			t.markIdleAbove(l)
		}
	}
}

// uplink is the same for all links on one lowest parent, so known keeps each answer.
func (t *Table) uplink(r *role, known map[part.ID]part.Uplink) part.Uplink {
	if r.planned.Ifupdown.Derived {
		return part.NoUplink // It says no more about the network than its parent does.
	}
	if parent := t.roles[r.Parent]; parent != nil {
		if _, asked := known[parent.ID]; !asked {
			known[parent.ID] = t.uplink(parent, known)
		}
		return known[parent.ID]
	}
	listed := func(m *role) bool { return m.Active && slices.Contains(r.planned.Members, m.Name) }
	switch {
	case r.Spec == nil:
	case !r.Traits.Uplink:
		return part.NoUplink
	case r.planned.TakesMembers() && !r.AnyMembers && !slices.ContainsFunc(t.each(r.Members), listed):
		return part.PossibleUplink
	}
	return part.NamedUplink
}

// withHeldAliases returns the configuration with each alias up or down as its hold says.
func withHeldAliases(cfg *model.Link, label string, holds Holds) *model.Link {
	for _, s := range cfg.Ifupdown.Stanzas {
		hold := holds[s.Iface]
		i, idle := slices.BinarySearch(cfg.Ifupdown.IdleAliases, s.Iface)
		if hold == world.HoldNone || s.Iface == label || s.Iface == cfg.Name || idle == (hold == world.HoldDown) {
			continue
		}
		held, aliases := *cfg, slices.Clone(cfg.Ifupdown.IdleAliases)
		if idle {
			held.Ifupdown.IdleAliases = slices.Delete(aliases, i, i+1)
		} else {
			held.Ifupdown.IdleAliases = slices.Insert(aliases, i, s.Iface)
		}
		cfg = &held
	}
	return cfg
}
