package packet

import (
	"math"
	"net/netip"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/slices"
	"github.com/netup/netup/internal/core/value"
	"github.com/netup/netup/internal/core/wire"
)

// The numbers of RFC 4861 and RFC 8106.
const (
	typeRouterSolicit    = 133
	typeRouterAdvert     = 134
	typeNeighbourSolicit = 135
	typeNeighbourAdvert  = 136

	optionSourceMAC = 1
	optionTargetMAC = 2
	optionPrefix    = 3
	optionRoute     = 24
	optionServers   = 25
	optionSearch    = 31

	// onLinkHops proves that no router has forwarded a packet.
	onLinkHops = 255
)

func ndpDatagram(src, dst netip.Addr, message []byte) datagram {
	d := datagram{orUnspecified(src, dst), dst, unix.IPPROTO_ICMPV6, onLinkHops, message}
	be.PutUint16(message[2:], d.checksum())
	return d
}

func routerSolicitDatagram(p wire.RouterSolicit) datagram {
	return ndpDatagram(p.Src, netip.IPv6LinkLocalAllRouters(), []byte{typeRouterSolicit, 7: 0})
}

func neighbourSolicitDatagram(p wire.NeighbourSolicit, from model.MAC) datagram {
	target := p.Target.As16()
	message := append([]byte{typeNeighbourSolicit, 7: 0}, target[:]...)
	if p.Src.IsValid() && !p.Src.IsUnspecified() {
		message = append(append(message, optionSourceMAC, 1), from[:]...)
	}
	if !p.To.IsZero() {
		return ndpDatagram(p.Src, p.Target, message)
	}
	group := [16]byte{0xff, 0x02, 11: 1, 0xff, target[13], target[14], target[15]}
	return ndpDatagram(p.Src, netip.AddrFrom16(group), message)
}

func parseNDP(d datagram, from model.MAC, verify bool) (wire.Packet, bool) {
	if len(d.payload) < 4 || d.hops != onLinkHops || d.payload[1] != 0 || verify && d.checksum() != 0 {
		return nil, false
	}
	if d.payload[0] == typeRouterAdvert {
		return parseRouterAdvert(d, from)
	}
	return parseNeighbourAdvert(d, from)
}

// options splits what follows a fixed part of that size. Each option has at least 8 bytes.
func options(message []byte, fixed int) (list [][]byte, ok bool) {
	if len(message) < fixed {
		return nil, false
	}
	for b := message[fixed:]; len(b) > 0; {
		if len(b) < 2 || b[1] == 0 || 8*int(b[1]) > len(b) {
			return nil, false
		}
		size := 8 * int(b[1])
		list, b = append(list, b[:size]), b[size:]
	}
	return list, true
}

func parseNeighbourAdvert(d datagram, from model.MAC) (wire.Packet, bool) {
	list, ok := options(d.payload, 24)
	if !ok {
		return nil, false
	}
	p := wire.NeighbourAdvert{Target: netip.AddrFrom16([16]byte(d.payload[8:])), MAC: from, Solicited: d.payload[4]&0x40 != 0}
	for _, option := range list {
		if option[0] == optionTargetMAC {
			p.MAC = model.MAC(option[2:])
		}
	}
	return p, !p.Target.IsMulticast() && (!p.Solicited || !d.dst.IsMulticast())
}

func parseRouterAdvert(d datagram, from model.MAC) (wire.Packet, bool) {
	b := d.payload
	list, ok := options(b, 16)
	if !ok || !d.src.IsLinkLocalUnicast() || d.src.Is4In6() {
		return nil, false
	}
	p := wire.RouterAdvert{
		Router: d.src, RouterMAC: from, Unicast: !d.dst.IsMulticast(),
		Managed: b[5]&0x80 != 0, Other: b[5]&0x40 != 0, Lifetime: time.Duration(be.Uint16(b[6:])) * time.Second,
	}
	p.Preference, _ = preference(b[5])
	for _, option := range list {
		switch option[0] {
		case optionRoute:
			if route, ok := parseRoute(option); ok {
				p.Routes = append(p.Routes, route)
			}
		case optionSourceMAC:
			p.RouterMAC = model.MAC(option[2:])
		case optionPrefix:
			if !isAutonomous(option) {
				continue
			}
			prefix := netip.PrefixFrom(netip.AddrFrom16([16]byte(option[16:])), 64).Masked()
			p.Lifetimes = append(p.Lifetimes, wire.PrefixLifetimes{Prefix: prefix, Valid: lifetime(option), Preferred: lifetime(option[4:])})
			if lifetime(option) > 0 {
				p.Prefixes = append(p.Prefixes, prefix)
			}
		case optionServers:
			p.Servers = append(p.Servers, parseServers(option)...)
		case optionSearch:
			p.Search = append(p.Search, parseSearch(option)...)
		}
	}
	return p, true
}

// preference reads the two bits of RFC 4191, section 2.1. One of their values is reserved.
func preference(flags byte) (value int8, ok bool) {
	if value = int8(flags<<3) >> 6; value == -2 {
		return 0, false
	}
	return value, true
}

// parseRoute reads a route information option, which holds only as much of the prefix as it needs.
func parseRoute(option []byte) (wire.AdvertisedRoute, bool) {
	var to [16]byte
	copy(to[:], option[8:])
	bits := int(option[2])
	rank, ok := preference(option[3])
	route := wire.AdvertisedRoute{To: netip.PrefixFrom(netip.AddrFrom16(to), bits).Masked(), Preference: rank, Lifetime: lifetime(option)}
	return route, ok && len(option) <= 24 && bits <= 8*(len(option)-8) && !route.To.Addr().Is4In6()
}

// isAutonomous reports whether the kernel would make or age an address by a prefix option.
func isAutonomous(option []byte) bool {
	if len(option) != 32 {
		return false
	}
	valid, preferred := be.Uint32(option[4:]), be.Uint32(option[8:])
	return option[2] == 64 && option[3]&0x40 != 0 && preferred <= valid &&
		netip.AddrFrom16([16]byte(option[16:])).IsGlobalUnicast()
}

func lifetime(option []byte) time.Duration {
	seconds := be.Uint32(option[4:])
	if seconds == math.MaxUint32 {
		return math.MaxInt64
	}
	return time.Duration(seconds) * time.Second
}

func parseServers(option []byte) (servers []wire.Expiring[netip.Addr]) {
	if len(option)%16 != 8 {
		return nil
	}
	for b := range slices.Chunk(option[8:], 16) {
		if ip := netip.AddrFrom16([16]byte(b)); ip.IsGlobalUnicast() || ip.IsLinkLocalUnicast() {
			servers = append(servers, wire.Expiring[netip.Addr]{Value: ip, Lifetime: lifetime(option)})
		}
	}
	return servers
}

// parseSearch reads names in DNS form, which RFC 8106 forbids to compress.
func parseSearch(option []byte) (names []wire.Expiring[string]) {
	var labels []string
	for b := option[8:]; len(b) > 0 && int(b[0]) < len(b); b = b[1+int(b[0]):] {
		if b[0] != 0 {
			labels = append(labels, string(b[1:1+int(b[0])]))
			continue
		}
		if name := strings.Join(labels, "."); strings.Count(name, ".") == len(labels)-1 && value.Domain(name) == nil {
			names = append(names, wire.Expiring[string]{Value: name, Lifetime: lifetime(option)})
		}
		labels = nil
	}
	return names
}
