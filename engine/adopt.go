package engine

import (
	"net/netip"
	"slices"
	"time"

	"github.com/netup/netup/internal/core/clock"
	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/observed"
	"github.com/netup/netup/internal/core/proto"
	"github.com/netup/netup/internal/core/world"
)

// An adopted gateway has this long, and this many requests, to answer before its route is demoted.
const (
	trustTime   = 3 * time.Second
	trustProbes = 5
)

// adoptAll takes as netup's own whatever the plan asks for and the kernel already has. So the plan
// itself is the list of what netup owns, and a static link needs no stored state.
func (e *Engine) adoptAll() {
	for _, n := range e.all() {
		if d := n.dev; d != nil && (n.active || e.wasClearing(d)) && !n.cfg.Broken {
			e.adopt(d)
		}
		e.restoreHooks(n)
	}
	for _, d := range e.devices {
		if d.pinned {
			d.node.pinBelow()
		}
	}
}

func (n *node) pinBelow() {
	for _, l := range n.lower() {
		if l.dev != nil && (l == n.parent || l.inMaster()) {
			l.dev.pinned = true
			l.pinBelow()
		}
	}
}

// wasClearing reports whether the last daemon stopped halfway through taking the link down.
func (e *Engine) wasClearing(d *device) bool {
	r := e.records[d.node.label()]
	return r.Clearing && r.Index == d.Index
}

func (e *Engine) adopt(d *device) {
	n := d.node
	if n.spec != nil && d.Kind != n.cfg.Kind {
		return
	}
	d.engaged, d.made = true, d.made || n.spec != nil
	d.syncedDowns, d.claimed = d.Downs, appendNew(d.claimed, n.cfg.Sysctls...)
	d.adoptedLosses, d.rewired = d.Losses, d.rewired || e.lostCarrierUnseen(d)
	d.described = d.described || n.cfg.Description != ""
	record := e.records[n.label()]
	d.mtuDue = record.MTUDue
	d.forced6 = d.forced6 || record.Forced6 || n.cfg.IPv6 == model.IPv6DHCP
	if n.inMaster() {
		d.joined = d.Master
	}
	lease4, lease6 := e.storedLease(d, model.IPv4, true), e.storedLease(d, model.IPv6, true)
	for _, a := range slices.Concat(e.staticAddrs(d), d.leasedAddrs(lease4, lease6, d.formerLease(record))) {
		if _, present := d.Addr(a.Addr); !present || slices.ContainsFunc(d.addrs, a.sameShape) {
			continue
		}
		if e.candidate(d) && a.lease.Valid == 0 {
			e.holder = d
		}
		// Another client may have left the address without its lifetime.
		a.lease.Preferred, a.seen = 0, true
		d.addrs = append(d.addrs, a)
	}
	e.adoptRoutes(d, lease4)
	if d.MTU == n.cfg.MTU || (d.MTU == n.minMTU && d.MTU > ethernetMTU) || (lease4 != nil && d.MTU == lease4.MTU) {
		d.ownMTU, d.firstMTU = d.MTU, ethernetMTU
	}
	d.pinned = d.pinned || (e.plan.Boot.NetRoot && !d.Loopback && len(d.addrs) > 0 && e.leadsToRoot(d, lease4))
}

// formerLease holds the addresses that the last daemon failed to remove. Once owned, and wanted by no lease, they go.
func (d *device) formerLease(r world.Record) *proto.Lease {
	if r.Index != d.Index {
		return nil
	}
	var former proto.Lease
	for _, p := range r.Former {
		former.Addresses = append(former.Addresses, proto.LeasedAddress{Prefix: p, Valid: clock.Never})
	}
	return &former
}

func (e *Engine) adoptRoutes(d *device, lease *proto.Lease) {
	want := e.staticRoutes(d)
	if lease != nil {
		want = append(want, d.leasedRoutes(lease, 0)...)
	}
	for _, r := range d.Routes {
		ours := slices.ContainsFunc(want, func(w kernel.Route) bool {
			return w.To == r.To && w.Via == r.Via && (w.Metric == r.Metric || w.Protocol == r.Protocol)
		})
		if !ours || slices.ContainsFunc(d.routes, func(o kernel.Route) bool { return observed.SameRoute(o, r) }) {
			continue
		}
		d.routes, d.trustUntil = append(d.routes, r), e.now.Add(trustTime)
		if r.Protocol == kernel.ProtocolDHCP && d.node.cfg.DHCP.Metric == nil {
			d.leaseMetric, d.ranked = r.Metric%silentPenalty, r.Metric < silentPenalty
		}
	}
}

// leadsToRoot reports whether the root file system's server may be behind the link.
func (e *Engine) leadsToRoot(d *device, lease *proto.Lease) bool {
	known := false
	for _, target := range e.plan.Boot.Targets {
		addr, err := netip.ParseAddr(target)
		if err != nil {
			continue
		}
		if r, err := e.world.RouteTo(addr); err == nil {
			if known = true; r.Index == d.Index || d.reaches(addr) {
				return true
			}
		}
	}
	return !known && (lease != nil || d.HasDefault())
}

// defaultsLeftOut returns the default routes that the last manager did without: a hook removed
// them, or another link was first. To add them now would move the traffic.
func (e *Engine) defaultsLeftOut(d *device) []model.Route {
	var left []model.Route
	want := e.staticRoutes(d)
	if lease := e.storedLease(d, model.IPv4, true); lease != nil {
		want = append(want, d.leasedRoutes(lease, 0)...)
	}
	for _, w := range want {
		f := model.FamilyOf(w.To.Addr())
		there := slices.ContainsFunc(d.Routes, func(r kernel.Route) bool { return r.To == w.To && r.Via == w.Via })
		if w.To.Bits() == 0 && !there && d.hasAddress(f) && len(e.seen.Preferred(f)) > 0 {
			left = append(left, model.Route{To: w.To, Via: w.Via})
		}
	}
	return left
}

// restoreHooks fills the ledger with what ran before this daemon started.
func (e *Engine) restoreHooks(n *node) {
	r, d := e.records[n.label()], n.dev
	inherited := d != nil && d.Up && n.active && (r.Inherited || e.start.Damaged)
	if !inherited && len(r.Hooks) == 0 && len(r.Dropped) == 0 {
		return
	}
	h := &n.hooks
	entered := listOf(h.ledger).has
	for _, en := range e.wantedHooks(n).entries {
		if (inherited || slices.Contains(r.Hooks, en.digest)) && !entered[en.digest] {
			h.ledger = append(h.ledger, en)
			h.wentUp = h.wentUp || en.Phase == model.PostUp
		}
	}
	h.failures, h.dropped = r.HookFailures, r.Dropped
	if d != nil {
		h.downs = d.Downs
	}
	if inherited && r.Inherited {
		h.dropped = e.defaultsLeftOut(d)
	}
	h.stale = h.wentUp && !inherited && (d == nil || !d.Up || d.Index != r.Index)
}
