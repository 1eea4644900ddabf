package engine

import (
	"errors"
	"fmt"
	"slices"

	"github.com/netup/netup/client"
	"github.com/netup/netup/internal/core/clock"
	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/world"
)

// Hold brings links or aliases up, or takes them down, until it is told otherwise.
func (e *Engine) Hold(now clock.Instant, names []string, hold world.Hold) error {
	e.now = now
	for _, name := range names {
		n := e.find(name)
		if n == nil || n.origin == foreign {
			return fmt.Errorf("unknown interface %s", model.Printable(name))
		}
		if hold == world.HoldDown && !isAlias(n, name) && n.dev != nil && n.dev.pinned {
			return fmt.Errorf("%s carries the root file system, so netup does not take it down", name)
		}
	}
	for _, name := range names {
		n := e.find(name)
		if isAlias(n, name) {
			e.setHold(name, hold)
			if hold == world.HoldDown || n.active {
				continue
			}
		}
		if hold == world.HoldUp {
			e.free(n)
		}
		e.setHold(n.label(), hold)
	}
	e.reactivate()
	return nil
}

// Started reports whether all the links or aliases are meant to be up already.
func (e *Engine) Started(names []string) bool {
	return !slices.ContainsFunc(names, func(name string) bool {
		n := e.find(name)
		return n == nil || !n.active || n.cfg.Broken || !e.started(n, name)
	})
}

func isAlias(n *node, name string) bool { return name != n.name && name != n.label() }

// free lifts the holds that keep the links below n down.
func (e *Engine) free(n *node) {
	for _, l := range n.lower() {
		if e.hold(l.label()) == world.HoldDown {
			e.setHold(l.label(), world.HoldNone)
		}
		e.free(l)
	}
}

func (e *Engine) setHold(name string, hold world.Hold) {
	r := e.records[name]
	r.Name, r.Hold = name, hold
	// The configuration already says so, and should be free to stop saying it.
	if n := e.planned(name); hold == world.HoldUp && n != nil && n.cfg.Start != model.OnRequest && n.master == nil {
		r.Hold = world.HoldNone
	}
	e.store(r)
}

// Mark is taken before a request, for Settled.
func (e *Engine) Mark() int { return e.jobs.lastID }

// Settled reports whether the named links, or with no name all, have no step left that netup can
// take by itself. The error says what went wrong with those that should be up. A hook from before
// the mark does not count: it may be the very caller, as in "up ifup eth0:1".
func (e *Engine) Settled(mark int, names []string) (bool, error) {
	if !e.quiet() || (e.leaving && !e.published()) {
		return false, nil
	}
	if len(names) == 0 {
		for id := range e.jobs.running {
			if id > mark {
				return false, nil
			}
		}
		return true, nil
	}
	var errs []error
	for _, name := range names {
		n := e.find(name)
		if n == nil {
			continue
		}
		if hookRuns(n, mark, (*node).lower) || hookRuns(n, mark, (*node).upper) {
			return false, nil
		}
		errs = append(errs, e.trouble(n)...)
	}
	return true, errors.Join(errs...)
}

// Tidy reports whether all that earlier plans asked for is gone. Until then a later daemon needs those plans.
func (e *Engine) Tidy() bool {
	failing := func(a attempt) bool { return a.removal && (a.err != nil || a.retryAt > e.now) }
	return e.quiet() && len(e.jobs.running) == 0 && !slices.ContainsFunc(e.all(), func(n *node) bool {
		// The addresses of a link that is not up yet have not been compared with this plan.
		unsorted := n.active && n.dev != nil && (n.dev.routeLingers || (!n.prepared && !n.cfg.Broken && len(n.dev.addrs) > 0))
		return (!n.active && n.busy()) || unsorted || slices.ContainsFunc(n.attempts, failing)
	})
}

func hookRuns(n *node, mark int, next func(*node) []*node) bool {
	return (n.hooks.job != nil && n.hooks.job.ID > mark) ||
		slices.ContainsFunc(next(n), func(other *node) bool { return hookRuns(other, mark, next) })
}

func (e *Engine) trouble(n *node) (errs []error) {
	if !n.active {
		if n.busy() && len(n.notes) > 0 {
			errs = append(errs, fmt.Errorf("%s: %s", n.label(), n.notes[0]))
		}
		return errs
	}
	for _, f := range n.hooks.failures {
		errs = append(errs, fmt.Errorf("%s: %s", n.label(), model.Printable(failureText(f))))
	}
	if chain := e.chain(n); len(chain) > 0 && n.state != client.StateDown && (!n.prepared || n.wait.code == codeChangeFailed) {
		cause := chain[len(chain)-1]
		errs = append(errs, fmt.Errorf("%s: %s (netup goes on trying)", cause.Link, cause.Text))
	}
	return errs
}

// Leave prepares the network for life without this daemon. Once Settled, the daemon may exit.
func (e *Engine) Leave(now clock.Instant, how world.Handover) error {
	e.now = now
	var errs []error
	switch how {
	case world.HandoverUndo:
		e.leaving, e.stale = true, true
		e.reactivate()
	case world.HandoverKeep:
		for _, n := range e.all() {
			if n.dev != nil {
				errs = append(errs, e.makePermanent(n.dev))
			}
		}
	case world.HandoverAdopt:
	default:
		return fmt.Errorf("unknown hand-over %q", how)
	}
	return errors.Join(errs...)
}

func (e *Engine) makePermanent(d *device) error {
	var errs []error
	for _, a := range d.addrs {
		if a.lease.Valid != 0 {
			a.Valid, a.Preferred = kernel.Forever, kernel.Forever
			errs = append(errs, e.world.Apply(kernel.AddAddr{Addr: a.Addr}))
		}
	}
	return errors.Join(errs...)
}
