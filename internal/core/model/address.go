package model

import (
	"net/netip"
	"time"
)

// Family is an IP version.
type Family uint8

// The families, which also index arrays of length two.
const (
	IPv4 Family = iota
	IPv6
)

// FamilyOf returns the family of a valid address.
func FamilyOf(a netip.Addr) Family {
	if a.Is4() {
		return IPv4
	}
	return IPv6
}

func (f Family) String() string { return [...]string{"IPv4", "IPv6"}[f] }

// Families lists both.
var Families = [...]Family{IPv4, IPv6}

// Default returns the destination of the family's default route.
func (f Family) Default() netip.Prefix {
	if f == IPv4 {
		return netip.PrefixFrom(netip.IPv4Unspecified(), 0)
	}
	return netip.PrefixFrom(netip.IPv6Unspecified(), 0)
}

// Sysctl is a setting under /proc/sys/net/ipv4/conf/LINK or its IPv6 twin.
type Sysctl struct {
	Family     Family
	Key, Value string
}

// Scope is an address scope, numbered as in the kernel.
type Scope uint8

// The scopes.
const (
	ScopeGlobal Scope = 0
	ScopeSite   Scope = 200
	ScopeLink   Scope = 253
	ScopeHost   Scope = 254
)

// Address is a static address.
type Address struct {
	Prefix netip.Prefix
	// Peer makes it point-to-point. The kernel's prefix is then the peer's, with all its bits.
	Peer netip.Addr
	// Broadcast is exactly what the kernel gets: the zero Addr sets none.
	Broadcast netip.Addr
	// Label is the alias that the address belongs to, such as eth0:1.
	Label string
	Scope Scope
	NoDAD bool
	// Metric is that of the kernel's route to the subnet, unless zero. With NoSubnet the kernel makes no such route.
	Metric   uint32
	NoSubnet bool
	// Preferred is the preferred lifetime. Nil is for ever.
	Preferred *time.Duration
	Pos       Pos
}

// DefaultBroadcast returns the last address of an IPv4 prefix, or the zero Addr if it has no broadcast address.
func DefaultBroadcast(p netip.Prefix) netip.Addr {
	if !p.Addr().Is4() || p.Bits() > 30 {
		return netip.Addr{}
	}
	b := p.Addr().As4()
	for i := p.Bits(); i < 32; i++ {
		b[i/8] |= 0x80 >> (i % 8)
	}
	return netip.AddrFrom4(b)
}

// Netmask returns the dotted form of an IPv4 prefix's length. It is 0.0.0.0 for the zero prefix.
func Netmask(p netip.Prefix) netip.Addr {
	return netip.PrefixFrom(netip.AddrFrom4([4]byte{255, 255, 255, 255}), max(p.Bits(), 0)).Masked().Addr()
}
