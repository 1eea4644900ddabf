package online_test

import (
	"fmt"
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/netup/netup/engine/internal/online"
	"github.com/netup/netup/engine/internal/part"
	"github.com/netup/netup/engine/internal/parttest"
	"github.com/netup/netup/internal/core/clock"
	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/reason"
	"github.com/netup/netup/internal/core/status"
	"github.com/netup/netup/internal/core/world"
)

var gateway = netip.MustParseAddr("192.0.2.1")

// never stands for a signal that has not come after an hour.
const never = time.Hour

func routeBy(index int) kernel.Route {
	return kernel.Route{Index: index, To: model.IPv4.Default(), Via: gateway}
}

// isolated returns a required link that has carrier and a static address, but no gateway.
func isolated(index int) *online.Link {
	const prefix = "192.0.2.5/24"
	name := fmt.Sprint("eth", index-2)
	cfg := &model.Link{Name: name, Start: model.Auto, Addresses: []model.Address{{Prefix: netip.MustParsePrefix(prefix)}}}
	return &online.Link{
		Role:   online.Role{ID: part.ID(index), Label: name, Order: index, Config: cfg, Active: true},
		Device: parttest.Link(parttest.NIC(index, name), prefix), Built: true, Hops: part.Hops{Carrying: true, Resolves: true},
	}
}

// routed returns such a link with a gateway whose proof never ages.
func routed(index int) *online.Link {
	l := isolated(index)
	l.Config.Gateways = []model.Route{{To: model.IPv4.Default(), Via: gateway}}
	l.Families[model.IPv4].Ways = []kernel.Route{routeBy(index)}
	l.Hops.List = []part.Hop{{Addr: gateway, Alive: true, ProvenAt: clock.Never}}
	return l
}

func unplug(l *online.Link) {
	l.Hops.Carrying, l.Blocked = false, part.Wait{Code: reason.NoCarrier, Stage: part.StageCarrier}
}

func silence(l *online.Link) { l.Hops.List = []part.Hop{{Addr: gateway, Dead: true}} }

// machine is a rule with its facts, on a clock that the test moves.
type machine struct {
	*online.Rule
	online.Machine
	links []*online.Link
}

// booting returns a machine whose kernel sends packets by the first link's gateway, if that has one.
func booting(links ...*online.Link) *machine {
	m := &machine{online.New(world.History{}, false), online.Machine{Now: parttest.Now, Published: true}, links}
	m.route(links[0].Families[model.IPv4].Ways...)
	return m
}

func (m *machine) route(hops ...kernel.Route) {
	if m.Paths[model.IPv4] = (kernel.Paths{}); len(hops) > 0 {
		m.Paths[model.IPv4] = kernel.Paths{Outcome: kernel.Forwarded, Hops: hops}
	}
}

func (m *machine) decide() clock.Instant {
	wake := clock.Never
	for _, l := range m.links {
		_, at := m.Judge(m.Now, *l)
		wake = min(wake, at)
	}
	return min(wake, m.Decide(m.Machine))
}

// wait returns how long the signal takes, while the facts stay the same.
func (m *machine) wait() time.Duration {
	start := m.Now
	for wake := m.decide(); !m.Online(); wake = m.decide() {
		if wake <= m.Now || wake > start.Add(never) {
			return never
		}
		m.Now = wake
	}
	return m.Now.Sub(start)
}

func codes(reasons []status.Reason) string {
	var all []string
	for _, r := range reasons {
		all = append(all, strings.TrimSpace(r.Link+" "+r.Code))
	}
	return strings.Join(all, "; ")
}

func (m *machine) why() string { return codes(m.Reasons(m.Machine)) }

