package interfaces

import "testing"

func TestAddresses(t *testing.T) {
	const s = "iface a inet static; "
	run(t, []example{
		{"a netmask completes its family", "iface a; netmask 255.255.255.0; address 192.0.2.1; address 2001:db8::1; netmask 48; address 192.0.2.2",
			"a 192.0.2.1/24 2001:db8::1/48 192.0.2.2/24", nil},
		{"a netmask below each address", "iface a; address 192.0.2.1; netmask 24; address 2001:db8::1; netmask 32; address 10.0.0.1; netmask 8",
			"a 192.0.2.1/24 2001:db8::1/32 10.0.0.1/8", nil},
		{"options stay with their stanza", s + "address 10.0.0.1; netmask 24; scope link; broadcast -; " + s + "address 10.0.1.1/25",
			"a 10.0.0.1/24 brd:none scope:253 10.0.1.1/25", nil},
		{"broadcast", s + "address 10.0.0.1/32; broadcast 10.0.0.1; network 10.0.0.0; " + s + "address 10.0.1.1/24; broadcast +",
			"a 10.0.0.1/32 brd:10.0.0.1 10.0.1.1/24", nil},
		{"no length, with a method", s + "address 172.16.0.1; address 2001:db8::1", "a 172.16.0.1/16 2001:db8::1/128", []string{"2: warning: ", "3: warning: "}},
		{"no length, no method", "iface a; address 172.16.0.1", "a 172.16.0.1/32", []string{"2: warning: address 172.16.0.1 has no prefix length and no netmask; /32"}},
		{"the prefix beats the netmask", s + "address 10.0.0.1/25; netmask 24", "a 10.0.0.1/25", []string{"2: warning: address 10.0.0.1/25 keeps its prefix"}},
		{"peer", s + "address 10.0.0.1/24; address 2001:db8::1/64; point-to-point 10.9.0.1", "a 10.0.0.1/32 peer:10.9.0.1 2001:db8::1/64", nil},
		{"IPv6 options", "iface a; address 2001:db8::1/64; dad-attempts 0; dad-interval 1; preferred-lifetime 0", "a 2001:db8::1/64 nodad preferred:0s", nil},
		{"gateways and metrics", s + "gateway 10.0.0.9; gateway fe80::1; metric 0; " + s + "gateway 10.0.0.8; gateway 10.0.0.8",
			"a gw:10.0.0.9 metric:0 gw:fe80::1 metric:0 gw:10.0.0.8", nil},
		{"repeats", s + "address 10.0.0.1/24; " + s + "address 10.0.0.1/24", "a 10.0.0.1/24", nil},
		{"no address", s + "address 0.0.0.0; netmask 0.0.0.0", "a", nil},
		{"lo", "iface lo inet loopback; address 127.0.0.1/8; address 10.0.0.1", "lo 10.0.0.1/32", nil},
		{"manual", "iface a inet manual; address 10.0.0.1/24", "a 10.0.0.1/24", []string{"2: warning: address 10.0.0.1 under the manual method is applied"}},
		{"manual, on a port", "iface a inet manual; address 10.0.0.1/24; gateway 10.0.0.9; iface b; bridge-ports a", "a | b bridge [a]", []string{"2: warning: ", "3: warning: "}},
		{"under inet dhcp", "iface a inet dhcp; address 10.0.0.1/24; gateway 10.0.0.9; mtu 1400", "a mtu:1400 dhcp4", []string{"2: warning: ", "3: warning: "}},
		{"beside use dhcp", "iface a; use dhcp; address 10.0.0.1/24; gateway 10.0.0.9", "a dhcp4 10.0.0.1/24 gw:10.0.0.9", nil},
	})
}

func TestABadValueCostsLittle(t *testing.T) {
	const s = "iface a inet static; "
	run(t, []example{
		{"the only address", s + "address 10.0.0.300/24; gateway 10.0.0.9", "a BROKEN", []string{`2: error: address: "10.0.0.300" is not an IP address`}},
		{"the only address of a parent", s + "address 10.0.0/24; gateway 10.0.0.9; iface a.5", "a | a.5 vlan on:a", []string{"2: error: "}},
		{"a second address", s + "address 10.0.0.1; address 10.0.0.x; netmask 24; gateway 10.0.0.9", "a 10.0.0.1/24 gw:10.0.0.9", []string{"3: error: "}},
		{"one family", "iface a; address 10.0.0.1/24; address 2001:db8:::1; netmask 64; gateway 10.0.0.9; gateway fe80::1", "a 10.0.0.1/24 gw:10.0.0.9", []string{"3: error: "}},
		{"a netmask", s + "address 10.0.0.1; netmask 255.0.255.0; gateway 10.0.0.9", "a 10.0.0.1/32 gw:10.0.0.9", []string{`3: error: netmask: "255.0.255.0" is not a netmask`}},
		{"a long netmask", s + "address 10.0.0.1; netmask 64", "a 10.0.0.1/32", []string{`3: error: netmask: "64"`}},
		{"a prefix", s + "address 10.0.0.1/33", "a 10.0.0.1/32", []string{`2: error: address: "10.0.0.1/33"`}},
		{"a netmask as an address", s + "address 10.0.0.1/24 255.255.255.0", "a 10.0.0.1/24", []string{`2: error: address: "255.255.255.0"`}},
		{"a gateway", s + "address 10.0.0.1/24; gateway 10.0.0.9/24", "a 10.0.0.1/24", []string{`3: error: gateway: "10.0.0.9/24"`}},
		{"name servers", "iface a; dns-nameservers 10.0.0.1, x fe80::1%a; dns-search a.example b;c", "a dns{[10.0.0.1 fe80::1%a] [a.example]}", []string{"2: error: ", "3: error: "}},
	})
	for _, line := range []string{
		"mtu 10", "hwaddress 02:00", "link-down maybe", "netup-required always", "metric -1", "scope far", "broadcast x",
		"pointopoint x", "preferred-lifetime x", "dad-attempts x", "accept_ra 3", "autoconf 2", "hostname a/b", "leasetime 0", "dhcp x",
	} {
		expect(t, parse("iface a\naddress 10.0.0.1/24\n"+line), "a 10.0.0.1/24", "3: error: ")
	}
}

func TestWhichAddressAnOptionIsFor(t *testing.T) {
	const two = "iface a; address 2001:db8::2/64; address 192.0.2.2/32; address 198.51.100.2/28; "
	run(t, []example{
		{"one peer", two + "pointopoint 192.0.2.1", "a 2001:db8::2/64 192.0.2.2/32 peer:192.0.2.1 198.51.100.2/28", nil},
		{"two peers", two + "pointopoint 192.0.2.1; pointopoint 192.0.2.9", "a 2001:db8::2/64 192.0.2.2/32 peer:192.0.2.1 198.51.100.2/32 peer:192.0.2.9", nil},
		{"a peer too many", "iface a; address 2001:db8::2/64; pointopoint 192.0.2.1", "a 2001:db8::2/64", []string{"1: warning: the peer 192.0.2.1"}},
		{"a broadcast address", two + "broadcast 198.51.100.7", "a 2001:db8::2/64 192.0.2.2/32 198.51.100.2/28 brd:198.51.100.7", nil},
	})
}

func TestPaddingWithOneMeaning(t *testing.T) {
	run(t, []example{
		{"zeros", "iface a; address 192.000.002.007; netmask 255.255.255.000", "a 192.0.2.7/24", nil},
		{"octal to some", "iface a; address 192.0.2.010/24", "a BROKEN", []string{"2: error: address"}},
	})
}
