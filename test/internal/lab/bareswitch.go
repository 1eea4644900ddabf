package lab

import (
	"net"
	"net/netip"
	"testing"

	"github.com/vishvananda/netlink"
)

// NewBareSwitch makes a network with no gateway and no servers, so its Subnet
// is zero. PlugRouter gives it gateways that can die one at a time.
func NewBareSwitch(t testing.TB, name string) *Network {
	t.Helper()
	n := &Network{Host: NewHost(t, name)}
	n.Sysctl("net/ipv6/conf/default/disable_ipv6", "1")
	attrs := netlink.NewLinkAttrs()
	attrs.Name, attrs.HardwareAddr, attrs.Flags = Bridge, newMAC(), net.FlagUp
	must(t, n.Netlink.LinkAdd(&netlink.Bridge{LinkAttrs: attrs, MulticastSnooping: new(false)}))
	return n
}

// A PluggedRouter is a gateway on a host of its own, with the echo servers
// behind it. While its Port is blocked it answers no ARP or neighbour
// solicitation and forwards nothing, and no other host's carrier changes.
type PluggedRouter struct {
	*Host
	Port *Port
}

// PlugRouter adds a gateway with these addresses to the network.
func (n *Network) PlugRouter(addresses ...netip.Prefix) *PluggedRouter {
	n.t.Helper()
	const nic = "eth0"
	h := NewHost(n.t, "router "+addresses[0].String())
	for name, value := range map[string]string{
		"net/ipv4/conf/all/arp_ignore":     "1",
		"net/ipv4/conf/all/arp_announce":   "2",
		"net/ipv6/conf/all/forwarding":     "1",
		"net/ipv6/conf/default/accept_dad": "0",
	} {
		h.Sysctl(name, value)
	}
	port := n.Plug(h, nic)
	// A question that the router asked during an outage must not hold its
	// replies back for a second afterwards.
	h.Sysctl("net/ipv4/neigh/"+nic+"/retrans_time_ms", "100")
	h.Sysctl("net/ipv6/neigh/"+nic+"/retrans_time_ms", "100")
	must(n.t, h.Netlink.LinkSetUp(h.Link("lo")))
	must(n.t, h.Netlink.LinkSetUp(h.Link(nic)))
	Eventually(n.t, "the router's carrier", func() bool {
		return h.Link(nic).Attrs().OperState == netlink.OperUp && port.link().Attrs().OperState == netlink.OperUp
	})
	for _, address := range addresses {
		h.AddAddress(nic, address)
	}
	for _, server := range []netip.AddrPort{Server4, Server6} {
		h.AddAddress("lo", netip.PrefixFrom(server.Addr(), server.Addr().BitLen()))
		(&Network{Host: h}).serveEcho(server)
	}
	return &PluggedRouter{h, port}
}
