package config

import (
	"fmt"
	"strings"
	"testing"

	"github.com/netup/netup/internal/core/kind"
	"github.com/netup/netup/internal/core/model"
)

// planOf loads a file named f, with "; " for a line break.
func planOf(text, args string, initramfs bool) *kind.Plan {
	f := file{Path: "f", Text: raw(strings.ReplaceAll(text, "; ", "\n"))}
	return (&Sources{path: "f", files: []file{f}, cmdline: args, initramfs: initramfs}).Plan()
}

// outline has a word for each link but lo: its name, what it stands on and its addressing, then "!" if it is broken.
func outline(plan *kind.Plan) string {
	var words []string
	for _, l := range plan.Links {
		word := l.Name
		if l.Kind != "" {
			word += fmt.Sprintf("(%s)", strings.Join(l.Lower(), ","))
		}
		if l.DHCP4 {
			word += "=dhcp"
		}
		for _, a := range l.Addresses {
			word += "=" + a.Prefix.String()
		}
		if l.Broken {
			word += "!"
		}
		if word != model.Loopback {
			words = append(words, word)
		}
	}
	return strings.Join(words, " ")
}

func expect(t *testing.T, plan *kind.Plan, links string, problems ...string) {
	t.Helper()
	checkInvariants(t, plan)
	if got := outline(plan); got != links {
		t.Errorf("links:\ngot  %s\nwant %s", got, links)
	}
	if len(plan.Problems) != len(problems) {
		t.Fatalf("problems:\ngot  %q\nwant %q", plan.Problems, problems)
	}
	for i, p := range plan.Problems {
		if !strings.Contains(p.String(), problems[i]) {
			t.Errorf("problem:\ngot  %s\nwant %s", p, problems[i])
		}
	}
}

func TestEveryNICIsTheLastResort(t *testing.T) {
	expect(t, planOf("", "quiet", false), "*=dhcp")
	expect(t, planOf("auto lo; iface lo inet loopback", "rd.neednet", false), "*=dhcp")
	expect(t, planOf("iface a inet manual", "", false), "a")
	expect(t, planOf("", "ip=off", false), "*")
	expect(t, planOf("", "ip=ibft", false), "")
	expect(t, planOf("auto a; iface a; address 10.0.0.300/8", "", false), "a! *=dhcp", "f:3: error")
	expect(t, planOf("auto a b; iface a; address 10.0.0.300/8; iface b inet dhcp", "", false), "a! b=dhcp", "f:3: error")
	expect(t, planOf("", "ip=a:rarp", false), "*=dhcp", "rarp")
	expect(t, planOf("auto b; iface b inet dhcp", "ip=a:rarp", false), "b=dhcp", "rarp")
}

func TestTwoMasters(t *testing.T) {
	expect(t, planOf("auto b c; iface b inet dhcp; mtu 1500; bond-slaves x y; iface c; bridge-ports z; bridge-ports y", "", false),
		"b(x,y)=dhcp c(z) x y z", "f:7: error: y has two masters: c here, and b at f:4, which keeps it")
	expect(t, planOf("iface old; bridge-ports x; auto x; iface x; bond-master b; iface b inet dhcp", "", false),
		"old() x b(x)=dhcp", "f:2: error: x has two masters: old here, and b at f:5")
	expect(t, planOf("", "bond=b:x bridge=c:x", false), "x b(x)=dhcp c()=dhcp", "x has two masters")
}

func TestCycles(t *testing.T) {
	const good = "auto g; iface g inet dhcp; "
	expect(t, planOf(good+"iface b; bridge-ports x b.5; iface top; bond-slaves b", "", false), "g=dhcp b(x)! top(b) x b.5()!",
		"f:4: error: a cycle: b stands on b.5 (f:4), b.5 stands on b (f:4)")
	expect(t, planOf(good+"iface b; bond-master b", "", false), "g=dhcp b()!", "f:4: error: a cycle: b stands on b (f:4)")
	expect(t, planOf(good+"iface vlan1; vlan-raw-device vlan2; iface vlan2; vlan-raw-device vlan1", "", false), "g=dhcp vlan1()! vlan2()!",
		"vlan1 stands on vlan2 (f:4), vlan2 stands on vlan1 (f:6)")
	expect(t, planOf(good+"iface b; bridge-ports x.1 x.2", "", false), "g=dhcp b(x.1,x.2) x.1(x) x.2(x) x")
}

