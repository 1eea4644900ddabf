package system

import (
	"encoding/hex"
	"net"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/wire"
	"github.com/netup/netup/internal/linux/packet"
	"github.com/netup/netup/test/internal/lab"
)

// station is a host with sockets, on a network.
type station struct {
	*lab.Host
	t       *testing.T
	network *lab.Network
	sockets *packet.Sockets
}

type nic struct {
	*station
	port  *lab.Port
	index int
	mac   model.MAC
}

func newStation(t *testing.T) *station {
	t.Parallel()
	s := &station{lab.NewHost(t, "host"), t, lab.NewNetwork(t, lab.SubnetA), packet.Open()}
	t.Cleanup(s.sockets.Close)
	return s
}

func (s *station) plug(name string, options ...lab.PortOption) nic {
	port := s.network.Plug(s.Host, name, options...)
	n := nic{s, port, s.Link(name).Attrs().Index, model.MAC(port.MAC)}
	n.up(name)
	return n
}

func (n nic) up(name string) {
	n.Run("ip", "link", "set", name, "up")
	lab.Eventually(n.t, "carrier", func() bool {
		return n.Link(name).Attrs().OperState == netlink.OperUp && n.network.Link(n.port.Name).Attrs().OperState == netlink.OperUp
	})
}

func (n nic) listen(what wire.Listen) {
	n.t.Helper()
	must(n.t, n.Do(func() error { return n.sockets.Listen(n.index, what) }))
}

func (n nic) send(p wire.Packet) {
	n.t.Helper()
	must(n.t, n.Do(func() error { return n.sockets.Send(n.index, n.mac, p) }))
}

// inject sends frames, written in hex, from the switch's port.
func (n nic) inject(frames ...string) {
	n.t.Helper()
	to := &unix.SockaddrLinklayer{Ifindex: n.network.Link(n.port.Name).Attrs().Index}
	must(n.t, n.network.Do(func() error {
		fd, err := unix.Socket(unix.AF_PACKET, unix.SOCK_RAW, 0)
		defer unix.Close(fd)
		for i := 0; i < len(frames) && err == nil; i++ {
			var frame []byte
			if frame, err = hex.DecodeString(strings.ReplaceAll(frames[i], " ", "")); err == nil {
				err = unix.Sendto(fd, frame, 0, to)
			}
		}
		return err
	}))
}

func next[P wire.Packet](s *station) P {
	s.t.Helper()
	got := receive(s.t, "a packet", s.sockets.Received())
	p, ok := got.Packet.(P)
	if !ok {
		s.t.Fatalf("got %T %+v, want a %T", got.Packet, got, p)
	}
	return p
}

const (
	toAll = "ffffffffffff 020000000099"
	// arpFrom lacks the last byte of the sender's address, which arpEnd follows.
	arpFrom = "0806 0001 0800 0604 0001 020000000099 c00002"
	arpEnd  = "000000000000 c00002fe"
)

func TestGatewayAnswersAcrossAFlap(t *testing.T) {
	n := newStation(t).plug("eth0")
	n.listen(wire.ListenARP)
	for range 2 {
		n.send(wire.ARP{SenderIP: ip("192.0.2.10"), TargetIP: ip("192.0.2.1")})
		gateway := model.MAC(n.network.Link(lab.Bridge).Attrs().HardwareAddr)
		if got := next[wire.ARP](n.station); got != (wire.ARP{Reply: true, Unicast: true, SenderMAC: gateway, TargetMAC: n.mac, SenderIP: ip("192.0.2.1"), TargetIP: ip("192.0.2.10")}) {
			t.Fatalf("got %+v", got)
		}
		n.Sh("ip link set eth0 down")
		n.up("eth0")
	}
}

