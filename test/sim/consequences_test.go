package sim

import (
	"net/netip"
	"slices"
	"testing"
	"time"

	"github.com/netup/netup/internal/core/clock"
	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/world"
)

func TestRanks(t *testing.T) {
	good, usb := port{Segment: served}, port{Segment: served, NIC: NIC{USB: true}}
	for name, c := range map[string]struct {
		cmdline string
		ports   []port
		want    string
	}{
		"by name":                    {"", []port{good, good}, "eth0"},
		"the boot device first":      {"ip=eth0:dhcp ip=eth1:dhcp bootdev=eth1", []port{good, good}, "eth1"},
		"USB last":                   {"", []port{usb, good}, "eth1"},
		"a gateway that answers":     {"", []port{{Segment: Segment{DHCP: WithRouter, Dead: true}}, usb}, "eth1"},
		"a late lease takes nothing": {"", []port{{Segment: served, arrives: minute}, usb}, "eth1"},
	} {
		t.Run(name, func(t *testing.T) {
			config := Config{Cmdline: c.cmdline}
			if c.cmdline != "" {
				config.Links = []Want{on(0, "eth0", leased), on(1, "eth1", leased)}
			}
			tr := newTrial(t, config, c.ports...)
			tr.onlineBetween(0, atOnce)
			tr.advance(5*minute, func() bool { tr.wantPreferred(c.want); return t.Failed() })
			if n := len(slices.DeleteFunc(slices.Clone(tr.kernel.routes), func(r *route) bool { return r.maker == byKernel })); n != len(c.ports) {
				t.Errorf("there are %d routes", n)
			}
		})
	}
}

func TestMetricsDoNotDependOnArrival(t *testing.T) {
	metrics := func(first, second time.Duration) (of [2]uint32) {
		tr := newTrial(t, Config{}, port{Segment: served, arrives: first}, port{Segment: served, arrives: second})
		tr.advance(minute, nil)
		for i, n := range tr.nics {
			of[i] = tr.kernel.defaults(model.IPv4, n.link)[0].Metric
		}
		return of
	}
	if one, other := metrics(0, time.Microsecond), metrics(time.Microsecond, 0); one != other {
		t.Errorf("one boot gives %v, and the other %v", one, other)
	}
}

func TestWaits(t *testing.T) {
	host := func(s string) world.Condition { return world.Condition{RouteTo: []netip.Addr{netip.MustParseAddr(s)}} }
	for name, c := range map[string]struct {
		condition world.Condition
		at        time.Duration
	}{
		"any link":                    {world.Condition{Any: true}, 0},
		"one link":                    {world.Condition{Links: []string{"eth1"}}, 10 * second},
		"an on-link host":             {host("198.18.0.1"), 0},
		"an on-link host that is off": {host("198.18.0.77"), never},
		"a host behind a gateway":     {host("203.0.113.1"), 10 * second},
		"online":                      {world.Condition{}, 6 * minute},
	} {
		t.Run(name, func(t *testing.T) {
			config := FileOf(on(0, "eth0", IP{V4: Static, Host: 10}), on(1, "eth1", static), on(2, "eth2", leased))
			tr := newTrial(t, config, port{}, port{blocked: 10 * second}, port{NIC: NIC{Missing: true}})
			tr.daemon.engine.Await(tr.now, []world.Condition{c.condition})
			tr.until(name, c.at, c.at+200*ms, func() bool {
				holds, _ := tr.daemon.engine.Met(c.condition)
				return holds
			})
		})
	}
}

