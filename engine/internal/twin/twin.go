// Package twin tries the next NIC when several have the MAC that a link is chosen by.
package twin

import (
	"time"

	"github.com/netup/netup/engine/internal/part"
	"github.com/netup/netup/internal/core/clock"
	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/observed"
	"github.com/netup/netup/internal/core/slices"
)

// silentTurn is how long a NIC with carrier has to become usable, while another has carrier too.
const silentTurn = 15 * time.Second

// Facts describe a link that is chosen by its MAC.
type Facts struct {
	Now    clock.Instant
	Link   *observed.Link
	Usable bool
	// Twins are the other NICs with that MAC, which nothing configures, in order.
	Twins []*observed.Link
}

// Search belongs to one role.
type Search struct {
	// index is the NIC that has been tried since then.
	index int
	since clock.Instant
	// raised are the twins that were set up only to see their carrier.
	raised []int
}

// Try returns the index of a twin that should take the role now, or zero.
func (s *Search) Try(f Facts) (r part.Result, next int) {
	if s.index != f.Link.Index || f.Usable {
		s.index, s.since = f.Link.Index, f.Now
	}
	if f.Usable {
		for _, t := range f.Twins {
			if slices.Contains(s.raised, t.Index) {
				r.Do(part.BestEffort, kernel.SetUp{Index: t.Index})
			}
		}
		*s = Search{}
		return r, 0
	}
	if len(f.Twins) == 0 {
		return r, 0
	}
	if at := s.since.Add(part.Patience); f.Now < at {
		return part.Result{Wake: at}, 0
	}
	// The twins after this NIC come first, so that each gets its turn.
	after := max(slices.IndexFunc(f.Twins, func(t *observed.Link) bool { return t.Index > s.index }), 0)
	for _, t := range slices.Concat(f.Twins[after:], f.Twins[:after]) {
		switch until := s.since.Add(silentTurn); {
		case !t.Up && !slices.Contains(s.raised, t.Index):
			r.Do(part.BestEffort, kernel.SetUp{Index: t.Index, Up: true})
			s.raised = append(s.raised, t.Index)
		case !t.Carrier:
		case f.Link.Carrier && f.Now < until:
			r.WakeAt(until)
		default:
			s.raised = slices.DeleteFunc(s.raised, func(index int) bool { return index == t.Index })
			return r, t.Index
		}
	}
	return r, 0
}
