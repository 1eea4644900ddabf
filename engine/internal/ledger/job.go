package ledger

import (
	"github.com/netup/netup/engine/internal/part"
	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/observed"
	"github.com/netup/netup/internal/core/slices"
	"github.com/netup/netup/internal/core/world"
)

// job is the hooks that run for the link now.
type job struct {
	phase model.Phase
	// digest is that of its last hook. A job of up hooks has only one.
	digest string
	// hasCommand is set when it has a command of the user's own, and not only the shared scripts.
	hasCommand bool
	// mayFail is set for down commands whose work the kernel has done already.
	mayFail bool
	output  world.HookProgress
	// routes are netup's that the link had when the job began, and downs its count of downs then.
	routes []kernel.Route
	downs  int
}

// Running reports whether a job is due or runs.
func (l *Ledger) Running() bool { return l.job != nil }

// Resume waits for a hook that an earlier daemon has left running. JobDone must follow.
func (l *Ledger) Resume(phase model.Phase) { l.job = &job{phase: phase, hasCommand: true} }

// Counts reports whether the running job's failures are worth telling of.
func (l *Ledger) Counts() bool { return !l.job.mayFail }

// Job returns the phase of the running job, and a line on what it does that any user may see. The
// line is empty if none runs. With private, it hides the command even if the job does not ask for that.
func (l *Ledger) Job(private bool) (model.Phase, string) {
	switch j := l.job; {
	case j == nil:
		return 0, ""
	case j.output.Text != "" && (private || j.output.Private):
		return j.phase, j.phase.String() + " hook is running" + onlyRoot
	}
	return l.job.phase, l.WholeJob()
}

// WholeJob returns Job's line for root.
func (l *Ledger) WholeJob() string {
	if l.job == nil {
		return ""
	}
	return l.job.phase.String() + " hook is running" + part.After(": ", l.job.output.Text)
}

// Output notes what the running job has last printed.
func (l *Ledger) Output(p world.HookProgress) { l.job.output = p }

// JobStarts notes which of netup's routes the link has as the job begins.
func (l *Ledger) JobStarts(link *observed.Link, owned []kernel.Route) {
	if j := l.job; j.phase == model.PostUp && j.hasCommand {
		j.routes, j.downs = slices.DeleteFunc(slices.Clone(owned), link.Lacks), link.Downs
	}
}

// JobDone ends the job. The link may be nil. It reports whether the job may have removed routes on purpose.
func (l *Ledger) JobDone(failures []world.HookFailure, link *observed.Link, cfg *model.Link, owned []kernel.Route) bool {
	j := l.job
	l.job, l.failures = nil, append(l.failures, failures...)
	if link == nil || j.phase != model.PostUp || l.stale {
		return false
	}
	l.wentUp, l.downs, l.flushes = true, link.Downs, link.Flushes
	for _, r := range j.routes {
		// A route that went with the link or its addresses is not the hook's doing.
		if r.Table == model.TableMain && link.Lacks(r) && slices.Contains(owned, r) && link.Downs == j.downs && link.Addressed(model.FamilyOf(r.To.Addr()), cfg.Addresses) {
			l.leftOut = append(l.leftOut, model.Route{To: r.To, Via: r.Via})
			l.leftBy = append(l.leftBy, j.digest)
		}
	}
	return j.hasCommand
}
