package engine

import (
	"slices"

	"github.com/netup/netup/internal/core/model"
)

// required reports whether "online" waits for the link.
func (e *Engine) required(n *node) bool {
	switch {
	case !n.active || n.origin == everyNIC || n.loopback() || n.cfg.KeepDown || n.cfg.Need == model.NeedOptional:
		return false
	case n.dev == nil && n.cfg.Select == model.ByMAC && e.shadowed(n):
		return false
	case n.cfg.Need != model.NeedByRule:
		return true
	case n.cfg.Start != model.Auto && !e.isBootDevice(n), n.master != nil && !n.cfg.Addressed():
		return false
	}
	if b := n.bottom(); n.internal() || (b.cfg.TakesMembers() && !slices.ContainsFunc(b.members, b.lists)) {
		return false
	}
	return n.cfg.Broken || e.asks(n, model.IPv4) || e.asks(n, model.IPv6)
}

// bottom returns the link's lowest parent, or the link itself.
func (n *node) bottom() *node {
	if n.parent == nil {
		return n
	}
	if n.base == nil {
		n.base = n.parent.bottom()
	}
	return n.base
}

// internal reports whether the link stands on a bridge for guests alone.
func (n *node) internal() bool {
	b := n.bottom()
	return b.spec != nil && !b.spec.Traits().Uplink
}

// lists reports whether a started member is there by name.
func (n *node) lists(m *node) bool { return m.active && slices.Contains(n.cfg.Members, m.name) }

// shadowed reports whether the NIC that a node picks by its MAC is configured under its name.
func (e *Engine) shadowed(n *node) bool {
	for _, d := range e.devices {
		if d.node.origin == declared && matches(n.cfg.Match, d.Link) {
			return true
		}
	}
	return false
}

// holds reports whether a required link that is not ready is still within its grace.
func (e *Engine) holds(n *node) bool {
	if n.progress == 0 {
		n.progress = e.now
	} else if n.wait.stage > n.stage && !n.passed[n.stage] {
		n.progress, n.passed[n.stage] = e.now, true
	}
	n.stage = n.wait.stage
	if n.cfg.Need == model.NeedForever {
		return true
	}
	until := n.progress.Add(e.shorten(n.wait.stage.grace()))
	if n.cfg.Broken || e.now >= until {
		return false
	}
	n.wakeAt(until)
	return true
}

// mayRoute reports whether the link has a default route, or could still bring one.
func (e *Engine) mayRoute(n *node) bool {
	d, cfg := n.dev, n.cfg
	if d != nil && d.HasDefault() {
		return true
	}
	if !n.active || cfg.Broken || cfg.KeepDown || n.loopback() {
		return false
	}
	for _, r := range slices.Concat(cfg.Gateways, cfg.Routes) {
		if r.To.Bits() == 0 && e.started(n, r.Label) {
			return true
		}
	}
	leased := d != nil && d.dhcp4.out.Lease != nil
	auto6 := n.autoconfigures() && (d == nil || (d.IPv6 && d.routers.out.Lease == nil))
	if (cfg.DHCP4 && (!leased || d.routeDue())) || (auto6 && (!cfg.EitherFamily || !leased || !n.works[model.IPv4])) {
		return true
	}
	return (!n.hooks.wentUp || n.hooks.job != nil) && !e.start.NoHooks && n.hasCommand(model.PostUp)
}

// routeDue reports whether the lease has a default route that is wanted, but not in the kernel yet.
func (d *device) routeDue() bool {
	l := d.dhcp4.out.Lease
	return !leasedPrefix(l).Addr().IsLinkLocalUnicast() && slices.ContainsFunc(l.Routes, func(r model.Route) bool {
		return r.To.Bits() == 0 && !slices.Contains(d.node.hooks.dropped, r)
	})
}
