package sim

import (
	"cmp"
	"net/netip"
	"slices"
	"time"

	"github.com/netup/netup/internal/core/clock"
	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/wire"
	"github.com/netup/netup/internal/core/world"
)

// This file holds netup's verdict against the packets of forward.go.

// The graces of docs/online.md.
const (
	deviceGrace, carrierGrace, otherGrace = 6 * time.Minute, 30 * time.Second, 90 * time.Second
	familyGrace, isolatedGrace            = 20 * time.Second, time.Minute
)

const (
	// noticeLimit is the time that netup has to notice a fault that only a gateway's silence shows, once it has cause to ask.
	noticeLimit = 3 * time.Second
	// memberLimit is the same for a bond or bridge whose traffic has moved to a port that drops it.
	memberLimit = 4 * time.Second
)

// noteAnswer keeps only answers to a request. An announcement does not show that this host is heard.
func (l *link) noteAnswer(now clock.Instant, packet wire.Packet) {
	var from netip.Addr
	var answers bool
	switch p := packet.(type) {
	case wire.ARP:
		from, answers = p.SenderIP, p.Reply && p.Unicast
	case wire.NeighbourAdvert:
		from, answers = p.Target, p.Solicited
	case wire.RouterAdvert:
		from, answers = p.Router, p.Unicast
	}
	if !answers {
		return
	}
	if l.answered == nil {
		l.answered = map[netip.Addr]clock.Instant{}
	}
	l.answered[from] = now
}

// proven reports whether the host has had a sign since carrier came that a next hop hears it, or needs none.
func (l *link) proven(hop netip.Addr) bool {
	n := l.neighbours[hop]
	return l.NoARP || l.answered[hop] != 0 || slices.Contains(l.fetchedBy, hop) || n != nil && (n.permanent || n.confirmed != 0)
}

// carries reports whether a link and all that it stands on carry traffic, and will go on doing so.
func (k *linux) carries(l *link) bool {
	switch {
	case !l.Carrier:
		return false
	case l.Parent != 0:
		return k.carries(k.byIndex(l.Parent))
	case l.Kind == "bond" || l.Kind == "bridge":
		return slices.ContainsFunc(k.links, func(m *link) bool { return m.Master == l.Index && m.membership.settled && !m.foreign && k.carries(m) })
	}
	return true
}

// defaults returns the default routes of a family that share the lowest metric, on one link or with nil on all.
func (k *linux) defaults(f model.Family, on *link) (best []kernel.Route) {
	for _, r := range k.routes {
		switch {
		case r.To != f.Default() || r.Table != model.TableMain || r.Type != model.Unicast || on != nil && r.Index != on.Index:
		case len(best) == 0 || r.Metric < best[0].Metric:
			best = []kernel.Route{r.Route}
		case r.Metric == best[0].Metric:
			best = append(best, r.Route)
		}
	}
	return best
}

// nics counts the NICs below a link.
func (k *linux) nics(l *link) (count int) {
	for _, lower := range k.links {
		if lower.Master == l.Index || lower.Index == l.Parent {
			count += k.nics(lower)
		}
	}
	return count + bit(l.nic != nil)
}

func (s *run) firstUpHookRuns(l *link) bool {
	return !s.daemon.everOnline && s.daemon.upHooks[l.Name] > 0 && !s.daemon.wentUp[l.Name] && s.configured == s.daemon.started
}

// gatewaysOf returns a link's default routes in all tables. Those of a VRF are not the machine's.
func (k *linux) gatewaysOf(l *link, f model.Family) (routes []kernel.Route) {
	for _, r := range k.routes {
		if r.Index == l.Index && r.To == f.Default() && l.Table == 0 {
			routes = append(routes, r.Route)
		}
	}
	return routes
}

