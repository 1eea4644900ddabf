package initramfs

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/netup/netup/client"
)

// pathGrace is the least time that the other paths to a disk get, once one works.
const pathGrace = 10 * time.Second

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
// one that was missed. It ends when all work, when the machine is online without them, or at the limit.
func awaitOtherPaths(ctx context.Context, hosts []string, limit time.Duration, waiting func([]client.Reason)) {
	var waits sync.WaitGroup
	defer waits.Wait()
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	waits.Go(func() {
		select {
		case <-ctx.Done():
		case <-time.After(pathGrace):
			// The online rule knows how long each link that the arguments name may yet take.
			_ = daemon.Wait(ctx, client.Condition{}, nil)
			cancel()
		}
	})
	_ = daemon.Wait(ctx, client.Condition{RouteTo: hosts}, waiting) // The boot goes on either way.
}
