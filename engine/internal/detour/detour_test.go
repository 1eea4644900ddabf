package detour_test

import (
	"fmt"
	"net/netip"
	"testing"

	"github.com/netup/netup/engine/internal/detour"
	"github.com/netup/netup/engine/internal/part"
	"github.com/netup/netup/engine/internal/parttest"
	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/proto"
)

var (
	steady     = part.Hop{Alive: true, Steady: true}
	recovering = part.Hop{Alive: true}
	dead       = part.Hop{Dead: true}
	router     = netip.MustParseAddr("fe80::1")
)

// ways returns an advertised router on each of the links 2, 3, and so on. The kernel ranks them alike.
func ways(hops ...part.Hop) (all []detour.Way) {
	for i, hop := range hops {
		route := kernel.Route{Index: 2 + i, To: model.IPv6.Default(), Via: router, Metric: 1024, Protocol: kernel.ProtocolRA}
		all = append(all, detour.Way{Route: route, Hop: hop, Order: i, Steerable: true, Addressed: true})
	}
	return all
}

// by returns the detour by a link, or none for zero.
func by(index int) kernel.Route {
	if index == 0 {
		return kernel.Route{}
	}
	return kernel.Route{Index: index, To: model.IPv6.Default(), Via: router, Metric: 1023, Protocol: kernel.ProtocolDetour}
}

func TestWhichRouterGetsTheDetour(t *testing.T) {
	backup := func(w []detour.Way) { w[1].Metric = 2000 }
	for name, c := range map[string]struct {
		ways           []detour.Way
		change         func([]detour.Way)
		existing, want int
	}{
		"one router":                        {ways: ways(steady)},
		"alike, in the order of the plan":   {ways: ways(steady, steady), want: 2},
		"alike, by their preference":        {ways: ways(steady, steady), change: func(w []detour.Way) { w[1].Preference = 1 }, want: 3},
		"the first is dead":                 {ways: ways(dead, steady), existing: 2, want: 3},
		"all are dead":                      {ways: ways(dead, dead), existing: 2},
		"the kernel's choice works":         {ways: ways(steady, steady), change: backup},
		"it may still answer":               {ways: ways(part.Hop{}, steady), change: backup},
		"it is dead":                        {ways: ways(dead, steady), change: backup, want: 3},
		"it has only just come back":        {ways: ways(recovering, steady), change: backup, existing: 3, want: 3},
		"it is back, and no other is alive": {ways: ways(recovering, dead), change: backup, existing: 3},
		"it is steady again":                {ways: ways(steady, steady), change: backup, existing: 3},
		"the other link has no address":     {ways: ways(dead, steady), change: func(w []detour.Way) { w[1].Addressed = false }},
		"the other link is not netup's":     {ways: ways(dead, steady), change: func(w []detour.Way) { w[1].Steerable = false }},
		"a hook's route is not outranked":   {ways: ways(dead, steady), change: func(w []detour.Way) { w[0].Protocol = kernel.ProtocolBoot }},
	} {
		if c.change != nil {
			c.change(c.ways)
		}
		got, needed := new(detour.Routers).Plan(c.ways, by(c.existing), true)
		parttest.Equal(t, name, got, by(c.want))
		parttest.Equal(t, name+": needed", needed, c.want != 0)
	}
}

func TestARouterThatComesOnceTheMachineIsOnlineGoesLast(t *testing.T) {
	for wasOnline, want := range map[bool]int{false: 2, true: 3} {
		var s detour.Routers
		both := ways(steady, steady)
		s.Plan(both[1:], kernel.Route{}, wasOnline)
		got, _ := s.Plan(both, kernel.Route{}, wasOnline)
		parttest.Equal(t, fmt.Sprint("online before: ", wasOnline), got, by(want))
	}
}

func member(index int, subnet string, gateway part.Hop) detour.Member {
	gateway.Addr = netip.MustParseAddr("192.0.2.1")
	return detour.Member{
		Route: kernel.Route{Index: index, To: netip.MustParsePrefix(subnet)}, Gateways: []kernel.Route{{Via: gateway.Addr}},
		Hops: part.Hops{Carrying: true, Resolves: true, List: []part.Hop{gateway}}, Available: true,
	}
}

