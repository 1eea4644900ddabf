package system

import (
	"net/netip"
	"slices"
	"testing"

	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/test/internal/lab"
)

var (
	ip     = netip.MustParseAddr
	prefix = netip.MustParsePrefix
)

func permanent(index int, p string) kernel.Addr {
	return kernel.Addr{Index: index, Prefix: prefix(p), Valid: kernel.Forever, Preferred: kernel.Forever}
}

func TestIPv4Addresses(t *testing.T) {
	m, index := cabled(t)
	first, second, tunnel := permanent(index, "192.0.2.10/24"), permanent(index, "192.0.2.11/24"), permanent(index, "198.51.100.1/32")
	first.Broadcast, second.Label = ip("192.0.2.255"), "eth0:1"
	second.Secondary = true
	tunnel.Peer, tunnel.Scope = ip("198.51.100.2"), model.ScopeLink
	for _, addr := range []kernel.Addr{first, second, tunnel} {
		m.apply(kernel.AddAddr{Addr: addr})
		if got, dumped := m.addrs[addr.Prefix], newMirror(t, m.Host).addrs[addr.Prefix]; got != addr || dumped != addr {
			t.Errorf("the event gives %+v and a dump %+v, want %+v", got, dumped, addr)
		}
	}
	m.apply(kernel.DelAddr{Addr: first}, kernel.DelAddr{Addr: first}, kernel.DelAddr{Addr: tunnel})
	second.Secondary = false
	if got := m.Addresses("eth0"); len(got) != 1 || m.addrs[second.Prefix] != second || m.addrs[first.Prefix].Index != 0 {
		t.Errorf("the link has %v, and the events give %v", got, m.addrs)
	}
}

func TestLifetimesAreRenewed(t *testing.T) {
	m, index := cabled(t)
	for _, p := range []string{"192.0.2.10/24", "2001:db8::10/64"} {
		for _, valid := range []uint32{1000, 5000, kernel.Forever, 2000} {
			m.apply(kernel.AddAddr{Addr: kernel.Addr{Index: index, Prefix: prefix(p), Valid: valid, Preferred: valid}})
			if got := m.addrs[prefix(p)]; valid-got.Valid > 100 || valid-got.Preferred > 100 {
				t.Errorf("got %+v, want %d s", got, valid)
			}
		}
	}
}

func TestIPv6AddressesShowAtOnce(t *testing.T) {
	m, index := cabled(t)
	optimistic, unchecked := permanent(index, "2001:db8::1/64"), permanent(index, "2001:db8::2/64")
	optimistic.Optimistic, unchecked.NoDAD = true, true
	for key, value := range map[string]string{"optimistic_dad": "1", "use_optimistic": "1", "dad_transmits": "1000"} {
		m.apply(kernel.SetSysctl{Link: "eth0", Sysctl: model.Sysctl{Family: model.IPv6, Key: key, Value: value}})
	}
	if m.apply(kernel.AddAddr{Addr: optimistic}); !m.addrs[optimistic.Prefix].Tentative {
		t.Errorf("not there: %v", m.addrs)
	}
	m.await("optimism", func() bool { return m.addrs[optimistic.Prefix].Optimistic })
	if paths, err := m.conn.Paths(optimistic.Prefix.Addr()); err != nil || paths.Outcome != kernel.Local {
		t.Errorf("optimistic, but not yet local: %+v, %v", paths, err)
	}
	if m.apply(kernel.AddAddr{Addr: unchecked}); !m.addrs[unchecked.Prefix].NoDAD {
		t.Errorf("not without DAD: %v", m.addrs)
	}
	m.AddAddress("peer", prefix("2001:db8::3/100"))
	m.apply(kernel.AddAddr{Addr: permanent(index, "2001:db8::3/64")})
	m.await("the duplicate", func() bool { return m.addrs[prefix("2001:db8::3/64")].DADFailed })
}

