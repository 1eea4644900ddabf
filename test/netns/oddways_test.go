package netns_test

import (
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/netup/netup/client"
	"github.com/netup/netup/test/internal/lab"
)

const (
	twoLeases     = dhcpConfig + "auto eth1\niface eth1 inet dhcp\n"
	twoRouters    = slaacConfig + "auto eth1\niface eth1 inet6 auto\n"
	secondUplink6 = "auto eth1\niface eth1 inet6 static\n address 2001:db8:b::10/64\n gateway 2001:db8:b::1\n"
)

func TestNarrowerRoutesLeaveADeadGatewayAndReturn(t *testing.T) {
	t.Parallel()
	behindTwoRouters := func(t testing.TB, interfaces string, options ...string) twoWays {
		network, m := lab.NewNetwork(t, lab.SubnetA), lab.NewMachine(t)
		_, port := plugSecondRouter(t, network)
		network.Dnsmasq(options...)
		network.Plug(m, "eth0")
		m.Configure(interfaces)
		return twoWays{m, []netip.AddrPort{lab.Server4}, "via 192.0.2.2 ", "via 192.0.2.1 ", port}
	}
	for name, layout := range map[string]func(t testing.TB) twoWays{
		"in only one lease": func(t testing.TB) twoWays {
			w, a, b := twoUplinks(t, twoLeases, lab.Server4)
			a.Dnsmasq("--dhcp-option=121,0.0.0.0/0,192.0.2.1,203.0.113.0/24,192.0.2.1")
			b.Dnsmasq()
			return w
		},
		"advertised": func(t testing.TB) twoWays {
			w, a, b := twoUplinks(t, twoRouters, lab.Server6)
			a.Radvd("prefix 2001:db8:a::/64 {}; route 2001:db8:ffff::/48 { AdvRouteLifetime 1800; };")
			b.Radvd()
			return w
		},
		"two on one link": func(t testing.TB) twoWays {
			return behindTwoRouters(t, staticConfig+" route 203.0.113.0/24 via 192.0.2.2 metric 1\n route 203.0.113.0/24 via 192.0.2.1 metric 2\n")
		},
		"two default routes in option 121": func(t testing.TB) twoWays {
			return behindTwoRouters(t, dhcpConfig, "--dhcp-option=121,0.0.0.0/0,192.0.2.2,0.0.0.0/0,192.0.2.1")
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := layout(t)
			w.startOnFirst(t)
			w.firstPort.Block()
			w.waitTraffic(t, w.second)
			w.firstPort.Open()
			w.waitTraffic(t, w.first)
		})
	}
}

func TestTrafficLeavesALinkWithNoAddressToSendFrom(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		interfaces string
		serve      func(a, b *lab.Network)
	}{
		"a duplicate": {static6Config + secondUplink6, func(a, _ *lab.Network) {
			a.AddAddress(lab.Bridge, netip.MustParsePrefix("2001:db8:a::10/64"))
		}},
		"a deprecated address": {static6Config + " preferred-lifetime 0\n" + secondUplink6, func(_, _ *lab.Network) {}},
		"a deprecated prefix": {twoRouters, func(a, b *lab.Network) {
			a.Radvd("prefix 2001:db8:a::/64 { AdvPreferredLifetime 0; };")
			b.Radvd()
		}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w, a, b := twoUplinks(t, c.interfaces, lab.Server6)
			c.serve(a, b)
			w.StartNetup()
			w.WaitStatus("both gateways", func(s client.Status) bool {
				first, second := s.Links["eth0"].Gateways, s.Links["eth1"].Gateways
				return len(first) > 0 && len(second) > 0 && second[0].Answered
			})
			lab.Eventually(t, "a connection by eth1", func() bool { return w.takes(w.second) && w.FirstSYN(lab.Server6) == nil })
		})
	}
}

func TestRoutesThatLeadNowhereKeepTheMachineOffline(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		hooks string
		port  []lab.PortOption
	}{
		"a backup with no gateway": {" up ip route add default dev eth0 scope link metric 1002\n", []lab.PortOption{lab.Blocked}},
		"a rule for TCP":           {" up ip route add default via 192.0.2.77 table 100\n up ip rule add ipproto 6 table 100\n", nil},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			network, m := lab.NewNetwork(t, lab.SubnetA), lab.NewMachine(t)
			network.Plug(m, "eth0", c.port...)
			m.Configure(staticConfig + c.hooks)
			netup := m.StartNetup()
			lab.Eventually(t, "the hook's route", func() bool { return strings.Count(m.Sh("ip -4 route show table all"), "default") == 2 })
			netup.StaysOffline(3 * time.Second)
		})
	}
}

func TestOwnAddressAsGatewayMeansOnLink(t *testing.T) {
	network, m := start(t)
	network.Sysctl("net/ipv4/conf/all/arp_ignore", "0")
	network.Plug(m, "eth0")
	m.Configure("auto eth0\niface eth0 inet static\n address 192.0.2.10/24\n gateway 192.0.2.10\n")
	// With no gateway to ask, netup cannot know when the test's switch begins to forward.
	m.Probe = func() error { return nil }
	m.StartNetup().WaitOnline()
	lab.Eventually(t, "a connection", func() bool { return m.FirstSYN(lab.Server4) == nil })
}
