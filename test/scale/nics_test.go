package scale

import (
	"cmp"
	"fmt"
	"net"
	"net/netip"
	"testing"
	"time"

	"github.com/insomniacslk/dhcp/dhcpv4"

	"github.com/netup/netup/client"
	"github.com/netup/netup/test/internal/lab"
)

const manyNICs = 128

// benchmarkGateway is in the range that RFC 2544 sets aside.
var benchmarkGateway = netip.MustParsePrefix("198.18.0.1/16")

// serveMany has a large pool. In a tight one dnsmasq offers one address to several clients at once.
func serveMany(network *lab.Network, args ...string) {
	network.AddAddress(lab.Bridge, benchmarkGateway)
	network.Dnsmasq(append(args, "--dhcp-range=198.18.1.1,198.18.255.254,1h", "--dhcp-lease-max=65000", "--quiet-dhcp")...)
}

// rack cables all NICs to one switch. Unless its ports are isolated, each NIC hears all the others.
func rack(t testing.TB, isolated bool) *lab.Machine {
	network, m := lab.NewNetwork(t, lab.SubnetA), lab.NewMachine(t)
	network.Sh(`for f in /proc/sys/net/bridge/bridge-nf-call-*; do [ ! -e $f ] || echo 0 >$f; done`)
	serveMany(network)
	for i := range manyNICs {
		port := network.Plug(m, fmt.Sprint("eth", i))
		if err := network.Netlink.LinkSetIsolated(network.Link(port.Name), isolated); err != nil {
			t.Fatal(err)
		}
	}
	return m
}

func TestEveryOneOfManyNICsGetsALease(t *testing.T) {
	t.Parallel()
	m := rack(t, false)
	m.StartNetup().WaitOnline()
	m.WaitStatus("all leases", func(s client.Status) bool {
		leases := map[netip.Prefix]bool{}
		for _, link := range s.Links {
			if link.Lease != nil && link.State == client.StateUsable {
				leases[link.Lease.Address] = true
			}
		}
		return len(leases) == manyNICs
	})
}

// BenchmarkManyNICs times 128 leases, and the same exchanges made one after another by a bare client.
func BenchmarkManyNICs(b *testing.B) {
	b.Run("isolated", func(b *testing.B) { benchmarkManyNICs(b, true) })
	b.Run("flooded", func(b *testing.B) { benchmarkManyNICs(b, false) })
}

func benchmarkManyNICs(b *testing.B, isolated bool) {
	var own, server time.Duration
	for b.Loop() {
		m := rack(b, isolated)
		netup := m.StartNetup()
		for countAddresses(m.Host) < manyNICs && time.Since(netup.Started) < lab.Patience {
			time.Sleep(5 * time.Millisecond)
		}
		own += time.Since(netup.Started)
		netup.Stop()
		server += serverTime(b)
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(own.Seconds()*1000/float64(b.N), "netup-ms")
	b.ReportMetric(server.Seconds()*1000/float64(b.N), "server-ms")
}

// serverTime speaks as a relay, which needs no more than a UDP socket.
func serverTime(b *testing.B) time.Duration {
	network, relay := lab.NewNetwork(b, lab.SubnetA), lab.NewHost(b, "relay")
	serveMany(network)
	network.Plug(relay, "eth0")
	self := netip.MustParsePrefix("198.18.0.2/16")
	relay.AddAddress("eth0", self)
	relay.Sh("ip link set eth0 up; until ping -c1 198.18.0.1; do :; done")
	var took time.Duration
	err := relay.Do(func() error {
		conn, err := net.DialUDP("udp4", &net.UDPAddr{Port: 67}, net.UDPAddrFromAddrPort(netip.AddrPortFrom(benchmarkGateway.Addr(), 67)))
		if err != nil {
			return err
		}
		defer conn.Close()
		start, buf := time.Now(), make([]byte, 1500)
		if err := conn.SetDeadline(start.Add(lab.Patience)); err != nil {
			return err
		}
		exchange := func(ask *dhcpv4.DHCPv4, err error) (*dhcpv4.DHCPv4, error) {
			if err != nil {
				return nil, err
			}
			ask.GatewayIPAddr = self.Addr().AsSlice()
			_, writeErr := conn.Write(ask.ToBytes())
			n, readErr := conn.Read(buf)
			answer, err := dhcpv4.FromBytes(buf[:n])
			return answer, cmp.Or(writeErr, readErr, err)
		}
		for i := range manyNICs {
			offer, err := exchange(dhcpv4.NewDiscovery(net.HardwareAddr{2, 0, 0, 0, 1, byte(i)}))
			if err == nil {
				_, err = exchange(dhcpv4.NewRequestFromOffer(offer))
			}
			if err != nil {
				return err
			}
		}
		took = time.Since(start)
		return nil
	})
	if err != nil {
		b.Fatal(err)
	}
	return took
}
