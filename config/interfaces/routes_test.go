package interfaces

import "testing"

const addressed = "iface a; address 192.0.2.2/24; "

func TestRouteOptions(t *testing.T) {
	run(t, []example{
		{"they add up, once each", addressed + "route 10.0.0.0/8 via 192.0.2.1; route blackhole default table 7; route 10.0.0.0/8 via 192.0.2.1",
			"a 192.0.2.2/24 route(10.0.0.0/8 via 192.0.2.1) route(blackhole 0.0.0.0/0 table 7)", nil},
		{"a default route is a gateway", addressed + "route default via 192.0.2.1 src 192.0.2.2; metric 5; gateway 192.0.2.1", "a 192.0.2.2/24 gw:192.0.2.1 metric:5 src:192.0.2.2", nil},
		{"but not in another table", addressed + "route default via 192.0.2.1 table 7; metric 5", "a 192.0.2.2/24 route(0.0.0.0/0 via 192.0.2.1 table 7)", nil},
		{"beside a lease", "iface a inet dhcp; route 10.0.0.0/8 via 192.0.2.1; route default via 192.0.2.9", "a dhcp4 gw:192.0.2.9 route(10.0.0.0/8 via 192.0.2.1)", nil},
		{"the stanza's family", "iface a inet6 manual; route unreachable default", "a route(unreachable ::/0)", nil},
		{"an alias's", "auto a:1; iface a:1; route 10.0.0.0/8; rule table 7", "a auto route(10.0.0.0/8)@a:1 rule(priority 32765 from 0.0.0.0/0 table 7)@a:1", nil},
		{"a bad one costs itself", addressed + "route 10.0.0.1/8; route 10.0.0.0/8", "a 192.0.2.2/24 route(10.0.0.0/8)", []string{"3: error: route: 10.0.0.1/8 has bits"}},
		{"a next hop off the subnet", addressed + "route 10.0.0.0/8 via 198.51.100.1", "a 192.0.2.2/24 route(10.0.0.0/8 via 198.51.100.1)", []string{"3: warning: route: the kernel will refuse"}},
		{"one that a route leads to", addressed + "route 10.0.0.0/8 via 198.51.100.1; route 198.51.100.1",
			"a 192.0.2.2/24 route(10.0.0.0/8 via 198.51.100.1) route(198.51.100.1/32)", nil},
		{"they go with the last address", "iface a; address 192.0.2.999/24; route 10.0.0.0/8 via 192.0.2.1", "a BROKEN", []string{"2: error: address"}},
		{"a member's old ones", addressed + "route 10.0.0.0/8; rule table 7; auto b; iface b; bridge-ports a", "a | b bridge [a] auto", []string{"1: warning: a is a member"}},
	})
}

func TestWordsAfterAGateway(t *testing.T) {
	run(t, []example{
		{"a metric", addressed + "gateway 192.0.2.1 metric 250 dev a onlink; metric 5", "a 192.0.2.2/24 gw:192.0.2.1 metric:250", nil},
		{"a table", addressed + "gateway 198.51.100.1 table 7", "a 192.0.2.2/24 route(0.0.0.0/0 via 198.51.100.1 table 7 onlink)", nil},
		{"a list is still one", addressed + "gateway 192.0.2.1 fe80::1", "a 192.0.2.2/24 gw:192.0.2.1 gw:fe80::1", nil},
		{"a bad word leaves the gateway", addressed + "gateway 192.0.2.1 metirc 5", "a 192.0.2.2/24 gw:192.0.2.1", []string{`3: error: gateway: unknown word "metirc"`}},
	})
}

func TestRulePriorities(t *testing.T) {
	run(t, []example{
		{"in file order, around stated ones", "iface a; rule table 1; iface b; rule table 2; rule table 3 pref 32764; iface a; rule table 4; rule table 1; rule from ::/0 table 5",
			"a rule(priority 32765 from 0.0.0.0/0 table 1) rule(priority 32762 from 0.0.0.0/0 table 4) rule(priority 32765 from ::/0 table 5) | " +
				"b rule(priority 32763 from 0.0.0.0/0 table 2) rule(priority 32764 from 0.0.0.0/0 table 3)", nil},
	})
}

func TestTableNames(t *testing.T) {
	expect(t, memory{
		"/n/f":                                   "iface a\nroute default table one\nroute default table two\nroute default table three\nroute default table four\nroute default table five",
		"/usr/share/iproute2/rt_tables":          "1 one\n92 two",
		"/usr/share/iproute2/rt_tables.d/a.conf": "3 three",
		"/etc/iproute2/rt_tables":                "\ufeff2\ttwo\r\n",
		"/etc/iproute2/rt_tables.d/b.conf":       "4 four",
		"/etc/iproute2/rt_tables.d/b.conf.old":   "5 five",
	}.parse(), "a route(0.0.0.0/0 table 1) route(0.0.0.0/0 table 2) route(0.0.0.0/0 table 3) route(0.0.0.0/0 table 4)", `6: error: route: table: no table is named "five"`)
}

func TestLeaseOptions(t *testing.T) {
	run(t, []example{
		{"each family has its own", "iface a inet dhcp; lease-ignore gateway, mtu; lease_ignore DNS; iface a inet6 dhcp; lease-ignore routes; lease-table 7",
			"a dhcp4 v6:dhcp IPv4.ignore[gateway dns mtu] IPv6.ignore[routes] IPv6.table:7 IPv6.accept_ra=1", nil},
		{"a bad word costs itself", "iface a inet dhcp; lease-ignore route dns", "a dhcp4 IPv4.ignore[dns]", []string{`2: error: lease-ignore: "route" is not one of`}},
		{"a bad table", "iface a inet dhcp; lease-table local", "a dhcp4", []string{"2: error: lease-table: the local table"}},
	})
}
