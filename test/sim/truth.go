package sim

import (
	"cmp"
	"net/netip"
	"slices"
	"time"

	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/wire"
	"github.com/netup/netup/internal/core/world"
)

// This file holds the online rule once more, from what the model knows to be true.

func (l *link) noteAnswer(packet wire.Packet) {
	var from netip.Addr
	switch p := packet.(type) {
	case wire.ARP:
		from = p.SenderIP
	case wire.NeighbourAdvert:
		from = p.Target
	case wire.RouterAdvert:
		if p.Unicast {
			from = p.Router
		}
	default:
		return
	}
	if l.answered == nil {
		l.answered = map[netip.Addr]bool{}
	}
	l.answered[from] = true
}

// carries reports whether a link and all that it stands on carry traffic, and will go on doing so.
func (k *linux) carries(l *link) bool {
	switch {
	case !l.Carrier:
		return false
	case l.Kind == "vlan":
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
		case r.To != f.Default() || r.Table != kernel.TableMain || r.Type != kernel.Unicast || on != nil && r.Index != on.Index:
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

// leaves reports whether netup has had proof of a route, and a packet on it really gets through.
func (s *run) leaves(r kernel.Route) bool {
	k := s.kernel
	l := k.byIndex(r.Index)
	if !k.carries(l) || !l.source(model.FamilyOf(r.Via)).IsValid() || !l.answered[r.Via] && !l.NoARP || s.firstUpHookRuns(l) {
		return false
	}
	seg := k.reach(l)
	return seg != nil && seg.routes(r.Via)
}

func (s *run) firstUpHookRuns(l *link) bool {
	return !s.daemon.everOnline && s.daemon.upHooks[l.Name] > 0 && !s.daemon.wentUp[l.Name] && s.configured == s.daemon.started
}

// routed returns a link by which the kernel's preferred default route works. IPv4 takes the first
// among equals, and IPv6 one that it can reach.
func (s *run) routed() *link {
	v4 := s.kernel.defaults(model.IPv4, nil)
	for _, r := range append(v4[:min(len(v4), 1)], s.kernel.defaults(model.IPv6, nil)...) {
		if s.leaves(r) {
			return s.kernel.byIndex(r.Index)
		}
	}
	return nil
}

// usable reports whether a link works in at least one family.
func (s *run) usable(l *link) bool {
	if l == nil || !s.kernel.carries(l) || s.firstUpHookRuns(l) {
		return false
	}
	return slices.ContainsFunc([]model.Family{model.IPv4, model.IPv6}, func(f model.Family) bool {
		routes := s.kernel.defaults(f, l)
		return l.source(f).IsValid() && (len(routes) == 0 || slices.ContainsFunc(routes, s.leaves))
	})
}

// checkOnline runs whenever the engine has seen all events and has nothing left to do.
func (d *daemon) checkOnline() {
	config, was := d.Configs[d.applied], d.online
	d.online, _ = d.engine.Online()
	named := !config.EveryNIC && slices.ContainsFunc(config.Links, func(w Want) bool { return d.usable(d.kernel.byName(w.Name)) })
	if !named {
		d.namedSince = 0
	} else if d.namedSince == 0 {
		d.namedSince = d.now
	}
	by := d.routed()
	if !d.online || by != nil || named {
		d.darkSince = 0
	}
	if !d.online {
		return
	}
	if by == nil && !named && (!was || !d.failingOver()) {
		d.fail(Truthful, "online, but no default route works and no named link is usable")
	}
	// A restarted daemon need not sit out the graces again.
	if !was && !d.resumed && len(d.heldDown) == 0 {
		if by == nil && d.now.Sub(d.namedSince) < time.Minute && slices.ContainsFunc(config.Links, d.mayRoute) {
			d.fail(Truthful, "online without a default route that works, though one may still come")
		}
		for _, w := range config.Links {
			if l := d.kernel.byName(w.Name); w.addressed() && !w.Hotplug && !d.usable(l) && d.now.Sub(d.started) < d.grace(config, w) {
				d.fail(Truthful, "online, but %s is not usable and its grace is not over", w.Name)
			}
		}
	}
	if !was && by != nil {
		d.checkDNS(by)
	}
	d.everOnline = true
}

// failingOver reports whether netup still has time to find out that traffic has moved to a NIC whose
// switch port drops it. Only the gateway's silence shows that.
func (d *daemon) failingOver() bool {
	const limit = 4 * time.Second
	d.darkSince = max(cmp.Or(d.darkSince, d.now), d.stalledUntil)
	return d.now.Sub(d.darkSince) < limit && slices.ContainsFunc(d.kernel.links, func(l *link) bool {
		return d.kernel.carries(l) && d.kernel.nics(l) > 0 && l.nic == nil && len(l.answered) > 0
	})
}

func (s *run) mayRoute(w Want) bool {
	l := s.kernel.byName(w.Name)
	routerless := w.Segment.DHCP == WithoutRouter && s.records[w.Name].DHCP4 != nil
	return w.Gateway && (w.V4 == Static || w.V6 == Static) || w.V4 == DHCP && !routerless && (l == nil || !l.source(model.IPv4).IsValid())
}

// grace returns the least time for which a required link that is not usable holds the machine back.
func (s *run) grace(c Config, w Want) time.Duration {
	switch l := s.kernel.byName(w.Name); {
	case !s.hasDevice(c, w):
		return 6 * time.Minute
	case l == nil || !s.kernel.carries(l):
		return 30 * time.Second
	}
	return 90 * time.Second
}

func (s *run) hasDevice(c Config, w Want) bool {
	return c.hasDevice(w, func(name string) bool { return s.kernel.byName(name) != nil })
}

// checkDNS wants the name server that came with the lease of the link's default route.
func (d *daemon) checkDNS(l *link) {
	for _, r := range d.kernel.defaults(model.IPv4, l) {
		if r.Protocol != kernel.ProtocolDHCP || !d.leaves(r) || d.configured != d.started || len(d.former)+len(d.heldDown) > 0 {
			continue
		}
		server := Segment{ID: r.Source.As4()[2]}.Host4(dnsHost).Addr()
		if !slices.ContainsFunc(d.published.DNS, func(dns world.LinkDNS) bool { return slices.Contains(dns.Servers, server) }) {
			d.fail(Truthful, "online by %s, but its name server %s is not published", l.Name, server)
		}
	}
}

// checkChange runs before each change that netup asks of the kernel.
func (d *daemon) checkChange(l *link, change kernel.Change) {
	name, harmless := changed(l, change), false
	switch c := change.(type) {
	case kernel.AddNeighbour:
		harmless = true
	case kernel.SetSysctl:
		harmless = l != nil && l.sysctl(c.Family, c.Key, "") == c.Value || c.Key == "optimistic_dad" || c.Key == "use_optimistic"
	case kernel.AddAddr:
		harmless = l != nil && l.findAddr(c.Addr.Prefix) != nil && c.Addr.Valid != kernel.Forever
	case kernel.AddRoute:
		harmless = c.Lifetime > 0 && d.kernel.findRoute(c.Route) >= 0
	}
	if !harmless {
		if d.lastChange = d.now; d.converged {
			d.fail(Rests, "%s: %s", name, change)
		}
	}
	if l != nil && !d.kernel.owned(l, change) {
		d.fail(Owns, "%s: %s", name, change)
	}
}

// elsewhere reports a SLAAC address that does not fit the network which the link leads to.
func (k *linux) elsewhere(l *link, ip netip.Addr) bool {
	seg := k.reach(l)
	return ip.IsGlobalUnicast() && (seg == nil || !seg.Host6(0).Contains(ip))
}

// owned reports whether a change is to something of netup's. A NIC is not until udev has finished.
func (k *linux) owned(l *link, change kernel.Change) bool {
	switch c := change.(type) {
	case kernel.Delete:
		return !l.foreign && l.nic == nil
	case kernel.DelAddr:
		a := l.findAddr(c.Addr.Prefix)
		return a == nil || a.maker == byNetup || a.maker == byKernel && k.elsewhere(l, a.ip())
	case kernel.DelRoute:
		i := k.findRoute(c.Route)
		// A router that seems silent may give way to a gateway on the same link that has answered.
		replaced := c.Route.Protocol == kernel.ProtocolRA && slices.ContainsFunc(k.routes, func(r *route) bool {
			return r.Index == l.Index && r.To == c.Route.To && r.Via != c.Route.Via && l.answered[r.Via]
		})
		return i < 0 || k.routes[i].maker == byNetup || replaced
	}
	return !l.foreign && l.named
}
