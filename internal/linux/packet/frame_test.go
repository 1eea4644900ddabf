package packet

import (
	"net/netip"
	"reflect"
	"slices"
	"testing"
	"time"

	"golang.org/x/net/bpf"
	"golang.org/x/sys/unix"

	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/value"
	"github.com/netup/netup/internal/core/wire"
)

var (
	testMAC  = model.MAC{2, 0, 0x5e, 0, 0x53, 1}
	router   = netip.MustParseAddr("fe80::1")
	allNodes = netip.IPv6LinkLocalAllNodes()

	arp   = wire.ARP{Reply: true, SenderMAC: testMAC, SenderIP: netip.MustParseAddr("192.0.2.1"), TargetIP: netip.MustParseAddr("192.0.2.2")}
	offer = wire.UDP{Src: netip.MustParseAddrPort("192.0.2.1:67"), Dst: netip.MustParseAddrPort("255.255.255.255:68"), SrcMAC: testMAC, Payload: []byte("odd")}
	reply = wire.UDP{Src: netip.MustParseAddrPort("[fe80::1]:547"), Dst: netip.MustParseAddrPort("[fe80::2]:546"), SrcMAC: testMAC, Payload: []byte("even")}
)

func frameOf(p wire.Packet) []byte {
	frame, _ := encode(testMAC, p)
	return frame
}

func ipv6Frame(d datagram) []byte {
	return ethernet(broadcastMAC, testMAC, unix.ETH_P_IPV6, d.marshal())
}

func advert(src netip.Addr, options ...byte) datagram {
	return ndpDatagram(src, allNodes, append([]byte{typeRouterAdvert, 5: 0x80, 7: 30, 15: 0}, options...))
}

func search(names string) []byte {
	option := append([]byte{optionSearch, 7: 60}, names...)
	option = append(option, make([]byte, 8-len(option)%8)...)
	option[1] = byte(len(option) / 8)
	return option
}

func changed(frame []byte, at int, to ...byte) []byte {
	copy(frame[at:], to)
	return frame
}

func TestDecode(t *testing.T) {
	const udp4, udp6 = ethernetSize + ipv4Size, ethernetSize + ipv6Size
	plain := wire.RouterAdvert{Router: router, RouterMAC: testMAC, Managed: true, Lifetime: 30 * time.Second}
	searching := plain
	searching.Search = []wire.Expiring[string]{{Value: "ok.test", Lifetime: time.Minute}}
	routing := plain
	routing.Routes = []wire.AdvertisedRoute{{To: netip.MustParsePrefix("2001:db8::/32"), Preference: -1, Lifetime: time.Minute}}
	route := func(bits, flags byte) []byte {
		return ipv6Frame(advert(router, optionRoute, 2, bits, flags, 0, 0, 0, 60, 0x20, 0x01, 0x0d, 0xb8, 0, 0, 0, 1))
	}
	for name, c := range map[string]struct {
		frame      []byte
		unfinished bool
		want       wire.Packet
	}{
		"ARP":                       {frame: frameOf(arp), want: arp},
		"DHCPv4 with padding":       {frame: append(frameOf(offer), 1, 2, 3), want: offer},
		"DHCPv6":                    {frame: frameOf(reply), want: reply},
		"no IPv4 checksum":          {frame: changed(frameOf(offer), udp4+atUDPSum, 0, 0), want: offer},
		"an unfinished checksum":    {frame: changed(frameOf(offer), udp4+atUDPSum, 1, 1), unfinished: true, want: offer},
		"a wrong checksum":          {frame: changed(frameOf(offer), udp4+atUDPSum, 1, 1), want: wire.Malformed{}},
		"no IPv6 checksum":          {frame: changed(frameOf(reply), udp6+atUDPSum, 0, 0), want: wire.Malformed{}},
		"a damaged IPv4 header":     {frame: changed(frameOf(offer), ethernetSize+8, 1), unfinished: true, want: wire.Malformed{}},
		"a truncated datagram":      {frame: frameOf(offer)[:udp4+udpSize], want: wire.Malformed{}},
		"an advertisement":          {frame: ipv6Frame(advert(router)), want: plain},
		"a forwarded one":           {frame: changed(ipv6Frame(advert(router)), ethernetSize+7, 254), want: wire.Malformed{}},
		"one from a global address": {frame: ipv6Frame(advert(netip.MustParseAddr("2001:db8::1"))), want: wire.Malformed{}},
		"one with an empty option":  {frame: ipv6Frame(advert(router, make([]byte, 8)...)), want: wire.Malformed{}},
		"one with a route":          {frame: route(32, 0x18), want: routing},
		"a route that is cut short": {frame: route(65, 0), want: plain},
		"a reserved preference":     {frame: route(32, 0x10), want: plain},
		"one with bad names":        {frame: ipv6Frame(advert(router, search("\x03a\nb\x00\x03a.b\x00\x02ok\x04test\x00\xc0\x08")...)), want: searching},
	} {
		if got := decode(c.frame, kindOf(c.frame), !c.unfinished); !reflect.DeepEqual(got, c.want) {
			t.Errorf("%s: got %T %+v, want %T %+v", name, got, got, c.want, c.want)
		}
	}
}

