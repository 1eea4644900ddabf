// Package health asks a link's next hops whether they are there.
package health

import (
	"net/netip"
	"slices"
	"time"

	"github.com/netup/netup/engine/internal/part"
	"github.com/netup/netup/internal/core/clock"
	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/observed"
	"github.com/netup/netup/internal/core/proto"
	"github.com/netup/netup/internal/core/wire"
)

const (
	eagerProbe   = 150 * time.Millisecond
	urgentProbe  = 500 * time.Millisecond
	relaxedProbe = 30 * time.Second
	// failoverProbes is how many requests a next hop may miss after a failover before its old
	// answer lapses. A working link must not lose its rank to a few lost packets.
	failoverProbes = 10
)

// Facts describe one link that carries traffic.
type Facts struct {
	Now  clock.Instant
	Link *observed.Link
	// Targets are the next hops whose answer somebody needs.
	Targets []netip.Addr
	// Planned are addresses that requests may come from, though the link does not have them yet.
	Planned []model.Address
	// Leased is the source of choice for an IPv4 next hop outside the link's subnets.
	Leased netip.Prefix
	Pace   proto.Pace
	// Queued is set while a packet of the link has not left yet.
	Queued bool
}

// Probes belongs to one kernel link.
type Probes struct {
	probes []probe
	// heard is set once a frame has shown that the switch port forwards.
	heard bool
}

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

func resolves(l *observed.Link) bool { return l.Ethernet && !l.NoARP }

// Hops returns what is known of the link's next hops.
func (s *Probes) Hops(l *observed.Link, carrying bool) part.Hops {
	hops := part.Hops{Carrying: carrying, Resolves: resolves(l), Heard: s.heard}
	for _, p := range s.probes {
		hops.List = append(hops.List, part.Hop{Addr: p.addr, Alive: p.answered || p.onTrust, Asked: p.sent})
	}
	return hops
}

// Rechecking reports whether a next hop counts as alive only by its answer from before a failover.
func (s *Probes) Rechecking() bool {
	return slices.ContainsFunc(s.probes, func(p probe) bool { return p.onTrust })
}

// Failover has the next hops asked again, because the link's frames now leave by another switch port.
func (s *Probes) Failover() {
	s.heard = false
	for i, p := range s.probes {
		// Trust is not extended, or a flapping member would make it endless.
		if !p.onTrust {
			s.probes[i] = probe{addr: p.addr, onTrust: p.answered}
		}
	}
}

// Forget drops the answers of one family, since a gateway's address may be the same on another network.
func (s *Probes) Forget(f model.Family) {
	s.probes = slices.DeleteFunc(s.probes, func(p probe) bool { return model.FamilyOf(p.addr) == f })
}

// Listen returns what the link must hear. It is empty once all next hops have answered.
func (s *Probes) Listen() (listen wire.Listen) {
	for _, p := range s.probes {
		switch {
		case p.answered:
		case p.addr.Is4():
			listen |= wire.ListenARP
		default:
			listen |= wire.ListenNeighbours
		}
	}
	return listen
}

func (s *Probes) find(addr netip.Addr) *probe {
	if i := slices.IndexFunc(s.probes, func(p probe) bool { return p.addr == addr }); i >= 0 {
		return &s.probes[i]
	}
	return nil
}

func (s *Probes) follow(f Facts) {
	s.probes = slices.DeleteFunc(s.probes, func(p probe) bool { return !slices.Contains(f.Targets, p.addr) })
	for _, hop := range f.Targets {
		if hop.IsValid() && resolves(f.Link) && s.find(hop) == nil {
			s.probes = append(s.probes, probe{addr: hop})
		}
	}
}

// Ask returns the requests that are due.
func (s *Probes) Ask(f Facts) (r part.Result) {
	s.follow(f)
	for i := range s.probes {
		p := &s.probes[i]
		switch {
		case p.answered:
			continue
		case p.due(f.Pace) > f.Now:
		case p.onTrust && f.Queued:
			p.last = f.Now // the last request may not have left yet
		default:
			if p.onTrust && p.sent >= failoverProbes {
				p.onTrust = false
				r.WakeAt(f.Now)
			}
			request := request(f, p.addr)
			if request == nil {
				continue // an address event will follow
			}
			r.Send = append(r.Send, request)
			p.last, p.sent = f.Now, p.sent+1
			if f.Pace == proto.Relaxed {
				p.relaxed++
			}
		}
		r.WakeAt(p.due(f.Pace))
	}
	return r
}

// Hear takes in a packet.
func (s *Probes) Hear(f Facts, packet wire.Packet) (r part.Result) {
	switch p := packet.(type) {
	case wire.Noise:
		s.heard = true
		for i := range s.probes {
			s.probes[i].last, s.probes[i].relaxed = 0, 0
		}
	case wire.ARP:
		if p.Reply {
			return s.answer(f, p.SenderIP, model.MAC{})
		}
	case wire.NeighbourAdvert:
		if p.Solicited {
			return s.answer(f, p.Target, p.MAC)
		}
	case wire.RouterAdvert:
		if p.Unicast && p.Lifetime > 0 {
			s.follow(f)
			return s.answer(f, p.Router, p.RouterMAC)
		}
	}
	return r
}

func (s *Probes) answer(f Facts, from netip.Addr, mac model.MAC) (r part.Result) {
	p := s.find(from)
	if p == nil || p.answered {
		return r
	}
	if p.answered, p.onTrust = true, false; !mac.IsZero() {
		// The kernel asks for no neighbour from an optimistic address, so the first packet would
		// wait for duplicate detection to end. That wait is all that a failure here costs.
		r.Do(part.BestEffort, kernel.AddNeighbour{Index: f.Link.Index, Addr: from, MAC: mac})
	}
	return r
}
