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

// maker is who added an address or a route.
type maker uint8

const (
	byNetup maker = iota
	byKernel
	byOthers
)

const defaultMetric6 = 1024

type addr struct {
	kernel.Addr
	maker maker
	// set is when its lifetimes were given. checking is set once duplicate detection has begun.
	set      clock.Instant
	checking bool
}

type route struct {
	kernel.Route
	maker maker
}

func (a *addr) ip() netip.Addr { return a.Prefix.Addr() }
func (a *addr) usable() bool   { return !a.Tentative || a.Optimistic }

// at returns the address with what is left of its lifetimes.
func (a *addr) at(now clock.Instant) kernel.Addr {
	shown, age := a.Addr, uint32(now.Sub(a.set)/time.Second)
	for _, lifetime := range []*uint32{&shown.Valid, &shown.Preferred} {
		if *lifetime != kernel.Forever {
			*lifetime -= min(age, *lifetime)
		}
	}
	return shown
}

// findAddr tells IPv4 addresses apart by their prefix length too, and IPv6 addresses not.
func (l *link) findAddr(p netip.Prefix) *addr {
	for _, a := range l.addrs {
		if a.Prefix == p || a.ip() == p.Addr() && p.Addr().Is6() {
			return a
		}
	}
	return nil
}

func (k *linux) isLocal(ip netip.Addr) bool {
	return k.find(func(l *link) bool {
		return slices.ContainsFunc(l.addrs, func(a *addr) bool { return a.ip() == ip && a.usable() })
	}) != nil
}

// addAddr changes only the lifetimes of an address that is there.
func (k *linux) addAddr(l *link, given kernel.Addr, by maker) error {
	v6 := given.Prefix.Addr().Is6()
	switch {
	case given.Valid == 0 || given.Preferred > given.Valid:
		return unix.EINVAL
	case v6 && !l.IPv6:
		return unix.EACCES
	}
	a := l.findAddr(given.Prefix)
	if a == nil {
		a = &addr{Addr: given, maker: by}
		a.Index, a.Tentative = l.Index, v6 && !given.NoDAD && !l.Loopback
		a.Optimistic = a.Tentative && given.Optimistic && l.sysctl(model.IPv6, "optimistic_dad", "0") != "0"
		l.addrs = append(l.addrs, a)
	}
	set := k.now
	if a.Valid, a.Preferred, a.set = given.Valid, given.Preferred, set; a.Valid != kernel.Forever {
		k.after(time.Duration(a.Valid)*time.Second, func() {
			if a.set == set && a.Valid == given.Valid && slices.Contains(l.addrs, a) {
				k.dropAddr(l, a)
			}
		})
	}
	k.emit(kernel.AddrSeen{Addr: a.Addr})
	return nil
}

func (k *linux) delAddr(l *link, given kernel.Addr) {
	if l != nil {
		if a := l.findAddr(given.Prefix); a != nil && a.Prefix == given.Prefix {
			k.dropAddr(l, a)
			return
		}
	}
	k.emit(kernel.AddrGone{Addr: given})
}

// dropAddr silently takes along the IPv4 routes that have it as their source, and all with the link's last address.
func (k *linux) dropAddr(l *link, a *addr) {
	l.addrs = slices.DeleteFunc(l.addrs, func(other *addr) bool { return other == a })
	k.emit(kernel.AddrGone{Addr: a.at(k.now)})
	if a.ip().Is6() {
		return
	}
	if !k.isLocal(a.ip()) {
		k.routes = slices.DeleteFunc(k.routes, func(r *route) bool { return r.Source == a.ip() })
	}
	if !slices.ContainsFunc(l.addrs, func(a *addr) bool { return a.ip().Is4() }) {
		k.flushRoutes(l, model.IPv4)
	}
}

func (k *linux) flushRoutes(l *link, family model.Family) {
	k.routes = slices.DeleteFunc(k.routes, func(r *route) bool {
		gone := r.Index == l.Index && model.FamilyOf(r.To.Addr()) == family
		if gone && family == model.IPv6 {
			k.emit(kernel.RouteGone{Route: r.Route})
		}
		return gone
	})
}

