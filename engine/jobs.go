package engine

import (
	"fmt"
	"slices"

	"github.com/netup/netup/client"
	"github.com/netup/netup/internal/core/clock"
	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/world"
)

type job struct {
	world.HookJob
	node   *node
	phase  model.Phase
	output string
	// routes are netup's that the link had when the job began, and downs its count then.
	routes []kernel.Route
	downs  int
}

// jobs start at the end of a Step, so that a bond's hooks find its members in place.
type jobs struct {
	lastID  int
	waiting []*job
	running map[int]*job
}

func (e *Engine) startJobs() {
	if e.jobs.running == nil {
		e.jobs.running = map[int]*job{}
	}
	for _, j := range e.jobs.waiting {
		if d := j.node.dev; d != nil && j.phase == model.PostUp && j.touchesRoutes() {
			j.routes, j.downs = slices.DeleteFunc(slices.Clone(d.routes), d.lacks), d.Downs
		}
		e.jobs.running[j.ID] = j
		e.world.RunHooks(j.HookJob)
	}
	e.jobs.waiting = nil
}

// HookOutput says what a running job is doing, for the status.
func (e *Engine) HookOutput(id int, text string) {
	if j := e.jobs.running[id]; j != nil {
		j.output = text
		e.dirty.push(j.node)
	}
}

// HooksDone says that a job has ended.
func (e *Engine) HooksDone(now clock.Instant, id int, failures []world.HookFailure) {
	j := e.jobs.running[id]
	if j == nil {
		return
	}
	delete(e.jobs.running, id)
	e.now = now
	e.poll()
	n := j.node
	h := &n.hooks
	h.job, h.failures = nil, append(h.failures, failures...)
	for _, f := range failures {
		e.say(client.LevelError, n.label(), failureText(f))
	}
	if d := n.dev; d != nil && j.phase == model.PostUp && !h.stale {
		h.wentUp, h.downs = true, d.Downs
		if j.touchesRoutes() {
			d.LostSubnets = nil
		}
		for _, r := range j.routes {
			if d.lacks(r) && slices.Contains(d.routes, r) && d.Downs == j.downs && d.hasAddress(model.FamilyOf(r.To.Addr())) {
				h.dropped = append(h.dropped, model.Route{To: r.To, Via: r.Via})
			}
		}
	}
	e.dirty.push(n)
}

// touchesRoutes reports whether the job has a command of the user's own, and not only the shared scripts.
func (j *job) touchesRoutes() bool {
	return slices.ContainsFunc(j.Hooks, func(h world.Hook) bool { return h.Command != "" })
}

func failureText(f world.HookFailure) string {
	text := fmt.Sprintf("%s hook %q: %s", f.Phase, f.Command, f.Error)
	if f.Output != "" {
		text += ": " + f.Output
	}
	return text
}
