package rtnl

import (
	"golang.org/x/sys/unix"

	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/slices"
)

// handleNextHop notices a change to a next-hop object, whose routes change or go without an event.
func (c *Conn) handleNextHop(m message) {
	if _, used := c.nextHops[native.Uint32(attribute(m.body[unix.SizeofNhmsg:], unix.NHA_ID))]; used {
		c.lost.Store(true)
	}
}

// expandNextHop returns the next hops of an object, and adds a group's ids to members.
// It has a socket of its own, since it is also called in the middle of a dump.
func (c *Conn) expandNextHop(route kernel.Route, id uint32, members map[uint32]struct{}) (hops []kernel.Route) {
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
		members[native.Uint32(member)] = struct{}{}
		hops = append(hops, c.expandNextHop(route, native.Uint32(member), members)...)
	}
	return hops
}

// hopsOf returns a route's next hops, also where its message only names an object.
func (c *Conn) hopsOf(body []byte) []kernel.Route {
	route, hops := parseRoute(body)
	if id := attribute(body[unix.SizeofRtMsg:], routeNextHopID); id != nil && len(hops) == 0 {
		return c.expandNextHop(route, native.Uint32(id), map[uint32]struct{}{})
	}
	return hops
}

// NextHopObjects returns the ids of the objects of "ip nexthop", by the index of their link.
func (c *Conn) NextHopObjects() (map[int][]uint32, error) {
	ids := map[int][]uint32{}
	err := c.requests.ask(request(unix.RTM_GETNEXTHOP, unix.NLM_F_DUMP, make(header, unix.SizeofNhmsg)), func(m message) {
		attrs := m.body[unix.SizeofNhmsg:]
		if index := int(uint32Of(attribute(attrs, unix.NHA_OIF))); index != 0 {
			ids[index] = append(ids[index], uint32Of(attribute(attrs, unix.NHA_ID)))
		}
	})
	return ids, err
}
