package hooks

import (
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/netup/netup/internal/core/world"
)

func TestJobsTakeTurns(t *testing.T) {
	r, lock := New("", t.TempDir()), filepath.Join(t.TempDir(), "lock")
	r.turns.longest = time.Hour
	var jobs sync.WaitGroup
	for range 8 {
		jobs.Go(func() {
			if got := r.Run(t.Context(), job("mkdir "+lock, "rmdir "+lock), nil); got != nil {
				t.Errorf("jobs overlapped: %+v", got)
			}
		})
	}
	jobs.Wait()
}

func TestHangingJobPassesItsTurnOn(t *testing.T) {
	r, flag := New("", t.TempDir()), filepath.Join(t.TempDir(), "flag")
	r.turns.longest = 10 * time.Millisecond
	var second sync.WaitGroup
	start := sync.OnceFunc(func() { second.Go(func() { r.Run(t.Context(), job("touch "+flag), nil) }) })
	if got := r.Run(t.Context(), job(until(flag)), func(world.HookProgress) { start() }); got != nil {
		t.Errorf("the second job never ran: %+v", got)
	}
	second.Wait()
}

func TestUrgentJobGoesFirst(t *testing.T) {
	line := turns{longest: time.Hour}
	end, order := line.take(t.Context(), true), make(chan bool, 2)
	for i, urgent := range []bool{false, true} {
		go func() {
			defer line.take(t.Context(), urgent)()
			order <- urgent
		}()
		eventually(t, "the job waits", func() (waits bool) {
			line.update(func() { waits = len(line.waiting) > i })
			return waits
		})
	}
	if end(); !<-order {
		t.Error("the urgent job came last")
	}
}

func TestHangingJobsShortenTheTurns(t *testing.T) {
	plain, urgent := &ticket{}, &ticket{urgent: true}
	for _, c := range []struct {
		overdue      int
		holder, next *ticket
		want         time.Duration
	}{
		{0, plain, plain, time.Second}, {0, urgent, urgent, time.Second}, {0, plain, urgent, 100 * time.Millisecond},
		{1, plain, plain, 250 * time.Millisecond}, {100, urgent, urgent, shortestTurn},
	} {
		line := turns{longest: longestTurn, overdue: c.overdue}
		if got := line.length(c.holder, c.next); got != c.want {
			t.Errorf("%d overdue, holder urgent %v, next urgent %v: got %v, want %v", c.overdue, c.holder.urgent, c.next.urgent, got, c.want)
		}
	}
}
