package dhcp

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"net/netip"
	"slices"
	"time"

	"github.com/insomniacslk/dhcp/dhcpv6"
	"github.com/insomniacslk/dhcp/iana"

	"github.com/netup/netup/internal/core/clock"
	"github.com/netup/netup/internal/core/proto"
	"github.com/netup/netup/internal/core/wire"
)

// From RFC 8415, section 7.6.
const (
	solMaxDelay   = time.Second
	decMaxRC      = 4
	maxPreference = 255
	xidMask6      = 1<<24 - 1
)

type v6 struct {
	client
	stateful bool
	duid     []byte
	iaid     uint32
	hostname string

	// wanted are the addresses of the last lease.
	wanted []netip.Addr
	// offer is the best of the search so far, and then the one that is requested.
	offer offer6
	// shunned is the server that last failed to keep its offer. Others get a head start on it.
	shunned []byte

	declining exchange
	taken     offer6
}

type offer6 struct {
	addresses  []netip.Addr
	server     []byte
	preference int
}

// NewV6 returns a DHCPv6 client. A stateless one asks for no address.
func NewV6(c proto.Config, stateful bool) proto.Machine {
	m := &v6{client: newClient(c), stateful: stateful, duid: c.DUID, iaid: binary.BigEndian.Uint32(c.MAC[2:]), hostname: c.Options.Hostname}
	if len(m.duid) == 0 {
		m.duid = (&dhcpv6.DUIDLL{HWType: iana.HWTypeEthernet, LinkLayerAddr: c.MAC[:]}).ToBytes()
	}
	l := c.Stored
	if l == nil {
		return m
	}
	if len(l.ClientID) > 0 {
		m.duid = l.ClientID
	}
	if l.IAID != 0 {
		m.iaid = l.IAID
	}
	if held := addressesOf(l); stateful == (len(held) > 0) && !slices.ContainsFunc(held, notGlobal6) {
		m.out.Lease, m.wanted = l, held
	}
	return m
}

// Step implements proto.Machine.
func (m *v6) Step(in proto.Input) proto.Output {
	if m.begin(in, in.Carrier && in.LinkLocal.IsValid()) {
		m.declining.open = false
		if m.out.Lease == nil && in.Pace == proto.Relaxed {
			m.search(in.Now.Add(time.Duration(m.rand.Int64N(int64(solMaxDelay)))))
		}
	}
	search := &m.exchanges[searching]
	if !search.asked() && !m.exchanges[requesting].open {
		m.offer = offer6{}
	}
	if search.count == 0 && in.Pace != proto.Relaxed {
		search.first = in.Now
	}
	if m.requestIgnored() {
		m.refused(requesting, fmt.Sprintf("a server offered %s, but does not answer the request for it", m.offer.addresses[0]))
	}
	m.removeAddresses(func(a proto.LeasedAddress) bool { return a.Valid <= in.Now })
	m.duplicate(in.Duplicate)
	if p, ok := in.Packet.(wire.UDP); ok && m.link.ready && p.Dst.Port() == dhcpv6.DefaultClientPort {
		m.receive(p)
	}
	m.chooseOffer()
	m.finish(wire.ListenDHCP6, m.encode)
	m.sendDecline()
	if l := m.out.Lease; l != nil {
		for _, a := range l.Addresses {
			m.wakeAt(a.Valid)
		}
	}
	return m.out
}

// chooseOffer waits out the first pause for a better offer only when nobody waits for the link.
func (m *v6) chooseOffer() {
	search := &m.exchanges[searching]
	if !search.asked() || m.offer.server == nil {
		return
	}
	hurry := m.in.Pace != proto.Relaxed || m.offer.preference == maxPreference
	if search.count > 1 || m.in.Now >= m.due(searching) || (hurry && m.offer.preference >= 0) {
		m.takeOffer()
	}
}

func (m *v6) receive(p wire.UDP) {
	r, ok := parseReply6(p, m.duid)
	if !ok {
		m.out.Dropped++
		return
	}
	if m.declining.count > 0 && r.xid == m.declining.xid&xidMask6 {
		m.declining.open = false
		return
	}
	q, ok := m.answered(r.xid, xidMask6)
	if !ok || r.advertise != (m.stateful && q == searching) {
		return
	}
	m.out.Offered = true
	m.ceiling = r.ceiling(m.stateful, m.ceiling)
	switch status := r.status(); {
	case q == confirming && m.stateful && status.StatusCode == iana.StatusNotOnLink:
		m.dropLease()
		m.wanted = nil
		m.fail(q, r.refusal(status))
	case status.StatusCode != iana.StatusSuccess:
		m.rejected(q, r.refusal(status))
	case !m.stateful:
		m.bindLease(r.information(m.in.Now))
	case q == confirming:
		m.bind(m.out.Lease)
	case q == searching:
		m.advertised(r)
	default:
		m.assigned(q, r)
	}
}

