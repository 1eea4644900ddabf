package dhcptest

import (
	"bytes"
	"net/netip"
	"slices"
	"time"

	"github.com/insomniacslk/dhcp/dhcpv6"
	"github.com/insomniacslk/dhcp/iana"

	"github.com/netup/netup/internal/core/wire"
)

// Server6 is a DHCPv6 server. It gives each identity association one address, for good.
type Server6 struct {
	// Address is the server's link-local one, and the source of its DUID.
	Address netip.Addr
	// Next is the next free address, in a /64.
	Next             netip.Addr
	Preferred, Valid time.Duration
	// Options go into every answer.
	Options []dhcpv6.Option
	// Edit may change an answer before it leaves.
	Edit func(*dhcpv6.Message)

	Leases map[[4]byte]netip.Addr
}

// Answer returns the reply to a client's datagram, if it gets one.
func (s *Server6) Answer(p wire.UDP) (wire.UDP, bool) {
	m, err := dhcpv6.MessageFromBytes(p.Payload)
	if err != nil {
		return wire.UDP{}, false
	}
	own := &dhcpv6.DUIDUUID{UUID: s.Address.As16()}
	if id := m.Options.ServerID(); id != nil && !bytes.Equal(id.ToBytes(), own.ToBytes()) {
		return wire.UDP{}, false
	}
	r := &dhcpv6.Message{MessageType: dhcpv6.MessageTypeReply, TransactionID: m.TransactionID}
	if m.MessageType == dhcpv6.MessageTypeSolicit {
		r.MessageType = dhcpv6.MessageTypeAdvertise
	}
	r.Options.Options = slices.Concat(s.Options, []dhcpv6.Option{dhcpv6.OptServerID(own), m.GetOneOption(dhcpv6.OptionClientID)})
	if ia := m.Options.OneIANA(); ia != nil {
		r.AddOption(s.decide(m.MessageType, ia))
	}
	if s.Edit != nil {
		s.Edit(r)
	}
	return wire.UDP{Src: netip.AddrPortFrom(s.Address, dhcpv6.DefaultServerPort), Dst: p.Src, Payload: r.ToBytes()}, true
}

func (s *Server6) decide(kind dhcpv6.MessageType, asked *dhcpv6.OptIANA) dhcpv6.Option {
	_, known := s.Leases[asked.IaId]
	ia := &dhcpv6.OptIANA{IaId: asked.IaId}
	var address netip.Addr
	if a := asked.Options.OneAddress(); a != nil {
		address, _ = netip.AddrFromSlice(a.IPv6Addr)
	}
	switch kind {
	case dhcpv6.MessageTypeConfirm:
		if !netip.PrefixFrom(s.Next, 64).Contains(address) {
			return &dhcpv6.OptStatusCode{StatusCode: iana.StatusNotOnLink}
		}
		return &dhcpv6.OptStatusCode{StatusCode: iana.StatusSuccess}
	case dhcpv6.MessageTypeDecline:
		if address == s.Leases[asked.IaId] { // a repeated Decline must not end the next binding
			delete(s.Leases, asked.IaId)
		}
		return &dhcpv6.OptStatusCode{StatusCode: iana.StatusSuccess}
	case dhcpv6.MessageTypeRenew, dhcpv6.MessageTypeRebind:
		if !known {
			ia.Options.Add(&dhcpv6.OptStatusCode{StatusCode: iana.StatusNoBinding})
			return ia
		}
	default:
		if s.Leases == nil {
			s.Leases = map[[4]byte]netip.Addr{}
		}
		if !known {
			s.Leases[asked.IaId], s.Next = s.Next, s.Next.Next()
		}
	}
	ia.Options.Add(&dhcpv6.OptIAAddress{IPv6Addr: s.Leases[asked.IaId].AsSlice(), PreferredLifetime: s.Preferred, ValidLifetime: s.Valid})
	return ia
}
