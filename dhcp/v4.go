package dhcp

import (
	"cmp"
	"fmt"
	"math"
	"net/netip"
	"time"

	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/proto"
	"github.com/netup/netup/internal/core/wire"
)

type v4 struct {
	client
	mac     model.MAC
	options model.DHCPOptions
	// clientID is empty when none is sent.
	clientID []byte

	// wanted is the address of the current or the last lease.
	wanted netip.Addr
	// offer is the one that is requested, and held the best of those that wait for a better one.
	offer, held offer4
	// unreliable is the server that last failed to keep its offer. Others get a head start on it.
	unreliable netip.Addr

	watch     conflictWatch
	gateway   gatewayWatch
	failover  failover
	reboot    rebootState
	wallClock func() time.Time
}

// NewV4 returns a DHCPv4 client.
func NewV4(c proto.Config) proto.Machine {
	m := &v4{client: newClient(c), mac: c.MAC, options: c.Options, clientID: clientID4(c), wallClock: c.WallClock}
	if l := c.Stored; l != nil && len(l.Addresses) > 0 && l.Addresses[0].Prefix.Addr().Is4() {
		m.out.Lease, m.wanted = l, l.Addresses[0].Prefix.Addr()
		m.reboot = newRebootState(l, m.clientID)
	}
	return m
}

func clientID4(c proto.Config) []byte {
	switch {
	case c.Options.NoClientID:
		return nil
	case len(c.Options.ClientID) > 0:
		return c.Options.ClientID
	case c.Stored != nil && c.Stored.NoClientID:
		return nil
	case c.Stored != nil && len(c.Stored.ClientID) > 0:
		return c.Stored.ClientID
	}
	return append([]byte{hardwareEthernet}, c.MAC[:]...)
}

// Step implements proto.Machine.
func (m *v4) Step(in proto.Input) proto.Output {
	if m.begin(in, in.Carrier) {
		m.startReboot()
		m.watch.restart(in.Now)
		m.gateway = gatewayWatch{trusted: m.link.doubt == adopted}
	}
	if m.requestIgnored() {
		m.requestFailed(fmt.Sprintf("server %s offered %s, but does not answer the request for it", m.offer.sender, m.offer.address()))
	}
	switch p := in.Packet.(type) {
	case wire.UDP:
		if in.Carrier && p.Dst.Port() == ClientPort4 {
			m.receive(p)
		}
	case wire.ARP:
		m.checkClaim(p)
		m.hearGateway(p)
		m.reboot.hear(p, in.Now)
	}
	if m.link.ready {
		m.settleDispute()
		m.planFailover()
		m.chooseOffer()
		m.fallBack()
	}
	m.noteForReboot()
	m.finish(wire.ListenDHCP4, m.encode)
	if m.link.ready {
		m.askGateway()
		m.askRememberedGateway()
	}
	m.probe()
	return m.out
}

func (m *v4) receive(p wire.UDP) {
	r, ok := parseReply4(p, m.mac)
	if !ok {
		m.out.Dropped++
		return
	}
	q, ok := m.answered(r.xid, math.MaxUint32)
	if !ok {
		return
	}
	m.out.Offered = true
	switch {
	case r.kind == typeNak:
		m.denied(q, r)
	case q == searching: // also an ACK, which is a rapid commit that nobody asked for
		m.offered(r)
	case r.kind != typeOffer:
		m.acknowledged(q, r)
	}
}

// subject returns the lease that a question is about. It is nil after a reboot that left only an address.
func (m *v4) subject(q question) *proto.Lease {
	if q == requesting {
		return m.offer.lease
	}
	return cmp.Or(m.out.Lease, m.reboot.lease)
}

func (m *v4) acknowledged(q question, r reply4) {
	asked, known := m.wanted, m.subject(q)
	if q == requesting {
		asked = m.offer.address()
	}
	if r.address.IsUnspecified() {
		r.address = asked
	}
	stranger := known != nil && r.server.IsValid() && r.server != known.Server
	switch {
	case r.address != asked && (stranger || r.isBOOTP()):
		return // only the server that was asked may change the address
	case r.address != asked, stranger && q == confirming:
		known = nil // it may describe another network
	case q == confirming && m.out.Lease == nil && known != nil && r.options.fixed(optionSubnetMask, 4) != nil:
		// After a reboot nothing depends on the old options, so those that the server has dropped end here.
		known = &proto.Lease{Server: known.Server, Gateway: known.Gateway}
	}
	l, err := r.lease(m.exchanges[q].first, known)
	if err == nil && l.Expires <= m.in.Now {
		err = errOver
	}
	if err != nil {
		m.out.Trouble = fmt.Sprintf("refused the lease of server %s: %v", r.sender(), err)
		if q == requesting {
			m.requestFailed(m.out.Trouble)
		}
		return
	}
	m.bindLease(q, l, r.from.SrcMAC)
}

func (m *v4) bindLease(q question, l *proto.Lease, serverMAC model.MAC) {
	prefix := l.Addresses[0].Prefix
	l.ClientID, l.NoClientID = m.clientID, len(m.clientID) == 0
	if m.out.Lease == nil || prefix.Addr() != m.wanted {
		m.watch.start(m.in.Now, prefix, serverMAC)
	}
	m.wanted, m.unreliable, m.reboot = prefix.Addr(), netip.Addr{}, rebootState{}
	if q == renewing && m.exchanges[searching].forOtherRouter {
		m.extend(l)
	} else {
		m.bind(l)
	}
	m.learnGateway(q)
}

func (m *v4) requestFailed(trouble string) {
	m.unreliable = m.offer.sender
	m.fail(requesting, trouble)
}
