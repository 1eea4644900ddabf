package rtnl

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"net/netip"
	"time"

	"github.com/vishvananda/netlink/nl"
	"golang.org/x/sys/unix"

	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/slices"
)

const routeNextHopID = 30 // RTA_NH_ID

// routeTypes gives the kernel's number for each model.RouteType.
var routeTypes = []uint8{
	model.Unicast: unix.RTN_UNICAST, model.Blackhole: unix.RTN_BLACKHOLE,
	model.Unreachable: unix.RTN_UNREACHABLE, model.Prohibit: unix.RTN_PROHIBIT,
}

func (c *Conn) handleRoute(m message) {
	h := nl.DeserializeRtMsg(m.body)
	if !isPlain(h) {
		return
	}
	replaces := m.typ == unix.RTM_NEWROUTE && m.flags&unix.NLM_F_REPLACE != 0
	reported := slices.Contains(routeTypes, h.Type) && (h.Dst_len == 0 || slices.Contains(kernel.ReportedProtocols, kernel.Protocol(h.Protocol)))
	if !reported && !replaces {
		return
	}
	route, hops := parseRoute(m.body)
	if replaces {
		delete(c.tracked.slots, slotOf(route))
	}
	if !reported { // The route that it has replaced gets no event from the kernel.
		c.emit(kernel.RouteSeen{Route: route, Replaces: true})
		c.emit(kernel.RouteGone{Route: route})
		return
	}
	if id := attribute(m.body[unix.SizeofRtMsg:], routeNextHopID); id != nil {
		c.nextHops[native.Uint32(id)] = struct{}{}
		if len(hops) == 0 { // With nexthop_compat_mode off, the route only names the object.
			hops = c.expandNextHop(route, native.Uint32(id), c.nextHops)
		}
	}
	for i, hop := range hops {
		if m.typ == unix.RTM_DELROUTE {
			c.tracked.remove(hop)
			c.emit(kernel.RouteGone{Route: hop})
		} else if expired := c.track(hop, m); !expired {
			c.emit(kernel.RouteSeen{Route: hop, Replaces: replaces && i == 0, Lifetime: max(lifetimeOf(m.body), 0)})
		}
	}
}

// isPlain reports whether a route is chosen by its destination alone, and lies outside the local table.
func isPlain(h *nl.RtMsg) bool {
	return (h.Family == unix.AF_INET || h.Family == unix.AF_INET6) &&
		h.Table != unix.RT_TABLE_LOCAL && h.Src_len == 0 && h.Tos == 0 && h.Flags&unix.RTM_F_CLONED == 0
}

func parseTable(id uint32) uint32 {
	if id == unix.RT_TABLE_MAIN {
		return model.TableMain
	}
	return id
}

func tableAttr(typ int, table uint32) *nl.RtAttr {
	return nl.NewRtAttr(typ, nl.Uint32Attr(cmp.Or(table, unix.RT_TABLE_MAIN)))
}

// routeDump asks for a family's routes in all tables. A zero protocol is any.
func routeDump(family uint8, protocol kernel.Protocol) *nl.NetlinkRequest {
	return request(unix.RTM_GETROUTE, unix.NLM_F_DUMP, &nl.RtMsg{RtMsg: unix.RtMsg{Family: family, Protocol: uint8(protocol)}})
}

// clearTable sends each route back as the kernel has listed it, so that none of its attributes is lost.
func (c *Conn) clearTable(table uint32) (err error) {
	var removals []*nl.NetlinkRequest
	for _, family := range []uint8{unix.AF_INET, unix.AF_INET6} {
		dump := routeDump(family, kernel.ProtocolBoot)
		dump.AddData(tableAttr(unix.RTA_TABLE, table))
		// A family fails if it has no such table. An old kernel ignores the filter.
		_ = c.requests.ask(dump, func(m message) {
			if r, _ := parseRoute(m.body); r.Table == table && r.Protocol == kernel.ProtocolBoot && r.Type != model.Unicast {
				removals = append(removals, request(unix.RTM_DELROUTE, 0, header(slices.Clone(m.body))))
			}
		})
	}
	for _, req := range removals {
		err = errors.Join(err, c.requests.do(req))
	}
	return err
}

