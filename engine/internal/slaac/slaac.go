// Package slaac removes what the kernel has learnt from routers, once that no longer holds. The
// kernel keeps it for as long as its lifetime says: when the cable is moved to another network,
// when the link becomes a bridge port, and when advertisements are turned off.
package slaac

import (
	"cmp"
	"net/netip"
	"time"

	"github.com/netup/netup/engine/internal/part"
	"github.com/netup/netup/internal/core/clock"
	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/list"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/observed"
	"github.com/netup/netup/internal/core/reason"
	"github.com/netup/netup/internal/core/slices"
	"github.com/netup/netup/internal/core/status"
	"github.com/netup/netup/internal/core/wire"
)

// advertPatience is how long a router that answers has to advertise the link's prefixes again.
const advertPatience = 4 * time.Second

// State belongs to one kernel link.
type State struct {
	// asked is set once a configuration has asked for SLAAC.
	asked bool
	// doubt is nil unless the link had learnt something when it last lost carrier.
	*doubt
}

type doubt struct {
	// doubted are the addresses from before the last loss of carrier, until a router has spoken.
	doubted      []kernel.Addr
	doubtedUntil clock.Instant
	// solicited counts the solicitations since then, of which the next is due at solicitAt.
	solicited int
	solicitAt clock.Instant
	// bare are the routers that have advertised no prefix since then, the first at bareSince.
	bare      []netip.Addr
	bareSince clock.Instant
	// routers are those from before that loss, until they have answered.
	routers []netip.Addr
}

// unsettled reports whether any address is still in doubt.
func (d *doubt) unsettled() bool { return d != nil && len(d.doubted) > 0 }

func learntAddrs(l *observed.Link) []kernel.Addr {
	return slices.DeleteFunc(slices.Clone(l.Addrs), func(a kernel.Addr) bool { return !a.Autoconfigured || a.Prefix.Addr().IsLinkLocalUnicast() })
}

func advertised(r kernel.Route) bool { return r.Protocol == kernel.ProtocolRA }

// CarrierLost casts doubt on all that routers have said.
func (s *State) CarrierLost(l *observed.Link) {
	d := doubt{doubted: learntAddrs(l)}
	for _, r := range l.Defaults(model.IPv6) {
		if advertised(r) {
			d.routers = append(d.routers, r.Via)
		}
	}
	if s.doubt = nil; len(d.doubted)+len(d.routers) > 0 {
		s.doubt = new(d)
	}
}

// Doubt gives a Wait while a gateway that has answered still has time to advertise. Its answer
// alone proves little, since many networks call their router fe80::1.
func (s *State) Doubt(now clock.Instant, l *observed.Link, hops part.Hops) (r part.Result) {
	if !s.unsettled() || !hops.AnyAlive(l.Defaults(model.IPv6)) {
		return r
	}
	if s.doubtedUntil = cmp.Or(s.doubtedUntil, now.Add(advertPatience)); now < s.doubtedUntil {
		r.Wait, r.Wake = part.ForAddress(reason.ConfirmingLease, "confirms its IPv6 prefix after a loss of carrier"), s.doubtedUntil
	}
	return r
}

// Solicit asks the routers of a link that has doubts, and no session of its own that asks them.
// The kernel does not, where a bond or bridge has other members but has kept its carrier.
func (s *State) Solicit(now clock.Instant, l *observed.Link) (r part.Result) {
	const most, pause = 3, time.Second
	if !s.unsettled() || s.solicited >= most || !l.LinkLocal().IsValid() {
		return r
	}
	if now >= s.solicitAt {
		r.Send = []wire.Packet{wire.RouterSolicit{Src: l.LinkLocal()}}
		s.solicited, s.solicitAt = s.solicited+1, now.Add(pause)
	}
	r.WakeAt(s.solicitAt)
	return r
}

// Listen returns what the link must hear to settle its doubts.
func (s *State) Listen(now clock.Instant) wire.Listen {
	if s.unsettled() && (s.doubtedUntil == 0 || now < s.doubtedUntil) {
		return wire.ListenRouters
	}
	return 0
}

// Advertised removes the doubted addresses, if the first prefixes that are advertised fit none of them.
func (s *State) Advertised(now clock.Instant, l *observed.Link, ad wire.RouterAdvert) (r part.Result) {
	if !s.unsettled() {
		return r
	}
	if len(ad.Prefixes) == 0 {
		s.bare, s.bareSince = list.Add(s.bare, ad.Router), cmp.Or(s.bareSince, now)
		return r
	}
	if !slices.ContainsFunc(s.doubted, func(a kernel.Addr) bool { return slices.Contains(ad.Prefixes, a.Prefix.Masked()) }) {
		r = remove(l, s.doubted, "belongs to another network")
	}
	s.doubted = nil
	return r
}

