package carrier

import (
	"time"

	"github.com/netup/netup/internal/core/clock"
	"github.com/netup/netup/internal/core/slices"
)

const (
	// idlePatience is how long a member may take to negotiate, before it counts as left out.
	idlePatience = 5 * time.Second
	// idlePoll is how often a member that is left out is read again, since no event need say that it has been let in.
	idlePoll = 2 * time.Second
)

type idleMember struct {
	index int
	since clock.Instant
	// lasting is set once idlePatience has passed.
	lasting bool
}

// followIdle returns how soon the members must be read again, or zero.
func (s *State) followIdle(now clock.Instant, indexes []int) time.Duration {
	var idle []idleMember
	for _, index := range indexes {
		m := idleMember{index: index, since: now}
		if i := slices.IndexFunc(s.idle, func(old idleMember) bool { return old.index == index }); i >= 0 {
			m.since = s.idle[i].since
		}
		m.lasting = now.Sub(m.since) >= idlePatience
		idle = append(idle, m)
	}
	if s.idle = idle; len(idle) == 0 {
		return 0
	}
	return idlePoll
}

// Idle returns the members that have had carrier for a while, and still pass no traffic though they should.
func (s *State) Idle() (indexes []int) {
	for _, m := range s.idle {
		if m.lasting {
			indexes = append(indexes, m.index)
		}
	}
	return indexes
}
