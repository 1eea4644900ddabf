package health

import (
	"cmp"
	"net/netip"

	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/slices"
	"github.com/netup/netup/internal/core/wire"
)

// request returns the packet that asks for a next hop, or nil while the link has no address to ask from.
// A round begins by unicast, which spares the other hosts. The rest also find a next hop whose MAC has changed.
func request(f Facts, p *probe) wire.Packet {
	target := p.Addr
	var to model.MAC
	if p.Alive && p.Missed == 0 {
		to = p.mac
	}
	var own []netip.Prefix
	for _, a := range f.Link.Addrs {
		if a.Usable() {
			own = append(own, a.Prefix)
		}
	}
	for _, a := range f.Planned {
		own = append(own, a.Prefix)
	}
	own = slices.DeleteFunc(own, func(a netip.Prefix) bool { return a.Addr().Is4() != target.Is4() })
	if len(own) == 0 && target.Is4() && f.Anchor.Is4() {
		own = append(own, netip.PrefixFrom(f.Anchor, 32))
	}
	if len(own) == 0 {
		return nil
	}
	i := slices.IndexFunc(own, func(a netip.Prefix) bool { return a.Contains(target) })
	if i < 0 {
		i = slices.Index(own, f.Leased)
	}
	source := own[max(i, 0)].Addr()
	if target.Is4() {
		return wire.ARP{SenderMAC: f.Link.MAC, SenderIP: source, TargetIP: target, To: to}
	}
	return wire.NeighbourSolicit{Src: cmp.Or(f.Link.LinkLocal(), source), Target: target, To: to}
}
