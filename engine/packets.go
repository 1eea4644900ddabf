package engine

import (
	"time"

	"github.com/netup/netup/engine/internal/acquire"
	"github.com/netup/netup/engine/internal/conflict"
	"github.com/netup/netup/engine/internal/health"
	"github.com/netup/netup/engine/internal/online"
	"github.com/netup/netup/engine/internal/pace"
	"github.com/netup/netup/engine/internal/slaac"
	"github.com/netup/netup/internal/core/clock"
	"github.com/netup/netup/internal/core/proto"
	"github.com/netup/netup/internal/core/wire"
)

// listenRetry is the pause after a packet socket could not be opened.
const listenRetry = time.Second

// Packet takes in a packet that a link has received.
func (e *Engine) Packet(now clock.Instant, r wire.Received) {
	e.now = now
	d := e.devices[r.Index]
	if d == nil || !d.carrier.Carrying() {
		return
	}
	n := d.node
	heard, news := d.probes.Hear(now, d.Link, r.Packet)
	if n.managed() {
		e.apply(n, heard, nil)
	}
	listen, _ := d.sessions.Listen()
	forSessions := true
	switch p := r.Packet.(type) {
	case wire.Malformed:
		d.sessions.Malformed()
		return
	case wire.Noise:
		forSessions = news
	case wire.ARP:
		// Linux answers for any of its addresses on every NIC, which is no conflict.
		foreign := !e.seen.HasMAC(p.SenderMAC)
		forSessions, news = foreign && listen&wire.ListenARP != 0, news || (foreign && d.conflicts.Hear(now, p))
	case wire.NeighbourAdvert:
		forSessions = false
	case wire.RouterAdvert:
		if e.poll(); n.managed() { // the kernel has acted on the same packet, but its events may be unread
			e.apply(n, d.slaac.Advertised(now, d.Link, p), nil)
		}
	}
	if forSessions {
		e.acquired(n, d.sessions.Step(e.acquireFacts(n), r.Packet))
	}
	if forSessions || news {
		e.dirty.push(n)
	}
}

// pace says how hard a link should ask for what it lacks.
func (e *Engine) pace(n *node) proto.Pace {
	switch {
	case e.rule.Online() && !e.awaited(n):
		return proto.Relaxed
	case n.hops().Heard:
		return proto.Urgent
	}
	return proto.Eager
}

// hurry lets the links that have backed off follow a quicker pace.
func (e *Engine) hurry() { e.dirtyAll(e.seeking) }

// flush opens or closes the link's sockets, and sends what it has to say.
func (e *Engine) flush(n *node) {
	d := n.dev
	unsent := d.unsent
	d.unsent = nil
	delete(e.seeking, n)
	var want wire.Listen
	if n.carrying() {
		listen, seeking := d.sessions.Listen()
		forProbes, silent := d.probes.Listen()
		if want = listen | forProbes | d.conflicts.Listen() | d.slaac.Listen(e.now); seeking || silent {
			if e.seeking[n] = true; !n.hops().Heard {
				want |= wire.ListenNoise
			}
		}
	} else {
		unsent = nil
		e.outbox.Cancel(d.Index)
	}
	if want == 0 && (len(unsent) > 0 || e.outbox.Waiting(d.Index)) {
		want = wire.ListenARP // a link must listen in order to send
	}
	if err := e.listen(d, want); err != nil {
		n.notes = append(n.notes, "cannot open a packet socket: "+err.Error())
		e.wakeAt(n, e.now.Add(listenRetry))
		return
	}
	for _, packet := range unsent {
		if p := (pace.Packet{Index: d.Index, Packet: packet}); e.outbox.Add(e.now, p, online.Required(e.roleFacts(n)) || e.ways.demands[d.Index] != nil) {
			e.send(p)
		}
	}
}

func (e *Engine) listen(d *device, want wire.Listen) error {
	if want == d.listening {
		return nil
	}
	if err := e.world.Listen(d.Index, want); err != nil && want != 0 {
		return err
	}
	d.listening = want
	return nil
}

// transmit sends the packets whose turn has come, and returns when the next one's will.
func (e *Engine) transmit() clock.Instant {
	due, next := e.outbox.Due(e.now)
	for _, p := range due {
		if e.send(p); !e.outbox.Waiting(p.Index) {
			e.dirty.push(e.devices[p.Index].node) // it may have kept its socket only for this
		}
	}
	return next
}

func (e *Engine) send(p pace.Packet) {
	d := e.devices[p.Index]
	_ = e.world.Send(p.Index, d.MAC, p.Packet) // like a loss on the wire, which every sender repeats
	d.probes.Sent(e.now, p.Packet)
}

// stopTalking ends the link's sessions, and forgets what they and its probes have learnt.
func (e *Engine) stopTalking(d *device) {
	e.outbox.Cancel(d.Index)
	d.sessions, d.probes, d.slaac, d.unsent = acquire.Sessions{}, health.Probes{}, slaac.State{}, nil
	d.conflicts = conflict.State{}
	d.ip.ForgetRank()
	e.roles.Resign(d.Index)
	e.followRoles()
}
