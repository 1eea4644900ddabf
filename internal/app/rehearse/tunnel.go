package rehearse

import (
	"cmp"
	"fmt"
	"net/netip"

	"github.com/netup/netup/internal/app/nics"
	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/kind"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/slices"
	"github.com/netup/netup/internal/linux/rtnl"
)

// tunnel is the far end of a link that sends to a peer's address. With no Peer, the configuration
// leaves it to a routing daemon to name one.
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
			n.cast = append(n.cast, "No link has a way to the far end of "+t.link.Name+", so nothing behind it answers.")
			continue
		}
		end, address := n.ends[under.Name], prefix.Addr()
		source := cmp.Or(t.Local, address)
		if !t.Peer.IsValid() {
			t.Peer = neighbourOf(prefix)
			t.Description = "a tunnel end at " + t.Peer.String() + ", added as a routing daemon would"
			n.remotes[t.link.Name] = t.Peer
		}
		n.describe(t.link, t.Description)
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

// addRemotes plays the routing daemon: it gives each of the machine's tunnels its remote once it exists.
func addRemotes(remotes map[string]netip.Addr) error {
	if len(remotes) == 0 {
		return nil
	}
	conn, err := rtnl.Open()
	if err != nil {
		return err
	}
	defer conn.Close()
	for ; ; <-conn.Ready() {
		for _, l := range nics.In(conn.Poll()) {
			if to, lacks := remotes[l.Name]; lacks {
				if err := conn.Apply(kernel.SetFlood{Index: l.Index, To: to}); err != nil {
					return fmt.Errorf("the rehearsal cannot give %s a remote: %w", l.Name, err)
				}
				delete(remotes, l.Name)
			}
		}
		if len(remotes) == 0 {
			return nil
		}
	}
}

// neighbourOf returns the address of another host on the subnet.
func neighbourOf(p netip.Prefix) netip.Addr {
	next, pair := p.Addr().Next(), p.Bits() == p.Addr().BitLen()-1
	if p.Contains(next.Next()) || pair && p.Contains(next) {
		return next
	}
	return p.Addr().Prev()
}

// underlay returns the cabled link by which a tunnel's packets leave, and the machine's address there.
func (n *network) underlay(t tunnel) (under *model.Link, address netip.Prefix) {
	best := noWay
	for _, l := range n.plan.Links {
		end := n.ends[l.Name]
		if end == 0 || n.tunnelOf[end] == t.index || t.link.Parent != l.Name && t.link.Parent != n.vrfOf[l.Name] {
			continue
		}
		for _, p := range n.prefixesOf(l) {
			if w := t.wayBy(l, p, n.tunnelOf[end] != 0); w > best {
				best, under, address = w, l, p
			}
		}
	}
	return under, address
}

// way is how a link could reach a tunnel's peer. A later one is likelier to be the kernel's choice.
type way int

const (
	noWay way = iota
	anySubnet
	gatewayInTunnel
	gateway
	narrowRoute
	peersSubnet
)

func (t tunnel) wayBy(l *model.Link, p netip.Prefix, inTunnel bool) way {
	routed := t.Peer.IsMulticast() || l.DHCP4 || len(nextHops(l)) > 0
	switch target := cmp.Or(t.Peer, t.Local); {
	case p.Addr().Is6() != target.Is6():
	case p.Contains(target):
		return peersSubnet
	case slices.ContainsFunc(l.Routes, func(r model.Route) bool { return r.To.Bits() > 0 && r.To.Contains(t.Peer) }):
		return narrowRoute
	case routed && !inTunnel:
		return gateway
	case routed && t.Peer.IsValid():
		return gatewayInTunnel
	case !t.Peer.IsValid() && !inTunnel:
		return anySubnet
	}
	return noWay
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
