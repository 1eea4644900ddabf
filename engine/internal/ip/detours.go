package ip

import (
	"slices"
	"time"

	"github.com/netup/netup/engine/internal/part"
	"github.com/netup/netup/internal/core/kernel"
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
	for _, w := range f.Detours {
		if w.Source.IsValid() && !f.Link.HasIP(w.Source) {
			continue // the address has just gone, and the detour is planned anew
		}
		add := kernel.AddRoute{Route: w}
		if w.To.Addr().Is6() {
			add.Lifetime = detourLifetime
			r.WakeAt(s.renewAt)
		}
		if present := slices.ContainsFunc(f.Link.Detours, sameRoute(w)); !present || (renew && add.Lifetime != 0) {
			r.Steps = append(r.Steps, part.Step{Changes: []kernel.Change{add}, Routine: present || !slices.Contains(s.detours, w)})
		}
	}
	for _, have := range f.Link.Detours {
		if !slices.ContainsFunc(f.Detours, sameRoute(have)) {
			r.Steps = append(r.Steps, part.Step{Changes: []kernel.Change{kernel.DelRoute{Route: have}}, Routine: true})
		}
	}
	s.detours = f.Detours
	return r
}
