// Package engine builds the wanted network from events, and decides when the machine is online.
//
// It is level-triggered: an event only updates what is observed and marks links dirty, and Step
// then does for each dirty link whatever is missing. Start-up, hotplug, restart and reload are
// therefore one path. One goroutine must own an Engine.
//
// The decisions are made by the parts under internal, each with its own private state. This
// package tells them the facts, takes the steps that they return, and alone touches the world.
//
// Its types are netup's internal ones. Other programs use package client.
package engine

import (
	"net/netip"

	"github.com/netup/netup/engine/internal/alert"
	"github.com/netup/netup/engine/internal/conflict"
	"github.com/netup/netup/engine/internal/detour"
	"github.com/netup/netup/engine/internal/health"
	"github.com/netup/netup/engine/internal/ip"
	"github.com/netup/netup/engine/internal/journal"
	"github.com/netup/netup/engine/internal/online"
	"github.com/netup/netup/engine/internal/pace"
	"github.com/netup/netup/engine/internal/part"
	"github.com/netup/netup/engine/internal/policy"
	"github.com/netup/netup/engine/internal/publish"
	"github.com/netup/netup/engine/internal/records"
	"github.com/netup/netup/engine/internal/rename"
	"github.com/netup/netup/engine/internal/roles"
	"github.com/netup/netup/engine/internal/sequence"
	"github.com/netup/netup/internal/core/clock"
	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/kind"
	"github.com/netup/netup/internal/core/list"
	"github.com/netup/netup/internal/core/match"
	"github.com/netup/netup/internal/core/observed"
	"github.com/netup/netup/internal/core/world"
)

// stepBudget is how many links one Step works on, so that thousands do not starve the caller's loop.
const stepBudget = 256

// Engine holds the wanted and the observed state of one machine.
type Engine struct {
	world world.World
	start world.Start
	now   clock.Instant
	seen  *observed.State
	plan  *kind.Plan
	// running is set by the first Step. What is on a link before that is adopted.
	running bool

	// The parts that there is one of. Those of a link are in its node and its device.
	roles         *roles.Table
	records       *records.Book
	ranks         ip.Ranks
	policy        policy.Book
	renames       rename.Pending
	names         rename.Names
	gateways      health.Board
	routers       detour.Routers
	conflictTurns conflict.Turns
	alerts        alert.Book
	line          sequence.Line
	outbox        pace.Queue
	rule          *online.Rule
	publisher     publish.Publisher
	journal       journal.Machine

	nodes   map[part.ID]*node
	devices map[int]*device
	// appeared holds when each link was first seen.
	appeared map[int]clock.Instant
	// unnamed are the links that wait for udev, and unclaimed the NICs that nothing configures.
	unnamed, unclaimed map[int]bool

	// touched links need their role checked, dirty nodes a visit, and visited nodes perhaps a line in the log.
	touched        queue[int]
	dirty, visited queue[*node]
	timers         timers
	jobs           jobs
	// sideRouted holds the nodes that have routes other than the machine's default ones.
	sideRouted nodeSet
	unmade     unmade
	// nextTurn is when a command that waits may start, though nothing happens.
	nextTurn clock.Instant
	// seeking holds the nodes that ask for a lease or a gateway, and so follow the pace.
	seeking nodeSet
	// holders have rules or dropping routes, and borrowers routes or a tunnel whose source may be another link's
	// address. The events that concern them name no link of theirs.
	holders, borrowers nodeSet
	// tunnels depend on the kernel's path to their far end.
	tunnels nodeSet

	// recalled are the records from before a reload that is being reverted.
	recalled map[string]world.Record

	// waits are the conditions of callers.
	waits []world.Condition
	ways  ways
	// paths and flows are the kernel's answers since the last change.
	paths map[netip.Addr]kernel.Paths
	flows map[kernel.Flow]kernel.Paths

	// sufficient has a usable NIC for each required pattern that has one, by its key.
	sufficient map[string]*node

	// concealed is set while a file is more private than when it was read.
	concealed bool

	// followAt is when the links are told that the machine has come online.
	followAt clock.Instant
	// dismantledAt is when netup itself last took something apart.
	dismantledAt clock.Instant
	// onStep, unless nil, is told of each step as it is taken.
	onStep func(link string, s part.Step)
}

