package dhcp

import (
	"fmt"
	"math"
	"net/netip"

	"github.com/insomniacslk/dhcp/dhcpv4"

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

	// wanted is the address of the current or the last lease. reboot says that no server has been asked for it yet.
	wanted netip.Addr
	reboot bool
	offer  offer4
	// shunned is the server that last failed to keep its offer. Others get a head start on it.
	shunned netip.Addr
	watch   conflictWatch
}

type offer4 struct {
	address, server netip.Addr
	broadcast       bool
}

// NewV4 returns a DHCPv4 client.
func NewV4(c proto.Config) proto.Machine {
	m := &v4{client: newClient(c), mac: c.MAC, options: c.Options, clientID: clientID4(c)}
	if l := c.Stored; l != nil && len(l.Addresses) > 0 && l.Addresses[0].Prefix.Addr().Is4() {
		m.out.Lease, m.wanted, m.reboot = l, l.Addresses[0].Prefix.Addr(), true
	}
	return m
}

func clientID4(c proto.Config) []byte {
	const ethernet = 1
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
	return append([]byte{ethernet}, c.MAC[:]...)
}

// Step implements proto.Machine.
func (m *v4) Step(in proto.Input) proto.Output {
	if m.begin(in, in.Carrier) {
		if m.reboot && m.out.Lease == nil {
			m.open(confirming, in.Now)
			m.search(in.Now.Add(quickest))
		}
		m.reboot = false
		m.watch.restart(in.Now)
	}
	if m.requestIgnored() {
		m.refused(requesting, fmt.Sprintf("server %s offered %s, but does not answer the request for it", m.offer.server, m.offer.address))
	}
	switch p := in.Packet.(type) {
	case wire.UDP:
		if in.Carrier && p.Dst.Port() == dhcpv4.ClientPort {
			m.receive(p)
		}
	case wire.ARP:
		m.checkClaim(p)
	}
	m.finish(wire.ListenDHCP4, m.encode)
	m.probe()
	return m.out
}

func (m *v4) receive(p wire.UDP) {
	r, ok := parseReply4(p, m.mac)
	if !ok {
		m.out.Dropped++
		return
	}
	q, ok := m.answered(r.xid(), math.MaxUint32)
	if !ok || (q == requesting && r.server.IsValid() && r.server != m.offer.server) {
		return
	}
	m.out.Offered = true
	switch kind := r.MessageType(); {
	case q == searching && kind == dhcpv4.MessageTypeOffer:
		m.offered(r)
	case q != searching && kind == dhcpv4.MessageTypeAck:
		m.acknowledged(q, r)
	case q != searching && kind == dhcpv4.MessageTypeNak:
		m.denied(q, r)
	}
}

func (m *v4) offered(r reply4) {
	prefix, err := r.checkOffer()
	if err != nil {
		m.out.Trouble = fmt.Sprintf("refused the offer of server %s: %v", r.sender(), err)
		return
	}
	search := m.exchanges[searching]
	if r.server == m.shunned && search.count == 1 {
		return
	}
	m.offer = offer4{prefix.Addr(), r.server, r.IsBroadcast()}
	m.takeOffer()
	// Some servers and relays match the request to their offer by the transaction id.
	m.exchanges[requesting].xid = search.xid
}

func (m *v4) acknowledged(q question, r reply4) {
	l, err := r.lease(m.exchanges[q].first)
	if err == nil && l.Expires <= m.in.Now {
		err = errOver
	}
	if err != nil {
		m.out.Trouble = fmt.Sprintf("refused the lease of server %s: %v", r.sender(), err)
		if q == requesting {
			m.refused(q, m.out.Trouble)
		}
		return
	}
	old, prefix := m.out.Lease, l.Addresses[0].Prefix
	switch {
	case l.Server.IsValid():
	case q == requesting:
		l.Server = m.offer.server
	case old != nil:
		l.Server = old.Server
	}
	l.ClientID, l.NoClientID = m.clientID, len(m.clientID) == 0
	if old == nil || prefix.Addr() != m.wanted {
		m.watch.start(m.in.Now, prefix, r.from.SrcMAC)
	}
	m.wanted, m.shunned = prefix.Addr(), netip.Addr{}
	m.bind(l)
}

func (m *v4) denied(q question, r reply4) {
	address := m.offer.address
	if q != requesting {
		address, m.wanted = m.wanted, netip.Addr{}
		m.dropLease()
		if !m.exchanges[searching].asked() {
			m.close(searching) // it was held back for this answer, and can now start at once
		}
	}
	m.refused(q, fmt.Sprintf("server %s refused %s%s", r.sender(), address, remark(r.Options.Get(dhcpv4.OptionMessage))))
}

func (m *v4) refused(q question, trouble string) {
	if q == requesting {
		m.shunned = m.offer.server
	}
	m.fail(q, trouble)
}
