package roles

import (
	"github.com/netup/netup/engine/internal/part"
	"github.com/netup/netup/internal/core/kind"
	"github.com/netup/netup/internal/core/list"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/slices"
)

// Configure lays out a new plan. A declared role keeps its ID for as long as plans have its name.
func (t *Table) Configure(plan *kind.Plan, holds Holds) {
	t.plan, t.byMAC, t.patternMasters, t.templates = plan, nil, nil, nil
	for _, r := range t.declared {
		r.Retired = true
	}
	t.rules, t.conditional, t.passed = nil, false, map[int][]*role{}
	for _, r := range t.roles {
		if r.settled, r.passedBy = false, nil; r.Origin != part.Declared {
			r.Children = nil
		}
	}
	var planned []*role
	for i, cfg := range plan.Links {
		var r *role
		if !cfg.IsTemplate() || hasRule(cfg) && slices.ContainsFunc(plan.Links, func(l *model.Link) bool { return l.Parent == cfg.Name }) {
			r = t.declare(cfg, i)
			planned = append(planned, r)
		}
		if cfg.IsTemplate() {
			t.templates = append(t.templates, cfg)
		}
		if t.conditional = t.conditional || hasRule(cfg); hasRule(cfg) && cfg.Select != model.ByName {
			t.rules = append(t.rules, &rule{cfg: cfg, order: i, role: r})
		}
	}
	list.Sort(t.templates, func(a, b *model.Link) int { return int(a.Select) - int(b.Select) })
	for _, r := range planned {
		t.connect(r)
	}
	for _, r := range planned {
		t.collect(r)
	}
	t.Activate(holds)
}

func (t *Table) declare(cfg *model.Link, order int) *role {
	r := t.declared[cfg.Name]
	if r == nil {
		r = t.add(Role{Name: cfg.Name})
		t.declared[cfg.Name] = r
	}
	if r.Previous = nil; r.planned != nil && r.planned.Kind == cfg.Kind {
		r.Previous = r.Spec
	}
	r.planned, r.Config, r.Spec, r.Traits, r.Order, r.Retired = cfg, cfg, t.plan.Specs[cfg.Name], &Hardware, order, false
	if r.Spec != nil {
		r.Traits = new(r.Spec.Traits())
	}
	r.Parent, r.Master, r.Children, r.Members, r.Copies, r.AnyMembers = 0, 0, nil, nil, nil, false
	if cfg.Select == model.ByMAC && !hasRule(cfg) {
		t.byMAC = append(t.byMAC, r)
	}
	if len(cfg.MemberPatterns) > 0 && !cfg.Broken {
		t.patternMasters = append(t.patternMasters, r)
	}
	return r
}

func (t *Table) connect(r *role) {
	if parent := t.planned(r.Config.Parent); parent != nil {
		r.Parent, parent.Children = parent.ID, append(parent.Children, r.ID)
	}
	for _, name := range r.Config.Members {
		if m := t.planned(name); m != nil {
			m.Master, r.Members = r.ID, append(r.Members, m.ID)
		}
	}
	for _, u := range t.rules {
		if u.cfg.IsTemplate() && slices.Contains(r.Config.Members, u.cfg.Name) {
			u.master, r.AnyMembers = r.ID, true
		}
	}
	if source := t.planned(r.Traits.MAC.CopyOf); source != nil {
		source.Copies = append(source.Copies, r.ID)
	}
}

// collect puts a declared link under the first master whose pattern takes it.
func (t *Table) collect(r *role) {
	if len(t.patternMasters) == 0 || r.Master != 0 || r.Config.Addressed() || r.Name == model.Loopback || len(r.Members) > 0 {
		return
	}
	if master := t.masterByPattern(r.Name); master != nil && !t.standsOn(r.ID, master.ID) && !t.standsOn(master.ID, r.ID) {
		r.Master, master.Members = master.ID, append(master.Members, r.ID)
	}
}

func (t *Table) masterByPattern(name string) *role {
	for _, master := range t.patternMasters {
		for _, pattern := range master.Config.MemberPatterns {
			if name != master.Name && pattern.MatchString(name) {
				return master
			}
		}
	}
	return nil
}

func (t *Table) standsOn(upper, lower part.ID) bool {
	return upper == lower || slices.ContainsFunc(t.roles[upper].Lower(), func(l part.ID) bool { return t.standsOn(l, lower) })
}
