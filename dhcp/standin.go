package dhcp

import (
	"encoding/binary"
	"net/netip"
	"time"

	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/slices"
)

// StandIn is the server of a rehearsal. It has one address to give, since the machine is alone on the link.
type StandIn struct {
	// Address is its own, which is also the router and the name server.
	Address  netip.Prefix
	Leased   netip.Addr
	Lifetime time.Duration
}

// Answer4 returns the reply to a DHCPv4 message, or nil.
func (s *StandIn) Answer4(request []byte) []byte {
	if len(request) < atOptions {
		return nil
	}
	asked, answer := options4{}, typeOffer
	asked.read(request[atOptions:])
	switch kind := asked.fixed(optionDHCPMessageType, 1); {
	case kind != nil && type4(kind[0]) == typeRequest:
		answer = typeAck
	case kind == nil || type4(kind[0]) != typeDiscover:
		return nil
	}
	d := newMessage4(answer, binary.BigEndian.Uint32(request[atXID:]), model.MAC(request[atChaddr:]))
	d.header[0], d.header[atFlags] = bootReply, request[atFlags]
	copy(d.header[atYiaddr:], s.Leased.AsSlice())
	for _, code := range []code4{optionServerIdentifier, optionRouter, optionDomainNameServer} {
		d.options[code] = s.Address.Addr().AsSlice()
	}
	d.options[optionSubnetMask] = model.Netmask(s.Address).AsSlice()
	d.options[optionIPAddressLeaseTime] = appendSeconds(nil, s.Lifetime)
	return d.bytes()
}

// Answer6 returns the reply to a DHCPv6 message, or nil.
func (s *StandIn) Answer6(request []byte) []byte {
	const header, takeAtOnce = 4, 255
	if len(request) < header {
		return nil
	}
	asked, _ := readOptions6(request[header:])
	b := append([]byte{byte(type6Reply)}, request[1:header]...)
	if type6(request[0]) == type6Solicit {
		b[0] = byte(type6Advertise)
		b = appendOption6(b, option6Preference, []byte{takeAtOnce})
	}
	own := s.Address.Addr().AsSlice()
	b = appendOption6(b, option6ClientID, asked.first(option6ClientID))
	b = appendOption6(b, option6ServerID, append([]byte{0, duidUUID}, own...))
	b = appendOption6(b, option6DNSRecursiveNameServer, own)
	if ia := asked.first(option6IANA); len(ia) >= 4 {
		ia = appendSeconds(slices.Clone(ia[:4]), s.Lifetime/2, s.Lifetime*4/5)
		b = appendOption6(b, option6IANA, appendOption6(ia, option6IAAddr, appendSeconds(s.Leased.AsSlice(), s.Lifetime, s.Lifetime)))
	}
	return b
}
