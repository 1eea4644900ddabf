package rehearse

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"strings"

	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/slices"
	"github.com/netup/netup/internal/linux/socket"
)

const (
	loopbackIndex = 1
	serverPort    = 80
	// leasedHost is the last byte of the machine's leased addresses. A gateway's is 1.
	leasedHost = 100
)

// subnet is a /24 and a /64.
type subnet struct{ v4, v6 netip.Prefix }

func host(p netip.Prefix, last byte) netip.Addr {
	b := p.Addr().AsSlice()
	b[len(b)-1] = last
	addr, _ := netip.AddrFromSlice(b)
	return addr
}

// nextSubnet returns one that the configuration does not use, from the ranges for documentation and for tests.
func (n *network) nextSubnet() subnet {
	documentation := [][4]byte{{203, 0, 113}, {192, 0, 2}, {198, 51, 100}}
	for n.subnets < len(documentation)+512 {
		i := n.subnets
		n.subnets++
		s := subnet{v6: netip.PrefixFrom(netip.AddrFrom16([16]byte{0x20, 0x01, 0x0d, 0xb8, 0xf0 | byte(i>>8), byte(i)}), 64)}
		if i -= len(documentation); i < 0 {
			s.v4 = netip.PrefixFrom(netip.AddrFrom4(documentation[i+len(documentation)]), 24)
		} else {
			s.v4 = netip.PrefixFrom(netip.AddrFrom4([4]byte{198, 18 + byte(i>>8), byte(i)}), 24)
		}
		if !slices.ContainsFunc(n.plan.Links, s.usedBy) {
			return s
		}
	}
	n.err = cmp.Or(n.err, errors.New("a rehearsal has subnets for only about 500 links with DHCP"))
	return subnet{netip.PrefixFrom(netip.IPv4Unspecified(), 24), netip.PrefixFrom(netip.IPv6Unspecified(), 64)}
}

// around moves the subnet to where the link's routes expect a lease to bring their next hop.
func (s subnet) around(l *model.Link) subnet {
	for _, r := range slices.Backward(l.Routes) {
		static := func(a model.Address) bool { return a.Prefix.Contains(r.Via) }
		switch {
		case !r.Via.IsGlobalUnicast() || r.OnLink || r.Adjacent || slices.ContainsFunc(l.Addresses, static):
		case r.Via.Is4():
			s.v4 = netip.PrefixFrom(r.Via, s.v4.Bits()).Masked()
		default:
			s.v6 = netip.PrefixFrom(r.Via, s.v6.Bits()).Masked()
		}
	}
	return s
}

func (s subnet) usedBy(l *model.Link) bool {
	return slices.ContainsFunc(l.Addresses, func(a model.Address) bool { return a.Prefix.Overlaps(s.v4) || a.Prefix.Overlaps(s.v6) }) ||
		slices.ContainsFunc(nextHops(l), func(hop netip.Addr) bool { return s.v4.Contains(hop) || s.v6.Contains(hop) })
}

func nextHops(l *model.Link) (hops []netip.Addr) {
	for _, r := range slices.Concat(l.Gateways, l.Routes) {
		if hop := r.Via.WithZone(""); hop.IsValid() && !slices.Contains(hops, hop) {
			hops = append(hops, hop)
		}
	}
	return hops
}

// startServer opens the port for the test connection. The kernel completes it with nobody accepting.
func (n *network) startServer() {
	s := n.nextSubnet()
	n.up(loopbackIndex)
	for _, addr := range []netip.Addr{host(s.v4, 1), host(s.v6, 1)} {
		if n.err != nil {
			return
		}
		if n.addAddress(loopbackIndex, single(addr)); n.err != nil && addr.Is6() {
			n.err = nil // a kernel without IPv6 can still rehearse IPv4
			return
		}
		to := netip.AddrPortFrom(addr, serverPort)
		listener, err := socket.Listen(to)
		n.server, n.listeners, n.err = append(n.server, to), append(n.listeners, listener), cmp.Or(n.err, err)
	}
}

// serve cables a link, and puts behind it what its configuration expects.
func (n *network) serve(l *model.Link) {
	end := n.end(l)
	if end == 0 {
		return
	}
	var cast []string
	for _, hop := range nextHops(l) {
		n.addAddress(end, single(hop))
		cast = append(cast, "gateway "+hop.String())
	}
	if len(cast) > 0 {
		for _, a := range l.Addresses {
			n.apply(kernel.AddRoute{Route: kernel.Route{Index: end, To: single(a.Prefix.Addr()), Protocol: kernel.ProtocolStatic}})
		}
	}
	routed := l.IPv6 != model.IPv6Unasked && l.IPv6 != model.IPv6LinkLocal && len(n.server) > 1
	if _, served := n.services[end]; (l.DHCP4 || routed) && !served && n.err == nil {
		s := n.nextSubnet().around(l)
		n.services[end] = s
		if l.DHCP4 {
			n.serveDHCP4(end, s.v4)
			cast = append(cast, fmt.Sprint("a gateway and DHCP server for ", s.v4))
		}
		if routed {
			n.serveIPv6(end, s.v6, l.IPv6)
			cast = append(cast, fmt.Sprint("a router and DHCPv6 server for ", s.v6))
		}
	}
	n.describe(l, strings.Join(cast, "; "))
}

// single returns the prefix of one address. A link-local one needs its whole /64 to answer from.
func single(addr netip.Addr) netip.Prefix {
	if addr.Is6() && addr.IsLinkLocalUnicast() {
		return netip.PrefixFrom(addr, 64)
	}
	return netip.PrefixFrom(addr, addr.BitLen())
}

func (n *network) addAddress(index int, p netip.Prefix) {
	n.apply(kernel.AddAddr{Addr: kernel.Addr{Index: index, Prefix: p, Valid: kernel.Forever, Preferred: kernel.Forever, NoDAD: p.Addr().Is6()}})
}
