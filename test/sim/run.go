// Package sim runs netup's real engine, readers, kinds and protocol machines against a model of
// the kernel and the network, in simulated time. A seed gives a machine and all that happens to
// it, and [Check] holds every run to the invariants.
package sim

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"runtime/debug"
	"time"

	"github.com/netup/netup/internal/core/clock"
	"github.com/netup/netup/internal/core/world"
)

// Invariant is a promise that every run must keep.
type Invariant string

// The invariants.
const (
	Truthful  Invariant = "never says online falsely"
	Converges Invariant = "converges once faults stop"
	OrderFree Invariant = "reaches the same end state in any order"
	Rests     Invariant = "makes no change once converged"
	Owns      Invariant = "never touches what it does not own"
	FailsOver Invariant = "moves traffic to a way that works"
	Prompt    Invariant = "is online when packets get through"
	Silent    Invariant = "sends nothing while idle with one way out"
	Polite    Invariant = "keeps to the packet rate"
	Foretold  Invariant = "lists each change of a reload in its dry run"
)

// Violation is a broken invariant.
type Violation struct {
	Invariant Invariant
	At        time.Duration
	Text      string
}

func (v *Violation) Error() string {
	return fmt.Sprintf("violated %q at %v: %s", v.Invariant, v.At, v.Text)
}

const (
	// setupLimit is the time for each link to become right: what the online rule grants one that has carrier.
	setupLimit = otherGrace
	// stillness is how long nothing may have changed before a right state counts as converged.
	// It covers the 10 s for which a gateway must stay alive before traffic returns to it.
	stillness = 12 * time.Second
	// maxSteps is how often the engine may step without time passing.
	maxSteps = 2000
)

// run is one scenario under way.
type run struct {
	*Scenario
	agenda
	dice   dice
	kernel *linux
	nics   []*nic
	fabric []*fabric

	daemon   *daemon
	lastHook map[string]hookRun
	records  map[string]world.Record
	// wanted is the configuration on disk, and applied the one that a daemon last ran, since configured.
	wanted, applied int
	configured      clock.Instant
	former          []int
	heldDown        []string
	racing          []Action
	// routeHooks counts the running hooks that will change routes.
	routeHooks   int
	publishTime  time.Duration
	publishError error
	// noOptions makes the kernel refuse every option of a bond or bridge.
	noOptions bool

	// calmFrom is when the last fault ends.
	calmFrom, lastChange, lastAction clock.Instant
	traffic                          traffic
	// idle is set while netup must not ask for a gateway.
	idle bool
	// namedSince is since when a named link has been usable.
	namedSince clock.Instant
	converged  bool
	// audit is set during a reload that is held to its dry run.
	audit     *audit
	violation *Violation
	trace     *Trace
}

func newRun(sc *Scenario, trace *Trace) *run {
	s := &run{Scenario: sc, dice: dice{rand.New(rand.NewPCG(sc.Seed, 1))}, records: map[string]world.Record{}, lastHook: map[string]hookRun{}, trace: trace}
	s.now, s.calmFrom, s.publishTime = boot, boot, pick(s.dice, 100*time.Microsecond, 20*ms)
	maps.Copy(s.records, sc.stored)
	s.kernel = newLinux(&s.agenda)
	s.kernel.strayBond, s.kernel.settled, s.kernel.solicit = sc.StrayBond, s.makeNoise, s.kernelSolicits
	for _, sw := range sc.Switches {
		s.fabric = append(s.fabric, newFabric(sw))
	}
	for _, n := range sc.NICs {
		s.nics = append(s.nics, &nic{NIC: n, to: s.fabric[n.Switch], cabled: !n.Uncabled})
	}
	for _, a := range sc.Actions {
		if a.At == 0 {
			s.act(a)
		} else {
			s.after(a.At, func() { s.schedule(a) })
		}
		s.calmFrom = max(s.calmFrom, boot.Add(a.At+a.For+raceLimit))
	}
	s.advertiseRegularly()
	s.start()
	return s
}

func (s *run) elapsed() time.Duration { return s.now.Sub(boot) }

func (s *run) unlucky(share float64) bool {
	return share > 0 && s.now < s.calmFrom && s.dice.Float64() < share
}

