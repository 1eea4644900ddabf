package engine

import (
	"cmp"
	"slices"

	"github.com/netup/netup/client"
	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/wire"
)

// The kernel keeps what routers advertised across a loss of carrier, and goes on using it for as
// long as a day, also when the cable now leads to another network.

// routerPatience is how many solicitations a router may miss before another replaces it.
const routerPatience = 3

// slaacAddrs returns the addresses that the kernel made from advertisements.
func (d *device) slaacAddrs() []kernel.Addr {
	return slices.DeleteFunc(slices.Clone(d.Addrs), func(a kernel.Addr) bool {
		owned := slices.ContainsFunc(d.addrs, func(o ownedAddr) bool { return o.Prefix == a.Prefix })
		return owned || !a.Prefix.Addr().Is6() || a.Prefix.Bits() != 64 || a.Valid == kernel.Forever
	})
}

// doubtsPrefixes reports whether a router that has answered still has time to advertise. Its answer
// alone proves little, since many networks call their router fe80::1.
func (e *Engine) doubtsPrefixes(d *device) bool {
	if len(d.doubted) == 0 || !d.gatewayAnswered(model.IPv6) {
		return false
	}
	d.doubtedUntil = cmp.Or(d.doubtedUntil, e.now.Add(detailPatience))
	if e.now >= d.doubtedUntil {
		return false
	}
	d.node.wakeAt(d.doubtedUntil)
	return true
}

// dropOldPrefixes removes the addresses from before a loss of carrier, if the first prefixes that
// are advertised afterwards fit none of them.
func (e *Engine) dropOldPrefixes(d *device, ad wire.RouterAdvert) {
	if len(ad.Prefixes) == 0 || d.routers.machine == nil {
		return
	}
	old := d.doubted
	d.doubted = nil
	if slices.ContainsFunc(old, func(a kernel.Addr) bool { return slices.Contains(ad.Prefixes, a.Prefix.Masked()) }) {
		return
	}
	for _, a := range old {
		if have, present := d.Addr(a); present && e.should(d.node, kernel.DelAddr{Addr: have}) {
			e.say(client.LevelWarning, d.node.label(), "removed "+a.Prefix.String()+", which belongs to another network")
		}
	}
}

// dropSilentRouters removes the route through a router that is silent while another gateway on the link
// answers. Its next advertisement brings the route back.
func (e *Engine) dropSilentRouters(d *device) {
	if !d.engaged || !d.gatewayAnswered(model.IPv6) {
		return
	}
	for _, r := range slices.Clone(d.Routes) {
		if p := d.probeOf(r.Via); advertised(r) && p != nil && !d.proven(r.Via) && p.sent >= routerPatience {
			e.should(d.node, kernel.DelRoute{Route: r})
		}
	}
}

func advertised(r kernel.Route) bool {
	return r.Protocol == kernel.ProtocolRA && r.To == model.IPv6.Default()
}