func TestRequired(t *testing.T) {
	for name, c := range map[string]struct {
		change func(*online.Link)
		want   bool
	}{
		"auto, with an address":  {func(*online.Link) {}, true},
		"no address":             {func(l *online.Link) { l.Config.Addresses = nil }, false},
		"allow-hotplug":          {func(l *online.Link) { l.Config.Start = model.Hotplug }, false},
		"the boot device":        {func(l *online.Link) { l.Config.Start, l.BootDevice = model.Hotplug, true }, true},
		"lo":                     {func(l *online.Link) { l.Loopback = true }, false},
		"a bridge without ports": {func(l *online.Link) { l.Uplink = part.NoUplink }, false},
		"one of every NIC":       {func(l *online.Link) { l.Origin = part.EveryNIC }, false},
		"taken down":             {func(l *online.Link) { l.Active = false }, false},
		"netup-required no":      {func(l *online.Link) { l.Config.Need = model.NeedOptional }, false},
		"netup-required yes":     {func(l *online.Link) { l.Config.Start, l.Config.Need = model.Hotplug, model.NeedRequired }, true},
	} {
		l := isolated(2)
		c.change(l)
		parttest.Equal(t, name, online.Required(l.Role), c.want)
	}
}

func TestHowLongASecondLinkHoldsTheSignal(t *testing.T) {
	for name, c := range map[string]struct {
		change func(*online.Link)
		after  time.Duration
		why    string
	}{
		"usable":     {func(*online.Link) {}, 0, ""},
		"no carrier": {unplug, 30 * time.Second, "eth1 no-carrier"},
		"no device": {
			func(l *online.Link) {
				l.Device, l.Hops, l.Blocked = nil, part.Hops{}, part.Wait{Code: reason.NotPresent}
			}, 6 * time.Minute, "eth1 not-present",
		},
		"a silent gateway":       {silence, 90 * time.Second, "eth1 gateway-silent"},
		"a hook that hangs":      {func(l *online.Link) { l.Hooks.Running = "sleeps" }, 90 * time.Second, "eth1 hook-running"},
		"not required":           {func(l *online.Link) { unplug(l); l.Config.Start = model.Hotplug }, 0, ""},
		"netup-required forever": {func(l *online.Link) { unplug(l); l.Config.Need = model.NeedForever }, never, "eth1 no-carrier"},
	} {
		m := booting(routed(2), routed(3))
		c.change(m.links[1])
		parttest.Equal(t, name, m.wait(), c.after)
		parttest.Equal(t, name+": why", m.why(), c.why)
		parttest.Equal(t, name+": degraded", m.Degraded(), c.why != "" && c.after != never)
	}
}

func TestARestartedDaemonDoesNotSitTheGracesOutAgain(t *testing.T) {
	m := booting(routed(2), routed(3))
	silence(m.links[1])
	m.wait()
	past := m.Past()
	m.Rule = online.New(past, true)
	parttest.Equal(t, "online within a few seconds", m.wait() < 5*time.Second, true)
	parttest.Equal(t, "the first signal is remembered", m.Past(), past)
}

func TestTheSecondFamily(t *testing.T) {
	for name, c := range map[string]struct {
		lacks             reason.Code
		either            bool
		configured, after time.Duration
	}{
		"both were asked for": {lacks: reason.NoRouter, after: 20 * time.Second},
		"a configured grace":  {lacks: reason.NoRouter, configured: time.Second, after: time.Second},
		"IPv4 is enough":      {lacks: reason.NoRouter, either: true},
		"waiting cannot help": {lacks: reason.IPv6Disabled},
	} {
		l := routed(2)
		l.Config.IPv6, l.Config.EitherFamily, l.Families[model.IPv6].Lacks = model.IPv6Auto, c.either, part.ForAddress(c.lacks, "")
		m := booting(l)
		m.Configure(online.Plan{SecondFamily: c.configured})
		parttest.Equal(t, name, m.wait(), c.after)
		parttest.Equal(t, name+": degraded", m.Degraded(), !c.either)
	}
}

func TestUnawaitedFamily(t *testing.T) {
	l := routed(2)
	l.Config.IPv6, l.Config.Unawaited[model.IPv6] = model.IPv6Auto, true
	l.Families[model.IPv6].Lacks = part.ForAddress(reason.NoRouter, "")
	m := booting(l)
	parttest.Equal(t, "the wait", m.wait(), 0)
	parttest.Equal(t, "degraded", m.Degraded(), false)
}

