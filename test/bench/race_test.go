// Package bench races netup against other programs that bring a network up at boot.
// docs/performance.md has the method.
package bench

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"os"
	"regexp"
	"slices"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/netup/netup/test/internal/lab"
)

var (
	rounds      = flag.Int("rounds", 9, "how often each program runs each case")
	onlyCases   = flag.String("case", "", "run only the cases that match this `regexp`")
	onlyRunners = flag.String("program", "", "run only the programs that match this `regexp`")
	plotFile    = flag.String("plot", os.TempDir()+"/netup-race.svg", "where to write the plot")
	showOutput  = flag.Bool("output", false, "print each run, with what its programs printed")
)

const (
	// settle lets the kernel finish with the namespaces that were just made or removed.
	settle = 120 * time.Millisecond
	// sprint is how long a run has the machine to itself. To a slower one, noise does not matter.
	sprint = 300 * time.Millisecond
)

// floor is held to set a run up, to take it down, and while it sprints. Runs that only wait overlap.
var floor sync.Mutex

// A result is the outcome of one run.
type result struct {
	// took counts from the moment that the network could work.
	took time.Duration
	// signalled is false if the program gave up. truthful says that the connection worked.
	signalled, truthful bool
}

type entry struct {
	course *course
	runner *runner
}

func BenchmarkRace(b *testing.B) {
	lab.Require(b)
	defer syscall.Umask(syscall.Umask(0)) // networkd drops root before it writes to NOTIFY_SOCKET.
	wantCase, wantRunner := regexp.MustCompile(*onlyCases), regexp.MustCompile(*onlyRunners)
	results := map[entry][]result{}
	var runs sync.WaitGroup
	for round := range *rounds {
		fmt.Printf("round %d of %d, load %s\n", round+1, *rounds, load())
		for _, c := range courses {
			for turn := range runners {
				r := runners[(turn+round)%len(runners)]
				if !wantCase.MatchString(c.name) || !wantRunner.MatchString(r.name) || r.enters != nil && !r.enters(c) {
					continue
				}
				// All programs meet the same delays, which are spread evenly.
				delay := c.earliest + (c.latest-c.earliest)*time.Duration(2*round+1)/time.Duration(2**rounds)
				floor.Lock()
				runs.Go(func() {
					t := &trial{TB: b, entry: entry{c, r}, holding: true}
					defer t.end()
					outcome := t.run(delay)
					t.take()
					results[t.entry] = append(results[t.entry], outcome)
				})
			}
		}
	}
	runs.Wait()

	fmt.Printf("\n%s\n", table(results))
	if err := os.WriteFile(*plotFile, []byte(plot(results)), 0o644); err != nil {
		b.Fatal(err)
	}
	fmt.Println("The plot is in", *plotFile)
	for b.Loop() { // Only so that the above runs once.
	}
	b.ReportMetric(0, "ns/op")
}

func load() string {
	text, _ := os.ReadFile("/proc/loadavg")
	return fmt.Sprintf("%.4s", text)
}

// A trial is one run. It stands in for the benchmark, so that its hosts end when it does.
type trial struct {
	testing.TB
	entry
	holding  bool
	cleanups []func()
}

func (t *trial) Cleanup(f func()) { t.cleanups = append(t.cleanups, f) }

// Failed makes the lab report on each host.
func (t *trial) Failed() bool { return *showOutput }

func (t *trial) Logf(format string, args ...any) { fmt.Printf(format+"\n", args...) }

func (t *trial) take() {
	if !t.holding {
		floor.Lock()
		t.holding = true
	}
}

func (t *trial) yield() {
	if t.holding {
		t.holding = false
		floor.Unlock()
	}
}

func (t *trial) end() {
	t.take()
	for _, f := range slices.Backward(t.cleanups) {
		f()
	}
	t.yield()
}

func (t *trial) run(delay time.Duration) (outcome result) {
	m := lab.NewMachine(t)
	// A read-only /sys tells networkd and NetworkManager not to wait for udev.
	m.Sh("mount -o remount,bind,ro /sys; ip link set lo up")
	release := t.course.lay(m, lab.NewNetwork(t, lab.SubnetA), func(s lab.Subnet) *lab.Network { return lab.NewNetwork(t, s) })
	probe := m.Probe
	t.runner.prepare(m, t.course)
	time.Sleep(settle)

	ctx, cancel := context.WithTimeout(context.Background(), delay+patience)
	defer cancel()
	started, done := make(chan time.Time, 1), make(chan struct{})
	var signal time.Time
	var probeErr error
	go func() {
		defer close(done)
		defer close(started)
		var first sync.Once
		outcome.signalled = t.runner.run(ctx, m, t.course, func(p *lab.Process) { first.Do(func() { started <- p.Started }) })
		if signal = time.Now(); outcome.signalled {
			probeErr = probe()
		}
	}()
	wait := func(limit time.Duration) {
		select {
		case <-done:
		case <-time.After(limit):
		}
	}

	possible := <-started
	wait(sprint)
	if release != nil {
		t.yield()
		wait(time.Until(possible.Add(delay)))
		if t.course.latest-t.course.earliest <= time.Second { // Elsewhere the moment matters more than quiet.
			t.take()
			time.Sleep(settle)
		}
		possible = time.Now()
		release()
		wait(sprint)
	}
	t.yield()
	<-done
	outcome.took = signal.Sub(possible)
	outcome.truthful = outcome.signalled && probeErr == nil && outcome.took > 0
	if *showOutput {
		t.Logf("== %s, %s: %+v, %v", t.course.name, t.runner.name, outcome.took, cmp.Or[any](probeErr, outcome.signalled))
	}
	return outcome
}
