package dhcp

import (
	"fmt"
	"net/netip"
	"time"

	"github.com/netup/netup/internal/core/clock"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/proto"
)

// bootpDelay lets a DHCP server overtake a BOOTP one, whose addresses never expire.
const bootpDelay = 2 * time.Second

type offer4 struct {
	// lease is nil when there is no offer.
	lease *proto.Lease
	xid   uint32
	// serverID is echoed in the request, whatever it is. sender names the server even when that is
	// missing or unsound, and source is where the packet came from.
	serverID, sender, source netip.Addr
	sourceMAC                model.MAC
	broadcast, bootp         bool
	// due is when to take it, unless another is due earlier.
	due clock.Instant
}

func (o offer4) address() netip.Addr { return o.lease.Addresses[0].Prefix.Addr() }

func (m *v4) offered(r reply4) {
	search, now := &m.exchanges[searching], m.in.Now
	l, err := r.lease(now, nil)
	if err != nil {
		m.out.Trouble = fmt.Sprintf("refused the offer of server %s: %v", r.sender(), err)
		return
	}
	o := offer4{
		lease: l, xid: r.xid, serverID: r.serverID, sender: r.sender(), source: r.from.Src.Addr(),
		sourceMAC: r.from.SrcMAC, broadcast: r.broadcast, bootp: r.isBOOTP(), due: now,
	}
	switch current := m.out.Lease; {
	case o.sender == m.unreliable && search.count == 1:
		return
	case search.forOtherRouter:
		if !leadsElsewhere(l, current) {
			return
		}
		o.due = m.failover.turnOf(l, search.first)
	case o.bootp:
		o.due = now.Add(bootpDelay)
	case current != nil && r.server != current.Server:
		// The port may have just begun to forward, and the lease may be as good as ever.
		o.due = now.Add(ownServerGrace)
		m.gateway.askAtOnce(now)
	}
	if !m.holdsOffer() || o.due < m.held.due {
		m.held = o
	}
}

func (m *v4) holdsOffer() bool {
	search := &m.exchanges[searching]
	return m.held.lease != nil && search.asked() && m.held.xid == search.xid
}

// chooseOffer takes the held offer once it is due.
func (m *v4) chooseOffer() {
	if !m.holdsOffer() {
		return
	}
	if m.in.Now < m.held.due {
		m.wakeAt(m.held.due)
		return
	}
	m.offer, m.held = m.held, offer4{}
	if m.exchanges[searching].forOtherRouter {
		m.failover.move(m.out.Lease, m.offer.lease, m.in.Now)
	}
	if m.offer.bootp && m.offer.lease.Expires == clock.Never {
		m.bindLease(requesting, m.offer.lease, m.offer.sourceMAC) // BOOTP has no request
		return
	}
	m.takeOffer()
	// Some servers and relays match the request to their offer by the transaction id.
	m.exchanges[requesting].xid = m.offer.xid
}
