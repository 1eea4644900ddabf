package health

import (
	"cmp"
	"time"

	"github.com/netup/netup/engine/internal/part"
	"github.com/netup/netup/internal/core/clock"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/proto"
)

// The pauses between requests to a next hop that is not alive.
const (
	eagerPause   = 150 * time.Millisecond
	urgentPause  = 500 * time.Millisecond
	relaxedPause = 30 * time.Second
)

// A round ends within 1.6 s, so that with a check each second traffic leaves a dead gateway within 3 s.
// At 10% loss each way, chance loses a whole round once in 400 years of such checks.
const (
	roundRequests = 14
	roundPause    = 110 * time.Millisecond
	// Where the port's packet rate holds requests back, a round ends after roundLimit and fewestRequests.
	roundLimit     = 1700 * time.Millisecond
	fewestRequests = 5
)

const (
	// steadyTime is how long a next hop must stay alive after an outage, before traffic returns to it.
	steadyTime = 10 * time.Second
	// kernelTick is the error in the age of a confirmation.
	kernelTick = 20 * time.Millisecond
)

// probe follows one next hop.
type probe struct {
	part.Hop
	mac      model.MAC
	interval time.Duration
	// since is from when the kernel's confirmations count.
	since clock.Instant
	// unplugged is set from a loss of carrier until a round has ended. The kernel's entry may outlive a
	// short gap, and the kernel dates a confirmation by the next packet sent, not by the one received.
	unplugged bool
	// fell is set from an outage until steadyAt.
	fell     bool
	steadyAt clock.Instant
	// asking is set while a round is open for a next hop that is still alive.
	asking bool
	// last is when the last request was made, and firstMissed when the first unanswered one left.
	last, firstMissed clock.Instant
	// relaxed counts the requests at that pace, which back off.
	relaxed      int
	kernelFailed bool
}

func (p *probe) prove(now, at clock.Instant) {
	if !p.Alive {
		p.steadyAt = now.Add(steadyTime)
	}
	p.Alive, p.Dead, p.Steady, p.ProvenAt = true, false, !p.fell, at
	p.asking, p.unplugged, p.Missed, p.firstMissed, p.relaxed = false, false, 0, 0, 0
}

// doubt opens a round.
func (p *probe) doubt() {
	if p.Alive && !p.asking {
		p.asking, p.last = true, 0
	}
}

// hurry makes the next request to a silent next hop due at once.
func (p *probe) hurry() {
	if !p.Alive && p.last != 0 {
		p.last, p.relaxed = 1, 0
	}
}

// follow takes in what the kernel knows, and opens a round if there is cause.
func (p *probe) follow(now clock.Instant, t Target) {
	p.since, p.interval = cmp.Or(p.since, now), t.Interval
	confirmed := now.Add(-t.Kernel.Age - kernelTick)
	switch {
	case t.Kernel.Permanent:
		p.prove(now, clock.Never)
	case p.ProvenAt == clock.Never:
		p.ProvenAt = 0
		p.doubt()
	case t.Kernel.Confirmed && !p.unplugged && confirmed > max(p.since, p.ProvenAt, p.firstMissed):
		// Traffic from before a request that was missed says nothing of now.
		p.prove(now, confirmed)
	}
	if (t.Kernel.Failed && !p.kernelFailed && !t.Kernel.Permanent) || p.ProvenAt < t.ProofFrom || now >= p.nextCheck() {
		p.doubt()
	}
	if p.kernelFailed = t.Kernel.Failed; p.Alive && now >= p.steadyAt {
		p.fell, p.Steady = false, true
	}
}

func (p *probe) nextCheck() clock.Instant {
	if p.interval == 0 {
		return clock.Never
	}
	return p.ProvenAt.Add(p.interval)
}

func (p *probe) due(pace proto.Pace) clock.Instant {
	pause := min(urgentPause<<min(p.relaxed/4, 8), relaxedPause)
	switch {
	case p.Alive && !p.asking:
		return p.nextCheck()
	case p.last == 0:
		return 0
	case p.Alive:
		pause = roundPause
	case pace == proto.Eager || p.Missed < 3:
		pause = eagerPause
	case pace == proto.Urgent:
		pause = urgentPause
	case p.interval != 0:
		pause = min(pause, p.interval)
	}
	return p.last.Add(pause)
}

// giveUp declares the next hop dead if it has missed a whole round.
func (p *probe) giveUp(now clock.Instant) {
	if p.Missed >= roundRequests || (p.Missed >= fewestRequests && now >= p.firstMissed.Add(roundLimit)) {
		p.fell = p.fell || p.Alive
		if p.unplugged {
			p.unplugged, p.since = false, now
		}
		p.Alive, p.Steady, p.Dead, p.asking = false, false, true, false
	}
}

func (p *probe) requested(now clock.Instant, pace proto.Pace) {
	if p.last = now; pace == proto.Relaxed && !p.Alive {
		p.relaxed++
	}
}
