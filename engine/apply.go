package engine

import (
	"errors"
	"io/fs"
	"syscall"

	"github.com/netup/netup/engine/internal/part"
	"github.com/netup/netup/engine/internal/retry"
	"github.com/netup/netup/internal/core/clock"
	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/reason"
	"github.com/netup/netup/internal/core/status"
)

// apply acts on a part's result. done, unless nil, is told how each step has ended. apply
// reports whether all the steps have succeeded.
func (e *Engine) apply(n *node, r part.Result, done func(kernel.Change, error)) bool {
	ok, retrying := true, false
	for _, s := range r.Steps {
		var err error
		if s.Interrupts && retrying {
			ok = false // it may depend on the step that failed, and so be refused only for now
			continue
		}
		if s.Interrupts && n.dev != nil && n.dev.Carrier {
			err = n.retry.Refusal(s) // each new try would cut the traffic, and fail like the last
		}
		if err == nil {
			err = e.take(n, s)
		}
		if done != nil {
			done(s.Purpose(), err)
		}
		switch {
		case err == nil || s.Need == part.BestEffort:
			continue
		case s.Need == part.Required:
			n.waitFor(part.ForLink(reason.ChangeFailed, err.Error()))
		default:
			n.notes = append(n.notes, err.Error())
		}
		n.refused = append(n.refused, err)
		ok, retrying = false, retrying || !retry.Recurs(err)
	}
	for _, line := range r.Log {
		e.say(line.Level, n.label(), line.Text)
	}
	if len(r.Send) > 0 {
		n.dev.unsent = append(n.dev.unsent, r.Send...)
	}
	n.notes = append(n.notes, r.Notes...)
	n.waitFor(r.Wait)
	e.wakeAt(n, r.Wake)
	return ok
}

// waitFor sets the link's reason, unless an earlier stage has given one.
func (n *node) waitFor(w part.Wait) {
	if n.wait.None() {
		n.wait = w
	}
}

// wakeAt has the node visited again by then. Zero asks for nothing.
func (e *Engine) wakeAt(n *node, t clock.Instant) {
	switch {
	case t > e.now:
		n.wake = min(n.wake, t)
	case t != 0:
		e.dirty.push(n)
	}
}

// take makes a step's changes, unless they back off.
func (e *Engine) take(n *node, s part.Step) error {
	if s.Need == part.BestEffort {
		_, err := e.make(n.label(), s)
		return err
	}
	if until, why := n.retry.Blocked(e.now, s); why != nil {
		e.wakeAt(n, until)
		return why
	}
	ownDoing := e.dismantledAt == e.now || n.retry.Failing()
	made, err := e.make(n.label(), s)
	if s.IfBusy != nil && errors.Is(err, syscall.EBUSY) {
		s.Changes = append([]kernel.Change{s.IfBusy}, s.Changes...)
		made, err = e.make(n.label(), s)
	}
	if s.Needless != nil && errors.Is(err, s.Needless) {
		err = nil
	}
	outcome := n.retry.Record(e.now, s, made, err)
	e.wakeAt(n, outcome.RetryAt)
	switch {
	case err == nil && s.Repair != "" && !ownDoing:
		e.say(status.LevelWarning, n.label(), s.Repair)
	case outcome.First && (n.dev == nil || !n.dev.Gone) && !e.madeByModule(s.Purpose(), err):
		e.say(status.LevelWarning, n.label(), outcome.Err.Error())
	}
	return outcome.Err
}

// madeByModule reports whether loading a kind's module has itself made the link, which the next visit adopts.
func (e *Engine) madeByModule(change kernel.Change, err error) bool {
	c, creates := change.(kernel.Create)
	return creates && errors.Is(err, fs.ErrExist) && e.seen.Named(c.Name) != nil
}

// make is the one place where the engine changes the kernel. It returns how many of the changes were made.
func (e *Engine) make(label string, s part.Step) (made int, err error) {
	if e.onStep != nil {
		e.onStep(label, s)
	}
	defer e.poll()
	e.forgetPaths()
	for i, c := range s.Changes {
		if dismantles(c) {
			e.dismantledAt = e.now
		}
		if err := e.world.Apply(c); err != nil {
			return i, err
		}
	}
	return len(s.Changes), nil
}

// dismantles reports whether a change can also set other links down, or take them out of their master.
func dismantles(change kernel.Change) bool {
	switch c := change.(type) {
	case kernel.SetUp:
		return !c.Up
	case kernel.SetMaster:
		return c.Master == 0
	case kernel.Delete:
		return true
	}
	return false
}
