// Package dhcptest has DHCP servers without sockets or clocks, for tests in simulated time.
package dhcptest

import (
	"encoding/binary"
	"maps"
	"net"
	"net/netip"

	"github.com/insomniacslk/dhcp/dhcpv4"

	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/wire"
)

// Server4 is an authoritative DHCPv4 server. It gives each client one address, for good.
type Server4 struct {
	// Address is the server's own, with the length of its subnet.
	Address netip.Prefix
	MAC     model.MAC
	// Next is the next free address.
	Next    netip.Addr
	Seconds uint32
	// Options go into every offer and ACK, and replace the server's own. A nil value removes one.
	Options dhcpv4.Options
	// Quiet says nothing where a NAK is due.
	Quiet bool
	// Edit may change an answer before it leaves.
	Edit func(*dhcpv4.DHCPv4)

	Leases map[model.MAC]netip.Addr
}

// Answer returns the reply to a client's datagram, if it gets one.
func (s *Server4) Answer(p wire.UDP) (wire.UDP, bool) {
	d, err := dhcpv4.FromBytes(p.Payload)
	if err != nil {
		return wire.UDP{}, false
	}
	own, client := s.Address.Addr(), model.MAC(d.ClientHWAddr)
	if id := d.ServerIdentifier(); id != nil && !id.Equal(own.AsSlice()) {
		return wire.UDP{}, false
	}
	kind := s.decide(d, client)
	if kind == dhcpv4.MessageTypeNone {
		return wire.UDP{}, false
	}
	r := &dhcpv4.DHCPv4{
		OpCode: dhcpv4.OpcodeBootReply, HWType: d.HWType, TransactionID: d.TransactionID, Flags: d.Flags,
		ClientHWAddr: d.ClientHWAddr, Options: dhcpv4.Options{53: kind.ToBytes(), 54: own.AsSlice()},
	}
	if kind != dhcpv4.MessageTypeNak {
		r.YourIPAddr = s.Leases[client].AsSlice()
		r.Options[1] = net.CIDRMask(s.Address.Bits(), 32)
		r.Options[51] = binary.BigEndian.AppendUint32(nil, s.Seconds)
		maps.Copy(r.Options, s.Options)
		maps.DeleteFunc(r.Options, func(_ uint8, v []byte) bool { return v == nil })
	}
	if s.Edit != nil {
		s.Edit(r)
	}
	everyone := netip.AddrFrom4([4]byte{255, 255, 255, 255})
	return wire.UDP{
		Src: netip.AddrPortFrom(own, dhcpv4.ServerPort), Dst: netip.AddrPortFrom(everyone, dhcpv4.ClientPort),
		SrcMAC: s.MAC, Payload: r.ToBytes(),
	}, true
}

func (s *Server4) decide(d *dhcpv4.DHCPv4, client model.MAC) dhcpv4.MessageType {
	lease, known := s.Leases[client]
	switch d.MessageType() {
	case dhcpv4.MessageTypeDiscover:
		if s.Leases == nil {
			s.Leases = map[model.MAC]netip.Addr{}
		}
		if !known {
			s.Leases[client], s.Next = s.Next, s.Next.Next()
		}
		return dhcpv4.MessageTypeOffer
	case dhcpv4.MessageTypeRequest:
		if known && (d.RequestedIPAddress().Equal(lease.AsSlice()) || d.ClientIPAddr.Equal(lease.AsSlice())) {
			return dhcpv4.MessageTypeAck
		}
		if !s.Quiet {
			return dhcpv4.MessageTypeNak
		}
	case dhcpv4.MessageTypeDecline:
		delete(s.Leases, client)
	default:
	}
	return dhcpv4.MessageTypeNone
}
