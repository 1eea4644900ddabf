package dhcp

import (
	"net/netip"

	"github.com/netup/netup/internal/core/list"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/proto"
	"github.com/netup/netup/internal/core/slices"
	"github.com/netup/netup/internal/core/value"
)

const maxRoutes, maxSpares = 256, 8

// routes returns the lease's routes and spare routers. Only a sound option 121 replaces the other
// options (RFC 3442). A message that says nothing of the default route leaves the known routes in place.
func (r *reply4) routes(known *proto.Lease) (routes []model.Route, spare []netip.Addr) {
	set := routeSet{own: r.address}
	if whole := set.addClassless(r.options.joined(optionClasslessStaticRoute)); whole && len(set.routes) > 0 {
		set.joinHalves()
		return set.onLinkFirst(), set.spare
	}
	set.addClassless(r.options.joined(optionMicrosoftRoutes))
	set.addClassful(r.options.joined(optionStaticRoutingTable))
	switch routers := r.options.hosts(optionRouter); {
	case set.has(model.IPv4.Default()):
		spare = set.spare
	case len(routers) > 0:
		set.add(model.IPv4.Default(), routers[0])
		for _, a := range routers[1:] {
			if a != r.address {
				spare = append(spare, a)
			}
		}
	default:
		for _, old := range known.Routes {
			set.add(old.To, old.Via)
		}
		spare = known.SpareRouters
	}
	return set.onLinkFirst(), spare
}

// routersOf returns the next hop of a lease's default route, and then its spare routers.
func routersOf(l *proto.Lease) []netip.Addr {
	if l == nil {
		return nil
	}
	if i := slices.IndexFunc(l.Routes, model.Route.IsGateway); i >= 0 {
		return append([]netip.Addr{l.Routes[i].Via}, l.SpareRouters...)
	}
	return nil
}

// routeSet keeps the first sound route to each destination.
type routeSet struct {
	own    netip.Addr
	routes []model.Route
	// spare are the routers of further default routes.
	spare []netip.Addr
}

func (s *routeSet) has(to netip.Prefix) bool {
	return slices.ContainsFunc(s.routes, func(r model.Route) bool { return r.To == to })
}

// add takes the client's own address as a router to mean "on-link", as proxy-ARP networks do.
func (s *routeSet) add(to netip.Prefix, via netip.Addr) {
	if via.IsUnspecified() || via == s.own {
		via = netip.Addr{}
	}
	if to.Bits() == 0 && s.has(to) && via.IsValid() && isHost(via) && len(s.spare) < maxSpares && !slices.Contains(s.routes, model.Route{To: to, Via: via}) {
		s.spare = list.Add(s.spare, via)
	}
	full := len(s.routes) >= maxRoutes && to.Bits() > 0
	if !full && !s.has(to) && !to.Addr().IsLoopback() && (!via.IsValid() || isHost(via)) {
		s.routes = append(s.routes, model.Route{To: to, Via: via})
	}
}

// joinHalves takes a router that has both halves of the address space, as a VPN's may, for a default router
// too. That moves no packet, and has the router watched like any other.
func (s *routeSet) joinHalves() {
	for _, r := range s.routes {
		if r.To == netip.PrefixFrom(netip.IPv4Unspecified(), 1) &&
			slices.Contains(s.routes, model.Route{To: netip.PrefixFrom(netip.AddrFrom4([4]byte{128}), 1), Via: r.Via}) {
			s.add(model.IPv4.Default(), r.Via)
		}
	}
}

// addClassless reads the format of RFC 3442 as far as it is sound, and reports whether all of it was.
func (s *routeSet) addClassless(data []byte) (whole bool) {
	for len(data) > 0 {
		bits := int(data[0])
		routerAt := 1 + (bits+7)/8
		if bits > 32 || len(data) < routerAt+4 {
			return false
		}
		var to [4]byte
		copy(to[:], data[1:routerAt])
		s.add(netip.PrefixFrom(netip.AddrFrom4(to), bits).Masked(), addr4(data[routerAt:]))
		data = data[routerAt+4:]
	}
	return true
}

// addClassful reads option 33, which has no masks. A destination is a whole network of its class, or else one host.
func (s *routeSet) addClassful(data []byte) {
	for ; len(data) >= 8; data = data[8:] {
		destination, via := addr4(data), addr4(data[4:])
		to := netip.PrefixFrom(destination, value.ClassBits(destination))
		if via == destination {
			via = netip.Addr{}
		}
		if to != to.Masked() {
			to = netip.PrefixFrom(destination, 32)
		}
		if isHost(destination) {
			s.add(to, via)
		}
	}
}

// onLinkFirst orders the routes so that each router can be reached when its route is added.
func (s *routeSet) onLinkFirst() []model.Route {
	var onLink, routed []model.Route
	for _, r := range s.routes {
		if r.Via.IsValid() {
			routed = append(routed, r)
		} else {
			onLink = append(onLink, r)
		}
	}
	return slices.Concat(onLink, routed)
}
