package engine

import (
	"net/netip"

	"github.com/netup/netup/engine/internal/ip"
	"github.com/netup/netup/engine/internal/sysctl"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/slices"
	"github.com/netup/netup/internal/core/world"
)

// adoptAll takes as netup's own whatever the plan asks for and the kernel already has.
func (e *Engine) adoptAll() {
	all := e.all()
	var roots []*node
	for _, n := range all {
		r := e.records.Get(n.label())
		if (n.Active || e.wasClearing(n)) && !n.Config.Broken {
			if n.dev != nil && e.adopt(n, r) {
				roots = append(roots, n)
			}
			f := e.policyFacts(n, true) // rules outlast a device that has gone meanwhile
			f.Config = e.withClearingAliases(n)
			e.policy.Hold(&n.policy, f)
		}
		e.adoptHooks(n, r)
		if phase, runs := e.start.HooksRunning[n.kernelName()]; runs && !n.hooks.Running() {
			n.hooks.Resume(phase)
			e.queueJob(n, nil)
		}
	}
	for _, n := range roots {
		e.pin(n)
	}
	e.followRoles()
}

// adopt reports whether the link may carry the root file system.
func (e *Engine) adopt(n *node, r world.Record) bool {
	d := n.dev
	if !d.claim.Adopt(e.linkFacts(n), n.inMaster()) {
		return false
	}
	if d.sysctls.Claim(n.Config.Sysctls); d.Up {
		d.sysctls.Claim(sysctl.Wanted(e.withHeritage(n)))
	}
	n.local.Adopt(n.localMAC())
	d.slaac.Adopt(n.Config)
	if r.Index == d.Index {
		n.mac.Adopt(r)
	}
	if past := e.start.History.Links[n.label()]; n.bond() != nil && past.Joined != 0 && past.Carrier != 0 && n.inMaster() {
		n.alerts.Adopt(n.master.Name)
	}
	d.sessions.Adopt(e.acquireFacts(n))
	d.mtu.Adopt(e.mtuFacts(n), r)
	f := e.ipFacts(n)
	if f.Config, f.Leases = e.withClearingAliases(n), e.storedLeases(n); d.ip.Adopt(f, r) && n.Candidate() {
		e.roles.Elect(d.Index)
		e.followRoles()
	}
	return n.Pinned || (e.plan.Boot.NetRoot && !d.Loopback && len(d.ip.Addresses()) > 0 && e.leadsToRoot(d, f.Leases.DHCP4 != nil))
}

// leadsToRoot reports whether the root file system's server may be behind the link.
func (e *Engine) leadsToRoot(d *device, leased bool) bool {
	known := false
	for _, target := range e.plan.Boot.Targets {
		addr, err := netip.ParseAddr(target)
		if err != nil {
			continue
		}
		for _, hop := range e.lookUp(addr).Hops {
			if known = true; hop.Index == d.Index || d.OnSubnet(addr) {
				return true
			}
		}
	}
	return !known && (leased || d.HasDefault())
}

// pin keeps a link as it is, with all that it stands on.
func (e *Engine) pin(n *node) {
	e.roles.Pin(n.dev.Index)
	for _, l := range n.lower() {
		if l.dev != nil && (l == n.parent || l.inMaster()) {
			e.pin(l)
		}
	}
	for _, d := range e.beneath(n) {
		if !e.roles.IsPinned(d.Index) {
			e.pin(d.node)
		}
	}
}

func (e *Engine) adoptHooks(n *node, r world.Record) {
	inherited := n.dev != nil && n.dev.Up && n.Active && (r.Inherited || e.start.Damaged)
	if !inherited && len(r.Hooks) == 0 && len(r.Dropped) == 0 {
		return
	}
	var missing []model.Route
	if inherited {
		// The last manager did without these: a hook removed them, or another link was first. To add them now would move the traffic.
		f := e.ipFacts(n)
		f.Leases = e.storedLeases(n)
		missing = slices.DeleteFunc(ip.MissingDefaults(f), func(r model.Route) bool { return len(e.seen.Preferred(model.FamilyOf(r.To.Addr()))) == 0 })
	}
	e.listHooks(n)
	n.hooks.Adopt(r, n.link(), inherited, missing)
}
