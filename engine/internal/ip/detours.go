package ip

import (
	"time"

	"github.com/netup/netup/engine/internal/part"
	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/slices"
)

// detourLifetime ends an IPv6 detour that no daemon looks after any more, so that the kernel's own routes take over.
const detourLifetime = 5 * time.Minute

// detourMargin is what is left of that lifetime when the detour is renewed.
const detourMargin = detourLifetime * 2 / 3

// syncDetours needs no list of what it owns: the protocol marks every detour as netup's.
func (s *State) syncDetours(f Facts) (r part.Result) {
	renew := f.Now >= s.renewAt
	if renew {
		s.renewAt = f.Now.Add(detourLifetime - detourMargin)
	}
	stale := slices.Clone(f.Link.Detours)
	for _, w := range f.Detours {
		i := slices.IndexFunc(stale, func(have kernel.Route) bool { return wayOf(have) == wayOf(w) })
		var have kernel.Route
		if i >= 0 {
			have = stale[i]
			stale = slices.Delete(stale, i, i+1)
		}
		if w.Source.IsValid() && !f.Link.CanSendFrom(w.Source) {
			continue // the address has just gone, and the detour is planned anew
		}
		add := kernel.AddRoute{Route: w}
		if w.To.Addr().Is6() {
			add.Lifetime = detourLifetime
			r.WakeAt(s.renewAt)
		}
		step := part.Step{Changes: []kernel.Change{add}, Routine: i >= 0 || !slices.Contains(s.detours, w)}
		switch {
		case i >= 0 && have.Source != w.Source:
			// The kernel refuses a second IPv6 route that differs only in its source.
			step.Changes = []kernel.Change{kernel.DelRoute{Route: have}, add}
		case i >= 0 && (!renew || add.Lifetime == 0):
			continue
		}
		r.Steps = append(r.Steps, step)
	}
	for _, have := range stale {
		r.Steps = append(r.Steps, part.Step{Changes: []kernel.Change{kernel.DelRoute{Route: have}}, Routine: true})
	}
	s.detours = f.Detours
	return r
}