func TestUnicastRequestsReachOnlyTheirMAC(t *testing.T) {
	n := newStation(t).plug("eth0")
	n.AddAddress("eth0", prefix("fe80::10/64"))
	gateway := model.MAC(n.network.Link(lab.Bridge).Attrs().HardwareAddr)
	n.network.AddAddress(lab.Bridge, prefix("2001:db8:a::2/64"))

	// Had the first request of each pair been heard, its answer would come first.
	n.listen(wire.ListenARP)
	n.send(wire.ARP{To: someMAC, SenderIP: ip("192.0.2.10"), TargetIP: ip("192.0.2.1")})
	n.send(wire.ARP{To: gateway, SenderIP: ip("192.0.2.11"), TargetIP: ip("192.0.2.1")})
	if got := next[wire.ARP](n.station); got.TargetIP != ip("192.0.2.11") {
		t.Errorf("got %+v", got)
	}
	n.listen(wire.ListenNeighbours)
	n.send(wire.NeighbourSolicit{To: someMAC, Src: ip("fe80::10"), Target: ip("2001:db8:a::2")})
	n.send(wire.NeighbourSolicit{To: gateway, Src: ip("fe80::10"), Target: ip("2001:db8:a::1")})
	if got, want := next[wire.NeighbourAdvert](n.station), (wire.NeighbourAdvert{Target: ip("2001:db8:a::1"), MAC: gateway, Solicited: true}); got != want {
		t.Errorf("got %+v", got)
	}
}

func TestOnlyWantedFramesArrive(t *testing.T) {
	n := newStation(t).plug("eth0", lab.Blocked)
	n.listen(wire.ListenARP | wire.ListenNoise)
	n.send(wire.ARP{TargetIP: ip("192.0.2.1")})
	padding := strings.Repeat("00", 50)
	n.inject(
		"020000000077 020000000099"+arpFrom+"01"+arpEnd,              // for another host
		toAll+"8100 0005"+arpFrom+"02"+arpEnd,                        // for a VLAN
		"0180c2000000 020000000099 0026 424203"+padding,              // BPDU
		"0180c200000e 020000000099 88cc"+padding,                     // LLDP
		"01000ccccccc 020000000099 0030 aaaa03"+padding,              // CDP
		"0180c2000002 020000000099 8809"+padding,                     // LACP
		"333300000016 020000000099 86dd 60000000 0008 00 01"+padding, // MLD
		toAll+"8100 a000"+arpFrom+"03"+arpEnd,                        // only a priority
		toAll+"0806 0001 0800",
		toAll+arpFrom+"04"+arpEnd,
	)
	if got := next[wire.ARP](n.station); got.SenderIP != ip("192.0.2.3") || got.Unicast {
		t.Fatalf("got %+v", got)
	}
	next[wire.Noise](n.station)
	next[wire.Malformed](n.station)
	next[wire.ARP](n.station)

	n.listen(wire.ListenARP | wire.ListenNoise | wire.ListenDHCP4)
	n.inject(toAll+"0800"+padding, toAll+arpFrom+"05"+arpEnd)
	next[wire.ARP](n.station)

	n.listen(wire.ListenDHCP4)
	n.listen(wire.ListenDHCP4 | wire.ListenNoise)
	n.inject(toAll + "0800" + padding)
	next[wire.Noise](n.station)
}

func TestAFloodStarvesNobody(t *testing.T) {
	s := newStation(t)
	flooded, quiet := s.plug("eth0", lab.Blocked), s.plug("eth1", lab.Blocked)
	flooded.listen(wire.ListenARP)
	quiet.listen(wire.ListenARP)
	quiet.inject(toAll + arpFrom + "02" + arpEnd)
	const flood = 20000
	flooded.inject(slices.Repeat([]string{toAll + arpFrom + "01" + arpEnd}, flood)...)
	if first, second := next[wire.ARP](s), next[wire.ARP](s); first.SenderIP == second.SenderIP {
		t.Error("the quiet link did not get its turn")
	}
	// The flood waits in the socket's own buffer, which is bounded.
	if dropped := s.Run("ss", "--packet", "--memory"); strings.Count(dropped, ",d0)") != 1 {
		t.Errorf("want one socket with drops and one without:\n%s", dropped)
	}
}

