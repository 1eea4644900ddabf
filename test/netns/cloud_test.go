package netns_test

import (
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/insomniacslk/dhcp/dhcpv4"

	"github.com/netup/netup/client"
	"github.com/netup/netup/test/internal/lab"
)

// In these tests 203.0.113.1 stands in for a cloud's metadata service.

func hostMask(s *script) { s.setAddrs(dhcpv4.OptionSubnetMask, "255.255.255.255") }

func TestGCE(t *testing.T) {
	network, m := start(t)
	// The DHCP server is the metadata service, beyond the gateway.
	serve(t, network, hostMask, renewOften, func(s *script) {
		s.setAddrs(dhcpv4.OptionServerIdentifier, lab.Server4.Addr().String())
		s.set(121, classlessRoutes("192.0.2.1/32", "0.0.0.0", "0.0.0.0/0", "192.0.2.1"))
		s.set(dhcpv4.OptionInterfaceMTU.Code(), dhcpv4.Uint16(1460).ToBytes())
	})
	wire := startCapture(t, network, network.Plug(m, "eth0"))
	fetches(m, lab.Server4)
	m.StartNetup().WaitOnline()
	waitAddresses(t, m, "192.0.2.100/32")
	if to := wire.waitFor(t, 1, "a renewal", frame.isRenewal)[0].destination(); to != lab.Server4.Addr() {
		t.Errorf("the renewal went to %v", to)
	}
	waitRenewal(m, lease4)
}

func TestHetzner(t *testing.T) {
	offLink := func(network *lab.Network) { network.Sh("ip address add 198.51.100.1/32 dev br0") }
	t.Run("dhcp", func(t *testing.T) {
		network, m := start(t)
		offLink(network)
		serve(t, network, hostMask, renewOften, func(s *script) {
			s.setAddrs(dhcpv4.OptionRouter, "198.51.100.1")
			s.setAddrs(dhcpv4.OptionServerIdentifier, "198.51.100.1")
		})
		network.Plug(m, "eth0")
		fetches(m, lab.Server4)
		m.StartNetup().WaitOnline()
		waitRenewal(m, lease4)
	})
	t.Run("static", func(t *testing.T) {
		network, m := start(t)
		offLink(network)
		network.Sh("ip address add fe80::1/64 dev br0")
		network.Plug(m, "eth0")
		m.Configure(`auto eth0
iface eth0 inet static
  address 192.0.2.10/32
  gateway 198.51.100.1
iface eth0 inet6 static
  address 2001:db8:a::10/64
  gateway fe80::1
`)
		bothFamilies(m)
		m.StartNetup().WaitOnline()
	})
}

func TestAWSIPv6OnlySubnet(t *testing.T) {
	network, m := start(t)
	network.Sh("ip address add 169.254.77.1/24 dev br0")
	serve(t, network, func(s *script) {
		s.address = netip.MustParseAddr("169.254.77.10")
		s.setAddrs(dhcpv4.OptionServerIdentifier, "169.254.77.1")
		s.setAddrs(dhcpv4.OptionRouter, "169.254.77.1")
		s.options.Del(dhcpv4.OptionDomainNameServer)
	})
	network.Plug(m, "eth0")
	fetches(m, lab.Server6)
	netup := m.StartNetup()
	m.WaitStatus("the link-local lease", func(s client.Status) bool { return s.Links["eth0"].Lease != nil })
	netup.StaysOffline(2 * time.Second)

	kea6(network, time.Hour)
	network.Radvd(managedPrefix)
	netup.WaitOnline()
	if !m.HasAddress("eth0", "169.254.77.10/24") {
		t.Error("the link-local lease is gone")
	}
}

func TestAzure(t *testing.T) {
	const endpoint = dhcpv4.GenericOptionCode(245)
	network, m := start(t)
	server := serve(t, network, func(s *script) {
		const forever = (1<<32 - 1) * time.Second
		s.setTimes(forever, forever, forever)
		s.setAddrs(endpoint, lab.Server4.Addr().String())
	})
	synthetic := network.Plug(m, "eth0")
	// The SR-IOV twin has the same MAC, and a master that is not netup's.
	network.Plug(m, "enP1s1", lab.WithMAC(synthetic.MAC))
	m.Sh("ip link add driver type bridge; ip link set enP1s1 master driver")
	m.StartNetup().WaitOnline()

	wantText(t, "the address", m.Sh("ip -4 address show eth0"), "valid_lft forever")
	if lease := m.Status().Links["eth0"].Lease; lease.Renews != 0 || lease.Expires != 0 {
		t.Errorf("the lease is finite: %+v", lease)
	}
	if asked := server.messages()[0].Options.Get(dhcpv4.OptionParameterRequestList); !slices.Contains(asked, endpoint.Code()) {
		t.Errorf("option 245 is not among %v", asked)
	}
	export := m.ReadFile(fmt.Sprint("/run/systemd/netif/leases/", m.Link("eth0").Attrs().Index))
	wantText(t, "the exported lease", strings.ToUpper(export), "SERVER_ADDRESS=192.0.2.1\n", "OPTION_245=CB007101\n")
	if twin := m.Link("enP1s1").Attrs(); twin.Flags&net.FlagUp != 0 || twin.MasterIndex == 0 {
		t.Error("the twin was touched")
	}
}