func (s *run) fail(invariant Invariant, format string, args ...any) {
	if s.violation == nil {
		s.violation = &Violation{invariant, s.elapsed(), fmt.Sprintf(format, args...)}
		s.log("%v", s.violation)
	}
}

// advance lets time pass, until a violation or until stop holds after a step of the engine.
func (s *run) advance(d time.Duration, stop func() bool) {
	end := s.now.Add(d)
	for steps := 0; s.violation == nil; {
		before, due := s.now, s.daemon.due()
		s.watchTraffic()
		if s.checkDeadlines(min(s.next(), due, end)); s.violation != nil {
			return
		}
		switch {
		case min(s.next(), due) > end:
			s.now = end
			return
		case s.next() < due || s.next() == due && s.dice.percent(50):
			s.doNext()
		default:
			s.now = due
			if s.daemon.step(); stop != nil && stop() {
				return
			}
		}
		if steps++; s.now > before {
			steps = 0
		} else if steps > maxSteps {
			s.fail(Converges, "the engine spins")
		}
	}
}

func (d *daemon) step() {
	if d.wake = d.engine.Step(d.now); d.wake > d.now && !d.kernel.pending() {
		d.checkOnline()
		d.checkWait()
		if len(d.former) > 0 && d.engine.Tidy() {
			d.former = nil
		}
	}
}

// converge runs until the faults are over and all is as the configuration says.
func (s *run) converge() {
	s.advance(s.calmFrom.Sub(s.now), nil)
	for pause := stillness; s.violation == nil; pause = min(pause*3/2, 2*stillness) {
		s.advertise()
		s.advance(pause, nil)
		unmet, limit := s.unmet(), setupLimit
		if unmet == "" {
			unmet, limit = s.needlesslyOffline(), setupLimit+max(s.longestGrace(), isolatedGrace)+promptSlack
		}
		if unmet == "" && s.now.Sub(s.lastChange) < stillness {
			unmet = "it goes on making changes"
		}
		if unmet == "" {
			s.log("converged")
			return
		}
		if s.now.Sub(s.calmFrom) > limit {
			s.fail(Converges, "%s", unmet)
		}
	}
}

// rest lets leases renew, and has the daemon reload and restart. None of it may change anything.
func (s *run) rest() {
	if s.converged = !s.doomedLease(); s.converged {
		s.stayIdle()
	}
	for _, verb := range []Verb{Overflow, Reload, Restart} {
		s.act(Action{Verb: verb, Which: s.wanted})
		if s.advance(2*time.Second, nil); s.daemon.online {
			s.advance(25*time.Second, nil)
		}
	}
	s.calmFrom = s.now
	s.converge()
}

// Play runs a scenario to its end, and returns the end state. The trace may be nil.
func Play(sc *Scenario, trace *Trace) (State, *Violation) { return play(sc, trace, (*run).rest) }

func play(sc *Scenario, trace *Trace, then func(*run)) (state State, v *Violation) {
	var s *run
	defer func() {
		if r := recover(); r != nil {
			v = &Violation{Invariant: Converges, Text: fmt.Sprintf("panic: %v\n%s", r, debug.Stack())}
		}
		if v != nil && s != nil {
			s.logState()
		}
	}()
	s = newRun(sc, trace)
	if s.converge(); s.violation == nil && then != nil {
		then(s)
	}
	return s.state(), s.violation
}

// Check plays a scenario, and compares its end state with that of the next boot, in which nothing goes wrong.
// It then holds a reload of the machine to its dry run.
func Check(sc *Scenario, trace *Trace) *Violation {
	var macs, calmMACs State
	next := sc.calm()
	state, v := play(sc, trace, func(s *run) {
		s.rest()
		macs, next.stored = s.macs(), s.storedMACs()
	})
	if v != nil {
		return v
	}
	trace.heading("the next boot, with nothing late and no fault")
	calm, v := play(next, trace, func(s *run) { calmMACs = s.macs() })
	if v != nil {
		return v
	}
	const with, without = "with the faults", "without them"
	if difference := cmp.Or(state.Difference(calm, with, without), macs.Difference(calmMACs, with, without)); difference != "" {
		return &Violation{Invariant: OrderFree, Text: difference}
	}
	return checkDryRun(sc, trace)
}
