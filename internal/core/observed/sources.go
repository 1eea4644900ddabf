package observed

import (
	"net/netip"

	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/list"
	"github.com/netup/netup/internal/core/slices"
)

// CanSendFrom reports whether the link has that address, and packets can be sent from it.
func (l *Link) CanSendFrom(ip netip.Addr) bool {
	return slices.ContainsFunc(l.Addrs, func(a kernel.Addr) bool { return a.Prefix.Addr() == ip && a.Usable() })
}

// Lends reports whether a link other than that one has an address that packets can be sent from.
func (s *State) Lends(to *Link, ip netip.Addr) bool {
	for _, l := range s.byIndex {
		if l != to && l.CanSendFrom(ip) {
			return true
		}
	}
	return false
}

// sourceGone follows an address's removal on the other links whose routes have it as their source.
func (s *State) sourceGone(ip netip.Addr) {
	if len(s.borrowers) == 0 || s.Lends(nil, ip) {
		return
	}
	for _, index := range list.Keys(s.borrowers) {
		s.update(index, func(l *Link) { l.sourceGone(ip) })
	}
}

// sourceGone does what the kernel does in silence: an IPv6 route loses its source, an IPv4 route
// of the link's own table goes, and one of another table stays as it is.
func (l *Link) sourceGone(ip netip.Addr) {
	from := func(r kernel.Route) bool { return r.Source == ip }
	sourceless := func(routes []kernel.Route) []kernel.Route {
		routes = slices.Clone(routes)
		for i, r := range routes {
			if from(r) {
				routes[i].Source = netip.Addr{}
			}
		}
		return routes
	}
	if ip.Is6() {
		l.Detours = sourceless(l.Detours)
	}
	for d, routes := range l.routes {
		switch {
		case !slices.ContainsFunc(routes, from):
		case ip.Is6():
			l.routes[d] = sourceless(routes)
		case d.Table == l.Table:
			l.dropRoutes(d, from)
		}
	}
}
