package packet

import (
	"cmp"
	"encoding/binary"
	"net/netip"

	"golang.org/x/sys/unix"

	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/slices"
	"github.com/netup/netup/internal/core/wire"
)

var be = binary.BigEndian

// The sizes of headers, and the places of fields within them.
const (
	ethernetSize = 14
	atSourceMAC  = 6
	atEtherType  = 12

	ipv4Size       = 20
	atFragment     = 6
	atProtocol     = 9
	fragmentOffset = 0x1fff
	moreFragments  = 0x2000

	ipv6Size     = 40
	atNextHeader = 6

	udpSize   = 8
	atDstPort = 2
	atUDPSum  = 6

	portClient4 = 68
	portClient6 = 546
)

// datagram is an IP packet of either family.
type datagram struct {
	src, dst       netip.Addr
	protocol, hops uint8
	payload        []byte
}

func ipv4HeaderSize(b []byte) int { return 4 * int(b[0]&0xf) }

func parseIPv4(b []byte) (datagram, bool) {
	if len(b) < ipv4Size || b[0]>>4 != 4 {
		return datagram{}, false
	}
	header, size := ipv4HeaderSize(b), int(be.Uint16(b[2:]))
	if header < ipv4Size || size < header || size > len(b) ||
		be.Uint16(b[atFragment:])&(moreFragments|fragmentOffset) != 0 || checksum(b[:header]) != 0 {
		return datagram{}, false
	}
	return datagram{netip.AddrFrom4([4]byte(b[12:])), netip.AddrFrom4([4]byte(b[16:])), b[atProtocol], b[8], b[header:size]}, true
}

func parseIPv6(b []byte) (datagram, bool) {
	if len(b) < ipv6Size || b[0]>>4 != 6 {
		return datagram{}, false
	}
	size := ipv6Size + int(be.Uint16(b[4:]))
	if size > len(b) {
		return datagram{}, false
	}
	return datagram{netip.AddrFrom16([16]byte(b[8:])), netip.AddrFrom16([16]byte(b[24:])), b[atNextHeader], b[7], b[ipv6Size:size]}, true
}

func (d datagram) marshal() []byte {
	if d.dst.Is6() {
		b := append(be.AppendUint16([]byte{6 << 4, 0, 0, 0}, uint16(len(d.payload))), d.protocol, d.hops)
		return slices.Concat(b, d.src.AsSlice(), d.dst.AsSlice(), d.payload)
	}
	b := append(be.AppendUint16([]byte{4<<4 | ipv4Size/4, 0}, uint16(ipv4Size+len(d.payload))), 0, 0, 0, 0, d.hops, d.protocol, 0, 0)
	b = slices.Concat(b, d.src.AsSlice(), d.dst.AsSlice(), d.payload)
	be.PutUint16(b[10:], checksum(b[:ipv4Size]))
	return b
}

// checksum is that of the payload and its pseudo-header. It is zero if the payload holds the right one.
func (d datagram) checksum() uint16 {
	size := len(d.payload)
	return checksum(d.src.AsSlice(), d.dst.AsSlice(), []byte{0, d.protocol, byte(size >> 8), byte(size)}, d.payload)
}

// checksum is that of RFC 1071. Only the last part may have an odd length.
func checksum(parts ...[]byte) uint16 {
	var sum uint32
	for _, part := range parts {
		for i, b := range part {
			sum += uint32(b) << (8 * (1 - i&1))
		}
	}
	for sum > 0xffff {
		sum = sum>>16 + sum&0xffff
	}
	return ^uint16(sum)
}

func udpDatagram(p wire.UDP) datagram {
	const hops = 64
	b := be.AppendUint16(be.AppendUint16(nil, p.Src.Port()), p.Dst.Port())
	b = append(be.AppendUint16(b, uint16(udpSize+len(p.Payload))), 0, 0)
	d := datagram{orUnspecified(p.Src.Addr(), p.Dst.Addr()), p.Dst.Addr(), unix.IPPROTO_UDP, hops, append(b, p.Payload...)}
	be.PutUint16(d.payload[atUDPSum:], cmp.Or(d.checksum(), 0xffff)) // Zero would mean "none".
	return d
}

// orUnspecified returns ip, or if that is unset the unspecified address of like's family.
func orUnspecified(ip, like netip.Addr) netip.Addr {
	if like.Is4() {
		return cmp.Or(ip, netip.IPv4Unspecified())
	}
	return cmp.Or(ip, netip.IPv6Unspecified())
}

func parseUDP(d datagram, from model.MAC, verify bool) (wire.Packet, bool) {
	b := d.payload
	if len(b) < udpSize {
		return nil, false
	}
	size := int(be.Uint16(b[4:]))
	if size < udpSize || size > len(b) {
		return nil, false
	}
	d.payload = b[:size]
	if unsummed := d.dst.Is4() && be.Uint16(b[atUDPSum:]) == 0; verify && !unsummed && d.checksum() != 0 {
		return nil, false
	}
	return wire.UDP{
		Src: netip.AddrPortFrom(d.src, be.Uint16(b)), Dst: netip.AddrPortFrom(d.dst, be.Uint16(b[atDstPort:])),
		SrcMAC: from, Payload: slices.Clone(b[udpSize:size]),
	}, true
}
