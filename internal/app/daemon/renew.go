package daemon

import (
	"cmp"
	"context"
	"time"

	"github.com/netup/netup/client"
	"github.com/netup/netup/internal/core/clock"
)

// renewLimit is how long the servers have to answer before Renew fails. netup goes on asking after it.
const renewLimit = 10 * time.Second

// Renew implements control.Backend.
func (d *daemon) Renew(ctx context.Context, links []string) error {
	var asked clock.Instant
	var failed error
	if err := cmp.Or(d.do(ctx, func() { asked = clock.Now(); failed = d.engine.Renew(asked, links) }), failed); err != nil {
		return err
	}
	limited, cancel := context.WithTimeout(ctx, renewLimit)
	defer cancel()
	renewed := func() (bool, []client.Reason, error) { return d.engine.Unrenewed(asked, links) == nil, nil, nil }
	if d.await(limited, &waiter{check: renewed}, nil) == nil {
		return nil
	}
	if err := d.do(ctx, func() { failed = d.engine.Unrenewed(asked, links) }); err != nil {
		return err
	}
	return failed
}
