package farend

import (
	"cmp"
	"time"

	"github.com/netup/netup/engine/internal/part"
	"github.com/netup/netup/internal/core/clock"
	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/kind"
)

const (
	// sessionLife is how long a handshake is a proof. Its keys hold for 180 s, and no new one can be asked for
	// before that. The second less is the age that the online rule grants any proof.
	sessionLife = 179 * time.Second
	// silence is how long a peer may leave data unanswered. It owes a keepalive after 10 s, and the kernel tries a new handshake after 15.
	silence = 20 * time.Second
	// greetingPause is the least time that the kernel leaves between two tries at a handshake.
	greetingPause = 5 * time.Second
	// freshGreetings is how many may make the peer anew.
	freshGreetings = 2
	// keepaliveSize is that of a packet with no data. That of any other but a handshake's is a multiple of 16.
	keepaliveSize = 32
	// While a handshake is awaited, the link is read at growing intervals between these.
	firstRead, lastRead = 10 * time.Millisecond, time.Second
)

type peer struct {
	// seen is the kernel's peer, as it was at seenAt.
	seen   *kernel.Peer
	seenAt clock.Instant
	// sessionEnds is when the last handshake stops being a proof.
	sessionEnds clock.Instant
	// unansweredSince is since when it has owed an answer. silent is set once a reading has shown that to last too long.
	unansweredSince clock.Instant
	silent          bool
	// needed is set while the machine or a caller depends on it.
	needed bool

	// named is the configuration's endpoint, and given the one that the kernel's last came from.
	named, given kind.Endpoint
	// awaits is the number of the answer that its next endpoint is to come from, or zero.
	awaits int
	// moveAt is when a peer that cannot be reached may next get another endpoint.
	moveAt clock.Instant
	// moved is set if the last Result gave it one.
	moved bool

	// greetings counts those since greetedFrom, and greetAt is when the next is due.
	greetings            int
	greetedFrom, greetAt clock.Instant
}

// follow takes in the kernel's peers, and the configuration's.
func (s *State) follow(f *Facts) {
	before := s.peers
	s.peers = make(map[kernel.PeerKey]*peer, len(before))
	for _, k := range f.Link.WireGuard.Peers {
		p := before[k.Key]
		if p == nil {
			p = &peer{}
		}
		s.peers[k.Key], p.needed, p.named = p, false, kind.Endpoint{}
	}
	// A peer that is met for the first time has the endpoint of the last configuration, or else of this one.
	for _, list := range [][]kind.Endpoint{f.Endpoints, f.Before} {
		for _, e := range list {
			if p := s.peers[e.Peer]; p != nil && p.seen == nil {
				p.given = e
			}
		}
	}
	for _, e := range f.Endpoints {
		if p := s.peers[e.Peer]; p != nil {
			p.named = e
		}
	}
	for _, k := range f.Link.WireGuard.Peers {
		s.peers[k.Key].read(f.Now, k)
	}
}

// read takes in a peer's counters. It measures by the boot clock, since the wall clock often jumps in a boot.
func (p *peer) read(now clock.Instant, k *kernel.Peer) {
	last, elapsed := p.seen, now.Sub(p.seenAt)
	if k == last {
		return
	}
	p.seen, p.seenAt = k, now
	switch {
	case k.Handshake == 0:
		p.sessionEnds = 0
	case last == nil:
		p.sessionEnds = now.Add(sessionLife - max(k.HandshakeAge, 0))
	case k.Handshake != last.Handshake:
		p.sessionEnds = now.Add(sessionLife - min(max(k.HandshakeAge, 0), elapsed))
	}
	switch {
	case last == nil:
	case k.Received > last.Received && k.Handshake != 0:
		p.unansweredSince = 0
	case k.Sent > last.Sent && !onlyKeepalives(k.Sent-last.Sent, k.Keepalive, elapsed):
		p.unansweredSince = cmp.Or(p.unansweredSince, now)
	}
	p.silent = p.unansweredSince != 0 && now.Sub(p.unansweredSince) >= silence
}

// onlyKeepalives reports whether that many bytes may all have been packets to which no answer is owed.
func onlyKeepalives(bytes uint64, interval uint16, elapsed time.Duration) bool {
	most := uint64(1) // the answer to the peer's own data
	if interval != 0 {
		most += 1 + uint64(elapsed/time.Second)/uint64(interval)
	}
	return bytes%keepaliveSize == 0 && bytes <= most*keepaliveSize
}

// greet provokes a handshake with each peer that should have a session and has none, once packets can reach it.
func (s *State) greet(f *Facts, r *Result) {
	var pause time.Duration
	var greetings []kernel.Change
	for _, k := range f.Link.WireGuard.Peers {
		p := s.peers[k.Key]
		lacks := p.needed && (k.Handshake == 0 || p.silent || p.sessionEnds < f.ProofFrom)
		// Keepalives are for a machine that is to be reached. The kernel goes on with them, but would be slow to begin.
		calls := k.Keepalive != 0 && k.Handshake == 0 && k.Endpoint.IsValid()
		if !lacks && !calls || !s.path(f, p).Wait.None() || p.moved {
			p.greetings, p.greetAt = 0, 0
			if lacks || p.needed && p.unansweredSince != 0 {
				pause = cmp.Or(pause, lastRead)
			}
			continue
		}
		if !lacks && p.greetings >= freshGreetings {
			continue
		}
		if f.Now >= p.greetAt {
			greetings = append(greetings, p.greeting(f)...)
		}
		pause = min(cmp.Or(pause, lastRead), max(f.Now.Sub(p.greetedFrom)/4, firstRead))
	}
	if greetings != nil {
		r.Steps = append(r.Steps, part.Step{Changes: greetings, Need: part.BestEffort, Routine: true})
	}
	switch {
	case pause == 0:
		s.readAt = 0
	case s.readAt != 0 && f.Now >= s.readAt:
		r.Do(part.BestEffort, kernel.Refresh{Index: f.Link.Index})
		s.readAt = f.Now.Add(pause)
	default:
		s.readAt = min(cmp.Or(s.readAt, clock.Never), f.Now.Add(pause))
	}
	r.WakeAt(s.readAt)
}

// greeting has the kernel send a keepalive, which it does when they are turned on, and for which it needs a session.
//
// The kernel pauses also after a try that found no way out, as any at boot may. Only a new peer is free of that. So
// one that never had a session to lose is made anew: at once if nothing has left for it, and again after a second.
func (p *peer) greeting(f *Facts) []kernel.Change {
	k, index := p.seen, f.Link.Index
	if p.greetings++; p.greetings == 1 {
		p.greetedFrom, p.greetAt = f.Now, f.Now.Add(time.Second)
	} else {
		p.greetAt = f.Now.Add(greetingPause)
	}
	p.unansweredSince = cmp.Or(p.unansweredSince, f.Now)
	off, on := *k, *k
	off.Keepalive, on.Keepalive = 0, 1
	first := kernel.SetPeer{Index: index, Peer: &off, Does: kernel.SetKeepalive}
	if k.Handshake == 0 && (p.greetings == 1 && k.Sent == 0 || p.greetings == freshGreetings) {
		first.Does = kernel.EndSession
	}
	return []kernel.Change{first, kernel.SetPeer{Index: index, Peer: &on, Does: kernel.SetKeepalive}, kernel.SetPeer{Index: index, Peer: k, Does: kernel.SetKeepalive}}
}

// Pause says that the link under the tunnel carries nothing, so that its greetings start afresh.
func (s *State) Pause() {
	for _, p := range s.peers {
		p.greetings, p.greetAt = 0, 0
	}
}
