package interfaces

import (
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/netup/netup/internal/core/model"
)

func TestStarting(t *testing.T) {
	run(t, []example{
		{"auto wins", "allow-hotplug a b; iface a; interface b; iface c; allow-auto a; allow-vm c", "a auto | b hotplug | c", nil},
		{"auto all", "auto all; iface a; iface a:1; template t", "a auto", nil},
		{"no stanza", "auto lo eth0; iface eht0", "eht0", []string{`1: error: auto: "eth0" has no iface stanza; did you mean "eht0"?`}},
		{"no stanza, but implied", "auto a; iface a.5", "a.5 vlan on:a | a auto", []string{"1: warning: auto"}},
		{"misspelt class", "allow-hotplg a; iface a", "a", []string{`1: error: the class "hotplg" starts nothing; did you mean "hotplug"?`}},
		{"ranges", "auto p[09-10]; iface p[09-11]; mtu 9000", "p09 auto mtu:9000 | p10 auto mtu:9000 | p11 mtu:9000", nil},
		{"two ranges", "iface p[1-2]s[0-1]", "p1s0 | p1s1 | p2s0 | p2s1", nil},
		{"backward range", "iface p[4-1]; mtu 9000", "", []string{`1: error: "p[4-1]" is not a range`}},
		{"logical stanza", "auto a=work; iface a inet manual; mtu 1400; iface work inet dhcp", "a auto dhcp4", nil},
		{"pattern", "auto /eth*=w mac/02:AB:*/2=w; iface w inet dhcp", "/eth* match{eth*  0} auto dhcp4 | mac/02:AB:*/2 match{ 02:ab:* 2} auto dhcp4", nil},
		{"pattern over stanzas", "auto /eth*; iface eth0; iface wan", "eth0 hotplug | wan", nil},
		{"unknown pattern variable", "auto type/1=w; iface w", "", []string{`1: error: auto: "type/1": netup matches by name`}},
		{"a glob is no name", "auto eth*; iface *; mtu 1400", "", []string{`1: warning: auto: "eth*" is not a link name`, `2: error: "*" is not a link name`}},
		{"no-auto-down", "no-auto-down a; iface a", "a stays", nil},
		{"a member starts its bond", "allow-hotplug a; iface a; bond-master b; iface b", "a hotplug | b bond [a] hotplug", nil},
		{"an alias starts its base", "auto a:1; iface a:1; address 192.0.2.1/24; gateway 192.0.2.9", "a auto 192.0.2.1/24@a:1 gw:192.0.2.9@a:1", nil},
		{"idle alias", "auto a; iface a; iface a:1; address 192.0.2.1/24", "a auto 192.0.2.1/24@a:1 idle[a:1]", nil},
		{"alias with DHCP", "auto a:1; iface a:1 inet dhcp", "a auto dhcp4", nil},
		{"idle alias with DHCP", "auto a; iface a; iface a:1 inet dhcp", "a auto idle[a:1]", []string{`3: warning: DHCP for "a:1" is not applied`}},
		{"long label", "auto enx02005e100001:1; iface enx02005e100001:1; address 192.0.2.1/24", "enx02005e100001 auto 192.0.2.1/24", []string{"2: warning: "}},
		{"long names", "auto a23456789012345x; iface a23456789012345x; iface b23456789012345x",
			"a23456789012345x auto BROKEN | b23456789012345x BROKEN", []string{"2: error: ", "3: warning: "}},
	})
}

func TestIfaceLineFaults(t *testing.T) {
	run(t, []example{
		{"near method", "iface a inet dchp", "a dhcp4", []string{`1: error: unknown method "dchp"; did you mean "dhcp"?`}},
		{"near family", "iface a inte dhcp", "a dhcp4", []string{`1: error: unknown family "inte"; did you mean "inet"?`}},
		{"no family", "iface a dhcp", "a dhcp4", []string{`1: error: "dhcp" is a method, not a family`}},
		{"far method", "iface a inet auto", "a BROKEN", []string{`1: error: unknown method "auto"; write one of static, dhcp`}},
		{"far method with an address", "iface a inet fixed; address 192.0.2.1/24", "a 192.0.2.1/24", []string{`1: error: unknown method "fixed"`}},
		{"far method on a member", "iface a inet slave; bond-master b", "a | b bond [a]", []string{`1: error: unknown method "slave"`}},
		{"extra word", "iface a inet dhcp mtu", "a dhcp4", []string{`1: error: "mtu" follows the method`}},
		{"no name", "iface; mtu 1400", "", []string{"1: error: iface names no link"}},
		{"damaged iface", "iface a; ifaceb inet static; mtu 1400; iface c; iface d\x00; mtu 1400", "a | c", []string{`2: error: unknown keyword "ifaceb"`, "5: error: "}},
		{"misspelt iface", "iface a inet dhcp; ifcae b inet static; address 192.0.2.1/24", "a dhcp4 | b 192.0.2.1/24", []string{`2: error: unknown keyword "ifcae"`}},
	})
}

