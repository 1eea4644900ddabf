package tunnels_test

import (
	"fmt"
	"net/netip"
	"strings"
	"testing"

	"github.com/netup/netup/client"
	"github.com/netup/netup/internal/core/kind"
	"github.com/netup/netup/internal/kinds/tunnel"
	"github.com/netup/netup/internal/kinds/wireguard"
	"github.com/netup/netup/test/internal/lab"
)

const (
	near4, far4 = "|tunnel-local 192.0.2.10|tunnel-remote 192.0.2.1", " local 192.0.2.1 remote 192.0.2.10"
	near6, far6 = "|tunnel-local 2001:db8:a::10|tunnel-remote 2001:db8:a::1", " local 2001:db8:a::1 remote 2001:db8:a::10"
)

// everyKind has each option at least once. The tunnel in place N has the host 2 of the Nth inner subnets.
var everyKind = []struct {
	// stanza follows "iface", far follows "ip link add NAME type", and shown is what "ip -d link" must print.
	stanza, far, shown string
	inner6             bool
}{
	{"gre0|tunnel-mode gre|tunnel-ttl 33|tunnel-tos 16|tunnel-ikey 7|tunnel-okey 0.0.0.8|tunnel-fwmark 0x20|tunnel-dev eth0" + near4,
		"gre ikey 8 okey 7" + far4, "mtu 1472|gre remote 192.0.2.1 local 192.0.2.10 dev eth0 ttl 33 tos 0x10 ikey 0.0.0.7 okey 0.0.0.8|fwmark 0x20", false},
	{"ng|gre-local 192.0.2.10|gre-remote 192.0.2.1|gre-key 9|gre-flags nopmtudisc ignore-df csum seq",
		"gre key 9 csum seq" + far4, "mtu 1464|ttl inherit|nopmtudisc|ignore-df|iseq oseq icsum ocsum", false},
	{"tap|tunnel-mode gretap|tunnel-local-dev eth0|tunnel-remote 192.0.2.1|tunnel-tos inherit", "gretap" + far4, "mtu 1462|gretap remote 192.0.2.1 local 192.0.2.10 ttl|tos inherit", false},
	{"classic inet tunnel|mode ipip|local 192.0.2.10|endpoint 192.0.2.1|ttl 64|mtu 1400", "ipip" + far4, "mtu 1400|ipip |ttl 64", false},
	{"he inet6 v4tunnel|endpoint 192.0.2.1|local 192.0.2.10|ttl 255", "sit" + far4, "mtu 1480|sit ip6ip remote 192.0.2.1 local 192.0.2.10 ttl 255", true},
	{"g6|tunnel-mode ip6gre|tunnel-key 5|tunnel-hoplimit 40|tunnel-flowlabel 0x123|tunnel-tos 32" + near6,
		"ip6gre key 5" + far6, "mtu 1444|hoplimit 40 encaplimit 4 tclass 0x20 flowlabel 0x00123", false},
	{"tap6|tunnel-mode ip6gretap|tunnel-dev eth0" + near6, "ip6gretap" + far6, "mtu 1434|ip6gretap remote 2001:db8:a::1 local 2001:db8:a::10 dev eth0 hoplimit 64", true},
	{"t6 inet6 tunnel|mode ip6ip6|encaplimit none|tunnel-flowlabel inherit|tos inherit" + near6,
		"ip6tnl mode ip6ip6" + far6, "mtu 1460|ip6tnl ip6ip6|encaplimit none tclass inherit flowlabel inherit", true},
	{"udp|tunnel-mode gre|tunnel-key 11|tunnel-encap fou|tunnel-encap-dport 5555|tunnel-encap-sport 5556|pre-up ip fou add port 5555 ipproto 47" + near4,
		"gre key 11 encap fou encap-sport auto encap-dport 5555" + far4, "mtu 1464|encap fou encap-sport 5556 encap-dport 5555", false},
	{"one|gre-mode gre|gre-dev eth0|gre-ttl 9|tunnel-local 192.0.2.10|tunnel-endpoint 192.0.2.1|key 12|tunnel-icsum yes|tunnel-oseq yes|dstaddr 198.51.100.37",
		"gre key 12 ocsum iseq" + far4, "dev eth0 ttl 9|okey 0.0.0.12 oseq icsum addrgenmode", false},
	{"two|tunnel-mode gre|tunnel-physdev eth0|key 13|tunnel-ocsum yes|tunnel-iseq yes|tunnel-pmtudisc no|tunnel-ignore-df yes" + near4,
		"gre key 13 icsum oseq" + far4, "dev eth0|nopmtudisc|ignore-df|okey 0.0.0.13 iseq ocsum addrgenmode", false},
	{"three|tunnel-mode ip6gre|key 14|tunnel-csum yes|tunnel-seq yes|tunnel-encaplimit 2" + near6,
		"ip6gre key 14 csum seq" + far6, "encaplimit 2|iseq oseq icsum ocsum", false},
}

func TestEveryOptionIsTried(t *testing.T) {
	tried := oneHost
	for _, c := range everyKind {
		tried += strings.ReplaceAll(c.stanza, "|", "\n ") + "\n"
	}
	tried += fullTunnelStanzas
	for _, k := range append(tunnel.Kinds(), wireguard.Kind) {
		for _, name := range k.(kind.Ifupdown).Dialect().Options() {
			if !strings.Contains(tried, "\n "+name+" ") {
				t.Errorf("no test has %s", name)
			}
		}
	}
}

