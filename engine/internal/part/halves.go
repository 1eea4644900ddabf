package part

import "net/netip"

// Halves splits a subnet of more than one address. Routes to both halves outrank its own, whatever the metrics.
func Halves(subnet netip.Prefix) [2]netip.Prefix {
	bits, upper := subnet.Bits(), subnet.Addr().AsSlice()
	upper[bits/8] |= 0x80 >> (bits % 8)
	second, _ := netip.AddrFromSlice(upper)
	return [2]netip.Prefix{netip.PrefixFrom(subnet.Addr(), bits+1), netip.PrefixFrom(second, bits+1)}
}