func TestAllFaultsAreListedInOrder(t *testing.T) {
	plan := planOf("auto a c; iface b; bond-mode 9; iface a inet dhcp; mtu x; iface c.5000; iface c inet dchp", "nameserver=x", false)
	expect(t, plan, "b()! a=dhcp c.5000(c)! c=dhcp", "f:3: error", "f:5: error", "f:6: error", "f:7: error", `"nameserver=x"`)
}

func TestOneAddressOnTwoLinks(t *testing.T) {
	const addresses = "; address 10.0.0.1/8; address fe80::1/64"
	expect(t, planOf("iface a"+addresses+"; iface b"+addresses, "", false), "a=10.0.0.1/8=fe80::1/64 b=10.0.0.1/8=fe80::1/64",
		"f:5: warning: 10.0.0.1 is an address of b here, and of a at f:2")
}

func TestMerging(t *testing.T) {
	const (
		static = "auto x; iface x; address 10.0.0.1/8"
		bond   = "auto b; iface b; address 10.0.0.1/8; bond-slaves x y"
	)
	for _, c := range []struct{ name, file, args, booted, initramfs string }{
		{"both address a link", static, "ip=x:dhcp", "x=10.0.0.1/8", "x=dhcp"},
		{"a member in the file", bond, "ip=x:dhcp", "b(x,y)=10.0.0.1/8 x y", "b(y)=10.0.0.1/8 x=dhcp y"},
		{"a member in the arguments", static, "bond=b:x,y", "x=10.0.0.1/8 y b(y)=dhcp", "x y b(x,y)=dhcp"},
		{"two masters", bond, "bridge=c:x", "b(x,y)=10.0.0.1/8 x y c()=dhcp", "b(y)=10.0.0.1/8 x y c(x)=dhcp"},
		{"both build it", bond, "bond=b:x", "b(x,y)=10.0.0.1/8 x y", "b(x)=dhcp x y"},
		{"only the file builds it", bond, "ip=b:dhcp", "b(x,y)=10.0.0.1/8 x y", "b(x,y)=dhcp x y"},
	} {
		t.Run(c.name, func(t *testing.T) {
			expect(t, planOf(c.file, c.args, false), c.booted, "the file wins on a booted system")
			expect(t, planOf(c.file, c.args, true), c.initramfs, "the kernel arguments win in the initramfs")
		})
	}
	expect(t, planOf(static, "ip=y:dhcp ip=dhcp", false), "x=10.0.0.1/8 y=dhcp *=dhcp")
	expect(t, planOf("auto x; iface x; address 10.0.0.300", "ip=x:dhcp", false), "x=dhcp", "its stanza cannot be used", "f:3: error")
}

func TestAStanzaWithNoAddressStillTunesTheLink(t *testing.T) {
	plan := planOf("iface x inet manual; mtu 9000; up true", "ip=x:dhcp", false)
	expect(t, plan, "x=dhcp")
	if x := plan.Links[1]; x.MTU != 9000 || len(x.Ifupdown.Stanzas) != 1 || x.Start != model.Auto {
		t.Errorf("got %+v", x)
	}
}

func TestAStanzaRoutesALinkThatTheArgumentsAddress(t *testing.T) {
	const file = "iface x inet manual; route 10.0.0.0/8 via 192.0.2.1; rule table 7; lease-ignore dns"
	plan := planOf(file, "ip=x:dhcp ip=::192.0.2.9:::x:dhcp", false)
	expect(t, plan, "x=dhcp")
	x := plan.Links[1]
	const want = "[0.0.0.0/0 via 192.0.2.9] [10.0.0.0/8 via 192.0.2.1] [priority 32765 from 0.0.0.0/0 table 7] [dns]"
	if got := fmt.Sprint(x.Gateways, x.Routes, x.Rules, x.Leases[model.IPv4].Ignored()); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	expect(t, planOf(file, "", false), "x", "f:1: warning: the lease options of x have no effect on IPv4")
}

func TestTableNamesAreStoredWithTheSources(t *testing.T) {
	const names = "/etc/iproute2/rt_tables"
	s := &Sources{
		path:     "f",
		files:    []file{{Path: "f", Text: "iface x\nrule table isp"}, {Path: names, Text: "7 isp"}},
		listings: []listing{{names, []raw{names}}},
	}
	plan := s.Plan()
	if expect(t, plan, "x"); plan.Links[1].Rules[0].Table != 7 {
		t.Errorf("got %v", plan.Links[1].Rules)
	}
}
