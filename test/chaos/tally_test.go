package chaos

import (
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"
)

// A tally sums up the schedules.
type tally struct {
	mu                     sync.Mutex
	passed, failed, redone int
	played                 time.Duration
	kinds                  map[string][]uint64 // the seeds of each kind of failure
	starved                []uint64
}

func (t *tally) add(seed uint64, took time.Duration, f *failure, starved bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.played += took
	switch {
	case starved:
		t.starved = append(t.starved, seed)
	case f != nil:
		kind := fmt.Sprintf("%s: %s", f.breach, f.kind)
		t.kinds[kind] = append(t.kinds[kind], seed)
		t.failed++
	default:
		t.passed++
	}
}

func (t *tally) String() string {
	text := fmt.Sprintf("%d passed, %d failed, %d played again after a stall; %.1f s each",
		t.passed, t.failed, t.redone, t.played.Seconds()/float64(t.passed+t.failed+t.redone))
	for _, kind := range slices.Sorted(maps.Keys(t.kinds)) {
		seeds := slices.Sorted(slices.Values(t.kinds[kind]))
		text += fmt.Sprintf("\n%5d  %s; seeds %v", len(seeds), kind, seeds[:min(len(seeds), 5)])
	}
	return text
}
