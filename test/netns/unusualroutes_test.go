package netns_test

import (
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/netup/netup/client"
	"github.com/netup/netup/test/internal/lab"
)

func TestSideRoutesLeaveADeadGatewayAndReturn(t *testing.T) {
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
		"the two halves and no default": func(t testing.TB) twoWays {
			w, a, b := twoUplinks(t, twoLeases, lab.Server4)
			a.Dnsmasq("--dhcp-option=121,0.0.0.0/1,192.0.2.1,128.0.0.0/1,192.0.2.1")
			b.Dnsmasq()
			return w
		},
		"a subnet that another link has with a shorter mask": func(t testing.TB) twoWays {
			w := twoWayLayouts["shared subnet"](t)
			w.Configure(strings.Replace(sharedSubnet, "/24", "/25", 1))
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
		"two default routes in another table": func(t testing.TB) twoWays {
			return behindTwoRouters(t, staticConfig+" route default via 192.0.2.2 table 200 metric 1\n route default via 192.0.2.1 table 200 metric 2\n rule table 200\n")
		},
		"two leases in another table": func(t testing.TB) twoWays {
			w, a, b := twoUplinks(t, strings.ReplaceAll(twoLeases, "dhcp\n", "dhcp\n lease-table 200\n")+" rule table 200\n", lab.Server4)
			a.Dnsmasq()
			b.Dnsmasq()
			return w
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
		"a duplicate": {static6Config + insistent + secondUplink6, func(a, _ *lab.Network) {
			a.AddAddress(lab.Bridge, netip.MustParsePrefix("2001:db8:a::10/64"))
		}},
		"a deprecated address": {static6Config + " preferred-lifetime 0\n" + secondUplink6, func(_, _ *lab.Network) {}},
		"an address that is still being checked": {
			static6Config + " pre-up cd /proc/sys/net/ipv6/conf/eth0; echo 1000 >dad_transmits; echo 1 >optimistic_dad; echo 1 >use_optimistic\n" +
				" pre-up ip link set eth0 up; ip address add 2001:db8:a::10/64 dev eth0\n" + secondUplink6,
			func(_, _ *lab.Network) {},
		},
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
				return len(first) > 0 && first[0].Answered && len(second) > 0 && second[0].Answered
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

// answerByProxy has the gateway answer ARP requests for all that lies behind it.
func answerByProxy(network *lab.Network) {
	network.Sh("ip link add far type veth peer name beyond && ip link set beyond up && ip link set far up && ip route add default dev far")
	network.Sysctl("net/ipv4/conf/all/arp_ignore", "0")
	network.Sysctl("net/ipv4/conf/all/proxy_arp", "1")
	network.Sysctl("net/ipv4/neigh/"+lab.Bridge+"/proxy_delay", "0")
}

func TestADefaultRouteWithNoGatewayNeedsAProxy(t *testing.T) {
	t.Parallel()
	for name, interfaces := range map[string]string{
		"its own address as the gateway": "auto eth0\niface eth0 inet static\n address 192.0.2.10/24\n gateway 192.0.2.10\n",
		"a lease that says so":           dhcpConfig,
		"a hook's route":                 "auto eth0\niface eth0 inet static\n address 192.0.2.10/24\n up ip route add default dev eth0\n",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			network, m := lab.NewNetwork(t, lab.SubnetA), lab.NewMachine(t)
			network.Dnsmasq("--dhcp-option=121,0.0.0.0/0,0.0.0.0")
			network.Plug(m, "eth0")
			m.Configure(interfaces)
			netup := m.StartNetup()
			netup.StaysOffline(3 * time.Second)
			answerByProxy(network)
			netup.WaitOnline()
		})
	}
}

func TestAGatewayBeatsADefaultRouteThatLeadsNowhere(t *testing.T) {
	t.Parallel()
	w, a, b := twoUplinks(t, twoLeases, lab.Server4)
	a.Dnsmasq("--dhcp-option=121,0.0.0.0/0,0.0.0.0")
	b.Dnsmasq()
	w.StartNetup().WaitOnline()
	w.waitTraffic(t, w.second)
}

// Each router drops the sources of the other's prefix, as a provider does.
func TestEachRouterGetsSourcesFromItsOwnPrefix(t *testing.T) {
	t.Parallel()
	network, m := lab.NewNetwork(t, lab.SubnetA), lab.NewMachine(t)
	router, port := plugSecondRouter(t, network, lab.Blocked)
	router.AddAddress(lab.Bridge, lab.SubnetB.Gateway6)
	dropAtGateway(router, "ip6 saddr 2001:db8:a::/64 meta l4proto tcp")
	router.Radvd("MinRtrAdvInterval 3; MaxRtrAdvInterval 4; AdvDefaultLifetime 1800; prefix 2001:db8:b::/64 {};")
	network.Radvd()
	network.Plug(m, "eth0")
	m.Configure(slaacConfig)
	probeOverIPv6(m)
	m.StartNetup().WaitOnline()
	sendsFrom := func(prefix string) {
		t.Helper()
		lab.Eventually(t, "a detour with a source in "+prefix, func() bool { return strings.Contains(m.Sh("ip -6 route show proto 117"), "src "+prefix) })
		check(t, m.Connect(lab.Server6))
	}
	port.Open()
	sendsFrom("2001:db8:a:")
	dropAtGateway(network, "ether type ip6")
	sendsFrom("2001:db8:b:")
}

// While the detour moves it is one multipath route, whose events give both next hops the same source.
func TestADetourMovesToALinkThatNeedsASource(t *testing.T) {
	t.Parallel()
	a, b, m := lab.NewNetwork(t, lab.SubnetA), lab.NewNetwork(t, lab.SubnetB), lab.NewMachine(t)
	other, _ := plugSecondRouter(t, a)
	other.Radvd("AdvDefaultLifetime 0; prefix 2001:db8:c::/64 {};")
	a.Radvd()
	b.Radvd(preferredRouter, "prefix 2001:db8:b::/64 {};")
	a.Plug(m, "eth0")
	w := twoWays{m, []netip.AddrPort{lab.Server6}, "dev eth1", "dev eth0", b.Plug(m, "eth1")}
	m.Configure(twoRouters)
	m.Probe = func() error { return nil }
	m.StartNetup().WaitOnline()
	lab.Eventually(t, "both prefixes", func() bool { return len(m.Status().Links["eth0"].Addresses) == 2 })
	w.waitTraffic(t, w.first)
	w.firstPort.Block()
	w.waitTraffic(t, w.second)
	m.Run("netup", "wait", "--timeout", "20s")
}

func TestAReloadThatLeavesTheLinkAloneDoesNotEndAnOutage(t *testing.T) {
	network, m := start(t)
	radvd := network.Radvd()
	network.Plug(m, "eth0")
	m.Configure(slaacConfig)
	probeOverIPv6(m)
	m.StartNetup().WaitOnline()
	radvd.Kill()
	m.Sh("ip -6 route del default")
	waitOnline(m, false)
	m.Run("netup", "reload")
	if result := m.Try("netup", "wait", "--timeout", "1s"); result.Code == 0 {
		t.Error("online with no route")
	}
}

func TestAlertGatewayDownOffTheMainPath(t *testing.T) {
	t.Parallel()
	alert := lab.Alert{Link: "eth1", Code: "gateway-down"}
	plug := func(t *testing.T, second string, options ...lab.PortOption) (*lab.Machine, *lab.Port) {
		m := lab.NewMachine(t)
		lab.NewNetwork(t, lab.SubnetA).Plug(m, "eth0")
		m.Configure(staticConfig + "allow-hotplug eth1\niface eth1 inet static\n address 198.51.100.10/24\n" + second)
		return m, lab.NewNetwork(t, lab.SubnetB).Plug(m, "eth1", options...)
	}
	t.Run("in another table", func(t *testing.T) {
		t.Parallel()
		m, port := plug(t, " route default via 198.51.100.1 table 100\n rule from 198.51.100.10 table 100\n", lab.Blocked)
		netup := m.StartNetup()
		m.WaitAlert(netup, alert)
		port.Open()
		m.WaitAlertOver(netup, alert)
	})
	t.Run("a pulled cable", func(t *testing.T) {
		t.Parallel()
		m, port := plug(t, " gateway 198.51.100.1\n")
		netup := m.StartNetup()
		m.WaitStatus("the second gateway", func(s client.Status) bool { g := s.Links["eth1"].Gateways; return len(g) > 0 && g[0].Answered })
		port.SetCarrier(false)
		m.WaitAlert(netup, alert)
		port.SetCarrier(true)
		m.WaitAlertOver(netup, alert)
	})
}