// DropUnadvertised removes the doubted addresses once every router that is not dead has advertised, and none a prefix.
func (s *State) DropUnadvertised(now clock.Instant, l *observed.Link, hops part.Hops) (r part.Result) {
	const spread = time.Second // a router may spread its options over several advertisements
	unheard := func(g kernel.Route) bool {
		return advertised(g) && !slices.Contains(s.bare, g.Via) && !hops.Of(g.Via).Dead
	}
	switch {
	case !s.unsettled() || len(s.bare) == 0 || slices.ContainsFunc(l.Defaults(model.IPv6), unheard):
	case now < s.bareSince.Add(spread):
		r.Wake = s.bareSince.Add(spread)
	default:
		r, s.doubted = remove(l, s.doubted, "belongs to another network"), nil
	}
	return r
}

// DropSilentRouters removes the routes through routers from before a loss of carrier that are dead
// while another gateway on the link answers. If none of them is left, the doubted addresses go too.
// A router's next advertisement brings all that back.
func (s *State) DropSilentRouters(l *observed.Link, hops part.Hops) (r part.Result) {
	if s.doubt == nil {
		return r
	}
	gateways := l.Defaults(model.IPv6)
	if slices.ContainsFunc(s.routers, hops.Alive) {
		s.routers = nil
	}
	if len(s.routers) == 0 || !hops.AnyAlive(gateways) {
		return r
	}
	left := slices.DeleteFunc(slices.Clone(gateways), func(g kernel.Route) bool { return !advertised(g) || !slices.Contains(s.routers, g.Via) })
	if len(left) == 0 || slices.ContainsFunc(left, func(g kernel.Route) bool { return !hops.Of(g.Via).Dead }) {
		return r
	}
	r, s.doubted = remove(l, s.doubted, "belongs to another network"), nil
	for _, route := range left {
		r.Do(part.Optional, kernel.DelRoute{Route: route})
	}
	return r
}

// Unlearn removes what a link has from routers but must not have: all on a member, what a
// configuration turns off after one that asked for it, and the routes that it ignores or wants in another table.
func (s *State) Unlearn(l *observed.Link, cfg *model.Link, member bool) (r part.Result) {
	s.Adopt(cfg)
	off := func(key string) bool {
		return member || (s.asked && slices.Contains(cfg.Sysctls, model.Sysctl{Family: model.IPv6, Key: key, Value: "0"}))
	}
	if off("accept_ra") || off("autoconf") {
		r = remove(l, learntAddrs(l), "")
	} else {
		r = dropSuperseded(l)
	}
	use := cfg.Leases[model.IPv6]
	if !cfg.Autoconfigures() {
		use = model.LeaseUse{}
	}
	if off("accept_ra") || use != (model.LeaseUse{}) {
		for _, route := range l.Routes() {
			refused := route.Via.IsValid() && (use.Table != model.TableMain || use.Ignores(model.Route{To: route.To}))
			if advertised(route) && (refused || off("accept_ra")) {
				r.DoInterrupting(!member, part.Optional, kernel.DelRoute{Route: route})
			}
		}
	}
	s.asked = s.asked && (cfg.Autoconfigures() || len(r.Steps) > 0)
	return r
}

// dropSuperseded removes each address that was made from an earlier MAC, once its prefix has one from the present MAC.
func dropSuperseded(l *observed.Link) (r part.Result) {
	learnt := learntAddrs(l)
	for _, a := range learnt {
		successor := func(b kernel.Addr) bool {
			return b.Prefix.Masked() == a.Prefix.Masked() && madeFrom(b) == l.MAC && b.Usable()
		}
		if mac := madeFrom(a); !mac.IsZero() && mac != l.MAC && slices.ContainsFunc(learnt, successor) {
			r.DoInterrupting(true, part.Optional, kernel.DelAddr{Addr: a})
		}
	}
	return r
}

// madeFrom returns the MAC in an address of the EUI-64 form, and otherwise zero.
func madeFrom(a kernel.Addr) model.MAC {
	if b := a.Prefix.Addr().As16(); b[11] == 0xff && b[12] == 0xfe {
		return model.MAC{b[8] ^ 2, b[9], b[10], b[13], b[14], b[15]}
	}
	return model.MAC{}
}

// Adopt notes a configuration that the link has had.
func (s *State) Adopt(cfg *model.Link) { s.asked = s.asked || cfg.Autoconfigures() }

// remove takes addresses away with the routes of their prefixes, which outlive them. why, unless empty, is logged.
func remove(l *observed.Link, addrs []kernel.Addr, why string) (r part.Result) {
	var prefixes []netip.Prefix
	for _, a := range addrs {
		if have, present := l.Addr(a); present {
			r.DoInterrupting(true, part.Optional, kernel.DelAddr{Addr: have})
			if prefixes = append(prefixes, a.Prefix.Masked()); why != "" {
				r.Say(status.LevelWarning, "removed "+a.Prefix.String()+", which "+why)
			}
		}
	}
	for _, route := range l.Subnets {
		static := func(a kernel.Addr) bool { return !a.Autoconfigured && observed.Subnet(a) == route.To }
		if slices.Contains(prefixes, route.To) && !slices.ContainsFunc(l.Addrs, static) {
			r.DoInterrupting(true, part.Optional, kernel.DelRoute{Route: route})
		}
	}
	return r
}
