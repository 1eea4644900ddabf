package observed

import (
	"cmp"
	"net/netip"

	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/list"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/slices"
)

// SameAddr reports whether the kernel takes the two for one address.
func SameAddr(a, b kernel.Addr) bool { return a.Prefix == b.Prefix && a.Peer == b.Peer }

// SameRoute reports whether the two send the same packets the same way. A route without a source matches any.
func SameRoute(a, b kernel.Route) bool {
	return a.Table == b.Table && a.To == b.To && a.Via == b.Via && a.Metric == b.Metric &&
		(a.Source == b.Source || !a.Source.IsValid() || !b.Source.IsValid())
}

// Subnet returns the destination of the route that the kernel makes for an address.
func Subnet(a kernel.Addr) netip.Prefix {
	return netip.PrefixFrom(cmp.Or(a.Peer, a.Prefix.Addr()), a.Prefix.Bits()).Masked()
}

// Addr returns the link's copy of an address.
func (l *Link) Addr(want kernel.Addr) (kernel.Addr, bool) {
	for _, a := range l.Addrs {
		if SameAddr(a, want) {
			return a, true
		}
	}
	return kernel.Addr{}, false
}

// HasIP reports whether the link has that address, with any prefix length.
func (l *Link) HasIP(ip netip.Addr) bool {
	return slices.ContainsFunc(l.Addrs, func(a kernel.Addr) bool { return a.Prefix.Addr() == ip })
}

// OnSubnet reports whether the address lies in the subnet of one of the link's own.
func (l *Link) OnSubnet(ip netip.Addr) bool {
	return slices.ContainsFunc(l.Addrs, func(a kernel.Addr) bool { return a.Prefix.Contains(ip) })
}

// LinkLocal returns the link's IPv6 link-local address, once packets can be sent from it.
func (l *Link) LinkLocal() netip.Addr {
	for _, a := range l.Addrs {
		if ip := a.Prefix.Addr(); ip.Is6() && ip.IsLinkLocalUnicast() && a.Usable() {
			return ip
		}
	}
	return netip.Addr{}
}

// Addressed reports whether the link has a usable address of that family which reaches beyond it.
// A link-local one counts only if it is among the static ones.
func (l *Link) Addressed(f model.Family, static []model.Address) bool {
	return slices.ContainsFunc(l.Addrs, func(a kernel.Addr) bool {
		ip := a.Prefix.Addr()
		return model.FamilyOf(ip) == f && a.Usable() &&
			(!ip.IsLinkLocalUnicast() || slices.ContainsFunc(static, func(s model.Address) bool { return s.Prefix == a.Prefix }))
	})
}

// Sourceless reports whether the link has global IPv6 addresses, and each is deprecated, a duplicate or not usable yet.
// The kernel then sends from one that takes no answer, or from another link's, which this link's network may drop.
func (l *Link) Sourceless() (unfit bool) {
	for _, a := range l.Addrs {
		if ip := a.Prefix.Addr(); ip.Is6() && !ip.IsLinkLocalUnicast() {
			if unfit = !a.Usable() || a.Preferred == 0; !unfit {
				return false
			}
		}
	}
	return unfit
}

// Routes returns the link's routes, but for Subnets and Detours, in order of table and destination.
func (l *Link) Routes() (all []kernel.Route) {
	order := func(a, b kernel.Destination) int { return cmp.Or(cmp.Compare(a.Table, b.Table), a.To.Compare(b.To)) }
	for _, d := range list.KeysBy(l.routes, order) {
		all = append(all, l.routes[d]...)
	}
	return all
}

// Alike returns the link's routes with the table and the destination of that one, best first.
// Later events leave the list as it is.
func (l *Link) Alike(r kernel.Route) []kernel.Route { return l.routes[r.Destination()] }

// Route returns the link's copy of a route.
func (l *Link) Route(want kernel.Route) (kernel.Route, bool) {
	for _, r := range l.Alike(want) {
		if SameRoute(r, want) {
			return r, true
		}
	}
	return kernel.Route{}, false
}

// Lacks reports whether the link has no such route.
func (l *Link) Lacks(r kernel.Route) bool {
	_, present := l.Route(r)
	return !present
}

// HasDefault reports whether a default route leaves by the link.
func (l *Link) HasDefault() bool {
	return len(l.Defaults(model.IPv4)) > 0 || len(l.Defaults(model.IPv6)) > 0
}

// Defaults returns the link's default routes of one family in the main table, best first.
func (l *Link) Defaults(f model.Family) []kernel.Route { return l.Alike(kernel.Route{To: f.Default()}) }

// Preferred returns the family's default routes that share the lowest metric, in order of link.
func (s *State) Preferred(f model.Family) []kernel.Route {
	var best []kernel.Route
	for _, l := range s.routed {
		for _, r := range l.Defaults(f) {
			switch {
			case len(best) == 0 || r.Metric < best[0].Metric:
				best = append(best[:0], r)
			case r.Metric == best[0].Metric:
				best = append(best, r)
			}
		}
	}
	list.Sort(best, func(a, b kernel.Route) int { return cmp.Compare(a.Index, b.Index) })
	return best
}