// usableIn reports whether a link has an address in that family, and a gateway that works if it has any.
func (s *run) usableIn(l *link, f model.Family) bool {
	// A static address does not depend on a router that has advertised, and is out of reach now.
	static := slices.ContainsFunc(l.addrs, func(a *addr) bool { return a.maker == byNetup && a.ip().Is6() && a.Valid == kernel.Forever })
	routes := slices.DeleteFunc(s.kernel.gatewaysOf(l, f), func(r kernel.Route) bool {
		return static && r.Protocol == kernel.ProtocolRA && !s.kernel.wouldDeliver(r)
	})
	return l.source(f).IsValid() && (len(routes) == 0 || slices.ContainsFunc(routes, s.kernel.wouldDeliver))
}

// usable reports whether a link works in at least one family.
func (s *run) usable(l *link) bool {
	return l != nil && s.kernel.carries(l) && !s.firstUpHookRuns(l) && (s.usableIn(l, model.IPv4) || s.usableIn(l, model.IPv6))
}

// seemsUsable is usable, but for a gateway whose fault is excused.
func (s *run) seemsUsable(l *link, excused func(kernel.Route) bool) bool {
	return s.usable(l) || l != nil && slices.ContainsFunc(families, func(f model.Family) bool {
		return slices.ContainsFunc(s.kernel.gatewaysOf(l, f), excused)
	})
}

// wayOut returns a link by which a packet to the world leaves, in either family, or nil. Each next hop
// that the kernel may choose must be proven, and must work unless it is excused.
func (s *run) wayOut(excused func(kernel.Route) bool) *link {
	k := s.kernel
	for _, to := range farHosts {
		hops := k.paths(to).Hops
		if len(hops) > 0 && !slices.ContainsFunc(hops, func(hop kernel.Route) bool {
			l := k.byIndex(hop.Index)
			return !l.proven(hop.Via) || s.firstUpHookRuns(l) || !k.delivers(hop, to) && !excused(hop)
		}) {
			return k.byIndex(hops[0].Index)
		}
	}
	return nil
}

// deadGateway returns the gateway of a next hop, if its death is the fault: one that no event shows.
func (k *linux) deadGateway(hop kernel.Route) *gateway {
	l := k.byIndex(hop.Index)
	if seg := k.reach(l); seg != nil && k.carries(l) && l.proven(hop.Via) {
		if g := seg.gateway(hop.Via); g != nil && g.dead {
			return g
		}
	}
	return nil
}

// justDied is the only excuse at the moment when netup says "online".
func (s *run) justDied(hop kernel.Route) bool {
	g := s.kernel.deadGateway(hop)
	return g != nil && s.now.Sub(g.since) <= noticeLimit
}

// unnoticed excuses a machine that stays online. It need not ask a gateway that has answered, until
// the kernel's neighbour entry fails or a bond or bridge moves its traffic.
func (d *daemon) unnoticed(hop kernel.Route) bool {
	k := d.kernel
	l := k.byIndex(hop.Index)
	if k.deadGateway(hop) != nil {
		n := l.neighbours[hop.Via]
		return n == nil || n.failed == 0 || d.now.Sub(max(n.failed, d.stalledUntil)) <= noticeLimit
	}
	return l.nic == nil && k.carries(l) && k.nics(l) > 0 && d.now.Sub(max(d.darkSince, d.stalledUntil)) < memberLimit
}

// checkOnline runs whenever the engine has seen all events and has nothing left to do.
func (d *daemon) checkOnline() {
	config, was := d.Configs[d.applied], d.online
	d.online, _ = d.engine.Online()
	named := !config.EveryNIC && slices.ContainsFunc(config.Links, func(w Want) bool { return d.seemsUsable(d.kernel.byName(w.Name), d.justDied) })
	if !named {
		d.namedSince = 0
	} else if d.namedSince == 0 {
		d.namedSince = d.now
	}
	if !d.online {
		d.darkSince = 0
		return
	}
	by := d.wayOut(d.justDied)
	if by != nil {
		// A route that an edit or "netup down" is about to remove was not lost.
		d.darkSince, d.wasRouted = 0, d.wasRouted || len(d.former)+len(d.heldDown) == 0
	} else if d.darkSince = cmp.Or(d.darkSince, d.now); !was || d.wayOut(d.unnoticed) == nil {
		d.checkWaiver("online", !was)
	}
	// The graces hold back the first signal, and the first after a reload. They are not sat out again after an outage or a restart.
	if (!d.everOnline || d.reloaded && !was) && !d.resumed {
		diedInSilence := func(r kernel.Route) bool { return d.kernel.deadGateway(r) != nil }
		for _, w := range config.Links {
			lackedBefore := slices.ContainsFunc(d.missing, func(m Want) bool { return m.Name == w.Name })
			if d.required(config, w) && !lackedBefore && !d.seemsUsable(d.kernel.byName(w.Name), diedInSilence) && d.now.Sub(d.started) < d.grace(config, w) {
				d.fail(Truthful, "online, but %s is not usable and its grace is not over", w.Name)
			}
		}
	}
	if !was && by != nil {
		d.checkDNS(by)
	}
	d.everOnline, d.reloaded = true, false
}

