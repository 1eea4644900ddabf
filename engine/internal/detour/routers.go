// Package detour steers traffic around routes that netup cannot rank, because the kernel makes
// them: those of router advertisements, and those of a subnet that several links are on.
//
// A detour is a temporary route that outranks them. The kernel's own stay, and take over again when it goes.
package detour

import (
	"cmp"
	"net/netip"

	"github.com/netup/netup/engine/internal/part"
	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/list"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/slices"
)

// Way is an IPv6 default route in the main table.
type Way struct {
	kernel.Route
	Hop part.Hop
	// Order is its link's place in the plan.
	Order int
	// Own is set for a route of netup's, and Steerable when its link is netup's.
	Own, Steerable bool
	// Addressed is set when its link has an address. Otherwise packets would leave with another link's.
	Addressed bool
	// Sourceless is set when the kernel would rather send from another link's address.
	Sourceless bool
	// From is the Source that its packets need, if any.
	From netip.Addr
}

type wayKey struct {
	index int
	via   netip.Addr
}

func keyOf(r kernel.Route) wayKey { return wayKey{r.Index, r.Via} }

func (w Way) available() bool { return w.Steerable && w.Addressed }

func (w Way) advertised() bool { return w.Protocol == kernel.ProtocolRA }

// Routers chooses among advertised routers. Its zero value is ready for use.
type Routers struct {
	// seniority orders the routers that the kernel ranks alike. One that comes after the machine
	// is online goes last, so that it takes no connection from one that works.
	seniority []wayKey
}

// Plan returns the detour that the ways need, if any. existing is the one in the kernel, or zero.
func (s *Routers) Plan(ways []Way, existing kernel.Route, wasOnline bool) (kernel.Route, bool) {
	s.follow(ways, existing, wasOnline)
	if len(ways) == 0 {
		return kernel.Route{}, false
	}
	ways = slices.Clone(ways)
	if slices.ContainsFunc(ways, func(w Way) bool { return w.available() && w.Hop.Steady && !w.Sourceless }) {
		for i, w := range ways {
			ways[i].Addressed = w.Addressed && !w.Sourceless
		}
	}
	list.Sort(ways, s.compare)
	top := slices.DeleteFunc(slices.Clone(ways), func(w Way) bool { return w.Metric != ways[0].Metric })
	// A hook's route, or another program's, is not netup's to outrank.
	others := func(w Way) bool { return !w.advertised() && !w.Own }
	if top[0].Metric <= 1 || slices.ContainsFunc(top, others) || !slices.ContainsFunc(top, Way.advertised) {
		return kernel.Route{}, false
	}
	inUse := keyOf(existing)
	if existing.Index == 0 && len(top) == 1 {
		inUse = keyOf(top[0].Route)
	}
	i := slices.IndexFunc(ways, func(w Way) bool {
		return (w.available() && w.Hop.Steady) || (keyOf(w.Route) == inUse && !w.Hop.Dead && w.Addressed && (w.Steerable || existing.Index == 0))
	})
	if i < 0 {
		i = slices.IndexFunc(ways, func(w Way) bool { return w.available() && w.Hop.Alive })
	}
	if i < 0 || (i == 0 && len(top) == 1 && (!ways[0].From.IsValid() || !ways[0].Steerable)) {
		return kernel.Route{}, false
	}
	return ways[i].detour(ways[i].To, top[0].Metric), true
}

// detour returns the route by this way that outranks one with that metric.
func (w Way) detour(to netip.Prefix, metric uint32) kernel.Route {
	return kernel.Route{Index: w.Index, To: to, Via: w.Via, Source: w.From, OnLink: w.OnLink, Metric: metric - 1, Protocol: kernel.ProtocolDetour}
}

func (s *Routers) follow(ways []Way, existing kernel.Route, wasOnline bool) {
	s.seniority = slices.DeleteFunc(s.seniority, func(k wayKey) bool {
		return !wasOnline || !slices.ContainsFunc(ways, func(w Way) bool { return keyOf(w.Route) == k })
	})
	if existing.Index != 0 && wasOnline {
		s.seniority = list.Add(s.seniority, keyOf(existing))
	}
	byPlan := func(a, b Way) int { return cmp.Or(cmp.Compare(a.Order, b.Order), a.Via.Compare(b.Via)) }
	for _, w := range list.Sorted(slices.Values(ways), byPlan) {
		if w.Hop.Alive {
			s.seniority = list.Add(s.seniority, keyOf(w.Route))
		}
	}
}

func (s *Routers) compare(a, b Way) int {
	place := func(w Way) int {
		if i := slices.Index(s.seniority, keyOf(w.Route)); i >= 0 {
			return i
		}
		return len(s.seniority)
	}
	return cmp.Or(cmp.Compare(a.Metric, b.Metric), cmp.Compare(b.Preference, a.Preference), cmp.Compare(place(a), place(b)))
}

// Around returns the detour for a narrower route that a router has advertised (RFC 4191): by the best of the ways
// that work, from the router's death until it is steady again. detoured says that one is in the kernel.
func Around(advertised kernel.Route, router part.Hop, detoured bool, ways []Way) (kernel.Route, bool) {
	if advertised.Protocol != kernel.ProtocolRA || !advertised.Via.IsValid() || advertised.To.Bits() == 0 || advertised.Metric <= 1 ||
		advertised.Table != model.TableMain || router.Steady || (!router.Dead && !detoured) {
		return kernel.Route{}, false
	}
	var best Way
	for _, w := range ways {
		better := cmp.Or(cmp.Compare(w.Hop.Standing(), best.Hop.Standing()), cmp.Compare(best.Metric, w.Metric)) > 0
		if w.Sourceless != best.Sourceless && best.Index != 0 {
			better = best.Sourceless
		}
		if better && w.available() && w.Hop.Standing() > router.Standing() {
			best = w
		}
	}
	return best.detour(advertised.To, advertised.Metric), best.Index != 0
}
