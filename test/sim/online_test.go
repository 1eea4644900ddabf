package sim

import (
	"strings"
	"syscall"
	"testing"
	"time"
)

// signal is when a machine comes online, and the cause if it is then degraded.
type signal struct {
	config   Config
	ports    []port
	at, late time.Duration
	degraded string
}

func checkSignals(t *testing.T, cases map[string]signal) {
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			tr := newTrial(t, c.config, c.ports...)
			if tr.onlineBetween(c.at, c.at+c.late+atOnce); c.at != never {
				tr.wantDegraded(c.degraded)
			}
		})
	}
}

// with returns the configuration with more lines at the end of its file.
func with(c Config, lines string) Config {
	c.File += lines + "\n"
	return c
}

// optional returns a configuration whose last link the checks do not take for required.
func optional(c Config) Config {
	c.Links[len(c.Links)-1].Hotplug = true
	return c
}

// forever returns a configuration whose last link is required with no time limit.
func forever(c Config) Config {
	c.Links[len(c.Links)-1].Forever = true
	return with(c, "netup-required forever")
}

func over(master Want, members ...string) []Want {
	links := []Want{}
	for _, name := range members {
		links = append(links, Want{Name: name, Master: master.Name})
	}
	master.Members = members
	return append(links, master)
}

func TestUsable(t *testing.T) {
	eth0, noGateway := on(0, "eth0", static), on(0, "eth0", IP{V4: Static, Host: 10})
	lacp := FileOf(over(Want{Name: "bond0", Kind: "bond", BondMode: "802.3ad", IP: static}, "eth0")...)
	backup := FileOf(over(Want{Name: "bond0", Kind: "bond", BondMode: "active-backup", IP: static}, "eth0")...)
	stp := FileOf(over(Want{Name: "br0", Kind: "bridge", STP: true, IP: static}, "eth0")...)
	checkSignals(t, map[string]signal{
		"a static address":                  {config: FileOf(eth0), ports: []port{{}}},
		"a lease":                           {config: FileOf(on(0, "eth0", leased)), ports: []port{{Segment: served}}},
		"no carrier":                        {config: FileOf(noGateway), ports: []port{{NIC: NIC{Uncabled: true}}}, at: never},
		"a bond needs an active member":     {config: backup, ports: []port{{arrives: minute}}, at: minute + 100*ms},
		"a bond finishes LACP":              {config: lacp, ports: []port{{lacp: true}}, at: lacpAgreed, late: 200 * ms},
		"a bond without a partner defaults": {config: lacp, ports: []port{{}}, at: lacpDark, late: 200 * ms},
		"a bridge needs a forwarding port":  {config: stp, ports: []port{{}}, at: 4 * second},
		"no address":                        {config: FileOf(on(0, "eth0", leased)), ports: []port{{}}, at: never},
		"up hooks end first":                {config: with(FileOf(eth0), "up sleep 7"), ports: []port{{}}, at: 7 * second},
		"up hooks may end badly":            {config: with(FileOf(eth0), "up false"), ports: []port{{}}},
		"an optimistic address counts":      {config: FileOf(on(0, "eth0", IP{V6: Auto})), ports: []port{{Segment: Segment{Router: SLAAC}}}},
		"a neighbour advertisement answers": {config: FileOf(on(0, "eth0", IP{V6: Static, Host: 10, Gateway: true})), ports: []port{{}}},
		"a silent gateway":                  {config: FileOf(eth0), ports: []port{{Segment: Segment{Dead: true}}}, at: never},
		"a port that forwards late":         {config: FileOf(eth0), ports: []port{{blocked: 50 * second}}, at: 50 * second, late: 200 * ms},
		"a gateway from a hook must answer": {config: with(FileOf(noGateway), "up gateway 198.18.0.1"), ports: []port{{blocked: 9 * second}}, at: 9 * second, late: 200 * ms},
		"no gateway needs no answer":        {config: FileOf(noGateway), ports: []port{{Segment: Segment{Dead: true}}}},
		"a link without ARP needs none":     {config: FileOf(eth0), ports: []port{{NIC: NIC{NoARP: true}}}},
	})
}

