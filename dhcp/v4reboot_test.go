package dhcp

import (
	"math"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/proto"
	"github.com/netup/netup/internal/core/wire"
)

// rebooted returns a link without servers, ten minutes after it got a lease from s, and that lease.
func rebooted(t *testing.T, s server, options model.DHCPOptions) (*link, *proto.Lease) {
	before := newLink(t, 1, proto.Config{}, NewV4, s)
	before.claimant = gatewayAt(routerMAC)
	old := before.settle()
	l := newLink(t, 2, proto.Config{Stored: old.Expired(), Options: options}, NewV4)
	l.claimant, l.booted = before.claimant, today.Add(10*time.Minute)
	return l, old
}

func TestV4RebootWithASilentServer(t *testing.T) {
	for _, pace := range []proto.Pace{proto.Eager, proto.Urgent, proto.Relaxed} {
		s := richServer4()
		l, old := rebooted(t, s, model.DHCPOptions{})
		l.in.Pace = pace
		lease := l.leaseWithin(6 * time.Second)
		if diff := cmp.Diff(old, lease, sameOptions); diff != "" {
			t.Error(diff)
		}
		if left := lease.Expires.Sub(start); left > 50*time.Minute+time.Second || left < 50*time.Minute-3*time.Second {
			t.Errorf("of 50 minutes, %v are left", left)
		}
		for _, p := range l.sent {
			if arp, ok := p.Packet.(wire.ARP); ok && !arp.SenderIP.IsUnspecified() && arp.To != routerMAC {
				t.Errorf("it broadcast the address before it knew the network: %+v", arp)
			}
		}
		l.keeps("192.0.2.100")
		l.servers = []server{s}
		l.run(day)
	}
}

func TestV4RebootOnALatePort(t *testing.T) {
	l, _ := rebooted(t, server4(), model.DHCPOptions{})
	l.loss = 1
	l.run(50 * time.Second)
	l.loss = 0
	l.leaseWithin(7 * time.Second)
}

func TestV4RememberedLeaseIsNotUsed(t *testing.T) {
	for name, change := range map[string]func(*link){
		"on a lookalike network":  func(l *link) { l.claimant = gatewayAt(otherMAC) },
		"with a silent gateway":   func(l *link) { l.claimant = nil },
		"after its end":           func(l *link) { l.booted = today.Add(time.Hour) },
		"with a clock gone back":  func(l *link) { l.booted = today.Add(-day) },
		"with a clock never set":  func(l *link) { l.booted = time.Unix(0, 0) },
		"once its server refuses": func(l *link) { s := server4(); s.Edit = nakAll; l.servers = []server{s} },
	} {
		t.Run(name, func(t *testing.T) {
			l, _ := rebooted(t, server4(), model.DHCPOptions{})
			change(l)
			l.observe = func() { l.wantAddresses() }
			l.run(time.Minute)
		})
	}
	t.Run("under another client id", func(t *testing.T) {
		l, _ := rebooted(t, server4(), model.DHCPOptions{ClientID: []byte("\x00new")})
		l.run(time.Minute)
		l.wantAddresses()
	})
}

func TestV4InfiniteLeaseNeedsNoClock(t *testing.T) {
	s := server4()
	s.Seconds = math.MaxUint32
	l, _ := rebooted(t, s, model.DHCPOptions{})
	l.booted = time.Unix(0, 0)
	l.leaseWithin(6 * time.Second)
}

func TestV4SlowServerBeatsTheRememberedLease(t *testing.T) {
	l, _ := rebooted(t, server4(), model.DHCPOptions{})
	l.run(3 * time.Second)
	l.servers = []server{rivalServer4()}
	l.leaseWithin(time.Second)
	l.wantAddresses("192.0.2.200")
}

func TestV4RebootEndsDroppedOptions(t *testing.T) {
	for mtu, dropped := range map[int][]uint8{0: {26}, 1400: {1, 3, 6, 26}} {
		s := richServer4()
		l, _ := rebooted(t, s, model.DHCPOptions{})
		s.Edit, l.servers = without(dropped...), []server{s}
		if lease := l.leaseWithin(ms); lease.MTU != mtu || len(lease.DNS) != 1 || lease.Addresses[0].Prefix.Bits() != 25 {
			t.Errorf("without %v the lease is %+v", dropped, lease)
		}
	}
}
