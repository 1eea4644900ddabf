package daemon

import (
	"context"
	"errors"
	"time"

	"github.com/netup/netup/client"
	"github.com/netup/netup/config"
	"github.com/netup/netup/internal/core/clock"
	"github.com/netup/netup/internal/core/kind"
	"github.com/netup/netup/internal/core/slices"
	"github.com/netup/netup/internal/core/world"
)

// Reload implements control.Backend.
func (d *daemon) Reload(ctx context.Context, dryRun bool, revertAfter time.Duration) ([]world.Difference, error) {
	mark := d.mark(ctx)
	c := &d.configs
	c.mu.Lock()
	reverts := c.reverts.Load()
	differences, err := d.reload(ctx, dryRun, revertAfter)
	c.mu.Unlock()
	if err != nil || dryRun {
		return differences, err
	}
	// Not under the lock: a hook that hangs must not keep a revert or a confirmation waiting.
	err = d.settle(ctx, mark, nil)
	if c.reverts.Load() != reverts {
		return differences, errors.New("the time to confirm ran out before the reload had finished, so it has been reverted; give --revert-after more time")
	}
	if err != nil {
		return differences, err
	}
	return differences, d.failuresSince(ctx, mark)
}

// reload runs under mu.
func (d *daemon) reload(ctx context.Context, dryRun bool, revertAfter time.Duration) (differences []world.Difference, err error) {
	c := &d.configs
	plan, sources := config.Load(d.options.Config)
	if errs := fileErrors(plan, c.running); len(errs) > 0 {
		if !dryRun && sources.Digest() != c.running.Digest() {
			c.refused = errs
			d.showConfig()
		}
		if !dryRun {
			d.logRefusal(refusal{errs})
		}
		return nil, refusal{errs}
	}
	differences, warnings, err := d.foresee(ctx, plan, dryRun)
	remarks := newWarnings(plan, c.running)
	switch {
	case err != nil || dryRun:
		return slices.Concat(differences, remarks, warnings), err
	case revertAfter > 0 || c.pending():
		if err := d.promise(ctx, sources, differences, revertAfter); err != nil {
			return nil, err
		}
	case c.fallback != nil:
		c.fallback = nil
		d.saveFallback()
	}
	d.logChanges(differences)
	if revertAfter == 0 { // Otherwise the caller has shown them before the change.
		differences = append(differences, remarks...)
	}
	return differences, d.apply(ctx, plan, sources)
}

// apply puts a plan in force. It is stored first, so that a daemon that dies halfway is followed
// by one that finishes the work. The caller holds mu.
func (d *daemon) apply(ctx context.Context, plan *kind.Plan, sources *config.Sources) error {
	c := &d.configs
	if sources.Digest() != c.view().digest {
		c.former = append(c.former, c.running)
	}
	c.running, c.refused = sources, nil
	d.saveRunning()
	d.Rescan()
	if err := d.do(context.WithoutCancel(ctx), func() { d.cutUndoShort(); d.engine.Configure(clock.Now(), plan) }); err != nil {
		return err
	}
	d.applied(plan)
	return nil
}

// revert runs under mu.
func (d *daemon) revert() {
	back := d.configs.fallback
	if !d.configs.pending() {
		return
	}
	d.configs.reverts.Add(1)
	d.log.print(client.LevelWarning, "the reload was not confirmed in time; going back to the configuration before it")
	if back.Deadline = 0; back.Suspect == back.Good.FileDigest() {
		d.configs.fallback = nil
	}
	// The network comes before the disk. If the daemon dies in between, the next finds the deadline past.
	_ = d.apply(d.ctx, d.withEarlier(back.Good.Plan()), back.Good)
	d.post(d.startUndo)
	d.saveFallback()
}

func (d *daemon) reloadOnSignal() {
	for {
		select {
		case <-d.options.Reloads:
			d.configs.mu.Lock()
			_, err := d.reload(d.ctx, false, 0)
			d.configs.mu.Unlock()
			if err != nil && !errors.As(err, new(refusal)) {
				d.log.print(client.LevelError, err.Error())
			}
		case <-d.ctx.Done():
			return
		}
	}
}
