package config

import (
	"fmt"
	"strings"
	"testing"
)

func TestEachErrorNamesTheLinksThatItHarms(t *testing.T) {
	for _, c := range []struct{ file, args, want string }{
		{"auto a; iface a inet static; addrss 192.0.2.2/24", "", "a"},
		{"auto eht0; iface eth0 inet dhcp", "", "eht0 eth0"},
		{"auto eth0 eth1; iface eth0 inet dhcp", "", "eth1"},
		{"allow-hotplug eht0; iface eth0 inet dhcp", "", "eht0 eth0"},
		{"auto a=wprk; iface work inet dhcp", "", "a work"},
		{"allow-hotplg a b; iface a; iface b", "", "a b"},
		{"atuo a; iface a", "", "a"},
		{"iface a; atuo b; iface b", "", "b"},
		{"ifcae a inet dhcp", "", "a"},
		{"iface a[1-2]; mtu", "", "a1 a2"},
		{"iface a; mtu 1\x00", "", "a"},
		{"iface b; bridge-ports p[2-1]", "", "b"},
		{"rename mac/[=wan", "", "wan"},
		{"template t; mtu x; iface a inherits t; iface b inherits t", "", "a b"},
		{"template t inet dchp; template u inherits t; iface a inherits u; iface b", "", "a"},
		{"defaults; mtu; iface a; iface b no-defaults", "", "a"},
		{"auto a=work; iface work inet dchp", "", "a"},
		{"iface b; bridge-ports x b.5", "", "b b.5"},
		{"iface b; bridge-ports x; iface c; bridge-ports x", "", "c"},
		{"iface x; bond-master b; iface b; bridge-ports none", "", "x b"},
		{"mtu 1500", "", ""},
		{"", "ip=192.0.2.999:::24::x:none", "x"},
		{"", "ip=x:dhcp:12", "x"},
		{"", "ip=rarp", "*"},
		{"", "ip=rarp BOOTIF=01-02-00-5e-00-53-01", "02:00:5e:00:53:01"},
		{"", "bond=:x/y", "bond0"},
		{"", "bridge=r:x:y", "r"},
		{"", "vlan=x.5000:x", "x.5000"},
		{"", "team=t:x", "t"},
		{"", "ifname=wan:02", "wan"},
		{"", "rd.route=10.0.0.0/33::x", "x"},
		{"", "rd.net.dhcp.client-id=x:q", "x"},
	} {
		plan := planOf(c.file, c.args, false)
		if len(plan.Errors()) != 1 || len(plan.Problems) != 1 {
			t.Errorf("%q %q: want one error, got %v", c.file, c.args, plan.Problems)
			continue
		}
		p := plan.Problems[0]
		if got := strings.Join(append([]string{p.Link}, p.OtherLinks...), " "); got != c.want {
			t.Errorf("%s: harms %q, want %q", p, got, c.want)
		}
		for name := range strings.FieldsSeq(c.want + " other") {
			if want := name != "other" || c.want == ""; p.Harms(name) != want {
				t.Errorf("%s: Harms(%s) is not %t", p, name, want)
			}
		}
	}
}

func TestALinkLeftToAnotherToolBlocksNoOther(t *testing.T) {
	const own, ovs = "auto a; iface a inet dhcp; ", "auto o; iface o inet dhcp; ovs_type OVSBridge; "
	for _, c := range []struct{ inForce, file, want string }{
		{own, own + ovs, "[]"},
		{own, own + "allow-ovs o; iface o; mtu x", "[]"},
		{own, own + "auto p; iface p inet ppp", "[]"},
		{own, own + "auto m; mapping m", "[]"},
		{own + "auto o; iface o inet manual", own + ovs, "[]"},
		{own, own + ovs + "iface b; mtu x", "[b]"},
		// The link would lose the addresses that netup keeps up now.
		{own + "auto o; iface o inet dhcp", own + ovs, "[o]"},
		// Nothing that netup runs would bring the machine online.
		{own, ovs, "[o]"},
	} {
		plan := planOf(c.file, "", false)
		var links []string
		for _, p := range plan.Blockers(planOf(c.inForce, "", false).Config) {
			links = append(links, p.Link)
		}
		if fmt.Sprint(links) != c.want || len(plan.Errors()) == 0 {
			t.Errorf("%q after %q: %v block, want %s, of %v", c.file, c.inForce, links, c.want, plan.Problems)
		}
	}
}
