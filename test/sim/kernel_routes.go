package sim

import (
	"cmp"
	"net/netip"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/netup/netup/internal/core/clock"
	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/model"
)

const subnetMetric6, defaultMetric6 = 256, 1024

// route is one next hop of a route, in any table but the local one.
type route struct {
	kernel.Route
	maker maker
	// expires is zero for a permanent route.
	expires clock.Instant
	// multipath is the first next hop of an IPv4 route that has several. Such a hop is dead, not gone, while its link is down.
	multipath *route
	dead      bool
}

// makerOf tells netup's own routes from those that it puts back for the kernel or a hook.
func makerOf(r kernel.Route) maker {
	switch r.Protocol {
	case kernel.ProtocolKernel:
		return byKernel
	case kernel.ProtocolBoot:
		return byOthers
	default:
		return byNetup
	}
}

func (r *route) seen(now clock.Instant) kernel.RouteSeen {
	if r.expires == 0 {
		return kernel.RouteSeen{Route: r.Route}
	}
	return kernel.RouteSeen{Route: r.Route, Lifetime: r.expires.Sub(now)}
}

func (k *linux) announce(r *route) {
	k.changes++
	if k.rerouted = true; r.Reported() {
		k.emit(r.seen(k.now))
	}
}

func (k *linux) announceGone(r kernel.Route) {
	k.changes++
	if k.rerouted = true; r.Reported() {
		k.emit(kernel.RouteGone{Route: r})
	}
}

// subnetRoute returns the route that the kernel makes for an address, if it makes one.
func (l *link) subnetRoute(a *addr) (kernel.Route, bool) {
	r := kernel.Route{Index: l.Index, To: a.subnet(), Table: l.Table, Protocol: kernel.ProtocolKernel}
	if a.ip().Is6() {
		r.Metric = subnetMetric6
	} else {
		r.Source = a.ip()
	}
	return r, l.Up && !l.Loopback && !a.Secondary && (a.ip().Is6() || r.To != netip.PrefixFrom(a.ip(), 32))
}

func (k *linux) addSubnet(l *link, a *addr) {
	if r, made := l.subnetRoute(a); made && k.findRoute(r) < 0 {
		k.routes = append(k.routes, &route{Route: r, maker: byKernel})
		k.announce(k.routes[len(k.routes)-1])
	}
}

func (k *linux) dropSubnet(l *link, gone *addr) {
	if r, made := l.subnetRoute(gone); made && k.findRoute(r) >= 0 && (gone.ip().Is4() || l.onSubnet(r.To) == nil) {
		k.delRoute(r)
	}
}

// flushRoutes removes a link's routes. Only those of IPv6 have events.
func (k *linux) flushRoutes(l *link, family model.Family) {
	for _, r := range k.routes {
		if r.Index == l.Index && model.FamilyOf(r.To.Addr()) == family {
			if r.dead = true; family == model.IPv6 {
				k.announceGone(r.Route)
			}
		}
	}
	all := slices.Clone(k.routes)
	k.routes = slices.DeleteFunc(k.routes, func(r *route) bool {
		return r.dead && (r.multipath == nil || !slices.ContainsFunc(all, func(o *route) bool { return o.multipath == r.multipath && !o.dead }))
	})
}

// reviveRoutes gives a link that has come up its subnets, and its share of multipath routes.
func (k *linux) reviveRoutes(l *link) {
	for _, a := range l.addrs {
		k.addSubnet(l, a)
	}
	for _, r := range k.routes {
		r.dead = r.dead && r.Index != l.Index
	}
}

// dropMultipaths takes the whole of an IPv4 route along with any of its links.
func (k *linux) dropMultipaths(l *link) {
	for _, hop := range slices.Clone(k.routes) {
		if hop.Index == l.Index && hop.multipath != nil {
			k.routes = slices.DeleteFunc(k.routes, func(r *route) bool { return r.multipath == hop.multipath })
		}
	}
}

