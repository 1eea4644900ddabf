package health

import (
	"cmp"
	"net/netip"
	"slices"

	"github.com/netup/netup/internal/core/wire"
)

// request returns the packet that asks for a next hop, or nil while the link has no address to ask from.
func request(f Facts, target netip.Addr) wire.Packet {
	var own []netip.Prefix
	for _, a := range f.Link.Addrs {
		if a.Usable() {
			own = append(own, a.Prefix)
		}
	}
	for _, a := range f.Planned {
		own = append(own, a.Prefix)
	}
	own = slices.DeleteFunc(own, func(p netip.Prefix) bool { return p.Addr().Is4() != target.Is4() })
	if len(own) == 0 {
		return nil
	}
	i := slices.IndexFunc(own, func(p netip.Prefix) bool { return p.Contains(target) })
	if i < 0 {
		i = slices.Index(own, f.Leased)
	}
	source := own[max(i, 0)].Addr()
	if target.Is4() {
		return wire.ARP{SenderMAC: f.Link.MAC, SenderIP: source, TargetIP: target}
	}
	return wire.NeighbourSolicit{Src: cmp.Or(f.Link.LinkLocal(), source), Target: target}
}
