package engine

import (
	"cmp"
	"net/netip"

	"github.com/netup/netup/engine/internal/detour"
	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/list"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/slices"
)

func (e *Engine) planDetours() map[int][]kernel.Route {
	var ways []detour.Way
	var existing kernel.Route
	for _, n := range e.routed() {
		d := n.dev
		if i := slices.IndexFunc(d.Detours, func(r kernel.Route) bool { return r.To.Bits() == 0 }); i >= 0 {
			existing = d.Detours[i]
		}
		for _, r := range d.Defaults(model.IPv6) {
			ways = append(ways, detour.Way{
				Route: r, Hop: n.hops().By(r), Order: n.Order, Own: d.ip.Owns(r),
				Steerable: n.steerable(), Addressed: d.Addressed(model.IPv6, n.Config.Addresses), Sourceless: d.Sourceless(),
				From: detour.Source(r.Via, n.leases().Routers, d.Addrs, existing.Source),
			})
		}
	}
	detours := map[int][]kernel.Route{}
	if r, needed := e.routers.Plan(ways, existing, e.rule.WasOnline()); needed {
		detours[r.Index] = []kernel.Route{r}
	}
	for _, r := range e.aroundRouters(ways) {
		detours[r.Index] = list.Add(detours[r.Index], r)
	}
	subnets, wider := e.seen.SharedSubnets(), e.widerLinks()
	for subnet := range wider {
		subnets = list.Add(subnets, subnet)
	}
	list.Sort(subnets, netip.Prefix.Compare)
	for _, subnet := range subnets {
		for _, r := range detour.Subnet(e.subnetMembers(subnet, wider[subnet])) {
			detours[r.Index] = append(detours[r.Index], r)
		}
	}
	return detours
}

// aroundRouters returns the detours for the narrower routes of the routers that have failed.
func (e *Engine) aroundRouters(ways []detour.Way) (detours []kernel.Route) {
	for _, w := range ways {
		if w.Hop.Steady || !w.Steerable {
			continue
		}
		for _, r := range e.devices[w.Index].Routes() {
			if r.Via != w.Via {
				continue
			}
			detoured := slices.ContainsFunc(ways, func(other detour.Way) bool {
				return slices.ContainsFunc(e.devices[other.Index].Detours, func(d kernel.Route) bool { return d.To == r.To })
			})
			if around, needed := detour.Around(r, w.Hop, detoured, ways); needed {
				detours = append(detours, around)
			}
		}
	}
	return detours
}

// steerable reports whether netup may send traffic to the link.
func (n *node) steerable() bool {
	return n.managed() && !n.leaving() && n.builder.Ready() && !n.Config.Broken
}

// widerLinks returns, for a subnet, the uplinks that are on it with a shorter mask: their own address or their gateway lies in it.
func (e *Engine) widerLinks() map[netip.Prefix][]int {
	wider := map[netip.Prefix][]int{}
	for _, n := range e.routed() {
		for _, own := range n.dev.Subnets {
			inside := []netip.Addr{own.Source}
			for _, r := range n.dev.Defaults(model.FamilyOf(own.To.Addr())) {
				inside = append(inside, r.Via)
			}
			for _, subnet := range e.seen.SubnetsWithin(own.To, inside) {
				wider[subnet] = list.Add(wider[subnet], n.Device)
			}
		}
	}
	return wider
}

func (e *Engine) subnetMembers(subnet netip.Prefix, wider []int) (members []detour.Member) {
	var nodes []*node
	for _, index := range list.Add(slices.Clone(e.seen.OnSubnet(subnet)), wider...) {
		if d := e.devices[index]; d != nil && d.node.managed() {
			nodes = append(nodes, d.node)
		}
	}
	if len(nodes) < 2 {
		return nil
	}
	list.Sort(nodes, byOrder)
	host := subnet.Addr().Next()
	for slices.ContainsFunc(nodes, func(n *node) bool { return n.dev.HasIP(host) }) {
		host = host.Next()
	}
	chosen := e.lookUp(host).Hops
	for _, n := range nodes {
		d := n.dev
		own := d.SubnetAround(subnet)
		route := own
		route.To = subnet
		members = append(members, detour.Member{
			Route: route, Hops: n.hops(), Gateways: d.Defaults(model.FamilyOf(host)), Available: n.steerable(),
			Chosen:   len(chosen) > 0 && chosen[0].Index == d.Index && chosen[0].Protocol == kernel.ProtocolKernel,
			Stray:    !slices.ContainsFunc(d.Addrs, func(a kernel.Addr) bool { return own.To.Contains(cmp.Or(a.Peer, a.Prefix.Addr())) }),
			Detoured: slices.ContainsFunc(d.Detours, detour.Covers(subnet)),
		})
	}
	return members
}