func inner(place, host int, v6 bool) netip.Prefix {
	if v6 {
		return netip.MustParsePrefix(fmt.Sprintf("2001:db8:%d::%d/64", 100+place, host))
	}
	return netip.MustParsePrefix(fmt.Sprintf("198.51.100.%d/30", 4*place+host))
}

func nameOf(stanza string) string {
	return strings.FieldsFunc(stanza, func(r rune) bool { return r == ' ' || r == '|' })[0]
}

// makeFarEnds gives the network the other end of each tunnel, with a listener on port 8.
//
// Those for IPv4 have IPv6 off, and so send nothing while the machine is missing. A gretap's multicast reports
// would meet "host unreachable". For 30 s the kernel passes each such error on to a later packet in the tunnel,
// and for a SYN-ACK that ends the half-open connection, so that the machine's ACK gets a reset.
func makeFarEnds(network *lab.Network) {
	create, silence, setUp := "fou add port 5555 ipproto 47\n", "", ""
	for i, c := range everyKind {
		create += fmt.Sprintf("link add far%d type %s\n", i, c.far)
		if !c.inner6 {
			silence += fmt.Sprintf("echo 1 >/proc/sys/net/ipv6/conf/far%d/disable_ipv6; ", i)
		}
		setUp += fmt.Sprintf("link set far%d up\naddress add %s dev far%[1]d nodad\n", i, inner(i, 1, c.inner6))
	}
	network.WriteFile("/create", create)
	network.WriteFile("/up", setUp)
	network.Sh("modprobe fou; ip -batch /create; " + silence + "ip -batch /up")
	for i, c := range everyKind {
		network.Listen(netip.AddrPortFrom(inner(i, 1, c.inner6).Addr(), 8).String())
	}
}

func TestEveryKindCarriesTraffic(t *testing.T) {
	network, m := start(t)
	makeFarEnds(network)
	file := underlay
	for i, c := range everyKind {
		file += fmt.Sprintf("auto %s\niface %s\n address %s\n", nameOf(c.stanza), strings.ReplaceAll(c.stanza, "|", "\n "), inner(i, 2, c.inner6))
	}
	m.Configure(file)
	m.Probe = func() error { return nil }
	daemon := m.StartNetup()
	waitReason(m, "gre0", "not-present")
	network.Plug(m, "eth0")
	daemon.WaitOnline()

	indexes := func() (all []int) {
		for _, c := range everyKind {
			all = append(all, m.Link(nameOf(c.stanza)).Attrs().Index)
		}
		return all
	}
	shown := m.Run("ip", "-d", "-o", "link")
	for i, c := range everyKind {
		_, line, _ := strings.Cut(shown, ": "+nameOf(c.stanza)+"@")
		line, _, _ = strings.Cut(line, "\n")
		wantText(t, line, strings.Split(c.shown, "|")...)
		if err := m.Connect(netip.AddrPortFrom(inner(i, 1, c.inner6).Addr(), 8)); err != nil {
			t.Errorf("%s: %v", nameOf(c.stanza), err)
		}
	}
	wantText(t, shown, ": fb-gre0@")
	wantText(t, m.Run("ip", "address", "show", "one"), "peer 198.51.100.37/32")

	// Only a change of the TTL is left to do, also for a new daemon, and it makes nothing again.
	before := fmt.Sprint(indexes())
	daemon.Kill()
	daemon = m.StartNetup()
	daemon.WaitOnline()
	m.Configure(strings.NewReplacer("tunnel-ttl 33", "tunnel-ttl 34", " ttl 255\n", "", "hoplimit 40", "hoplimit 41").Replace(file))
	steps := netup(t, m, "reload", "--dry-run")
	wantText(t, steps, "gre0: set tunnel-ttl 34", "he: set tunnel-ttl inherit", "g6: set tunnel-hoplimit 41")
	if strings.Count(steps, "\n") != 4 {
		t.Errorf("the dry run has more than three steps and its last line:\n%s", steps)
	}
	netup(t, m, "reload")
	wantText(t, m.Run("ip", "-d", "-o", "link"), "ttl 34 tos 0x10", "sit ip6ip remote 192.0.2.1 local 192.0.2.10 ttl inherit", "hoplimit 41")
	if after := fmt.Sprint(indexes()); after != before {
		t.Errorf("the links were %s, and are %s", before, after)
	}

	// A wrong key is taken back, and a link that something removes is made again.
	m.Configure(strings.Replace(file, "gre-key 9", "gre-key 10", 1))
	m.Netup("reload", "--revert-after=1s") // It fails on a guest that is too slow to finish in that time.
	daemon.WaitOutput("was not confirmed in time")
	m.Run("ip", "link", "del", "tap")
	for _, i := range []int{1, 2} {
		lab.Eventually(t, "traffic", func() bool { return m.FirstSYN(netip.AddrPortFrom(inner(i, 1, false).Addr(), 8)) == nil })
	}
	m.WaitStatus("all to be well", func(s client.Status) bool { return s.Online && len(s.Reasons) == 0 })
}