func TestInheritance(t *testing.T) {
	run(t, []example{
		{"own single values win, lists add up",
			"iface a inherits t; mtu 1400; address 192.0.2.2; iface t inet static; mtu 9000; netmask 25; address 192.0.2.1",
			"a mtu:1400 192.0.2.1/25 192.0.2.2/25", nil},
		{"the same family is preferred",
			"iface t inet dhcp; mtu 1400; iface t inet6 auto; iface a inet6 inherits t; iface b inherits t",
			"a v6:auto IPv6.accept_ra=2 IPv6.autoconf=1 | b mtu:1400 dhcp4", nil},
		{"chains and the option form", "template t; mtu 1400; template u; inherit t; use dhcp; iface a; inherit u", "a mtu:1400 dhcp4", nil},
		{"a started ancestor is a link", "auto t; iface t; mtu 1400; iface a inherits t", "t auto mtu:1400 | a mtu:1400", nil},
		{"so is one that a link stands on", "iface t; mtu 1400; iface t.5 inherits t", "t mtu:1400 | t.5 vlan on:t mtu:1400", nil},
		{"defaults", "iface a; defaults; mtu 1400; iface b; iface c no-defaults; iface d; mtu 9000", "a | b mtu:1400 | c | d mtu:9000", nil},
		{"a shared fault is told once", "template t; mtu x; iface a inherits t; iface b inherits t", "a | b", []string{"2: error: mtu"}},
		{"unknown", "iface base; iface a inherits bsae", "base | a BROKEN", []string{`2: error: inherits "bsae": no stanza has that name; did you mean "base"?`}},
		{"cycle", "auto a; iface a inherits b; iface b inherits a", "a auto", []string{`3: error: inherits "a": that makes a cycle`}},
	})
}

func TestRefusals(t *testing.T) {
	for _, option := range []string{
		"ovs_type OVSBridge", "wpa-psk x", "wireless-essid x", "wifi-ssid x",
		"ppp-provider x", "provider x", "tunnel-mode vti", "vxlan-vnifilter yes",
		"batman-ifaces x", "use batman", "link-type ifb", "clag-id 1", "clagd-priority 1", "vrrp 1",
	} {
		expect(t, parse("auto a b\niface a\n"+option+"\niface b inet dhcp"), "a auto BROKEN | b auto dhcp4", "3: error: ")
		expect(t, parse("iface a\n"+option), "a BROKEN", "2: warning: ")
	}
	for _, kind := range []string{"inet ppp", "inet wvdial", "inet bootp", "inet ipv4ll", "can static", "ipx static"} {
		expect(t, parse("auto a\niface a "+kind+"\nendpoint x"), "a auto BROKEN", `2: error: "a": netup does not support the`)
	}
	run(t, []example{
		{"once for each link, and with no secret", "auto a; iface a; wpa-psk secret; wpa-ssid x", "a auto BROKEN", []string{`3: error: "wpa-psk": netup does not support Wi-Fi`}},
		{"started from above", "auto b; iface b; bridge-ports a; iface a; tunnel-mode vti", "b bridge [a] auto | a BROKEN", []string{"5: error: "}},
		{"the other stanza holds", "auto a; iface a inet dhcp; iface a inet ipv4ll", "a auto dhcp4", []string{"3: error: "}},
		{"allow-ovs", "allow-ovs a; iface a; ovs_type OVSBridge", "a BROKEN", []string{`1: error: "allow-ovs a": netup does not support Open vSwitch`}},
		{"mapping", "auto eth0; mapping eth*; script x; map y; iface home inet dhcp", "home dhcp4 | eth0 auto BROKEN", []string{`2: error: mapping "eth*"`}},
		{"idle mapping", "mapping hotplug; script grep", "", []string{`1: warning: mapping "hotplug"`}},
		{"vlan stanza", "auto b.5; vlan b.5", "b.5 vlan on:b auto BROKEN | b", []string{`2: error: "b.5": netup does not support ifupdown2's`}},
		{"Mako", "<%; x = 1; %>; %for v in x:; auto v${v}; iface v${v}; mtu 1; %endfor; iface a", "a", []string{`1: error: "<%"`, `4: error: "%for v in x:"`}},
		{"Mako name", "auto v${v}; iface v${v}; mtu 1", "", []string{"1: error: ", "2: warning: "}},
	})
}

func TestRename(t *testing.T) {
	c := parse("rename eth0=wan /en[!o]*/2=lan mac/02:AA:*=san\nrename x\nrename y=a/b")
	expect(t, c, "", `2: error: rename: "x" is not OLD=NEW`, `3: error: rename: "a/b" is not a link name`)
	pos := model.Pos{File: "/n/f", Line: 1}
	want := []model.Rename{
		{From: model.Match{Name: "eth0"}, To: "wan", Pos: pos},
		{From: model.Match{Name: "en[^o]*", Nth: 2}, To: "lan", Pos: pos},
		{From: model.Match{MAC: "02:aa:*"}, To: "san", Pos: pos},
	}
	if diff := cmp.Diff(want, c.Renames); diff != "" {
		t.Error(diff)
	}
}

func TestClasses(t *testing.T) {
	got := parse("allow-vm a\nauto a a\nallow-hotplug a\nno-scripts a\niface a").Links[0].Ifupdown.Classes
	if want := []string{"vm", "auto", "hotplug"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
