package daemon

import (
	"context"
	"time"

	"github.com/netup/netup/internal/core/clock"
	"github.com/netup/netup/internal/core/world"
	"github.com/netup/netup/internal/linux/resolve"
)

// lookUpTimeout is short, since the engine asks again.
const lookUpTimeout = 3 * time.Second

// LookUp implements world.World. It also asks the published servers themselves: a local
// resolver's own packets have no mark, and would wait in the very tunnel that needs the answer.
func (m *machine) LookUp(q world.Question) {
	d, resolver := m.daemon, resolve.System
	if resolver.Mark = q.Mark; q.Mark != 0 {
		resolver.Also = d.dnsCheck.servers.addrs
	}
	go func() {
		ctx, cancel := context.WithTimeout(d.ctx, lookUpTimeout)
		defer cancel()
		addrs, err := resolver.Lookup(ctx, q.Name)
		d.post(func() { d.engine.LookedUp(clock.Now(), q.Name, addrs, err) })
	}()
}
