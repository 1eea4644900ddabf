package sim

import (
	"net/netip"
	"slices"
	"strconv"
	"time"

	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/wire"
)

const (
	dadTime      = 1500 * time.Millisecond
	slaacSeconds = 24 * 60 * 60
)

// runIPv6 gives a link with carrier its link-local address, and checks the addresses that are tentative.
func (k *linux) runIPv6(l *link) {
	if !l.Carrier || !l.IPv6 || l.Loopback {
		return
	}
	bonded := l.Master != 0 && k.byIndex(l.Master).Kind == "bond"
	if !bonded && !slices.ContainsFunc(l.addrs, func(a *addr) bool { return a.Scope == model.ScopeLink && a.ip().Is6() }) {
		k.autoconfigure(l, netip.AddrFrom16([16]byte{0xfe, 0x80}), model.ScopeLink)
	}
	for _, a := range l.addrs {
		if a.Tentative && !a.checking {
			a.checking = true
			k.after(dadTime, func() { k.finishDAD(l, a) })
		}
	}
}

func (k *linux) finishDAD(l *link, a *addr) {
	if a.checking = false; !l.Carrier || !slices.Contains(l.addrs, a) {
		return
	}
	a.Tentative, a.Optimistic = false, false
	k.emit(kernel.AddrSeen{Addr: a.at(k.now)})
	if a.Scope == model.ScopeLink && l.acceptsRA() {
		k.solicit(l)
	}
}

// autoconfigure adds an address that is made from the MAC.
func (k *linux) autoconfigure(l *link, network netip.Addr, scope model.Scope) {
	b := network.As16()
	copy(b[8:], []byte{l.MAC[0] ^ 2, l.MAC[1], l.MAC[2], 0xff, 0xfe, l.MAC[3], l.MAC[4], l.MAC[5]})
	a := permanent(netip.PrefixFrom(netip.AddrFrom16(b), 64), scope)
	if scope == model.ScopeGlobal {
		a.Valid, a.Preferred = slaacSeconds, slaacSeconds
	}
	if a.Optimistic = true; l.findAddr(a.Prefix) == nil || scope == model.ScopeGlobal {
		_ = k.addAddr(l, a, byKernel) // IPv6 is on
	}
}

func (l *link) acceptsRA() bool { return l.IPv6 && l.sysctl(model.IPv6, "accept_ra", "1") != "0" }

func (k *linux) routerRoute(l *link, router netip.Addr) int {
	return slices.IndexFunc(k.routes, func(r *route) bool { return r.Index == l.Index && r.Via == router && r.maker == byKernel })
}

func (k *linux) knowsRouter(l *link, router netip.Addr) bool { return k.routerRoute(l, router) >= 0 }

func (k *linux) hearRouter(l *link, ad wire.RouterAdvert) {
	if !l.acceptsRA() {
		return
	}
	if i := k.routerRoute(l, ad.Router); i >= 0 {
		k.setLifetime(k.routes[i], ad.Lifetime)
		k.announce(k.routes[i])
	} else {
		metric, _ := strconv.Atoi(l.sysctl(model.IPv6, "ra_defrtr_metric", "0"))
		r := kernel.Route{Index: l.Index, To: model.IPv6.Default(), Via: ad.Router, Table: l.Table, Metric: uint32(metric), Protocol: kernel.ProtocolRA}
		_ = k.addRouteFor(l, r, byKernel, ad.Lifetime) // the link is up
	}
	k.overhear(l, ad.Router, ad.RouterMAC)
	if len(ad.Prefixes) > 0 && l.sysctl(model.IPv6, "autoconf", "1") != "0" {
		k.autoconfigure(l, ad.Prefixes[0].Addr(), model.ScopeGlobal)
		k.runIPv6(l)
	}
}

func (k *linux) flushIPv6(l *link) {
	k.flushRoutes(l, model.IPv6)
	for _, a := range slices.Clone(l.addrs) {
		if a.ip().Is6() {
			k.dropAddr(l, a)
		}
	}
}
