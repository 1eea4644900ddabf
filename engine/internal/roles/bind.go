package roles

import (
	"github.com/netup/netup/engine/internal/part"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/observed"
	"github.com/netup/netup/internal/core/slices"
	"github.com/netup/netup/internal/core/world"
)

// Fit is the role that the plan has in mind for a kernel link.
type Fit struct {
	Origin part.Origin
	cfg    *model.Link
	// declared is set for a Declared role, and master for a PatternMember.
	declared, master part.ID
	// passed are the roles that the link would fill if it had not this one.
	passed []*role
	// Undecided is set when the role depends on what udev has yet to say.
	Undecided bool
}

// unconfigured is the configuration of a link for which the plan has none.
var unconfigured = &model.Link{}

// Unmanaged is the Fit of a link that netup leaves alone.
func Unmanaged() Fit { return Fit{Origin: part.Foreign, cfg: unconfigured} }

// ClaimsHardware reports whether netup would configure a link that it has not made, and so must wait for udev.
func (f Fit) ClaimsHardware() bool { return f.Origin != part.Foreign && f.cfg.Kind == "" }

// MTU returns the MTU that the role asks for, or zero.
func (f Fit) MTU() int { return f.cfg.MTU }

func (r *role) fit() Fit { return Fit{Origin: part.Declared, cfg: r.planned, declared: r.ID} }

// MasterOf returns the master that a link with that Fit joins, or zero.
func (t *Table) MasterOf(f Fit) part.ID {
	if r := t.roles[f.declared]; r != nil {
		return r.Master
	}
	return f.master
}

// Device is what is known of a kernel link beyond what the kernel shows.
type Device struct {
	// Joined is the master that netup has put it under.
	Joined   int
	Wireless bool
}

// Fit returns the role that fits a kernel link now. A name goes before a rule.
func (t *Table) Fit(seen *observed.State, l *observed.Link, d Device) Fit {
	named := byPlainName(t.declared[l.Name])
	for _, name := range l.AltNames {
		if named == nil && !t.meantForAnother(name, l) {
			named = byPlainName(t.planned(name))
		}
	}
	fit := Unmanaged()
	if named == nil || named.Retired && named.planned.Kind == "" {
		fit = t.fitByRule(seen, l, d)
	}
	if fit.Origin == part.Foreign && named != nil {
		fit = named.fit()
	}
	if t.conditional && fit.Origin != part.Foreign {
		fit.passed = t.rivals(l, fit.declared)
	}
	return fit
}

// byPlainName returns the role, which may be nil, unless it takes its turn among the rules.
func byPlainName(r *role) *role {
	if r != nil && hasRule(r.planned) && (!r.Retired || r.planned.Select != model.ByName) {
		return nil
	}
	return r
}

// meantForAnother reports whether the plan gives that name to a NIC with another MAC.
func (t *Table) meantForAnother(name string, l *observed.Link) bool {
	return t.plan != nil && slices.ContainsFunc(t.plan.Renames, func(r model.Rename) bool {
		return r.To == name && r.From.MAC != "" && !l.Matches(model.Match{MAC: r.From.MAC})
	})
}

func (t *Table) fitByRule(seen *observed.State, l *observed.Link, d Device) Fit {
	free := l.Master == 0 || l.Master == d.Joined
	if master := t.masterByPattern(l.Name); master != nil && l.Ethernet && len(seen.Members(l.Index)) == 0 && l.Kind != master.planned.Kind {
		if m := seen.Link(l.Master); free || (m != nil && m.Name == master.Name) {
			return Fit{Origin: part.PatternMember, cfg: unconfigured, master: master.ID}
		}
	}
	for _, r := range t.byMAC {
		// A NIC without a permanent address no longer matches once its role has given it another.
		changed := r.Device == l.Index && l.PermanentMAC.IsZero() && !l.MAC.IsZero() && l.MAC == r.planned.MAC
		if free && l.IsPort() && (changed || l.Matches(r.planned.Match)) && (r.Device == l.Index || seen.Link(r.Device) == nil) {
			return r.fit()
		}
	}
	for _, cfg := range t.templates {
		if cfg.Select == model.ByPattern && !hasRule(cfg) && !l.Loopback && seen.Picks(cfg.Match, l) {
			return Fit{Origin: part.Matched, cfg: cfg}
		}
	}
	if t.conditional {
		if fit := t.fitByConditions(seen, l, free); fit.Origin != part.Foreign || fit.Undecided {
			return fit
		}
	}
	for _, cfg := range t.templates {
		if cfg.Select == model.EveryNIC && !hasRule(cfg) && free && l.IsNIC() && !d.Wireless {
			return Fit{Origin: part.EveryNIC, cfg: cfg}
		}
	}
	return Unmanaged()
}

