package packet

import (
	"math"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/netup/netup/internal/core/wire"
)

// Where a filter finds what the kernel knows of a frame.
const (
	ancillary  = math.MaxUint32 - 0x1000 + 1 // SKF_AD_OFF
	atKind     = ancillary + 4               // SKF_AD_PKTTYPE
	atVLANTag  = ancillary + 44              // SKF_AD_VLAN_TAG
	atIsTagged = ancillary + 48              // SKF_AD_VLAN_TAG_PRESENT
	vlanIDMask = 0xfff
)

// test is one comparison of a filter.
type test struct {
	load   []unix.SockFilter
	jump   uint16
	value  uint32
	negate bool
}

func load(size uint16, offset uint32) []unix.SockFilter {
	return []unix.SockFilter{{Code: unix.BPF_LD | unix.BPF_ABS | size, K: offset}}
}

func equal(size uint16, offset, value uint32) test {
	return test{load: load(size, offset), jump: unix.BPF_JEQ, value: value}
}

func anyBit(size uint16, offset, mask uint32) test {
	return test{load: load(size, offset), jump: unix.BPF_JSET, value: mask}
}

func not(t test) test {
	t.negate = true
	return t
}

// filter builds the program that passes only the wanted frames. kindOf must agree with it.
func filter(what wire.Listen) []unix.SockFilter {
	var program []unix.SockFilter
	// rule ends the program with verdict if all the tests hold.
	rule := func(verdict uint32, tests ...test) {
		code := []unix.SockFilter{{Code: unix.BPF_RET, K: verdict}}
		for _, t := range slices.Backward(tests) {
			jump := unix.SockFilter{Code: unix.BPF_JMP | t.jump, K: t.value, Jf: uint8(len(code))}
			if t.negate {
				jump.Jt, jump.Jf = jump.Jf, 0
			}
			code = slices.Concat(t.load, []unix.SockFilter{jump}, code)
		}
		program = append(program, code...)
	}
	accept := func(kind wire.Listen, tests ...test) {
		if what&kind != 0 {
			rule(maxFrame, tests...)
		}
	}
	arp := equal(unix.BPF_H, atEtherType, unix.ETH_P_ARP)
	ipv4 := equal(unix.BPF_H, atEtherType, unix.ETH_P_IP)
	ipv6 := equal(unix.BPF_H, atEtherType, unix.ETH_P_IPV6)
	next := func(protocol uint32) test { return equal(unix.BPF_B, ethernetSize+atNextHeader, protocol) }
	icmp := func(typ uint32) test { return equal(unix.BPF_B, ethernetSize+ipv6Size, typ) }
	toClient4 := test{jump: unix.BPF_JEQ, value: portClient4, load: []unix.SockFilter{
		{Code: unix.BPF_LDX | unix.BPF_B | unix.BPF_MSH, K: ethernetSize},
		{Code: unix.BPF_LD | unix.BPF_H | unix.BPF_IND, K: ethernetSize + atDstPort},
	}}

	rule(0, test{load: load(unix.BPF_W, atKind), jump: unix.BPF_JGT, value: unix.PACKET_MULTICAST})
	rule(0, equal(unix.BPF_W, atIsTagged, 1), anyBit(unix.BPF_W, atVLANTag, vlanIDMask))
	accept(wire.ListenARP|wire.ListenNoise, arp)
	accept(wire.ListenNoise, ipv4)
	accept(wire.ListenNoise, ipv6, not(next(unix.IPPROTO_HOPOPTS)))
	accept(wire.ListenDHCP4, ipv4, equal(unix.BPF_B, ethernetSize+atProtocol, unix.IPPROTO_UDP),
		not(anyBit(unix.BPF_H, ethernetSize+atFragment, fragmentOffset)), toClient4)
	accept(wire.ListenDHCP6, ipv6, next(unix.IPPROTO_UDP), equal(unix.BPF_H, ethernetSize+ipv6Size+atDstPort, portClient6))
	accept(wire.ListenRouters, ipv6, next(unix.IPPROTO_ICMPV6), icmp(typeRouterAdvert))
	accept(wire.ListenNeighbours, ipv6, next(unix.IPPROTO_ICMPV6), icmp(typeNeighbourAdvert))
	rule(0)
	return program
}

// kindOf returns the kinds that a frame is of. Only ARP and IP count as noise, since switches have
// many protocols of their own. MLD is told by its hop-by-hop header.
func kindOf(frame []byte) wire.Listen {
	if len(frame) < ethernetSize {
		return 0
	}
	b := frame[ethernetSize:]
	is := func(offset int, port uint16) bool { return len(b) >= offset+2 && be.Uint16(b[offset:]) == port }
	switch be.Uint16(frame[atEtherType:]) {
	case unix.ETH_P_ARP:
		return wire.ListenNoise | wire.ListenARP
	case unix.ETH_P_IP:
		if len(b) > atProtocol && b[atProtocol] == unix.IPPROTO_UDP &&
			be.Uint16(b[atFragment:])&fragmentOffset == 0 && is(ipv4HeaderSize(b)+atDstPort, portClient4) {
			return wire.ListenNoise | wire.ListenDHCP4
		}
		return wire.ListenNoise
	case unix.ETH_P_IPV6:
		switch {
		case len(b) <= ipv6Size || b[atNextHeader] == unix.IPPROTO_HOPOPTS:
			return 0
		case b[atNextHeader] == unix.IPPROTO_UDP && is(ipv6Size+atDstPort, portClient6):
			return wire.ListenNoise | wire.ListenDHCP6
		case b[atNextHeader] == unix.IPPROTO_ICMPV6 && b[ipv6Size] == typeRouterAdvert:
			return wire.ListenNoise | wire.ListenRouters
		case b[atNextHeader] == unix.IPPROTO_ICMPV6 && b[ipv6Size] == typeNeighbourAdvert:
			return wire.ListenNoise | wire.ListenNeighbours
		}
		return wire.ListenNoise
	}
	return 0
}
