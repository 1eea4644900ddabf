package engine

import (
	"cmp"
	"net/netip"

	"github.com/netup/netup/engine/internal/ip"
	"github.com/netup/netup/engine/internal/online"
	"github.com/netup/netup/engine/internal/part"
	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/list"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/slices"
)

// ways is what the kernel's routes and the gateways' health add up to, across all links.
type ways struct {
	// stale is set when an event, a visit or a caller may have changed any of the rest.
	stale bool
	// out holds, for each family, the kernel's paths toward the world.
	out [2]kernel.Paths
	// demands are the next hops of those paths, and of the ones toward what callers wait for, by link.
	demands map[int][]netip.Addr
	// count is, for each family, how many gateways there are on links that carry traffic.
	count [2]int
	// rivals are, by link, the destinations of its side routes to which netup has another route too.
	rivals map[int][]ip.Rival
	// awaitedUnderlay is the link to blame for a tunnel that has no route, or zero.
	awaitedUnderlay part.ID
	// detours are those that should be there, by link.
	detours map[int][]kernel.Route
}

// updateWays runs when no link has anything left to do. It reports whether it has given some more.
func (e *Engine) updateWays() bool {
	if !e.ways.stale {
		return false
	}
	before := e.ways
	e.ways = ways{demands: map[int][]netip.Addr{}, count: e.countWays(), detours: e.planDetours()}
	e.ways.rivals = e.findRivals()
	for _, f := range model.Families {
		var samples []kernel.Paths
		for _, addr := range part.Far(f) {
			samples = append(samples, e.lookUp(addr))
		}
		e.ways.out[f] = online.WayOut(samples)
		for _, hop := range e.ways.out[f].Hops {
			e.ways.demands[hop.Index] = list.Add(e.ways.demands[hop.Index], part.NextHop(hop))
			if l := e.seen.Link(hop.Index); l != nil && l.IsTunnel() && (e.devices[l.Index] == nil || !e.tunnels[e.devices[l.Index].node]) {
				e.demandUnderlay()
			}
		}
		if !slices.Equal(before.out[f].Hops, e.ways.out[f].Hops) {
			for _, hop := range slices.Concat(before.out[f].Hops, e.ways.out[f].Hops) {
				e.touched.push(hop.Index)
			}
		}
	}
	for _, c := range e.waits {
		for _, host := range e.hostsOf(c) {
			for _, hop := range host.Hops {
				e.ways.demands[hop.Index] = list.Add(e.ways.demands[hop.Index], cmp.Or(hop.Via, host.Addr))
			}
		}
	}
	e.followTunnels()
	for _, index := range slices.Concat(differing(before.demands, e.ways.demands), differing(before.detours, e.ways.detours), differing(before.rivals, e.ways.rivals)) {
		e.touched.push(index)
	}
	if before.count != e.ways.count && (min(before.count[0], e.ways.count[0]) < 2 || min(before.count[1], e.ways.count[1]) < 2) {
		e.dirtyRouted()
	}
	return !e.touched.empty() || !e.dirty.empty()
}

// demandUnderlay makes every gateway count as in use, since any may be the one that carries a tunnel whose far end is not known.
func (e *Engine) demandUnderlay() {
	for _, n := range e.routed() {
		for _, g := range n.gateways() {
			e.ways.demands[n.Device] = list.Add(e.ways.demands[n.Device], g.addr)
		}
	}
}

// differing returns, in order, the links whose lists differ.
func differing[T comparable](a, b map[int][]T) (indexes []int) {
	for _, m := range []map[int][]T{a, b} {
		for index := range m {
			if !slices.Equal(a[index], b[index]) {
				indexes = append(indexes, index)
			}
		}
	}
	slices.Sort(indexes)
	return indexes
}

// routed returns the nodes of the links that have a default route.
func (e *Engine) routed() (nodes []*node) {
	for _, index := range e.seen.Routed() {
		if d := e.devices[index]; d != nil && d.node != nil {
			nodes = append(nodes, d.node)
		}
	}
	return nodes
}

func (e *Engine) dirtyRouted() {
	for _, n := range e.routed() {
		e.dirty.push(n)
	}
}

func (e *Engine) countWays() (count [2]int) {
	for _, n := range e.routed() {
		for _, gateway := range n.gateways() {
			if n.carrying() {
				count[gateway.family]++
			}
		}
	}
	return count
}

// waysBy returns the next hops toward the world that leave by a link, and the loopback address that they send from, if any.
func (e *Engine) waysBy(n *node, f model.Family) (hops []kernel.Route, anchor netip.Addr) {
	for _, hop := range e.ways.out[f].Hops {
		if hop.Index == n.dev.Index {
			hops = append(hops, hop)
		}
	}
	if len(hops) == 0 || !hops[0].Source.IsGlobalUnicast() || n.dev.Addressed(f, n.Config.Addresses) {
		return hops, anchor
	}
	for _, index := range e.seen.Indexes() {
		if l := e.seen.Link(index); (l.Loopback || l.NoARP) && l.HasIP(hops[0].Source) {
			return hops, hops[0].Source
		}
	}
	return hops, anchor
}
