package sim

import (
	"cmp"
	"net/netip"
	"slices"

	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/model"
)

var (
	ruleOutcomes = map[kernel.RuleAction]kernel.Outcome{
		kernel.RuleBlackhole: kernel.Blackholed, kernel.RuleUnreachable: kernel.NoRoute, kernel.RuleProhibit: kernel.Prohibited,
	}
	routeOutcomes = [...]kernel.Outcome{
		model.Unicast: kernel.Forwarded, model.Blackhole: kernel.Blackholed, model.Unreachable: kernel.Rejected, model.Prohibit: kernel.Prohibited,
	}
)

// paths returns every way that a new connection may take. One lookup picks the source, and a second, with that source, the route.
func (k *linux) paths(to netip.Addr) kernel.Paths { return k.markedPaths(to, 0) }

func (k *linux) markedPaths(to netip.Addr, mark uint32) kernel.Paths {
	if k.isLocal(to) {
		return kernel.Paths{Outcome: kernel.Local}
	}
	outcome, first := k.lookup(to, netip.Addr{}, mark)
	var sources []netip.Addr
	var hops []kernel.Route
	for _, r := range first {
		hop := r.Route
		hop.Source = k.sourceFor(hop, to)
		if sources = append(sources, hop.Source); to.Is6() { // An IPv6 connection keeps the first answer for a while.
			hops = append(hops, hop)
		}
	}
	if len(first) == 0 && to.Is6() { // IPv6 picks a source even without a route.
		sources = append(sources, k.source6(nil))
	}
	for _, source := range sources {
		var second []*route
		if outcome, second = k.lookup(to, source, mark); outcome != kernel.Forwarded {
			return kernel.Paths{Outcome: outcome}
		}
		for _, r := range second {
			hop := r.Route
			if hop.Source = source; slices.Contains(first, r) {
				hop.Source = sources[slices.Index(first, r)]
			}
			if !slices.ContainsFunc(hops, func(other kernel.Route) bool { return sameHop(hop, other) }) {
				hops = append(hops, hop)
			}
		}
	}
	return kernel.Paths{Outcome: outcome, Hops: hops}
}

// lookup follows the rules to the first table that has a route.
func (k *linux) lookup(to, from netip.Addr, mark uint32) (kernel.Outcome, []*route) {
	for _, r := range k.rules {
		if r.Table == model.TableLocal || !r.matches(to, from, mark) {
			continue
		}
		if r.Action != kernel.RuleLookup {
			if outcome, ends := ruleOutcomes[r.Action]; ends {
				return outcome, nil
			}
		} else if best := k.bestRoute(r.Table, to); best != nil && best.Type != model.Unicast {
			return routeOutcomes[best.Type], nil
		} else if best != nil && (best.To.Bits() > 0 || r.Extra != kernel.SkipDefault()) {
			return kernel.Forwarded, k.equals(best)
		}
	}
	return kernel.NoRoute, nil
}

// bestRoute takes the longest prefix, then the lowest metric, then the oldest. Carrier plays no part.
func (k *linux) bestRoute(table uint32, to netip.Addr) (best *route) {
	for _, r := range k.routes {
		if r.Table == table && !r.dead && r.To.Contains(to) &&
			(best == nil || r.To.Bits() > best.To.Bits() || r.To.Bits() == best.To.Bits() && r.Metric < best.Metric) {
			best = r
		}
	}
	return best
}

// equals returns the next hops that may be chosen in the place of the best: those of its multipath
// route, and the other gateways of its rank, for IPv6 or for IPv4's default route.
func (k *linux) equals(best *route) (hops []*route) {
	switches := best.Via.IsValid() && best.multipath == nil && (best.To.Addr().Is6() || best.To.Bits() == 0)
	for _, r := range k.routes {
		rival := switches && r.Via.IsValid() && r.Table == best.Table && r.To == best.To && r.Metric == best.Metric
		if !r.dead && (r == best || rival || r.multipath != nil && r.multipath == best.multipath) {
			hops = append(hops, r)
		}
	}
	return hops
}

// sourceFor returns the address that a packet on that route comes from.
func (k *linux) sourceFor(r kernel.Route, to netip.Addr) netip.Addr {
	switch l := k.byIndex(r.Index); {
	case r.Source.IsValid():
		return r.Source
	case to.Is6():
		return k.source6(l)
	default:
		return k.source4(l, cmp.Or(r.Via, to))
	}
}

// source4 prefers an address in the next hop's subnet, then any of the link's, then another link's.
func (k *linux) source4(l *link, hop netip.Addr) netip.Addr {
	for _, a := range l.addrs {
		if a.ip().Is4() && a.subnet().Contains(hop) {
			return a.ip()
		}
	}
	source := l.source(model.IPv4)
	for _, other := range k.links {
		if other.Table == l.Table {
			source = cmp.Or(source, other.source(model.IPv4))
		}
	}
	return source
}

// source6 prefers the link's newest global address, then another link's, then a link-local one. The link may be nil.
func (k *linux) source6(l *link) (source netip.Addr) {
	best := 0
	for _, other := range k.links {
		for _, a := range other.addrs {
			score := 2*bit(a.ip().IsGlobalUnicast()) + bit(other == l)
			if a.ip().Is6() && a.usable() && (other == l || other.Table == 0) && score > 0 && score >= best {
				source, best = a.ip(), score
			}
		}
	}
	return source
}
