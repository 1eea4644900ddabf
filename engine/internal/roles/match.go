package roles

import (
	"cmp"

	"github.com/netup/netup/engine/internal/part"
	"github.com/netup/netup/internal/core/list"
	"github.com/netup/netup/internal/core/match"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/observed"
	"github.com/netup/netup/internal/core/slices"
)

// rule is a link of the plan that picks devices by its conditions. The rules are tried in order.
type rule struct {
	cfg   *model.Link
	order int
	// role takes one device. A template has one only if a link stands on it, for its first device.
	role *role
	// master is the one that lists a template among its members.
	master part.ID
}

func (u *rule) namesOne() bool { return u.cfg.Select == model.ByName || u.cfg.Select == model.ByMAC }

func hasRule(cfg *model.Link) bool {
	return len(cfg.Match.Conditions) > 0 || cfg.Select == model.FirstFit
}

// Conditional reports whether any link of the plan is picked by conditions.
func (t *Table) Conditional() bool { return t.conditional }

// inspected is what was found out about a link under that name.
type inspected struct {
	name     string
	hardware *match.Hardware
}

// Forget drops what was found out about a link that is gone, or of which udev has news.
func (t *Table) Forget(index int) { delete(t.inspected, index) }

func (t *Table) subject(l *observed.Link) *match.Subject {
	s := &match.Subject{Link: &l.Link, Inspect: func() *match.Hardware {
		if known := t.inspected[l.Index]; known.name == l.Name {
			return known.hardware
		}
		h := t.Inspect(l.Index, l.Name)
		if h.Ready {
			t.inspected[l.Index] = inspected{l.Name, h}
		}
		return h
	}}
	if r := t.byDevice[l.Index]; r != nil {
		s.FormerMAC = r.formerMAC
	}
	return s
}

// fitByConditions tries the rules, and the named roles that have conditions. The Fit is Unmanaged if none takes the link.
func (t *Table) fitByConditions(seen *observed.State, l *observed.Link, free bool) Fit {
	if l.Loopback {
		return Unmanaged()
	}
	s, had := t.subject(l), t.byDevice[l.Index]
	if m := seen.Link(l.Master); m != nil && t.declared[m.Name] != nil {
		free = true // An earlier daemon may have put it there.
	}
	fit, rules := Unmanaged(), t.rulesFor(l)
	// A kernel argument that gives this very NIC an address yields to a file that names it too, but not to a pattern.
	singledOut := slices.ContainsFunc(rules, func(u *rule) bool {
		return u.cfg.Source == model.Arguments && u.namesOne() && u.cfg.Addressed() && s.Fits(u.cfg)
	})
	for _, u := range rules {
		if !free && u.cfg.Select != model.ByName || singledOut && !u.namesOne() || !s.Fits(u.cfg) {
			continue
		}
		if u.role != nil && t.mayTake(u.role, seen, l) {
			fit = u.role.fit()
			break
		}
		if u.cfg.IsTemplate() {
			fit = u.templateFit()
			break
		}
	}
	switch {
	case !s.Undecided:
		return fit
	case had == nil || had.Origin == part.Foreign:
		return Fit{Origin: part.Foreign, cfg: unconfigured, Undecided: true}
	case had.Origin == part.Declared:
		return had.fit()
	}
	return Fit{Origin: had.Origin, cfg: had.planned, master: had.Master}
}

// rivals returns the other roles that ask for a link by its name or MAC. They stay empty, and nobody should wait for them.
func (t *Table) rivals(l *observed.Link, winner part.ID) (roles []*role) {
	s := t.subject(l)
	for _, u := range t.rulesFor(l) {
		if (u.cfg.Select == model.ByName || u.cfg.Select == model.ByMAC && s.Fits(u.cfg)) && u.role.ID != winner {
			roles = append(roles, u.role)
		}
	}
	return roles
}

