package engine

import (
	"errors"
	"fmt"

	"github.com/netup/netup/engine/internal/acquire"
	"github.com/netup/netup/engine/internal/part"
	"github.com/netup/netup/internal/core/clock"
)

// Renew has the links ask for their leases now. Unrenewed tells the outcome.
func (e *Engine) Renew(now clock.Instant, names []string) error {
	e.now = now
	var errs []error
	for _, name := range names {
		n, err := e.leaseHolder(name)
		if err == nil {
			var o acquire.Outcome
			o, err = n.dev.sessions.Renew(e.acquireFacts(n))
			e.acquired(n, o)
			e.dirty.push(n)
		}
		if err != nil {
			errs = append(errs, fmt.Errorf("%s: %w", name, err))
		}
	}
	return errors.Join(errs...)
}

// Unrenewed returns nil once each link has in use leases that it got since that moment, and until then why not.
func (e *Engine) Unrenewed(since clock.Instant, names []string) error {
	var errs []error
	for _, name := range names {
		n, err := e.leaseHolder(name)
		if err != nil {
			errs = append(errs, fmt.Errorf("%s: %w", name, err))
			continue
		}
		for _, why := range n.dev.sessions.Unrenewed(e.acquireFacts(n), since) {
			errs = append(errs, fmt.Errorf("%s: %s", name, why))
		}
	}
	if len(errs) == 0 && !e.quiet() {
		return errors.New("the new leases are not applied yet")
	}
	return errors.Join(errs...)
}

func (e *Engine) leaseHolder(name string) (*node, error) {
	switch n := e.find(name); {
	case n == nil || n.Origin == part.Foreign:
		return nil, errors.New("netup manages no such link")
	case !n.Active:
		return nil, errors.New("it is down")
	case n.dev == nil:
		return nil, errors.New("it has no device")
	default:
		return n, nil
	}
}
