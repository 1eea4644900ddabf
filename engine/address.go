package engine

import (
	"net/netip"

	"github.com/netup/netup/engine/internal/acquire"
	"github.com/netup/netup/engine/internal/ip"
	"github.com/netup/netup/engine/internal/part"
	"github.com/netup/netup/engine/internal/roles"
	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/reason"
	"github.com/netup/netup/internal/core/slices"
)

func (e *Engine) acquireFacts(n *node) acquire.Facts {
	f := acquire.Facts{
		Now: e.now, Link: n.dev.Link, Config: n.Config, Hops: n.hops(), Pace: e.pace(n), Stored: e.leaseRecord(n), Start: &e.start,
		Pinned: n.Pinned, LeaseElsewhere: n.Config.FirstLeaseOnly && n.Election == roles.Lost, Duplicate: n.dev.ip.Duplicate(n.dev.Link),
	}
	f.Inherit()
	f.Recalled = e.recalled[n.label()]
	if r := e.records.Get(n.label()); r.Index == n.dev.Index {
		f.Advertised = r.Routers
	}
	return f
}

// acquired acts on what the link's sessions have done.
func (e *Engine) acquired(n *node, o acquire.Outcome) {
	for _, f := range model.Families {
		if o.Lost[f] {
			n.dev.probes.Forget(f)
		}
	}
	e.apply(n, o.Result, nil)
}

// elect gives what is meant for only one of all NICs to the first on which it works.
func (e *Engine) elect(n *node) {
	if n.Election != roles.Open {
		return
	}
	if hops := n.hops(); n.Wins(hops, n.leases().DHCP4 != nil && hops.AnyAlive(n.dev.Defaults(model.IPv4))) {
		e.roles.Elect(n.dev.Index)
		e.followRoles()
	}
}

func (e *Engine) ipFacts(n *node) ip.Facts {
	d := n.dev
	f := ip.Facts{
		Now: e.now, Link: d.Link, Config: n.Config, Static: n.HasStatic(), Leases: n.leases(), Hops: n.hops(),
		Rank: e.ranks.Of(n.Name, n.Origin, e.isBootDevice(n), d.info.USB), Pinned: n.Pinned,
		HookRunning: n.hooks.Running(), LeftOut: n.hooks.LeftOut(),
		Detours: e.ways.detours[d.Index], Rivals: e.ways.rivals[d.Index],
		Elsewhere: [2]part.Standing{e.gateways.Elsewhere(n.ID, model.IPv4), e.gateways.Elsewhere(n.ID, model.IPv6)},
	}
	if !e.rule.WasOnline() || f.Leases.DHCP4 == nil || !d.ip.MayRerank() || !d.HasDefault() {
		return f
	}
	for _, r := range e.seen.Preferred(model.IPv4) {
		other := e.devices[r.Index]
		if other == nil || other == d || other.node.beingCleared() {
			continue
		}
		if hop := other.node.hops().By(r); hop.Alive {
			f.InUse = append(f.InUse, r.Metric)
		} else if hop.Dead && !other.ip.Owns(r) {
			f.Stranded = true
		}
	}
	return f
}

// syncIP reports whether all its steps have succeeded.
func (e *Engine) syncIP(n *node, stages []ip.Stage) bool {
	d, f, ok := n.dev, e.ipFacts(n), true
	sources := ip.Sources(n.Config)
	e.borrowers.put(n, len(sources) > 0 || n.Traits.SourceFrom != "")
	f.Lent = slices.DeleteFunc(sources, func(source netip.Addr) bool { return !e.seen.Lends(d.Link, source) })
	if e.ways.detours == nil {
		f.Detours = d.Detours // an earlier daemon's stay until they have been planned
	}
	done := func(change kernel.Change, err error) {
		if err == nil {
			d.ip.Done(d.Link, change)
		}
	}
	for _, stage := range stages {
		ok = e.apply(n, stage(&d.ip, f), done) && ok
	}
	return ok
}

// lacks asks each part in turn what a link that carries traffic still lacks of a family that it asks for.
func (e *Engine) lacks(n *node, family model.Family) part.Wait {
	d := n.dev
	switch {
	case family == model.IPv6 && !d.IPv6:
		return part.ForAddress(reason.IPv6Disabled, "IPv6 is disabled in the kernel or on this link")
	case n.Candidate() && len(n.Config.Gateways) > 0:
		return n.hops().Silence("gateway", n.Config.Gateways[0].Via)
	case !n.HasStatic():
		return part.ForAddress(reason.NoAddress, "another NIC has the address")
	}
	if w := d.ip.Lacks(d.Link, family); !w.None() {
		return w
	}
	f := e.acquireFacts(n)
	if family == model.IPv4 {
		return d.sessions.Lacks4(f)
	}
	if w := d.sessions.Lacks6(f); !w.None() || !n.Config.Autoconfigures() || n.Config.IPv6 == model.IPv6DHCP {
		return w
	}
	r := d.sessions.LacksServers6(f)
	e.wakeAt(n, r.Wake)
	return r.Wait
}
