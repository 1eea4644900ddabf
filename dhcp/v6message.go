package dhcp

import (
	"encoding/binary"
	"math"
	"net/netip"
	"strings"
	"time"

	"github.com/netup/netup/internal/core/wire"
)

func allServers6() netip.Addr { return netip.AddrFrom16([16]byte{0: 0xff, 1: 2, 13: 1, 15: 2}) }

func (m *v6) encode(q question, e *exchange) wire.Packet {
	l := m.out.Lease
	switch {
	case !m.stateful:
		return m.message(type6InformationRequest, e, offer6{})
	case q == searching:
		return m.message(type6Solicit, e, offer6{addresses: m.wanted})
	case q == requesting:
		return m.message(type6Request, e, m.offer)
	case q == confirming:
		return m.message(type6Confirm, e, offer6{addresses: addressesOf(l)})
	case e.last < l.Rebind && len(l.ServerDUID) > 0:
		return m.message(type6Renew, e, offer6{addresses: addressesOf(l), server: l.ServerDUID})
	}
	return m.message(type6Rebind, e, offer6{addresses: addressesOf(l)})
}

func (m *v6) message(kind type6, e *exchange, about offer6) wire.Packet {
	const tick = 10 * time.Millisecond
	b := []byte{byte(kind), byte(e.xid >> 16), byte(e.xid >> 8), byte(e.xid)}
	b = appendOption6(b, option6ClientID, m.duid)
	b = appendOption6(b, option6ServerID, about.server)
	elapsed := min(e.last.Sub(e.first).Round(tick)/tick, math.MaxUint16)
	b = appendOption6(b, option6ElapsedTime, binary.BigEndian.AppendUint16(nil, uint16(elapsed)))
	if m.stateful {
		// Times of zero leave the choice to the server.
		ia := appendSeconds(binary.BigEndian.AppendUint32(nil, m.iaid), 0, 0)
		for _, a := range about.addresses {
			ia = appendOption6(ia, option6IAAddr, appendSeconds(a.AsSlice(), 0, 0))
		}
		b = appendOption6(b, option6IANA, ia)
	}
	if kind != type6Confirm && kind != type6Decline {
		b = m.appendRequestOptions(b)
	}
	return wire.UDP{Src: netip.AddrPortFrom(m.in.LinkLocal, ClientPort6), Dst: netip.AddrPortFrom(allServers6(), ServerPort6), Payload: b}
}

func (m *v6) appendRequestOptions(b []byte) []byte {
	codes := []code6{option6DNSRecursiveNameServer, option6DomainSearchList, option6SNTPServerList, option6NTPServer, option6BootfileURL}
	if m.stateful {
		codes = append(codes, option6SolMaxRT)
	} else {
		codes = append(codes, option6InformationRefreshTime, option6InfMaxRT)
	}
	var wanted []byte
	for _, code := range codes {
		wanted = binary.BigEndian.AppendUint16(wanted, uint16(code))
	}
	b = appendOption6(b, option6Request, wanted)
	if name := domain(m.hostname()); m.stateful && name != "" {
		const serverUpdatesDNS = 1
		fqdn := []byte{serverUpdatesDNS}
		for _, label := range strings.Split(name, ".") {
			fqdn = append(append(fqdn, byte(len(label))), label...)
		}
		if strings.Contains(name, ".") { // otherwise it is a partial name, which the server completes (RFC 4704)
			fqdn = append(fqdn, 0)
		}
		b = appendOption6(b, option6FQDN, fqdn)
	}
	return b
}

// appendOption6 leaves out an empty option.
func appendOption6(b []byte, code code6, value []byte) []byte {
	if len(value) == 0 {
		return b
	}
	b = binary.BigEndian.AppendUint16(b, uint16(code))
	return append(binary.BigEndian.AppendUint16(b, uint16(len(value))), value...)
}
