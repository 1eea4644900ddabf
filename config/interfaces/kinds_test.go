package interfaces

import (
	"fmt"
	"testing"
)

func TestWhichLinksExist(t *testing.T) {
	run(t, []example{
		{"names alone make no bond or bridge", "iface bond0; iface br0; iface vlan5", "bond0 | br0 | vlan5", nil},
		{"a bridge, whatever its name", "iface br0.20; bridge_ports none", "br0.20 bridge", nil},
		{"implied links are looked up too", "iface b; bridge-ports e.9.1", "b bridge [e.9.1] | e.9.1 vlan on:e.9 | e.9 vlan on:e | e", nil},
		{"members are a union", "iface b; slaves x; bond-ports y; iface y; bond-master b; iface z; bond_master b", "b bond [x y z] | y | z | x", nil},
		{"a bond that only a member names", "iface x; bond-master b; bond-mode 1", "x | b bond [x]", nil},
		{"a mode makes a bond", "iface b; bond-mode 1", "b bond", nil},
		{"a master that is no bond", "iface x; bond-master b; iface b; bridge-ports none", "x | b bridge", []string{`2: error: bond-master "b": that link, at /n/f:3, is not a bond`}},
		{"raw device", "iface up; vlan-raw-device e; vlan-id 5", "up vlan on:e | e", nil},
		{"bad raw device", "iface vlan5; vlan-raw-device e:1", "vlan5 vlan BROKEN", []string{"2: error: the parent of vlan5"}},
		{"alias of a VLAN", "iface e.5:web", "e.5 vlan on:e idle[e.5:web] | e", nil},
		{"requires is the list", "iface b; use bridge; requires x y", "b bridge [x y] | x | y", nil},
		{"requires beside a list", "iface b; bridge-ports x; requires x y", "b bridge [x] | x", []string{`3: warning: requires "y" has no effect`}},
		{"requires starts, and so on down", "auto a; iface a; requires b; iface b; requires e.5 a; iface e.5", "a auto | b needed | e.5 vlan on:e needed | e", nil},
		{"requires of a link that nothing starts", "iface a; requires b; iface b", "a | b", []string{`2: warning: requires "b" holds only`}},
		{"an InfiniBand partition", "auto ib0.0007 ibp3s0.ffff; iface ib0.0007; iface ibp3s0.ffff", "ib0.0007 auto BROKEN | ibp3s0.ffff auto BROKEN",
			[]string{`2: error: "ib0.0007": netup does not support InfiniBand`, "3: error: "}},
		{"one that a command makes", "iface ib0.8001; pre-up echo 0x8001 >/sys/class/net/ib0/create_child", "ib0.8001 hooked", nil},
		{"a name that only begins like one", "iface ibft0.5", "ibft0.5 vlan on:ibft0 | ibft0", nil},
		{"an option of another kind", "iface a; bridge-stp on", "a", []string{`2: warning: bridge-stp has no effect, since "a" is not a bridge`}},
		{"a VXLAN, whatever its name", "iface v.5; vxlan-id 7; vxlan-physdev e", "v.5 vxlan on:e | e", nil},
		{"a default on lo", "iface lo; vxlan-local-tunnelip 192.0.2.1; vxlan-ttl 5", "lo", []string{"3: warning: vxlan-ttl has no effect"}},
		{"a port's option", "iface a; bridge-access 5; iface b; bridge-ports a", "a | b bridge [a]", nil},
	})
}

func TestMemberLists(t *testing.T) {
	run(t, []example{
		{"glob", "iface b; bridge-ports glob p1-2 q1-2 glob r[1-2]", "b bridge [p1 p2 q1-2 r1 r2] | p1 | p2 | q1-2 | r1 | r2", nil},
		{"glob with a tail", "iface b; bridge-ports glob p9-10.5", "b bridge [p9.5 p10.5] | p9.5 vlan on:p9 | p10.5 vlan on:p10 | p9 | p10", nil},
		{"glob alone", "iface b; bridge-ports glob", "b bridge", []string{`2: error: bridge-ports: "glob" needs a range`}},
		{"regex", "iface b; bridge-ports regex u.* x noregex y", "b bridge [x y] [^(?:u.*)$] | x | y", nil},
		{"bad regex", "iface b; bridge-ports x regex a)|(b", "b bridge [x] | x", []string{`2: error: bridge-ports: "a)|(b" is not a regular expression`}},
		{"lists add up", "iface b; bridge-ports x,y; bridge-ports y z", "b bridge [x y z] | x | y | z", nil},
		{"a bad name costs only itself", "iface b; bridge-ports x:1 lo y", "b bridge [y] | y", []string{`2: error: bridge-ports: "x:1"`, `2: error: bridge-ports: "lo"`}},
	})
}

func TestAMembersOldStanza(t *testing.T) {
	const (
		old     = "iface e inet static; address 192.0.2.2/24; gateway 192.0.2.1; dns-nameservers 192.0.2.53; mtu 9000; "
		ignored = "1: warning: e is a member of b, and no auto line"
	)
	run(t, []example{
		{"static", old + "auto b; iface b; bridge-ports e", "e mtu:9000 | b bridge [e] auto", []string{ignored}},
		{"leases", "iface e inet dhcp; iface e inet6 auto; auto b; iface b; bond-slaves e", "e | b bond [e] auto", []string{ignored, "2: warning: "}},
		{"taken by a pattern", "iface e inet dhcp; auto b; iface b; bridge-ports regex e.*", "e | b bridge [^(?:e.*)$] auto", []string{ignored}},
		{"its master is not started", "iface e inet dhcp; iface b; bridge-ports e", "e dhcp4 | b bridge [e]", nil},
		{"a parent is no member", "iface e inet dhcp; auto e.5; iface e.5", "e dhcp4 | e.5 vlan on:e auto", nil},
		{"it is asked for", "auto e b; iface e inet dhcp; iface b; bridge-ports e", "e auto dhcp4 | b bridge [e] auto", []string{"2: warning: e is a member of b, which takes"}},
	})
}

func TestAllTakesOnlyNICs(t *testing.T) {
	pattern := parse("iface b\nbridge-ports all").Links[0].MemberPatterns[0]
	for name, want := range map[string]bool{"eth0": true, "enp1s0": true, "em1": true, "p2p1": true, "ppp0": false, "tap0": false, "veth0": false, "eth0.5": false} {
		if pattern.MatchString(name) != want {
			t.Errorf("%s: want %t", name, want)
		}
	}
}

func TestKindsGetTheirSettingsInOrder(t *testing.T) {
	var got string
	for _, s := range parse("template t\nvlan_gvrp on\niface e.07 inherits t\nmtu 1400\nvlan-gvrp off\nvlan-mvrp x").Links[0].Settings {
		got += fmt.Sprintf("%s.%s from %d:%s=%s, %d faults; ", s.Kind, s.Key, s.From.Pos.Line, s.From.Name, s.From.Value, len(s.Faults))
	}
	const want = "vlan.id from 0:vlan-id=07, 0 faults; vlan.gvrp from 2:vlan-gvrp=on, 0 faults; " +
		"vlan.gvrp from 5:vlan-gvrp=off, 0 faults; vlan.mvrp from 6:vlan-mvrp=x, 1 faults; "
	if got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
