package rehearse

import (
	"cmp"
	"net/netip"

	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/kind"
	"github.com/netup/netup/internal/core/model"
)

// tunnel is the far end of a link that sends to a peer's address.
type tunnel struct {
	kind.FarEnd
	link  *model.Link
	index int
}

// connectTunnels gives each far end its peer's address and a way back. It comes after the links
// have been served, since only then are the machine's leased addresses known.
func (n *network) connectTunnels() {
	for _, t := range n.tunnels {
		under, prefix := n.underlay(t)
		if under == nil {
			continue
		}
		end, address := n.ends[under.Name], prefix.Addr()
		source := cmp.Or(t.Local, address)
		if t.Peer.IsMulticast() {
			n.addAddress(end, single(neighbourOf(prefix)))
		} else {
			n.addAddress(end, single(t.Peer))
			if t.Aim != nil {
				n.apply(t.Aim(t.index, source)...)
			} else {
				n.apply(kernel.SetFlood{Index: t.index, To: source})
			}
		}
		if len(nextHops(t.link)) == 0 { // Otherwise the gateways have the way back.
			for _, a := range t.link.Addresses {
				n.apply(kernel.AddRoute{Route: kernel.Route{Index: t.index, To: single(a.Prefix.Addr()), Protocol: kernel.ProtocolStatic}})
			}
		}
		back := kernel.Route{Index: end, To: single(address), Protocol: kernel.ProtocolStatic}
		n.apply(kernel.AddRoute{Route: back})
		if source != address {
			back.To, back.Via = single(source), address
			n.apply(kernel.AddRoute{Route: back})
		}
	}
}

// neighbourOf returns the address of another host on the subnet.
func neighbourOf(p netip.Prefix) netip.Addr {
	if next := p.Addr().Next(); p.Contains(next.Next()) {
		return next
	}
	return p.Addr().Prev()
}

// underlay returns the cabled link by which a tunnel's packets leave, and the machine's address there.
// A link on the peer's subnet comes before one with a gateway.
func (n *network) underlay(t tunnel) (under *model.Link, address netip.Prefix) {
	for _, l := range n.plan.Links {
		if n.ends[l.Name] == 0 || l == t.link || t.link.Parent != "" && t.link.Parent != l.Name {
			continue
		}
		for _, p := range n.prefixesOf(l) {
			switch routed := t.Peer.IsMulticast() || l.DHCP4 || len(nextHops(l)) > 0; {
			case p.Contains(t.Peer):
				return l, p
			case under == nil && routed && p.Addr().Is4() == t.Peer.Is4():
				under, address = l, p
			}
		}
	}
	return under, address
}

// prefixesOf returns the addresses that the machine will have on a link, as far as they can be known.
func (n *network) prefixesOf(l *model.Link) (all []netip.Prefix) {
	for _, a := range l.Addresses {
		all = append(all, a.Prefix)
	}
	if s, served := n.services[n.ends[l.Name]]; served && l.DHCP4 {
		all = append(all, netip.PrefixFrom(host(s.v4, leasedHost), s.v4.Bits()))
	}
	return all
}
