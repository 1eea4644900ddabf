package system

import (
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strings"
	"testing"

	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/test/internal/lab"
)

// paths gives a line for each next hop, or the outcome if there is none.
func (m *mirror) paths(to netip.Addr) string {
	m.t.Helper()
	paths, err := m.conn.Paths(to)
	must(m.t, err)
	if paths.Outcome != kernel.Forwarded {
		return paths.Outcome.String()
	}
	var lines []string
	for _, hop := range paths.Hops {
		lines = append(lines, fmt.Sprint(hop, " dev ", m.links[hop.Index].Name, " src ", hop.Source))
	}
	slices.Sort(lines)
	return strings.Join(lines, "; ")
}

func TestPaths(t *testing.T) {
	const (
		a4, b4    = "via 192.0.2.1", "via 198.51.100.1"
		a6, b6    = "via 2001:db8:a::1", "via 2001:db8:b::1"
		fromA4    = " dev a src 192.0.2.10"
		fromB4    = " dev b src 198.51.100.10"
		fromA6    = " dev a src 2001:db8:a::10"
		fromB6    = " dev b src 2001:db8:b::10"
		both4     = "default " + a4 + fromA4 + "; default " + b4 + fromB4
		multipath = "ip route add default nexthop " + a4 + " nexthop " + b4
		group     = "ip nexthop add id 1 " + a4 + " dev a; ip nexthop add id 2 " + b4 + " dev b; ip nexthop add id 3 group 1/2; ip route add default nhid 3"
		cutB      = "; ip link set b-peer down; until ip route | grep -q linkdown; do :; done"
		ignore    = "echo 1 >/proc/sys/net/ipv4/conf/b/ignore_routes_with_linkdown; "
	)
	far4, far6 := lab.Server4.Addr(), lab.Server6.Addr()
	for name, c := range map[string]struct {
		script string
		to     netip.Addr
		want   string
	}{
		"no route":          {"", far4, "no route"},
		"no IPv6 route":     {"", far6, "no route"},
		"local":             {"", ip("192.0.2.10"), "local"},
		"local IPv6":        {"", ip("::1"), "local"},
		"on link":           {"", ip("192.0.2.7"), "192.0.2.0/24" + fromA4},
		"blackhole":         {"ip route add blackhole default", far4, "blackhole"},
		"unreachable":       {"ip route add unreachable default", far4, "unreachable"},
		"prohibit":          {"ip route add prohibit default", far4, "prohibit"},
		"IPv6 blackhole":    {"ip -6 route add blackhole default", far6, "blackhole"},
		"IPv6 unreachable":  {"ip -6 route add unreachable default", far6, "unreachable"},
		"IPv6 prohibit":     {"ip -6 route add prohibit default", far6, "prohibit"},
		"longest prefix":    {"ip route add default " + a4 + "; ip route add 128.0.0.0/1 metric 9 " + b4, far4, "128.0.0.0/1 " + b4 + " metric 9" + fromB4},
		"IPv6 gateway":      {"ip -4 route add default via inet6 fe80::1 dev b", far4, "default via fe80::1" + fromB4},
		"other table":       {"ip route add default " + a4 + "; ip route add default table 300 " + b4 + "; ip rule add lookup 300", far4, "default " + b4 + " table 300" + fromB4},
		"source rule":       {"ip route add default " + a4 + "; ip route add default table 7 " + b4 + "; ip rule add from 192.0.2.10 lookup 7", far4, "default " + b4 + " table 7 dev b src 192.0.2.10"},
		"source prohibited": {"ip route add default " + a4 + "; ip rule add from 192.0.2.10 prohibit", far4, "prohibit"},
		"only by source":    {"ip route add default table 7 " + a4 + "; ip rule add from 192.0.2.10 lookup 7", far4, "no route"},
		"IPv6 only by source": {
			"ip address del 2001:db8:b::10/64 dev b; ip route add default table 7 " + a6 + "; ip -6 rule add from 2001:db8:a::10 lookup 7",
			far6, "default " + a6 + " table 7 metric 1024" + fromA6,
		},
		"multipath": {multipath, far4, both4},
		"multipath and source rules": {
			multipath + "; ip route add default table 7 " + a4 + "; ip rule add from 192.0.2.10 lookup 7; ip route add default table 8 via 198.51.100.2; ip rule add from 198.51.100.10 lookup 8",
			far4, "default " + a4 + " table 7" + fromA4 + "; default via 198.51.100.2 table 8" + fromB4,
		},
		"IPv6 multipath":                 {"ip -6 route add default nexthop " + a6 + " nexthop " + b6, far6, "default " + a6 + " metric 1024" + fromA6 + "; default " + b6 + " metric 1024" + fromB6},
		"group":                          {group, far4, both4},
		"group without compatibility":    {"echo 0 >/proc/sys/net/ipv4/nexthop_compat_mode; " + group, far4, both4},
		"equal defaults":                 {"ip route add default " + a4 + "; ip route append default " + b4, far4, both4},
		"equal default gone in silence":  {"ip route add default " + a4 + "; ip route append default via 192.0.2.2; ip link set dev a down; ip link set dev a up; ip route add default " + a4, far4, "default " + a4 + fromA4},
		"no carrier":                     {"ip route add default metric 1 " + a4 + "; ip route add default " + b4 + cutB, far4, "default " + b4 + fromB4},
		"multipath, no carrier":          {multipath + cutB, far4, both4},
		"multipath, no carrier, ignored": {ignore + multipath + cutB, far4, "default " + a4 + fromA4},
		"multipath, link down":           {multipath + "; ip link set dev b down", far4, "default " + a4 + fromA4},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			m := newMirror(t, lab.NewHost(t, "host"))
			m.sh(`ip link set lo up
				for l in a b; do
					ip link add name $l type veth peer name $l-peer; ip link set dev $l up; ip link set $l-peer up
					ip address add 2001:db8:$l::10/64 dev $l nodad
				done
				ip address add 192.0.2.10/24 dev a; ip address add 198.51.100.10/24 dev b
				while ip route | grep -q linkdown; do :; done`)
			m.sh(c.script)
			got := m.paths(c.to)
			if got != c.want {
				t.Errorf("got  %s\nwant %s", got, c.want)
			}
			source, err := m.connectUDP(c.to)
			if leaves := strings.Contains(got, " src "); got != "local" && (leaves != (err == nil) || leaves && !strings.Contains(got, source)) {
				t.Errorf("connect gives the source %q, %v", source, err)
			}
		})
	}
}

