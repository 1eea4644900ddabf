package detour

import (
	"net/netip"

	"github.com/netup/netup/engine/internal/part"
	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/slices"
)

// Member is one of the links on a shared subnet.
type Member struct {
	// Route is the one that the kernel has made for the subnet.
	Route kernel.Route
	Hops  part.Hops
	// Gateways are the link's default routes, in the subnet's family.
	Gateways []kernel.Route
	// Available is set when the link is netup's. Chosen is set when the kernel now sends the subnet's packets by it.
	Available, Chosen bool
	// Detoured is set when the subnet's detour leaves by it.
	Detoured bool
	// Stray is set when the link has no address in the subnet, whose route a router has left behind.
	Stray bool
}

// fitness is what a link's carrier and its gateways say of whether it reaches the subnet.
type fitness uint8

const (
	noCarrier fitness = iota
	gatewaysDead
	unknown
	recovering
	working
)

func (m Member) fitness() fitness {
	switch best := m.Hops.Best(m.Gateways); {
	case !m.Hops.Carrying || m.Stray:
		return noCarrier
	case best == part.Steady:
		return working
	case best == part.Recovering:
		return recovering
	case len(m.Gateways) > 0 && !slices.ContainsFunc(m.Gateways, func(g kernel.Route) bool { return !m.Hops.By(g).Dead }):
		return gatewaysDead
	}
	return unknown
}

// beats reports whether the subnet is worth moving from the other link to this one. A dead gateway
// counts against a link only if one answers on the other, since the fault may be the gateway's own.
func (m Member) beats(other Member) bool {
	return m.Available && ((other.fitness() == noCarrier && m.fitness() > noCarrier) || (other.fitness() == gatewaysDead && m.fitness() > unknown))
}

// Subnet returns the detours of a shared subnet, whose members come in the order of the plan.
// They are its two halves, which outrank it whatever the metrics.
func Subnet(members []Member) []kernel.Route {
	i := slices.IndexFunc(members, func(m Member) bool { return m.Detoured })
	detoured := i >= 0
	if !detoured {
		i = slices.IndexFunc(members, func(m Member) bool { return m.Chosen })
	}
	if i < 0 || members[i].Route.To.Bits() > members[i].Route.To.Addr().BitLen()-2 {
		return nil
	}
	inUse, best := members[i], members[i]
	for _, m := range members {
		if m.beats(inUse) && m.fitness() > best.fitness() {
			best = m
		}
	}
	// The detour stays until every other link has been good for a while, since the kernel may go back to any.
	unfit := func(m Member) bool {
		return !m.Detoured && (best.beats(m) || (len(m.Gateways) > 0 && m.fitness() < working && m.fitness() >= unknown && best.fitness() >= unknown))
	}
	if best.Route == inUse.Route && (!detoured || !best.Available || !slices.ContainsFunc(members, unfit)) {
		return nil
	}
	return halves(best.Route)
}

func halves(subnet kernel.Route) []kernel.Route {
	var routes []kernel.Route
	for _, half := range part.Halves(subnet.To) {
		routes = append(routes, kernel.Route{
			Index: subnet.Index, To: half, Source: subnet.Source, Metric: subnet.Metric, Protocol: kernel.ProtocolDetour,
		})
	}
	return routes
}

// Covers reports whether a route is one of the detours of that subnet.
func Covers(subnet netip.Prefix) func(kernel.Route) bool {
	return func(r kernel.Route) bool { return r.To.Bits() == subnet.Bits()+1 && subnet.Contains(r.To.Addr()) }
}
