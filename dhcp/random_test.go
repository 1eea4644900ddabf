package dhcp

import (
	"fmt"
	"testing"
	"time"

	"github.com/netup/netup/internal/core/proto"
)

// Whatever has happened, a client ends up with a lease that its server renews, and then falls quiet.
func TestRandomEventsLeaveAWorkingClient(t *testing.T) {
	eachFamily(t, func(t *testing.T, f family) {
		for seed := range uint64(300) {
			t.Run(fmt.Sprint(seed), func(t *testing.T) {
				own, other := f.server(time.Minute), f.elsewhere()
				if ip(f.moved).Is4() && seed%2 == 0 {
					other = rivalServer4()
				}
				l := newLink(t, seed, proto.Config{}, f.build, own)
				restart := func(stored *proto.Lease) {
					l.machine = f.build(proto.Config{MAC: ownMAC, Rand: l.rand, Stored: stored, WallClock: l.wallClock})
				}
				events := []func(){
					func() { l.in.Carrier = !l.in.Carrier },
					func() { l.flap() },
					func() { l.in.RenewNow = true },
					func() { l.in.GatewaysSilent, l.in.GatewayAnswered, l.claimant = true, false, nil },
					func() { l.in.GatewaysSilent, l.in.GatewayAnswered, l.claimant = false, true, gatewayAt(routerMAC) },
					func() { l.in.Pace = []proto.Pace{proto.Eager, proto.Urgent, proto.Relaxed}[l.rand.IntN(3)] },
					func() { l.servers = [][]server{nil, {own}, {other}, {other, own}}[l.rand.IntN(4)] },
					func() { l.loss = l.rand.Float64() / 2 },
					func() { restart(l.out.Lease) },
					func() { restart(l.out.Lease.Expired()) },
				}
				for range 40 {
					events[l.rand.IntN(len(events))]()
					l.run(ms << l.rand.IntN(15))
				}

				l.servers, l.loss, l.in.Carrier, l.in.GatewaysSilent, l.in.GatewayAnswered = []server{own}, 0, true, false, true
				if !l.until(3*time.Hour, func() bool { return len(addressesOf(l.out.Lease)) == 1 && l.out.Lease.Acquired >= l.in.Now.Add(-ms) }) {
					t.Fatalf("no fresh lease: %+v", l.out)
				}
				l.keeps(addressesOf(l.settle())[0].String())
				if l.run(10 * time.Minute); l.datagrams() > 21 {
					t.Errorf("sent %s", l.story())
				}
			})
		}
	})
}
