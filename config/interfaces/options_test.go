package interfaces

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/kinds"
)

func TestLinkOptions(t *testing.T) {
	run(t, []example{
		{"the last value wins", "iface a; mtu 1400; iface a; mtu 9000; mtu 9000", "a mtu:9000", []string{`4: warning: mtu "9000" replaces "1400" from /n/f:2`}},
		{"a bad value replaces nothing", "iface a; mtu 1400; mtu x", "a mtu:1400", []string{"3: error: "}},
		{"inet6 lowers only its own MTU", "iface a inet6 manual; mtu 1492; iface a inet manual; mtu 9000", "a mtu:9000 IPv6.mtu=1492", nil},
		{"inet6 raises the link's", "iface a inet6 manual; mtu 9000", "a mtu:9000", nil},
		{"MACs", "iface a; hwaddress ether 02:AB:00:00:00:01; iface b; hw-mac-address random", "a 02:ab:00:00:00:01 | b random", nil},
		{"multicast MAC", "iface a; hwaddress 01:00:00:00:00:01", "a", []string{"2: warning: "}},
		{"the rest", `iface a; description "to the core"; link-down yes; netup-required forever; iface b; netup-required no; iface c; netup_required on`,
			`a need:forever down "to the core" | b need:no | c need:yes`, nil},
		{"sysctls", "iface a; forward-ipv4 yes; ip6-forward off; ip-proxy-arp 1; ip-rp-filter 2; privext 2; ipv6-dad-transmits 3",
			"a IPv4.forwarding=1 IPv6.forwarding=0 IPv4.proxy_arp=1 IPv4.rp_filter=2 IPv6.use_tempaddr=2 IPv6.dad_transmits=3", nil},
		{"executors", "iface a; use link ipv6-ra; use dchp", "a IPv6.accept_ra=1", []string{`3: warning: use "dchp" has no effect: netup has no such executor; did you mean "dhcp"?`}},
		{"DNS on lo", "iface lo inet loopback; dns-nameserver 10.0.0.1; dns-nameservers ::1 10.0.0.1; dns-domain a; dns-search b a", "lo dns{[10.0.0.1 ::1] [a b]}", nil},
	})
}

func TestIPv6Methods(t *testing.T) {
	const static = "iface a inet6 static; gateway fe80::1; "
	run(t, []example{
		{"static", "iface a inet6 static", "a IPv6.autoconf=0", nil},
		{"static with a gateway", static, "a gw:fe80::1 IPv6.autoconf=0 IPv6.accept_ra=0", nil},
		{"options say otherwise", "iface a; accept_ra 2; " + static + "autoconf 1", "a gw:fe80::1 IPv6.autoconf=1 IPv6.accept_ra=2", nil},
		{"static, then auto", static + "iface a inet6 auto", "a v6:auto gw:fe80::1 IPv6.autoconf=1 IPv6.accept_ra=2", nil},
		{"auto, then static", "iface a inet6 auto; " + static, "a v6:auto gw:fe80::1 IPv6.accept_ra=2 IPv6.autoconf=1", nil},
		{"stateless", "iface a inet6 auto; dhcp 1", "a v6:stateless IPv6.accept_ra=2 IPv6.autoconf=1", nil},
		{"dhcp", "iface a inet6 dhcp", "a v6:dhcp IPv6.accept_ra=1", nil},
	})
}

func TestDHCPOptions(t *testing.T) {
	for options, want := range map[string]model.DHCPOptions{
		`hostname "web1"; vendor acme 2; leasetime 60; metric 7`: {Hostname: "web1", VendorClass: "acme 2", LeaseTime: time.Minute, Metric: new(uint32(7))},
		"dhcp-hostname a; dhcp-vendor b; dhcp-leasetime 1":       {Hostname: "a", VendorClass: "b", LeaseTime: time.Second},
		"hostname $(hostname)":                                   {},
		"client no":                                              {NoClientID: true},
		"client web1":                                            {ClientID: []byte("\x00web1")},
		"client cafe":                                            {ClientID: []byte("\x00cafe")},
		"dhcp-client-id 01:ab":                                   {ClientID: []byte{1, 0xab}},
	} {
		got := parse("iface a inet dhcp\n" + strings.ReplaceAll(options, "; ", "\n")).Links[0].DHCP()
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%s:\n%s", options, diff)
		}
	}
}

func TestEveryOptionIsDocumented(t *testing.T) {
	page, err := os.ReadFile("../../docs/interfaces.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, name := range newGrammar(kinds.All()).names() {
		if !strings.Contains(string(page), "`"+name+"`") && !strings.Contains(string(page), "`"+name+" ") {
			t.Errorf("docs/interfaces.md lacks %s", name)
		}
	}
}
