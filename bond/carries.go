package bond

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/kind"
	"github.com/netup/netup/internal/core/reason"
	"github.com/netup/netup/internal/core/setting"
	"github.com/netup/netup/internal/core/slices"
)

// tick is the period of the kernel's LACP state machines, which send no events.
const tick = 100 * time.Millisecond

// The bits of an LACP port state, from IEEE 802.1AX.
const (
	inSync       = 1 << 3
	collecting   = 1 << 4
	distributing = 1 << 5
	defaulted    = 1 << 6
	expired      = 1 << 7
)

func (s *spec) Carries(v kind.View) kind.Verdict {
	var verdict kind.Verdict
	switch {
	case !v.Self.Up || !slices.ContainsFunc(v.Members, alive):
		verdict = noActiveMember(v)
	case modes(1)<<v.Self.Data.Uint(mode.Attr) == lacp: // the kernel's mode, since a change to it may be pending
		verdict = negotiation(v)
	case !slices.ContainsFunc(v.Members, active):
		verdict = noActiveMember(v)
	}
	verdict.Note = strings.Trim(verdict.Note+"; "+s.lacking(v), "; ")
	return verdict
}

func (*spec) Passes(member *kernel.Link) bool { return active(member) }

// alive looks at the carrier too: a bond with no monitor takes every member for up.
func alive(m *kernel.Link) bool {
	const linkUp = 0
	return m.Carrier && m.PortData.Uint(unix.IFLA_BOND_SLAVE_MII_STATUS) == linkUp
}

func active(m *kernel.Link) bool {
	const stateActive = 0
	return alive(m) && m.PortData.Uint(unix.IFLA_BOND_SLAVE_STATE) == stateActive
}

func noActiveMember(v kind.View) kind.Verdict {
	verdict := kind.Verdict{Code: reason.NoActiveMember, Text: "no active member"}
	if !v.Self.Up || !slices.ContainsFunc(v.Members, func(m *kernel.Link) bool { return m.Carrier }) {
		return verdict
	}
	switch data := v.Self.Data; {
	case data.Uint(miimon.Attr) > 0:
		verdict.Poll = tick // until the monitor has seen the carrier, and updelay has passed
	case data.Uint(arpInterval.Attr) > 0:
		verdict.Note = "no answer from the ARP monitor's targets"
	default:
		verdict.Note = "no failover without bond-miimon"
	}
	return verdict
}

// negotiation judges an 802.3ad bond. While it negotiates it can pass traffic and then go dark,
// so neither its carrier nor a gateway's answer proves it.
func negotiation(v kind.View) kind.Verdict {
	var agreed, alone, unsettled uint64
	for _, m := range v.Members {
		actor := m.PortData.Uint(unix.IFLA_BOND_SLAVE_AD_ACTOR_OPER_PORT_STATE)
		partner := m.PortData.Uint(unix.IFLA_BOND_SLAVE_AD_PARTNER_OPER_PORT_STATE)
		chosen := aggregated(v, m)
		switch {
		case !alive(m):
		case actor&(defaulted|expired) == defaulted:
			// A port is also defaulted before its first LACPDU, but not yet in sync.
			if chosen && actor&inSync != 0 {
				alone++
			}
		case chosen && actor&partner&(collecting|distributing) == collecting|distributing:
			agreed++
		default:
			unsettled++
		}
	}
	switch least := v.Self.Data.Uint(unix.IFLA_BOND_MIN_LINKS); {
	case agreed+alone > 0 && agreed+alone < least && !v.Self.Carrier:
		// The bond's carrier comes with an event.
		return kind.Verdict{Code: reason.TooFewMembers, Text: fmt.Sprintf("only %d of %d members (bond-min-links)", agreed+alone, least)}
	case agreed > 0:
		return kind.Verdict{}
	case alone > 0 && unsettled > 0:
		return kind.Verdict{Note: "no LACP partner", Poll: tick}
	case alone > 0:
		return kind.Verdict{Note: "no LACP partner"}
	}
	return kind.Verdict{Code: reason.LACPNegotiating, Text: "negotiating LACP", Poll: tick}
}

// Idle returns the members of an 802.3ad bond that are outside its active aggregator.
func (*spec) Idle(v kind.View) (indexes []int) {
	for _, m := range v.Members {
		if modes(1)<<v.Self.Data.Uint(mode.Attr) == lacp && alive(m) && !aggregated(v, m) {
			indexes = append(indexes, m.Index)
		}
	}
	return indexes
}

func aggregated(v kind.View, m *kernel.Link) bool {
	info, _ := v.Self.Data.Get(unix.IFLA_BOND_AD_INFO)
	aggregator := kernel.Attrs(info).Uint(unix.IFLA_BOND_AD_INFO_AGGREGATOR)
	return aggregator != 0 && m.PortData.Uint(unix.IFLA_BOND_SLAVE_AD_AGGREGATOR_ID) == aggregator
}

// lacking names an option that was given, and that this kernel does not have.
func (s *spec) lacking(v kind.View) string {
	note := setting.Lacking(rows(options...), s.values, v.Self.Data)
	if policy := s.values.Get(adSelect); len(v.Members) > 0 && !selectable(v, policy) {
		note = "this kernel has no bond-ad-select " + policy.From.Value
	}
	for _, m := range v.Members {
		note = cmp.Or(note, setting.Lacking(rows(memberOptions...), s.perMember.Of(m.Name, m.AltNames), m.PortData))
	}
	return note
}
