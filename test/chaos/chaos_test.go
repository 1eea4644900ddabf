// Package chaos breaks seeded networks around netup on the real kernel, and judges it by TCP
// connections alone. docs/testing.md has the rules.
package chaos

import (
	"flag"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/netup/netup/test/internal/lab"
)

var (
	seeds        = flag.Uint64("seeds", 150, "how many schedules to play")
	firstSeed    = flag.Uint64("first", 1, "the first seed")
	oneSeed      = flag.Uint64("seed", 0, "play only this seed, and print its schedule and netup's log")
	atOnce       = flag.Int("at-once", 64, "how many schedules play at a time")
	longestGrace = flag.Duration("longest-grace", 35*time.Second, "sit out no grace that is longer than this")
)

// A tally sums up the schedules.
type tally struct {
	mu             sync.Mutex
	passed, redone int
	played         time.Duration
	kinds          map[string][]uint64
	starved        []uint64
}

func TestChaos(t *testing.T) {
	lab.Require(t)
	_, err := lab.Binary() // A build would show as lag.
	must(t, err)
	var queue []uint64
	for i := range *seeds {
		queue = append(queue, *firstSeed+i)
	}
	if *oneSeed != 0 {
		queue = []uint64{*oneSeed}
	}
	total, began, lag := len(queue), time.Now(), measureLag(t)
	sum := &tally{kinds: map[string][]uint64{}}
	const rounds = 4
	for round := 0; round < rounds && len(queue) > 0; round++ {
		if round > 0 {
			sum.redone += len(queue)
		}
		playAll(t, queue, max(1, *atOnce>>round), lag, sum)
		queue, sum.starved = sum.starved, nil
	}
	if len(queue) > 0 {
		t.Errorf("no verdict on the seeds %v: they failed %d times, but each time the machine was too busy", queue, rounds)
	}
	var kinds strings.Builder
	failed := 0
	for _, kind := range slices.Sorted(maps.Keys(sum.kinds)) {
		found := slices.Sorted(slices.Values(sum.kinds[kind]))
		failed += len(found)
		fmt.Fprintf(&kinds, "\n%5d  %s; seeds %v", len(found), kind, found[:min(len(found), 5)])
	}
	t.Logf("%d schedules of %.1f s each in %v: %d passed, %d failed; %d redone after starvation, worst lag %v%s",
		total, sum.played.Seconds()/float64(total+sum.redone), time.Since(began).Round(time.Second),
		sum.passed, failed, sum.redone, lag.worstLag().Round(time.Millisecond), &kinds)
}

func playAll(t *testing.T, queue []uint64, width int, lag *lagMeter, sum *tally) {
	slots := make(chan struct{}, width)
	// Making many namespaces in the same instant would itself starve the schedules.
	pace := time.Tick(100 * time.Millisecond)
	var playing sync.WaitGroup
	for _, seed := range queue {
		slots <- struct{}{}
		<-pace
		playing.Go(func() {
			defer func() { <-slots }()
			// The verdict goes to the parent, or the lab would add a report on every switch and router.
			t.Run(fmt.Sprint(seed), func(sub *testing.T) { playSeed(t, sub, seed, lag, sum) })
		})
	}
	playing.Wait()
}

func playSeed(parent, t *testing.T, seed uint64, lag *lagMeter, sum *tally) {
	s := draw(seed)
	r := newRun(t, s.topology)
	f := r.play(s.steps)
	took, starved := r.now(), f != nil && f.breach != daemonEnded && lag.starved(r.began.Add(f.at))
	switch {
	case f != nil && !starved:
		parent.Errorf("seed %d: %s at %.3f: %s: %s\n%v%s", seed, f.breach, f.at.Seconds(), f.kind, f.detail, &s.topology, r.report(*oneSeed != 0))
	case *oneSeed != 0:
		fmt.Printf("seed %d\n%v%s", seed, &s.topology, r.report(true))
	}
	sum.mu.Lock()
	defer sum.mu.Unlock()
	sum.played += took
	switch {
	case starved:
		sum.starved = append(sum.starved, seed)
	case f != nil:
		kind := fmt.Sprintf("%s: %s", f.breach, f.kind)
		sum.kinds[kind] = append(sum.kinds[kind], seed)
	default:
		sum.passed++
	}
}