// Routed returns the indexes of the links that have a default route, in order.
func (s *State) Routed() []int {
	indexes := make([]int, 0, len(s.routed))
	for index := range s.routed {
		indexes = append(indexes, index)
	}
	slices.Sort(indexes)
	return indexes
}

func (l *Link) addrSeen(a kernel.Addr) {
	if _, known := l.Addr(a); !known {
		l.LostSubnets = slices.DeleteFunc(l.LostSubnets, func(r LostRoute) bool { return r.To == Subnet(a) })
	}
	l.Addrs = put(l.Addrs, a, SameAddr)
}

// addrGone also drops the IPv4 routes that the kernel removes in silence.
func (l *Link) addrGone(gone kernel.Addr) {
	l.Addrs = slices.DeleteFunc(l.Addrs, func(a kernel.Addr) bool { return SameAddr(a, gone) })
	ip := gone.Prefix.Addr()
	if l.HasIP(ip) {
		return
	}
	if l.sourceGone(ip); !ip.Is4() {
		return
	}
	last := !slices.ContainsFunc(l.Addrs, func(a kernel.Addr) bool { return a.Prefix.Addr().Is4() })
	if last {
		l.Flushes++
	}
	goes := func(r kernel.Route) bool {
		return r.To.Addr().Is4() && (last || (r.Source == ip && r.Table == l.Table))
	}
	l.Subnets, l.Detours = without(l.Subnets, goes), without(l.Detours, goes)
	for d := range l.routes {
		l.dropRoutes(d, goes)
	}
}

// without leaves the list as it is, since a reader may still have it.
func without(routes []kernel.Route, gone func(kernel.Route) bool) []kernel.Route {
	if !slices.ContainsFunc(routes, gone) {
		return routes
	}
	return slices.DeleteFunc(slices.Clone(routes), gone)
}

func (l *Link) dropRoutes(d kernel.Destination, gone func(kernel.Route) bool) {
	if rest := without(l.routes[d], gone); len(rest) > 0 {
		l.routes[d] = rest
	} else {
		delete(l.routes, d)
	}
}

func identical(a, b kernel.Route) bool {
	return SameRoute(a, b) && a.Source == b.Source && a.Protocol == b.Protocol
}

func sameDetour(a, b kernel.Route) bool { return identical(a, b) || a.Is(b) }

func (s *State) routeSeen(r kernel.Route) {
	if r.Type != model.Unicast {
		s.policy.drops[r] = true
		return
	}
	s.update(r.Index, func(l *Link) {
		if l.routeSeen(r); r.Source.IsValid() && !l.HasIP(r.Source) {
			s.borrowers[r.Index] = true
		}
	})
}

func (s *State) routeGone(r kernel.Route) {
	if r.Type != model.Unicast {
		s.policy.dropGone(r)
		return
	}
	s.update(r.Index, func(l *Link) { l.routeGone(r) })
}

func (l *Link) routeSeen(r kernel.Route) {
	switch {
	case r.Protocol == kernel.ProtocolDetour:
		l.Detours = put(slices.Clone(l.Detours), r, sameDetour)
	case r.Protocol != kernel.ProtocolKernel || r.To.Bits() == 0:
		if l.routes == nil {
			l.routes = map[kernel.Destination][]kernel.Route{}
		}
		routes := put(slices.Clone(l.Alike(r)), r, identical)
		list.Sort(routes, func(a, b kernel.Route) int { return cmp.Compare(a.Metric, b.Metric) })
		l.routes[r.Destination()] = routes
	case r.Table == model.TableMain && r.To.Addr().IsGlobalUnicast():
		l.Subnets = put(slices.Clone(l.Subnets), r, identical)
	}
}

func (l *Link) routeGone(gone kernel.Route) {
	// The route of an address that has gone is no loss.
	if gone.Protocol == kernel.ProtocolKernel && slices.ContainsFunc(l.Addrs, func(a kernel.Addr) bool { return Subnet(a) == gone.To }) {
		l.lostRoutes++
		l.LostSubnets = put(l.LostSubnets, LostRoute{gone, l.lostRoutes}, func(a, b LostRoute) bool { return identical(a.Route, b.Route) })
	}
	same := func(r kernel.Route) bool { return identical(r, gone) }
	l.Subnets, l.Detours = without(l.Subnets, same), without(l.Detours, func(r kernel.Route) bool { return sameDetour(r, gone) })
	l.dropRoutes(gone.Destination(), same)
}

// replaced drops the route that by has replaced, which may be on any link.
func (s *State) replaced(by kernel.Route) {
	s.policy.replaced(by)
	old := func(r kernel.Route) bool { return r.Metric == by.Metric }
	for index, l := range s.byIndex {
		if slices.ContainsFunc(l.Alike(by), old) {
			s.update(index, func(l *Link) { l.dropRoutes(by.Destination(), old) })
		}
	}
}

func put[T any](list []T, item T, same func(a, b T) bool) []T {
	for i := range list {
		if same(list[i], item) {
			list[i] = item
			return list
		}
	}
	return append(list, item)
}
