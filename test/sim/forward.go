package sim

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"

	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/model"
)

// This file is the simulation's truth: it carries a packet through the model and back.
// It knows nothing of netup: not its configuration, its records, or what it has heard.

var (
	families = []model.Family{model.IPv4, model.IPv6}
	// farHosts lie behind every gateway, one for each family.
	farHosts = []netip.Addr{netip.MustParseAddr("203.0.113.1"), netip.MustParseAddr("2001:db8:ffff::1")}
)

// getsThrough reports whether a connection succeeds, whichever next hop the kernel chooses.
func (k *linux) getsThrough(to netip.Addr) bool {
	hops := k.paths(to).Hops
	return len(hops) > 0 && !slices.ContainsFunc(hops, func(hop kernel.Route) bool { return !k.delivers(hop, to) })
}

// delivers reports whether a packet by that next hop, from its Source, is answered. A link that is about
// to go dark does not count. One that loses some frames does, since a connection repeats them.
func (k *linux) delivers(hop kernel.Route, to netip.Addr) bool {
	l := k.byIndex(hop.Index)
	if l.isTunnel() {
		return k.tunnels(l)
	}
	seg := k.reach(l)
	if seg == nil || !k.carries(l) || !k.returns(seg, hop.Source) {
		return false
	}
	if !hop.Via.IsValid() { // Beside the gateways, the name server is the only other host of a segment.
		return to == seg.Host4(dnsHost).Addr() || to == seg.Host6(dnsHost).Addr() || seg.answering(to) != nil
	}
	n := l.neighbours[hop.Via]
	resolves := seg.answering(hop.Via) != nil || l.NoARP || n != nil && n.permanent
	return resolves && seg.forwarding(hop.Via) != nil
}

// returns reports whether a reply finds its way from a segment to that address. A gateway serves
// only its own subnets. IPv4 answers for an address on any link, and IPv6 only on the one that has it.
func (k *linux) returns(seg *segment, source netip.Addr) bool {
	if source.Is4() {
		return seg.Host4(0).Contains(source) && k.isLocal(source)
	}
	return seg.Host6(0).Contains(source) && k.find(func(l *link) bool {
		return k.reach(l) == seg && slices.ContainsFunc(l.addrs, func(a *addr) bool { return a.ip() == source && a.usable() })
	}) != nil
}

// wouldDeliver reports whether a packet to the world would get through, if the kernel chose that route.
func (k *linux) wouldDeliver(r kernel.Route) bool {
	return k.wouldDeliverTo(r, farHosts[model.FamilyOf(r.To.Addr())])
}

func (k *linux) wouldDeliverTo(r kernel.Route, to netip.Addr) bool {
	r.Source = k.sourceFor(r, to)
	return k.delivers(r, to)
}

// fetch makes a connection to each far host. The kernel's neighbour table learns from how it goes.
func (s *run) fetch() {
	k := s.kernel
	for _, to := range farHosts {
		hops := k.paths(to).Hops
		if len(hops) == 0 {
			continue
		}
		hop := pick(s.dice, hops...)
		l, next := k.byIndex(hop.Index), cmp.Or(hop.Via, to)
		if k.delivers(hop, to) {
			if !slices.Contains(l.fetchedBy, next) {
				l.fetchedBy = append(l.fetchedBy, next)
			}
			k.confirm(l, next, k.reach(l).gateway(next).mac)
			continue
		}
		k.missNeighbour(l, next, func() (model.MAC, bool) {
			if seg := k.reach(l); seg != nil && seg.answering(next) != nil {
				return seg.gateway(next).mac, true
			}
			return model.MAC{}, false
		})
	}
}

func (s *run) describePath(to netip.Addr) string {
	paths := s.kernel.paths(to)
	text := fmt.Sprintf("to %s %s", to, paths.Outcome)
	for _, hop := range paths.Hops {
		text += fmt.Sprintf(" [%s dev %s src %s]", hop, s.nameOf(hop.Index), hop.Source)
	}
	return text
}

func (s *run) describePaths() string {
	return s.describePath(farHosts[model.IPv4]) + "; " + s.describePath(farHosts[model.IPv6])
}
