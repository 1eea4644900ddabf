package interfaces

import (
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/value"
)

// startRequired starts the links that a started link requires and does not stand on.
func (r *reader) startRequired(d *draft) {
	for o := range d.options {
		if o.Name != "requires" {
			continue
		}
		for name := range items(o.Value) {
			if other := r.drafts[name]; other != nil && !d.standsOn(name) {
				other.Start = max(other.Start, model.Needed)
				r.markStarted(other)
			}
		}
	}
}

func (d *draft) standsOn(name string) bool {
	if d.lower == nil {
		d.lower = map[string]bool{}
		for _, lower := range d.Lower() {
			d.lower[lower] = true
		}
	}
	return d.lower[name]
}

// requires warns of a link that the option does not start.
func (s *section) requires(o *model.Option) error {
	for name := range items(o.Value) {
		s.link.Ifupdown.Requires = append(s.link.Ifupdown.Requires, name)
		switch other := s.drafts[name]; {
		case other == nil:
			s.warn(&o.Pos, "requires %s has no effect, since it has no iface stanza%s", value.Quote(name), s.nameHint(name))
		case !other.started && !s.link.standsOn(name):
			s.warn(&o.Pos, "requires %s holds only for a link that starts unasked; name both links to netup up", value.Quote(name))
		}
	}
	return nil
}
