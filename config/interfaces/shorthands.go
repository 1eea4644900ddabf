package interfaces

import (
	"github.com/netup/netup/internal/core/kind"
	"github.com/netup/netup/internal/core/slices"
)

// expandShorthands adds the stanzas that a link's options stand for, such as one for the macvlan of an address-virtual.
func (r *reader) expandShorthands(d *draft) {
	for _, k := range r.grammar.kinds {
		expander, expands := k.Ifupdown.(kind.Expander)
		if !expands || !d.hasAny(k.Shorthands) {
			continue
		}
		rank := d.uses[len(d.uses)-1].rank
		for _, s := range expander.Expand(d.Name, slices.Collect(d.options)) {
			if pos := s.Options[0].Pos; r.affordOptions(pos, s.Options) {
				r.addDerived(d, &stanza{name: s.Name, pos: pos, rank: rank, options: s.Options, derived: true})
			}
		}
	}
}

func (d *draft) hasAny(names []string) bool {
	for o := range d.options {
		if slices.Contains(names, o.Name) {
			return true
		}
	}
	return false
}

func (r *reader) addDerived(from *draft, s *stanza) {
	d := r.draft(s.name, s.pos)
	if d == nil {
		return
	}
	p := d.parts[s.name]
	if p == nil {
		p = &part{name: s.name}
	}
	if d.uses = append(d.uses, use{s, p}); d != from {
		d.Ifupdown.Derived, from.derived = true, append(from.derived, d)
		r.serve(from.Name, d.Name)
	}
}