// Bind gives a kernel link its role. When two links swap their names, the one that has the role
// so far becomes foreign, and Bind returns its index: it needs a new Fit.
func (t *Table) Bind(l *observed.Link, fit Fit, holds Holds) (displaced int) {
	old := t.byDevice[l.Index]
	displaced = t.bind(l.Index, l.Name, fit, holds)
	if t.conditional {
		r := t.byDevice[l.Index]
		if r.settled = true; r != old {
			r.formerMAC = l.OwnMAC()
			if old != nil && old.Origin != part.Foreign {
				r.formerMAC = old.formerMAC
			}
		}
		// A role that is known by its device's name may be held down under that name.
		held := r != old && r.Origin == part.Declared && r.label != r.Name && holds[r.label] != world.HoldNone
		if t.passOver(l.Index, fit.passed, r) || held {
			t.Activate(holds)
		}
	}
	return displaced
}

func (t *Table) bind(index int, name string, fit Fit, holds Holds) (displaced int) {
	r, old := t.roles[fit.declared], t.byDevice[index]
	switch {
	case r != nil:
	case old != nil && old.Origin == fit.Origin && old.Master == fit.master:
		r = old
	default:
		r = t.add(Role{Origin: fit.Origin, Master: fit.master, Order: 1<<30 + index})
	}
	t.touch(r)
	if r != old {
		t.unbind(old)
		if displaced = r.Device; displaced != 0 {
			t.bind(displaced, r.label, Unmanaged(), holds)
		}
		r.Device, t.byDevice[index] = index, r
		for _, other := range t.byMAC {
			t.touch(other) // its NIC may now be configured under its name
		}
	}
	if r.Origin != part.Declared || r.planned.Matched() {
		r.label = name
	}
	if r.Origin == part.Declared {
		return displaced
	}
	if r.Name = name; r.planned != fit.cfg {
		r.planned, r.Config = fit.cfg, withHeldAliases(fit.cfg, name, holds)
	}
	if master := t.roles[r.Master]; master != nil && !slices.Contains(master.Members, r.ID) {
		master.Members = append(master.Members, r.ID)
		t.touch(master)
	}
	if r != old {
		t.activateUndeclared(r, holds)
	}
	return displaced
}

// Release is for a kernel link that is gone, or that netup has nothing to do with any more.
func (t *Table) Release(index int) {
	t.passOver(index, nil, nil)
	t.unbind(t.byDevice[index])
	delete(t.pinned, index)
	t.Resign(index)
}

func (t *Table) unbind(r *role) {
	if r == nil {
		return
	}
	delete(t.byDevice, r.Device)
	if r.Device, r.label = 0, r.Name; r.Origin != part.Declared {
		r.Retired, r.Active = true, false
	}
	t.touch(r)
}

// Shadowed reports whether the NIC that an empty role picks by its MAC or its conditions has another role.
func (t *Table) Shadowed(seen *observed.State, id part.ID) bool {
	r := t.roles[id]
	if r != nil && hasRule(r.planned) {
		return r.Device == 0 && r.passedBy != nil
	}
	if r == nil || r.Device != 0 || r.planned.Select != model.ByMAC {
		return false
	}
	for index, other := range t.byDevice {
		if l := seen.Link(index); l != nil && other.Origin == part.Declared && l.Matches(r.planned.Match) {
			return true
		}
	}
	return false
}

// Move gives a role that takes one of several NICs to another that fits. It returns the index of the one that it had.
func (t *Table) Move(id part.ID, l *observed.Link, holds Holds) (displaced int) {
	return t.Bind(l, t.roles[id].fit(), holds)
}

// Fillable returns the roles for one of several NICs that the link fits.
func (t *Table) Fillable(l *observed.Link) (ids []part.ID) {
	for _, r := range t.byMAC {
		if l.Matches(r.planned.Match) {
			ids = append(ids, r.ID)
		}
	}
	for _, u := range t.rules {
		if !u.cfg.IsTemplate() && t.CouldFill(u.role.ID, l) {
			ids = append(ids, u.role.ID)
		}
	}
	return ids
}
