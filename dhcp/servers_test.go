package dhcp

import (
	"time"

	"github.com/insomniacslk/dhcp/dhcpv4"

	"github.com/netup/netup/internal/core/proto/dhcptest"
	"github.com/netup/netup/internal/core/wire"
)

type server interface {
	Answer(wire.UDP) (wire.UDP, bool)
}

func server4() *dhcptest.Server4 {
	return &dhcptest.Server4{
		Address: prefix("192.0.2.1/24"), MAC: serverMAC, Next: ip("192.0.2.100"), Seconds: 3600,
		Options: dhcpv4.Options{3: {192, 0, 2, 1}},
	}
}

// otherServer4 is on another network, and names no router.
func otherServer4() *dhcptest.Server4 {
	return &dhcptest.Server4{Address: prefix("198.51.100.1/24"), MAC: otherMAC, Next: ip("198.51.100.100"), Seconds: 3600}
}

// rivalServer4 shares the subnet of server4, and has a pool and a router of its own.
func rivalServer4() *dhcptest.Server4 {
	return &dhcptest.Server4{
		Address: prefix("192.0.2.2/24"), MAC: otherMAC, Next: ip("192.0.2.200"), Seconds: 3600,
		Options: dhcpv4.Options{3: {192, 0, 2, 2}},
	}
}

func richServer4() *dhcptest.Server4 {
	s := server4()
	s.Address = prefix("192.0.2.1/25")
	s.Options = dhcpv4.Options{
		3: {192, 0, 2, 1, 192, 0, 2, 2}, 6: {192, 0, 2, 53}, 12: []byte("web1"), 15: []byte("lan"), 17: []byte("/root"),
		26: {5, 120}, 42: {192, 0, 2, 123}, 119: []byte("\x01a\x00"), 249: {8, 10, 192, 0, 2, 9},
	}
	return s
}

func server6() *dhcptest.Server6 {
	return &dhcptest.Server6{Address: ip("fe80::2"), Next: ip("2001:db8::100"), Preferred: time.Hour, Valid: 2 * time.Hour}
}

func otherServer6() *dhcptest.Server6 {
	return &dhcptest.Server6{Address: ip("fe80::3"), Next: ip("2001:db8:1::100"), Preferred: time.Hour, Valid: 2 * time.Hour}
}

// picky answers only the packets that it likes.
type picky struct {
	server
	likes func(*dhcpv4.DHCPv4) bool
}

func (s picky) Answer(p wire.UDP) (wire.UDP, bool) {
	if d, _ := dhcpv4.FromBytes(p.Payload); !s.likes(d) {
		return wire.UDP{}, false
	}
	return s.server.Answer(p)
}

// rewriting changes the bytes of a server's answers.
type rewriting struct {
	server
	edit func([]byte) []byte
}

func (s rewriting) Answer(p wire.UDP) (wire.UDP, bool) {
	r, ok := s.server.Answer(p)
	if ok {
		r.Payload = s.edit(r.Payload)
	}
	return r, ok
}

// on limits an edit to the answers of one type.
func on(kind dhcpv4.MessageType, edit func(*dhcpv4.DHCPv4)) func(*dhcpv4.DHCPv4) {
	return func(d *dhcpv4.DHCPv4) {
		if d.MessageType() == kind {
			edit(d)
		}
	}
}

func without(codes ...uint8) func(*dhcpv4.DHCPv4) {
	return func(d *dhcpv4.DHCPv4) {
		for _, code := range codes {
			delete(d.Options, code)
		}
	}
}

var nakAll = on(dhcpv4.MessageTypeAck, func(d *dhcpv4.DHCPv4) { d.Options[53] = dhcpv4.MessageTypeNak.ToBytes() })