func seed(f *testing.F) {
	for _, frame := range [][]byte{
		frameOf(arp), frameOf(offer), frameOf(reply),
		ipv6Frame(ndpDatagram(router, allNodes, []byte{typeNeighbourAdvert, 24: optionTargetMAC, 1, 31: 0})),
		ipv6Frame(advert(router, slices.Concat(search("\x01a\x04test\x00"),
			[]byte{optionPrefix, 4, 64, 0xc0, 7: 9, 16: 0x20, 31: 0}, []byte{optionServers, 3, 8: 0x20, 23: 1})...)),
	} {
		f.Add(frame)
	}
}

func FuzzDecode(f *testing.F) {
	seed(f)
	f.Fuzz(func(t *testing.T, frame []byte) {
		kind := kindOf(frame)
		if kind&^wire.ListenNoise == 0 {
			return
		}
		if kind&wire.ListenDHCP4 != 0 { // Chance would not get past the header's checksum.
			header := frame[ethernetSize:][:ipv4HeaderSize(frame[ethernetSize:])]
			if len(header) >= ipv4Size {
				be.PutUint16(header[10:], checksum(changed(header, 10, 0, 0)))
			}
		}
		decode(frame, kind, true)
		switch p := decode(frame, kind, false).(type) {
		case nil:
			t.Error("no packet")
		case wire.UDP:
			if again := frameOf(p); len(frame) <= maxFrame && !slices.Equal(decode(again, kind, true).(wire.UDP).Payload, p.Payload) {
				t.Errorf("%+v does not survive a round trip", p)
			}
		case wire.RouterAdvert:
			for _, name := range p.Search {
				if err := value.Domain(name.Value); err != nil {
					t.Error(err)
				}
			}
		}
	})
}

// FuzzFilter checks that the kernel's filter and kindOf agree.
func FuzzFilter(f *testing.F) {
	seed(f)
	machines := map[wire.Listen]*bpf.VM{}
	for kind := wire.ListenARP; kind <= wire.ListenNoise; kind <<= 1 {
		var program []bpf.Instruction
		for _, in := range filter(kind) {
			if in.Code&7 == unix.BPF_LD && in.K >= ancillary { // An untagged frame for this host.
				in.Code, in.K = unix.BPF_LD|unix.BPF_IMM, 0
			}
			program = append(program, bpf.RawInstruction{Op: in.Code, Jt: in.Jt, Jf: in.Jf, K: in.K}.Disassemble())
		}
		var err error
		if machines[kind], err = bpf.NewVM(program); err != nil {
			f.Fatal(err)
		}
	}
	f.Fuzz(func(t *testing.T, frame []byte) {
		const shortest = 60 // on Ethernet
		frame = append(frame, make([]byte, max(0, shortest-len(frame)))...)
		for kind, machine := range machines {
			if n, err := machine.Run(frame); err != nil || (n > 0) != (kindOf(frame)&kind != 0) {
				t.Errorf("the filter for %#b gives %d, %v; kindOf gives %#b", kind, n, err, kindOf(frame))
			}
		}
	})
}
