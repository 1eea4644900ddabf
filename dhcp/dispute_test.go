package dhcp

import (
	"testing"
	"time"

	"github.com/insomniacslk/dhcp/dhcpv4"

	"github.com/netup/netup/internal/core/proto"
)

func TestOwnServerOutweighsAQuickerRefusal(t *testing.T) {
	eachFamily(t, func(t *testing.T, f family) {
		own := f.server(time.Hour)
		l := newLink(t, 1, proto.Config{}, f.build, own)
		l.keeps(addressesOf(l.settle())[0].String())
		l.flap()
		l.servers = []server{f.elsewhere()}
		if l.run(100 * ms); !l.out.Confirming {
			t.Error("a lease in dispute counts as usable")
		}
		l.servers = append(l.servers, own)
		if l.run(400 * ms); l.out.Confirming || l.out.Revoked {
			t.Errorf("%+v", l.out)
		}
		l.run(day)
	})
}

func TestV4GatewayDecidesADispute(t *testing.T) {
	for name, c := range map[string]struct {
		change func(*link)
		want   string
	}{
		"the same gateway":    {func(*link) {}, "192.0.2.100"},
		"a lookalike gateway": {func(l *link) { l.claimant = gatewayAt(serverMAC) }, "192.0.2.200"},
		"no gateway":          {func(l *link) { l.claimant, l.in.GatewayAnswered = nil, false }, "192.0.2.200"},
		"the gateway refuses": {func(l *link) { s := rivalServer4(); s.MAC = routerMAC; l.servers = []server{s} }, "192.0.2.200"},
		"the server refuses":  {func(l *link) { s := server4(); s.Next = ip("192.0.2.150"); l.servers = []server{s} }, "192.0.2.150"},
	} {
		t.Run(name, func(t *testing.T) {
			l := newLink(t, 1, proto.Config{}, NewV4, server4())
			l.claimant = gatewayAt(routerMAC)
			l.settle()
			l.flap()
			l.servers, l.in.GatewayAnswered = []server{rivalServer4()}, true
			c.change(l)
			l.run(3 * time.Second)
			l.keeps(c.want)
			if l.run(time.Minute); l.out.Confirming {
				t.Error("the dispute goes on")
			}
		})
	}
}

func TestV4AnotherServersNakWhileRebinding(t *testing.T) {
	l := newLink(t, 1, proto.Config{}, NewV4, server4())
	lease := l.settle()
	l.servers = []server{picky{rivalServer4(), func(*dhcpv4.DHCPv4) bool { return l.in.Now >= lease.Rebind }}}
	l.until(day, func() bool { return l.out.Lease != lease })
	if l.in.Now != lease.Expires {
		t.Errorf("the lease ended at %v", l.elapsed())
	}
}

func TestV6MoveIsNoticedDespiteLostConfirms(t *testing.T) {
	l := newLink(t, 1, proto.Config{}, stateful, server6())
	l.settle()
	l.flap()
	l.servers, l.in.GatewayAnswered = nil, true
	l.run(5 * time.Second)
	l.servers = []server{otherServer6()}
	l.run(4 * time.Second)
	l.wantAddresses("2001:db8:1::100")
}
