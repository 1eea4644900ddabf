package model

import (
	"fmt"
	"net"
	"net/netip"
)

// MAC is an Ethernet address. The zero MAC means "none".
type MAC [6]byte

// ParseMAC reads an address written with colons, dashes or dots.
func ParseMAC(s string) (MAC, error) {
	hw, err := net.ParseMAC(s)
	if err != nil || len(hw) != len(MAC{}) {
		return MAC{}, fmt.Errorf("%q is not a MAC address; write six bytes, as in 02:00:5e:00:53:01", s)
	}
	return MAC(hw), nil
}

// IsZero reports whether there is no address.
func (m MAC) IsZero() bool { return m == MAC{} }

// IsUnicast reports whether a link can have the address: its first byte is even, and not all are zero.
func (m MAC) IsUnicast() bool { return !m.IsZero() && m[0]&1 == 0 }

// InPrefix returns the address that SLAAC makes of the MAC in a /64 (RFC 4291, appendix A).
func (m MAC) InPrefix(p netip.Prefix) netip.Prefix {
	b := p.Addr().As16()
	copy(b[8:], []byte{m[0] ^ 2, m[1], m[2], 0xff, 0xfe, m[3], m[4], m[5]})
	return netip.PrefixFrom(netip.AddrFrom16(b), p.Bits())
}

func (m MAC) String() string { return net.HardwareAddr(m[:]).String() }

// MarshalText implements encoding.TextMarshaler.
func (m MAC) MarshalText() ([]byte, error) { return []byte(m.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (m *MAC) UnmarshalText(text []byte) (err error) {
	*m, err = ParseMAC(string(text))
	return err
}