func TestGatewayAnswersAgainAfterCarrierReturns(t *testing.T) {
	tr := newTrial(t, FileOf(on(0, "eth0", static)), port{blocked: 10 * second})
	tr.onlineBetween(10*second, 11*second)
	tr.advance(20*second-tr.elapsed(), nil)
	// The daemon sees neither event, only that the count of changes has moved.
	tr.act(Action{Verb: Overflow, For: ms})
	tr.act(Action{Verb: CableOut})
	tr.act(Action{Verb: CableIn})
	tr.advance(second, nil)
	tr.wantCause("eth0: gateway-silent")
	tr.onlineBetween(30*second, 31*second)
}

func TestRequired(t *testing.T) {
	eth0, eth1 := on(0, "eth0", leased), on(1, "eth1", leased)
	hotplug := eth1
	hotplug.Hotplug = true
	ports := []port{{Segment: served}, {Segment: served, arrives: 10 * second}}
	missing := []port{{Segment: served}, {NIC: NIC{Missing: true}}}
	checkSignals(t, map[string]signal{
		"auto":            {config: FileOf(eth0, eth1), ports: ports, at: 10 * second},
		"named in ip=":    {config: Config{Cmdline: "ip=eth0:dhcp ip=eth1:dhcp", Links: []Want{eth0, eth1}}, ports: ports, at: 10 * second},
		"the boot device": {config: Config{File: FileOf(eth0, hotplug).File, Cmdline: "BOOTIF=01-02-00-00-00-00-02", Links: []Want{eth0, eth1}}, ports: ports, at: 10 * second},

		"not allow-hotplug":             {config: FileOf(eth0, hotplug), ports: ports},
		"not a link without an address": {config: with(FileOf(eth0), "auto eth1\niface eth1 inet manual"), ports: missing},
		"not a spare member": {
			config: FileOf(over(Want{Name: "bond0", Kind: "bond", BondMode: "active-backup", IP: leased}, "eth0", "eth1")...),
			ports:  ports, at: 100 * ms,
		},
		"not a bridge without ports": {config: with(FileOf(eth0), "auto br0\niface br0 inet dhcp\nbridge-ports none"), ports: ports[:1]},
		"not one of every NIC":       {ports: []port{{NIC: NIC{Uncabled: true}}, {}, {Segment: served}}},

		"optional by its option":      {config: optional(with(FileOf(eth0, eth1), "netup-required no")), ports: missing},
		"required by its option":      {config: Config{File: with(FileOf(eth0, hotplug), "netup-required yes").File, Links: []Want{eth0, eth1}}, ports: ports, at: 10 * second},
		"required with no time limit": {config: forever(FileOf(eth0, eth1)), ports: missing, at: never},
	})
}

func TestGraces(t *testing.T) {
	both := FileOf(on(0, "eth0", static), on(1, "eth1", leased))
	twoLeases := FileOf(on(0, "eth0", IP{V4: DHCP, V6: DHCP}))
	checkSignals(t, map[string]signal{
		"a device":  {config: both, ports: []port{{}, {NIC: NIC{Missing: true}}}, at: 6 * minute, degraded: "eth1: not-present"},
		"carrier":   {config: both, ports: []port{{}, {NIC: NIC{Uncabled: true}}}, at: 30 * second, degraded: "eth1: no-carrier"},
		"a lease":   {config: both, ports: []port{{}, {}}, at: 90 * second, degraded: "eth1: no-lease"},
		"a gateway": {config: both, ports: []port{{}, {Segment: Segment{DHCP: WithRouter, Dead: true}}}, at: 90 * second, degraded: "eth1: gateway-silent"},
		"it counts from the last progress": {
			config: both, ports: []port{{}, {arrives: 5 * minute}}, at: 5*minute + 90*second, degraded: "eth1: no-lease",
		},
		"the second family's lease": {config: twoLeases, ports: []port{{Segment: served}}, at: 20 * second, degraded: "eth0: no-lease"},
		"the second family's gateway": {
			config: FileOf(on(0, "eth0", IP{V4: DHCP, V6: Static, Host: 10, Gateway: true})),
			ports:  []port{{Segment: Segment{DHCP: WithRouter, Deaf: true}}}, at: 20 * second, degraded: "eth0: gateway-silent",
		},
		"DHCPv4 where IPv6 would do":    {ports: []port{{Segment: Segment{Router: SLAAC}}}, at: 4 * second},
		"DHCPv4 within that grace":      {ports: []port{{Segment: Segment{Router: SLAAC, DHCP: WithRouter, Slow: second}}}, at: 2 * second},
		"none for IPv6 where IPv4 does": {ports: []port{{Segment: served}}},
		"none without a default route":  {config: both, ports: []port{{Segment: Segment{Dead: true}}, {}}, at: never},
	})
}

