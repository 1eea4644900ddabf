package daemon

import (
	"github.com/netup/netup/client"
	"github.com/netup/netup/internal/app/revert"
	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/kind"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/slices"
	"github.com/netup/netup/internal/core/world"
)

const (
	snapshotDocument = "snapshot"
	journalDocument  = "journal"
)

// trialState is the stored journal of a reload that needs confirming.
type trialState struct {
	revert.Journal
	// Good is the digest of the files to go back to.
	Good string `json:"good"`
	// Disturbed are the links that the trial has changed.
	Disturbed []string `json:"disturbed,omitempty"`
	// Reverting is set from the deadline on.
	Reverting bool `json:"reverting,omitempty"`
}

// trial follows the kernel from a reload that needs confirming until that is confirmed or undone. Only the loop touches it.
type trial struct {
	*revert.Trial
	state trialState
	// good is the plan to go back to, and held what the engine had under it.
	good *kind.Plan
	held world.Holdings
	// jobs are the hook jobs that have not been seen to end, in order.
	jobs []trialJob
}

type trialJob struct {
	id    int
	actor revert.Actor
}

// witnessed is the machine as the engine gets it: a trial hears of each change and each hook before it happens.
type witnessed struct{ *machine }

func (w witnessed) Apply(change kernel.Change) error {
	switch change.(type) {
	case kernel.Refresh, kernel.AddNeighbour:
	default:
		if t := w.daemon.trial; t != nil && !slices.Contains(t.Acting(), revert.Actor{}) {
			w.daemon.turn(append(w.daemon.hooksAtWork(), revert.Actor{}))
		}
	}
	return w.machine.Apply(change)
}

func (w witnessed) RunHooks(job world.HookJob) {
	if t := w.daemon.trial; t != nil {
		t.jobs = append(t.jobs, trialJob{job.ID, revert.Actor{Hook: job.Link, Trusted: hasHooks(t.good, job.Hooks)}})
		w.daemon.turn(w.daemon.hooksAtWork())
	}
	w.machine.RunHooks(job)
}

// hasHooks reports whether the plan has all these hooks. It is false for none, which stands for an unknown one.
func hasHooks(plan *kind.Plan, hooks []world.Hook) bool {
	return len(hooks) > 0 && !slices.ContainsFunc(hooks, func(h world.Hook) bool {
		return !slices.ContainsFunc(plan.Links, func(l *model.Link) bool {
			return slices.ContainsFunc(l.Ifupdown.Stanzas, func(s *model.Stanza) bool {
				return s.Iface == h.Stanza.Iface && (h.Command == "" || slices.ContainsFunc(s.Commands, func(c model.Command) bool { return c.Text == h.Command }))
			})
		})
	})
}

func (d *daemon) hooksAtWork() (actors []revert.Actor) {
	t := d.trial
	t.jobs = slices.DeleteFunc(t.jobs, func(j trialJob) bool { return !d.engine.JobRuns(j.id) })
	for _, j := range t.jobs {
		actors = append(actors, j.actor)
	}
	return actors
}

// stepped follows each of the engine's steps. From here on only the hooks that still run are at work.
func (d *daemon) stepped() {
	if d.trial != nil {
		if actors := d.hooksAtWork(); !slices.Equal(actors, d.trial.Acting()) {
			d.turn(actors)
		}
	}
}

// turn stores who is at work before they begin, so that the next daemon knows whose doing it finds.
func (d *daemon) turn(actors []revert.Actor) {
	if err := d.trial.Turn(actors); err != nil {
		d.log.print(client.LevelWarning, "cannot read the network for the way back: "+err.Error())
	}
	_ = d.saveJournal() // The store's Problems has any failure, and this daemon still has the journal.
}

func (d *daemon) saveJournal() error {
	t := d.trial
	t.state.Journal = t.Journal()
	return d.store.Put(journalDocument, t.state, false)
}

func (d *daemon) follow(s revert.Snapshot, state trialState, good *kind.Plan) {
	d.trial = &trial{Trial: revert.New(d.NewInventory(s.Crowded), s, state.Journal), state: state, good: good, held: s.Holdings}
}

// withEarlier tells a plan of the kernel before the trial, if there is one.
func (d *daemon) withEarlier(plan *kind.Plan) *kind.Plan {
	var s revert.Snapshot
	d.store.Get(snapshotDocument, &s)
	plan.Earlier = s.Earlier
	return plan
}

// resumeTrial goes on with an earlier daemon's trial. It comes after the engine has its plans, and before its first step.
func (d *daemon) resumeTrial() {
	var s revert.Snapshot
	var state trialState
	c := &d.configs
	switch found := d.store.Get(journalDocument, &state) && d.store.Get(snapshotDocument, &s); {
	case found && c.pending():
		d.follow(s, state, c.fallback.Good.Plan())
	case found && (state.Reverting || c.fallback != nil) && state.Good == c.running.FileDigest():
		d.follow(s, state, c.running.Plan())
		d.startUndo()
	default:
		d.endTrial()
	}
}

func (d *daemon) endTrial() {
	d.trial = nil
	d.engine.Recall(nil)
	d.store.Delete(journalDocument)
	d.store.Delete(snapshotDocument)
}
