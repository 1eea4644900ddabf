package sim

import (
	"net/netip"
	"time"

	"github.com/netup/netup/internal/core/clock"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/wire"
)

// routerLifetime is what routers advertise, every advertInterval.
const routerLifetime, advertInterval = time.Hour, 10 * time.Minute

// gateway is a router of a segment.
type gateway struct {
	v4, v6, linkLocal netip.Addr
	mac               model.MAC
	deaf, noARP       bool
	// dead has held, or not, since then.
	dead  bool
	since clock.Instant
}

func newGateways(s Segment) (gateways []*gateway) {
	for _, host := range []byte{GatewayHost, secondHost}[:1+bit(s.Second)] {
		g := &gateway{v4: s.Host4(host).Addr(), v6: s.Host6(host).Addr(), mac: model.MAC{0x0a, 0, 0, 0, host, s.ID}}
		if s.Router != NoRouter {
			g.linkLocal = netip.AddrFrom16([16]byte{0xfe, 0x80, 15: host})
		}
		gateways = append(gateways, g)
	}
	gateways[0].dead, gateways[0].deaf, gateways[0].noARP = s.Dead, s.Deaf, s.NoARP
	return gateways
}

// setGateways kills or revives the first gateway of each segment. One that is Dead from the start stays so.
func (f *fabric) setGateways(now clock.Instant, alive bool) {
	for _, seg := range f.segments {
		if g := seg.gateways[0]; !seg.Dead && g.dead == alive {
			g.dead, g.since = !alive, now
		}
	}
}

// gateway returns the one with that address, or nil.
func (s *segment) gateway(ip netip.Addr) *gateway {
	for _, g := range s.gateways {
		if ip.IsValid() && (ip == g.v4 || ip == g.v6 || ip == g.linkLocal) {
			return g
		}
	}
	return nil
}

// forwarding returns the gateway with that address if it passes packets of the address's family.
func (s *segment) forwarding(ip netip.Addr) *gateway {
	if g := s.gateway(ip); g != nil && !g.dead && (!g.deaf || ip.Is4()) {
		return g
	}
	return nil
}

// answering returns the gateway that answers a request for that address, or nil.
func (s *segment) answering(ip netip.Addr) *gateway {
	if g := s.forwarding(ip); g != nil && (!g.noARP || ip.Is6()) {
		return g
	}
	return nil
}

// routers returns the gateways that advertise.
func (s *segment) routers() (routers []*gateway) {
	for _, g := range s.gateways {
		if !g.dead && g.linkLocal.IsValid() {
			routers = append(routers, g)
		}
	}
	return routers
}

func (s *segment) advert(g *gateway, unicast bool) wire.RouterAdvert {
	ad := wire.RouterAdvert{
		Router: g.linkLocal, RouterMAC: g.mac, Unicast: unicast, Lifetime: routerLifetime, Managed: s.Router == Managed,
		Servers: []wire.Expiring[netip.Addr]{{Value: s.Host6(dnsHost).Addr(), Lifetime: routerLifetime}},
	}
	if s.Router == SLAAC {
		ad.Prefixes = []netip.Prefix{s.Host6(0)}
	}
	return ad
}

// survives reports whether that many frames in a row escape the segment's Loss.
func (s *run) survives(seg *segment, frames int) bool {
	for range frames {
		if seg.Loss > 0 && s.dice.Float64() < seg.Loss {
			return false
		}
	}
	return true
}

func (s *run) advertiseRegularly() {
	s.after(advertInterval, func() {
		s.advertise()
		s.advertiseRegularly()
	})
}

// advertise has every router speak unasked.
func (s *run) advertise() {
	for _, l := range s.kernel.links {
		seg := s.kernel.reach(l)
		if seg == nil {
			continue
		}
		for _, g := range seg.routers() {
			if s.survives(seg, 1) {
				s.deliver(l, seg, l.MAC, roundTrip, wire.ListenRouters, seg.advert(g, false))
			}
		}
	}
}
