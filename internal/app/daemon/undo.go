package daemon

import (
	"context"
	"time"

	"github.com/netup/netup/client"
	"github.com/netup/netup/internal/app/revert"
	"github.com/netup/netup/internal/core/clock"
	"github.com/netup/netup/internal/core/kind"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/slices"
	"github.com/netup/netup/internal/core/world"
)

const (
	// undoPatience is how long a hook may hold up the undoing of what is known so far.
	undoPatience = 2 * time.Second
	// undoRounds bounds the turns that the engine and the undoing take, since each can clear the way for the other.
	undoRounds = 4
)

// startUndo runs on the loop, once the engine has the earlier plan. With no snapshot, that plan is all the way back.
func (d *daemon) startUndo() {
	t := d.trial
	if t == nil {
		return
	}
	t.state.Reverting = true
	_ = d.saveJournal() // The store's Problems has any failure.
	// A link that the trial left alone has its present lease for a reason of its own.
	d.engine.Recall(slices.DeleteFunc(slices.Clone(t.held.Records), func(r world.Record) bool { return !standsOn(t.good, r.Name, t.state.Disturbed) }))
	go d.undo(t)
}

// standsOn reports whether a link is one of those, or stands on one.
func standsOn(plan *kind.Plan, link string, those []string) bool {
	return slices.Contains(those, link) || slices.ContainsFunc(plan.Links, func(l *model.Link) bool {
		return l.Name == link && slices.ContainsFunc(l.Lower(), func(lower string) bool { return standsOn(plan, lower, those) })
	})
}

// undo ends the trial once the engine is at rest and nothing is left to take back.
func (d *daemon) undo(t *trial) {
	for rounds, over := 0, false; !over && d.ctx.Err() == nil; {
		ctx, cancel := context.WithTimeout(d.ctx, undoPatience)
		_ = d.await(ctx, &waiter{check: func() (bool, []client.Reason, error) { return d.atRest(), nil, nil }}, nil)
		cancel()
		d.post(func() {
			if over = d.trial != t; over {
				return
			}
			atRest := d.atRest()
			if atRest {
				rounds++
			}
			changed, failures := d.undoOnce()
			if over = atRest && (!changed || rounds == undoRounds); over {
				d.finishUndo(failures)
			}
		})
	}
}

func (d *daemon) atRest() bool {
	settled, _ := d.engine.Settled(0, nil) // There is no error without names.
	return settled
}

func (d *daemon) undoOnce() (changed bool, failures []string) {
	d.turn(append(d.hooksAtWork(), revert.Actor{})) // What the kernel drops along with these changes has to come back too.
	outcome, err := d.trial.Undo(clock.Now(), d.engine.Holdings())
	for _, line := range outcome.Done {
		d.log.print(client.LevelInfo, "reverting: "+line)
	}
	if err != nil {
		outcome.Failed = append(outcome.Failed, "cannot read the network: "+err.Error())
	}
	_ = d.saveJournal() // The store's Problems has any failure.
	return len(outcome.Done) > 0 || err != nil, outcome.Failed
}

func (d *daemon) finishUndo(failures []string) {
	for _, line := range failures {
		d.log.print(client.LevelError, "reverting: "+line)
	}
	d.engine.Reverted(d.trial.held.Links, func(command string) bool { return len(failures) == 0 && revert.Undoes(command) })
	d.endTrial()
	if len(failures) > 0 {
		d.log.print(client.LevelWarning, "the revert is over, but not all could be put back")
	} else {
		d.log.print(client.LevelInfo, "the revert is over")
	}
}

// cutUndoShort runs on the loop before the engine gets a plan that the undoing knows nothing of.
func (d *daemon) cutUndoShort() {
	if d.trial != nil && d.trial.state.Reverting {
		_, failures := d.undoOnce()
		d.finishUndo(failures)
	}
}
