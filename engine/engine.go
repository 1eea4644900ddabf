// Package engine builds the wanted network from events, and decides when the machine is online.
//
// It is level-triggered: an event only updates what is observed and marks links dirty, and Step
// then does for each dirty link whatever is missing. Start-up, hotplug, restart and reload are
// therefore one path. One goroutine must own an Engine.
//
// Its types are netup's internal ones. Other programs use package client.
package engine

import (
	"maps"
	"math/rand/v2"
	"net/netip"
	"slices"

	"github.com/netup/netup/internal/core/clock"
	"github.com/netup/netup/internal/core/kind"
	"github.com/netup/netup/internal/core/observed"
	"github.com/netup/netup/internal/core/world"
)

// stepBudget is how many links one Step works on, so that thousands do not starve the caller's loop.
const stepBudget = 256

// Engine holds the wanted and the observed state of one machine.
type Engine struct {
	world world.World
	start world.Start
	rand  *rand.Rand
	now   clock.Instant
	seen  *observed.State

	graph
	devices map[int]*device
	records map[string]world.Record
	// unnamed are the links that wait for udev, and unclaimed the NICs that nothing configures.
	unnamed, unclaimed map[int]bool
	renames            map[int]*renaming

	touched  queue[int]
	dirty    queue[*node]
	changed  queue[*node]
	timers   timers
	jobs     jobs
	outbox   []outgoing
	sendWake clock.Instant
	// dismantledAt is when netup itself last took something apart.
	dismantledAt clock.Instant

	// answered holds, for each family, the links on which a gateway has answered.
	answered [2]nodeSet
	// seeking holds the links that ask for a lease or a gateway, and so follow the pace.
	seeking nodeSet
	// holder is the one NIC that got the static address or the lease meant for the first that works.
	holder *device

	waits   []world.Condition
	demands map[int][]netip.Addr

	verdict
	publishing
	// running is set by the first Step. What is on a link before that is adopted.
	running bool
}

// New returns an engine that does nothing until it is configured.
func New(w world.World, start world.Start) *Engine {
	e := &Engine{
		world:     w,
		start:     start,
		rand:      start.Rand,
		graph:     graph{nodes: map[string]*node{}},
		devices:   map[int]*device{},
		records:   map[string]world.Record{},
		unnamed:   map[int]bool{},
		unclaimed: map[int]bool{},
		renames:   map[int]*renaming{},
		answered:  [2]nodeSet{{}, {}},
		seeking:   nodeSet{},
		sendWake:  clock.Never,
		verdict:   newVerdict(start),
	}
	e.sources = nodeSet{}
	e.seen = observed.New(e.touched.push)
	for _, r := range start.Records {
		e.records[r.Name] = r
	}
	return e
}

// Configure makes plan the wanted state. It changes nothing until Step. What an earlier plan
// asked for and this one does not is then removed, so a restarted daemon passes the plan that
// its predecessor ran first.
func (e *Engine) Configure(now clock.Instant, plan *kind.Plan) {
	e.now = now
	e.layOut(plan)
	e.activate(e.hold)
	e.poll()
	for _, index := range e.seen.Indexes() {
		e.touched.push(index)
	}
	e.assignTouched()
	if !e.running {
		e.adoptAll()
		e.relearntBy = now.Add(resumeGrace)
	}
	e.reactivate()
	e.stale = true
}

// Step does all that has become possible, and returns when to call it again at the latest.
func (e *Engine) Step(now clock.Instant) clock.Instant {
	e.now, e.running = now, true
	e.poll()
	for n := e.timers.due(now); n != nil; n = e.timers.due(now) {
		e.dirty.push(n)
	}
	e.retryRenames()
	done := e.work()
	e.transmit()
	if !done {
		return now
	}
	e.startJobs()
	e.publish()
	e.decide()
	e.report()
	if !e.quiet() {
		return now
	}
	return min(e.timers.next(), e.sendWake, e.nextRename(), e.decideAt, e.retryAt())
}

func (e *Engine) work() (done bool) {
	for range stepBudget {
		e.assignTouched()
		if n, ok := e.dirty.pop(); ok {
			e.reconcile(n)
		} else if !e.updateDemands() {
			return true
		}
	}
	return false
}

// quiet reports whether every event so far has been worked through.
func (e *Engine) quiet() bool { return e.running && e.dirty.empty() && e.touched.empty() }

func (e *Engine) poll() {
	for _, event := range e.world.Poll() {
		e.seen.Apply(event)
	}
}

// DeviceChanged says that udev has news of a link, or with index 0 of any.
func (e *Engine) DeviceChanged(index int) {
	if index != 0 {
		e.touched.push(index)
		return
	}
	for _, index := range slices.Sorted(maps.Keys(e.unnamed)) {
		e.touched.push(index)
	}
}
