package packet

import (
	"math"

	"golang.org/x/sys/unix"

	"github.com/netup/netup/internal/core/wire"
	"github.com/netup/netup/internal/linux/sockfilter"
)

// Where a filter finds what the kernel knows of a frame.
const (
	ancillary  = math.MaxUint32 - 0x1000 + 1 // SKF_AD_OFF
	atKind     = ancillary + 4               // SKF_AD_PKTTYPE
	atVLANTag  = ancillary + 44              // SKF_AD_VLAN_TAG
	atIsTagged = ancillary + 48              // SKF_AD_VLAN_TAG_PRESENT
	vlanIDMask = 0xfff
)

// filter builds the program that passes only the wanted frames. kindOf must agree with it.
func filter(what wire.Listen) sockfilter.Program {
	var program sockfilter.Program
	accept := func(kind wire.Listen, tests ...sockfilter.Test) {
		if what&kind != 0 {
			program.Rule(maxFrame, tests...)
		}
	}
	arp := sockfilter.Equal(unix.BPF_H, atEtherType, unix.ETH_P_ARP)
	ipv4 := sockfilter.Equal(unix.BPF_H, atEtherType, unix.ETH_P_IP)
	ipv6 := sockfilter.Equal(unix.BPF_H, atEtherType, unix.ETH_P_IPV6)
	next := func(protocol uint32) sockfilter.Test {
		return sockfilter.Equal(unix.BPF_B, ethernetSize+atNextHeader, protocol)
	}
	icmp := func(typ uint32) sockfilter.Test { return sockfilter.Equal(unix.BPF_B, ethernetSize+ipv6Size, typ) }
	toClient4 := sockfilter.Test{Jump: unix.BPF_JEQ, Value: portClient4, Load: []unix.SockFilter{
		{Code: unix.BPF_LDX | unix.BPF_B | unix.BPF_MSH, K: ethernetSize},
		{Code: unix.BPF_LD | unix.BPF_H | unix.BPF_IND, K: ethernetSize + atDstPort},
	}}

	program.Rule(0, sockfilter.Above(unix.BPF_W, atKind, unix.PACKET_MULTICAST))
	program.Rule(0, sockfilter.Equal(unix.BPF_W, atIsTagged, 1), sockfilter.AnyBit(unix.BPF_W, atVLANTag, vlanIDMask))
	accept(wire.ListenARP|wire.ListenNoise, arp)
	accept(wire.ListenNoise, ipv4)
	accept(wire.ListenNoise, ipv6, sockfilter.Not(next(unix.IPPROTO_HOPOPTS)))
	accept(wire.ListenDHCP4, ipv4, sockfilter.Equal(unix.BPF_B, ethernetSize+atProtocol, unix.IPPROTO_UDP),
		sockfilter.Not(sockfilter.AnyBit(unix.BPF_H, ethernetSize+atFragment, fragmentOffset)), toClient4)
	accept(wire.ListenDHCP6, ipv6, next(unix.IPPROTO_UDP), sockfilter.Equal(unix.BPF_H, ethernetSize+ipv6Size+atDstPort, portClient6))
	accept(wire.ListenRouters, ipv6, next(unix.IPPROTO_ICMPV6), icmp(typeRouterAdvert))
	accept(wire.ListenNeighbours, ipv6, next(unix.IPPROTO_ICMPV6), icmp(typeNeighbourAdvert))
	program.Rule(0)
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
