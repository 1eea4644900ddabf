package config

import (
	"fmt"
	"strings"
	"testing"
)

func TestVethPairs(t *testing.T) {
	const other = "auto z; iface z inet dhcp; "
	if plan := planOf("iface a; veth-peer-name b; iface b; link-type veth", "", false); plan.Links[2].Peer != "a" {
		t.Errorf("the peer of b is %q", plan.Links[2].Peer)
	}
	expect(t, planOf(other+"iface a; veth-peer-name b; iface b", "", false), "z=dhcp a() b()")
	expect(t, planOf(other+"iface a; veth-peer-name a", "", false), "z=dhcp a()!", "names itself")
	expect(t, planOf(other+"iface a; veth-peer-name c; iface b; veth-peer-name c", "", false), "z=dhcp a() b()!", "give each pair its own")
	expect(t, planOf(other+"iface a; veth-peer-name b; iface b; veth-peer-name c", "", false), "z=dhcp a()! b()", "name each other")
	expect(t, planOf(other+"iface a; veth-peer-name b; iface b; link-type dummy", "", false), "z=dhcp a()! b()", "name each other")
}

func TestVirtualAddresses(t *testing.T) {
	const parent = "auto a.5; iface a.5; address 192.0.2.2/24; "
	expect(t, planOf(parent+"address-virtual 2:0:0:0:0:1 192.0.2.1/24 2001:db8::1/64; address-virtual none 192.0.2.9/24", "", false),
		"a.5(a)=192.0.2.2/24 a-5-v0(a.5)=192.0.2.1/24=2001:db8::1/64 a-5-v1(a.5)=192.0.2.9/24 a")
	expect(t, planOf(parent+"address-virtual 192.0.2.1/24", "", false), "a.5(a)=192.0.2.2/24 a-5-v0(a.5) a", "is not a MAC address")
	expect(t, planOf("auto thirteen-long; iface thirteen-long inet dhcp; address-virtual none 192.0.2.1/24", "", false),
		"thirteen-long=dhcp thirteen-long-v0(thirteen-long)=192.0.2.1/24!", "too long")
}

func TestBridgeNumbersThatIfupdownGetsPast(t *testing.T) {
	const bridge = "auto b; iface b inet dhcp; bridge-ports x; "
	for _, line := range []string{"bridge_maxage 0", "bridge_hello 0", "bridge_portprio x 128", "bridge_pathcost x 0"} {
		expect(t, planOf(bridge+line, "", false), "b(x)=dhcp x", "f:4: warning")
	}
	expect(t, planOf(bridge+"bridge_maxage soon", "", false), "b(x)=dhcp x", "f:4: error")
}

func TestABridgeThatIsNotInItsPortsVLAN(t *testing.T) {
	const bridge = "auto b; iface b inet dhcp; bridge-vlan-aware yes; bridge-ports x y; "
	const links = "b(x,y)=dhcp x y"
	expect(t, planOf(bridge+"bridge-pvid 200", "", false), links, "f:5: warning: bridge-pvid: b itself stays in VLAN 1")
	expect(t, planOf(bridge+"iface x; bridge-access 7; iface y; bridge-access 8", "", false), links, "move the address to b.7")
	expect(t, planOf(bridge+"iface x; bridge-access 7", "", false), links)
	expect(t, planOf(bridge+"bridge-pvid 200; up bridge vlan add dev b vid 200 self pvid untagged", "", false), links)
	expect(t, planOf("iface b; bridge-vlan-aware yes; bridge-ports x; bridge-pvid 200", "", false), "b(x) x")
}

func TestClashesNameBothPlaces(t *testing.T) {
	const onA, gre = "iface v; vxlan-id 5; vxlan-physdev a; ", "tunnel-mode gre; tunnel-remote 192.0.2.1; "
	for text, want := range map[string]string{
		"iface v; vxlan-id 5; iface w; vxlan-id 5":                                        "w has the VXLAN id 5 on the IPv4 port 4789, as v has at ",
		"iface v; vxlan-id 5; iface w; vxlan-id 5; vxlan-port 8472":                       "",
		"iface red; vrf-table 10; iface blue; vrf-table 10":                               "blue has the table 10, as red has at ",
		"iface red; vrf-table auto; iface blue; vrf-table auto":                           "",
		"iface m; macvlan-raw-device a; iface br0; bridge-ports a":                        "a member of br0 at ",
		"iface m; macvlan-raw-device a; iface a; vrf r; iface r; vrf-table 1":             "",
		"iface t; tunnel-mode ipip; tunnel-remote 192.0.2.1; iface br0; bridge-ports t":   "so br0 at ",
		"iface t; tunnel-mode gretap; tunnel-remote 192.0.2.1; iface br0; bridge-ports t": "",
		"iface t; " + gre + "iface u; " + gre:                                             "u has the gre ends any address and 192.0.2.1, as t has at ",
		"iface t; " + gre + "iface u; " + gre + "tunnel-key 1":                            "",
		"iface t; " + gre + "tunnel-dev a; iface u; " + gre:                               "",
		"iface t; " + gre + "hwaddress 02:00:5e:00:53:01":                                 "cannot have a MAC",
		onA + "mtu 1500; iface a":                                                         "raises that of a to 1550",
		onA + "mtu 1500; iface a; mtu 9000":                                               "",
		onA + "mtu 1450":                                                                  "",
	} {
		problems := planOf(text, "", false).Problems
		if got := fmt.Sprint(problems); len(problems) != min(len(want), 1) || !strings.Contains(got, want) {
			t.Errorf("%s: got %s, want %q", text, got, want)
		}
	}
}

func TestTheSecondHolderOfAnIDOrATableIsLeftAlone(t *testing.T) {
	const uplink = "auto a; iface a inet dhcp; "
	expect(t, planOf(uplink+"auto w x; iface v; vxlan-id 5; iface w; vxlan-id 5; iface x; vxlan-id 5", "", false), "a=dhcp v() w() x()!",
		"warning: v has the VXLAN id 5", "error: x has the VXLAN id 5 on the IPv4 port 4789, as w has")
	expect(t, planOf(uplink+"auto red b; iface red; vrf-table 10; iface blue; vrf-table 10; iface b inet dhcp; vrf blue", "", false),
		"a=dhcp red() blue(b)! b=dhcp!", "error: blue has the table 10")
	const local = "vxlan-id 5; vxlan-local-ip fe80::1; vxlan-physdev "
	expect(t, planOf(uplink+"auto v w; iface v; "+local+"a; iface w; "+local+"b", "", false), "a=dhcp v(a) w(b) b")
}
