package engine

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"syscall"
	"time"

	"github.com/netup/netup/client"
	"github.com/netup/netup/internal/core/clock"
	"github.com/netup/netup/internal/core/kernel"
)

const (
	firstBackOff = 100 * time.Millisecond
	maxBackOff   = time.Minute
	// freeRepeats is how often a change may be made again at once. Carrier flaps and replugged
	// members repeat changes for good reason; another manager that undoes them does so for ever.
	freeRepeats = 4
	// calm is how long a change must go unrepeated for its count to start afresh.
	calm = 10 * time.Second
)

var errUndone = errors.New("something keeps undoing it; is another network manager running?")

// attempt is the recent history of one change to one link.
type attempt struct {
	what            string
	count, failures int
	retryAt         clock.Instant
	err             error
	removal         bool
	// refused is set when the link was readied for the change, and the kernel then said no for a lasting reason.
	refused bool
}

func (a *attempt) failure() error { return fmt.Errorf("cannot %s: %w", a.what, a.err) }

// refusal returns the error of changes that the kernel has refused for good since the last reload, or nil.
func (n *node) refusal(changes []kernel.Change) error {
	for _, a := range n.attempts {
		if a.refused && a.what == changes[len(changes)-1].String() {
			return a.failure()
		}
	}
	return nil
}

// passing holds the errors of a kernel that is short of something, or whose links changed under a step.
var passing = []error{syscall.ENOMEM, syscall.ENOBUFS, syscall.EAGAIN, syscall.EBUSY, syscall.ENODEV, syscall.ENOTEMPTY}

func lasting(err error) bool {
	return err != nil && !slices.ContainsFunc(passing, func(p error) bool { return errors.Is(err, p) })
}

func backOff(count int) time.Duration { return min(firstBackOff<<min(count-1, 16), maxBackOff) }

// try makes changes, in order, unless they are backing off. Its error is a reason to wait.
func (e *Engine) try(n *node, changes ...kernel.Change) error {
	what := changes[len(changes)-1].String()
	n.attempts = slices.DeleteFunc(n.attempts, func(a attempt) bool { return !a.refused && a.retryAt.Add(calm) < e.now })
	i := slices.IndexFunc(n.attempts, func(a attempt) bool { return a.what == what })
	if i < 0 {
		i, n.attempts = len(n.attempts), append(n.attempts, attempt{what: what, removal: removes(changes[len(changes)-1])})
	}
	a := &n.attempts[i]
	if e.now >= a.retryAt {
		e.make(n, a, changes)
		if a.err == nil {
			return nil
		}
	}
	n.wakeAt(a.retryAt)
	if a.err == nil {
		return fmt.Errorf("waits to %s again: %w", what, errUndone)
	}
	return a.failure()
}

func (e *Engine) make(n *node, a *attempt, changes []kernel.Change) {
	var err error
	readied := false
	for i, c := range changes {
		readied = i > 0 && i == len(changes)-1
		if dismantles(c) {
			e.dismantledAt = e.now
		}
		if err = e.world.Apply(c); err != nil {
			break
		}
	}
	e.poll()
	if c, ok := changes[0].(kernel.Create); ok && errors.Is(err, fs.ErrExist) && e.seen.Named(c.Name) != nil {
		a.err = err // the kind's module made it, and the next visit adopts it
	}
	if err != nil && a.err == nil && (n.dev == nil || !n.dev.Gone) {
		e.say(client.LevelWarning, n.label(), fmt.Sprintf("cannot %s: %v", a.what, err))
	}
	a.err, a.retryAt, a.refused = err, e.now, readied && !a.removal && lasting(err)
	if err != nil {
		a.failures++
		a.retryAt = e.now.Add(backOff(a.failures))
		return
	}
	a.failures = 0
	if a.count++; a.count > freeRepeats {
		a.retryAt = e.now.Add(backOff(a.count - freeRepeats))
	}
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

// blameOthers logs that something was undone, unless it may have been netup's own doing.
func (e *Engine) blameOthers(n *node, undone bool, text string) {
	if undone && e.dismantledAt != e.now && !slices.ContainsFunc(n.attempts, func(a attempt) bool { return a.err != nil }) {
		e.say(client.LevelWarning, n.label(), text)
	}
}

// must is try for a change that the link cannot do without.
func (e *Engine) must(n *node, changes ...kernel.Change) bool {
	err := e.try(n, changes...)
	if err != nil && n.wait.code == "" {
		n.wait = wait{code: codeChangeFailed, text: err.Error(), stage: stageLink}
	}
	return err == nil
}

// should is try for a change whose failure only shows in the status.
func (e *Engine) should(n *node, changes ...kernel.Change) bool {
	err := e.try(n, changes...)
	if err != nil {
		n.notes = append(n.notes, err.Error())
	}
	return err == nil
}

// refresh reads a link again. A failure means that it is gone, which an event says too.
func (e *Engine) refresh(index int) {
	_ = e.world.Apply(kernel.Refresh{Index: index})
	e.poll()
}

func removes(change kernel.Change) bool {
	switch c := change.(type) {
	case kernel.Delete, kernel.DelAddr, kernel.DelRoute:
		return true
	case kernel.SetMaster:
		return c.Master == 0
	case kernel.SetVLANs:
		return c.Remove
	}
	return false
}
