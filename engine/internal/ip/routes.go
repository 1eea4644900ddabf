package ip

import (
	"net/netip"
	"slices"

	"github.com/netup/netup/engine/internal/part"
	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/observed"
)

func sameRoute(r kernel.Route) func(kernel.Route) bool {
	return func(other kernel.Route) bool { return observed.SameRoute(r, other) }
}

// Owns reports whether the route is netup's.
func (s *State) Owns(r kernel.Route) bool { return r.Protocol != kernel.ProtocolRA && s.owns(r) }

func (s *State) owns(r kernel.Route) bool { return slices.ContainsFunc(s.routes, sameRoute(r)) }

func staticRoutes(f Facts) (want []kernel.Route) {
	rank := f.Rank.gateways
	for _, r := range slices.Concat(f.Config.Routes, f.Config.Gateways) {
		family := model.FamilyOf(r.To.Addr())
		k := kernel.Route{Index: f.Link.Index, To: r.To, Via: r.Via, Protocol: kernel.ProtocolStatic}
		k.OnLink = r.Via.IsValid() && (r.To.Bits() == 0 || !f.Link.OnSubnet(r.Via))
		if r.Metric != nil {
			k.Metric = *r.Metric
		}
		if family == model.IPv6 && k.Metric == 0 {
			k.Metric = ipv6Metric
		}
		if r.To.Bits() == 0 && r.Metric == nil {
			k.Metric += rank[family]
			rank[family]++
		}
		if !f.Config.Idle(r.Label) && (family == model.IPv4 || f.Link.IPv6) {
			want = append(want, k)
		}
	}
	return want
}

func leasedRoutes(f Facts, metric uint32) (want []kernel.Route) {
	own := f.Leases.DHCP4.Address()
	if !own.IsValid() || own.Addr().IsLinkLocalUnicast() {
		return nil
	}
	for _, r := range f.Leases.DHCP4.Routes {
		want = append(want, kernel.Route{
			Index: f.Link.Index, To: r.To, Via: r.Via, Source: own.Addr(), Metric: metric,
			Protocol: kernel.ProtocolDHCP, OnLink: r.Via.IsValid() && !own.Contains(r.Via),
		})
	}
	return want
}

// LeasesDefault reports whether the lease has a default route that is wanted.
func LeasesDefault(leases part.Leases, leftOut []model.Route) bool {
	l := leases.DHCP4
	return l != nil && !l.Address().Addr().IsLinkLocalUnicast() &&
		slices.ContainsFunc(l.Routes, func(r model.Route) bool { return r.To.Bits() == 0 && !slices.Contains(leftOut, r) })
}

func (s *State) wanted(f Facts, result *part.Result) (want []kernel.Route) {
	if f.Static {
		want = staticRoutes(f)
	}
	if f.Leases.DHCP4 != nil {
		want = append(want, leasedRoutes(f, s.leaseMetric(f))...)
	}
	want = slices.DeleteFunc(want, func(r kernel.Route) bool { return slices.Contains(f.LeftOut, model.Route{To: r.To, Via: r.Via}) })
	for i, r := range want {
		if r.To.Bits() == 0 && r.Protocol == kernel.ProtocolDHCP {
			want[i] = s.chooseRouter(f, r)
		}
	}
	for i, r := range want {
		if s.demotes(f, r, result) {
			want[i].Metric += silentPenalty
		}
	}
	return want
}

func (s *State) addRoutes(f Facts) (r part.Result) {
	stayedUp := f.Link.Downs == s.downs
	if !stayedUp {
		s.forgetLostRoutes(f.Link)
	}
	s.wantedRoutes = s.wanted(f, &r)
	for _, w := range s.wantedRoutes {
		have, present := f.Link.Route(w)
		switch owned, advertised := s.owns(w), have.Protocol == kernel.ProtocolRA; {
		case advertised:
			// The kernel takes the router's route for this one, and would let it expire. A copy bridges the gap.
			bridge := w
			bridge.Metric += silentPenalty
			s.routes = append(slices.DeleteFunc(s.routes, sameRoute(bridge)), bridge)
			step := addRoute(w, false)
			step.Changes = append([]kernel.Change{kernel.AddRoute{Route: bridge}, kernel.DelRoute{Route: have}}, step.Changes...)
			r.Steps = append(r.Steps, step)
		case present:
			if !owned {
				s.routes = append(s.routes, w)
			}
		case owned && f.HookRunning:
		case w.Source.IsValid() && !f.Link.HasIP(w.Source):
			// The kernel would take a source that another link has, and later drop the route with no event.
		default:
			step := addRoute(w, owned && stayedUp)
			step.Routine = !owned && slices.ContainsFunc(s.routes, failsOver(w))
			r.Steps = append(r.Steps, step)
		}
	}
	return r
}

func addRoute(r kernel.Route, repair bool) part.Step {
	step := part.Step{Changes: []kernel.Change{kernel.AddRoute{Route: r}}}
	if r.To.Bits() == 0 {
		step.Need = part.Required
	}
	if repair {
		step.Repair = "route " + r.String() + " was removed by something else; added it again"
	}
	return step
}

// dropRoutes leaves an unwanted route in place for as long as its successor is missing.
func (s *State) dropRoutes(f Facts) part.Result {
	var missing []netip.Prefix
	for _, w := range s.wantedRoutes {
		if f.Link.Lacks(w) && (!f.HookRunning || !s.owns(w)) {
			missing = append(missing, w.To)
		}
	}
	s.downs, s.lingers = f.Link.Downs, false
	return s.removeRoutes(f, func(r kernel.Route) bool {
		if slices.ContainsFunc(s.wantedRoutes, sameRoute(r)) {
			return false
		}
		stays := slices.Contains(missing, r.To)
		s.lingers = s.lingers || stays
		return !stays
	})
}

func (s *State) removeRoutes(f Facts, unwanted func(kernel.Route) bool) (result part.Result) {
	s.routes = slices.DeleteFunc(s.routes, func(r kernel.Route) bool {
		if !unwanted(r) {
			return false
		}
		have, present := f.Link.Route(r)
		others := f.Link.Alike(r)
		if !present || (f.Pinned && r.Protocol != kernel.ProtocolDHCP && len(others) == 1) {
			return true
		}
		moves := slices.ContainsFunc(others, failsOver(r))
		result.Steps = append(result.Steps, part.Step{Changes: []kernel.Change{kernel.DelRoute{Route: have}}, Interrupts: !moves, Routine: moves})
		return false
	})
	return result
}

// forgetLostRoutes keeps routes that went with the link or an address from being taken for ones that a hook removed.
func (s *State) forgetLostRoutes(l *observed.Link) { s.routes = slices.DeleteFunc(s.routes, l.Lacks) }
