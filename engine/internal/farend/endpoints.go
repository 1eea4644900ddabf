package farend

import (
	"net/netip"
	"time"

	"github.com/netup/netup/engine/internal/part"
	"github.com/netup/netup/internal/core/clock"
	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/slices"
)

const (
	// movePause is how long a peer that cannot be reached stays at one address, and so how often its name is looked up.
	movePause = 15 * time.Second
	// offlinePause bounds the wait after a failed lookup while the machine is offline.
	offlinePause = time.Second
)

// name is a host name that endpoints have.
type name struct {
	// addrs are those of the last answer, and answers counts those.
	addrs   []netip.Addr
	answers int
	asking  bool
	// fault is that of the last lookup, which ended at failedAt, and failures counts such in a row.
	fault    error
	failedAt clock.Instant
	failures int
}

// Answer takes the outcome of a lookup. It reports whether the tunnel has asked for it.
func (s *State) Answer(now clock.Instant, host string, addrs []netip.Addr, err error) bool {
	n := s.names[host]
	if n == nil || !n.asking {
		return false
	}
	if n.asking, n.fault = false, err; err != nil {
		n.failedAt, n.failures = now, n.failures+1
	} else {
		n.addrs, n.answers, n.failures = addrs, n.answers+1, 0
	}
	return true
}

// ServersChanged ends the pauses after failed lookups. It reports whether there was one.
func (s *State) ServersChanged() (paused bool) {
	for _, n := range s.names {
		paused, n.failures = paused || n.failures > 0, 0
	}
	return paused
}

// MoveFailed says that the endpoints of the last Result are not all in the kernel.
func (s *State) MoveFailed() {
	for _, p := range s.peers {
		if p.moved {
			p.given.Port = 0
		}
	}
}

// moveEndpoints gives a peer its configured endpoint if it has none, if that is new, or if the peer cannot be
// reached. Otherwise the kernel's stays, which follows the peer wherever it has gone.
func (s *State) moveEndpoints(f *Facts, r *Result) {
	var edits, repairs []kernel.Change
	for _, k := range f.Link.WireGuard.Peers {
		p := s.peers[k.Key]
		edited := p.given != p.named
		to := s.nextEndpoint(f, r, p)
		if p.moved = to.IsValid() && to != k.Endpoint; !p.moved {
			continue
		}
		moved := *k
		moved.Endpoint = to
		change := kernel.SetPeer{Index: f.Link.Index, Peer: &moved, Does: kernel.SetEndpoint}
		if edited && k.Handshake != 0 {
			change.Does |= kernel.EndSession // A handshake at the old endpoint proves nothing of the new.
		}
		if edited {
			edits = append(edits, change)
		} else {
			repairs = append(repairs, change)
		}
	}
	if edits != nil {
		r.Steps = append(r.Steps, part.Step{Changes: edits, Interrupts: true})
	}
	if repairs != nil {
		r.Steps = append(r.Steps, part.Step{Changes: repairs, Routine: true})
	}
}

// nextEndpoint returns the zero AddrPort for a peer that stays where it is.
func (s *State) nextEndpoint(f *Facts, r *Result, p *peer) netip.AddrPort {
	have, isName := p.seen.Endpoint, p.named.Name != ""
	if p.named.Port == 0 {
		p.given = p.named
		return netip.AddrPort{}
	}
	cut := have.IsValid() && (isName || p.needed) && s.path(f, p).Cut
	if lost := p.silent || cut; have.IsValid() && p.given == p.named && (!lost || f.Now < p.moveAt) {
		if p.awaits = 0; lost {
			r.WakeAt(p.moveAt)
		}
		// A route to another of the name's addresses may have come.
		if n := s.names[p.named.Name]; cut && n != nil {
			return p.choose(f, n.addrs, true)
		}
		return netip.AddrPort{}
	}
	addrs := []netip.Addr{p.named.Addr}
	if isName {
		if addrs = s.lookUp(f, r, p); addrs == nil {
			return netip.AddrPort{}
		}
	}
	p.given, p.awaits, p.moveAt = p.named, 0, f.Now.Add(movePause)
	return p.choose(f, addrs, cut && isName)
}

// lookUp returns nil until there is an answer that is newer than the peer's need for one.
func (s *State) lookUp(f *Facts, r *Result, p *peer) []netip.Addr {
	n := s.names[p.named.Name]
	if n == nil {
		if n = (&name{}); s.names == nil {
			s.names = map[string]*name{}
		}
		s.names[p.named.Name] = n
	}
	if p.awaits == 0 || p.awaits > n.answers+1 { // The latter is left from another name.
		p.awaits = n.answers + 1
	}
	if n.answers >= p.awaits {
		return n.addrs
	}
	var due clock.Instant
	if n.failures > 0 {
		pause := part.BackOff(n.failures)
		if !f.Online {
			pause = min(pause, offlinePause)
		}
		due = n.failedAt.Add(pause)
	}
	if !n.asking && f.Now >= due {
		n.asking, r.LookUp = true, append(r.LookUp, p.named.Name)
	} else if !n.asking {
		r.WakeAt(due)
	}
	return nil
}

// choose returns the first address to which there is a way. A silent peer starts behind the one that it has.
// If there is a way to none it returns the first, or with wayOnly the peer's own unless that is no longer listed.
func (p *peer) choose(f *Facts, addrs []netip.Addr, wayOnly bool) netip.AddrPort {
	if len(addrs) == 0 {
		return netip.AddrPort{}
	}
	at := slices.Index(addrs, p.seen.Endpoint.Addr())
	start := max(at, 0)
	if p.silent {
		start = at + 1
	}
	for i := range addrs {
		if addr := addrs[(start+i)%len(addrs)]; len(addrs) == 1 || !pathTo(f, addr, false).Cut {
			return netip.AddrPortFrom(addr, p.named.Port)
		}
	}
	if wayOnly && at >= 0 {
		return netip.AddrPortFrom(addrs[at], p.named.Port)
	}
	return netip.AddrPortFrom(addrs[start%len(addrs)], p.named.Port)
}
