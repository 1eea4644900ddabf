package initramfs

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"strings"
	"time"

	"github.com/netup/netup/client"
	"github.com/netup/netup/config"
	"github.com/netup/netup/config/cmdline"
	"github.com/netup/netup/internal/core/clock"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/slices"
)

const (
	// localLimit is how long the network may hold back a root that does not need it.
	// With the queue's own pace, the root is mounted within 90 s.
	localLimit = 88 * time.Second
	// routerLimit is how long a network root on an unknown host waits for a default route. It
	// outlasts spanning tree, so that a spare NIC that answers first is not taken for the way.
	routerLimit = 60 * time.Second
	// lastLook is the least time that a wait gets. A caller who comes after the limit still finds a network that works.
	lastLook = 2 * time.Second
	// pollPause is the pace of checks that have no event.
	pollPause = 250 * time.Millisecond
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

// loadWithFirmware is load for a caller that starts the network. It has the kernel show the
// firmware's table, if the arguments ask for that.
func loadWithFirmware(ctx context.Context) (model.Boot, *config.Sources) {
	plan, sources := config.Load(config.Options{Initramfs: true})
	// Without the driver, the daemon says what it waits for.
	if plan.Awaited == "" || exec.CommandContext(ctx, "modprobe", "-b", "-q", cmdline.IBFTDriver).Run() != nil {
		return plan.Boot, sources
	}
	return load()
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
	return g.localDeadline()
}

func (g goal) localDeadline() clock.Instant { return min(g.deadline(), g.since.Add(localLimit)) }

// hosts returns the Targets that must each be reached, and those of which one is enough.
func (g goal) hosts() (each, either []string) {
	if len(g.Portals) < 2 {
		return g.Targets, nil
	}
	return slices.DeleteFunc(slices.Clone(g.Targets), func(host string) bool { return slices.Contains(g.Portals, host) }), g.Portals
}

func (g goal) String() string {
	switch {
	case g.anyLink:
		return "a usable link"
	case len(g.Targets) > 0:
		each, either := g.hosts()
		if either != nil {
			each = append(each, strings.Join(either, " or "))
		}
		return "a route to " + model.Printable(strings.Join(each, " and "))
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
		err := g.reachHosts(ctx, waiting)
		if !errors.Is(err, client.ErrBadCondition) {
			return err
		}
		// Whoever was given a host that cannot exist will say so.
	case g.NetRoot:
		return g.awaitRootPath(ctx, waiting)
	}
	return daemon.Wait(ctx, client.Condition{}, waiting)
}

func (g goal) reachHosts(ctx context.Context, waiting func([]client.Reason)) error {
	each, either := g.hosts()
	if len(each) > 0 {
		if err := daemon.Wait(ctx, client.Condition{RouteTo: each}, waiting); err != nil || either == nil {
			return err
		}
	}
	// A later fetcher must not sit out the grace again.
	settled := exists(readyFile)
	if err := awaitOnePath(ctx, either, waiting); err != nil || settled {
		return err
	}
	awaitOtherPaths(ctx, either, min(localLimit, g.deadline().Sub(clock.Now())/2), waiting)
	return ctx.Err()
}

// awaitRootPath waits until the machine is online, or a usable link's lease says where the root
// is. A storage network often has no router, so in the end any usable link is worth a try.
func (g goal) awaitRootPath(ctx context.Context, waiting func([]client.Reason)) error {
	for {
		suits := link.offersRoot
		if clock.Now() >= g.since.Add(routerLimit) {
			suits = link.usable
		}
		brief, cancel := context.WithTimeout(ctx, 2*pollPause)
		err := daemon.Wait(brief, client.Condition{}, waiting)
		expired := errors.Is(brief.Err(), context.DeadlineExceeded)
		cancel()
		if err == nil || !expired || ctx.Err() != nil {
			return err
		}
		if status, err := daemon.Status(ctx); err == nil && slices.ContainsFunc(addressed(status), suits) {
			return nil
		}
	}
}

// pause waits for d, and returns false if ctx ends first.
func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}
