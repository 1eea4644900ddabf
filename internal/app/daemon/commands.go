package daemon

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"

	"github.com/netup/netup/client"
	"github.com/netup/netup/engine"
	"github.com/netup/netup/internal/core/clock"
	"github.com/netup/netup/internal/core/slices"
	"github.com/netup/netup/internal/core/world"
)

// Status implements control.Backend.
func (d *daemon) Status(ctx context.Context, forRoot bool) (s *client.Status, err error) {
	d.edits.refresh(ctx)
	take := (*engine.Engine).Status
	if forRoot {
		take = (*engine.Engine).RootStatus
	}
	if err := d.do(ctx, func() { s = take(d.engine, clock.Now()) }); err != nil {
		return nil, err
	}
	view := d.configs.view()
	s.Started, s.Restarted, s.InitramfsUntil = d.history.Started.Seconds(), d.history.restarted.Seconds(), d.history.InitramfsUntil.Seconds()
	s.RevertAt = view.revertAt.Seconds()
	s.Problems = slices.Concat(d.configProblems(view, forRoot), s.Problems, d.store.Problems())
	if note := d.dns.Note(); note != "" {
		s.Problems = append(s.Problems, note)
	}
	s.ConfigFile, err = filepath.Abs(d.configFile())
	return s, err
}

func (d *daemon) configFile() string { return d.options.Config.Path() }

// Up implements control.Backend.
func (d *daemon) Up(ctx context.Context, links []string) error {
	mark := d.mark(ctx)
	err := d.rereadFor(ctx, links)
	if err != nil && !errors.As(err, new(withheldEdit)) {
		return err
	}
	// Without their edits the links still come up: an "ifdown; ifup" over SSH must not end halfway.
	return errors.Join(d.hold(ctx, mark, links, world.HoldUp), err)
}

// Down implements control.Backend.
func (d *daemon) Down(ctx context.Context, links []string) error {
	return d.hold(ctx, d.mark(ctx), links, world.HoldDown)
}

func (d *daemon) mark(ctx context.Context) (mark int) {
	_ = d.do(ctx, func() { mark = d.engine.Mark() }) // the request that follows fails in the same way
	return mark
}

func (d *daemon) hold(ctx context.Context, mark int, links []string, hold world.Hold) error {
	var refused error
	if err := cmp.Or(d.do(ctx, func() { refused = d.engine.Hold(clock.Now(), links, hold) }), refused); err != nil {
		return err
	}
	defer d.store.Flush()
	return d.settle(ctx, mark, links)
}

// Leave implements control.Backend.
func (d *daemon) Leave(ctx context.Context, how world.Handover) error {
	var failed error
	err := d.do(ctx, func() {
		if failed = d.engine.Leave(clock.Now(), how); failed == nil && how != world.HandoverUndo {
			d.stop() // on the loop, so that no renewal puts a lifetime back
		}
	})
	if err != nil || failed != nil || how != world.HandoverUndo {
		return errors.Join(err, failed)
	}
	defer d.stop()
	if err := d.settle(ctx, 0, nil); err != nil {
		return err
	}
	d.configs.mu.Lock()
	defer d.configs.mu.Unlock()
	d.configs.generation++
	d.store.Delete(runningDocument)
	return nil
}
