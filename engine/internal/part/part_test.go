package part_test

import (
	"net/netip"
	"testing"
	"time"

	"github.com/netup/netup/engine/internal/part"
	"github.com/netup/netup/engine/internal/parttest"
	"github.com/netup/netup/internal/core/clock"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/proto"
)

func TestBackOffDoublesUpToAMinute(t *testing.T) {
	for failures, want := range map[int]time.Duration{1: 100 * time.Millisecond, 2: 200 * time.Millisecond, 11: time.Minute, 1000: time.Minute} {
		parttest.Equal(t, part.Count(failures, "failure"), part.BackOff(failures), want)
	}
}

func TestWakeAtKeepsTheEarliestMoment(t *testing.T) {
	for name, c := range map[string]struct{ before, at, want clock.Instant }{
		"first": {0, 5, 5}, "earlier": {5, 3, 3}, "later": {5, 7, 5}, "not set": {5, 0, 5}, "never": {0, clock.Never, 0},
	} {
		r := part.Result{Wake: c.before}
		r.WakeAt(c.at)
		parttest.Equal(t, name, r.Wake, c.want)
	}
}

func TestAlive(t *testing.T) {
	gateway, other := netip.MustParseAddr("192.0.2.1"), netip.MustParseAddr("192.0.2.2")
	answered := []part.Hop{{Addr: gateway, Alive: true}}
	for name, c := range map[string]struct {
		hops part.Hops
		via  netip.Addr
		want bool
	}{
		"has answered":         {part.Hops{Carrying: true, Resolves: true, List: answered}, gateway, true},
		"another has answered": {part.Hops{Carrying: true, Resolves: true, List: answered}, other, false},
		"carrier has gone":     {part.Hops{Resolves: true, List: answered}, gateway, false},
		"link without ARP":     {part.Hops{Carrying: true}, gateway, true},
		"on-link route":        {part.Hops{Carrying: true, Resolves: true}, netip.Addr{}, true},
	} {
		parttest.Equal(t, name, c.hops.Alive(c.via), c.want)
	}
}

func TestLeasesMergeTheirDNS(t *testing.T) {
	v4, v6 := netip.MustParseAddr("192.0.2.53"), netip.MustParseAddr("2001:db8::53")
	leases := part.Leases{
		DHCP4:   &proto.Lease{DNS: []netip.Addr{v4}, Domain: "a.example"},
		DHCP6:   &proto.Lease{DNS: []netip.Addr{v6}, Search: []string{"b.example"}},
		Routers: &proto.Lease{DNS: []netip.Addr{v6}, Search: []string{"a.example"}},
	}
	parttest.Equal(t, "in order, each once", leases.DNS(), model.DNS{Servers: []netip.Addr{v4, v6}, Search: []string{"a.example", "b.example"}})
}
