// Package health follows whether a link's next hops are alive.
//
// Only three things show that: an answer to netup's own request, traffic that the kernel has
// confirmed, and a permanent neighbour entry. A next hop is asked until it answers. After that it
// is asked again only with cause, in a round of quick requests that it must miss in full to be dead.
package health

import (
	"cmp"
	"net/netip"
	"time"

	"github.com/netup/netup/engine/internal/part"
	"github.com/netup/netup/internal/core/clock"
	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/observed"
	"github.com/netup/netup/internal/core/proto"
	"github.com/netup/netup/internal/core/slices"
	"github.com/netup/netup/internal/core/wire"
)

// Facts describe one link that carries traffic.
type Facts struct {
	Now     clock.Instant
	Link    *observed.Link
	Targets []Target
	// Planned are addresses that requests may come from, though the link does not have them yet.
	Planned []model.Address
	// Leased is the source of choice for an IPv4 next hop outside the link's subnets.
	Leased netip.Prefix
	// Anchor is the source of IPv4 packets on a link that has no such address of its own.
	Anchor netip.Addr
	Pace   proto.Pace
}

// Target is a next hop whose state somebody needs.
type Target struct {
	Addr netip.Addr
	// Kernel is the kernel's entry for it.
	Kernel kernel.Neighbour
	// Interval, unless zero, is how old a proof may get, because there is another way out.
	Interval time.Duration
	// ProofFrom is how new a proof somebody waits for.
	ProofFrom clock.Instant
}

// Probes belongs to one kernel link.
type Probes struct {
	probes []probe
	// heard is set once a frame has shown that the switch port forwards.
	heard bool
}

// Resolves reports whether the link finds its neighbours by ARP or NDP. Otherwise none has to answer.
func Resolves(l *observed.Link) bool { return l.Ethernet && !l.NoARP }

// Hops returns what is known of the link's next hops.
func (s *Probes) Hops(l *observed.Link, carrying bool) part.Hops {
	hops := part.Hops{Carrying: carrying, Resolves: Resolves(l), Heard: s.heard}
	for _, p := range s.probes {
		hops.List = append(hops.List, p.Hop)
	}
	return hops
}

// CarrierLost voids all proofs.
func (s *Probes) CarrierLost() {
	s.heard = false
	for i, p := range s.probes {
		s.probes[i] = probe{Hop: part.Hop{Addr: p.Addr}, fell: p.fell || p.Alive, unplugged: true}
	}
}

// Failover has the next hops asked again, because the link's frames now leave by another switch port.
func (s *Probes) Failover(now clock.Instant) {
	s.heard = false
	for i := range s.probes {
		// A round that is open gets no more time, or a flapping member would make it endless.
		p := &s.probes[i]
		if p.since = now; !p.Alive {
			p.hurry()
		} else if p.ProvenAt != clock.Never {
			p.ProvenAt = 0
			p.doubt()
		}
	}
}

// Forget drops the proofs of one family, since a gateway's address may be the same on another network.
func (s *Probes) Forget(f model.Family) {
	s.probes = slices.DeleteFunc(s.probes, func(p probe) bool { return model.FamilyOf(p.Addr) == f })
}

// Listen returns what the link must hear, and whether a next hop is not known to be alive.
func (s *Probes) Listen() (listen wire.Listen, seeking bool) {
	for _, p := range s.probes {
		// To close a socket is slow, so one that is needed every second stays open.
		if !p.Alive || p.asking || (p.interval != 0 && p.ProvenAt != clock.Never) {
			listen |= [...]wire.Listen{wire.ListenARP, wire.ListenNeighbours}[model.FamilyOf(p.Addr)]
		}
		seeking = seeking || !p.Alive
	}
	return listen, seeking
}

func (s *Probes) find(addr netip.Addr) *probe {
	if i := slices.IndexFunc(s.probes, func(p probe) bool { return p.Addr == addr }); i >= 0 {
		return &s.probes[i]
	}
	return nil
}

// Ask follows the targets, and returns the requests that are due. It wakes at once if a next hop's standing has changed.
func (s *Probes) Ask(f Facts) (r part.Result) {
	s.probes = slices.DeleteFunc(s.probes, func(p probe) bool {
		return !slices.ContainsFunc(f.Targets, func(t Target) bool { return t.Addr == p.Addr })
	})
	for _, t := range f.Targets {
		if s.find(t.Addr) == nil {
			s.probes = append(s.probes, probe{Hop: part.Hop{Addr: t.Addr}})
		}
		p := s.find(t.Addr)
		was := p.Hop
		p.follow(f.Now, t)
		if p.due(f.Pace) <= f.Now {
			p.giveUp(f.Now)
			if request := request(f, p); request != nil {
				r.Send = append(r.Send, request)
				p.requested(f.Now, f.Pace)
			}
		}
		// Without an address to ask from, the request stays due, and an event will follow.
		if due := p.due(f.Pace); due > f.Now {
			r.WakeAt(due)
		}
		if p.Alive && !p.Steady {
			r.WakeAt(p.steadyAt)
		}
		if was.Standing() != p.Standing() || was.Dead != p.Dead {
			r.WakeAt(f.Now)
		}
	}
	return r
}

// Sent says that a packet has really left. One that waits for its turn has not been missed.
func (s *Probes) Sent(now clock.Instant, packet wire.Packet) {
	var p *probe
	switch packet := packet.(type) {
	case wire.ARP:
		p = s.find(packet.TargetIP)
	case wire.NeighbourSolicit:
		p = s.find(packet.Target)
	}
	if p != nil && (!p.Alive || p.asking) {
		p.Missed, p.firstMissed = p.Missed+1, cmp.Or(p.firstMissed, now)
	}
}

// Hear takes in a packet. It reports whether that was news.
func (s *Probes) Hear(now clock.Instant, l *observed.Link, packet wire.Packet) (r part.Result, news bool) {
	var p *probe
	var mac model.MAC
	answers := false
	switch packet := packet.(type) {
	case wire.Noise:
		for i := range s.probes {
			s.probes[i].hurry()
		}
		news, s.heard = !s.heard, true
	case wire.ARP:
		// A few routers broadcast their answers.
		toUs := packet.Unicast || (packet.TargetMAC == l.MAC && l.HasIP(packet.TargetIP))
		p, mac, answers = s.find(packet.SenderIP), packet.SenderMAC, packet.Reply && toUs
	case wire.NeighbourAdvert:
		p, mac, answers = s.find(packet.Target), packet.MAC, packet.Solicited
	case wire.RouterAdvert:
		p = s.find(packet.Router)
	}
	switch {
	case p == nil || (p.Alive && !p.asking):
		return r, news
	case !answers || p.last == 0:
		if !p.Alive && now >= p.last.Add(eagerPause) {
			p.hurry() // an announcement is a reason to ask, no more
		}
	default:
		if p.Addr.Is6() && !p.Alive && !mac.IsZero() {
			// The kernel asks for no neighbour from an optimistic address, so the first packet would
			// wait for duplicate detection to end. That wait is all that a failure here costs.
			r.Do(part.BestEffort, kernel.AddNeighbour{Index: l.Index, Addr: p.Addr, MAC: mac})
		}
		p.mac = cmp.Or(mac, p.mac)
		p.prove(now, now)
	}
	return r, true
}