// New returns an engine that does nothing until it is configured.
func New(w world.World, start world.Start) *Engine {
	e := &Engine{
		world:      w,
		start:      start,
		roles:      roles.New(),
		records:    records.New(start.Records),
		names:      rename.NamesIn(start.Records),
		rule:       online.New(start.History, start.Resumed),
		nodes:      map[part.ID]*node{},
		devices:    map[int]*device{},
		appeared:   map[int]clock.Instant{},
		unnamed:    map[int]bool{},
		unclaimed:  map[int]bool{},
		jobs:       jobs{running: map[int]*node{}},
		paths:      map[netip.Addr]kernel.Paths{},
		flows:      map[kernel.Flow]kernel.Paths{},
		tunnels:    nodeSet{},
		sideRouted: nodeSet{},
		seeking:    nodeSet{},
		holders:    nodeSet{},
		borrowers:  nodeSet{},
		unmade:     unmade{nodes: nodeSet{}},
		nextTurn:   clock.Never,
		followAt:   clock.Never,

		sufficient: map[string]*node{},
	}
	e.seen = observed.New(e.touched.push)
	e.roles.Inspect = func(index int, name string) *match.Hardware { return w.Hardware(index, name) }
	return e
}

// Configure makes plan the wanted state. It changes nothing until Step. What an earlier plan
// asked for and this one does not is then removed, so a restarted daemon passes the plan that
// its predecessor ran first.
func (e *Engine) Configure(now clock.Instant, plan *kind.Plan) {
	plan = e.fitToKernel(plan)
	e.now, e.plan, e.ranks = now, plan, ip.NewRanks(plan.Links)
	e.roles.Configure(plan, e.records.Holds())
	e.rule.Configure(online.Plan{Templates: e.roles.Templates(), Awaited: plan.Awaited, SecondFamily: plan.Boot.SecondFamily})
	e.policy.Configure(plan.Links)
	e.publisher.PlanChanged()
	e.followRoles()
	e.lineUp()
	order := e.roles.InOrderOfChoice(e.seen)
	if e.roles.Conditional() {
		order, e.touched = append(order, e.touched.items...), queue[int]{}
	}
	for _, index := range order {
		e.touched.push(index)
	}
	e.assignTouched()
	if !e.running {
		e.adoptAll()
	}
	e.reactivate()
}

// fitToKernel brings the picture of the kernel up to date, and gives the plan's VRFs their tables by it.
func (e *Engine) fitToKernel(plan *kind.Plan) *kind.Plan {
	for _, index := range e.seen.Indexes() {
		if e.seen.Link(index).WireGuard != nil { // Its peers change with no event.
			_ = e.world.Apply(kernel.Refresh{Index: index})
		}
	}
	e.poll()
	return plan.WithTables(e.seen.VRFs(), e.seen.Tables()...)
}

// Step does all that has become possible, and returns when to call it again at the latest.
func (e *Engine) Step(now clock.Instant) clock.Instant {
	e.now, e.running = now, true
	e.poll()
	for n := e.timers.due(now); n != nil; n = e.timers.due(now) {
		e.dirty.push(n)
	}
	renames, _ := e.renames.Due(now)
	for _, index := range renames {
		e.touched.push(index)
	}
	done := e.work()
	nextPacket := e.transmit()
	if !done {
		return now
	}
	e.startJobs()
	e.publish()
	nextVerdict := e.decide()
	e.report()
	if !e.quiet() {
		return now
	}
	_, nextRename := e.renames.Due(now)
	return min(e.timers.next(), nextPacket, nextRename, nextVerdict, e.nextTurn, e.publisher.Wake())
}

func (e *Engine) work() (done bool) {
	for range stepBudget {
		e.assignTouched()
		if n, ok := e.dirty.pop(); ok {
			e.visit(n)
		} else if !e.updateWays() && !e.grantTurns() {
			return true
		}
	}
	return false
}

// quiet reports whether every event so far has been worked through.
func (e *Engine) quiet() bool {
	return e.running && e.dirty.empty() && e.touched.empty() && !e.ways.stale
}

func (e *Engine) poll() {
	losses, changed, readdressed := e.seen.Policy().Losses, false, false
	for _, event := range e.world.Poll() {
		if e.mayReroute(event) {
			e.doubtPaths()
		} else if e.seen.Repeats(event) {
			continue
		}
		e.seen.Apply(event)
		e.ways.stale, changed = true, true
		switch event.(type) {
		case kernel.AddrSeen, kernel.AddrGone:
			readdressed = true
		}
	}
	if e.seen.Policy().Losses != losses {
		e.dirtyAll(e.holders)
	}
	if readdressed {
		e.dirtyAll(e.borrowers)
	}
	if changed {
		e.stockChanged()
	}
}

// DeviceChanged says that udev has news of a link, or with index 0 of any.
func (e *Engine) DeviceChanged(index int) {
	if index != 0 {
		e.roles.Forget(index)
		e.touched.push(index)
		return
	}
	for _, index := range list.Keys(e.unnamed) {
		e.touched.push(index)
	}
}
