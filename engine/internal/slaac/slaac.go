// Package slaac removes what the kernel has learnt from routers, once that no longer holds. The
// kernel keeps it across a loss of carrier, for as long as a day, also when the cable now leads
// to another network.
package slaac

import (
	"cmp"
	"net/netip"
	"slices"
	"time"

	"github.com/netup/netup/engine/internal/part"
	"github.com/netup/netup/internal/core/clock"
	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/observed"
	"github.com/netup/netup/internal/core/reason"
	"github.com/netup/netup/internal/core/status"
	"github.com/netup/netup/internal/core/wire"
)

const (
	// advertPatience is how long a router that answers has to advertise the link's prefixes again.
	advertPatience = 4 * time.Second
	// routerPatience is how many solicitations a router may miss before another replaces it.
	routerPatience = 3
)

// State belongs to one kernel link.
type State struct {
	// doubted are the addresses from before the last loss of carrier, until a router has spoken.
	doubted      []kernel.Addr
	doubtedUntil clock.Instant
}

// CarrierLost casts doubt on the addresses that the kernel made. owned are netup's own.
func (s *State) CarrierLost(l *observed.Link, owned []netip.Prefix) {
	s.doubtedUntil = 0
	s.doubted = slices.DeleteFunc(slices.Clone(l.Addrs), func(a kernel.Addr) bool {
		return slices.Contains(owned, a.Prefix) || !a.Prefix.Addr().Is6() || a.Prefix.Bits() != 64 || a.Valid == kernel.Forever
	})
}

// Doubt gives a Wait while a router that has answered still has time to advertise. Its answer
// alone proves little, since many networks call their router fe80::1.
func (s *State) Doubt(now clock.Instant, l *observed.Link, hops part.Hops) (r part.Result) {
	if len(s.doubted) == 0 || !hops.AnyAlive(l.Defaults(model.IPv6)) {
		return r
	}
	if s.doubtedUntil = cmp.Or(s.doubtedUntil, now.Add(advertPatience)); now < s.doubtedUntil {
		r.Wait, r.Wake = part.ForAddress(reason.ConfirmingLease, "confirms its IPv6 prefix after a loss of carrier"), s.doubtedUntil
	}
	return r
}

// Advertised removes the doubted addresses, if the first prefixes that are advertised fit none of them.
func (s *State) Advertised(l *observed.Link, ad wire.RouterAdvert) (r part.Result) {
	if len(ad.Prefixes) == 0 {
		return r
	}
	old := s.doubted
	s.doubted = nil
	if slices.ContainsFunc(old, func(a kernel.Addr) bool { return slices.Contains(ad.Prefixes, a.Prefix.Masked()) }) {
		return r
	}
	for _, a := range old {
		if have, present := l.Addr(a); present {
			r.Do(part.Optional, kernel.DelAddr{Addr: have})
			r.Say(status.LevelWarning, "removed "+a.Prefix.String()+", which belongs to another network")
		}
	}
	return r
}

// DropSilentRouters removes the route through a router that is silent while another gateway on
// the link answers. The router's next advertisement brings the route back.
func DropSilentRouters(l *observed.Link, hops part.Hops) (r part.Result) {
	routes := l.Defaults(model.IPv6)
	if !hops.AnyAlive(routes) {
		return r
	}
	for _, route := range routes {
		if route.Protocol == kernel.ProtocolRA && !hops.Alive(route.Via) && hops.Of(route.Via).Asked >= routerPatience {
			r.Do(part.Optional, kernel.DelRoute{Route: route})
		}
	}
	return r
}