func TestIsolatedNetworks(t *testing.T) {
	for name, c := range map[string]struct {
		change func(*machine)
		after  time.Duration
	}{
		"no route can come":                       {func(*machine) {}, 0},
		"another link may route":                  {func(m *machine) { m.links[1].Active = true }, time.Minute},
		"a source is awaited":                     {func(m *machine) { m.Configure(online.Plan{Awaited: "the iBFT"}) }, time.Minute},
		"a NIC that nobody named":                 {func(m *machine) { m.links[0].Origin = part.EveryNIC }, never},
		"a bridge for guests":                     {func(m *machine) { m.links[0].Uplink = part.NoUplink }, 0},
		"that bridge, and another link may route": {func(m *machine) { m.links[0].Uplink, m.links[1].Active = part.NoUplink, true }, never},
		"an up command runs": {
			func(m *machine) { m.links[1].Hooks = online.Hooks{Running: "dials", Phase: model.PostUp, UpDue: true} }, never,
		},
	} {
		other := isolated(3)
		other.Config, other.Active = &model.Link{Start: model.Hotplug, DHCP4: true}, false
		unplug(other)
		m := booting(isolated(2), other)
		c.change(m)
		parttest.Equal(t, name, m.wait(), c.after)
	}
}

func TestWhatTakesTheMachineOffline(t *testing.T) {
	dropRoutes := func(m *machine) {
		m.links[0], m.links[1] = isolated(2), isolated(3)
		m.route()
	}
	for name, c := range map[string]struct {
		change func(*machine)
		online bool
		why    string
	}{
		"the second link fails":    {func(m *machine) { unplug(m.links[1]) }, true, "eth1 no-carrier"},
		"a later hook runs":        {func(m *machine) { m.links[0].Hooks = online.Hooks{Running: "runs", Phase: model.PostUp} }, true, ""},
		"the way out is dead":      {func(m *machine) { silence(m.links[0]) }, false, "eth0 gateway-silent"},
		"traffic has moved":        {func(m *machine) { silence(m.links[0]); m.route(routeBy(3)) }, true, "eth0 gateway-silent"},
		"one of two paths is dead": {func(m *machine) { silence(m.links[1]); m.route(routeBy(2), routeBy(3)) }, false, "eth1 gateway-silent"},
		"a blackhole route":        {func(m *machine) { m.Paths[model.IPv4] = kernel.Paths{Outcome: kernel.Blackholed} }, false, "no-route"},
		"the route has gone":       {dropRoutes, false, "no-default-route"},
		"a reload took the route":  {func(m *machine) { m.Changed(); dropRoutes(m) }, true, ""},
	} {
		m := booting(routed(2), routed(3))
		m.wait()
		c.change(m)
		parttest.Equal(t, name, m.wait(), map[bool]time.Duration{true: 0, false: never}[c.online])
		parttest.Equal(t, name+": why", m.why(), c.why)
	}
}

func TestTheSignalWaitsForTheNameServers(t *testing.T) {
	m := booting(routed(2))
	m.Published = false
	parttest.Equal(t, "before", m.wait(), never)
	parttest.Equal(t, "why", m.why(), "publishing")
	m.Published = true
	parttest.Equal(t, "after", m.wait(), 0)
}

func TestAnAnswerAges(t *testing.T) {
	for age, want := range map[time.Duration]struct{ signal, caller bool }{
		50 * time.Millisecond: {true, true},
		time.Second:           {true, false},
		time.Second + 1:       {false, false},
	} {
		m := booting(routed(2))
		met := func() bool {
			m.decide()
			ok, _ := m.Met(m.Machine, online.Condition{})
			return ok
		}
		hop := &m.links[0].Hops.List[0]
		hop.ProvenAt = m.Now.Add(-age)
		parttest.Equal(t, age.String()+": the signal", met(), want.signal)
		m.StartWait(m.Now)
		parttest.Equal(t, age.String()+": a caller", met(), want.caller)
		parttest.Equal(t, age.String()+": online while it waits", m.Online(), want.signal)
		hop.ProvenAt = m.Now
		parttest.Equal(t, age.String()+": after a new answer", met(), true)
	}
}

