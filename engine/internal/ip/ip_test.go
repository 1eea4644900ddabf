package ip_test

import (
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/netup/netup/engine/internal/ip"
	"github.com/netup/netup/engine/internal/part"
	"github.com/netup/netup/engine/internal/parttest"
	"github.com/netup/netup/internal/core/clock"
	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/observed"
	"github.com/netup/netup/internal/core/proto"
	"github.com/netup/netup/internal/core/world"
)

var (
	gateway, spare = netip.MustParseAddr("192.0.2.1"), netip.MustParseAddr("192.0.2.2")
	steady         = part.Hop{Alive: true, Steady: true}
	recovering     = part.Hop{Alive: true}
	dead           = part.Hop{Dead: true}
)

// link is a link on a kernel that makes every change.
type link struct {
	ip.State
	ip.Facts
	seen *observed.State
}

func configured(cfg *model.Link) *link {
	nic := parttest.NIC(2, "eth0")
	nic.Up, nic.Carrier = true, true
	seen := parttest.Seen(nic)
	return &link{seen: seen, Facts: ip.Facts{
		Now: parttest.Now, Link: seen.Link(2), Config: cfg, Static: true, Hops: part.Hops{Carrying: true, Resolves: true},
		Rank: ip.NewRanks([]*model.Link{cfg}).Of(cfg.Name, part.Declared, false, false),
	}}
}

func static(prefix string, via netip.Addr) *model.Link {
	return &model.Link{
		Name: "eth0", Start: model.Auto,
		Addresses: []model.Address{{Prefix: netip.MustParsePrefix(prefix)}}, Gateways: []model.Route{{To: model.FamilyOf(via).Default(), Via: via}},
	}
}

func lease(prefix string, until clock.Instant) *proto.Lease {
	return &proto.Lease{
		Addresses: []proto.LeasedAddress{{Prefix: netip.MustParsePrefix(prefix), Valid: until, Preferred: until}},
		Routes:    []model.Route{{To: model.IPv4.Default(), Via: gateway}}, SpareRouters: []netip.Addr{spare},
	}
}

func leased() *link {
	l := configured(&model.Link{Name: "eth0", DHCP4: true})
	l.Leases.DHCP4 = lease("192.0.2.5/24", parttest.Now.Add(time.Hour))
	return l
}

// run takes the steps of the stages, and lists them.
func (l *link) run(stages []ip.Stage) string {
	var all part.Result
	for _, stage := range stages {
		for _, step := range stage(&l.State, l.Facts).Steps {
			for _, change := range step.Changes {
				l.seen.Apply(eventOf(change))
			}
			l.Done(l.Link, step.Purpose())
			all.Steps = append(all.Steps, step)
		}
	}
	return parttest.Steps(all)
}

func eventOf(change kernel.Change) kernel.Event {
	switch c := change.(type) {
	case kernel.AddAddr:
		return kernel.AddrSeen(c)
	case kernel.RestartDAD:
		return kernel.AddrSeen{Addr: c.Addrs[0]}
	case kernel.DelAddr:
		return kernel.AddrGone(c)
	case kernel.AddRoute:
		return kernel.RouteSeen{Route: c.Route}
	}
	return kernel.RouteGone(change.(kernel.DelRoute))
}

// hear gives the states of gateway and spare, in that order, and returns the default routes that follow.
func (l *link) hear(hops ...part.Hop) string {
	l.Hops.List = hops
	for i := range hops {
		hops[i].Addr = []netip.Addr{gateway, spare}[i]
	}
	l.run(ip.Sync)
	var routes []string
	for _, r := range l.Link.Defaults(model.IPv4) {
		routes = append(routes, strings.TrimPrefix(r.String(), "default via "))
	}
	return strings.Join(routes, "; ")
}

