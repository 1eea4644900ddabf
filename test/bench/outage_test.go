package bench

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/netup/netup/test/internal/lab"
)

const (
	// attemptPeriod is the resolution of an outage.
	attemptPeriod = 50 * time.Millisecond
	// calm is for how long no connection may fail before an outage is over.
	calm = 10 * time.Second
	// never stands for any time from this bound on.
	never          = 90 * time.Second
	failoverTarget = 3 * time.Second
)

// An outage is the time from a gateway's death until the first new connection succeeds, and until
// all do. The two differ where the kernel takes turns between the dead gateway and the live one.
type outage struct{ first, steady time.Duration }

// An attempt is one new connection. Its times count from the death.
type attempt struct {
	began, ended time.Duration
	connected    bool
}

// measureOutage starts connections at a fixed pace, without waiting for those that hang.
func measureOutage(m *lab.Machine) outage {
	death := time.Now()
	var mu sync.Mutex
	var attempts []attempt
	var running sync.WaitGroup
	for tick := time.Tick(attemptPeriod); ; <-tick {
		running.Go(func() {
			began := time.Since(death)
			err := m.FirstSYN(lab.Server4)
			a := attempt{began, time.Since(death), err == nil}
			mu.Lock()
			defer mu.Unlock()
			attempts = append(attempts, a)
		})
		mu.Lock()
		o := outageOf(attempts)
		mu.Unlock()
		if time.Since(death) > o.steady+calm {
			running.Wait()
			return o
		}
	}
}

func outageOf(attempts []attempt) outage {
	o, lastFailure := outage{never, never}, time.Duration(-1)
	for _, a := range attempts {
		if !a.connected {
			lastFailure = max(lastFailure, a.began)
		}
	}
	for _, a := range attempts {
		if a.connected {
			o.first = min(o.first, a.ended)
		}
		if a.connected && a.began > lastFailure {
			o.steady = min(o.steady, a.ended)
		}
	}
	return o
}

func seconds(d time.Duration) string {
	if d >= never {
		return "never"
	}
	return fmt.Sprintf("%.2f", d.Seconds())
}

// failoverTable is in Markdown. Of two middle rounds, the slower is the median.
func failoverTable(outages map[*manager][]outage) string {
	var b strings.Builder
	b.WriteString("| Seconds | First connection, median | Worst | All connections, median | Worst | Target |\n|---|--:|--:|--:|--:|--:|\n")
	for _, m := range managers {
		var first, steady []time.Duration
		for _, o := range outages[m] {
			first, steady = append(first, o.first), append(steady, o.steady)
		}
		if len(first) == 0 {
			continue
		}
		fmt.Fprintf(&b, "| %s |", m.name)
		for _, times := range [][]time.Duration{first, steady} {
			slices.Sort(times)
			fmt.Fprintf(&b, " %s | %s |", seconds(times[len(times)/2]), seconds(slices.Max(times)))
		}
		target := ""
		if m == managers[0] {
			if target = fmt.Sprint(failoverTarget.Seconds()); slices.Max(steady) >= failoverTarget {
				target += ", missed"
			}
		}
		fmt.Fprintf(&b, " %s |\n", target)
	}
	return b.String()
}

func TestALuckyConnectionDoesNotEndAnOutage(t *testing.T) {
	const s = time.Second
	lucky := outageOf([]attempt{{0, s, false}, {s, s, true}, {3 * s, 4 * s, false}, {4 * s, 4 * s, true}})
	table := failoverTable(map[*manager][]outage{
		managers[0]: {lucky, {2 * s, 2 * s}, {s, s}},
		managers[1]: {outageOf([]attempt{{0, s, false}})},
	})
	for _, want := range []string{"| netup | 1.00 | 2.00 | 2.00 | 4.00 | 3, missed |", "| never | never | never | never |  |"} {
		if !strings.Contains(table, want) {
			t.Errorf("want %s in:\n%s", want, table)
		}
	}
}