func TestDHCPDatagrams(t *testing.T) {
	n := newStation(t).plug("eth0")
	var server *net.UDPConn
	must(t, n.network.Do(func() (err error) {
		server, err = net.ListenUDP("udp4", &net.UDPAddr{Port: 67})
		return err
	}))
	defer server.Close()
	must(t, server.SetDeadline(time.Now().Add(lab.Patience)))
	client := netip.MustParseAddrPort("192.0.2.10:68")
	exchange := func(src, dst string) {
		t.Helper()
		n.send(wire.UDP{Src: netip.MustParseAddrPort(src), Dst: netip.MustParseAddrPort(dst), Payload: []byte("ask")})
		buf := make([]byte, 100)
		size, from, err := server.ReadFromUDPAddrPort(buf)
		if err != nil || string(buf[:size]) != "ask" || from.String() != src {
			t.Fatalf("the server got %q from %v: %v", buf[:size], from, err)
		}
		_, err = server.WriteToUDPAddrPort([]byte("answer"), client)
		must(t, err)
		if got := next[wire.UDP](n.station); string(got.Payload) != "answer" || got.Dst != client || got.Src.String() != "192.0.2.1:67" {
			t.Fatalf("got %+v", got)
		}
	}
	n.network.Run("ip", "neighbour", "add", "192.0.2.10", "lladdr", n.mac.String(), "dev", lab.Bridge)
	n.listen(wire.ListenDHCP4)
	exchange("0.0.0.0:68", "255.255.255.255:67")

	n.Sh("ip address add 192.0.2.10/24 dev eth0; ip route add default via 192.0.2.1")
	exchange("192.0.2.10:68", "203.0.113.1:67")
	if counters := n.Run("nstat", "-as", "UdpNoPorts"); strings.Contains(counters, "UdpNoPorts") {
		t.Errorf("the answer met a closed port:\n%s", counters)
	}
	n.listen(wire.ListenARP)
	// A program that another test is just starting has a copy of the socket until its exec.
	lab.Eventually(t, "the port to be free", func() bool { return n.Run("ss", "-Huan") == "" })
}

func TestNeighbourDiscovery(t *testing.T) {
	s := newStation(t)
	s.network.Radvd("AdvOtherConfigFlag on; AdvDefaultLifetime 900;", "prefix 2001:db8:a::/64 {};",
		"RDNSS 2001:db8:ffff::53 { AdvRDNSSLifetime infinity; };", "DNSSL a.example.test b.test { AdvDNSSLLifetime 700; };")
	s.Sysctl("net/ipv6/conf/default/router_solicitations", "0")
	n := s.plug("eth0")
	n.AddAddress("eth0", prefix("fe80::10/64"))
	n.listen(wire.ListenRouters)
	var advert wire.RouterAdvert
	for !advert.Unicast {
		n.send(wire.RouterSolicit{Src: ip("fe80::10")})
		advert = next[wire.RouterAdvert](s)
	}
	if !advert.Other || advert.Managed || len(advert.Prefixes) != 1 || advert.Lifetime != 900*time.Second ||
		!slices.Equal(advert.Servers, []wire.Expiring[netip.Addr]{{Value: lab.DNS6, Lifetime: 1<<63 - 1}}) ||
		!slices.Equal(advert.Search, []wire.Expiring[string]{{Value: "a.example.test", Lifetime: 700 * time.Second}, {Value: "b.test", Lifetime: 700 * time.Second}}) {
		t.Errorf("got %+v", advert)
	}

	n.listen(wire.ListenNeighbours)
	n.send(wire.NeighbourSolicit{Src: ip("fe80::10"), Target: ip("2001:db8:a::1")})
	want := wire.NeighbourAdvert{Target: ip("2001:db8:a::1"), MAC: advert.RouterMAC, Solicited: true}
	for receive(t, "the neighbour's answer", s.sockets.Received()).Packet != wire.Packet(want) {
		continue // Another advertisement may have been on its way.
	}

	n.listen(0)
	lab.Eventually(t, "the socket's end", func() bool { return s.Run("ss", "-H", "--packet") == "" })
}