func TestSync(t *testing.T) {
	loseRoute := func(l *link) { l.seen.Apply(kernel.RouteGone{Route: l.Routes()[0]}) }
	loseSubnet := func(l *link) {
		l.seen.Apply(kernel.RouteGone{Route: kernel.Route{Index: 2, To: netip.MustParsePrefix("192.0.2.0/24"), Protocol: kernel.ProtocolKernel}})
	}
	for name, c := range map[string]struct {
		change func(*link)
		want   string
	}{
		"nothing new": {func(*link) {}, ""},
		"another address": {
			func(l *link) { l.Config = static("192.0.2.6/24", gateway) }, "add address 192.0.2.6/24; remove address 192.0.2.5/24 (interrupts)",
		},
		"another gateway": {
			func(l *link) { l.Config = static("192.0.2.5/24", spare) }, "add route default via 192.0.2.2; remove route default via 192.0.2.1 (interrupts)",
		},
		"nothing is wanted": {
			func(l *link) { l.Static = false }, "remove route default via 192.0.2.1 (interrupts); remove address 192.0.2.5/24 (interrupts)",
		},
		"the root file system needs them": {func(l *link) { l.Static, l.Pinned = false, true }, ""},
		"the address was removed": {
			func(l *link) { l.seen.Apply(kernel.AddrGone{Addr: l.Link.Addrs[0]}) }, "add address 192.0.2.5/24 (repair); add route default via 192.0.2.1 (repair)",
		},
		"the route was removed":          {loseRoute, "add route default via 192.0.2.1 (repair)"},
		"a running hook has removed it":  {func(l *link) { loseRoute(l); l.HookRunning = true }, ""},
		"an earlier hook has removed it": {func(l *link) { loseRoute(l); l.LeftOut = l.Config.Gateways }, ""},
		"the subnet's route was removed": {loseSubnet, "add route 192.0.2.0/24 (repair)"},
		"a hook has removed that":        {func(l *link) { loseSubnet(l); l.LeaveSubnets(l.Link) }, ""},
	} {
		l := configured(static("192.0.2.5/24", gateway))
		parttest.Equal(t, "bring-up", l.run(ip.Sync), "add address 192.0.2.5/24; add route default via 192.0.2.1")
		c.change(l)
		parttest.Equal(t, name, l.run(ip.Sync), c.want)
		parttest.Equal(t, name+": once more", l.run(ip.Sync), "")
	}
}

func TestClearRemovesOnlyWhatIsNetups(t *testing.T) {
	l := configured(static("192.0.2.5/24", gateway))
	addr := kernel.Addr{Index: 2, Prefix: netip.MustParsePrefix("198.51.100.5/24")}
	route := kernel.Route{Index: 2, To: model.IPv4.Default(), Via: netip.MustParseAddr("198.51.100.1"), Metric: 7, Protocol: kernel.ProtocolBoot}
	l.seen.Apply(kernel.AddrSeen{Addr: addr})
	l.seen.Apply(kernel.RouteSeen{Route: route})
	l.Detours = []kernel.Route{{Index: 2, To: netip.MustParsePrefix("192.0.2.0/25"), Protocol: kernel.ProtocolDetour}}
	l.run(ip.Sync)
	l.run(ip.Clear)
	parttest.Equal(t, "addresses", l.Link.Addrs, []kernel.Addr{addr})
	parttest.Equal(t, "routes", l.Link.Routes(), []kernel.Route{route})
	parttest.Equal(t, "netup owns nothing", l.Empty(l.Link), true)
}

func TestALeasedAddressLastsAsLongAsItsLease(t *testing.T) {
	for until, want := range map[clock.Instant]uint32{parttest.Now.Add(time.Minute): 60, parttest.Now.Add(time.Minute + 1): 61, clock.Never: kernel.Forever} {
		l := leased()
		l.run(ip.Sync)
		l.Leases.DHCP4 = lease("192.0.2.5/24", until)
		parttest.Equal(t, "a renewal", l.run(ip.Sync), "add address 192.0.2.5/24")
		parttest.Equal(t, "lifetime", l.Link.Addrs[0].Valid, want)
	}
}

func TestASilentGatewayIsDemoted(t *testing.T) {
	const high, low = "192.0.2.1", "192.0.2.1 metric 1000000"
	for name, c := range map[string]struct {
		history   []part.Hop
		elsewhere part.Standing
		want      string
	}{
		"it works":                         {[]part.Hop{steady}, part.Steady, high},
		"it has not answered yet":          {[]part.Hop{{}}, part.Steady, low},
		"dead":                             {[]part.Hop{steady, dead}, part.Recovering, low},
		"dead, like all others":            {[]part.Hop{steady, dead}, part.Silent, high},
		"only just back":                   {[]part.Hop{dead, recovering}, part.Steady, low},
		"back, and no other is any better": {[]part.Hop{dead, recovering}, part.Recovering, high},
		"steady again":                     {[]part.Hop{dead, recovering, steady}, part.Steady, high},
	} {
		l, got := configured(static("192.0.2.5/24", gateway)), ""
		l.Elsewhere[model.IPv4] = c.elsewhere
		for _, hop := range c.history {
			got = l.hear(hop)
		}
		parttest.Equal(t, name, got, c.want)
	}
}

