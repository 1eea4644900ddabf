package dhcp

import (
	"encoding/binary"
	"math"
	"net/netip"
	"strings"
	"time"

	"github.com/insomniacslk/dhcp/dhcpv6"
	"github.com/insomniacslk/dhcp/rfc1035label"

	"github.com/netup/netup/internal/core/wire"
)

func allServers6() netip.Addr { return netip.AddrFrom16([16]byte{0: 0xff, 1: 2, 13: 1, 15: 2}) }

func (m *v6) encode(q question, e *exchange) wire.Packet {
	l := m.out.Lease
	switch {
	case !m.stateful:
		return m.message(dhcpv6.MessageTypeInformationRequest, e, offer6{})
	case q == searching:
		return m.message(dhcpv6.MessageTypeSolicit, e, offer6{addresses: m.wanted})
	case q == requesting:
		return m.message(dhcpv6.MessageTypeRequest, e, m.offer)
	case q == confirming:
		return m.message(dhcpv6.MessageTypeConfirm, e, offer6{addresses: addressesOf(l)})
	case e.last < l.Rebind && len(l.ServerDUID) > 0:
		return m.message(dhcpv6.MessageTypeRenew, e, offer6{addresses: addressesOf(l), server: l.ServerDUID})
	}
	return m.message(dhcpv6.MessageTypeRebind, e, offer6{addresses: addressesOf(l)})
}

// message avoids the library's constructors, which block until the kernel has entropy.
func (m *v6) message(kind dhcpv6.MessageType, e *exchange, about offer6) wire.Packet {
	d := dhcpv6.Message{MessageType: kind, TransactionID: dhcpv6.TransactionID{byte(e.xid >> 16), byte(e.xid >> 8), byte(e.xid)}}
	d.AddOption(&dhcpv6.OptionGeneric{OptionCode: dhcpv6.OptionClientID, OptionData: m.duid})
	if about.server != nil {
		d.AddOption(&dhcpv6.OptionGeneric{OptionCode: dhcpv6.OptionServerID, OptionData: about.server})
	}
	d.AddOption(dhcpv6.OptElapsedTime(min(e.last.Sub(e.first), math.MaxUint16*10*time.Millisecond)))
	if m.stateful {
		ia := &dhcpv6.OptIANA{}
		binary.BigEndian.PutUint32(ia.IaId[:], m.iaid)
		for _, a := range about.addresses {
			ia.Options.Add(&dhcpv6.OptIAAddress{IPv6Addr: a.AsSlice()})
		}
		d.AddOption(ia)
	}
	if kind != dhcpv6.MessageTypeConfirm && kind != dhcpv6.MessageTypeDecline {
		m.addRequestOptions(&d)
	}
	return wire.UDP{
		Src:     netip.AddrPortFrom(m.in.LinkLocal, dhcpv6.DefaultClientPort),
		Dst:     netip.AddrPortFrom(allServers6(), dhcpv6.DefaultServerPort),
		Payload: d.ToBytes(),
	}
}

func (m *v6) addRequestOptions(d *dhcpv6.Message) {
	codes := []dhcpv6.OptionCode{dhcpv6.OptionDNSRecursiveNameServer, dhcpv6.OptionDomainSearchList,
		dhcpv6.OptionSNTPServerList, dhcpv6.OptionNTPServer, dhcpv6.OptionBootfileURL}
	if !m.stateful {
		d.AddOption(dhcpv6.OptRequestedOption(append(codes, dhcpv6.OptionInformationRefreshTime, dhcpv6.OptionInfMaxRT)...))
		return
	}
	d.AddOption(dhcpv6.OptRequestedOption(append(codes, dhcpv6.OptionSolMaxRT)...))
	if name := domain(m.hostname()); name != "" {
		const serverUpdatesDNS = 1
		labels := (&rfc1035label.Labels{Labels: []string{name}}).ToBytes()
		if !strings.Contains(name, ".") {
			labels = labels[:len(labels)-1] // a partial name, which the server completes (RFC 4704)
		}
		d.AddOption(&dhcpv6.OptionGeneric{OptionCode: dhcpv6.OptionFQDN, OptionData: append([]byte{serverUpdatesDNS}, labels...)})
	}
}