// parseRoute returns what all the next hops share, and a Route for each.
func parseRoute(body []byte) (route kernel.Route, hops []kernel.Route) {
	h, attrs := nl.DeserializeRtMsg(body), body[unix.SizeofRtMsg:]
	to := netip.IPv6Unspecified()
	if h.Family == unix.AF_INET {
		to = netip.IPv4Unspecified()
	}
	route.Protocol = kernel.Protocol(h.Protocol)
	route.Type = model.RouteType(max(slices.Index(routeTypes, h.Type), 0))
	var multipath []byte
	index := 0
	for typ, value := range attributes(attrs).all {
		switch typ {
		case unix.RTA_DST:
			to = parseIP(value)
		case unix.RTA_PREFSRC:
			route.Source = parseIP(value)
		case unix.RTA_PRIORITY:
			route.Metric = native.Uint32(value)
		case unix.RTA_OIF:
			index = int(native.Uint32(value))
		case unix.RTA_TABLE:
			route.Table = parseTable(native.Uint32(value))
		case unix.RTA_PREF:
			route.Preference = int8(value[0]<<6) >> 6 // two bits with a sign
		case unix.RTA_METRICS:
			route.MTU = int(uint32Of(attribute(value, unix.RTAX_MTU)))
		case unix.RTA_MULTIPATH:
			multipath = value
		}
	}
	route.To = netip.PrefixFrom(to, int(h.Dst_len))
	if route.Type != model.Unicast { // IPv6 puts such a route on the loopback.
		return route, []kernel.Route{route}
	}
	if index != 0 {
		return route, []kernel.Route{withHop(route, index, uint8(h.Flags), attrs)}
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

func routeRequest(typ, flags int, route kernel.Route) *nl.NetlinkRequest {
	to := route.To.Masked().Addr()
	h := &nl.RtMsg{RtMsg: unix.RtMsg{
		Family: uint8(familyOf(to)), Dst_len: uint8(route.To.Bits()),
		Type: routeTypes[route.Type], Protocol: uint8(route.Protocol),
	}}
	if route.Type != model.Unicast && to.Is6() {
		route.Index = loopbackIndex // A removal ignores the type, and without a link could hit a unicast route.
	}
	req := request(typ, flags, h, ipAttr(unix.RTA_DST, to), tableAttr(unix.RTA_TABLE, route.Table),
		number(unix.RTA_OIF, route.Index), number(unix.RTA_PRIORITY, int(route.Metric)))
	if route.MTU != 0 {
		req.AddData(nest(unix.RTA_METRICS, number(unix.RTAX_MTU, route.MTU)))
	}
	switch via := route.Via; {
	case route.Type != model.Unicast:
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

func (c *Conn) addRoute(change kernel.AddRoute) error {
	route := change.Route
	req := routeRequest(unix.RTM_NEWROUTE, unix.NLM_F_CREATE|unix.NLM_F_APPEND, route)
	if change.Lifetime > 0 {
		if route.To.Addr().Is4() {
			return fmt.Errorf("an IPv4 route cannot expire (%w)", unix.EINVAL)
		}
		const longest = math.MaxInt32 / 1000 * time.Second // Beyond it, a 32-bit kernel's clock ticks overflow.
		req.AddData(number(unix.RTA_EXPIRES, int((min(change.Lifetime, longest)+time.Second-1)/time.Second)))
	}
	err := c.ensure(func() error { return c.requests.do(req) }, kernel.RouteSeen{Route: route, Lifetime: change.Lifetime}, unix.EEXIST)
	if t := c.tracked.find(route); err == nil && t != nil && t.mortal { // It has a new lifetime, with no event.
		t.expired = false
		c.checkLifetimesIn(settleTime)
	}
	return err
}