func TestALeasesRouteFollowsTheRouterThatWorks(t *testing.T) {
	l := leased()
	for _, c := range []struct {
		name          string
		first, second part.Hop
		want          netip.Addr
	}{
		{"the first may still answer", part.Hop{}, steady, gateway},
		{"the first is dead", dead, steady, spare},
		{"it has only just come back", recovering, steady, spare},
		{"both are dead", dead, dead, spare},
		{"only the first is alive", recovering, dead, gateway},
		{"the first is dead again", dead, recovering, spare},
		{"both are steady", steady, steady, gateway},
	} {
		parttest.Equal(t, c.name, l.hear(c.first, c.second), c.want.String()+" metric 10")
	}
}

func TestALateLeaseGivesWay(t *testing.T) {
	for name, c := range map[string]struct {
		inUse    []uint32
		stranded bool
		want     string
	}{
		"no link is in use":             {nil, false, "10"},
		"a better link is in use":       {[]uint32{5}, false, "10"},
		"a worse link is in use":        {[]uint32{11}, false, "10010"},
		"its dead route is not netup's": {[]uint32{11}, true, "10"},
	} {
		l := leased()
		l.InUse = c.inUse
		l.hear(part.Hop{})
		l.hear(steady)
		l.Stranded = c.stranded
		parttest.Equal(t, name, l.hear(steady), "192.0.2.1 metric "+c.want)
	}
}

func TestTheMetricOfALease(t *testing.T) {
	metric := func(ranks ip.Ranks, name string, origin part.Origin, bootDevice, usb bool) uint32 {
		l := leased()
		l.Rank = ranks.Of(name, origin, bootDevice, usb)
		l.run(ip.Sync)
		return l.Routes()[0].Metric
	}
	links := []*model.Link{{Name: "eth1", DHCP4: true}, {Name: "eth0", DHCP4: true}}
	ranks, stated := ip.NewRanks(links), uint32(3)
	parttest.Equal(t, "the first declared", metric(ranks, "eth1", part.Declared, false, false), 10)
	parttest.Equal(t, "the second", metric(ranks, "eth0", part.Declared, false, false), 11)
	parttest.Equal(t, "the boot device", metric(ranks, "eth0", part.Declared, true, false), 5)
	parttest.Equal(t, "a USB NIC", metric(ranks, "eth0", part.Declared, false, true), 5011)
	if eth2, eth3 := metric(ranks, "eth2", part.EveryNIC, false, false), metric(ranks, "eth3", part.EveryNIC, false, false); eth2 < 1000 || eth3 <= eth2 || eth3 > 4999 {
		t.Errorf("NICs that nobody named have the metrics %d and %d, want them in order within 1000 to 4999", eth2, eth3)
	}
	links[0].EditDHCP().Metric = &stated
	parttest.Equal(t, "beside a stated metric", metric(ip.NewRanks(links), "eth0", part.Declared, false, false) < stated, true)
}

func TestStaticGatewaysRankInTheOrderOfDeclaration(t *testing.T) {
	v6 := netip.MustParseAddr("2001:db8::1")
	for want, links := range map[uint32][]*model.Link{
		1:    {static("192.0.2.6/24", spare), static("192.0.2.5/24", gateway)},
		1024: {static("192.0.2.6/24", spare), static("2001:db8::5/64", v6)},
		1025: {static("2001:db8::6/64", v6), static("2001:db8::5/64", v6)},
	} {
		links[0].Name = "eth1"
		l := configured(links[1])
		l.Rank = ip.NewRanks(links).Of("eth0", part.Declared, false, false)
		l.run(ip.Sync)
		parttest.Equal(t, "metric of the second", l.Routes()[0].Metric, want)
	}
}

func TestARestartMovesNoRoute(t *testing.T) {
	for name, c := range map[string]struct {
		link      *link
		before    []part.Hop
		elsewhere part.Standing
	}{
		"its gateway is asked again": {configured(static("192.0.2.5/24", gateway)), []part.Hop{steady}, part.Steady},
		"it was demoted":             {configured(static("192.0.2.5/24", gateway)), []part.Hop{dead}, part.Silent},
		"it went by a spare router":  {leased(), []part.Hop{dead, steady}, part.Steady},
	} {
		l := c.link
		l.Elsewhere[model.IPv4] = part.Steady
		before := l.hear(c.before...)
		l.State, l.Elsewhere[model.IPv4] = ip.State{}, c.elsewhere
		l.Adopt(l.Facts, world.Record{})
		parttest.Equal(t, name, l.hear(), before)
		parttest.Equal(t, name+": owned", l.Routes(), l.Link.Defaults(model.IPv4))
	}
}

