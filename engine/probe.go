package engine

import (
	"net/netip"
	"slices"
	"time"

	"github.com/netup/netup/internal/core/clock"
	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/proto"
	"github.com/netup/netup/internal/core/wire"
)

const (
	eagerProbe   = 150 * time.Millisecond
	urgentProbe  = 500 * time.Millisecond
	relaxedProbe = 30 * time.Second
)

// probe asks a next hop for its address until it answers.
type probe struct {
	addr     netip.Addr
	answered bool
	// onTrust is set while the answer from before a failover stands in for a new one.
	onTrust bool
	sent    int
	last    clock.Instant
	// relaxed counts the requests at that pace, which back off.
	relaxed int
}

func (p *probe) due(pace proto.Pace) clock.Instant {
	switch {
	case p.last == 0:
		return 0
	case pace == proto.Eager || p.sent < 3 || p.onTrust:
		return p.last.Add(eagerProbe)
	case pace == proto.Urgent:
		return p.last.Add(urgentProbe)
	}
	return p.last.Add(min(urgentProbe<<min(p.relaxed/4, 8), relaxedProbe))
}

// nextHops returns the addresses whose answer somebody needs.
func (e *Engine) nextHops(d *device) []netip.Addr {
	hops := slices.Clone(e.demands[d.Index])
	for _, r := range d.Routes {
		if r.To.Bits() == 0 {
			hops = append(hops, r.Via)
		}
	}
	// A route that is being put back or moved keeps its proof.
	for _, r := range d.routes {
		if r.To.Bits() == 0 {
			hops = append(hops, r.Via)
		}
	}
	if e.candidate(d) {
		for _, r := range d.node.cfg.Gateways {
			hops = append(hops, r.Via)
		}
	}
	return hops
}

func (e *Engine) probe(d *device) {
	if !d.carried {
		return
	}
	hops := e.nextHops(d)
	d.probes = slices.DeleteFunc(d.probes, func(p probe) bool { return !slices.Contains(hops, p.addr) })
	for _, hop := range hops {
		if d.needsAnswer(hop) && d.probeOf(hop) == nil {
			d.probes = append(d.probes, probe{addr: hop})
		}
	}
	pace := e.pace(d)
	for i := range d.probes {
		p := &d.probes[i]
		if p.answered {
			continue
		}
		if p.due(pace) <= e.now {
			if p.onTrust && d.queued > 0 {
				p.last = e.now // the last request may not have left yet
				d.node.wakeAt(p.due(pace))
				continue
			}
			if p.onTrust && p.sent >= failoverProbes {
				p.onTrust = false
				e.dirty.push(d.node)
			}
			request := e.request(d, p.addr)
			if request == nil {
				continue // an address event will follow
			}
			d.fresh = append(d.fresh, request)
			p.last, p.sent = e.now, p.sent+1
			if pace == proto.Relaxed {
				p.relaxed++
			}
		}
		d.node.wakeAt(p.due(pace))
	}
}

func (e *Engine) request(d *device, target netip.Addr) wire.Packet {
	var own []netip.Prefix
	for _, a := range d.Addrs {
		if usable(a) {
			own = append(own, a.Prefix)
		}
	}
	if e.candidate(d) {
		for _, a := range d.node.cfg.Addresses {
			own = append(own, a.Prefix)
		}
	}
	own = slices.DeleteFunc(own, func(p netip.Prefix) bool { return p.Addr().Is4() != target.Is4() })
	if len(own) == 0 {
		return nil
	}
	i := slices.IndexFunc(own, func(p netip.Prefix) bool { return p.Contains(target) })
	if i < 0 && target.Is4() {
		i = slices.Index(own, leasedPrefix(d.dhcp4.out.Lease))
	}
	source := own[max(i, 0)].Addr()
	if target.Is4() {
		return wire.ARP{SenderMAC: d.MAC, SenderIP: source, TargetIP: target}
	}
	if ll := d.linkLocal(); ll.IsValid() {
		source = ll
	}
	return wire.NeighbourSolicit{Src: source, Target: target}
}

func (e *Engine) hear(d *device, packet wire.Packet) {
	switch p := packet.(type) {
	case wire.Noise:
		for i := range d.probes {
			d.probes[i].last, d.probes[i].relaxed = 0, 0
		}
	case wire.ARP:
		if p.Reply {
			e.answer(d, p.SenderIP, model.MAC{})
		}
	case wire.NeighbourAdvert:
		if p.Solicited {
			e.answer(d, p.Target, p.MAC)
		}
	case wire.RouterAdvert:
		e.dropOldPrefixes(d, p)
		if p.Unicast && p.Lifetime > 0 {
			// The kernel has made its route from the same packet, but the event may be unread.
			e.poll()
			if d.probeOf(p.Router) == nil && slices.Contains(e.nextHops(d), p.Router) {
				d.probes = append(d.probes, probe{addr: p.Router})
			}
			e.answer(d, p.Router, p.RouterMAC)
		}
	}
}

func (e *Engine) answer(d *device, from netip.Addr, mac model.MAC) {
	p := d.probeOf(from)
	if p == nil || p.answered {
		return
	}
	p.answered, p.onTrust = true, false
	e.mark(&d.node.timeline.Gateway)
	if !mac.IsZero() && d.engaged {
		// The kernel asks for no neighbour from an optimistic address, so the first packet would
		// wait for duplicate detection to end. That wait is all that a failure here costs.
		_ = e.world.Apply(kernel.AddNeighbour{Index: d.Index, Addr: from, MAC: mac})
	}
}

func (d *device) probeOf(addr netip.Addr) *probe {
	if i := slices.IndexFunc(d.probes, func(p probe) bool { return p.addr == addr }); i >= 0 {
		return &d.probes[i]
	}
	return nil
}

func (d *device) needsAnswer(hop netip.Addr) bool { return hop.IsValid() && d.Ethernet && !d.NoARP }

// proven reports whether a packet for that next hop can leave.
func (d *device) proven(hop netip.Addr) bool {
	p := d.probeOf(hop)
	return d.carried && (!d.needsAnswer(hop) || (p != nil && (p.answered || p.onTrust)))
}

func (d *device) gatewayAnswered(f model.Family) bool {
	return slices.ContainsFunc(d.Routes, func(r kernel.Route) bool { return r.To == f.Default() && d.proven(r.Via) })
}
