package dhcp

import (
	"time"

	"github.com/netup/netup/internal/core/clock"
	"github.com/netup/netup/internal/core/proto"
	"github.com/netup/netup/internal/core/slices"
	"github.com/netup/netup/internal/core/wire"
)

const (
	gatewayRequests = 3
	gatewayInterval = 200 * time.Millisecond
	// gatewayDelay leaves the first requests to the caller, which asks the routers of every new
	// lease. The client then only overhears the answer.
	gatewayDelay = time.Second
	// gatewayMaxAge is how old the MAC may be before a renewal checks it.
	gatewayMaxAge = time.Hour
)

// gatewayWatch learns the MAC of the lease's gateway, by which the client recognises its network.
// It starts afresh when carrier returns.
type gatewayWatch struct {
	// trusted says that the lease belongs to this network, so that heard may be stored with it.
	trusted bool
	// heard is the first router to answer, and heardAt is when.
	heard   proto.Neighbour
	heardAt clock.Instant
	// recognised says that the lease's gateway has answered from the stored MAC, and refuses that a NAK came from that MAC.
	recognised, refuses bool

	// next is zero when no request is planned.
	next clock.Instant
	sent int
}

func (g *gatewayWatch) askAtOnce(now clock.Instant) {
	if g.next == 0 && !g.heard.Addr.IsValid() {
		g.next, g.sent = now, 0
	}
}

// learnGateway follows a server's answer to question q.
func (m *v4) learnGateway(q question) {
	g, now := &m.gateway, m.in.Now
	stale := q == renewing && now >= g.heardAt.Add(gatewayMaxAge)
	if q == requesting || stale || !slices.Contains(routersOf(m.out.Lease), g.heard.Addr) {
		*g = gatewayWatch{next: now.Add(gatewayDelay)}
	}
	g.trusted = true
}

func (m *v4) hearGateway(p wire.ARP) {
	g, l, from := &m.gateway, m.out.Lease, proto.Neighbour{Addr: p.SenderIP, MAC: p.SenderMAC}
	if l == nil || !p.Reply || from.MAC.IsZero() || !slices.Contains(routersOf(l), from.Addr) {
		return
	}
	// Of several hosts that answer, the stored one stays, so that the record does not keep changing.
	if from == l.Gateway || !g.heard.Addr.IsValid() {
		g.heard, g.heardAt, g.next = from, m.in.Now, 0
	}
	g.recognised = g.recognised || from == l.Gateway
}

func (m *v4) askGateway() {
	g, now := &m.gateway, m.in.Now
	if g.next == 0 {
		return
	}
	routers := routersOf(m.out.Lease)
	if len(routers) == 0 || (now >= g.next && g.sent == gatewayRequests) {
		g.next = 0
		return
	}
	if now >= g.next {
		m.out.Send = append(m.out.Send, wire.ARP{SenderMAC: m.mac, SenderIP: m.wanted, TargetIP: routers[g.sent%len(routers)]})
		g.next, g.sent = now.Add(gatewayInterval), g.sent+1
	}
	m.out.Listen |= wire.ListenARP
	m.wakeAt(g.next)
}
