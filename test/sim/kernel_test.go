package sim

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"testing"

	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/wire"
)

// bare returns a machine without a daemon. eth0 and eth1 are up, each with host 10 of its network in both families.
func bare(t *testing.T, first, second port) trial {
	tr := newTrial(t, Config{}, first, second)
	tr.daemon.stop()
	for _, n := range tr.nics {
		tr.kernel.setUp(n.link, true)
		for _, p := range []netip.Prefix{n.to.Segments[0].Host4(10), n.to.Segments[0].Host6(10)} {
			a := permanent(p, model.ScopeGlobal)
			a.NoDAD = true
			if err := tr.kernel.addAddr(n.link, a, byOthers); err != nil {
				t.Fatal(err)
			}
		}
	}
	tr.kernel.settle()
	return tr
}

// script runs lines of "LINK COMMAND". Beside a hook's commands there are "down", "up" and "cut".
func (t trial) script(lines string) {
	t.Helper()
	for line := range strings.SplitSeq(lines, "; ") {
		name, command, _ := strings.Cut(line, " ")
		switch l := t.kernel.byName(name); command {
		case "":
		case "down", "up":
			t.kernel.setUp(l, command == "up")
		case "cut":
			l.nic.cabled = false
		default:
			if err := t.runCommand(l, command); err != nil {
				t.Fatalf("%s: %v", line, err)
			}
		}
		t.kernel.settle()
	}
}

func (t trial) pathsTo(to string) string {
	paths := t.kernel.paths(netip.MustParseAddr(to))
	if paths.Outcome != kernel.Forwarded {
		return paths.Outcome.String()
	}
	var hops []string
	for _, hop := range paths.Hops {
		hops = append(hops, fmt.Sprint(t.nameOf(hop.Index), " from ", hop.Source))
	}
	return strings.Join(hops, ", ")
}

// TestPaths in test/system has such cases for real kernels.
func TestModelChoosesLikeTheKernel(t *testing.T) {
	const (
		v4, v6       = "203.0.113.1", "2001:db8:ffff::1"
		eth0, eth1   = "eth0 from 198.18.0.10", "eth1 from 198.18.10.10"
		first, other = "eth0 gateway 198.18.0.1; ", "eth1 route 0.0.0.0/0 via 198.18.10.1"
		multipath    = "eth0 route 0.0.0.0/0 via 198.18.0.1 via 198.18.10.1"
	)
	for name, c := range map[string]struct{ script, to, want string }{
		"no route":              {"", v4, "no route"},
		"local":                 {"", "198.18.0.10", "local"},
		"on link":               {first, "198.18.10.7", eth1},
		"blackhole":             {first + "eth0 route 203.0.113.0/24 type blackhole", v4, "blackhole"},
		"unreachable":           {"eth0 route ::/0 type unreachable", v6, "unreachable"},
		"metric":                {other + " metric 5; " + first, v4, eth0},
		"longest prefix":        {first + "eth1 route 128.0.0.0/1 via 198.18.10.1 metric 9", v4, eth1},
		"no carrier":            {first + other + " metric 5; eth0 cut", v4, eth0},
		"link down":             {first + other + " metric 5; eth0 down; eth0 up", v4, eth1},
		"other table":           {first + other + " table 7; eth1 rule 9 table 7", v4, eth1},
		"empty table":           {first + "eth1 rule 9 table 7", v4, eth0},
		"source rule":           {first + other + " table 7; eth1 rule 9 table 7 from 198.18.0.10/32", v4, "eth1 from 198.18.0.10"},
		"only by source":        {other + " table 7; eth1 rule 9 table 7 from 198.18.10.10/32", v4, "no route"},
		"IPv6 only by source":   {"eth1 route ::/0 via fe80::1 table 7; eth1 rule 9 table 7 from 2001:db8::/32", v6, "eth1 from 2001:db8:a::a"},
		"equal defaults":        {first + other, v4, eth0 + ", " + eth1},
		"multipath":             {multipath + "; eth0 cut", v4, eth0 + ", " + eth1},
		"multipath, link down":  {multipath + "; eth0 down", v4, eth1},
		"multipath, link is up": {multipath + "; eth0 down; eth0 up", v4, eth0 + ", " + eth1},
	} {
		t.Run(name, func(t *testing.T) {
			tr := bare(t, port{}, port{})
			tr.script(c.script)
			if got := tr.pathsTo(c.to); got != c.want {
				t.Errorf("got %s, want %s", got, c.want)
			}
		})
	}
}

func TestModelRoutersAreEqualAndExpire(t *testing.T) {
	tr := bare(t, port{Segment: Segment{Router: Managed}}, port{Segment: Segment{Router: Managed}})
	tr.advance(minute, nil)
	tr.script("eth0 cut")
	if got := tr.pathsTo("2001:db8:ffff::1"); got != "eth0 from 2001:db8::a, eth1 from 2001:db8:a::a" {
		t.Errorf("with two routers: %s", got)
	}
	tr.advance(2*routerLifetime, nil)
	if got := tr.pathsTo("2001:db8:ffff::1"); got != "eth1 from 2001:db8:a::a" {
		t.Errorf("after one has not been heard for its lifetime: %s", got)
	}
}

func TestModelNeighbours(t *testing.T) {
	tr := bare(t, port{}, port{})
	k, l, gateway, mac := tr.kernel, tr.nics[0].link, netip.MustParseAddr("198.18.0.1"), model.MAC{2}
	k.poll()
	want := func(what string, want kernel.Neighbour, event bool) {
		t.Helper()
		told := slices.Contains(k.poll(), kernel.Event(kernel.NeighbourChanged{Index: l.Index, Addr: gateway}))
		if got, _ := tr.daemon.Neighbour(l.Index, gateway); got != want || told != event {
			t.Errorf("%s: got %+v, and an event is %t", what, got, told)
		}
	}
	k.overhear(l, gateway, mac)
	want("overheard, and not yet watched", kernel.Neighbour{MAC: mac}, false)
	k.hear(l, wire.ARP{Reply: true, Unicast: true, SenderIP: gateway, SenderMAC: mac})
	tr.advance(second, nil)
	want("answered", kernel.Neighbour{MAC: mac, Confirmed: true, Age: second}, true)
	k.missNeighbour(l, gateway, func() (model.MAC, bool) { return model.MAC{}, false })
	tr.advance(reachableTime, nil)
	want("stale", kernel.Neighbour{MAC: mac}, false)
	tr.advance(delayTime+probeTime, nil)
	want("asked in vain", kernel.Neighbour{Failed: true}, true)
	tr.script("eth0 neighbour 198.18.0.1; eth0 cut")
	want("permanent", kernel.Neighbour{Permanent: true}, true)
}
