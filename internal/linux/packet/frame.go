package packet

import (
	"cmp"
	"fmt"
	"net/netip"

	"golang.org/x/sys/unix"

	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/slices"
	"github.com/netup/netup/internal/core/wire"
)

const (
	// maxFrame is above any jumbo frame.
	maxFrame = 16 << 10

	// groupBit marks a broadcast or multicast MAC. Frames for other hosts never pass the filter.
	groupBit = 1

	arpSize    = 28
	arpRequest = 1
	arpReply   = 2
)

var (
	broadcastMAC = model.MAC{0xff, 0xff, 0xff, 0xff, 0xff, 0xff}
	broadcastIP  = netip.AddrFrom4([4]byte{255, 255, 255, 255})
)

// decode reads a frame of a kind other than noise. verify is false where the UDP or ICMP checksum
// is unfinished, as on veth and virtio. The packet shares no memory with the frame.
func decode(frame []byte, kind wire.Listen, verify bool) wire.Packet {
	from, b := model.MAC(frame[atSourceMAC:]), frame[ethernetSize:]
	parseIP := parseIPv6
	if kind&wire.ListenDHCP4 != 0 {
		parseIP = parseIPv4
	}
	var p wire.Packet
	d, ok := parseIP(b)
	switch {
	case kind&wire.ListenARP != 0:
		p, ok = parseARP(b, frame[0]&groupBit == 0)
	case ok && d.protocol == unix.IPPROTO_UDP:
		p, ok = parseUDP(d, from, verify)
	case ok:
		p, ok = parseNDP(d, from, verify)
	}
	if !ok {
		return wire.Malformed{}
	}
	return p
}

func parseARP(b []byte, unicast bool) (wire.Packet, bool) {
	if len(b) < arpSize || be.Uint16(b[2:]) != unix.ETH_P_IP || b[4] != 6 || b[5] != 4 {
		return nil, false
	}
	hardware, operation := be.Uint16(b), be.Uint16(b[6:])
	p := wire.ARP{
		Reply: operation == arpReply, SenderMAC: model.MAC(b[8:]), TargetMAC: model.MAC(b[18:]), Unicast: unicast,
		SenderIP: netip.AddrFrom4([4]byte(b[14:])), TargetIP: netip.AddrFrom4([4]byte(b[24:])),
	}
	return p, (hardware == unix.ARPHRD_ETHER || hardware == unix.ARPHRD_IEEE802) && (p.Reply || operation == arpRequest)
}

func marshalARP(p wire.ARP, from model.MAC) []byte {
	operation := byte(arpRequest)
	if p.Reply {
		operation = arpReply
	}
	sender := cmp.Or(p.SenderMAC, from)
	return slices.Concat([]byte{0, unix.ARPHRD_ETHER, unix.ETH_P_IP >> 8, 0, 6, 4, 0, operation},
		sender[:], orUnspecified(p.SenderIP, p.TargetIP).AsSlice(), p.TargetMAC[:], p.TargetIP.AsSlice())
}

// encode builds the frame of a packet that needs no route.
func encode(from model.MAC, p wire.Packet) ([]byte, error) {
	var d datagram
	switch p := p.(type) {
	case wire.ARP:
		return ethernet(cmp.Or(p.To, broadcastMAC), from, unix.ETH_P_ARP, marshalARP(p, from)), nil
	case wire.UDP:
		d = udpDatagram(p)
	case wire.RouterSolicit:
		d = routerSolicitDatagram(p)
	case wire.NeighbourSolicit:
		d = neighbourSolicitDatagram(p, from)
		if !p.To.IsZero() {
			return ethernet(p.To, from, unix.ETH_P_IPV6, d.marshal()), nil
		}
	default:
		return nil, fmt.Errorf("a %T cannot be sent", p)
	}
	if d.dst.Is4() {
		return ethernet(broadcastMAC, from, unix.ETH_P_IP, d.marshal()), nil
	}
	group := d.dst.As16()
	return ethernet(model.MAC{0x33, 0x33, group[12], group[13], group[14], group[15]}, from, unix.ETH_P_IPV6, d.marshal()), nil
}

func ethernet(to, from model.MAC, etherType uint16, payload []byte) []byte {
	return slices.Concat(to[:], from[:], be.AppendUint16(nil, etherType), payload)
}
