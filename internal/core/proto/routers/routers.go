// Package routers solicits IPv6 routers, and keeps what their advertisements say beyond addresses
// and routes, which the kernel takes from them itself.
package routers

import (
	"net/netip"
	"slices"

	"github.com/netup/netup/internal/core/clock"
	"github.com/netup/netup/internal/core/proto"
	"github.com/netup/netup/internal/core/wire"
)

type router struct {
	address                    netip.Addr
	managed, other, autonomous bool
}

type machine struct {
	solicitor solicitor
	ready     bool
	// returned is set from the return of carrier to the next advertisement.
	returned bool
	dropped  int

	routers []router
	servers expiring[netip.Addr]
	search  expiring[string]
	lease   *proto.Lease
}

// New returns the machine of one link. Its Lease is nil until a router is heard.
func New(c proto.Config) proto.Machine {
	return &machine{solicitor: solicitor{rand: c.Rand}}
}

// Step implements proto.Machine.
func (m *machine) Step(in proto.Input) proto.Output {
	ready := in.Carrier && in.LinkLocal.IsValid()
	if ready && !m.ready {
		m.solicitor.restart()
	}
	m.ready, m.returned = ready, m.returned || !in.Carrier
	if !in.Carrier {
		// The cable may come back on a network that wants no DHCPv6. A lease that exists outlives the flag.
		for i := range m.routers {
			m.routers[i].managed = false
		}
	}
	m.servers.expire(in.Now)
	m.search.expire(in.Now)
	switch p := in.Packet.(type) {
	case wire.RouterAdvert:
		m.hear(in.Now, p)
	case wire.Noise:
		m.solicitor.hurry()
	case wire.Malformed:
		m.dropped++
	}
	m.updateLease(in.Now)

	out := proto.Output{Lease: m.lease, Dropped: m.dropped, Wake: min(m.servers.next(), m.search.next())}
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
	i := slices.IndexFunc(m.routers, func(r router) bool { return r.address == ad.Router })
	if i < 0 {
		if m.returned {
			// A stranger speaks first after carrier returns: the cable leads to another network.
			m.routers, m.servers, m.search = nil, nil, nil
		}
		if len(m.routers) == maxList {
			m.routers = slices.Delete(m.routers, 0, 1)
		}
		i, m.routers = len(m.routers), append(m.routers, router{})
	}
	// A router may spread its prefixes over several advertisements.
	m.routers[i] = router{ad.Router, ad.Managed, ad.Other, len(ad.Prefixes) > 0 || m.routers[i].autonomous}
	m.returned = false
	m.solicitor.answered(ad.Lifetime > 0)
	for _, s := range ad.Servers {
		if a := s.Value; !a.Is4In6() && (a.IsGlobalUnicast() || a.IsLinkLocalUnicast()) {
			m.servers.update(now, s)
		}
	}
	for _, s := range ad.Search {
		m.search.update(now, s)
	}
}

// updateLease keeps the old pointer unless something has changed.
func (m *machine) updateLease(now clock.Instant) {
	if len(m.routers) == 0 {
		return
	}
	l := proto.Lease{
		DNS: m.servers.values(), Search: m.search.values(),
		Acquired: now, Renew: clock.Never, Rebind: clock.Never, Expires: clock.Never,
	}
	for _, r := range m.routers {
		l.Managed, l.Other, l.Autonomous = l.Managed || r.managed, l.Other || r.other, l.Autonomous || r.autonomous
	}
	old := m.lease
	if old == nil || old.Managed != l.Managed || old.Other != l.Other || old.Autonomous != l.Autonomous ||
		!slices.Equal(old.DNS, l.DNS) || !slices.Equal(old.Search, l.Search) {
		m.lease = new(l)
	}
}
