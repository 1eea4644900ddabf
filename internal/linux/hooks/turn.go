package hooks

import (
	"context"
	"sync"
	"time"

	"github.com/netup/netup/internal/core/slices"
)

const (
	// longestTurn is how long one job may keep the next from starting. Each job that has outlasted
	// its turn and still runs quarters that, down to shortestTurn, so hanging jobs do not add up.
	longestTurn  = time.Second
	shortestTurn = 25 * time.Millisecond
	// urgentShare divides the turn of a job that keeps an urgent one waiting, and is not urgent itself.
	urgentShare = 10
)

// turns lets one job run at a time. Hooks written for ifupdown expect that: two iptables commands at once fail.
type turns struct {
	longest time.Duration

	mu      sync.Mutex
	waiting []*ticket
	holder  *ticket
	overdue int
	timer   *time.Timer
}

type ticket struct {
	urgent, overdue bool
	since           time.Time
	granted         chan struct{}
}

// take waits for the job's turn, or until ctx ends. Urgent jobs go first.
func (t *turns) take(ctx context.Context, urgent bool) (end func()) {
	own := &ticket{urgent: urgent, granted: make(chan struct{})}
	t.update(func() { t.waiting = append(t.waiting, own) })
	select {
	case <-own.granted:
	case <-ctx.Done():
	}
	return func() {
		t.update(func() {
			t.waiting = slices.DeleteFunc(t.waiting, func(other *ticket) bool { return other == own })
			if own.overdue {
				t.overdue--
			} else if t.holder == own {
				t.holder = nil
			}
		})
	}
}

// update makes a change, and passes the turn on if that is due.
func (t *turns) update(change func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if change(); t.timer != nil {
		t.timer.Stop()
	}
	for len(t.waiting) > 0 {
		i := max(0, slices.IndexFunc(t.waiting, func(w *ticket) bool { return w.urgent }))
		next := t.waiting[i]
		if h := t.holder; h != nil {
			if left := t.length(h, next) - time.Since(h.since); left > 0 {
				t.timer = time.AfterFunc(left, func() { t.update(func() {}) })
				return
			}
			h.overdue = true
			t.overdue++
		}
		t.holder, t.waiting, next.since = next, slices.Delete(t.waiting, i, i+1), time.Now()
		close(next.granted)
	}
}

func (t *turns) length(holder, next *ticket) time.Duration {
	length := t.longest >> (2 * t.overdue)
	if next.urgent && !holder.urgent {
		length /= urgentShare
	}
	return max(length, shortestTurn)
}
