package initramfs

import (
	"context"
	"errors"
	"strconv"
	"sync"
	"time"

	"github.com/netup/netup/client"
	"github.com/netup/netup/internal/core/reason"
	"github.com/netup/netup/internal/core/slices"
)

// awaitOnePath waits for a route to any of the hosts. It reports the reasons of the first.
func awaitOnePath(ctx context.Context, hosts []string, waiting func([]client.Reason)) error {
	var waits sync.WaitGroup
	defer waits.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	results := make(chan error, len(hosts))
	for i, host := range hosts {
		report := waiting
		if i > 0 {
			report = nil
		}
		waits.Go(func() { results <- daemon.Wait(ctx, client.Condition{RouteTo: []string{host}}, report) })
	}
	var errs []error
	for range hosts {
		err := <-results
		if err == nil {
			return nil
		}
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}

// awaitOtherPaths gives the slower paths their chance: once the root is mounted, nothing logs in by
// one that was missed. It ends when all work, when no link is on its way any more, or at the limit.
func awaitOtherPaths(ctx context.Context, hosts []string, limit time.Duration, waiting func([]client.Reason)) {
	var waits sync.WaitGroup
	defer waits.Wait()
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	waits.Go(func() {
		for wait := pathGrace(allArguments()); pause(ctx, wait); wait = 2 * pollPause {
			// The online rule knows how long each link that the arguments name may yet take.
			if status, err := daemon.Status(ctx); err == nil && (status.Online || onlyCablesAreOut(status)) {
				cancel()
			}
		}
	})
	_ = daemon.Wait(ctx, client.Condition{RouteTo: hosts}, waiting) // The boot goes on either way.
}

// pathGrace is the least time that the other paths to a disk get, once one works. It is also all that
// they get for carrier, as under NetworkManager.
func pathGrace(args arguments) time.Duration {
	text, _ := args.last("rd.net.timeout.carrier")
	seconds, _ := strconv.ParseUint(text, 10, 16) // The daemon reports a bad value.
	return time.Duration(max(seconds, 10)) * time.Second
}

// onlyCablesAreOut reports whether every link that is not ready stands only on NICs without carrier.
func onlyCablesAreOut(status *client.Status) bool {
	var isOut func(name string) bool
	isOut = func(name string) bool {
		l := status.Links[name]
		if len(l.Lower) > 0 {
			return !slices.ContainsFunc(l.Lower, func(lower string) bool { return !isOut(lower) })
		}
		return slices.ContainsFunc(l.Reasons, func(r client.Reason) bool { return r.Code == string(reason.NoCarrier) })
	}
	for name, l := range status.Links {
		if (l.State == client.StateAbsent || l.State == client.StateWaiting) && !isOut(name) {
			return false
		}
	}
	return true
}
