package dhcp

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"net/netip"
	"time"

	"github.com/netup/netup/internal/core/clock"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/proto"
	"github.com/netup/netup/internal/core/slices"
	"github.com/netup/netup/internal/core/wire"
)

// From RFC 8415, section 7.6.
const (
	solMaxDelay   = time.Second
	cnfMaxRD      = 10 * time.Second
	decMaxRC      = 4
	maxPreference = 255
	xidMask6      = 1<<24 - 1
)

type v6 struct {
	client
	stateful bool
	duid     []byte
	iaid     uint32

	// wanted are the addresses of the last lease.
	wanted []netip.Addr
	// offer is the best of the search so far, and then the one that is requested.
	offer offer6
	// unreliable is the server that last failed to keep its offer. Others get a head start on it.
	unreliable []byte

	declining exchange
	// duplicates are the addresses that the Decline names.
	duplicates offer6
}

type offer6 struct {
	addresses  []netip.Addr
	server     []byte
	preference int
	// lease holds the advertised options, in case the Reply leaves them out.
	lease *proto.Lease
	// notBefore gives the server of the current lease time to answer too.
	notBefore clock.Instant
}

// NewV6 returns a DHCPv6 client. A stateless one asks for no address.
func NewV6(c proto.Config, stateful bool) proto.Machine {
	m := &v6{client: newClient(c), stateful: stateful, duid: c.DUID, iaid: binary.BigEndian.Uint32(c.MAC[2:])}
	// Many networks call their router fe80::1, so only a server can tell that the cable has moved.
	m.confirmFor, m.confirmAtLeast = cnfMaxRD, confirmLimit
	if len(m.duid) == 0 {
		m.duid = append([]byte{0, duidLinkLayer, 0, hardwareEthernet}, c.MAC[:]...)
	}
	l, stated := c.Stored, c.Options.Identity[model.IPv6]
	if l != nil && len(l.ClientID) > 0 {
		m.duid = l.ClientID
	}
	if l != nil && l.IAID != 0 {
		m.iaid = l.IAID
	}
	if stated.DUID != "" {
		m.duid = []byte(stated.DUID)
	}
	if stated.IAIDFrom == model.GivenIAID {
		m.iaid = stated.IAID
	}
	if l == nil {
		return m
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
		m.requestFailed(fmt.Sprintf("a server offered %s, but does not answer the request for it", m.offer.addresses[0]))
	}
	m.removeAddresses(func(a proto.LeasedAddress) bool { return a.Valid <= in.Now })
	m.duplicate(in.Duplicate)
	if p, ok := in.Packet.(wire.UDP); ok && m.link.ready && p.Dst.Port() == ClientPort6 {
		m.receive(p)
	}
	if m.disputeLost(in.GatewayAnswered) {
		m.notOnLink(m.dispute.trouble)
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
	if !search.asked() || len(m.offer.addresses) == 0 {
		return
	}
	if m.in.Now < m.offer.notBefore {
		m.wakeAt(m.offer.notBefore)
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
	// A Reply to a Solicit, which is a rapid commit that nobody asked for, serves as an Advertise.
	if !ok || (r.advertise && (!m.stateful || q != searching)) {
		return
	}
	m.out.Offered = true
	m.ceiling = r.ceiling(m.stateful, m.ceiling)
	status := r.options.status()
	notOnLink := q == confirming && m.stateful && status.code == statusNotOnLink
	switch {
	case notOnLink && m.fromLeaseServer(r):
		m.notOnLink(r.refusal(status))
	case notOnLink:
		m.openDispute(r.refusal(status))
	case status.code != statusSuccess && !r.association(m.iaid).grants():
		m.rejected(q, r.refusal(status))
	case !m.stateful:
		m.informed(r)
	case q == confirming:
		m.bind(m.out.Lease)
	case q == searching:
		m.advertised(r)
	default:
		m.assigned(q, r)
	}
}

func (m *v6) fromLeaseServer(r reply6) bool {
	return m.out.Lease != nil && bytes.Equal(r.server, m.out.Lease.ServerDUID)
}

func (m *v6) notOnLink(trouble string) {
	m.revoke()
	m.wanted = nil
	m.fail(confirming, trouble)
}

// informed takes the reply to an Information-request. Another server may mean another network, so
// only the same one can leave options out.
func (m *v6) informed(r reply6) {
	l := r.information(m.in.Now)
	if m.fromLeaseServer(r) {
		keepOptions(l, m.out.Lease)
	}
	m.bindLease(l)
}

func (m *v6) advertised(r reply6) {
	given, err := r.assignment(m.iaid, m.in.Now)
	if err != nil {
		m.out.Trouble = err.Error()
		return
	}
	offer := offer6{addresses: addressesOf(given), server: r.server, preference: r.preference(), lease: given}
	switch {
	case m.unreliable != nil && bytes.Equal(r.server, m.unreliable):
		offer.preference = -1
	case m.fromLeaseServer(r):
		offer.preference = maxPreference
	}
	if m.out.Lease != nil && !m.fromLeaseServer(r) {
		offer.preference, offer.notBefore = min(offer.preference, maxPreference-1), m.in.Now.Add(ownServerGrace)
	}
	if len(m.offer.addresses) == 0 || offer.preference > m.offer.preference {
		m.offer = offer
	}
}

// assigned takes the reply to a Request, Renew or Rebind, by RFC 8415, section 18.2.10.1.
func (m *v6) assigned(q question, r reply6) {
	if q == renewing && r.association(m.iaid).status.code == statusNoBinding {
		if !m.exchanges[requesting].open {
			m.offer = offer6{addresses: addressesOf(m.out.Lease), server: r.server, lease: m.out.Lease}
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
		keepOptions(l, m.out.Lease)
	} else {
		keepOptions(l, m.offer.lease)
	}
	m.bindLease(l)
	m.removeAddresses(func(a proto.LeasedAddress) bool { return a.Valid <= m.in.Now })
}

func (m *v6) bindLease(l *proto.Lease) {
	l.ClientID, l.IAID = m.duid, m.iaid
	m.wanted, m.unreliable = addressesOf(l), nil
	// The server has missed the Decline. A repeat would make it withdraw what it has just given, and the kernel checks the address anew.
	if slices.ContainsFunc(m.duplicates.addresses, func(a netip.Addr) bool { return slices.Contains(m.wanted, a) }) {
		m.declining.open = false
	}
	m.bind(l)
}

// rejected ends a request. Any other question stays open for a better answer.
func (m *v6) rejected(q question, trouble string) {
	if m.out.Trouble = trouble; q == requesting {
		m.requestFailed(trouble)
	}
}

func (m *v6) requestFailed(trouble string) {
	m.unreliable, m.offer = m.offer.server, offer6{}
	m.fail(requesting, trouble)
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
		m.duplicates.addresses = nil
	}
	m.duplicates = offer6{addresses: appendNew(m.duplicates.addresses, address), server: l.ServerDUID}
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
			m.out.Send = append(m.out.Send, m.message(type6Decline, e, m.duplicates))
		}
	}
	if due := e.due(proto.Relaxed, relaxedFloor); m.link.ready && due != clock.Never {
		m.out.Listen |= wire.ListenDHCP6
		m.wakeAt(due)
	}
}