func TestWhenASharedSubnetMoves(t *testing.T) {
	for name, c := range map[string]struct {
		chosen, other                      part.Hop
		unplugged, foreign, detoured, want bool
	}{
		"both work":                       {chosen: steady, other: steady},
		"the kernel's has no carrier":     {unplugged: true, want: true},
		"its gateway is dead":             {chosen: dead, other: steady, want: true},
		"the gateway itself may be dead":  {chosen: dead},
		"its gateway may still answer":    {other: steady},
		"the other link is not netup's":   {chosen: dead, other: steady, foreign: true},
		"the first has only just healed":  {chosen: recovering, other: steady, detoured: true, want: true},
		"the first has been good a while": {chosen: steady, other: steady, detoured: true},
	} {
		first, second := member(2, "192.0.2.0/24", c.chosen), member(3, "192.0.2.0/24", c.other)
		first.Chosen, first.Hops.Carrying = !c.detoured, !c.unplugged
		second.Chosen, second.Detoured, second.Available = c.detoured, c.detoured, !c.foreign
		got := detour.Subnet([]detour.Member{first, second})
		parttest.Equal(t, name, len(got) > 0 && got[0].Index == 3, c.want)
		parttest.Equal(t, name+": no detour", len(got) == 0, !c.want)
	}
}

func TestASubnetsDetoursAreItsHalves(t *testing.T) {
	for subnet, want := range map[string][]string{
		"192.0.2.0/24":  {"192.0.2.0/25", "192.0.2.128/25"},
		"192.0.2.8/30":  {"192.0.2.8/31", "192.0.2.10/31"},
		"192.0.2.8/31":  nil,
		"2001:db8::/64": {"2001:db8::/65", "2001:db8:0:0:8000::/65"},
	} {
		first := member(2, subnet, dead)
		first.Chosen = true
		var got []string
		for _, r := range detour.Subnet([]detour.Member{first, member(3, subnet, steady)}) {
			got = append(got, r.To.String())
			parttest.Equal(t, r.String()+" is known as a detour", r.Protocol == kernel.ProtocolDetour && detour.Covers(first.Route.To)(r), true)
		}
		parttest.Equal(t, subnet, got, want)
	}
}

func TestWhichSourceARouterNeeds(t *testing.T) {
	other := netip.MustParseAddr("fe80::2")
	own, second := netip.MustParseAddr("2001:db8:a::10"), netip.MustParseAddr("2001:db8:a::11")
	for name, c := range map[string]struct {
		// beside is an address from the other router's prefix, which this router offers too if shared is set.
		beside      string
		shared      bool
		inUse, want netip.Addr
	}{
		"the other has its own prefix":  {beside: "2001:db8:b::10/64", want: own},
		"the one in use stays":          {beside: "2001:db8:b::10/64", inUse: second, want: second},
		"both offer the other's prefix": {beside: "2001:db8:b::10/64", shared: true},
		"the other's is a unique local": {beside: "fd00::10/64"},
	} {
		beside, lease := netip.MustParsePrefix(c.beside), &proto.Lease{}
		offer := func(p netip.Prefix, by netip.Addr) {
			lease.Advertised.Prefixes = append(lease.Advertised.Prefixes, proto.Timed[proto.AdvertisedRoute]{Value: proto.AdvertisedRoute{To: p.Masked(), Via: by}})
		}
		offer(netip.PrefixFrom(own, 64), router)
		if offer(beside, other); c.shared {
			offer(beside, router)
		}
		addrs := []kernel.Addr{{Prefix: beside, Preferred: 60}, {Prefix: netip.PrefixFrom(own, 64), Preferred: 60}, {Prefix: netip.PrefixFrom(second, 64), Preferred: 60}}
		parttest.Equal(t, name, detour.Source(router, lease, addrs, c.inUse), c.want)
	}
}
