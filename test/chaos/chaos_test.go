// Package chaos breaks seeded networks around netup on the real kernel, and judges it by TCP
// connections alone. docs/testing.md has the rules.
package chaos

import (
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/netup/netup/test/internal/lab"
)

var (
	seeds        = flag.Uint64("seeds", 250, "how many schedules to play")
	firstSeed    = flag.Uint64("first", 1, "the first seed")
	oneSeed      = flag.Uint64("seed", 0, "play only this seed, and print its schedule and netup's log")
	atOnce       = flag.Int("at-once", 64, "how many schedules play at a time")
	longestGrace = flag.Duration("longest-grace", 35*time.Second, "sit out no grace that is longer than this")
)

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
	began, lag := time.Now(), measureLag(t)
	sum := &tally{kinds: map[string][]uint64{}}
	playAll(t, queue, min(*atOnce, neighbourRoom(t)), lag, sum)
	t.Logf("%d schedules in %v, worst lag %v: %v", len(queue), time.Since(began).Round(time.Second), lag.worstLag().Round(time.Millisecond), sum)
}

// neighbourRoom returns how many schedules fit into the kernel's neighbour table. All namespaces
// share it, and a full one drops packets.
func neighbourRoom(t *testing.T) int {
	const entriesPerSchedule = 32
	text, err := os.ReadFile("/proc/sys/net/ipv6/neigh/default/gc_thresh3")
	if errors.Is(err, fs.ErrNotExist) {
		text, err = []byte("1024"), nil // A container cannot see the limit, and this is its default.
	}
	must(t, err)
	limit, err := strconv.Atoi(strings.TrimSpace(string(text)))
	must(t, err)
	return limit / entriesPerSchedule
}

func playAll(t *testing.T, queue []uint64, width int, lag *lagMeter, sum *tally) {
	slots := make(chan struct{}, width)
	// Making many namespaces in the same instant would itself stall the schedules.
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
	r := newRun(t, s.topology, lag)
	var f *failure
	// Deferred, so that a schedule that ends in t.Fatal is reported and counted too.
	defer func() {
		took := r.now()
		if f == nil && t.Failed() {
			f = &failure{commandFailed, "see the subtest", t.Name(), took}
		}
		switch {
		case f != nil:
			parent.Errorf("seed %d: %s at %.3f: %s: %s\n%v%s", seed, f.breach, f.at.Seconds(), f.kind, f.detail, &s.topology, r.report())
		case *oneSeed != 0:
			fmt.Printf("seed %d\n%v%s", seed, &s.topology, r.report())
		}
		sum.add(seed, took, f)
	}()
	f = r.play(s.steps)
}
