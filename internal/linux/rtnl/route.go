package rtnl

import (
	"net/netip"
	"slices"

	"github.com/vishvananda/netlink/nl"
	"golang.org/x/sys/unix"

	"github.com/netup/netup/internal/core/kernel"
)

const routeNextHopID = 30 // RTA_NH_ID

func (c *Conn) handleRoute(m message) {
	h := nl.DeserializeRtMsg(m.body)
	if h.Family != unix.AF_INET && h.Family != unix.AF_INET6 ||
		h.Table != unix.RT_TABLE_MAIN || h.Src_len != 0 || h.Tos != 0 || h.Flags&unix.RTM_F_CLONED != 0 {
		return
	}
	p := kernel.Protocol(h.Protocol)
	subnetGone := p == kernel.ProtocolKernel && m.typ == unix.RTM_DELROUTE
	if h.Dst_len != 0 && p != kernel.ProtocolBoot && p != kernel.ProtocolStatic && p != kernel.ProtocolDHCP && !subnetGone {
		return
	}
	replaces := m.typ == unix.RTM_NEWROUTE && m.flags&unix.NLM_F_REPLACE != 0
	if h.Type != unix.RTN_UNICAST {
		if replaces { // A blackhole, say, has taken the place of a route that gets no event.
			c.lost.Store(true)
		}
		return
	}
	route, hops := parseRoute(m.body)
	if id := attribute(m.body[unix.SizeofRtMsg:], routeNextHopID); id != nil {
		c.nextHops[native.Uint32(id)] = struct{}{}
		if len(hops) == 0 { // With nexthop_compat_mode off, the route only names the object.
			hops = c.expandNextHop(route, native.Uint32(id))
		}
	}
	for i, hop := range hops {
		if m.typ == unix.RTM_DELROUTE {
			c.emit(kernel.RouteGone{Route: hop})
		} else {
			c.emit(kernel.RouteSeen{Route: hop, Replaces: replaces && i == 0})
		}
	}
}

// parseRoute returns what all the next hops share, and a Route for each.
func parseRoute(body []byte) (route kernel.Route, hops []kernel.Route) {
	h, attrs := nl.DeserializeRtMsg(body), body[unix.SizeofRtMsg:]
	to := netip.IPv6Unspecified()
	if h.Family == unix.AF_INET {
		to = netip.IPv4Unspecified()
	}
	route.Protocol = kernel.Protocol(h.Protocol)
	var multipath []byte
	for typ, value := range attributes(attrs) {
		switch typ {
		case unix.RTA_DST:
			to = parseIP(value)
		case unix.RTA_PREFSRC:
			route.Source = parseIP(value)
		case unix.RTA_PRIORITY:
			route.Metric = native.Uint32(value)
		case unix.RTA_OIF:
			route.Index = int(native.Uint32(value))
		case unix.RTA_MULTIPATH:
			multipath = value
		}
	}
	route.To = netip.PrefixFrom(to, int(h.Dst_len))
	if route.Index != 0 {
		return route, []kernel.Route{withHop(route, route.Index, uint8(h.Flags), attrs)}
	}
	for len(multipath) >= unix.SizeofRtNexthop {
		size, flags, index := int(native.Uint16(multipath)), multipath[2], int(native.Uint32(multipath[4:]))
		if flags&unix.RTNH_F_DEAD == 0 {
			hops = append(hops, withHop(route, index, flags, multipath[unix.SizeofRtNexthop:size]))
		}
		multipath = multipath[align(size):]
	}
	return route, hops
}

func withHop(route kernel.Route, index int, flags uint8, attrs []byte) kernel.Route {
	route.Index, route.OnLink = index, flags&unix.RTNH_F_ONLINK != 0
	route.Via = parseIP(attribute(attrs, unix.RTA_GATEWAY))
	if via := attribute(attrs, unix.RTA_VIA); via != nil {
		route.Via = parseIP(via[2:]) // It starts with the gateway's family.
	}
	return route
}

// handleNextHop notices a change to a next-hop object, whose routes change or go without an event.
func (c *Conn) handleNextHop(m message) {
	if _, used := c.nextHops[native.Uint32(attribute(m.body[unix.SizeofNhmsg:], unix.NHA_ID))]; used {
		c.lost.Store(true)
	}
}

// expandNextHop has a socket of its own, since it is also called in the middle of a dump.
func (c *Conn) expandNextHop(route kernel.Route, id uint32) (hops []kernel.Route) {
	var group []byte
	req := request(unix.RTM_GETNEXTHOP, 0, make(header, unix.SizeofNhmsg), number(unix.NHA_ID, int(id)))
	_ = c.lookups.ask(req, func(m message) { // An object that has gone has an event.
		attrs := m.body[unix.SizeofNhmsg:]
		group = append(group, attribute(attrs, unix.NHA_GROUP)...)
		if index := attribute(attrs, unix.NHA_OIF); index != nil {
			route.Index, route.Via = int(native.Uint32(index)), parseIP(attribute(attrs, unix.NHA_GATEWAY))
			route.OnLink = native.Uint32(m.body[4:])&unix.RTNH_F_ONLINK != 0
			hops = append(hops, route)
		}
	})
	for member := range slices.Chunk(group, unix.SizeofNexthopGrp) {
		c.nextHops[native.Uint32(member)] = struct{}{}
		hops = append(hops, c.expandNextHop(route, native.Uint32(member))...)
	}
	return hops
}

func routeRequest(typ, flags int, route kernel.Route) *nl.NetlinkRequest {
	to := route.To.Masked().Addr()
	h := &nl.RtMsg{RtMsg: unix.RtMsg{
		Family: uint8(familyOf(to)), Dst_len: uint8(route.To.Bits()),
		Table: unix.RT_TABLE_MAIN, Type: unix.RTN_UNICAST, Protocol: uint8(route.Protocol),
	}}
	req := request(typ, flags, h, ipAttr(unix.RTA_DST, to), number(unix.RTA_OIF, route.Index), number(unix.RTA_PRIORITY, int(route.Metric)))
	switch via := route.Via; {
	case !via.IsValid():
		h.Scope = unix.RT_SCOPE_LINK
	case via.Is4() == to.Is4():
		req.AddData(ipAttr(unix.RTA_GATEWAY, via))
	default:
		req.AddData(nl.NewRtAttr(unix.RTA_VIA, append(nl.Uint16Attr(uint16(familyOf(via))), via.AsSlice()...)))
	}
	if route.OnLink && route.Via.IsValid() {
		h.Flags = unix.RTNH_F_ONLINK
	}
	if route.Source.IsValid() {
		req.AddData(ipAttr(unix.RTA_PREFSRC, route.Source))
	}
	return req
}

// RouteTo asks the kernel which way a packet would leave. Index is the loopback's for a local address.
func (c *Conn) RouteTo(ip netip.Addr) (route kernel.Route, err error) {
	ip = ip.Unmap()
	h := &nl.RtMsg{RtMsg: unix.RtMsg{Family: uint8(familyOf(ip)), Dst_len: uint8(ip.BitLen())}}
	req := request(unix.RTM_GETROUTE, 0, h, ipAttr(unix.RTA_DST, ip))
	if ip.Zone() != "" {
		index, err := c.indexByName(ip.Zone())
		if err != nil {
			return kernel.Route{}, err
		}
		req.AddData(number(unix.RTA_OIF, index))
	}
	err = c.requests.ask(req, func(m message) {
		if _, hops := parseRoute(m.body); len(hops) > 0 {
			route = hops[0]
		}
	})
	return route, err
}
