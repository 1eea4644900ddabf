package ip

import (
	"github.com/netup/netup/internal/core/clock"
	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/proto"
	"github.com/netup/netup/internal/core/slices"
	"github.com/netup/netup/internal/core/world"
)

// Adopt takes as netup's own whatever the facts ask for and the link already has. So the plan
// itself is the list of what netup owns, and a static link needs no stored state. It reports
// whether a static address was among that.
func (s *State) Adopt(f Facts, record world.Record) (static bool) {
	l := f.Link
	s.downs, s.adoptedLosses = l.Downs, l.Losses
	s.renewAt = f.Now.Add(max(l.DetourLeft-detourMargin, 0))
	// The addresses that the last daemon failed to remove go once they are owned, since no lease wants them.
	var former proto.Lease
	for _, p := range record.Former {
		if record.Index == l.Index {
			former.Addresses = append(former.Addresses, proto.LeasedAddress{Prefix: p, Valid: clock.Never})
		}
	}
	for _, a := range append(staticAddrs(f), leasedAddrs(l.Index, f.Leases.DHCP4, f.Leases.DHCP6, f.Leases.Routers, &former)...) {
		if have, present := l.Addr(a.Addr); present && !slices.ContainsFunc(s.addrs, a.sameShape) {
			// Another client may have left the address without its lifetime, so that is set again.
			a.lease.Preferred, a.seen, a.early = 0, true, checking(have)
			if a.Metric != 0 {
				a.Metric = have.Metric
			}
			s.addrs, static = append(s.addrs, a), static || !a.leased()
		}
	}
	asked := staticRoutes(f)
	for _, a := range s.addrs {
		if slices.ContainsFunc(halves(a.Prefix, l.Index), func(half kernel.Route) bool { return !l.Lacks(half) }) {
			asked = sendFrom(a.Prefix, l, asked)
		}
	}
	for _, w := range slices.Concat(asked, leasedRoutes(f, 0), advertisedRoutes(f)) {
		for _, r := range l.Alike(w) {
			spare := w.Protocol == kernel.ProtocolDHCP && w.To.Addr().Is4() && slices.Contains(f.Leases.DHCP4.SpareRouters, r.Via)
			if (w.Via != r.Via && !spare) || r.Protocol == kernel.ProtocolRA || (w.Metric != r.Metric && w.Protocol != r.Protocol) || s.owns(r) {
				continue
			}
			if w.Protocol == kernel.ProtocolStatic {
				// What a hook has added to the route is not netup's to take back.
				r.Source, r.MTU, r.OnLink = w.Source, w.MTU, w.OnLink
			}
			s.routes, s.trustUntil = append(s.routes, r), f.Now.Add(trustTime)
			if r.Protocol == kernel.ProtocolDHCP && r.To.Addr().Is4() && f.Config.DHCP().Metric == nil {
				s.metric, s.final = r.Metric%silentPenalty, r.Metric < silentPenalty
			}
		}
	}
	s.adoptByRouter(f)
	return static
}

// Inherit replaces what Adopt had to guess about the addresses with what a running engine knows.
func (s *State) Inherit(running *State) {
	for i, a := range s.addrs {
		s.addrs[i].early = slices.ContainsFunc(running.addrs, func(known address) bool { return known.early && known.sameShape(a) })
	}
}

// MissingDefaults returns the wanted default routes that the link lacks, though it has an address of their family.
func MissingDefaults(f Facts) (missing []model.Route) {
	for _, w := range append(staticRoutes(f), leasedRoutes(f, 0)...) {
		there := slices.ContainsFunc(f.Link.Alike(w), func(r kernel.Route) bool { return r.Via == w.Via })
		if w.To.Bits() == 0 && w.Table == model.TableMain && !there && f.Link.Addressed(model.FamilyOf(w.To.Addr()), f.Config.Addresses) {
			missing = append(missing, model.Route{To: w.To, Via: w.Via})
		}
	}
	return missing
}

// Save notes the leased addresses on the link that the record's leases no longer account for.
func (s *State) Save(r *world.Record) {
	for _, a := range s.addrs {
		if a.leased() && !slices.ContainsFunc(leasedAddrs(a.Index, r.DHCP4, r.DHCP6, r.Routers), a.sameShape) {
			r.Former = append(r.Former, a.Prefix)
		}
	}
}
