package daemon

import (
	"context"
	"errors"

	"github.com/netup/netup/client"
	"github.com/netup/netup/internal/app/render"
	"github.com/netup/netup/internal/core/clock"
	"github.com/netup/netup/internal/core/slices"
	"github.com/netup/netup/internal/core/world"
)

// watchBacklog is how many events a watcher may fall behind.
const watchBacklog = 4096

// waiter is a caller that waits for something. The loop asks it after each step.
type waiter struct {
	// condition is nil when the engine need not work toward it.
	condition *world.Condition
	check     func() (done bool, why []client.Reason, err error)
	said      []client.Reason
	reasons   chan []client.Reason
	done      chan error
}

func (d *daemon) answerWaiters() {
	for w := range d.waiters {
		done, why, err := w.check()
		if done {
			w.done <- err
			d.dropWaiter(w)
		} else if why != nil && !slices.Equal(why, w.said) {
			select {
			case <-w.reasons: // the caller needs only the latest
			default:
			}
			w.said = why
			w.reasons <- why
		}
	}
}

func (d *daemon) dropWaiter(w *waiter) {
	if d.waiters[w] {
		delete(d.waiters, w)
		d.tellEngine(w)
	}
}

func (d *daemon) tellEngine(changed *waiter) {
	if changed.condition == nil {
		return
	}
	var conditions []world.Condition
	for w := range d.waiters {
		if w.condition != nil {
			conditions = append(conditions, *w.condition)
		}
	}
	d.engine.Await(clock.Now(), conditions)
}

func (d *daemon) await(ctx context.Context, w *waiter, waiting func([]client.Reason) error) error {
	w.reasons, w.done = make(chan []client.Reason, 1), make(chan error, 1)
	if err := d.do(ctx, func() { d.waiters[w] = true; d.tellEngine(w) }); err != nil {
		return err
	}
	// The caller has its answer before this runs into the loop's next turn.
	defer func() { go d.post(func() { d.dropWaiter(w) }) }()
	for {
		select {
		case err := <-w.done:
			return err
		case why := <-w.reasons:
			if err := waiting(why); err != nil {
				return err
			}
		case <-ctx.Done():
			return ctx.Err()
		case <-d.ctx.Done():
			return context.Canceled
		}
	}
}

// Wait implements control.Backend.
func (d *daemon) Wait(ctx context.Context, c world.Condition, waiting func([]client.Reason) error) error {
	w := &waiter{condition: &c, check: func() (bool, []client.Reason, error) {
		met, why := d.engine.Met(c)
		return met, why, nil
	}}
	return d.await(ctx, w, waiting)
}

// settle waits until the engine has done what it can for those links, or with none for all.
func (d *daemon) settle(ctx context.Context, mark int, links []string) error {
	return d.await(ctx, &waiter{check: func() (bool, []client.Reason, error) {
		settled, err := d.engine.Settled(mark, links)
		return settled, nil, err
	}}, nil)
}

// Watch implements control.Backend.
func (d *daemon) Watch(ctx context.Context, event func(client.Event) error) error {
	events := make(chan client.Event, watchBacklog)
	err := d.do(ctx, func() {
		d.watchers[events] = true
		events <- d.stateEvent()
	})
	if err != nil {
		return err
	}
	defer d.post(func() { delete(d.watchers, events) })
	for {
		select {
		case ev, ok := <-events:
			if !ok {
				return errors.New("too many events were not read in time")
			}
			if err := event(ev); err != nil {
				return err
			}
		case <-ctx.Done():
			return ctx.Err()
		case <-d.ctx.Done():
			return context.Canceled
		}
	}
}

func (d *daemon) stateEvent() client.Event {
	online, reasons := d.engine.Online()
	ev := client.Event{At: clock.Now().Seconds(), Level: client.LevelInfo, Online: online, Code: "online", Text: "online"}
	switch {
	case !online:
		ev.Code, ev.Text = "offline", "offline: "+render.Chain(reasons)
	case len(reasons) > 0:
		ev.Code, ev.Text = "degraded", "online but degraded: "+render.Chain(reasons)
	}
	return ev
}
