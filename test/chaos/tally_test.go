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
	mu             sync.Mutex
	passed, failed int
	played         time.Duration
	kinds          map[string][]uint64 // the seeds of each kind of failure
}

func (t *tally) add(seed uint64, took time.Duration, f *failure) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.played += took
	if f == nil {
		t.passed++
		return
	}
	kind := fmt.Sprintf("%s: %s", f.breach, f.kind)
	t.kinds[kind] = append(t.kinds[kind], seed)
	t.failed++
}

func (t *tally) String() string {
	text := fmt.Sprintf("%d passed, %d failed; %.1f s each",
		t.passed, t.failed, t.played.Seconds()/float64(t.passed+t.failed))
	for _, kind := range slices.Sorted(maps.Keys(t.kinds)) {
		seeds := slices.Sorted(slices.Values(t.kinds[kind]))
		text += fmt.Sprintf("\n%5d  %s; seeds %v", len(seeds), kind, seeds[:min(len(seeds), 5)])
	}
	return text
}
