package dhcp

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"net/netip"
	"strings"
	"time"

	"github.com/insomniacslk/dhcp/dhcpv6"
	"github.com/insomniacslk/dhcp/iana"
	"github.com/insomniacslk/dhcp/rfc1035label"

	"github.com/netup/netup/internal/core/wire"
)

// maxDUID is from RFC 8415, section 11.1, with the type code.
const maxDUID = 130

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
		m.addWishes(&d)
	}
	return wire.UDP{
		Src:     netip.AddrPortFrom(m.in.LinkLocal, dhcpv6.DefaultClientPort),
		Dst:     netip.AddrPortFrom(allServers6(), dhcpv6.DefaultServerPort),
		Payload: d.ToBytes(),
	}
}

func (m *v6) addWishes(d *dhcpv6.Message) {
	codes := []dhcpv6.OptionCode{dhcpv6.OptionDNSRecursiveNameServer, dhcpv6.OptionDomainSearchList,
		dhcpv6.OptionSNTPServerList, dhcpv6.OptionNTPServer, dhcpv6.OptionBootfileURL}
	if !m.stateful {
		d.AddOption(dhcpv6.OptRequestedOption(append(codes, dhcpv6.OptionInformationRefreshTime, dhcpv6.OptionInfMaxRT)...))
		return
	}
	d.AddOption(dhcpv6.OptRequestedOption(append(codes, dhcpv6.OptionSolMaxRT)...))
	if name := domain(m.hostname); name != "" {
		const serverUpdatesDNS = 1
		labels := (&rfc1035label.Labels{Labels: []string{name}}).ToBytes()
		if !strings.Contains(name, ".") {
			labels = labels[:len(labels)-1] // a partial name, which the server completes (RFC 4704)
		}
		d.AddOption(&dhcpv6.OptionGeneric{OptionCode: dhcpv6.OptionFQDN, OptionData: append([]byte{serverUpdatesDNS}, labels...)})
	}
}

// reply6 is a server's Advertise or Reply for this host.
type reply6 struct {
	advertise bool
	xid       uint32
	options   dhcpv6.MessageOptions
	from      netip.Addr
	server    []byte
}

func parseReply6(p wire.UDP, duid []byte) (reply6, bool) {
	const header = 4
	r := reply6{from: p.Src.Addr().WithZone("")}
	if len(p.Payload) < header || r.options.FromBytesWithParser(p.Payload[header:], parseOption6) != nil {
		return r, false
	}
	kind := dhcpv6.MessageType(p.Payload[0])
	r.advertise, r.xid = kind == dhcpv6.MessageTypeAdvertise, binary.BigEndian.Uint32(p.Payload)&xidMask6
	r.server = bytes.Clone(r.raw(dhcpv6.OptionServerID))
	return r, (r.advertise || kind == dhcpv6.MessageTypeReply) &&
		len(r.server) > 0 && len(r.server) <= maxDUID && bytes.Equal(r.raw(dhcpv6.OptionClientID), duid)
}

// parseOption6 leaves optional values as bytes, so that a bad one does not cost the whole message.
func parseOption6(code dhcpv6.OptionCode, data []byte) (dhcpv6.Option, error) {
	if code == dhcpv6.OptionIANA || code == dhcpv6.OptionStatusCode {
		return dhcpv6.ParseOption(code, data)
	}
	return &dhcpv6.OptionGeneric{OptionCode: code, OptionData: data}, nil
}

func (r reply6) raw(code dhcpv6.OptionCode) []byte {
	if o, ok := r.options.GetOne(code).(*dhcpv6.OptionGeneric); ok {
		return o.OptionData
	}
	return nil
}

func (r reply6) status() *dhcpv6.OptStatusCode {
	if s := r.options.Status(); s != nil {
		return s
	}
	return &dhcpv6.OptStatusCode{StatusCode: iana.StatusSuccess}
}

func (r reply6) refusal(s *dhcpv6.OptStatusCode) string {
	return fmt.Sprintf("server %s answered %s%s", r.from, s.StatusCode, remark([]byte(s.StatusMessage)))
}

func (r reply6) preference() int {
	if p := r.raw(dhcpv6.OptionPreference); len(p) == 1 {
		return int(p[0])
	}
	return 0
}

// ceiling returns the longest pause that the server asks for (RFC 8415, section 21.24), or else the old one.
func (r reply6) ceiling(stateful bool, old time.Duration) time.Duration {
	code := dhcpv6.OptionInfMaxRT
	if stateful {
		code = dhcpv6.OptionSolMaxRT
	}
	if d := seconds(r.raw(code)); d >= time.Minute && d <= 24*time.Hour {
		return d
	}
	return old
}
