package engine

import (
	"slices"

	"github.com/netup/netup/engine/internal/health"
	"github.com/netup/netup/engine/internal/slaac"
	"github.com/netup/netup/internal/core/model"
)

func (e *Engine) healthFacts(n *node) health.Facts {
	d := n.dev
	f := health.Facts{
		Now: e.now, Link: d.Link, Targets: slices.Clone(e.demands[d.Index]),
		Leased: n.leases().DHCP4.Address(), Pace: e.pace(n), Queued: e.outbox.Waiting(d.Index),
	}
	// A route of netup's that is being put back or moved keeps its proof.
	for _, r := range slices.Concat(d.Defaults(model.IPv4), d.Defaults(model.IPv6), d.ip.Routes()) {
		if r.To.Bits() == 0 {
			f.Targets = append(f.Targets, r.Via)
		}
	}
	if n.Candidate() {
		f.Planned = n.Config.Addresses
		for _, r := range n.Config.Gateways {
			f.Targets = append(f.Targets, r.Via)
		}
	}
	return f
}

func (e *Engine) probe(n *node) {
	if !n.carrying() {
		return
	}
	e.apply(n, n.dev.probes.Ask(e.healthFacts(n)), nil)
	if n.managed() {
		e.apply(n, slaac.DropSilentRouters(n.dev.Link, n.hops()), nil)
	}
}

// noteGateways has the default routes ranked again when the first gateway answers or the last falls silent.
func (e *Engine) noteGateways(n *node) {
	for _, f := range model.Families {
		alive := n.dev != nil && n.dev.Addressed(f, n.Config.Addresses) && n.hops().AnyAlive(n.dev.Defaults(f))
		if !e.gateways.Put(n.ID, f, alive) {
			continue
		}
		for _, index := range e.seen.Routed() {
			if d := e.devices[index]; d != nil && d.node != nil {
				e.dirty.push(d.node)
			}
		}
	}
}
