package netns_test

import (
	"slices"
	"testing"
	"time"

	"github.com/insomniacslk/dhcp/dhcpv4"

	"github.com/netup/netup/client"
	"github.com/netup/netup/test/internal/lab"
)

// wantRate holds frames to a token bucket with a burst of 5. One more is
// allowed, since a busy machine can delay a frame that already has its token.
func wantRate(t *testing.T, what string, frames []frame, perSecond float64) {
	t.Helper()
	for i, first := range frames {
		for j, last := range frames[i:] {
			if span := last.at.Sub(first.at); float64(j+1) > 5+1+perSecond*span.Seconds() {
				t.Fatalf("%d %s frames in %v", j+1, what, span)
			}
		}
	}
}

func TestPacketRate(t *testing.T) {
	for name, c := range map[string]struct {
		config  string
		prepare func(*testing.T, *lab.Network, *lab.Port)
	}{
		"DHCP on a silent port":   {dhcpConfig, func(_ *testing.T, _ *lab.Network, p *lab.Port) { p.Block() }},
		"static on a silent port": {staticConfig, func(_ *testing.T, _ *lab.Network, p *lab.Port) { p.Block() }},
		"a server that refuses every request": {dhcpConfig, func(t *testing.T, n *lab.Network, _ *lab.Port) {
			serve(t, n, func(s *script) {
				s.ignore = func(m *dhcpv4.DHCPv4) bool {
					s.address = n.First
					if m.MessageType() == dhcpv4.MessageTypeRequest {
						s.address = n.Last
					}
					return false
				}
			})
		}},
		"a router that never answers": {dhcpConfig, func(t *testing.T, n *lab.Network, _ *lab.Port) {
			serve(t, n, func(s *script) { s.setAddrs(dhcpv4.OptionRouter, "192.0.2.99") })
		}},
	} {
		t.Run(name, func(t *testing.T) {
			network, m := start(t)
			port := network.Plug(m, "eth0")
			c.prepare(t, network, port)
			wire := startCapture(t, network, port)
			m.Configure(c.config)
			m.StartNetup().StaysOffline(6 * time.Second)
			wire.waitFor(t, 4, "some persistence", func(f frame) bool { return f.isDHCP() || f.isARP() })
			wantRate(t, "DHCP", wire.matching(frame.isDHCP), 5)
			wantRate(t, "ARP", wire.matching(frame.isARP), 8)
		})
	}
}

func TestPacketRateWhileCarrierFlaps(t *testing.T) {
	network, m := start(t)
	serve(t, network)
	port := network.Plug(m, "eth0")
	wire := startCapture(t, network, port)
	m.Probe = func() error { return nil } // the kernel would send ARP of its own for the connection
	m.StartNetup().WaitOnline()
	for range 30 {
		port.SetCarrier(false)
		waitOnline(m, false)
		port.SetCarrier(true)
		m.WaitStatus("carrier", func(s client.Status) bool { return s.Links["eth0"].Carrier })
	}
	waitOnline(m, true)
	wantRate(t, "DHCP", wire.matching(frame.isDHCP), 5)
	wantRate(t, "ARP", wire.matching(frame.isARP), 8)
}

func TestAsksOftenOfflineAndRarelyOnline(t *testing.T) {
	network, m := start(t)
	serverless := lab.NewNetwork(t, lab.SubnetB)
	wire := startCapture(t, serverless, serverless.Plug(m, "eth0"))
	// Other hosts are heard there, so the port is plainly forwarding.
	serverless.Start("ping", "-q", "-i", "0.5", "198.51.100.7")
	netup := m.StartNetup()
	netup.StaysOffline(12 * time.Second)

	var gaps []time.Duration
	asked := wire.waitFor(t, 6, "requests", frame.isDHCP)
	for i, f := range asked[1:] {
		gaps = append(gaps, f.at.Sub(asked[i].at))
	}
	// Load may stretch one gap. A back-off stretches all the last ones.
	if last := gaps[len(gaps)-3:]; slices.Min(last) > 2*time.Second {
		t.Errorf("the gaps between requests are %v", gaps)
	}

	network.Dnsmasq()
	network.Plug(m, "eth1")
	netup.WaitOnline()
	limit := len(wire.matching(frame.isDHCP)) + 4
	lab.Never(t, 15*time.Second, "more than 4 requests on the spare NIC", func() bool {
		return len(wire.matching(frame.isDHCP)) > limit
	})
}
