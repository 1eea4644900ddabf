package sim

import (
	"errors"
	"net/netip"
	"slices"
	"time"

	"github.com/netup/netup/internal/core/clock"
	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/world"
)

// WireGuard's timers.
const (
	rekeyTimeout, rekeyAttempts = 5 * time.Second, 18
	newHandshake, rejectAfter   = 15 * time.Second, 180 * time.Second
)

// farEnd is the host at the other end of every tunnel. It lies behind the gateways, and leads to the far hosts.
type farEnd struct {
	addr netip.Addr
	dead bool
	// since is when it last died, came back or moved. It has forgotten every earlier session.
	since clock.Instant
}

// session is what the kernel keeps for the one peer of a WireGuard link.
type session struct {
	triedAt, shookAt, heardAt clock.Instant
	tries                     int
	sent, received            uint64
}

func (l *link) isTunnel() bool { return l.Kind == "gre" || l.Kind == "wireguard" }

// outer returns where a tunnel sends, and its mark.
func (l *link) outer() (to netip.Addr, mark uint32) {
	if l.Kind == "gre" {
		const remote = 7 // IFLA_GRE_REMOTE
		to, _ = netip.AddrFromSlice([]byte(l.options[remote]))
	} else if w := l.WireGuard; w != nil && len(w.Peers) > 0 {
		to, mark = w.Peers[0].Endpoint.Addr(), w.Mark
	}
	return to, mark
}

// reachesFarEnd reports whether a tunnel's packet arrives, and is answered.
func (k *linux) reachesFarEnd(l *link) bool {
	to, mark := l.outer()
	if !l.Up || to != k.far.addr || k.far.dead {
		return false
	}
	hops := k.markedPaths(to, mark).Hops
	return len(hops) > 0 && !slices.ContainsFunc(hops, func(hop kernel.Route) bool { return k.byIndex(hop.Index).isTunnel() || !k.delivers(hop, to) })
}

func (k *linux) hasSession(l *link) bool {
	return l.session.shookAt != 0 && k.now < l.session.shookAt.Add(rejectAfter)
}

// tunnels reports whether a packet gets through the tunnel at once.
func (k *linux) tunnels(l *link) bool {
	return k.reachesFarEnd(l) && (l.Kind == "gre" || k.hasSession(l) && l.session.shookAt > k.far.since)
}

// readWireGuard brings the counters into the link, as a reading does.
func (k *linux) readWireGuard(l *link) {
	if l.Kind != "wireguard" {
		return
	}
	if l.WireGuard = l.WireGuard.After(nil); len(l.WireGuard.Peers) > 0 {
		p, s := *l.WireGuard.Peers[0], l.session
		p.Handshake, p.HandshakeAge, p.Sent, p.Received = int64(s.shookAt), k.now.Sub(s.shookAt), s.sent, s.received
		l.WireGuard.Peers = []*kernel.Peer{&p}
	}
}

func (k *linux) setPeer(l *link, c kernel.SetPeer) {
	if c.Does&kernel.EndSession != 0 {
		k.setPeer(l, kernel.SetPeer{Peer: c.Peer, Does: kernel.RemovePeer})
		c.Does = kernel.AddPeer
	}
	wasOff := len(l.WireGuard.Peers) == 0 || l.WireGuard.Peers[0].Keepalive == 0
	if l.WireGuard = l.WireGuard.After(c); c.Does == kernel.RemovePeer {
		l.session = &session{}
	} else if wasOff && l.WireGuard.Peers[0].Keepalive != 0 {
		k.sendInside(l, 0)
	}
}

// sendInside sends data, or with none a keepalive. Without a session it only tries a handshake.
func (k *linux) sendInside(l *link, size uint64) {
	s, sentAt := l.session, k.now
	switch {
	case !k.hasSession(l):
		s.tries = 0
		k.shakeHands(l, s)
	case size == 0:
		s.sent += 32
	case k.tunnels(l):
		s.sent, s.received, s.heardAt = s.sent+size, s.received+size, k.now
	default:
		s.sent += size
		k.after(newHandshake, func() {
			if s.heardAt < sentAt {
				s.tries = 0
				k.shakeHands(l, s)
			}
		})
	}
}

// shakeHands pauses after every try, also one that could not leave.
func (k *linux) shakeHands(l *link, s *session) {
	if s != l.session || !l.Up || l.gone || s.triedAt != 0 && k.now < s.triedAt.Add(rekeyTimeout) || s.tries == rekeyAttempts {
		return
	}
	s.triedAt, s.tries = k.now, s.tries+1
	if to, mark := l.outer(); to.IsValid() && len(k.markedPaths(to, mark).Hops) > 0 {
		s.sent += 148
	}
	if k.reachesFarEnd(l) && l.WireGuard.PrivateKey.Known() {
		k.after(2*ms, func() { s.shookAt, s.heardAt, s.received = k.now, k.now, s.received+92 })
	} else {
		k.after(rekeyTimeout, func() { k.shakeHands(l, s) })
	}
}

func (d *daemon) PathsOf(f kernel.Flow) (kernel.Paths, error) {
	return d.kernel.markedPaths(f.To, f.Mark), nil
}

// LookUp knows one name, that of the far end. Its server lies behind the gateways.
func (d *daemon) LookUp(q world.Question) {
	k, server := d.kernel, farHosts[0]
	hops := k.markedPaths(server, q.Mark).Hops
	if d.log("netup looks up %s", q.Name); len(hops) > 0 && k.delivers(hops[0], server) {
		addr := k.far.addr
		d.tell(5*ms, func() { d.engine.LookedUp(d.now, q.Name, []netip.Addr{addr}, nil) })
		return
	}
	d.tell(time.Duration(len(hops))*3*time.Second+ms, func() { d.engine.LookedUp(d.now, q.Name, nil, errors.New("no answer")) })
}
