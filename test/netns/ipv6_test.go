package netns_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/netup/netup/client"
	"github.com/netup/netup/test/internal/lab"
)

const static6Config = "auto eth0\niface eth0 inet6 static\n address 2001:db8:a::10/64\n gateway 2001:db8:a::1\n"

// insistent follows static6Config where another host has the address. The kernel's one probe may leave before the switch port forwards.
const insistent = " dad-transmits 10\n"

func bothFamilies(m *lab.Machine) {
	m.Probe = func() error { return errors.Join(m.Connect(lab.Server4), m.Connect(lab.Server6)) }
}

func TestSLAAC(t *testing.T) {
	for name, c := range map[string]struct{ file, cmdline string }{
		"nothing configured": {},
		"file":               {file: "auto eth0\niface eth0 inet6 auto\n"},
		"kernel arguments":   {cmdline: "ip=eth0:auto6"},
	} {
		t.Run(name, func(t *testing.T) {
			network, m := start(t)
			// It advertises only when solicited.
			network.Radvd("UnicastOnly on; prefix 2001:db8:a::/64 {}; RDNSS 2001:db8:ffff::53 {}; DNSSL example.test {};")
			network.Plug(m, "eth0")
			m.Configure(c.file)
			m.SetCmdline(c.cmdline)
			fetches(m, lab.Server6)
			m.StartNetup().WaitOnline()
			wantText(t, "resolv.conf", m.ReadFile("/etc/resolv.conf"), "search example.test\n")
			if m.Status().Degraded {
				t.Error("degraded, though nothing asked for IPv4")
			}
		})
	}
}

func TestSLAACUnderOtherSettings(t *testing.T) {
	for name, prepare := range map[string]string{
		"forwarding":          "sysctl net.ipv6.conf.all.forwarding=1",
		"temporary addresses": "sysctl net.ipv6.conf.eth0.use_tempaddr=2",
		"random link-local":   "sysctl net.ipv6.conf.eth0.addr_gen_mode=3",
		"no advertisements":   "sysctl net.ipv6.conf.eth0.accept_ra=0",
		"link just set up":    "ip link set eth0 up",
	} {
		t.Run(name, func(t *testing.T) {
			network, m := start(t)
			network.Radvd()
			network.Plug(m, "eth0")
			m.Configure("auto eth0\niface eth0 inet6 auto\n")
			m.Sh(prepare)
			fetches(m, lab.Server6)
			m.StartNetup().WaitOnline()
		})
	}
}

func TestPrefixWithoutADefaultRouter(t *testing.T) {
	network, m := start(t)
	network.Radvd("AdvDefaultLifetime 0; prefix 2001:db8:a::/64 {};")
	network.Plug(m, "eth0")
	netup := m.StartNetup()
	lab.Eventually(t, "an address", func() bool { return len(m.Addresses("eth0")) > 0 })
	netup.StaysOffline(6 * time.Second)
}

func TestSLAACBehindABlockedPort(t *testing.T) {
	network, m := start(t)
	network.Radvd("UnicastOnly on; prefix 2001:db8:a::/64 {};")
	port := network.Plug(m, "eth0", lab.Blocked)
	probeOverIPv6(m)
	netup := m.StartNetup("--cmdline", "ip=eth0:auto6")
	netup.StaysOffline(5 * time.Second)
	port.Open()
	netup.WaitOnline()
}

func TestRouterWithdrawsItself(t *testing.T) {
	network, m := start(t)
	radvd := network.Radvd("prefix 2001:db8:a::/64 {}; RDNSS 2001:db8:ffff::54 {};")
	network.Plug(m, "eth0")
	probeOverIPv6(m)
	m.StartNetup().WaitOnline()
	waitNameservers(t, m, "2001:db8:ffff::54")

	// Its last advertisement has lifetimes of zero.
	radvd.Stop()
	waitOnline(m, false)
	network.Radvd()
	waitOnline(m, true)
	waitNameservers(t, m, lab.DNS6.String())
}

func TestLinkLocalNameServerGetsItsZone(t *testing.T) {
	network, m := start(t)
	network.Radvd("prefix 2001:db8:a::/64 {}; RDNSS fe80::53 {};")
	network.Plug(m, "eth0")
	probeOverIPv6(m)
	m.StartNetup("--cmdline", "ip=eth0:auto6").WaitOnline()
	waitNameservers(t, m, "fe80::53%eth0")
}

