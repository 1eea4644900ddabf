package dhcp

import (
	"fmt"
	"net/netip"
)

// denied weighs a NAK. Every server on the link hears a broadcast request, and an authoritative one
// refuses the leases of all others, so only the lease's own server ends it at once.
func (m *v4) denied(q question, r reply4) {
	refusal := func(address netip.Addr) string {
		return fmt.Sprintf("server %s refused %s%s", r.sender(), address, remark(r.options.joined(optionMessage)))
	}
	switch known := m.subject(q); {
	case q == searching:
	case q == requesting:
		if r.sender() == m.offer.sender || (!r.server.IsValid() && r.from.Src.Addr() == m.offer.source) {
			m.requestFailed(refusal(m.offer.address()))
		}
	case known == nil || r.server == known.Server:
		m.leaseRefused(q, refusal(m.wanted))
	case m.out.Lease == nil:
		m.out.Trouble = refusal(m.wanted) // after a reboot, where a search follows in any case
	case q == confirming:
		m.openDispute(refusal(m.wanted))
		// A router that serves several networks may have one MAC on all, and answer for any of its addresses.
		m.gateway.refuses = m.gateway.refuses || r.from.SrcMAC == known.Gateway.MAC
		m.gateway.askAtOnce(m.in.Now)
	case !r.server.IsValid() || m.exchanges[renewing].last < known.Rebind:
		// It has no name, or answers a unicast, so it may be the lease's server. The lease stays until there is another.
		m.out.Trouble = refusal(m.wanted)
		m.search(m.in.Now.Add(ownServerGrace))
	}
}

// settleDispute keeps the lease if its gateway answers from the known MAC, and otherwise ends it in time.
func (m *v4) settleDispute() {
	if !m.dispute.open() {
		return
	}
	l, g := m.out.Lease, &m.gateway
	cannotTell := len(routersOf(l)) == 0 || (!l.Gateway.Addr.IsValid() && m.in.GatewayAnswered)
	if g.recognised && !g.refuses {
		m.dispute = dispute{}
	} else if m.disputeLost(g.recognised || cannotTell) {
		m.leaseRefused(confirming, m.dispute.trouble)
	}
}

func (m *v4) leaseRefused(q question, trouble string) {
	m.wanted, m.reboot = netip.Addr{}, rebootState{}
	m.revoke()
	if !m.exchanges[searching].asked() {
		m.close(searching) // it was held back for this answer, and can now start at once
	}
	m.fail(q, trouble)
}