func TestIsolatedNetworks(t *testing.T) {
	island := on(0, "eth0", IP{V4: Static, Host: 10})
	hotplug := on(1, "eth1", leased)
	hotplug.Hotplug = true
	checkSignals(t, map[string]signal{
		"at once if no route can come":         {config: FileOf(island), ports: []port{{}}},
		"a named lease without a router":       {config: FileOf(on(0, "eth0", leased)), ports: []port{{Segment: routerless}}},
		"after a minute if a route could come": {config: FileOf(island, hotplug), ports: []port{{}, {}}, at: minute, degraded: "eth1: no-lease"},
		"an unnamed lease without a router":    {ports: []port{{Segment: routerless}}, at: never},
		"the real NIC after a BMC's":           {ports: []port{{Segment: routerless}, {Segment: served, arrives: 15 * second}}, at: 15 * second},
	})
}

func TestStatusSuggestsNamingTheLink(t *testing.T) {
	tr := newTrial(t, Config{}, port{Segment: routerless})
	tr.advance(time.Hour, nil)
	if why := tr.status().Reasons; len(why) == 0 || !strings.Contains(why[0].Text, "ip=eth0:dhcp") {
		t.Errorf("the reasons are %+v", why)
	}
}

func TestPreferredRouteMustWork(t *testing.T) {
	// netup cannot demote a hook's route, so a link that works does not help.
	config := optional(with(FileOf(on(0, "eth0", leased), on(1, "eth1", IP{V4: Static, Host: 10})), "netup-required no\nup gateway 198.18.10.1"))
	tr := newTrial(t, config, port{Segment: served, arrives: second}, port{blocked: 40 * second})
	tr.onlineBetween(40*second, 41*second)
	tr.wantPreferred("eth1")
}

func TestNameServersComeFirst(t *testing.T) {
	tr := newTrial(t, Config{}, port{Segment: served})
	tr.publishTime = 5 * second
	tr.advance(second, nil)
	tr.wantCause(": publishing")
	tr.onlineBetween(5*second, 6*second)
}

func TestFailureToPublishIsShown(t *testing.T) {
	tr := newTrial(t, Config{}, port{Segment: served})
	tr.publishError = syscall.EROFS
	tr.onlineBetween(0, atOnce)
	if problems := tr.status().Problems; len(problems) != 1 || !strings.Contains(problems[0], syscall.EROFS.Error()) {
		t.Errorf("the problems are %q", problems)
	}
}

func TestNICFiveMinutesLate(t *testing.T) {
	tr := newTrial(t, FileOf(on(0, "eth0", leased)), port{Segment: served, arrives: 5 * minute})
	for range 4 {
		tr.advance(minute, nil)
		tr.wantCause("eth0: not-present")
	}
	tr.onlineBetween(5*minute, 5*minute+atOnce)
	tr.wantDegraded("")
}

func TestUncabledPortDegradesUntilItIsCabled(t *testing.T) {
	tr := newTrial(t, FileOf(on(0, "eth0", leased), on(1, "eth1", leased)), port{Segment: served}, port{Segment: served, NIC: NIC{Uncabled: true}})
	tr.onlineBetween(30*second, 30*second+atOnce)
	tr.advance(time.Hour, nil)
	tr.wantDegraded("eth1: no-carrier")
	tr.act(Action{Verb: CableIn, Which: 1})
	tr.advance(atOnce, nil)
	tr.wantDegraded("")
}