func TestStaticIPv6(t *testing.T) {
	network, m := start(t)
	network.Radvd()
	port := network.Plug(m, "eth0", lab.Blocked)
	m.Configure(static6Config)
	probeOverIPv6(m)
	netup := m.StartNetup()
	netup.StaysOffline(3 * time.Second)
	port.Open()
	netup.WaitOnline()
	waitAddresses(t, m, "2001:db8:a::10/64")
}

func TestFailedDADIsAReason(t *testing.T) {
	network, m := start(t)
	network.Sh("ip address add 2001:db8:a::10/64 dev br0")
	network.Plug(m, "eth0")
	m.Configure(static6Config + insistent)
	m.Probe = func() error { return nil }
	m.StartNetup()
	status := waitReason(m, "eth0", "duplicate", "in use", "DAD", "another host")
	if status.Online || status.Links["eth0"].State == client.StateUsable {
		t.Errorf("usable with an address that another host has: %+v", status)
	}
}

func TestIPv6Disabled(t *testing.T) {
	network, m := start(t)
	network.Dnsmasq()
	network.Radvd()
	m.Sysctl("net/ipv6/conf/all/disable_ipv6", "1")
	network.Plug(m, "eth0")
	fetches(m, lab.Server4)
	m.StartNetup().WaitOnline()
	if status := m.Status(); status.Degraded || len(status.Problems) > 0 {
		t.Errorf("status: %+v", status)
	}
	if got := m.Sh("ip -6 address"); got != "" {
		t.Errorf("IPv6 was turned on:\n%s", got)
	}
	waitNameservers(t, m, lab.DNS4.String())
}

func TestIPv4GetsAMomentWhenIPv6IsFirst(t *testing.T) {
	network, m := start(t)
	network.Radvd()
	network.Dnsmasq("--dhcp-reply-delay=1")
	network.Plug(m, "eth0")
	bothFamilies(m)
	m.StartNetup().WaitOnline()
}

func TestBothFamiliesAskedFor(t *testing.T) {
	network, m := start(t)
	network.Dnsmasq()
	network.Plug(m, "eth0")
	m.Configure(dhcpConfig + "iface eth0 inet6 auto\n")
	bothFamilies(m)
	netup := m.StartNetup()
	lab.Eventually(t, "the IPv4 route", func() bool { return strings.Contains(m.Routes(), "default via 192.0.2.1") })
	netup.StaysOffline(2 * time.Second)
	network.Radvd()
	netup.WaitOnline()
}

// Duplicate detection never ends here, so only an optimistic address can bring the machine online.
func TestAStaticAddressWorksAsSoonAsCarrierComes(t *testing.T) {
	t.Parallel()
	a, m := lab.NewNetwork(t, lab.SubnetA), lab.NewMachine(t)
	port := a.Plug(m, "eth0", lab.NoCarrier)
	m.Sysctl("net/ipv6/conf/eth0/dad_transmits", "1000")
	m.Configure(static6Config)
	m.Probe = func() error { return m.FirstSYN(lab.Server6) }
	d := m.StartNetup()
	m.WaitStatus("the address", func(s client.Status) bool { return len(s.Links["eth0"].Addresses) > 0 })
	port.SetCarrier(true)
	d.WaitOnline()
}

func TestAHooksRouteKeepsItsSourceWhenCarrierComes(t *testing.T) {
	t.Parallel()
	a, m := lab.NewNetwork(t, lab.SubnetA), lab.NewMachine(t)
	port := a.Plug(m, "eth0", lab.NoCarrier)
	m.Configure(static6Config + " up ip route add 2001:db8:f::/64 via 2001:db8:a::1 src 2001:db8:a::10\n")
	m.Probe = func() error { return m.FirstSYN(lab.Server6) }
	d := m.StartNetup()
	hasSource := func() bool { return strings.Contains(m.Run("ip", "-6", "route"), "src 2001:db8:a::10") }
	lab.Eventually(t, "the hook's route", hasSource)
	port.SetCarrier(true)
	if d.WaitOnline(); !hasSource() {
		t.Error("the route has lost its source")
	}
}