// rulesFor returns the rules in order, with those that are for one of the link's names.
func (t *Table) rulesFor(l *observed.Link) []*rule {
	rules := t.rules
	for _, name := range append([]string{l.Name}, l.AltNames...) {
		if r := t.planned(name); r != nil && r.planned.Select == model.ByName && hasRule(r.planned) {
			rules = append(slices.Clip(rules), &rule{cfg: r.planned, order: r.Order, role: r})
		}
	}
	if len(rules) > len(t.rules) {
		list.Sort(rules, func(a, b *rule) int { return cmp.Compare(a.order, b.order) })
	}
	return rules
}

// mayTake reports whether a role for one device is open to a link that fits it.
func (t *Table) mayTake(r *role, seen *observed.State, l *observed.Link) bool {
	if r.planned.Select == model.ByName || r.Device == l.Index {
		return true
	}
	if holder := seen.Link(r.Device); holder != nil && (r.settled || t.subject(holder).Fits(r.planned)) {
		return false
	}
	// When a NIC is unplugged, its role does not take another that is at work.
	had := t.byDevice[l.Index]
	return r.planned.Select == model.ByMAC || had == nil || !had.settled || had.Origin == part.Foreign
}

func (u *rule) templateFit() Fit {
	switch {
	case u.master != 0:
		return Fit{Origin: part.PatternMember, cfg: u.cfg, master: u.master}
	case u.cfg.Select == model.EveryNIC:
		return Fit{Origin: part.EveryNIC, cfg: u.cfg}
	}
	return Fit{Origin: part.Matched, cfg: u.cfg}
}

// passOver notes the roles that a device does not fill because it has another, and reports whether
// that has changed what some link stands on. A link whose parent is passed over stands on the device all the same.
func (t *Table) passOver(index int, passed []*role, by *role) (moved bool) {
	if slices.Equal(t.passed[index], passed) && (len(passed) == 0 || passed[0].passedBy == by) {
		return false
	}
	for _, r := range t.passed[index] {
		moved = t.lendChildren(r, nil) || moved
	}
	delete(t.passed, index)
	for _, r := range passed {
		t.passed[index] = passed
		moved = t.lendChildren(r, by) || moved
	}
	return moved
}

// lendChildren has the links that are planned on a role stand on another, or with nil on that role again.
func (t *Table) lendChildren(r, to *role) (moved bool) {
	from := cmp.Or(r.passedBy, r)
	r.passedBy = to
	t.touch(r)
	if to == nil || r.Device != 0 {
		to = r
	}
	for _, child := range t.each(from.Children) {
		if from != to && child.planned.Parent == r.Name {
			// The lists are copied, since the engine still has the old ones.
			from.Children = slices.DeleteFunc(slices.Clone(from.Children), func(id part.ID) bool { return id == child.ID })
			child.Parent, to.Children, moved = to.ID, append(slices.Clip(to.Children), child.ID), true
			t.touch(child)
			t.touch(from)
			t.touch(to)
		}
	}
	return moved
}

// InOrderOfChoice returns the indexes of all links. Where a role takes the first NIC that fits, those
// in use come first, so that a new daemon chooses as the last one did.
func (t *Table) InOrderOfChoice(seen *observed.State) []int {
	indexes := seen.Indexes()
	if !slices.ContainsFunc(t.rules, func(u *rule) bool { return u.role != nil && u.cfg.Select != model.ByMAC }) {
		return indexes
	}
	idleness := func(index int) int {
		l := seen.Link(index)
		inUse := l.Master != 0 || seen.HasChild(index)
		for i := range l.Addrs {
			inUse = inUse || l.Addrs[i].Scope == model.ScopeGlobal && !l.Addrs[i].Autoconfigured
		}
		return slices.Index([]bool{inUse, l.Carrier, true}, true)
	}
	list.Sort(indexes, func(a, b int) int { return cmp.Or(idleness(a)-idleness(b), a-b) })
	return indexes
}

// CouldFill reports whether a link fits a role that takes one of several NICs.
func (t *Table) CouldFill(id part.ID, l *observed.Link) bool {
	cfg := t.roles[id].planned
	if !hasRule(cfg) {
		return l.Matches(cfg.Match)
	}
	s := t.subject(l)
	return s.Fits(cfg) && !s.Undecided
}
