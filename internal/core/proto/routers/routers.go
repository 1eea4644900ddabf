// Package routers solicits IPv6 routers, and keeps what their advertisements say beyond addresses
// and routes, which the kernel takes from them itself. It keeps those too where it is asked to.
package routers

import (
	"net/netip"

	"github.com/netup/netup/internal/core/clock"
	"github.com/netup/netup/internal/core/list"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/proto"
	"github.com/netup/netup/internal/core/slices"
	"github.com/netup/netup/internal/core/wire"
)

type machine struct {
	solicitor solicitor
	ready     bool
	// returned is set from the return of carrier to the next advertisement.
	returned bool
	dropped  int

	routers []proto.Router
	servers expiring[netip.Addr]
	search  expiring[string]
	// routes stays empty unless listRoutes is set.
	routes     expiring[proto.AdvertisedRoute]
	listRoutes bool
	prefixes   expiring[proto.AdvertisedRoute]
	addresses  addresses
	lease      *proto.Lease
}

// New returns the machine of one link. Its Lease is nil until a router is heard, by this machine
// or by the one that made Config.Stored.
func New(c proto.Config) proto.Machine {
	m := &machine{solicitor: solicitor{rand: c.Rand}, listRoutes: c.ListRoutes, addresses: newAddresses(c)}
	if c.Stored != nil {
		known := c.Stored.Advertised
		m.routers, m.servers, m.search = slices.Clone(known.Routers), slices.Clone(known.DNS), slices.Clone(known.Search)
		if m.prefixes = slices.Clone(known.Prefixes); c.ListRoutes {
			m.routes = slices.Clone(known.Routes)
		}
	}
	if c.Moved {
		m.doubtNetwork()
	}
	return m
}

// doubtNetwork allows for a cable that now leads to another network, which may want no DHCPv6. A
// DHCPv6 lease that exists outlives the M flag.
func (m *machine) doubtNetwork() {
	m.returned, m.addresses.doubted = true, true
	for i := range m.routers {
		m.routers[i].Managed = false
	}
}

// Step implements proto.Machine.
func (m *machine) Step(in proto.Input) proto.Output {
	ready := in.Carrier && in.LinkLocal.IsValid()
	if ready && !m.ready {
		m.solicitor.restart()
	}
	if m.ready = ready; !in.Carrier {
		m.doubtNetwork()
	}
	m.servers.expire(in.Now)
	m.search.expire(in.Now)
	m.routes.expire(in.Now)
	m.prefixes.expire(in.Now)
	m.addresses.expire(in.Now)
	switch p := in.Packet.(type) {
	case wire.RouterAdvert:
		m.hear(in.Now, p)
	case wire.Noise:
		m.solicitor.hurry()
	case wire.Malformed:
		m.dropped++
	}
	m.updateLease(in.Now)

	out := proto.Output{Lease: m.lease, Dropped: m.dropped, Wake: min(m.servers.next(), m.search.next(), m.routes.next(), m.addresses.next())}
	if in.Carrier {
		out.Listen = wire.ListenRouters
	}
	if ready {
		if m.solicitor.send(in.Now, in.Pace) {
			out.Send = []wire.Packet{wire.RouterSolicit{Src: in.LinkLocal}}
		}
		out.Wake = min(out.Wake, m.solicitor.due(in.Pace))
		out.Requests, out.Offered = m.solicitor.unanswered, m.solicitor.heard
	}
	return out
}

func (m *machine) hear(now clock.Instant, ad wire.RouterAdvert) {
	i := slices.IndexFunc(m.routers, func(r proto.Router) bool { return r.Address == ad.Router })
	if i < 0 {
		if m.returned {
			// A stranger speaks first after carrier returns: the cable leads to another network.
			m.routers, m.servers, m.search, m.routes = nil, nil, nil, nil
		}
		if len(m.routers) == maxList {
			m.routers = slices.Delete(m.routers, 0, 1)
		}
		i, m.routers = len(m.routers), append(m.routers, proto.Router{})
	}
	// A router may spread its prefixes over several advertisements.
	m.routers[i] = proto.Router{Address: ad.Router, Managed: ad.Managed, Other: ad.Other, Autonomous: len(ad.Prefixes) > 0 || m.routers[i].Autonomous}
	m.returned = false
	m.solicitor.answered(ad.Lifetime > 0)
	for _, s := range ad.Servers {
		if a := s.Value; !a.Is4In6() && (a.IsGlobalUnicast() || a.IsLinkLocalUnicast()) {
			m.servers.update(now, s, maxList)
		}
	}
	for _, s := range ad.Search {
		m.search.update(now, s, maxList)
	}
	for _, p := range ad.Lifetimes {
		offer := proto.AdvertisedRoute{To: p.Prefix, Via: ad.Router}
		m.prefixes.update(now, wire.Expiring[proto.AdvertisedRoute]{Value: offer, Lifetime: p.Valid}, maxRoutes)
	}
	m.addresses.hear(now, ad)
	if m.listRoutes {
		m.hearRoutes(now, ad)
	}
}

// hearRoutes lets a route option for ::/0 overrule the advertisement's header, as RFC 4191 asks.
func (m *machine) hearRoutes(now clock.Instant, ad wire.RouterAdvert) {
	header := wire.AdvertisedRoute{To: model.IPv6.Default(), Preference: ad.Preference, Lifetime: ad.Lifetime}
	routes := ad.Routes
	if !slices.ContainsFunc(routes, func(r wire.AdvertisedRoute) bool { return r.To == header.To }) {
		routes = append([]wire.AdvertisedRoute{header}, routes...)
	}
	for _, r := range routes {
		route := proto.AdvertisedRoute{To: r.To, Via: ad.Router, Preference: r.Preference}
		m.routes = slices.DeleteFunc(m.routes, func(old proto.Timed[proto.AdvertisedRoute]) bool {
			return old.Value != route && old.Value.To == route.To && old.Value.Via == route.Via
		})
		m.routes.update(now, wire.Expiring[proto.AdvertisedRoute]{Value: route, Lifetime: r.Lifetime}, maxRoutes)
	}
}

// updateLease keeps the old pointer unless something has changed.
func (m *machine) updateLease(now clock.Instant) {
	if len(m.routers) == 0 {
		return
	}
	if old := m.lease; old != nil && slices.Equal(old.Advertised.Routers, m.routers) && m.addresses.matches(old.Addresses) &&
		m.servers.matches(old.Advertised.DNS) && m.search.matches(old.Advertised.Search) && m.routes.matches(old.Advertised.Routes) &&
		m.prefixes.matches(old.Advertised.Prefixes) {
		return
	}
	l := &proto.Lease{
		Addresses: slices.Clone(m.addresses.held), DNS: m.servers.values(), Search: m.search.values(),
		Acquired: now, Renew: clock.Never, Rebind: clock.Never, Expires: clock.Never,
		Advertised: proto.Advertised{
			Routers: slices.Clone(m.routers), DNS: slices.Clone(m.servers), Search: slices.Clone(m.search),
			Routes: slices.Clone(m.routes), Prefixes: slices.Clone(m.prefixes),
		},
	}
	best := m.routes.values()
	list.Sort(best, func(a, b proto.AdvertisedRoute) int { return int(b.Preference - a.Preference) })
	for _, r := range best {
		l.Routes = append(l.Routes, model.Route{To: r.To, Via: r.Via})
	}
	for _, r := range m.routers {
		l.Managed, l.Other, l.Autonomous = l.Managed || r.Managed, l.Other || r.Other, l.Autonomous || r.Autonomous
	}
	m.lease = l
}
