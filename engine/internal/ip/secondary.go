package ip

import (
	"net/netip"

	"github.com/netup/netup/engine/internal/part"
	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/observed"
	"github.com/netup/netup/internal/core/slices"
)

// The kernel sends from the oldest IPv4 address of a subnet. When netup's address changes, that
// may be another program's, such as a floating one of keepalived. To reorder them, netup would have
// to remove that address for a moment, and keepalived would fail over. So its routes name the source.

// halfMetric lets any other route for half a subnet win, a detour included.
const halfMetric = 2 * silentPenalty

// overshadowed returns netup's first address in each subnet whose primary address is not netup's.
func (s *State) overshadowed(f Facts) (found []netip.Prefix) {
	var shadowed, primary []netip.Prefix
	for _, a := range s.wantedAddrs {
		switch have, present := f.Link.Addr(a.Addr); {
		case !present || a.Peer.IsValid():
		case have.Secondary:
			shadowed = append(shadowed, a.Prefix)
		case a.Prefix.Addr().Is4():
			primary = append(primary, a.Prefix)
		}
	}
	for _, p := range shadowed {
		if !slices.ContainsFunc(slices.Concat(primary, found), func(other netip.Prefix) bool { return other.Masked() == p.Masked() }) {
			found = append(found, p)
		}
	}
	return found
}

// sendFrom makes an address the source of its subnet, and of the routes that would take theirs from that subnet.
func sendFrom(own netip.Prefix, l *observed.Link, routes []kernel.Route) []kernel.Route {
	// For a route that leads into none of its subnets, the kernel takes the link's first address.
	i := slices.IndexFunc(l.Addrs, func(a kernel.Addr) bool { return a.Prefix.Addr().Is4() })
	first := i >= 0 && l.Addrs[i].Prefix.Masked() == own.Masked()
	for i, r := range routes {
		if !r.Source.IsValid() && r.To.Addr().Is4() && (own.Contains(r.Via) || (first && !l.OnSubnet(r.Via))) {
			routes[i].Source = own.Addr()
		}
	}
	return append(routes, halves(own, l.Index)...)
}

// halves returns two routes that together win over the kernel's route for an address's subnet.
func halves(own netip.Prefix, index int) (routes []kernel.Route) {
	if !own.Addr().Is4() || own.IsSingleIP() {
		return nil
	}
	for _, half := range part.Halves(own.Masked()) {
		routes = append(routes, kernel.Route{
			Index: index, To: half, Source: own.Addr(), Metric: halfMetric, Protocol: kernel.ProtocolStatic,
		})
	}
	return routes
}