func TestConditions(t *testing.T) {
	host := func(outcome kernel.Outcome, hops ...kernel.Route) online.Host {
		return online.Host{Addr: netip.MustParseAddr("203.0.113.9"), Paths: kernel.Paths{Outcome: outcome, Hops: hops}}
	}
	reached, silent := host(kernel.Forwarded, routeBy(3)), host(kernel.Forwarded, routeBy(2))
	for name, c := range map[string]struct {
		condition online.Condition
		why       string
	}{
		"online":                   {online.Condition{}, "eth0 gateway-silent"},
		"any link":                 {online.Condition{Any: true}, ""},
		"a usable link":            {online.Condition{Links: []online.Named{{ID: 3}}}, ""},
		"both links":               {online.Condition{Links: []online.Named{{ID: 3}, {ID: 2}}}, "eth0 gateway-silent"},
		"an unknown link":          {online.Condition{Links: []online.Named{{Name: "eth9"}}}, "eth9 unknown-link"},
		"one of two hosts":         {online.Condition{Hosts: []online.Host{silent, reached}}, ""},
		"this host":                {online.Condition{Hosts: []online.Host{host(kernel.Local)}}, ""},
		"behind a silent gateway":  {online.Condition{Hosts: []online.Host{host(kernel.NoRoute), silent}}, "eth0 gateway-silent"},
		"a host without any route": {online.Condition{Hosts: []online.Host{host(kernel.NoRoute)}}, "no-route; eth0 gateway-silent"},
	} {
		m := booting(routed(2), routed(3))
		silence(m.links[0])
		m.decide()
		met, why := m.Met(m.Machine, c.condition)
		parttest.Equal(t, name, met, c.why == "")
		parttest.Equal(t, name+": why", codes(why), c.why)
	}
}

func TestAChainLeadsToTheCause(t *testing.T) {
	bond, member := routed(2), isolated(3)
	unplug(bond)
	unplug(member)
	bond.Blocked = part.Behind(member.ID, part.StageCarrier, reason.NoActiveMember, "")
	m := booting(bond, member)
	m.decide()
	parttest.Equal(t, "chain", codes(m.Chain(m.Machine, bond.ID)), "eth0 no-active-member; eth1 no-carrier")
}

func TestWayOut(t *testing.T) {
	forwarded := func(hops ...kernel.Route) kernel.Paths { return kernel.Paths{Outcome: kernel.Forwarded, Hops: hops} }
	narrow := kernel.Route{Index: 4, To: netip.MustParsePrefix("203.0.113.0/24")}
	half := kernel.Route{Index: 5, To: netip.MustParsePrefix("0.0.0.0/1")}
	for name, c := range map[string]struct{ first, second, want kernel.Paths }{
		"a default route":           {forwarded(routeBy(2)), forwarded(routeBy(2)), forwarded(routeBy(2))},
		"a VPN takes one half":      {forwarded(half), forwarded(routeBy(2)), forwarded(half, routeBy(2))},
		"a narrow route beside it":  {forwarded(narrow), forwarded(routeBy(2)), forwarded(routeBy(2))},
		"a narrow route alone":      {forwarded(narrow), kernel.Paths{}, kernel.Paths{}},
		"narrow routes for all":     {forwarded(narrow), forwarded(narrow), forwarded(narrow)},
		"the kernel rejects it all": {kernel.Paths{Outcome: kernel.Rejected}, kernel.Paths{Outcome: kernel.Rejected}, kernel.Paths{Outcome: kernel.Rejected}},
	} {
		parttest.Equal(t, name, online.WayOut([]kernel.Paths{c.first, c.second}), c.want)
	}
}

func TestALinksOwnGraceForItsDevice(t *testing.T) {
	m := booting(routed(2), routed(3))
	l := m.links[1]
	l.Config.DeviceGrace, l.Device, l.Hops, l.Blocked = 5*time.Second, nil, part.Hops{}, part.Wait{Code: reason.NotPresent}
	parttest.Equal(t, "online after", m.wait(), 5*time.Second)
	parttest.Equal(t, "why it is degraded", m.why(), "eth1 not-present")
}