// checkWaiver is for a machine that is called online though no packet leaves. Only an isolated network may be.
func (d *daemon) checkWaiver(claim string, fresh bool) {
	config := d.Configs[d.applied]
	mayCome := slices.ContainsFunc(config.Links, func(w Want) bool { return d.mayRoute(w) && !d.held(config, w) }) ||
		slices.ContainsFunc(d.kernel.routes, func(r *route) bool { return r.To.Bits() == 0 && r.Via.IsValid() && r.maker == byOthers })
	switch {
	case d.namedSince == 0:
		d.fail(Truthful, "%s, but no packet leaves and no named link is usable: %s", claim, d.describePaths())
	case d.wasRouted:
		d.fail(Truthful, "%s, but the way out has gone: %s", claim, d.describePaths())
	case fresh && d.routeHooks > 0:
		d.fail(Truthful, "%s without a way out, while a hook that adds a route runs", claim)
	case fresh && !d.resumed && mayCome && d.now.Sub(d.namedSince) < isolatedGrace:
		d.fail(Truthful, "%s without a way out, though one may still come: %s", claim, d.describePaths())
	}
}

// required reports whether the signal has to wait for a link.
func (s *run) required(c Config, w Want) bool { return w.addressed() && !w.Hotplug && !s.held(c, w) }

// held reports whether "netup down" has taken a link, or one that it stands on.
func (s *run) held(c Config, w Want) bool {
	return slices.Contains(s.heldDown, w.Name) ||
		slices.ContainsFunc(append([]string{w.Parent, w.VRF}, w.Members...), func(name string) bool { return name != "" && s.held(c, c.link(name)) })
}

func (s *run) mayRoute(w Want) bool {
	l := s.kernel.byName(w.Name)
	routerless := w.Segment.DHCP == WithoutRouter && s.records[w.Name].DHCP4 != nil
	if w.VRF != "" {
		return false
	}
	return w.Gateway && (w.V4 == Static || w.V6 == Static) || w.V4 == DHCP && !routerless && (l == nil || !l.source(model.IPv4).IsValid())
}

// grace returns the least time for which a required link that is not usable holds the machine back.
func (s *run) grace(c Config, w Want) time.Duration {
	switch l := s.kernel.byName(w.Name); {
	case !s.hasDevice(c, w):
		return deviceGrace
	case l == nil || !s.kernel.carries(l):
		return carrierGrace
	}
	return otherGrace
}

func (s *run) hasDevice(c Config, w Want) bool {
	return c.hasDevice(w, func(name string) bool { return s.kernel.byName(name) != nil })
}

// checkDNS wants the name server that came with the lease of the link's default route.
func (d *daemon) checkDNS(l *link) {
	for _, r := range d.kernel.defaults(model.IPv4, l) {
		if r.Protocol != kernel.ProtocolDHCP || !d.kernel.wouldDeliver(r) || !l.proven(r.Via) || d.configured != d.started || len(d.former) > 0 {
			continue
		}
		server := Segment{ID: r.Source.As4()[2]}.Host4(dnsHost).Addr()
		if !slices.ContainsFunc(d.published.DNS, func(dns world.LinkDNS) bool { return slices.Contains(dns.Servers, server) }) {
			d.fail(Truthful, "online by %s, but its name server %s is not published", l.Name, server)
		}
	}
}