func (k *linux) addLoopbackAddresses(lo *link) {
	for _, p := range []string{"127.0.0.1/8", "::1/128"} {
		_ = k.addAddr(lo, permanent(netip.MustParsePrefix(p), model.ScopeHost), byKernel) // ::1 fails without IPv6
	}
}

func permanent(p netip.Prefix, scope model.Scope) kernel.Addr {
	return kernel.Addr{Prefix: p, Scope: scope, Valid: kernel.Forever, Preferred: kernel.Forever}
}

// onLink reports whether the kernel would look for a neighbour directly on the link.
func (k *linux) onLink(l *link, ip netip.Addr) bool {
	return ip.Is6() && ip.IsLinkLocalUnicast() ||
		slices.ContainsFunc(l.addrs, func(a *addr) bool { return a.Prefix.Contains(ip) || a.Peer == ip }) ||
		slices.ContainsFunc(k.routes, func(r *route) bool { return r.Index == l.Index && !r.Via.IsValid() && r.To.Contains(ip) })
}

func (k *linux) addRoute(l *link, given kernel.Route, by maker) error {
	if given.To.Addr().Is6() {
		given.Metric = cmp.Or(given.Metric, defaultMetric6)
	}
	switch {
	case given.Source.IsValid() && !k.isLocal(given.Source):
		return unix.EINVAL
	case given.To.Addr().Is6() && !l.IPv6:
		return unix.EACCES
	case given.Via.IsValid() && !given.OnLink && !k.onLink(l, given.Via):
		return unix.ENETUNREACH
	case !l.Up:
		return unix.ENETDOWN
	}
	if !slices.ContainsFunc(k.routes, func(r *route) bool { return r.Route == given || given.To.Addr().Is6() && sameHop(r.Route, given) }) {
		k.routes = append(k.routes, &route{given, by})
	}
	k.emit(kernel.RouteSeen{Route: given})
	return nil
}

func sameHop(a, b kernel.Route) bool {
	return a.Index == b.Index && a.To == b.To && a.Via == b.Via && a.Metric == b.Metric
}

// findRoute matches as a request to delete does: what the request leaves at zero matches anything, lowest metric first.
func (k *linux) findRoute(given kernel.Route) int {
	found := -1
	for i, r := range k.routes {
		matches := r.Index == given.Index && r.To == given.To && r.Via == given.Via && r.Metric == cmp.Or(given.Metric, r.Metric) &&
			r.Protocol == cmp.Or(given.Protocol, r.Protocol) && r.Source == cmp.Or(given.Source, r.Source)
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
	k.emit(kernel.RouteGone{Route: given})
}

// preferred returns the route that a packet takes, whether or not its link has carrier.
func (k *linux) preferred(ip netip.Addr) (best kernel.Route, found bool) {
	consider := func(r kernel.Route) {
		if r.To.Contains(ip) && (!found || r.To.Bits() > best.To.Bits() || r.To.Bits() == best.To.Bits() && r.Metric < best.Metric) {
			best, found = r, true
		}
	}
	for _, l := range k.links {
		for _, a := range l.addrs {
			if l.Up {
				consider(kernel.Route{Index: l.Index, To: a.Prefix.Masked()})
			}
		}
	}
	for _, r := range k.routes {
		consider(r.Route)
	}
	return best, found
}

func (k *linux) routeTo(ip netip.Addr) (kernel.Route, error) {
	r, found := k.preferred(ip)
	switch {
	case k.isLocal(ip):
		r = kernel.Route{Index: k.links[0].Index}
	case !found:
		return r, unix.ENETUNREACH
	}
	r.To, r.Source = netip.PrefixFrom(ip, ip.BitLen()), cmp.Or(r.Source, k.byIndex(r.Index).source(model.FamilyOf(ip)))
	return r, nil
}

// source returns an address that a packet to the world can come from.
func (l *link) source(family model.Family) netip.Addr {
	for _, a := range l.addrs {
		if model.FamilyOf(a.ip()) == family && a.ip().IsGlobalUnicast() && a.usable() {
			return a.ip()
		}
	}
	return netip.Addr{}
}
