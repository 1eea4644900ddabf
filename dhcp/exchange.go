package dhcp

import (
	"math/rand/v2"
	"time"

	"github.com/netup/netup/internal/core/clock"
	"github.com/netup/netup/internal/core/proto"
)

const (
	// quickest keeps within the five packets a second that a port may send.
	quickest = 250 * time.Millisecond
	// secondTry brings the second packet forward, and leaves the third where it was. The first is
	// often lost, because the other end of the cable is ready a moment after this one.
	secondTry = 5 * time.Millisecond
	// With their jitter, these stay under one second for the first minute, and under two after it.
	earlyCeiling   = 900 * time.Millisecond
	urgentCeiling  = 1800 * time.Millisecond
	relaxedFloor   = time.Second
	relaxedCeiling = time.Minute
	// noiseGap gives the answer to a packet time to arrive before noise repeats the packet.
	noiseGap = 50 * time.Millisecond
)

// exchange is one question and its retransmissions, which share a transaction id.
type exchange struct {
	open bool
	// xid outlives the exchange, so that a late answer is not counted as foreign.
	xid   uint32
	count int
	// first is when the first packet is due or went. Lifetimes count from it, so that they never
	// end later than the server thinks.
	first, last  clock.Instant
	backoffStart clock.Instant
	// hurried repeats the packet at once, and starts the back-off afresh.
	hurried bool
	jitter  float64
	// forOtherRouter marks a search by a client whose lease is sound, but whose routers are silent.
	forOtherRouter bool
}

func newExchange(at clock.Instant, r *rand.Rand) exchange {
	return exchange{open: true, xid: r.Uint32(), first: at}
}

// due returns when the next packet goes. Each pause is as long as all before it, within the
// pace's bounds, so a change of pace needs no other state.
func (e *exchange) due(pace proto.Pace, ceiling time.Duration) clock.Instant {
	switch {
	case !e.open:
		return clock.Never
	case e.count == 0:
		return e.first
	case e.hurried:
		return e.last.Add(noiseGap)
	}
	pause := quickest
	switch waited := e.last.Sub(e.backoffStart); pace {
	case proto.Relaxed:
		pause = min(max(waited, relaxedFloor), ceiling)
	case proto.Urgent:
		if pause = min(max(waited, quickest), earlyCeiling); waited > time.Minute {
			pause = urgentCeiling
		}
	case proto.Eager:
		switch e.count {
		case 1:
			pause = secondTry
		case 2:
			pause = 2*quickest - secondTry
		}
	}
	return e.after(pause)
}

func (e *exchange) after(pause time.Duration) clock.Instant {
	return e.last.Add(time.Duration(float64(pause) * e.jitter))
}

func (e *exchange) sent(now clock.Instant, r *rand.Rand) {
	if e.count == 0 {
		e.first = now
	}
	if e.count == 0 || e.hurried {
		e.backoffStart = now
	}
	e.count++
	e.last, e.hurried = now, false
	e.jitter = 0.9 + 0.2*r.Float64()
}

// asked reports whether an answer can be expected.
func (e *exchange) asked() bool { return e.open && e.count > 0 }

// end returns when an exchange that may last so long is given up.
func (e *exchange) end(limit time.Duration) clock.Instant {
	if !e.asked() {
		return clock.Never
	}
	return e.first.Add(limit)
}