func TestAnAddressFromBeforeCarrierIsNotOptimistic(t *testing.T) {
	t.Parallel()
	m := newMirror(t, lab.NewHost(t, "host"))
	m.sh("ip link add eth0 up type veth peer name peer")
	m.sh("cd /proc/sys/net/ipv6/conf/eth0; echo 1 >optimistic_dad; echo 1 >use_optimistic; echo 1000 >dad_transmits")
	early := permanent(m.link("eth0").Index, "2001:db8::1/64")
	early.Optimistic = true
	m.apply(kernel.AddAddr{Addr: early})
	// The kernel tries to start DAD in a work queue, which is through once the next address is local.
	m.sh("ip address add 2001:db8:1::1/64 dev eth0 nodad")
	m.await("the work queue", func() bool { return m.Try("ip", "-6", "route", "show", "table", "local", "2001:db8:1::1").Stdout != "" })
	m.sh("ip link set peer up")
	m.await("carrier", func() bool { return m.link("eth0").Carrier })
	for source, mirror := range map[string]*mirror{"events": m, "a dump": newMirror(t, m.Host)} {
		if got := mirror.addrs[early.Prefix]; !got.Tentative || got.Optimistic {
			t.Errorf("by %s: %+v", source, got)
		}
	}
}

func (m *mirror) expectRoutes(want ...kernel.Route) {
	m.t.Helper()
	expectHeld(m, want, func(m *mirror) map[kernel.Route]bool { return m.routes }, func(r kernel.Route) kernel.Protocol { return r.Protocol })
}

func TestRoutes(t *testing.T) {
	m, index := cabled(t)
	m.apply(kernel.AddAddr{Addr: permanent(index, "192.0.2.10/24")})
	all := model.IPv4.Default()
	routes := []kernel.Route{
		{Index: index, To: all, Via: ip("192.0.2.1"), Source: ip("192.0.2.10"), Metric: 100, Protocol: kernel.ProtocolDHCP},
		{Index: index, To: all, Via: ip("198.51.100.1"), OnLink: true, Metric: 100, Protocol: kernel.ProtocolStatic},
		{Index: index, To: prefix("198.51.100.0/25"), Protocol: kernel.ProtocolDetour},
		{Index: index, To: prefix("198.51.100.128/25"), Via: ip("fe80::1"), Protocol: kernel.ProtocolStatic},
		{Index: index, To: all, Via: ip("192.0.2.2"), Table: 70000, MTU: 1400, Protocol: kernel.ProtocolStatic},
		{Index: index, To: prefix("2001:db8:7::/48"), Table: 7, Metric: 1, MTU: 1300, Protocol: kernel.ProtocolStatic},
		{To: prefix("198.18.0.0/24"), Type: model.Blackhole, Protocol: kernel.ProtocolStatic},
		{To: all, Type: model.Unreachable, Table: 7, Protocol: kernel.ProtocolBoot},
		{To: prefix("2001:db8:8::/48"), Type: model.Prohibit, Metric: 5, Protocol: kernel.ProtocolStatic},
		{To: prefix("2001:db8:9::/48"), Type: model.Blackhole, Metric: 5, Protocol: kernel.ProtocolStatic},
		{Index: index, To: model.IPv6.Default(), Via: ip("fe80::1"), Metric: 7, Protocol: kernel.ProtocolStatic},
		{Index: index, To: model.IPv6.Default(), Via: ip("fe80::2"), Metric: 7, Protocol: kernel.ProtocolStatic},
	}
	for i, r := range routes {
		m.apply(kernel.AddRoute{Route: r}, kernel.AddRoute{Route: r})
		m.expectRoutes(routes[:i+1]...)
	}
	m.sh("ip link set lo up; ip route add 203.0.113.128/25 dev eth0 proto bgp; ip route add 198.18.1.0/24 dev eth0")
	for to, want := range map[string]kernel.Route{
		"203.0.113.1": {Index: index, Via: ip("192.0.2.1")}, "192.0.2.77": {Index: index}, "fe80::9%eth0": {Index: index},
	} {
		if got, err := m.conn.Paths(ip(to)); err != nil || len(got.Hops) == 0 || got.Hops[0].Index != want.Index || got.Hops[0].Via != want.Via {
			t.Errorf("to %s: %+v, %v", to, got, err)
		}
	}
	if got, err := m.conn.Paths(ip("192.0.2.10")); err != nil || got.Outcome != kernel.Local {
		t.Errorf("to its own address: %+v, %v", got, err)
	}
	for i, r := range routes {
		m.apply(kernel.DelRoute{Route: r}, kernel.DelRoute{Route: r})
		m.expectRoutes(routes[i+1:]...)
	}
	if got, err := m.conn.Paths(ip("203.0.113.1")); err != nil || got.Outcome != kernel.NoRoute {
		t.Errorf("with no route: %+v, %v", got, err)
	}
}