func (m *v6) advertised(r reply6) {
	given, err := r.assignment(m.iaid, m.in.Now)
	if err != nil {
		m.out.Trouble = err.Error()
		return
	}
	offer := offer6{addressesOf(given), r.server, r.preference()}
	if bytes.Equal(r.server, m.shunned) {
		offer.preference = -1
	}
	if m.offer.server == nil || offer.preference > m.offer.preference {
		m.offer = offer
	}
}

// assigned takes the reply to a Request, Renew or Rebind, by RFC 8415, section 18.2.10.1.
func (m *v6) assigned(q question, r reply6) {
	if q == renewing && r.noBinding(m.iaid) {
		if !m.exchanges[requesting].open {
			m.offer = offer6{addresses: addressesOf(m.out.Lease), server: r.server}
			m.takeOffer()
		}
		return
	}
	withdrawn := r.withdrawn(m.iaid)
	m.removeAddresses(func(a proto.LeasedAddress) bool { return slices.Contains(withdrawn, a.Prefix.Addr()) })
	l, err := r.assignment(m.iaid, m.exchanges[q].first)
	if err == nil && l.Expires <= m.in.Now {
		err = fmt.Errorf("refused the lease of server %s: %w", r.from, errOver)
	}
	if err != nil {
		m.rejected(q, err.Error())
		return
	}
	if q == renewing {
		m.conflicts = 0
		keepUnmentioned(l, m.out.Lease)
	}
	m.bindLease(l)
	m.removeAddresses(func(a proto.LeasedAddress) bool { return a.Valid <= m.in.Now })
}

func (m *v6) bindLease(l *proto.Lease) {
	l.ClientID, l.IAID = m.duid, m.iaid
	m.wanted, m.shunned = addressesOf(l), nil
	// The server has missed the Decline. A repeat would make it withdraw what it has just given, and the kernel checks the address anew.
	if slices.ContainsFunc(m.taken.addresses, func(a netip.Addr) bool { return slices.Contains(m.wanted, a) }) {
		m.declining.open = false
	}
	m.bind(l)
}

// rejected ends a request. Any other question stays open for a better answer.
func (m *v6) rejected(q question, trouble string) {
	if m.out.Trouble = trouble; q == requesting {
		m.refused(q, trouble)
	}
}

func (m *v6) refused(q question, trouble string) {
	m.shunned, m.offer = m.offer.server, offer6{}
	m.fail(q, trouble)
}

// removeAddresses takes addresses out of the lease, which ends with its last one.
func (m *v6) removeAddresses(gone func(proto.LeasedAddress) bool) {
	if m.out.Lease == nil || !slices.ContainsFunc(m.out.Lease.Addresses, gone) {
		return
	}
	l := *m.out.Lease
	l.Addresses = slices.DeleteFunc(slices.Clone(l.Addresses), gone)
	if m.out.Lease = &l; len(l.Addresses) == 0 {
		m.dropLease()
	}
	l.Expires = lastValid(l.Addresses)
}

func (m *v6) duplicate(address netip.Addr) {
	l := m.out.Lease
	if !address.IsValid() || !slices.Contains(addressesOf(l), address) {
		return
	}
	if !m.declining.open {
		m.taken.addresses = nil
	}
	m.taken = offer6{addresses: appendNew(m.taken.addresses, address), server: l.ServerDUID}
	m.declining = newExchange(m.in.Now, m.rand)
	m.removeAddresses(func(a proto.LeasedAddress) bool { return a.Prefix.Addr() == address })
	if m.wanted = addressesOf(m.out.Lease); m.out.Lease == nil {
		m.conflict(fmt.Sprintf("declined %s: another host already uses it", address))
	}
}

func (m *v6) sendDecline() {
	e := &m.declining
	if m.link.ready && m.in.Now >= e.due(proto.Relaxed, relaxedFloor) {
		if e.open = e.count < decMaxRC; e.open {
			e.sent(m.in.Now, m.rand)
			m.out.Send = append(m.out.Send, m.message(dhcpv6.MessageTypeDecline, e, m.taken))
		}
	}
	if due := e.due(proto.Relaxed, relaxedFloor); m.link.ready && due != clock.Never {
		m.out.Listen |= wire.ListenDHCP6
		m.wakeAt(due)
	}
}
