package roles

import (
	"slices"

	"github.com/netup/netup/internal/core/list"

	"github.com/netup/netup/engine/internal/part"
	"github.com/netup/netup/internal/core/kind"
	"github.com/netup/netup/internal/core/model"
)

// Configure lays out a new plan. A declared role keeps its ID for as long as plans have its name.
func (t *Table) Configure(plan *kind.Plan, holds Holds) {
	t.plan, t.byMAC, t.patternMasters, t.templates = plan, nil, nil, nil
	for _, r := range t.declared {
		r.Retired = true
	}
	var planned []*role
	for i, cfg := range plan.Links {
		if cfg.Select == model.ByPattern || cfg.Select == model.EveryNIC {
			t.templates = append(t.templates, cfg)
		} else {
			planned = append(planned, t.declare(cfg, i))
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
	r.planned, r.Config, r.Spec, r.Traits, r.Order, r.Retired = cfg, cfg, t.plan.Specs[cfg.Name], kind.Traits{}, order, false
	if r.Spec != nil {
		r.Traits = r.Spec.Traits()
	}
	r.Parent, r.Master, r.Children, r.Members, r.Copies = 0, 0, nil, nil, nil
	if cfg.Select == model.ByMAC {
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
