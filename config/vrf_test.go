package config

import (
	"fmt"
	"strings"
	"testing"

	"github.com/netup/netup/internal/core/kind"
)

// routing has each link's table, routes and IPv4 rules.
func routing(plan *kind.Plan) string {
	var parts []string
	for _, l := range plan.Links {
		if l.Table != 0 {
			parts = append(parts, fmt.Sprint(l.Name, " in ", l.Table))
		}
		for _, r := range append(l.Gateways, l.Routes...) {
			parts = append(parts, fmt.Sprint(l.Name, ": ", r))
		}
		if table := l.Leases[0].Table; table != 0 {
			parts = append(parts, fmt.Sprint(l.Name, ": lease in ", table))
		}
		if len(l.Rules) > 0 && l.Rules[0].MovesLocal {
			parts = append(parts, fmt.Sprint("local at ", l.Rules[0].Priority))
		}
	}
	return strings.Join(parts, " | ")
}

func TestRoutesFollowTheirVRF(t *testing.T) {
	const red, a = "iface red; vrf-table 7; ", "auto a; iface a; address 192.0.2.10/24; vrf red; "
	for text, want := range map[string]string{
		red + a + "gateway 192.0.2.1; auto b; iface b; vrf red; gateway 192.0.2.2": "red in 7 | local at 32765 | " +
			"a in 7 | a: 0.0.0.0/0 via 192.0.2.1 table 7 metric 0 onlink | b in 7 | b: 0.0.0.0/0 via 192.0.2.2 table 7 metric 1 onlink",
		red + a + "route 10.0.0.0/8; route 10.1.0.0/16 table main; route 10.2.0.0/16 table 9": "red in 7 | local at 32765 | " +
			"a in 7 | a: 10.0.0.0/8 table 7 | a: 10.1.0.0/16 | a: 10.2.0.0/16 table 9",
		red + "gateway 192.0.2.1; route blackhole 10.0.0.0/8; " + a + "iface b; vrf red": "red in 7 | red: blackhole 10.0.0.0/8 table 7 | local at 32765 | " +
			"a in 7 | a: 0.0.0.0/0 via 192.0.2.1 table 7 metric 0 onlink | b in 7",
		red + "auto a; iface a inet dhcp; vrf red":                                             "red in 7 | local at 32765 | a in 7 | a: lease in 7",
		red + "auto a; iface a inet dhcp; vrf red; lease-table 9":                              "red in 7 | local at 32765 | a in 7 | a: lease in 9",
		red + a + "rule from 192.0.2.10 table 9":                                               "red in 7 | local at 1001 | a in 7",
		red + a + "rule pref 5 from 192.0.2.10 table 9":                                        "red in 7 | a in 7",
		"iface r; vrf-table auto; iface b; route 10.0.0.0/8 table 1001":                        "r in 1002 | local at 32765 | b: 10.0.0.0/8 table 1001",
		"iface r; vrf-table auto; iface b; up ip route add 10.0.0.0/8 dev b table 1001":        "r in 1002 | local at 32765",
		"iface r; vrf-table auto; iface b; vrf r; up ip route add 10.0.0.0/8 dev b table 1001": "r in 1001 | local at 32765 | b in 1001",
		red + a + "up ip rule add pref 2000 table local":                                       "red in 7 | a in 7",
	} {
		if plan := planOf(text, "", false); routing(plan) != want || len(plan.Errors()) > 0 {
			t.Errorf("%s:\ngot  %s\nwant %s\n%q", text, routing(plan), want, plan.Errors())
		}
	}
}

func TestOpenTablesKeepTheirNumbers(t *testing.T) {
	plan := planOf("iface a; vrf-table auto; iface b; vrf-table auto; iface c; vrf-table 1001; auto e; iface e inet dhcp; vrf b", "", false)
	for _, c := range []struct {
		existing map[string]uint32
		want     string
	}{
		{nil, "a in 1002 | b in 1003 | c in 1001 | e in 1003 | e: lease in 1003"},
		{map[string]uint32{"b": 1002, "foreign": 1003}, "a in 1004 | b in 1002 | c in 1001 | e in 1002 | e: lease in 1002"},
		{map[string]uint32{"a": 1001, "b": 50}, "a in 1002 | b in 50 | c in 1001 | e in 50 | e: lease in 50"},
	} {
		if got := strings.ReplaceAll(routing(plan.WithTables(c.existing)), " | local at 32765", ""); got != c.want {
			t.Errorf("beside %v:\ngot  %s\nwant %s", c.existing, got, c.want)
		}
	}
}

// A link whose VRF cannot be made must not come up in the main table.
func TestFaultsOfVRFs(t *testing.T) {
	const other = "auto z; iface z inet dhcp; "
	expect(t, planOf(other+"auto a; iface a inet dhcp; vrf red; iface red; vrf-table 254", "", false), "z=dhcp a=dhcp! red(a)!", "own tables")
	expect(t, planOf(other+"auto a; iface a inet dhcp; vrf red; iface red; pre-up true", "", false), "z=dhcp a=dhcp! red(a)!", "has none")
	expect(t, planOf(other+"auto a; iface a inet dhcp; vrf br0; iface br0; bridge-ports none", "", false), "z=dhcp a=dhcp! br0()", "is not a vrf")
	expect(t, planOf(other+"auto a; iface a inet dhcp; vrf a/b", "", false), "z=dhcp a=dhcp!", "not a link name")
	expect(t, planOf(other+"iface red; vrf-table 1; iface blue; vrf-table 2; vrf red", "", false), "z=dhcp red(blue)! blue()!", "a VRF itself")
	expect(t, planOf(other+"iface red; vrf-table 1; iface lo inet loopback; vrf red", "", false), "z=dhcp red()", "cannot be a member")
	expect(t, planOf("auto a; iface a inet manual; address 192.0.2.10/24; vrf red", "", false), "a=192.0.2.10/24 red(a)", "is applied", `"auto" is used`)
}
