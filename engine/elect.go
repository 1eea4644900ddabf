package engine

import (
	"slices"

	"github.com/netup/netup/internal/core/model"
)

// candidate reports whether the device may still become the one NIC that gets a static address.
func (e *Engine) candidate(d *device) bool {
	return d.node.origin == everyNIC && len(d.node.cfg.Addresses) > 0 && e.holder == nil
}

// elect gives what is meant for only one of all NICs to the first on which it works.
func (e *Engine) elect(d *device) {
	cfg := d.node.cfg
	if e.holder != nil || d.node.origin != everyNIC {
		return
	}
	static := e.candidate(d) && d.carried &&
		(len(cfg.Gateways) == 0 || slices.ContainsFunc(cfg.Gateways, func(r model.Route) bool { return d.proven(r.Via) }))
	if static || (cfg.FirstLeaseOnly && d.dhcp4.out.Lease != nil && d.gatewayAnswered(model.IPv4)) {
		e.setHolder(d)
	}
}

func (e *Engine) setHolder(d *device) {
	e.holder = d
	for _, n := range e.all() {
		if n.origin == everyNIC {
			e.dirty.push(n)
		}
	}
}

// static reports whether the link's static addresses and routes are meant for this device.
func (e *Engine) static(d *device) bool {
	return d.node.origin != everyNIC || len(d.node.cfg.Addresses) == 0 || e.holder == d
}