// onLink reports whether the kernel would look for a neighbour directly on the link.
func (k *linux) onLink(l *link, ip netip.Addr) bool {
	return ip.Is6() && ip.IsLinkLocalUnicast() ||
		slices.ContainsFunc(k.routes, func(r *route) bool { return r.Index == l.Index && !r.Via.IsValid() && r.To.Contains(ip) })
}

func (k *linux) addRoute(l *link, given kernel.Route, by maker) error {
	return k.addRouteFor(l, given, by, 0)
}

// addRouteFor takes no link for a route that is not unicast. A route that is there only gets the new lifetime, if it had one.
func (k *linux) addRouteFor(l *link, given kernel.Route, by maker, lifetime time.Duration) error {
	v6 := given.To.Addr().Is6()
	if v6 {
		given.Metric = cmp.Or(given.Metric, defaultMetric6)
	}
	switch {
	case given.Source.IsValid() && !k.isLocal(given.Source), lifetime > 0 && !v6:
		return unix.EINVAL
	case given.Type != model.Unicast:
	case v6 && !l.IPv6:
		return unix.EACCES
	case given.Via.IsValid() && !given.OnLink && !k.onLink(l, given.Via):
		return unix.ENETUNREACH
	case !l.Up:
		return unix.ENETDOWN
	}
	added := &route{Route: given, maker: by}
	if i := slices.IndexFunc(k.routes, func(r *route) bool { return r.Route == given || v6 && sameHop(r.Route, given) }); i < 0 {
		k.routes = append(k.routes, added)
		k.setLifetime(added, lifetime)
	} else if there := k.routes[i]; there.expires != 0 {
		k.setLifetime(there, lifetime)
		added.expires = there.expires
	}
	k.announce(added)
	return nil
}

// addMultipath adds one route with all these next hops, or nothing.
func (k *linux) addMultipath(hops []kernel.Route, by maker) error {
	for _, hop := range hops {
		if l := k.byIndex(hop.Index); l == nil || !l.Up || !k.onLink(l, hop.Via) {
			return unix.ENETUNREACH
		}
	}
	first := len(k.routes)
	for _, hop := range hops {
		if err := k.addRoute(k.byIndex(hop.Index), hop, by); err != nil {
			return err
		}
	}
	for _, r := range k.routes[first:] {
		if r.To.Addr().Is4() { // IPv6 joins all gateways of equal rank anyway.
			r.multipath = k.routes[first]
		}
	}
	return nil
}

func (k *linux) setLifetime(r *route, lifetime time.Duration) {
	if r.expires = 0; lifetime == 0 {
		return
	}
	lifetime = (lifetime + time.Second - 1).Truncate(time.Second)
	r.expires = k.now.Add(lifetime)
	k.after(lifetime, func() {
		if i := slices.Index(k.routes, r); i >= 0 && r.expires == k.now {
			k.routes = slices.Delete(k.routes, i, i+1)
			k.announceGone(r.Route)
		}
	})
}

func sameHop(a, b kernel.Route) bool {
	return a.Index == b.Index && a.Table == b.Table && a.To == b.To && a.Via == b.Via && a.Metric == b.Metric
}

// findRoute matches as a request to delete does: what the request leaves at zero matches anything, lowest metric first.
func (k *linux) findRoute(given kernel.Route) int {
	found := -1
	for i, r := range k.routes {
		matches := r.Index == given.Index && r.Table == given.Table && r.To == given.To && r.Via == given.Via && r.Type == given.Type &&
			r.Metric == cmp.Or(given.Metric, r.Metric) && r.Protocol == cmp.Or(given.Protocol, r.Protocol) && r.Source == cmp.Or(given.Source, r.Source)
		if matches && (found < 0 || r.Metric < k.routes[found].Metric) {
			found = i
		}
	}
	return found
}

func (k *linux) delRoute(given kernel.Route) {
	if i := k.findRoute(given); i >= 0 {
		given = k.routes[i].Route
		k.routes = slices.Delete(k.routes, i, i+1)
	}
	k.announceGone(given)
}
