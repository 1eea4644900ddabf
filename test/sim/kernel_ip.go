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

type addr struct {
	kernel.Addr
	maker maker
	// set is when its lifetimes were given. checking is set once duplicate detection has begun.
	set      clock.Instant
	checking bool
}

func (a *addr) ip() netip.Addr { return a.Prefix.Addr() }
func (a *addr) usable() bool   { return !a.Tentative || a.Optimistic }

func (a *addr) subnet() netip.Prefix {
	return netip.PrefixFrom(cmp.Or(a.Peer, a.ip()), a.Prefix.Bits()).Masked()
}

// onSubnet returns the link's first address in that subnet, or nil.
func (l *link) onSubnet(subnet netip.Prefix) *addr {
	if i := slices.IndexFunc(l.addrs, func(a *addr) bool { return a.subnet() == subnet }); i >= 0 {
		return l.addrs[i]
	}
	return nil
}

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
		a.Optimistic = a.Tentative && given.Optimistic && l.Carrier && l.sysctl(model.IPv6, "optimistic_dad", "0") != "0"
		a.Secondary, a.Autoconfigured = !v6 && l.onSubnet(a.subnet()) != nil, by == byKernel && given.Valid != kernel.Forever
		l.addrs = append(l.addrs, a)
		defer k.addSubnet(l, a)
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
	k.dropSubnet(l, a)
	if a.ip().Is6() {
		return
	}
	if next := l.onSubnet(a.subnet()); next != nil && !a.Secondary {
		next.Secondary = false
		k.emit(kernel.AddrSeen{Addr: next.at(k.now)})
		k.addSubnet(l, next)
	}
	if !k.isLocal(a.ip()) {
		k.routes = slices.DeleteFunc(k.routes, func(r *route) bool { return r.Source == a.ip() })
	}
	if !slices.ContainsFunc(l.addrs, func(a *addr) bool { return a.ip().Is4() }) {
		k.flushRoutes(l, model.IPv4)
	}
}

func (k *linux) addLoopbackAddresses(lo *link) {
	for _, p := range []string{"127.0.0.1/8", "::1/128"} {
		_ = k.addAddr(lo, permanent(netip.MustParsePrefix(p), model.ScopeHost), byKernel) // ::1 fails without IPv6
	}
}

func permanent(p netip.Prefix, scope model.Scope) kernel.Addr {
	return kernel.Addr{Prefix: p, Scope: scope, Valid: kernel.Forever, Preferred: kernel.Forever}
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
