package initramfs

import (
	"context"
	"errors"
	"net/netip"
	"slices"
	"time"

	"github.com/netup/netup/client"
	"github.com/netup/netup/internal/core/clock"
)

const (
	// onlineGrace lets a network that works come online, with all its links, before an address counts as enough.
	onlineGrace = 2 * time.Second
	// carrierLimit is how long a link with a static address may take to get carrier.
	carrierLimit = 30 * time.Second
)

var errAddressed = errors.New("a link has its address")

// untilAddressed returns a context that ends with errAddressed once ipconfig would have returned.
// It is for the call that initramfs-tools makes for any ip=, after the root is mounted. Nothing
// fetches then, so a missing or dead router must not hold the boot.
func untilAddressed(ctx context.Context, since clock.Instant) context.Context {
	ctx, end := context.WithCancelCause(ctx)
	go func() {
		defer end(errAddressed)
		for pause(ctx, pollPause) {
			if status, err := daemon.Status(ctx); err == nil && hasIPv4(status, clock.Now() < since.Add(carrierLimit)) {
				pause(ctx, onlineGrace)
				return
			}
		}
	}()
	return ctx
}

func hasIPv4(status *client.Status, needsCarrier bool) bool {
	isOutward := func(p netip.Prefix) bool { return p.Addr().Is4() && !p.Addr().IsLoopback() }
	for _, l := range status.Links {
		if (l.Carrier || !needsCarrier) && slices.ContainsFunc(l.Addresses, isOutward) {
			return true
		}
	}
	return false
}

// pause reports whether ctx has lasted.
func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}
