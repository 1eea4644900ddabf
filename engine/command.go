package engine

import (
	"errors"
	"fmt"

	"github.com/netup/netup/engine/internal/ledger"
	"github.com/netup/netup/engine/internal/part"
	"github.com/netup/netup/internal/core/clock"
	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/list"
	"github.com/netup/netup/internal/core/reason"
	"github.com/netup/netup/internal/core/slices"
	"github.com/netup/netup/internal/core/status"
	"github.com/netup/netup/internal/core/world"
)

// Hold brings links or aliases up, or takes them down, until it is told otherwise.
func (e *Engine) Hold(now clock.Instant, names []string, hold world.Hold) error {
	e.now = now
	changes, err := e.roles.Request(e.seen, e.records.Holds(), names, hold)
	if err != nil {
		return err
	}
	for _, name := range list.Keys(changes) {
		r := e.records.Get(name)
		r.Hold, r.Clearing = changes[name], false
		// In one write with the hold, or a daemon that is killed now would leave the addresses for good.
		if n := e.find(name); r.Hold == world.HoldDown && n != nil && n.managed() {
			r.Clearing, r.Index = true, n.dev.Index
		}
		e.store(r)
	}
	for _, name := range names {
		if hold == world.HoldUp {
			e.makeAgainBelow(e.find(name))
		}
	}
	e.reactivate()
	return nil
}

// Started reports whether a link or an alias is meant to be up already, and has its device.
func (e *Engine) Started(name string) bool {
	n := e.find(name)
	return n != nil && n.Active && n.dev != nil && !n.Config.Broken && !n.Config.Idle(name)
}

// Key returns the plan's name for the link that a user knows by this one.
func (e *Engine) Key(name string) string {
	if n := e.find(name); n != nil && n.Config.Matched() {
		return n.Config.Name
	}
	return name
}

// Mark is taken before a request, for Settled.
func (e *Engine) Mark() int { return e.jobs.lastID }

// Settled reports whether the named links, or with no name all, have no step left that netup can
// take by itself. The error says what went wrong with those that should be up. A hook from before
// the mark does not count: it may be the very caller, as in "up ifup eth0:1".
func (e *Engine) Settled(mark int, names []string) (bool, error) {
	if !e.quiet() || (e.roles.Leaving() && !e.publisher.Published()) {
		return false, nil
	}
	if len(names) == 0 {
		for id := range e.jobs.running {
			if id > mark {
				return false, nil
			}
		}
		return !e.line.Asked(), nil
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

// Failures returns the hooks that have failed since the mark, and the changes that the kernel refuses now. It is for root.
func (e *Engine) Failures(mark int) (hooks, changes error) {
	var errs []error
	for _, f := range e.jobs.failed {
		if f.job > mark {
			errs = append(errs, fmt.Errorf("%s: %s", f.link, ledger.Describe(f.HookFailure)))
		}
	}
	hooks, errs = errors.Join(errs...), nil
	for _, n := range e.all() {
		for _, err := range n.refused {
			errs = append(errs, fmt.Errorf("%s: %w", n.label(), err))
		}
		if n.wait.Code == reason.NameTaken || n.wait.Code == reason.EnslavedElsewhere {
			errs = append(errs, fmt.Errorf("%s: %s", n.label(), n.wait.Text))
		}
	}
	return hooks, errors.Join(errs...)
}

func hookRuns(n *node, mark int, next func(*node) []*node) bool {
	return n.job > mark || n.turn.asked != nil || slices.ContainsFunc(next(n), func(other *node) bool { return hookRuns(other, mark, next) })
}

func (e *Engine) trouble(n *node) (errs []error) {
	if !n.Active {
		if n.busy() && len(n.notes) > 0 {
			errs = append(errs, fmt.Errorf("%s: %s", n.label(), n.notes[0]))
		}
		return errs
	}
	for _, f := range n.hooks.Failures() {
		errs = append(errs, fmt.Errorf("%s: %s", n.label(), ledger.Describe(f)))
	}
	chain := e.rule.Chain(e.explainFacts(), n.ID)
	if len(chain) > 0 && e.rule.Of(n.ID).State != status.StateDown && (!n.builder.Ready() || n.wait.Code == reason.ChangeFailed) {
		cause := chain[len(chain)-1]
		errs = append(errs, fmt.Errorf("%s: %s (netup goes on trying)", cause.Link, cause.Text))
	}
	return errs
}

// Tidy reports whether all that earlier plans asked for is gone. Until then a later daemon needs those plans.
func (e *Engine) Tidy() bool {
	if !e.quiet() || e.hooksBusy() {
		return false
	}
	for _, n := range e.nodes {
		// The addresses of a link that is not up yet have not been compared with this plan.
		unsorted := n.Active && n.dev != nil && (n.dev.ip.Lingers() || (!n.builder.Ready() && !n.Config.Broken && len(n.dev.ip.Addresses()) > 0))
		if (!n.Active && n.busy()) || unsorted || n.policy.Lingers() || n.retry.RemovalPending(e.now) {
			return false
		}
	}
	return true
}

// Leave prepares the network for life without this daemon. Once Settled, the daemon may exit.
func (e *Engine) Leave(now clock.Instant, how world.Handover) error {
	e.now = now
	var errs []error
	switch how {
	case world.HandoverUndo:
		e.roles.Leave(e.records.Holds())
		e.publisher.PlanChanged()
		e.reactivate()
	case world.HandoverKeep:
		for _, n := range e.all() {
			if n.dev != nil {
				for _, change := range n.dev.ip.Permanent() {
					_, err := e.make(n.label(), part.Step{Changes: []kernel.Change{change}})
					errs = append(errs, err)
				}
			}
		}
	case world.HandoverAdopt:
	default:
		return fmt.Errorf("unknown hand-over %q", how)
	}
	return errors.Join(errs...)
}
