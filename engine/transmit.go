package engine

import (
	"cmp"
	"net/netip"
	"slices"
	"time"

	"github.com/netup/netup/internal/core/clock"
	"github.com/netup/netup/internal/core/wire"
)

// class is a kind of packet that switches count. They shut a port that sends about 15 a second.
type class uint8

const (
	classDHCP class = iota
	classARP
	classNDP
	classes
)

const (
	burst = 5
	// headStart puts a required link's packets first, without starving the others.
	headStart = time.Second
	// listenRetry is the pause after a packet socket could not be opened.
	listenRetry = time.Second
)

var spacing = [classes]time.Duration{classDHCP: time.Second / 5, classARP: time.Second / 8, classNDP: time.Second / 8}

// outgoing is a packet that waits for its port's rate limit.
type outgoing struct {
	dev    *device
	packet wire.Packet
	subject
	turn clock.Instant
}

// subject is what a packet is about. A newer packet on a subject replaces one that still waits.
type subject struct {
	class  class
	target netip.Addr
}

func subjectOf(packet wire.Packet) subject {
	switch p := packet.(type) {
	case wire.UDP:
		return subject{classDHCP, p.Dst.Addr()}
	case wire.ARP:
		return subject{classARP, p.TargetIP}
	case wire.NeighbourSolicit:
		return subject{classNDP, p.Target}
	}
	return subject{class: classNDP}
}

// flush opens or closes the device's sockets, and sends what it has to say.
func (e *Engine) flush(d *device) {
	want, seeking := d.interests()
	if seeking && !d.heard {
		want |= wire.ListenNoise
	}
	if want == 0 && (d.queued > 0 || len(d.fresh) > 0) {
		want = wire.ListenARP // a link must listen in order to send
	}
	e.seeking.put(d.node, seeking)
	if want != d.listening {
		if err := e.world.Listen(d.Index, want); err != nil && want != 0 {
			d.node.notes = append(d.node.notes, "cannot open a packet socket: "+err.Error())
			d.node.wakeAt(e.now.Add(listenRetry))
			d.fresh = nil
			return
		}
		d.listening = want
	}
	for _, p := range d.fresh {
		e.enqueue(outgoing{dev: d, packet: p, subject: subjectOf(p), turn: e.now})
	}
	d.fresh = nil
}

// interests returns what the device must hear, and whether it waits for an answer.
func (d *device) interests() (listen wire.Listen, seeking bool) {
	if !d.carried {
		return 0, false
	}
	for _, s := range d.sessions() {
		listen |= s.out.Listen
		seeking = seeking || (s.machine != nil && s.out.Lease == nil)
	}
	for _, p := range d.probes {
		switch {
		case p.answered:
			continue
		case p.addr.Is4():
			listen |= wire.ListenARP
		default:
			listen |= wire.ListenNeighbours
		}
		seeking = true
	}
	return listen, seeking
}

func (e *Engine) enqueue(o outgoing) {
	if o.dev.queued > 0 {
		if i := slices.IndexFunc(e.outbox, func(q outgoing) bool { return q.dev == o.dev && q.subject == o.subject }); i >= 0 {
			e.outbox[i].packet = o.packet
			return
		}
	}
	if len(e.outbox) == 0 && e.send(o) == 0 {
		return
	}
	if e.required(o.dev.node) {
		o.turn = o.turn.Add(-headStart)
	}
	i, _ := slices.BinarySearchFunc(e.outbox, o.turn+1, func(q outgoing, t clock.Instant) int { return cmp.Compare(q.turn, t) })
	e.outbox = slices.Insert(e.outbox, i, o)
	o.dev.queued++
}

func (e *Engine) transmit() {
	e.sendWake = clock.Never
	e.outbox = slices.DeleteFunc(e.outbox, func(o outgoing) bool {
		if at := e.send(o); at != 0 {
			e.sendWake = min(e.sendWake, at)
			return false
		}
		if o.dev.queued--; o.dev.queued == 0 {
			e.dirty.push(o.dev.node) // it may have kept its socket only for this
		}
		return true
	})
}

// send returns zero if the packet is dealt with, and otherwise when its ports will allow it.
func (e *Engine) send(o outgoing) clock.Instant {
	if !o.dev.carried {
		return 0
	}
	ports, gap := e.ports(o.dev, nil), spacing[o.class]
	at := e.now
	for _, port := range ports {
		at = max(at, port.Buckets[o.class].Add(-(burst-1)*gap))
	}
	if at > e.now {
		return at
	}
	for _, port := range ports {
		port.Buckets[o.class] = max(port.Buckets[o.class], e.now).Add(gap)
	}
	_ = e.world.Send(o.dev.Index, o.dev.MAC, o.packet) // like a loss on the wire, which every sender repeats
	return 0
}

// ports appends the link, and all down to the NICs that a packet from it may leave by.
func (e *Engine) ports(d *device, found []*device) []*device {
	if d == nil || slices.Contains(found, d) {
		return found
	}
	found = append(found, d)
	for _, l := range d.legs {
		found = e.ports(e.devices[l.index], found)
	}
	return found
}
