package netns_test

import (
	"net/netip"
	"slices"
	"testing"
	"time"

	"github.com/insomniacslk/dhcp/dhcpv4"

	"github.com/netup/netup/client"
	"github.com/netup/netup/test/internal/lab"
)

func TestLeaseTimeThatComesTwice(t *testing.T) {
	network, m := start(t)
	network.Dnsmasq("--dhcp-option=51,120")
	network.Plug(m, "eth0")
	m.StartNetup().WaitOnline()
}

func leaveOut(codes ...uint8) func(*script) {
	return func(s *script) {
		for _, code := range codes {
			delete(s.options, code)
		}
	}
}

func TestIncompleteOffers(t *testing.T) {
	for name, edit := range map[string]func(*script){
		"no server identifier":  leaveOut(54),
		"an identifier of zero": func(s *script) { s.setAddrs(dhcpv4.OptionServerIdentifier, "0.0.0.0") },
		"no lease time":         leaveOut(51),
		"no end option": func(s *script) {
			s.encode = func(reply *dhcpv4.DHCPv4) []byte {
				packet := reply.ToBytes()
				return packet[:240+len(reply.Options.ToBytes())]
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			network, m := start(t)
			serve(t, network, renewOften, edit)
			network.Plug(m, "eth0")
			fetches(m, lab.Server4)
			m.StartNetup().WaitOnline()
			waitRenewal(m, lease4)
		})
	}
}

func TestReservationByHostName(t *testing.T) {
	network, m := start(t)
	network.Dnsmasq("--dhcp-host=db1,192.0.2.77")
	network.Plug(m, "eth0")
	m.Sysctl("kernel/hostname", "db1")
	m.Configure(dhcpConfig)
	m.StartNetup().WaitOnline()
	waitAddresses(t, m, "192.0.2.77/24")
}

func TestRelayThatWaitsForSecs(t *testing.T) {
	network, m := start(t)
	serve(t, network, func(s *script) { s.ignore = func(m *dhcpv4.DHCPv4) bool { return m.NumSeconds < 10 } })
	network.Plug(m, "eth0")
	m.StartNetup().WaitOnline()
}

func TestBareRenewalChangesNothing(t *testing.T) {
	network, m := start(t)
	server := serve(t, network, renewOften, func(s *script) { s.setAddrs(dhcpv4.OptionSubnetMask, "255.255.255.128") })
	network.Plug(m, "eth0")
	m.StartNetup().WaitOnline()
	verify := watchRemovals(t, m)

	server.change(leaveOut(1, 3, 6))
	waitRenewal(m, lease4)
	waitRenewal(m, lease4)
	verify()
	waitAddresses(t, m, "192.0.2.100/25")
	check(t, m.Connect(lab.Server4))
	check(t, m.Lookup(lab.ServerName))
}

// secondServer is an authoritative server at 192.0.2.2 that leases 192.0.2.200 with that router.
func secondServer(t *testing.T, network *lab.Network, router string, edits ...func(*script)) *scriptedServer {
	t.Helper()
	host := lab.NewHost(t, "second server")
	network.Plug(host, lab.Bridge)
	host.Sh("ip address add 192.0.2.2/24 dev br0; ip link set br0 up")
	return serve(t, &lab.Network{Host: host, Subnet: network.Subnet}, slices.Insert(edits, 0, func(s *script) {
		s.address = netip.MustParseAddr("192.0.2.200")
		s.setAddrs(dhcpv4.OptionServerIdentifier, "192.0.2.2")
		s.setAddrs(dhcpv4.OptionRouter, router)
	})...)
}

func TestAnotherServersNAKComesFirst(t *testing.T) {
	network, m := start(t)
	own := serve(t, network)
	port := network.Plug(m, "eth0")
	m.StartNetup().WaitOnline()
	verify, other := watchRemovals(t, m), secondServer(t, network, "192.0.2.1")
	// The lease's server answers only once the other has refused two requests.
	own.change(func(s *script) { s.ignore = func(*dhcpv4.DHCPv4) bool { return len(other.messages()) < 2 } })

	port.SetCarrier(false)
	since := waitOnline(m, false).Now
	port.SetCarrier(true)
	m.WaitStatus("an ACK", func(s client.Status) bool {
		l := s.Links["eth0"].Lease
		return s.Online && l != nil && l.Acquired > since
	})
	verify()
	waitAddresses(t, m, "192.0.2.100/24")
}

func TestDeadGatewayLeadsToTheOtherServer(t *testing.T) {
	network, m := start(t)
	slower := serve(t, network, ignoreAll)
	secondServer(t, network, "192.0.2.99")
	network.Plug(m, "eth0")
	m.Configure(dhcpConfig)
	netup := m.StartNetup()
	waitAddresses(t, m, "192.0.2.200/24")
	slower.change(answerAll)

	if took := netup.WaitOnline().Sub(netup.Started); took > 25*time.Second {
		t.Errorf("online after %v", took)
	}
	waitAddresses(t, m, "192.0.2.100/24")
}

func TestHostThatAnswersARPForThePool(t *testing.T) {
	network, m := start(t)
	proxy := lab.NewHost(t, "proxy")
	network.Plug(proxy, "eth0")
	proxy.Sh("ip link set lo up; ip link set eth0 up; ip address add 192.0.2.3/24 dev eth0; ip route add local 192.0.2.96/27 dev lo")
	server := serve(t, network)
	network.Plug(m, "eth0")
	m.Probe = func() error { return nil } // The proxy may draw the gateway's answers.
	m.StartNetup()

	waitAddresses(t, m, "192.0.2.102/24")
	lab.Never(t, 3*time.Second, "a third DHCPDECLINE", func() bool { return len(server.messages(dhcpv4.MessageTypeDecline)) > 2 })
	waitAddresses(t, m, "192.0.2.102/24")
}
