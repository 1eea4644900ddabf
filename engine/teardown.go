package engine

import (
	"slices"

	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/world"
)

// takeDown removes all that netup has put on a link that should not be up, in the order of ifdown.
func (e *Engine) takeDown(n *node) {
	if !n.busy() {
		n.rebuild, n.prepared, n.built = false, false, false
		// Something else may run the link. If so, its default route counts like any other.
		d := n.dev
		e.carry(n, d != nil && d.Up && d.Carrier && (d.HasDefault() || e.demands[d.Index] != nil))
		if n.active {
			e.dirty.push(n)
		}
		return
	}
	n.wait = wait{code: codeGoingDown, text: "is going down", stage: stageLink}
	above := slices.ContainsFunc(n.upper(), func(u *node) bool { return (!u.active || u.rebuild) && u.busy() })
	if above || e.runHooks(n, model.PreDown, false) {
		return
	}
	n.prepared = false
	e.carry(n, false)
	if d := n.dev; d != nil && d.engaged && !e.clear(d) {
		return
	}
	if !e.runHooks(n, model.PostDown, false) {
		n.hooks, n.wasUsable = hookState{}, false
		e.dirty.push(n)
	}
}

// clear reports whether nothing of netup's is left on the device.
func (e *Engine) clear(d *device) bool {
	n := d.node
	e.stopProtocols(d)
	if d.made {
		d.engaged = !d.Gone && !e.should(n, kernel.Delete{Index: d.Index})
		return !d.engaged
	}
	e.dropRoutes(d, func(kernel.Route) bool { return true })
	e.dropAddresses(d, func(ownedAddr) bool { return true })
	done := len(d.routes) == 0 && len(d.addrs) == 0
	if d.Master != 0 && d.Master == d.joined {
		done = e.should(n, kernel.SetMaster{Index: d.Index}) && done
	}
	if done && d.MTU == d.ownMTU && d.MTU != d.firstMTU && e.mayGoDown(d) {
		done = e.should(n, kernel.SetMTU{Index: d.Index, MTU: d.firstMTU})
	}
	if done && d.Up && e.mayGoDown(d) {
		done = e.should(n, kernel.SetUp{Index: d.Index})
	}
	if done = done && e.resetSysctls(d, nil); done {
		d.engaged, d.joined, d.sysctls = false, 0, nil
	}
	return done
}

// mayGoDown reports whether setting the link down cuts nothing but what was asked for.
func (e *Engine) mayGoDown(d *device) bool {
	if e.hold(d.node.label()) == world.HoldDown {
		return true
	}
	others := slices.ContainsFunc(d.Addrs, func(a kernel.Addr) bool {
		ip := a.Prefix.Addr()
		return ip.Is4() || (!ip.IsLinkLocalUnicast() && a.Valid == kernel.Forever)
	})
	return !others && d.Master == 0 && !d.Loopback && !e.seen.HasChild(d.Index)
}

// drop forgets a node that has nothing left to do.
func (e *Engine) drop(n *node) {
	if n.dev != nil {
		e.touched.push(n.dev.Index)
	}
	if n.origin == declared {
		delete(e.nodes, n.name)
	}
	if m := n.master; m != nil {
		m.members = slices.DeleteFunc(m.members, func(other *node) bool { return other == n })
		e.dirty.push(m)
	}
	if n.origin != foreign && e.planned(n.name) == nil && !e.inUse(n) {
		e.store(n.keepsake(e.records[n.name]))
	}
	n.dropped, n.active = true, false
	e.forget(n)
}

// keepsake is what stays of a dropped node's record: a revert brings a declared link back as it was.
func (n *node) keepsake(r world.Record) world.Record {
	if r.Name = n.name; n.origin != declared {
		return world.Record{Name: n.name}
	}
	kept := r.Lasting()
	if r.Hold == world.HoldUp {
		kept.Hold = r.Hold
	}
	return kept
}

// inUse reports whether another node has taken over the name, and with it the record.
func (e *Engine) inUse(n *node) bool {
	l := e.seen.Named(n.name)
	return l != nil && e.devices[l.Index] != nil && e.devices[l.Index].node != n
}
