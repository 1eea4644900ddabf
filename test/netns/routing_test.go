package netns_test

import (
	"fmt"
	"net/netip"
	"strings"
	"testing"

	"github.com/netup/netup/test/internal/lab"
)

const sourceRouting = `auto eth0 eth1
iface eth0 inet static
 address 192.0.2.10/24
 gateway 192.0.2.1
 route 192.0.2.0/24 table 100
 route default via 192.0.2.1 table 100
 rule from 192.0.2.10 table 100
iface eth1 inet dhcp
 route 198.51.100.0/24 table 200
 route default via 198.51.100.1 table 200
 rule from 198.51.100.0/24 table 200
`

// leaseOnly starts a server that has just that address to give.
func leaseOnly(n *lab.Network, address string, args ...string) *lab.Process {
	return n.Dnsmasq(append(args, "--dhcp-authoritative", fmt.Sprintf("--dhcp-range=%s,%[1]s,1h", address))...)
}

func TestSourceRoutingAnswersOnBothUplinks(t *testing.T) {
	a, m := start(t)
	b := lab.NewNetwork(t, lab.SubnetB)
	server := leaseOnly(b, "198.51.100.100")
	ports := []*lab.Port{a.Plug(m, "eth0"), b.Plug(m, "eth1")}
	m.Configure(sourceRouting)
	// The caller is beyond the gateway, so the main table would send every answer to the first network.
	answers := func(n *lab.Network, address string) bool {
		return n.Try("ping", "-c1", "-W1", "-I", lab.Server4.Addr().String(), address).Code == 0
	}
	onBoth := func(when, leased string) {
		t.Helper()
		lab.Eventually(t, "answers on both uplinks "+when, func() bool { return answers(a, "192.0.2.10") && answers(b, leased) })
	}
	netup := m.StartNetup()
	netup.WaitOnline()
	onBoth("at first", "198.51.100.100")

	server.Stop()
	leaseOnly(b, "198.51.100.101")
	wantText(t, "the renewal", m.Run("netup", "renew", "eth1"), "eth1: leased 198.51.100.101/24")
	onBoth("with a new lease", "198.51.100.101")

	for _, port := range ports {
		port.SetCarrier(false)
	}
	waitOnline(m, false)
	for _, port := range ports {
		port.SetCarrier(true)
	}
	onBoth("after a flap", "198.51.100.101")

	netup.Kill()
	m.StartNetup().WaitOnline()
	onBoth("after a restart", "198.51.100.101")

	m.Configure(strings.Replace(sourceRouting, " rule from 198.51.100.0/24 table 200\n", "", 1))
	m.Run("netup", "reload")
	if answers(b, "198.51.100.101") {
		t.Error("the second uplink answers without its rule too, so this test proves nothing")
	}
}

func TestALeasesTableGetsTheRouterThatAnswers(t *testing.T) {
	network, m := start(t)
	network.Dnsmasq("--dhcp-option=3,192.0.2.77,192.0.2.1")
	network.Plug(m, "eth0")
	m.Configure(dhcpConfig + " lease-table 200\n rule table 200\n")
	m.StartNetup().WaitOnline()
	wantText(t, "the table", m.Run("ip", "route", "show", "table", "200"), "default via 192.0.2.1 ")
}

func TestRenewSaysWhyItFailed(t *testing.T) {
	network, m := start(t)
	server := network.Dnsmasq()
	network.Plug(m, "eth0")
	m.Configure(dhcpConfig + "iface eth1 inet dhcp\n")
	m.StartNetup().WaitOnline()
	before := m.Status().Links["eth0"].Lease
	wantText(t, "the renewal", m.Run("netup", "renew", "eth0"), fmt.Sprintf("eth0: leased %s for ", before.Address))
	if after := m.Status().Links["eth0"].Lease; after.Expires <= before.Expires {
		t.Errorf("the lease still ends at %v", after.Expires)
	}
	server.Stop()
	for link, why := range map[string]string{"eth0": "no DHCP server has renewed", "eth1": "it is down", "eth9": "no such link", "lo": "runs no DHCP"} {
		result := m.Netup("renew", link)
		wantCode(t, result, 1)
		wantText(t, "the error", result.Stderr, link+": ", why)
	}
	waitAddresses(t, m, before.Address.String())
}

// leaseEffects returns what the leases have brought, in the words of lease-ignore, and then in table 200.
func leaseEffects(m *lab.Machine, family string, dns netip.Addr, mtu func() string) string {
	var found []string
	add := func(word string, there bool) {
		if there {
			found = append(found, word)
		}
	}
	for _, table := range []string{"main", "200"} {
		routes := m.Try("ip", family, "route", "show", "table", table).Stdout
		suffix := strings.TrimPrefix(table, "main")
		add("gateway"+suffix, strings.Contains(routes, "default via"))
		add("routes"+suffix, strings.Contains(routes, "10.1.0.0/16 via") || strings.Contains(routes, "2001:db8:1::/48 via"))
		add("subnet"+suffix, table != "main" && (strings.Contains(routes, "192.0.2.0/24 dev") || strings.Contains(routes, "2001:db8:a::/64 dev")))
	}
	add("dns", strings.Contains(m.ReadFile("/etc/resolv.conf"), dns.String()))
	add("mtu", mtu() == "1400\n")
	return strings.Join(found, " ")
}

func TestWhatIsTakenOfALease(t *testing.T) {
	t.Parallel()
	for family, f := range map[string]struct {
		stanza, mtuFile string
		dns             netip.Addr
		serve           func(*lab.Network)
	}{
		"-4": {dhcpConfig, "/sys/class/net/eth0/mtu", lab.DNS4, func(n *lab.Network) {
			n.Dnsmasq("--dhcp-option=26,1400", "--dhcp-option=121,10.1.0.0/16,192.0.2.1,0.0.0.0/0,192.0.2.1")
		}},
		"-6": {"auto eth0\niface eth0 inet6 auto\n", "/proc/sys/net/ipv6/conf/eth0/mtu", lab.DNS6, func(n *lab.Network) {
			n.Radvd("AdvLinkMTU 1400; route 2001:db8:1::/48 {};", prefixA, rdnss)
		}},
	} {
		t.Run(family, func(t *testing.T) {
			network, m := start(t)
			f.serve(network)
			network.Plug(m, "eth0")
			want := func(effects string) {
				t.Helper()
				lab.Eventually(t, "these effects: "+effects, func() bool {
					return leaseEffects(m, family, f.dns, func() string { return m.ReadFile(f.mtuFile) }) == effects
				})
			}
			m.Configure(f.stanza + " lease-ignore gateway routes dns mtu\n")
			m.Probe = func() error { return nil } // there is no way out
			netup := m.StartNetup()
			netup.WaitOnline()
			if s := m.Status(); s.Degraded {
				t.Errorf("netup has waited for a default route: %v", s.Reasons)
			}
			want("")
			for _, c := range []struct{ options, effects string }{
				{"", "gateway routes dns mtu"},
				{"lease-ignore gateway mtu", "routes dns"},
				{"lease-ignore routes dns", "gateway mtu"},
				{"lease-table 200", "gateway200 routes200 subnet200 dns mtu"},
			} {
				m.Configure(f.stanza + " " + c.options + "\n")
				m.Run("netup", "reload")
				want(c.effects)
			}
			netup.Stop()
			m.Configure(f.stanza + " lease-table 200\n lease-ignore routes\n")
			m.StartNetup().WaitOnline()
			want("gateway200 subnet200 dns mtu")
		})
	}
}
