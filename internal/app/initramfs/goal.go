package initramfs

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/netup/netup/client"
	"github.com/netup/netup/config"
	"github.com/netup/netup/internal/app/render"
	"github.com/netup/netup/internal/core/clock"
	"github.com/netup/netup/internal/core/model"
)

const (
	// localLimit is how long the network may hold back a root that does not need it.
	// With the queue's own pace, the root is mounted within 90 s.
	localLimit = 88 * time.Second
	// lastLook is what a caller gets who comes after the limit, so that a network that works is seen.
	lastLook = 2 * time.Second
	// pollPause is the pace of checks that have no event.
	pollPause = 250 * time.Millisecond
	// repeatAfter is how soon a reason is shown again for a mere change of its text, such as a count.
	repeatAfter = 15 * time.Second
)

// goal is what the boot waits for.
type goal struct {
	model.Boot
	// anyLink suits a caller that only listens, or tries again by itself.
	anyLink bool
	since   clock.Instant
}

func load() (model.Boot, *config.Sources) {
	plan, sources := config.Load(config.Options{Initramfs: true})
	return plan.Boot, sources
}

func newGoal(boot model.Boot, w wish) goal {
	boot.NetRoot = boot.NetRoot || w.NetRoot
	return goal{Boot: boot, since: w.Since}
}

// deadline is when fetchers and a network root stop waiting.
func (g goal) deadline() clock.Instant {
	if g.Limit == 0 {
		return clock.Never
	}
	return g.since.Add(g.Limit)
}

// rootDeadline is when the root is no longer held back.
func (g goal) rootDeadline() clock.Instant {
	if g.NetRoot {
		return g.deadline()
	}
	return min(g.deadline(), g.since.Add(localLimit))
}

func (g goal) String() string {
	switch {
	case g.anyLink:
		return "a usable link"
	case len(g.Targets) > 0:
		return "a route to " + model.Printable(strings.Join(g.Targets, " and "))
	}
	return "the network"
}

// await returns nil once the goal is reached. It calls waiting with each chain of reasons.
func (g goal) await(ctx context.Context, deadline clock.Instant, waiting func([]client.Reason)) error {
	if deadline != clock.Never {
		var cancel func()
		ctx, cancel = context.WithTimeoutCause(ctx, max(deadline.Sub(clock.Now()), lastLook),
			fmt.Errorf("gave up waiting for %v; netup goes on trying", g))
		defer cancel()
	}
	err := g.reach(ctx, waiting)
	if err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

func (g goal) reach(ctx context.Context, waiting func([]client.Reason)) error {
	switch {
	case g.anyLink:
		return daemon.Wait(ctx, client.Condition{Any: true}, waiting)
	case len(g.Targets) > 0:
		err := daemon.Wait(ctx, client.Condition{RouteTo: g.Targets}, waiting)
		if !errors.Is(err, client.ErrBadCondition) {
			return err
		}
		// Whoever was given a host that cannot exist will say so.
	case g.NetRoot:
		return awaitRootPath(ctx, waiting)
	}
	return daemon.Wait(ctx, client.Condition{}, waiting)
}

// awaitRootPath waits until the machine is online, or a usable link's lease says where the root
// is. A storage network often has no router.
func awaitRootPath(ctx context.Context, waiting func([]client.Reason)) error {
	for {
		brief, cancel := context.WithTimeout(ctx, 2*pollPause)
		err := daemon.Wait(brief, client.Condition{}, waiting)
		expired := errors.Is(brief.Err(), context.DeadlineExceeded)
		cancel()
		if err == nil || !expired || ctx.Err() != nil {
			return err
		}
		if status, err := daemon.Status(ctx); err == nil && slices.ContainsFunc(addressed(status), link.offersRoot) {
			return nil
		}
	}
}

// narrator tells the console what the boot waits for.
type narrator struct {
	out  io.Writer
	goal goal

	shape, text string
	shown       clock.Instant
}

func (n *narrator) waiting(chain []client.Reason) {
	var shape string
	for _, reason := range chain {
		shape += reason.Link + " " + reason.Code + " "
	}
	text, now := render.Chain(chain), clock.Now()
	if text == n.text || (shape == n.shape && now.Sub(n.shown) < repeatAfter) {
		return
	}
	n.shape, n.text, n.shown = shape, text, now
	fmt.Fprintf(n.out, "netup: waiting for %v: %s\n", n.goal, text)
}
