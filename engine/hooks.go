package engine

import (
	"github.com/netup/netup/engine/internal/ledger"
	"github.com/netup/netup/internal/core/clock"
	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/slices"
	"github.com/netup/netup/internal/core/status"
	"github.com/netup/netup/internal/core/world"
)

// jobs start at the end of a Step, so that a bond's hooks find its members in place.
type jobs struct {
	lastID  int
	waiting []world.HookJob
	// running holds the node of each job, the waiting ones too.
	running map[int]*node
	// failed are the latest failures. They outlast their link, whose down hooks may fail as a reload removes it.
	failed []failedHook
}

type failedHook struct {
	job  int
	link string
	world.HookFailure
}

func (j *jobs) noteFailure(job int, link string, f world.HookFailure) {
	const kept = 100
	j.failed = append(j.failed[max(0, len(j.failed)+1-kept):], failedHook{job, link, f})
}

// listHooks tells the ledger which hooks are wanted, unless it knows.
func (e *Engine) listHooks(n *node) {
	if n.hooks.Listed() {
		return
	}
	var started []*model.Stanza
	for _, s := range n.Config.Ifupdown.Stanzas {
		if !e.start.NoHooks && !n.Config.Idle(s.Iface) {
			started = append(started, s)
		}
	}
	var scripts ledger.Scripts
	for phase := range scripts {
		scripts[phase] = len(started) > 0 && e.world.HasScripts(model.Phase(phase))
	}
	n.hooks.List(started, scripts)
}

// runHooks starts what is due in a phase. It reports whether the link must wait for a hook.
func (e *Engine) runHooks(n *node, phase model.Phase, wanted bool) bool {
	e.listHooks(n)
	leftOut := len(n.hooks.LeftOut())
	o := n.hooks.Due(phase, ledger.Facts{Link: n.link(), MadeByHook: n.Config.MadeByHook, Wanted: wanted, Leases: n.leases(), OutOfTurn: !n.turn.granted})
	if len(n.hooks.LeftOut()) < leftOut {
		e.dirty.push(n) // The routes that a hook kept away are due again.
	}
	if o.Afresh {
		e.rule.Afresh(n.ID)
		e.dirty.push(n)
	}
	if o.Asks != nil {
		n.turn.asked = o.Asks
		n.turn.note(o.Asks)
	}
	if len(o.Run) > 0 {
		n.turn.note(&o.Run[0])
		e.queueJob(n, o.Run)
	}
	return o.Blocked
}

func (e *Engine) queueJob(n *node, hooks []world.Hook) {
	e.jobs.lastID++
	job := world.HookJob{ID: e.jobs.lastID, Link: n.kernelName(), Hooks: hooks}
	job.Urgent = e.line.InOrder(n.ID) || n.mayLeadOut()
	n.job, e.jobs.running[job.ID], e.jobs.waiting = job.ID, n, append(e.jobs.waiting, job)
}

// mayLeadOut reports whether the link, or one above it, asks for a gateway or for a lease that may bring one.
func (n *node) mayLeadOut() bool {
	return len(n.Config.Gateways) > 0 || n.Config.DHCP4 || n.Config.Autoconfigures() || slices.ContainsFunc(n.upper(), (*node).mayLeadOut)
}

func (e *Engine) startJobs() {
	for _, job := range e.jobs.waiting {
		if n := e.jobs.running[job.ID]; n.dev != nil {
			n.hooks.JobStarts(n.dev.Link, n.dev.ip.Routes())
		}
		e.world.RunHooks(job)
	}
	e.jobs.waiting = nil
}

// HookOutput says what a running job is doing, for the status.
func (e *Engine) HookOutput(id int, p world.HookProgress) {
	if n := e.jobs.running[id]; n != nil {
		n.hooks.Output(p)
		e.dirty.push(n)
	}
}

// HooksDone says that a job has ended.
func (e *Engine) HooksDone(now clock.Instant, id int, failures []world.HookFailure) {
	e.doubtPaths()
	n := e.jobs.running[id]
	if n == nil {
		return
	}
	delete(e.jobs.running, id)
	e.now, n.job = now, 0
	e.poll()
	if !n.hooks.Counts() {
		failures = nil
	}
	for _, f := range failures {
		e.say(status.LevelError, n.label(), e.publicFailure(n, f))
		e.jobs.noteFailure(id, n.label(), f)
	}
	var owned []kernel.Route
	if n.dev != nil {
		owned = n.dev.ip.Routes()
	}
	if n.hooks.JobDone(failures, n.link(), n.Config, owned) {
		n.dev.ip.LeaveSubnets(n.dev.Link)
	}
	e.dirty.push(n)
}