// connectUDP returns the source that a real socket gets. It sends nothing.
func (m *mirror) connectUDP(to netip.Addr) (source string, err error) {
	err = m.Do(func() error {
		conn, err := net.DialUDP("udp", nil, net.UDPAddrFromAddrPort(netip.AddrPortFrom(to, 9)))
		if err != nil {
			return err
		}
		source = conn.LocalAddr().(*net.UDPAddr).IP.String()
		return conn.Close()
	})
	return source, err
}

func TestEachAdvertisedRouterMayBeChosen(t *testing.T) {
	t.Parallel()
	m := newMirror(t, lab.NewHost(t, "host"))
	for name, preference := range map[string]string{"eth0": "medium", "eth1": "medium", "eth2": "low"} {
		network := lab.NewNetwork(t, lab.SubnetA)
		network.Plug(m.Host, name)
		network.Radvd("AdvSendAdvert on; AdvDefaultPreference " + preference + ";")
		m.sh("ip link set " + name + " up")
	}
	m.await("three routers", func() bool { return len(m.routesOf(kernel.ProtocolRA)) == 3 })
	if got := m.paths(lab.Server6.Addr()); !strings.Contains(got, "eth0") || !strings.Contains(got, "eth1") || strings.Contains(got, "eth2") {
		t.Errorf("got %s", got)
	}
}

func (m *mirror) routesOf(protocol kernel.Protocol) (routes []kernel.Route) {
	for r := range m.routes {
		if r.Protocol == protocol {
			routes = append(routes, r)
		}
	}
	return routes
}