func TestEveryNIC(t *testing.T) {
	for name, c := range map[string]struct {
		config Config
		nic    NIC
		tried  bool
	}{
		"hardware of any name":     {nic: NIC{Name: "lan"}, tried: true},
		"a veth called eth":        {nic: NIC{Name: "eth7", Kind: "veth"}, tried: true},
		"a veth called en":         {nic: NIC{Name: "ens3", Kind: "veth"}, tried: true},
		"another veth":             {nic: NIC{Name: "veth1a2b", Kind: "veth"}},
		"a tap":                    {nic: NIC{Kind: "tun"}},
		"wireless":                 {nic: NIC{Wireless: true}},
		"ip= without an interface": {config: Config{Cmdline: "ip=dhcp"}, tried: true},
		"a file with only lo":      {config: Config{File: "auto lo\niface lo inet loopback\n"}, tried: true},
		"a file with another link": {config: Config{File: "iface eth9 inet dhcp\n"}},
	} {
		t.Run(name, func(t *testing.T) {
			tr := newTrial(t, c.config, port{NIC: c.nic, Segment: served})
			if tr.advance(minute, nil); tr.nics[0].link.Up != c.tried || tr.daemon.online != c.tried {
				t.Errorf("up is %t and online %t", tr.nics[0].link.Up, tr.daemon.online)
			}
		})
	}
}

func TestEveryNICLeavesMastersAndMembersAlone(t *testing.T) {
	tr := newTrial(t, Config{}, port{Segment: served})
	k, member := tr.kernel, tr.nics[0].link
	for _, kind := range []string{"bond", "bridge"} {
		if err := k.create(kernel.Create{Name: "en" + kind, Kind: kind}); err != nil {
			t.Fatal(err)
		}
		k.byName("en" + kind).foreign = true
	}
	member.Master, member.foreign = k.byName("enbridge").Index, true
	k.settle()
	tr.onlineBetween(never, never)
}

func TestReloadTakesBackAnMTU(t *testing.T) {
	jumbo := Want{Name: "eth0.1", Kind: "vlan", Parent: "eth0", VLAN: 1, MTU: 9000, IP: IP{V4: Static, Host: 10}}
	tr := newTrial(t, FileOf(on(0, "eth0", IP{}), jumbo), port{})
	jumbo.MTU = 0
	tr.Configs = append(tr.Configs, FileOf(on(0, "eth0", IP{}), jumbo))
	for which, want := range []int{9000, defaultMTU} {
		tr.act(Action{Verb: Reload, Which: which})
		if tr.advance(second, nil); tr.kernel.byName("eth0").MTU != want || tr.kernel.byName("eth0.1").MTU != want {
			t.Errorf("the MTUs are %d and %d, want %d", tr.kernel.byName("eth0").MTU, tr.kernel.byName("eth0.1").MTU, want)
		}
	}
}

func TestRefusedOptionDoesNotKeepCuttingABond(t *testing.T) {
	bond := Want{Name: "bond0", Kind: "bond", BondMode: "802.3ad", IP: static}
	tr := newTrial(t, FileOf(over(bond, "eth0")...), port{lacp: true})
	tr.noOptions = true
	tr.onlineBetween(0, minute)
	tr.until("offline", never, never, func() bool { return !tr.daemon.online })
	want := []string{"cannot set bond-lacp-rate fast: operation not supported"}
	if got := tr.status().Links["bond0"].Notes; !slices.Equal(got, want) {
		t.Errorf("the notes are %q, want %q", got, want)
	}
}

func TestIdleMachineSleeps(t *testing.T) {
	tr := newTrial(t, FileOf(on(0, "eth0", static)), port{Segment: Segment{Busy: true}})
	if tr.advance(minute, nil); tr.daemon.wake != clock.Never || tr.nics[0].link.listen != 0 {
		t.Errorf("a static machine wakes at %v, and listens for %b", tr.daemon.wake.Sub(boot), tr.nics[0].link.listen)
	}
	tr = newTrial(t, Config{}, port{Segment: Segment{Busy: true, DHCP: WithRouter}})
	if tr.advance(5*minute, nil); tr.daemon.wake.Sub(boot) < 30*minute {
		t.Errorf("a machine with a lease of an hour wakes at %v", tr.daemon.wake.Sub(boot))
	}
}
