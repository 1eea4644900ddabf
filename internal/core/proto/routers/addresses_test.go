package routers

import (
	"fmt"
	"math/rand/v2"
	"net/netip"
	"testing"
	"time"

	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/proto"
	"github.com/netup/netup/internal/core/wire"
)

func withSLAAC(t *testing.T, fromMAC bool) *link {
	l := newLink(t, proto.Relaxed)
	l.machine = New(proto.Config{
		Rand: rand.New(rand.NewPCG(1, 1)), MAC: model.MAC{2, 0, 0x5e, 0, 0x53, 1},
		SLAAC: proto.SLAAC{Kept: []netip.Prefix{netip.MustParsePrefix("2001:db8:a::beef/64")}, FromMAC: fromMAC},
	})
	return l
}

func (l *link) offer(prefix string, valid time.Duration) {
	p := netip.MustParsePrefix(prefix)
	ad := wire.RouterAdvert{Router: ip("fe80::1"), Lifetimes: []wire.PrefixLifetimes{{Prefix: p, Valid: valid, Preferred: valid / 2}}}
	if valid > 0 {
		ad.Prefixes = []netip.Prefix{p}
	}
	l.step(ad)
}

// wantAddresses takes each address with the preferred and the valid time that it has left.
func (l *link) wantAddresses(want string) {
	l.Helper()
	var got string
	for _, a := range l.out.Lease.Addresses {
		got += fmt.Sprintf("%v %v %v;", a.Prefix, a.Preferred.Sub(l.in.Now), a.Valid.Sub(l.in.Now))
	}
	if got != want {
		l.Fatalf("the addresses are %q, want %q", got, want)
	}
}

func TestAKeptAddressFollowsItsPrefix(t *testing.T) {
	l := withSLAAC(t, false)
	l.offer("2001:db8:b::/64", time.Hour)
	l.wantAddresses("")
	l.offer("2001:db8:a::/64", 10*time.Hour)
	l.wantAddresses("2001:db8:a::beef/64 5h0m0s 10h0m0s;")
	l.offer("2001:db8:a::/64", 0)
	l.wantAddresses("2001:db8:a::beef/64 0s 2h0m0s;")
	l.run(time.Hour)
	l.offer("2001:db8:a::/64", time.Minute)
	l.wantAddresses("2001:db8:a::beef/64 30s 1h0m0s;")
	l.run(time.Hour)
	l.wantAddresses("")
}

func TestAddressesStayOnlyOnTheirNetwork(t *testing.T) {
	l := withSLAAC(t, true)
	l.offer("2001:db8:a::/64", time.Hour)
	l.flap()
	l.offer("2001:db8:a::/64", time.Hour)
	l.offer("2001:db8:b::/64", time.Hour)
	l.wantAddresses("2001:db8:a::beef/64 30m0s 1h0m0s;2001:db8:b::5eff:fe00:5301/64 30m0s 1h0m0s;")
	l.flap()
	l.offer("2001:db8:c::/64", time.Hour)
	l.wantAddresses("2001:db8:c::5eff:fe00:5301/64 30m0s 1h0m0s;")
}

func TestAFloodOfPrefixesLeavesRoomForAKeptAddress(t *testing.T) {
	l := withSLAAC(t, true)
	for i := range 100 {
		l.offer(fmt.Sprintf("2001:db8:f:%d::/64", i), time.Hour)
	}
	l.offer("2001:db8:a::/64", time.Hour)
	if held := l.out.Lease.Addresses; len(held) != maxList+1 || held[maxList].Prefix.Addr() != ip("2001:db8:a::beef") {
		t.Errorf("the addresses are %v", held)
	}
}
