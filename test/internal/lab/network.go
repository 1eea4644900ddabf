package lab

import (
	"net"
	"net/netip"
	"os"
	"sync"
	"testing"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"
)

// A Subnet is the addressing of a network. The gateways carry the prefix length.
type Subnet struct {
	Gateway4, Gateway6 netip.Prefix
	// First and Last bound the addresses that Dnsmasq leases.
	First, Last netip.Addr
}

// Two subnets, of addresses that are reserved for documentation.
var (
	SubnetA = Subnet{
		netip.MustParsePrefix("192.0.2.1/24"), netip.MustParsePrefix("2001:db8:a::1/64"),
		netip.MustParseAddr("192.0.2.100"), netip.MustParseAddr("192.0.2.250"),
	}
	SubnetB = Subnet{
		netip.MustParsePrefix("198.51.100.1/24"), netip.MustParsePrefix("2001:db8:b::1/64"),
		netip.MustParseAddr("198.51.100.100"), netip.MustParseAddr("198.51.100.250"),
	}
)

// What every network has behind its gateway: a TCP echo server, and a DNS
// server that knows it as ServerName.
var (
	Server4 = netip.MustParseAddrPort("203.0.113.1:7")
	Server6 = netip.MustParseAddrPort("[2001:db8:ffff::1]:7")
	DNS4    = netip.MustParseAddr("203.0.113.53")
	DNS6    = netip.MustParseAddr("2001:db8:ffff::53")
)

const (
	// ServerName resolves to Server4 and Server6.
	ServerName = "server.example.test"
	// Bridge is the link of a network that joins its ports and has the
	// gateway's addresses.
	Bridge = "br0"
)

// A Network is a switch, its gateway, and the servers behind the gateway. It
// has no DHCP server and sends no router advertisements until asked.
type Network struct {
	*Host
	Subnet
}

// NewNetwork makes a network that nothing is plugged into.
func NewNetwork(t testing.TB, subnet Subnet) *Network {
	t.Helper()
	n := &Network{NewHost(t, "network "+subnet.Gateway4.Masked().String()), subnet}
	// The servers are local addresses, but must not be reachable without a route.
	n.Sysctl("net/ipv4/conf/all/arp_ignore", "1")
	n.Sysctl("net/ipv4/conf/all/arp_announce", "2")
	n.Sysctl("net/ipv4/conf/all/rp_filter", "0")
	n.Sysctl("net/ipv4/conf/default/rp_filter", "0")
	n.Sysctl("net/ipv4/ip_forward", "1")
	if kernelHasIPv6() {
		n.Sysctl("net/ipv6/conf/all/forwarding", "1")
		n.Sysctl("net/ipv6/conf/default/accept_dad", "0")
	}

	must(t, n.Netlink.LinkSetUp(n.Link("lo")))
	n.addBridge()
	n.addFamily(n.Gateway4, Server4, DNS4)
	if kernelHasIPv6() {
		n.addFamily(n.Gateway6, Server6, DNS6)
	}
	return n
}

// kernelHasIPv6 is false in a guest that was booted with ipv6.disable=1.
var kernelHasIPv6 = sync.OnceValue(func() bool {
	_, err := os.Stat("/proc/sys/net/ipv6")
	return err == nil
})

func (n *Network) addFamily(gateway netip.Prefix, server netip.AddrPort, dns netip.Addr) {
	n.t.Helper()
	n.AddAddress(Bridge, gateway)
	for _, addr := range []netip.Addr{server.Addr(), dns} {
		n.AddAddress("lo", netip.PrefixFrom(addr, addr.BitLen()))
	}
	n.serveEcho(server)
	n.serveDNS(dns)
}

func (n *Network) addBridge() {
	n.t.Helper()
	attrs := netlink.NewLinkAttrs()
	attrs.Name, attrs.HardwareAddr = Bridge, newMAC()
	bridge := &netlink.Bridge{LinkAttrs: attrs, MulticastSnooping: new(false)}
	must(n.t, n.Netlink.LinkAdd(bridge))
	must(n.t, n.Netlink.LinkSetUp(bridge))

	// A port that is always up keeps the gateway's carrier steady.
	n.Tap()
	Eventually(n.t, "the bridge's carrier", func() bool {
		return n.Link(Bridge).Attrs().OperState == netlink.OperUp
	})
}

// AddAddress adds an address that is usable at once.
func (h *Host) AddAddress(link string, prefix netip.Prefix) {
	h.t.Helper()
	addr := prefix.Addr()
	must(h.t, h.Netlink.AddrAdd(h.Link(link), &netlink.Addr{
		IPNet: &net.IPNet{IP: addr.AsSlice(), Mask: net.CIDRMask(prefix.Bits(), addr.BitLen())},
		Flags: unix.IFA_F_NODAD,
	}))
}