var detour6 = kernel.Route{Index: 2, To: model.IPv6.Default(), Via: netip.MustParseAddr("fe80::1"), Metric: 1023, Protocol: kernel.ProtocolDetour}

func TestAnIPv6DetourIsRenewedBeforeItExpires(t *testing.T) {
	l := configured(&model.Link{})
	l.Detours = []kernel.Route{detour6}
	const route = " route default via fe80::1 metric 1023"
	parttest.Equal(t, "first", l.run(ip.Sync), "add"+route)
	parttest.Equal(t, "at once", l.run(ip.Sync), "")
	l.Now = l.Now.Add(4 * time.Minute)
	parttest.Equal(t, "later", l.run(ip.Sync), "add"+route)
	l.Detours = nil
	parttest.Equal(t, "no longer needed", l.run(ip.Sync), "remove"+route)
}

func TestAnAdoptedDetourIsRenewedByWhatIsLeftOfItsLifetime(t *testing.T) {
	for left, want := range map[time.Duration]string{290 * time.Second: "", 30 * time.Second: "add route default via fe80::1 metric 1023"} {
		l := configured(&model.Link{})
		l.Detours = []kernel.Route{detour6}
		l.seen.Apply(kernel.RouteSeen{Route: l.Detours[0], Lifetime: left})
		l.Adopt(l.Facts, world.Record{})
		parttest.Equal(t, left.String(), l.run(ip.Sync), want)
	}
}

func TestADetourNeedsItsSource(t *testing.T) {
	l := configured(&model.Link{})
	l.Detours = []kernel.Route{{Index: 2, To: netip.MustParsePrefix("192.0.2.0/25"), Source: netip.MustParseAddr("192.0.2.10"), Protocol: kernel.ProtocolDetour}}
	parttest.Equal(t, "steps", l.run(ip.Sync), "")
}

// tentative returns a link whose one address is in duplicate detection.
func tentative(optimistic bool) *link {
	l := configured(static("2001:db8::9/64", netip.MustParseAddr("2001:db8::1")))
	nic := l.Link.Link
	nic.IPv6 = true
	l.seen.Apply(kernel.LinkSeen{Link: nic})
	l.seen.Apply(kernel.AddrSeen{Addr: kernel.Addr{
		Index: 2, Prefix: l.Config.Addresses[0].Prefix, Valid: kernel.Forever, Preferred: kernel.Forever, Tentative: true, Optimistic: optimistic,
	}})
	return l
}

func TestAnAdoptedAddressIsAddedAgainOnlyIfItTakesNoPacket(t *testing.T) {
	for _, optimistic := range []bool{false, true} {
		l := tentative(optimistic)
		l.run(ip.Sync) // An earlier daemon has added the route.
		l.State = ip.State{}
		l.Adopt(l.Facts, world.Record{})
		parttest.Equal(t, "added again", strings.Contains(l.run(ip.Sync), "restart duplicate address detection"), !optimistic)
		parttest.Equal(t, "afterwards", l.run(ip.Sync), "")
	}
}

func TestARouteGivesWayUntilItsLinkHasASource(t *testing.T) {
	for optimistic, metric := range map[bool]uint32{false: 1024 + part.SilentPenalty, true: 1024} {
		l := tentative(optimistic)
		hop := steady
		hop.Addr = l.Config.Gateways[0].Via
		l.Hops.List, l.Elsewhere[model.IPv6] = []part.Hop{hop}, part.Steady
		l.run(ip.Sync)
		parttest.Equal(t, "the metric", l.Link.Defaults(model.IPv6)[0].Metric, metric)
	}
}

func TestSubnetMetric(t *testing.T) {
	l := configured(static("192.0.2.5/24", gateway))
	for _, metric := range []uint32{100, 50, 0} {
		l.Config.Addresses[0].Metric = metric
		l.run(ip.Sync)
		parttest.Equal(t, "the metric", l.Link.Addrs[0].Metric, metric)
		parttest.Equal(t, "the next visit", l.run(ip.Sync), "")
	}
}

func TestLeasesCountUpFromTheirFormatsFirstMetric(t *testing.T) {
	options := &model.DHCPOptions{FirstMetric: 1024}
	ranks := ip.NewRanks([]*model.Link{{Name: "eth1", DHCP4: true, DHCPOptions: options}, {Name: "eth0", DHCP4: true, DHCPOptions: options}})
	for name, want := range map[string]uint32{"eth1": 1024, "eth0": 1025} {
		l := leased()
		l.Rank = ranks.Of(name, part.Declared, false, false)
		l.run(ip.Sync)
		parttest.Equal(t, name, l.Routes()[0].Metric, want)
	}
}
