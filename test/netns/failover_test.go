package netns_test

import (
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/netup/netup/test/internal/lab"
)

const sharedSubnet = staticConfig + "auto eth1\niface eth1 inet static\n address 192.0.2.11/24\n gateway 192.0.2.1\n"

// twoWays is a machine that can reach its targets in two ways.
type twoWays struct {
	*lab.Machine
	targets []netip.AddrPort
	// first and second are the parts of kernelRoute that tell the ways apart.
	first, second string
	// Blocking firstPort kills the first way, and no NIC loses carrier.
	firstPort *lab.Port
}

// twoUplinks cables eth0 to SubnetA and eth1 to SubnetB.
func twoUplinks(t testing.TB, interfaces string, target netip.AddrPort) (w twoWays, a, b *lab.Network) {
	t.Helper()
	a, b, m := lab.NewNetwork(t, lab.SubnetA), lab.NewNetwork(t, lab.SubnetB), lab.NewMachine(t)
	m.Configure(interfaces)
	port := a.Plug(m, "eth0")
	b.Plug(m, "eth1")
	return twoWays{m, []netip.AddrPort{target}, "dev eth0", "dev eth1", port}, a, b
}

var twoWayLayouts = map[string]func(t testing.TB) twoWays{
	"static gateways": func(t testing.TB) twoWays {
		w, _, _ := twoUplinks(t, staticConfig+secondUplink, lab.Server4)
		return w
	},
	"static IPv6 gateways": func(t testing.TB) twoWays {
		w, _, _ := twoUplinks(t, static6Config+secondUplink6, lab.Server6)
		return w
	},
	"leases": func(t testing.TB) twoWays {
		w, a, b := twoUplinks(t, twoLeases, lab.Server4)
		a.Dnsmasq()
		b.Dnsmasq()
		return w
	},
	"narrower routes of leases": func(t testing.TB) twoWays {
		w, a, b := twoUplinks(t, twoLeases, lab.Server4)
		a.Dnsmasq("--dhcp-option=121,0.0.0.0/0,192.0.2.1,203.0.113.0/24,192.0.2.1")
		b.Dnsmasq("--dhcp-option=121,0.0.0.0/0,198.51.100.1,203.0.113.0/24,198.51.100.1")
		return w
	},
	"advertised routers": func(t testing.TB) twoWays {
		w, a, b := twoUplinks(t, twoRouters, lab.Server6)
		a.Radvd(preferredRouter, prefixA, "RDNSS 2001:db8:ffff::53 {};")
		b.Radvd()
		return w
	},
	"two routers in one lease": func(t testing.TB) twoWays {
		network, m := lab.NewNetwork(t, lab.SubnetA), lab.NewMachine(t)
		_, port := plugSecondRouter(t, network)
		network.Dnsmasq("--dhcp-option=option:router,192.0.2.2,192.0.2.1")
		network.Plug(m, "eth0")
		m.Configure(dhcpConfig)
		return twoWays{m, []netip.AddrPort{lab.Server4}, "via 192.0.2.2 ", "via 192.0.2.1 ", port}
	},
	"shared subnet": func(t testing.TB) twoWays {
		network, m := lab.NewNetwork(t, lab.SubnetA), lab.NewMachine(t)
		network.Listen(neighbour.String())
		port := network.Plug(m, "eth0")
		network.Plug(m, "eth1")
		m.Configure(sharedSubnet)
		return twoWays{m, []netip.AddrPort{lab.Server4, neighbour}, "dev eth0", "dev eth1", port}
	},
}

// startOnFirst starts netup, and returns when traffic takes the first way.
func (w twoWays) startOnFirst(t testing.TB) *lab.Daemon {
	t.Helper()
	w.Probe = func() error { return w.Connect(w.targets[0]) }
	netup := w.StartNetup()
	netup.WaitOnline()
	w.waitTraffic(t, w.first)
	return netup
}

// waitTraffic leaves the machine idle until its routes take a way. Then connections must work.
func (w twoWays) waitTraffic(t testing.TB, way string) {
	t.Helper()
	for _, target := range w.targets {
		waitKernelRoute(t, w.Machine, target, way)
	}
	for _, target := range w.targets {
		if err := w.Connect(target); err != nil {
			t.Fatalf("%s: %v", way, err)
		}
	}
}

func (w twoWays) takes(way string) bool {
	return strings.Contains(kernelRoute(w.Machine, w.targets[0]), way)
}

func TestFailoverAndReturn(t *testing.T) {
	t.Parallel()
	for name, layout := range twoWayLayouts {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := layout(t)
			w.startOnFirst(t)

			w.firstPort.Block()
			w.waitTraffic(t, w.second)
			waitOnline(w.Machine, true)

			revived := time.Now()
			w.firstPort.Open()
			w.waitTraffic(t, w.first)
			// Load can only lengthen this, so a lower bound is safe.
			if steady := time.Since(revived); steady < 7*time.Second {
				t.Errorf("traffic went back to a gateway that had been alive for %v", steady)
			}
		})
	}
}

// BenchmarkFailover holds netup to its promise that traffic leaves a dead gateway within 3 s.
func BenchmarkFailover(b *testing.B) {
	for name, layout := range twoWayLayouts {
		b.Run(name, func(b *testing.B) {
			w := layout(b)
			w.startOnFirst(b)
			var worst time.Duration
			for b.Loop() {
				died := time.Now()
				w.firstPort.Block()
				w.waitTraffic(b, w.second)
				worst = max(worst, time.Since(died))
				w.firstPort.Open()
				w.waitTraffic(b, w.first)
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(worst.Seconds(), "worst-s")
			if worst > 3*time.Second {
				b.Errorf("a failover took %v", worst)
			}
		})
	}
}

func TestFailoverAtEveryFlap(t *testing.T) {
	t.Parallel()
	w, _, _ := twoUplinks(t, staticConfig+secondUplink, lab.Server4)
	netup := w.startOnFirst(t)
	for range 12 {
		w.firstPort.SetCarrier(false)
		w.waitTraffic(t, w.second)
		w.firstPort.SetCarrier(true)
		w.Run("netup", "wait", "--link", "eth0")
		for _, blame := range []string{"undoing", "network manager"} {
			if strings.Contains(netup.Output(), blame) {
				t.Fatal("netup blames another program for its own changes")
			}
		}
	}
	w.waitTraffic(t, w.first)
}

func TestFailoverIsNotForSomeLostARP(t *testing.T) {
	t.Parallel()
	w, network, _ := twoUplinks(t, staticConfig+secondUplink, lab.Server4)
	netup := w.startOnFirst(t)
	// Two requests in a row are lost, and the third is answered.
	dropAtGateway(network, arpRequests+" numgen inc mod 3 < 2")
	lab.Eventually(t, "ten lost requests", func() bool {
		if !w.takes(w.first) {
			t.Fatal("traffic left a gateway that works")
		}
		return droppedAtGateway(t, network) >= 10
	})
	w.WantNoAlert(netup)
}

// A router under load may police all ARP away, and still forward.
func TestFailoverSparesAGatewayThatCarriesTraffic(t *testing.T) {
	t.Parallel()
	w, network, _ := twoUplinks(t, staticConfig+secondUplink, lab.Server4)
	w.startOnFirst(t)
	conn := stream(t, w.Machine, lab.Server4)
	dropAtGateway(network, arpRequests)
	lab.Never(t, 6*time.Second, "a move away from a gateway that forwards", func() bool {
		return !w.takes(w.first) || lab.Echo(conn) != nil
	})

	w.firstPort.Block()
	w.waitTraffic(t, w.second)
}
