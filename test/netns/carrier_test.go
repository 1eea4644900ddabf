package netns_test

import (
	"fmt"
	"net/netip"
	"testing"
	"time"

	"github.com/insomniacslk/dhcp/dhcpv4"

	"github.com/netup/netup/client"
	"github.com/netup/netup/test/internal/lab"
)

func TestCarrierLossKeepsTheLease(t *testing.T) {
	for name, edit := range map[string]func(*script){"server answers": answerAll, "server is gone": ignoreAll} {
		t.Run(name, func(t *testing.T) {
			network, m := start(t)
			server := serve(t, network)
			port := network.Plug(m, "eth0")
			m.StartNetup().WaitOnline()
			verify := watchRemovals(t, m)
			server.change(edit)

			port.SetCarrier(false)
			waitOnline(m, false)
			requests := len(server.messages(dhcpv4.MessageTypeRequest))
			port.SetCarrier(true)
			wantCode(t, m.Netup("wait"), 0)
			check(t, m.Connect(lab.Server4))
			lab.Eventually(t, "a request that confirms the lease", func() bool {
				return len(server.messages(dhcpv4.MessageTypeRequest)) > requests
			})
			verify()
		})
	}
}

func TestCableMovesToAnotherNetwork(t *testing.T) {
	for name, edit := range map[string]func(*script){
		"its server refuses the old address": answerAll,
		"its server ignores the old address": func(s *script) {
			s.ignore = func(m *dhcpv4.DHCPv4) bool {
				return m.MessageType() == dhcpv4.MessageTypeRequest && m.ServerIdentifier() == nil
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			network, m := start(t)
			serve(t, network)
			other := lab.NewNetwork(t, lab.SubnetB)
			serve(t, other, edit)
			port := network.Plug(m, "eth0")
			m.StartNetup().WaitOnline()

			port.MoveTo(other)
			waitAddresses(t, m, "198.51.100.100/24")
			waitOnline(m, true)
			check(t, m.Connect(lab.Server4))
			wantNoText(t, "the routes", m.Routes(), "192.0.2.")
		})
	}
}

// The gateway there has the same address, so its answer proves nothing about the lease.
func TestCableMovesToALookalikeNetwork(t *testing.T) {
	network, m := start(t)
	serve(t, network)
	other := lab.NewNetwork(t, lab.SubnetA)
	serve(t, other, func(s *script) { s.address = netip.MustParseAddr("192.0.2.200") })
	port := network.Plug(m, "eth0")
	m.StartNetup().WaitOnline()

	port.SetCarrier(false)
	waitOnline(m, false)
	port.MoveTo(other)
	wantCode(t, m.Netup("wait"), 0)
	if got := m.Addresses("eth0"); len(got) != 1 || got[0].String() != "192.0.2.200/24" {
		t.Errorf("online with %v", got)
	}
	check(t, m.Connect(lab.Server4))
}

func TestGatewayIsProvenAgainAfterAFlap(t *testing.T) {
	network, m := start(t)
	port := network.Plug(m, "eth0")
	m.Configure(staticConfig)
	m.StartNetup().WaitOnline()

	port.Block()
	port.SetCarrier(false)
	port.SetCarrier(true)
	m.WaitStatus("offline with carrier", func(s client.Status) bool { return !s.Online && s.Links["eth0"].Carrier })
	lab.Never(t, 2*time.Second, "online behind a blocked port", func() bool { return m.Status().Online })
	port.Open()
	wantCode(t, m.Netup("wait"), 0)
	check(t, m.Connect(lab.Server4))
}

// Some NICs drop carrier whenever their MTU is set.
func TestMTUOptionSurvivesTheFlapThatItCauses(t *testing.T) {
	network, m := start(t)
	server := serve(t, network, func(s *script) { s.set(dhcpv4.OptionInterfaceMTU.Code(), dhcpv4.Uint16(1400).ToBytes()) })
	port := network.Plug(m, "eth0")
	m.StartNetup()
	mtuIsSet := func() bool { return m.Link("eth0").Attrs().MTU == 1400 }
	lab.Eventually(t, "the MTU", mtuIsSet)

	port.SetCarrier(false)
	lab.Never(t, 3*time.Second, "a change of the MTU", func() bool { return !mtuIsSet() })
	discovers := len(server.messages(dhcpv4.MessageTypeDiscover))
	port.SetCarrier(true)
	wantCode(t, m.Netup("wait"), 0)
	if !mtuIsSet() || len(server.messages(dhcpv4.MessageTypeDiscover)) != discovers {
		t.Error("the lease did not survive")
	}
}

func TestCableMovesToAnotherIPv6Network(t *testing.T) {
	for name, serve := range map[string]func(*lab.Network){
		"SLAAC": func(n *lab.Network) { n.Radvd() },
		"SLAAC from the same router address": func(n *lab.Network) {
			n.Sh("ip address add fe80::1/64 dev br0")
			n.Radvd(fmt.Sprintf("AdvRASrcAddress { fe80::1; }; prefix %v {};", n.Gateway6.Masked()))
		},
		"DHCPv6": func(n *lab.Network) {
			first := n.Gateway6.Addr().Next()
			n.Dnsmasq("--enable-ra", fmt.Sprintf("--dhcp-range=%v,%v,64,1h", first, first.Next()))
		},
	} {
		t.Run(name, func(t *testing.T) {
			network, m := start(t)
			other := lab.NewNetwork(t, lab.SubnetB)
			serve(network)
			serve(other)
			port := network.Plug(m, "eth0")
			probeOverIPv6(m)
			m.StartNetup("--cmdline", "ip=eth0:auto6").WaitOnline()
			lab.Eventually(t, "the end of DAD", func() bool { return m.Sh("ip -6 address show tentative") == "" })

			for _, next := range []*lab.Network{other, network} {
				port.SetCarrier(false)
				waitOnline(m, false)
				port.MoveTo(next)
				wantCode(t, m.Netup("wait"), 0)
				if got := m.Addresses("eth0"); len(got) != 1 || !next.Gateway6.Contains(got[0].Addr()) {
					t.Errorf("online on %v with %v", next.Gateway6.Masked(), got)
				}
				check(t, m.Connect(lab.Server6))
			}
		})
	}
}

func TestSLAACAddressSurvivesAFlap(t *testing.T) {
	network, m := start(t)
	network.Radvd()
	port := network.Plug(m, "eth0")
	probeOverIPv6(m)
	m.StartNetup("--cmdline", "ip=eth0:auto6").WaitOnline()
	conn, verify := stream(t, m, lab.Server6), watchRemovals(t, m)

	port.SetCarrier(false)
	waitOnline(m, false)
	port.SetCarrier(true)
	wantCode(t, m.Netup("wait"), 0)
	check(t, lab.Echo(conn))
	verify()
}
