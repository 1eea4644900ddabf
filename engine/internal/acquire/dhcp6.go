package acquire

import (
	"time"

	"github.com/netup/netup/engine/internal/part"
	"github.com/netup/netup/internal/core/model"
)

// routerPatience is how long the routers have to speak before DHCPv6 is started or ended without them.
const routerPatience = 2 * time.Second

// wantsDHCP6 says whether DHCPv6 should run, and whether it should ask for an address.
func (s *Sessions) wantsDHCP6(f Facts, r *part.Result) (wanted, stateful bool) {
	method, flags := f.Config.IPv6, s.routers().out.Lease
	managed := flags != nil && flags.Managed
	leased := (s.stateful && s.dhcp6().out.Lease != nil) || (s.dhcp6().machine == nil && Live(f, model.IPv6) != nil)
	if method == model.IPv6DHCP || managed {
		s.forced = method == model.IPv6DHCP
	}
	leased = leased && (method == model.IPv6Either || s.keepsLease6(f, r))
	switch {
	case method == model.IPv6Stateless:
		return true, false
	case method == model.IPv6DHCP || leased || managed:
		return true, true
	case method == model.IPv6Either && f.Hops.Carrying && s.routers().machine != nil && !f.Link.Addressed(model.IPv6, f.Config.Addresses):
		at := s.routers().started.Add(routerPatience)
		if f.Now >= at {
			return true, true
		}
		r.WakeAt(at)
	}
	return flags != nil && flags.Other, false
}

// keepsLease6 lets a lease outlive the routers' M flag, but not the method that alone asked for it.
// Such a lease ends once the routers have had time to ask for it too.
func (s *Sessions) keepsLease6(f Facts, r *part.Result) bool {
	until := s.routers().started.Add(routerPatience)
	if s.forced && s.routers().out.Lease == nil && f.Now < until {
		r.WakeAt(until)
		return true
	}
	return !s.forced
}
