package engine

import (
	"github.com/netup/netup/engine/internal/acquire"
	"github.com/netup/netup/engine/internal/part"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/slices"
	"github.com/netup/netup/internal/core/world"
)

// leaseRecord finds a NIC's record also under the name that it had in the initramfs or the last boot.
func (e *Engine) leaseRecord(n *node) world.Record {
	l := &n.dev.Link.Link
	if r, ok := e.records.Leases(e.now, n.label(), l); ok || !l.IsPort() || (!n.Config.DHCP4 && n.Config.IPv6 == model.IPv6Unasked) {
		return r
	}
	return e.recordOfFormerName(l.MAC)
}

func (e *Engine) recordOfFormerName(mac model.MAC) world.Record {
	for _, name := range slices.Backward(e.records.LeasedTo(mac)) {
		if e.seen.Named(name) == nil && e.roles.Declared(name) == 0 {
			return e.records.Get(name)
		}
	}
	return world.Record{}
}

// withHeritage returns the link's configuration with what it has inherited from dhcpcd. The online rule does not wait for that.
func (e *Engine) withHeritage(n *node) *model.Link {
	return acquire.WithHeritage(n.Config, e.leaseRecord(n).Heritage)
}

// storedLeases returns the last daemon's leases that are still in use on the link.
func (e *Engine) storedLeases(n *node) part.Leases {
	f := e.acquireFacts(n)
	return part.Leases{DHCP4: acquire.Live(f, model.IPv4), DHCP6: acquire.Live(f, model.IPv6), Routers: f.Advertised, Use: n.Config.Leases}
}

// save brings the link's record up to date. Each part writes its own fields.
func (e *Engine) save(n *node) {
	d := n.dev
	if n.Origin == part.Foreign || (d == nil && (n.Origin != part.Declared || n.Config.Select != model.ByName)) {
		return
	}
	r := e.records.Get(n.label())
	r.Index, r.MTUDue, r.Forced6, r.Former, r.Routers = 0, false, false, nil, nil
	r.Clearing = n.managed() && !n.Active
	n.mac.Save(&r, len(n.members))
	n.hooks.Save(&r)
	if d != nil {
		d.sessions.Save(&r, e.acquireFacts(n), n.Active)
		d.mtu.Save(&r)
		if d.ip.Save(&r); !r.Empty() {
			r.Index = d.Index
		}
	}
	e.store(r)
}

func (e *Engine) store(r world.Record) {
	// The NIC keeps its name when its role goes, so no caller may wipe this field.
	r.Renamed = e.names[r.Name]
	if e.records.Put(r) {
		e.world.Save(e.records.Get(r.Name))
	}
}
