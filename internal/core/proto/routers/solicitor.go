package routers

import (
	"math/rand/v2"
	"time"

	"github.com/netup/netup/internal/core/clock"
	"github.com/netup/netup/internal/core/proto"
)

const (
	quickest = 500 * time.Millisecond
	// rtrSolicitationInterval is from RFC 4861, and maxRtrSolicitationInterval from RFC 7559.
	rtrSolicitationInterval    = 4 * time.Second
	maxRtrSolicitationInterval = time.Hour
	// maxRelaxed is how many solicitations go out when nobody waits. After them a machine on a
	// network without IPv6 stays asleep, and a router that appears later announces itself.
	maxRelaxed = 4
)

// solicitor decides when to send a router solicitation.
type solicitor struct {
	rand *rand.Rand
	// heard is set by any advertisement, and done by one from a default router.
	heard, done bool
	// atOnce asks for a solicitation that starts the back-off afresh.
	atOnce              bool
	unanswered, relaxed int
	// last and beforeLast are the latest two solicitations.
	backoffStart, last, beforeLast clock.Instant
	jitter                         float64
}

func (s *solicitor) restart() {
	s.heard, s.done, s.unanswered = false, false, 0
	s.hurry()
}

func (s *solicitor) hurry() { s.atOnce, s.relaxed = true, 0 }

func (s *solicitor) answered(defaultRouter bool) {
	s.heard, s.done, s.unanswered = true, s.done || defaultRouter, 0
}

func (s *solicitor) pace(wanted proto.Pace) proto.Pace {
	if s.heard {
		return proto.Relaxed
	}
	return wanted
}

func (s *solicitor) due(pace proto.Pace) clock.Instant {
	switch {
	case s.done:
		return clock.Never
	case s.atOnce && s.beforeLast == 0:
		return 0
	case s.atOnce:
		return s.beforeLast.Add(2 * quickest)
	}
	pause := quickest
	switch waited := s.last.Sub(s.backoffStart); s.pace(pace) {
	case proto.Relaxed:
		if s.relaxed >= maxRelaxed {
			return clock.Never
		}
		pause = min(waited+rtrSolicitationInterval, maxRtrSolicitationInterval)
	case proto.Urgent:
		pause = min(max(waited, quickest), rtrSolicitationInterval)
	case proto.Eager:
	}
	return max(s.last.Add(time.Duration(float64(pause)*s.jitter)), s.beforeLast.Add(2*quickest))
}

// send reports whether a solicitation is due, and notes it as sent.
func (s *solicitor) send(now clock.Instant, pace proto.Pace) bool {
	if now < s.due(pace) {
		return false
	}
	if s.atOnce {
		s.backoffStart, s.atOnce = now, false
	}
	if s.pace(pace) == proto.Relaxed {
		s.relaxed++
	}
	s.unanswered++
	s.beforeLast, s.last = s.last, now
	s.jitter = 1 + 0.1*s.rand.Float64()
	return true
}
