package observed

import (
	"cmp"
	"net/netip"
	"slices"

	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/model"
)

// SameAddr reports whether the kernel takes the two for one address.
func SameAddr(a, b kernel.Addr) bool { return a.Prefix == b.Prefix && a.Peer == b.Peer }

// SameRoute reports whether the two send the same packets the same way. A route without a source matches any.
func SameRoute(a, b kernel.Route) bool {
	return a.To == b.To && a.Via == b.Via && a.Metric == b.Metric &&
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

// Route returns the link's copy of a route.
func (l *Link) Route(want kernel.Route) (kernel.Route, bool) {
	for _, r := range l.Routes {
		if SameRoute(r, want) {
			return r, true
		}
	}
	return kernel.Route{}, false
}

// HasDefault reports whether a default route leaves by the link.
func (l *Link) HasDefault() bool {
	return slices.ContainsFunc(l.Routes, func(r kernel.Route) bool { return r.To.Bits() == 0 })
}

// Defaults returns the link's default routes of one family, best first.
func (l *Link) Defaults(f model.Family) []kernel.Route {
	var found []kernel.Route
	for _, r := range l.Routes {
		if r.To == f.Default() {
			found = append(found, r)
		}
	}
	slices.SortStableFunc(found, func(a, b kernel.Route) int { return cmp.Compare(a.Metric, b.Metric) })
	return found
}

// Preferred returns the family's default routes that share the lowest metric, in order of link.
func (s *State) Preferred(f model.Family) []kernel.Route {
	var best []kernel.Route
	for _, l := range s.routed {
		for _, r := range l.Routes {
			switch {
			case r.To != f.Default():
			case len(best) == 0 || r.Metric < best[0].Metric:
				best = append(best[:0], r)
			case r.Metric == best[0].Metric:
				best = append(best, r)
			}
		}
	}
	slices.SortStableFunc(best, func(a, b kernel.Route) int { return cmp.Compare(a.Index, b.Index) })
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
		l.LostSubnets = slices.DeleteFunc(l.LostSubnets, func(r kernel.Route) bool { return r.To == Subnet(a) })
	}
	l.Addrs = put(l.Addrs, a, SameAddr)
}

// addrGone also drops the IPv4 routes that the kernel removes in silence.
func (l *Link) addrGone(gone kernel.Addr) {
	l.Addrs = slices.DeleteFunc(l.Addrs, func(a kernel.Addr) bool { return SameAddr(a, gone) })
	ip := gone.Prefix.Addr()
	if !ip.Is4() || slices.ContainsFunc(l.Addrs, func(a kernel.Addr) bool { return a.Prefix.Addr() == ip }) {
		return
	}
	last := !slices.ContainsFunc(l.Addrs, func(a kernel.Addr) bool { return a.Prefix.Addr().Is4() })
	l.Routes = slices.DeleteFunc(l.Routes, func(r kernel.Route) bool {
		return r.To.Addr().Is4() && (last || r.Source == ip)
	})
}

func identical(a, b kernel.Route) bool {
	return SameRoute(a, b) && a.Source == b.Source && a.Protocol == b.Protocol
}

func (l *Link) routeSeen(r kernel.Route) { l.Routes = put(l.Routes, r, identical) }

func (l *Link) routeGone(gone kernel.Route) {
	// The route of an address that has gone is no loss.
	if gone.Protocol == kernel.ProtocolKernel && slices.ContainsFunc(l.Addrs, func(a kernel.Addr) bool { return Subnet(a) == gone.To }) {
		l.LostSubnets = put(l.LostSubnets, gone, identical)
	}
	l.Routes = slices.DeleteFunc(l.Routes, func(r kernel.Route) bool { return identical(r, gone) })
}

// replaced drops the route that by has replaced, which may be on any link.
func (s *State) replaced(by kernel.Route) {
	old := func(r kernel.Route) bool { return r.To == by.To && r.Metric == by.Metric }
	for index, l := range s.byIndex {
		if slices.ContainsFunc(l.Routes, old) {
			s.update(index, func(l *Link) { l.Routes = slices.DeleteFunc(l.Routes, old) })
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
