package engine

import (
	"net/netip"

	"github.com/netup/netup/engine/internal/conflict"
	"github.com/netup/netup/engine/internal/health"
	"github.com/netup/netup/engine/internal/ip"
	"github.com/netup/netup/engine/internal/part"
	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/list"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/slices"
	"github.com/netup/netup/internal/core/status"
)

type gateway struct {
	family model.Family
	addr   netip.Addr
	// proxied is set for a route with no gateway, whose addr is a far host that a router must answer for.
	proxied bool
}

func gatewayOf(r kernel.Route) gateway {
	return gateway{family: model.FamilyOf(r.To.Addr()), addr: part.NextHop(r), proxied: !r.Via.IsValid()}
}

// gateways returns the next hops of the link's default routes, and the other routers of its lease.
func (n *node) gateways() (found []gateway) {
	d := n.dev
	// A route of netup's that is being put back or moved keeps its proof.
	for _, r := range slices.Concat(d.Defaults(model.IPv4), d.Defaults(model.IPv6), d.ip.Routes()) {
		if ip.IsSideRoute(r) {
			continue
		}
		found = list.Add(found, gatewayOf(r))
		if lease := n.leases().DHCP4; lease != nil && len(lease.SpareRouters) > 0 && r.Protocol == kernel.ProtocolDHCP {
			for _, router := range ip.Routers(lease) {
				found = list.Add(found, gatewayOf(kernel.Route{To: r.To, Via: router}))
			}
		}
	}
	return found
}

// sideGateways returns the next hops of netup's default routes on the link in other tables than the main one.
func (n *node) sideGateways() (found []netip.Addr) {
	for _, r := range n.dev.ip.Routes() {
		if r.To.Bits() == 0 && r.Table != model.TableMain && r.Via.IsValid() {
			found = list.Add(found, r.Via)
		}
	}
	return found
}

func (e *Engine) healthFacts(n *node) health.Facts {
	d := n.dev
	f := health.Facts{Now: e.now, Link: d.Link, Leased: n.leases().DHCP4.Address(), Pace: e.pace(n)}
	_, f.Anchor = e.waysBy(n, model.IPv4)
	demands := e.ways.demands[d.Index]
	add := func(addr netip.Addr, ways int) {
		if !addr.IsValid() || !health.Resolves(d.Link) || slices.ContainsFunc(f.Targets, func(t health.Target) bool { return t.Addr == addr }) {
			return
		}
		inUse := slices.Contains(demands, addr)
		if inUse && !e.rule.Online() {
			ways = max(ways, 2) // a machine that waits is not idle, and another server's lease may be a second way
		}
		t := health.Target{Addr: addr, Interval: health.Interval(n.Config.CheckInterval, ways, inUse)}
		if inUse || e.awaited(n) {
			t.ProofFrom = e.rule.ProofFrom()
		}
		t.Kernel, _ = e.world.Neighbour(d.Index, addr) // without its entry, a next hop only has to answer
		f.Targets = append(f.Targets, t)
	}
	for _, rival := range e.ways.rivals[d.Index] {
		for _, r := range d.Alike(kernel.Route{To: rival.To, Table: rival.Table}) {
			add(part.NextHop(r), max(e.ways.count[model.FamilyOf(r.To.Addr())], 2))
		}
	}
	for _, g := range n.gateways() {
		add(g.addr, e.ways.count[g.family])
	}
	if lease, use := n.leases().DHCP4, n.Config.Leases[model.IPv4]; lease != nil && len(lease.SpareRouters) > 0 && use.Table != model.TableMain && !use.IgnoreGateway {
		// They are no way out for the machine, but its table's route moves between them.
		routers := ip.Routers(lease)
		for _, router := range routers {
			add(router, len(routers))
		}
	}
	for _, addr := range n.sideGateways() {
		add(addr, 0)
	}
	for _, addr := range demands {
		add(addr, 0)
	}
	if n.Candidate() {
		f.Planned = n.Config.Addresses
		for _, r := range n.Config.Gateways {
			add(r.Via, 0)
		}
	}
	return f
}

func (e *Engine) probe(n *node) {
	if !n.carrying() {
		return
	}
	d, f := n.dev, e.healthFacts(n)
	e.watchNeighbours(d, f.Targets)
	e.apply(n, d.probes.Ask(f), nil)
	if !n.managed() {
		return
	}
	if !n.Config.Autoconfigures() && !n.inMaster() {
		e.apply(n, d.slaac.Solicit(e.now, d.Link), nil)
	}
	e.apply(n, d.slaac.DropUnadvertised(e.now, d.Link, n.hops()), nil)
	e.apply(n, d.slaac.DropSilentRouters(d.Link, n.hops()), nil)
	ready := e.rule.Online() && e.rule.Of(n.ID).State == status.StateUsable && health.Resolves(d.Link)
	e.apply(n, d.conflicts.Check(conflict.Facts{Now: e.now, MAC: d.MAC, Addrs: d.ip.StaticIPv4(), Ready: ready, Uplink: d.HasDefault()}, &e.conflictTurns), nil)
}

// watchNeighbours ends the kernel's events for the neighbours that are no longer targets.
func (e *Engine) watchNeighbours(d *device, targets []health.Target) {
	before := d.watched
	d.watched = nil
	for _, t := range targets {
		d.watched = append(d.watched, t.Addr)
	}
	for _, addr := range before {
		if !slices.Contains(d.watched, addr) {
			e.world.ForgetNeighbour(d.Index, addr)
		}
	}
}

// noteGateways has the default routes ranked again when the best gateway elsewhere may be another.
func (e *Engine) noteGateways(n *node) {
	d := n.dev
	sideRouted := d != nil && slices.ContainsFunc(d.ip.Routes(), ip.IsSideRoute)
	e.ways.stale = e.ways.stale || e.sideRouted[n] || sideRouted || d == nil || d.HasDefault() || len(d.Subnets) > 0
	e.sideRouted.put(n, sideRouted)
	for _, f := range model.Families {
		best := part.Silent
		if d != nil && d.Addressed(f, n.Config.Addresses) {
			if best = n.hops().Best(d.Defaults(f)); f == model.IPv6 && d.Sourceless() {
				best = min(best, part.Recovering)
			}
		}
		if e.gateways.Put(n.ID, f, best) {
			e.dirtyRouted()
		}
	}
}