func TestOtherPeoplesDefaultRoutes(t *testing.T) {
	m, index := cabled(t)
	via := func(gateway string) kernel.Route {
		return kernel.Route{Index: index, To: model.IPv4.Default(), Via: ip(gateway), Protocol: kernel.ProtocolBoot}
	}
	m.sh("ip address add 192.0.2.10/24 dev eth0; ip route add default via 192.0.2.9")
	m.sh("ip route replace default nexthop via 192.0.2.1 nexthop via 192.0.2.2")
	m.expectRoutes(via("192.0.2.1"), via("192.0.2.2"))
	m.sh("ip route replace blackhole default")
	m.expectRoutes(kernel.Route{To: model.IPv4.Default(), Type: model.Blackhole, Protocol: kernel.ProtocolBoot})
	m.sh("ip route del default")

	for _, compatible := range []string{"1", "0"} {
		m.Sysctl("net/ipv4/nexthop_compat_mode", compatible)
		m.sh(`ip nexthop add id 1 via 192.0.2.1 dev eth0; ip nexthop add id 2 via 192.0.2.2 dev eth0
			ip nexthop add id 3 group 1/2; ip route add default nhid 3`)
		m.expectRoutes(via("192.0.2.1"), via("192.0.2.2"))
		m.sh("ip nexthop replace id 2 via 192.0.2.4 dev eth0")
		m.expectRoutes(via("192.0.2.1"), via("192.0.2.4"))
		m.sh("ip nexthop flush")
		m.expectRoutes()
	}
}

func TestLossOfASubnetsRouteIsReported(t *testing.T) {
	m, index := cabled(t)
	m.apply(kernel.AddAddr{Addr: permanent(index, "192.0.2.10/24")})
	want := kernel.RouteGone{Route: kernel.Route{Index: index, To: prefix("192.0.2.0/24"), Source: ip("192.0.2.10"), Protocol: kernel.ProtocolKernel}}
	if !m.routes[want.Route] {
		t.Errorf("the routes are %v", m.routes)
	}
	m.Sh("ip route flush dev eth0")
	if events := m.conn.Poll(); !slices.Contains(events, kernel.Event(want)) {
		t.Errorf("got %+v", events)
	}
}

func TestAnUnreportedRouteReplacesAReportedOne(t *testing.T) {
	m, index := cabled(t)
	for _, to := range []string{"198.51.100.0/24", "2001:db8:7::/48"} {
		m.apply(kernel.AddRoute{Route: kernel.Route{Index: index, To: prefix(to), Metric: 9, Protocol: kernel.ProtocolStatic}})
		m.sh("ip route replace " + to + " dev peer metric 9")
		m.expectRoutes()
	}
}

func TestOtherChangesOfRoutingAreOneEvent(t *testing.T) {
	m, _ := cabled(t)
	m.Sysctl("net/ipv6/conf/eth0/disable_ipv6", "1") // Its addresses would add routes at a time of their own.
	m.Sysctl("net/ipv6/conf/peer/disable_ipv6", "1")
	m.sh("ip link set lo up; ip address add 192.0.2.10/24 dev eth0")
	for _, script := range []string{
		"ip route add 198.51.100.0/24 dev eth0", "ip route add blackhole 2001:db8::/32 table 9", "ip route del 198.51.100.0/24",
		"ip rule add fwmark 1 lookup 9", "ip -6 rule add fwmark 1 lookup 9", "ip nexthop add id 1 dev eth0",
		stormCommands("route add 10.$a.%g.0/24 dev eth0"),
	} {
		before, routes := m.reroutes, len(m.routes)
		m.Sh(script)
		m.await(script, func() bool { return m.reroutes > before })
		if m.poll(); m.reroutes != before+1 || len(m.routes) != routes || m.dumps != 1 {
			t.Errorf("%s: %d events, %d more routes, %d dumps", script, m.reroutes-before, len(m.routes)-routes, m.dumps)
		}
	}
}
