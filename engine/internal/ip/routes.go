package ip

import (
	"github.com/netup/netup/engine/internal/part"
	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/observed"
	"github.com/netup/netup/internal/core/slices"
)

func sameRoute(r kernel.Route) func(kernel.Route) bool {
	return func(other kernel.Route) bool { return observed.SameRoute(r, other) }
}

// Owns reports whether the route is netup's.
func (s *State) Owns(r kernel.Route) bool { return r.Protocol != kernel.ProtocolRA && s.owns(r) }

func (s *State) owns(r kernel.Route) bool { return slices.ContainsFunc(s.routes, sameRoute(r)) }

// ownRoute notes a route as netup's, as it is wanted now. A static one takes the place of any that went its way.
func (s *State) ownRoute(w kernel.Route) {
	i := slices.IndexFunc(s.routes, func(r kernel.Route) bool {
		return observed.SameRoute(r, w) || (r.Protocol == kernel.ProtocolStatic && w.Protocol == r.Protocol && wayOf(r) == wayOf(w))
	})
	switch {
	case i < 0:
		s.routes = append(s.routes, w)
	case w.Protocol == kernel.ProtocolStatic:
		s.routes[i] = w
	}
}

func (s *State) wanted(f Facts, result *part.Result) (want []kernel.Route) {
	if f.Static {
		want = possibleRoutes(f, result)
	}
	for _, own := range s.overshadowed(f) {
		want = sendFrom(own, f.Link, want)
	}
	if f.Leases.DHCP4 != nil {
		want = append(want, leasedRoutes(f, s.leaseMetric(f))...)
	}
	want = slices.DeleteFunc(want, func(r kernel.Route) bool {
		return withdraws(f, r) || (r.Table == model.TableMain && slices.Contains(f.LeftOut, model.Route{To: r.To, Via: r.Via}))
	})
	for i, r := range want {
		if r.To.Bits() == 0 && r.Protocol == kernel.ProtocolDHCP {
			want[i] = s.chooseRouter(f, r)
		}
	}
	want = slices.Concat(want, advertisedRoutes(f), routesByRouter(f, s.leaseMetric))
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
		old, differs := s.misfit(f, w)
		switch owned, advertised := s.owns(w), have.Protocol == kernel.ProtocolRA; {
		case advertised:
			// The kernel takes the router's route for this one, and would let it expire. A copy bridges the gap.
			bridge := w
			bridge.Metric += silentPenalty
			s.routes = append(slices.DeleteFunc(s.routes, sameRoute(bridge)), bridge)
			step := addRoute(w, false)
			step.Changes = append([]kernel.Change{kernel.AddRoute{Route: bridge}, kernel.DelRoute{Route: have}}, step.Changes...)
			r.Steps = append(r.Steps, step)
		case differs && f.HookRunning:
		case differs:
			// The kernel refuses a second IPv6 route that goes the same way, and ranks a second IPv4 one behind the first.
			step := addRoute(w, false)
			step.Changes = append([]kernel.Change{kernel.DelRoute{Route: old}}, step.Changes...)
			r.Steps = append(r.Steps, step)
		case present:
			s.ownRoute(w)
		case owned && f.HookRunning:
		case w.Protocol == kernel.ProtocolDHCP && w.Source.IsValid() && !f.Link.HasIP(w.Source):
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
	if r.To.Bits() == 0 && r.Table == model.TableMain {
		step.Need = part.Required
	}
	if repair {
		step.Repair = "route " + r.String() + " was removed by something else; added it again"
	}
	return step
}

// dropRoutes leaves an unwanted route in place for as long as its successor is missing.
func (s *State) dropRoutes(f Facts) part.Result {
	var missing []kernel.Route
	for _, w := range s.wantedRoutes {
		if f.Link.Lacks(w) && (!f.HookRunning || !s.owns(w)) {
			missing = append(missing, w)
		}
	}
	s.downs, s.lingers = f.Link.Downs, false
	return s.removeRoutes(f, func(r kernel.Route) bool {
		if slices.ContainsFunc(s.wantedRoutes, sameRoute(r)) {
			return false
		}
		stays := slices.ContainsFunc(missing, func(w kernel.Route) bool { return w.To == r.To && w.Table == r.Table })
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
