package netns_test

import (
	"net/netip"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/netup/netup/test/internal/lab"
)

// rdnss spares a test the grace for the name servers that go with a SLAAC address.
const rdnss = "RDNSS 2001:db8:ffff::53 { AdvRDNSSLifetime 1800; };"

// neighbour6 is a port on SubnetA's gateway, for a test to listen on.
var neighbour6 = netip.MustParseAddrPort("[2001:db8:a::1]:80")

func TestAdvertisedStateLeavesANewBridgePort(t *testing.T) {
	network, m := start(t)
	network.Radvd()
	network.Listen(neighbour6.String())
	network.Plug(m, "eth0")
	probeOverIPv6(m)
	m.WriteFile("/etc/initrd-release", "")
	m.SetCmdline("ip=eth0:auto6")
	initramfs := m.StartNetup()
	initramfs.WaitOnline()
	initramfs.Stop()

	m.Run("rm", "/etc/initrd-release")
	m.Configure("auto br0\niface br0 inet6 auto\n bridge-ports eth0\n bridge-fd 0\n")
	_, err := m.StartNetup().WaitReady(lab.Patience)
	if master := m.Link("eth0").Attrs().MasterIndex; master != m.Link("br0").Attrs().Index {
		t.Fatal("eth0 is no port of br0")
	}
	if left := m.Addresses("eth0"); len(left) > 0 {
		t.Errorf("the port still has %v", left)
	}
	wantNoText(t, "the port's routes", m.Sh("ip -6 route show table all dev eth0"), "default", "2001:db8:")
	check(t, err)
	check(t, m.Connect(neighbour6))
}

func TestAdvertisedRouterBecomesAStaticGateway(t *testing.T) {
	network, m := start(t)
	network.Sh("ip address add fe80::1/64 dev br0")
	radvd := network.Radvd(advertiseOften, "AdvRASrcAddress { fe80::1; }; AdvDefaultLifetime 4;", prefixA, rdnss)
	network.Plug(m, "eth0")
	probeOverIPv6(m)
	m.Configure(slaacConfig)
	m.StartNetup().WaitOnline()

	m.Configure("auto eth0\niface eth0 inet6 static\n address 2001:db8:a::10/64\n gateway fe80::1\n")
	m.Run("netup", "reload")
	radvd.Kill()
	lab.Never(t, 6*time.Second, "the end of IPv6 with the advertised route", func() bool {
		return !strings.Contains(kernelRoute(m, lab.Server6), "via fe80::1 ")
	})
	check(t, m.Connect(lab.Server6))
	wantNoText(t, "the default route", m.Sh("ip -6 route show default"), "expires")
}

func TestAdvertisedRouterServesAMachineThatForwards(t *testing.T) {
	network, m := start(t)
	network.Radvd()
	network.Plug(m, "eth0")
	m.Sysctl("net/ipv6/conf/all/forwarding", "1")
	m.SetCmdline("ip=eth0:auto6")
	probeOverIPv6(m)
	m.StartNetup().WaitOnline()
}

func TestAdvertisedSpecificRouteIsInstalled(t *testing.T) {
	network, m := start(t)
	network.Radvd("AdvDefaultLifetime 0; route 2001:db8:ffff::/48 {};", prefixA, rdnss)
	network.Plug(m, "eth0")
	m.Configure(slaacConfig)
	m.Probe = func() error { return nil } // With no default route the signal promises no server.
	m.StartNetup()
	wantCode(t, m.Netup("wait", "--route-to", lab.Server6.Addr().String()), 0)
	check(t, m.Connect(lab.Server6))
}

func TestAdvertisedInfinitePrefixStaysBehindWhenTheCableMoves(t *testing.T) {
	network, m := start(t)
	network.Radvd("prefix 2001:db8:a::/64 { AdvValidLifetime infinity; AdvPreferredLifetime infinity; };", rdnss)
	other := lab.NewNetwork(t, lab.SubnetB)
	other.Radvd()
	port := network.Plug(m, "eth0")
	probeOverIPv6(m)
	m.Configure(slaacConfig)
	m.StartNetup().WaitOnline()
	lab.Eventually(t, "the end of DAD", func() bool { return m.Sh("ip -6 address show tentative") == "" })

	port.SetCarrier(false)
	waitOnline(m, false)
	port.MoveTo(other)
	wantCode(t, m.Netup("wait"), 0)
	if got := m.Addresses("eth0"); slices.ContainsFunc(got, network.Gateway6.Overlaps) {
		t.Errorf("online on %v with %v", other.Gateway6.Masked(), got)
	}
	check(t, m.Connect(lab.Server6))
}

func TestAdvertisedRouterStaysBehindWhenTheCableMoves(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		config string
		// Nothing advertises on the subnet that the cable moves to.
		to     lab.Subnet
		target netip.AddrPort
	}{
		"static gateway that ranks lower": {static6Config + " accept_ra 2\n metric 2000\n", lab.SubnetA, lab.Server6},
		// The new gateway has no way back to the SLAAC address, so that must not be the source.
		"static gateway beside SLAAC": {
			slaacConfig + "iface eth0 inet6 static\n address 2001:db8:b::10/64\n gateway 2001:db8:b::1\n", lab.SubnetB, lab.Server6,
		},
	} {
		t.Run(name, func(t *testing.T) {
			network, m := start(t)
			network.Radvd(preferredRouter, "AdvDefaultLifetime 1800;", prefixA, rdnss)
			other := lab.NewNetwork(t, c.to)
			port := network.Plug(m, "eth0")
			m.Configure(c.config)
			m.Probe = func() error { return nil } // Only the state after the move is in question.
			m.StartNetup().WaitOnline()
			lab.Eventually(t, "the advertised route, and the end of DAD", func() bool {
				return strings.Contains(m.Routes(), "default via fe80:") && m.Sh("ip -6 address show tentative") == ""
			})

			port.SetCarrier(false)
			waitOnline(m, false)
			port.MoveTo(other)
			wantCode(t, m.Netup("wait"), 0)
			check(t, m.Connect(c.target))
		})
	}
}

// Every lifetime runs out during the test, so only the kernel's own renewal keeps IPv6 going.
func TestAdvertisedRoutesWorkWithoutADaemon(t *testing.T) {
	t.Parallel()
	const lifetime = 5 * time.Second
	const shortLived = "AdvDefaultLifetime 5; prefix 2001:db8:a::/64 { AdvValidLifetime 5; AdvPreferredLifetime 5; };"
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGKILL} {
		t.Run(signal.String(), func(t *testing.T) {
			network, m := start(t)
			preferred, router := plugSecondRouter(t, network)
			preferred.Radvd(advertiseOften, preferredRouter, shortLived, rdnss)
			network.Radvd(advertiseOften, shortLived, rdnss)
			network.Plug(m, "eth0")
			probeOverIPv6(m)
			m.Configure(slaacConfig)
			netup := m.StartNetup()
			netup.WaitOnline()
			netup.Signal(signal)
			netup.Wait()

			lab.Never(t, lifetime+2*time.Second, "a failed connection", func() bool { return m.Connect(lab.Server6) != nil })
			// Nothing that netup left may keep traffic on a router that has gone.
			router.Block()
			lab.Eventually(t, "a connection through the other router", func() bool { return m.Connect(lab.Server6) == nil })
		})
	}
}
