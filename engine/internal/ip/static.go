package ip

import (
	"cmp"
	"fmt"
	"net/netip"

	"github.com/netup/netup/engine/internal/part"
	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/list"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/observed"
	"github.com/netup/netup/internal/core/slices"
)

// way is what the kernel tells a link's routes apart by.
type way struct {
	table, metric uint32
	to            netip.Prefix
	via           netip.Addr
}

func wayOf(r kernel.Route) way { return way{r.Table, r.Metric, r.To, r.Via} }

// staticRoutes returns the configuration's routes that leave by the link.
func staticRoutes(f Facts) (want []kernel.Route) {
	rank, taken := f.Rank.gateways, map[way]bool{}
	for _, r := range slices.Concat(f.Config.Routes, f.Config.Gateways) {
		family := model.FamilyOf(r.To.Addr())
		k := kernel.Route{
			Index: f.Link.Index, To: r.To, Via: r.Via, Source: r.Source, Metric: part.Metric(r), Table: r.Table, MTU: r.MTU,
			Protocol: kernel.ProtocolStatic, OnLink: r.OnLink || r.IsGateway() || (r.Adjacent && r.Via.IsValid() && !f.Link.OnSubnet(r.Via)),
		}
		if r.Via.Is4() && slices.ContainsFunc(f.Config.Addresses, func(a model.Address) bool { return a.Prefix.Addr() == r.Via }) {
			k.Via, k.OnLink = netip.Addr{}, false // The link's own address means "on-link", as on proxy-ARP networks.
		}
		if r.IsDefault() && r.Metric == nil {
			k.Metric += rank[family]
			rank[family]++
		}
		if r.Type == model.Unicast && !taken[wayOf(k)] && !f.Config.Idle(r.Label) && (family == model.IPv4 || f.Link.IPv6) {
			want, taken[wayOf(k)] = append(want, k), true
		}
	}
	// The kernel finds a next hop by the routes that have none.
	list.Sort(want, func(a, b kernel.Route) int { return cmp.Compare(min(a.Via.BitLen(), 1), min(b.Via.BitLen(), 1)) })
	return want
}

// Sources returns the addresses that the configuration's routes send from, and that are not its own.
func Sources(cfg *model.Link) (sources []netip.Addr) {
	for _, r := range slices.Concat(cfg.Routes, cfg.Gateways) {
		own := func(a model.Address) bool { return a.Prefix.Addr() == r.Source }
		if r.Source.IsValid() && !slices.Contains(sources, r.Source) && !slices.ContainsFunc(cfg.Addresses, own) {
			sources = append(sources, r.Source)
		}
	}
	return sources
}

// possibleRoutes leaves out, with a note, the static routes whose source or next hop has yet to come.
func possibleRoutes(f Facts, result *part.Result) []kernel.Route {
	return slices.DeleteFunc(staticRoutes(f), func(r kernel.Route) bool {
		switch {
		case r.Source.IsValid() && !f.Link.CanSendFrom(r.Source) && !slices.Contains(f.Lent, r.Source):
			result.Notes = append(result.Notes, fmt.Sprintf("route %s waits for a link to have %s", r, r.Source))
		case leaseDecides(f, model.FamilyOf(r.To.Addr())) && !reachable(f.Link, r):
			result.Notes = append(result.Notes, fmt.Sprintf("route %s waits for a subnet that holds its next hop", r))
		default:
			return false
		}
		return true
	})
}

// leaseDecides reports whether a next hop that is out of reach has to wait for a lease. Otherwise
// the kernel is asked: the route is a mistake, or a hook has added a route that netup does not see.
func leaseDecides(f Facts, family model.Family) bool {
	return f.Config.AsksLease(family) && (!f.Config.HasCommand(model.PostUp) || !f.Link.Addressed(family, f.Config.Addresses))
}

// reachable reports whether the kernel would find the route's next hop on the link.
func reachable(l *observed.Link, r kernel.Route) bool {
	if !r.Via.IsValid() || r.OnLink || (r.Via.Is6() && r.Via.IsLinkLocalUnicast()) ||
		slices.ContainsFunc(l.Addrs, func(a kernel.Addr) bool { return observed.Subnet(a).Contains(r.Via) }) ||
		slices.ContainsFunc(l.Subnets, func(subnet kernel.Route) bool { return subnet.To.Contains(r.Via) }) {
		return true
	}
	for bits := range r.Via.BitLen() + 1 {
		to := netip.PrefixFrom(r.Via, bits).Masked()
		direct := slices.Concat(l.Alike(kernel.Route{To: to}), l.Alike(kernel.Route{To: to, Table: r.Table}))
		if slices.ContainsFunc(direct, func(d kernel.Route) bool { return !d.Via.IsValid() }) {
			return true
		}
	}
	return false
}

// misfit returns the link's route that goes the way of a wanted static one, but has to make room
// for it. What the configuration has never stated is left as it is, since a hook may have set it.
func (s *State) misfit(f Facts, w kernel.Route) (kernel.Route, bool) {
	alike := f.Link.Alike(w)
	same := func(r kernel.Route) bool { return wayOf(r) == wayOf(w) }
	i := slices.IndexFunc(alike, func(r kernel.Route) bool {
		return same(r) && r.Protocol != kernel.ProtocolRA && r.Protocol != kernel.ProtocolDHCP
	})
	if i < 0 || w.Protocol != kernel.ProtocolStatic {
		return kernel.Route{}, false
	}
	have, stated := alike[i], w
	if j := slices.IndexFunc(s.routes, same); j >= 0 {
		stated = s.routes[j]
	}
	return have, (have.Source != w.Source && (w.Source.IsValid() || stated.Source.IsValid())) ||
		(have.MTU != w.MTU && (w.MTU != 0 || stated.MTU != 0)) ||
		(have.OnLink != w.OnLink && stated.OnLink != w.OnLink)
}
