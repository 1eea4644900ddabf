package detour

import (
	"net/netip"

	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/proto"
	"github.com/netup/netup/internal/core/slices"
)

// Source returns the address that packets through a router must have, because the link has one
// from another router's prefix, which this router's network may drop (RFC 8028). The kernel does not pair the two.
// It is zero where any will do. addrs are the link's, and inUse is the source of the detour in the kernel.
func Source(router netip.Addr, routers *proto.Lease, addrs []kernel.Addr, inUse netip.Addr) netip.Addr {
	if routers == nil {
		return netip.Addr{}
	}
	var own []netip.Addr
	foreign := false
	for _, a := range addrs {
		// The kernel takes a unique local address for a far host only if it has no other.
		ip := a.Prefix.Addr()
		if !a.Usable() || a.Preferred == 0 || ip.IsPrivate() {
			continue
		}
		offered, paired := false, false
		for _, p := range routers.Advertised.Prefixes {
			if p.Value.To.Contains(ip) {
				offered, paired = true, paired || p.Value.Via == router
			}
		}
		if foreign = foreign || (offered && !paired); paired {
			own = append(own, ip)
		}
	}
	if !foreign || len(own) == 0 {
		return netip.Addr{}
	}
	return own[max(slices.Index(own, inUse), 0)]
}
