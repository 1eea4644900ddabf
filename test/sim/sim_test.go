package sim

import (
	"flag"
	"runtime"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

var (
	seeds    = flag.Uint64("seeds", 2500, "how many seeds to run")
	first    = flag.Uint64("first", 1, "the first seed")
	oneSeed  = flag.Uint64("seed", 0, "run only this seed, and print its trace")
	failures = flag.Int64("failures", 1, "stop after so many failed seeds; only the first prints its trace")
	budget   = flag.Duration("budget", 0, "stop after this long, and say how many seeds ran")
)

func TestSeeds(t *testing.T) { checkSeeds(t, Generate, *seeds) }

func TestSoftwareSeeds(t *testing.T) { checkSeeds(t, GenerateSoftware, *seeds*4/25) }

// These scenarios take longer, since gateways are asked every second.
func TestUplinkSeeds(t *testing.T) { checkSeeds(t, GenerateUplinks, *seeds*4/25) }

func checkSeeds(t *testing.T, generate func(seed uint64) *Scenario, count uint64) {
	if *oneSeed != 0 {
		trace, v := traced(generate(*oneSeed))
		if t.Log(trace); v != nil {
			t.Error(v)
		}
		return
	}
	// The heap is tiny, so by default most of the time would go into collecting it.
	defer debug.SetGCPercent(debug.SetGCPercent(1000))
	var next, ran atomic.Uint64
	var failed atomic.Int64
	var workers sync.WaitGroup
	began := time.Now()
	for range runtime.GOMAXPROCS(0) {
		workers.Go(func() {
			for i := next.Add(1) - 1; i < count && failed.Load() < *failures && (*budget == 0 || time.Since(began) < *budget); i = next.Add(1) - 1 {
				seed := *first + i
				if v := Check(generate(seed), nil); v != nil {
					if failed.Add(1) == 1 {
						trace, _ := traced(generate(seed))
						t.Log(trace)
					}
					t.Errorf("seed %d %v\nto repeat it: go test ./test/sim -run %s -seed %d", seed, v, t.Name(), seed)
				}
				ran.Add(1)
			}
		})
	}
	workers.Wait()
	t.Logf("%d seeds ran from seed %d, and %d failed", ran.Load(), *first, failed.Load())
}

// These seeds are past those that run by default, and each once showed a fault of its own.
func TestRareFaults(t *testing.T) {
	check := func(generate func(uint64) *Scenario, seeds ...uint64) {
		for _, seed := range seeds {
			if trace, v := traced(generate(seed)); v != nil {
				t.Errorf("%s\nseed %d %v", trace, seed, v)
			}
		}
	}
	check(Generate,
		2558, 2707, 6146, 3028, 3222, 3469, 3690, 2690, 2930, 5699, 6127, 7853, 8498, 9937, 11825, 14531, 16582, 17147, 21961, 22159, 31521, 32237, 35873, 60381, 63984, 68448, 104497,
		138085, 213639, 223779, 239252, 245839, 247231, 250294, 271810, 278348, 286380, 394662, 467046, 555488, 661072, 678051,
		843221, 891524, 895623, 896031, 977427,
	)
	check(GenerateSoftware, 454, 734, 865, 1048, 1079, 1284, 1347, 2040)
}

func traced(sc *Scenario) (*Trace, *Violation) {
	trace := NewTrace(sc)
	return trace, Check(sc, trace)
}

// A seed is only of use if it gives the same run each time.
func TestSeedsRepeat(t *testing.T) {
	for seed := range uint64(100) {
		generate := []func(uint64) *Scenario{Generate, GenerateUplinks}[seed%2]
		once, _ := traced(generate(seed))
		if again, _ := traced(generate(seed)); once.String() != again.String() {
			t.Fatalf("seed %d gave\n%s\nand then\n%s", seed, once, again)
		}
	}
}
