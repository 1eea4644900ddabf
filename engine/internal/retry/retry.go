// Package retry decides when a step may be tried again: after it has failed, and after something
// else has undone it.
package retry

import (
	"errors"
	"fmt"
	"syscall"
	"time"

	"github.com/netup/netup/engine/internal/part"
	"github.com/netup/netup/internal/core/clock"
	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/slices"
)

const (
	// freeRepeats is how often a change may be made again at once. Carrier flaps and replugged
	// members repeat changes for good reason; another manager that undoes them does so for ever.
	freeRepeats = 4
	// forgetAfter is how long a change must go unrepeated for its count to start afresh.
	forgetAfter = 10 * time.Second
)

var errUndone = errors.New("something keeps undoing it; is another network manager running?")

// History holds the recent steps of one link.
type History struct{ attempts []attempt }

type attempt struct {
	what              string
	repeats, failures int
	retryAt           clock.Instant
	err               error
	removes, creates  bool
	// refused is set when the link was taken apart for the change, and the kernel then said no for a lasting reason.
	refused bool
}

func (a *attempt) failure() error { return fmt.Errorf("cannot %s: %w", a.what, a.err) }

func (h *History) find(s part.Step) *attempt {
	if len(h.attempts) == 0 {
		return nil
	}
	what := s.Purpose().String()
	if i := slices.IndexFunc(h.attempts, func(a attempt) bool { return a.what == what }); i >= 0 {
		return &h.attempts[i]
	}
	return nil
}

// Blocked returns nil if the step may be taken now. Otherwise it says why not, and until when.
func (h *History) Blocked(now clock.Instant, s part.Step) (until clock.Instant, why error) {
	switch a := h.find(s); {
	case a == nil || now >= a.retryAt:
		return 0, nil
	case a.err == nil:
		return a.retryAt, fmt.Errorf("waits to %s again: %w", a.what, errUndone)
	default:
		return a.retryAt, a.failure()
	}
}

// Outcome is what follows from a try.
type Outcome struct {
	// Err is nil after a success. Otherwise it names the step, which is due again at RetryAt.
	Err     error
	RetryAt clock.Instant
	// First is set for the first failure in a row.
	First bool
}

// Record notes a try, in which that many of the step's changes were made.
func (h *History) Record(now clock.Instant, s part.Step, made int, err error) Outcome {
	h.attempts = slices.DeleteFunc(h.attempts, func(a attempt) bool { return !a.refused && a.retryAt.Add(forgetAfter) < now })
	a := h.find(s)
	if a == nil {
		_, creates := s.Purpose().(kernel.Create)
		h.attempts = append(h.attempts, attempt{what: s.Purpose().String(), removes: removes(s.Purpose()), creates: creates})
		a = &h.attempts[len(h.attempts)-1]
	}
	first := a.err == nil
	a.err, a.retryAt = err, now
	a.refused = made > 0 && made == len(s.Changes)-1 && !a.removes && Recurs(err)
	if err != nil {
		a.failures++
		a.retryAt = now.Add(part.BackOff(a.failures))
		return Outcome{Err: a.failure(), RetryAt: a.retryAt, First: first}
	}
	a.failures = 0
	if !s.Routine {
		a.repeats++
	}
	if a.repeats > freeRepeats && !s.Routine {
		a.retryAt = now.Add(part.BackOff(a.repeats - freeRepeats))
	}
	return Outcome{}
}

// Refusal returns the error of a step that the kernel has refused for good, or nil.
func (h *History) Refusal(s part.Step) error {
	if a := h.find(s); a != nil && a.refused {
		return a.failure()
	}
	return nil
}

// Failing reports whether the last try of any step failed.
func (h *History) Failing() bool {
	return slices.ContainsFunc(h.attempts, func(a attempt) bool { return a.err != nil })
}

// RemovalPending reports whether something is still there because its removal failed or backs off.
func (h *History) RemovalPending(now clock.Instant) bool {
	return slices.ContainsFunc(h.attempts, func(a attempt) bool { return a.removes && (a.err != nil || a.retryAt > now) })
}

// DeviceGone lets the next device start afresh. Only making the link again and again must still back off.
func (h *History) DeviceGone() {
	h.attempts = slices.DeleteFunc(h.attempts, func(a attempt) bool { return !a.creates })
}

// passing holds the errors of a kernel that is short of something, or whose links changed under a step.
var passing = []error{syscall.ENOMEM, syscall.ENOBUFS, syscall.EAGAIN, syscall.EBUSY, syscall.ENODEV, syscall.ENOTEMPTY}

// Recurs reports whether the same step would fail in the same way again.
func Recurs(err error) bool {
	return err != nil && !slices.ContainsFunc(passing, func(p error) bool { return errors.Is(err, p) })
}

func removes(change kernel.Change) bool {
	switch c := change.(type) {
	case kernel.Delete, kernel.DelAddr, kernel.DelRoute, kernel.DelRule:
		return true
	case kernel.SetMaster:
		return c.Master == 0
	case kernel.SetVLANs:
		return c.Remove
	case kernel.SetFlood:
		return c.Remove
	case kernel.SetPeer:
		return c.Does == kernel.RemovePeer
	}
	return false
}
