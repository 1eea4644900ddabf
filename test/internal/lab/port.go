package lab

import (
	"fmt"
	"net"
	"sync/atomic"

	"github.com/vishvananda/netlink"
)

// A Port is a switch port with a cable to a NIC: the two ends of a veth pair.
type Port struct {
	// Name is the port's link on the network's host.
	Name string
	// MAC is the address that the NIC came with.
	MAC net.HardwareAddr

	network          *Network
	host             *Host
	nicIndex         int
	blocked, unwired bool
}

// A PortOption sets the state in which a NIC appears.
type PortOption func(*Port)

// Blocked is a port that has carrier but forwards nothing, as under spanning
// tree. It is in no bridge, so a test may also put it in a bond of its own.
func Blocked(p *Port) { p.blocked = true }

// NoCarrier is a NIC whose cable is out.
func NoCarrier(p *Port) { p.unwired = true }

// WithMAC gives the NIC an address, so that it can come back as the same one.
func WithMAC(mac net.HardwareAddr) PortOption { return func(p *Port) { p.MAC = mac } }

var serial atomic.Uint32

func newMAC() net.HardwareAddr {
	n := serial.Add(1)
	return net.HardwareAddr{0x02, 0, 0, byte(n >> 16), byte(n >> 8), byte(n)}
}

// A Pluggable is a Host, a Machine or a Network.
type Pluggable interface{ self() *Host }

func (h *Host) self() *Host { return h }

// Plug makes a NIC appear on a host, down, and cabled to this network.
func (n *Network) Plug(to Pluggable, nic string, options ...PortOption) *Port {
	n.t.Helper()
	id := int(serial.Add(1))
	p := &Port{Name: fmt.Sprintf("port%d", id), MAC: newMAC(), network: n, host: to.self()}
	for _, option := range options {
		option(p)
	}
	// The port is complete before the NIC can come up. Its index differs from
	// the NIC's, or the kernel would delay the port's carrier by up to 1 s.
	attrs := netlink.NewLinkAttrs()
	attrs.Name, attrs.Index = p.Name, 1<<20+id*16
	if !p.blocked {
		attrs.MasterIndex = n.Link(Bridge).Attrs().Index
	}
	if !p.unwired {
		attrs.Flags = net.FlagUp
	}
	veth := netlink.NewVeth(attrs)
	veth.PeerName, veth.PeerHardwareAddr, veth.PeerNamespace = nic, p.MAC, p.host.Netns()
	must(n.t, n.Netlink.LinkAdd(veth))
	p.nicIndex = p.link().Attrs().ParentIndex
	p.silence()
	return p
}

// silence keeps the port itself from sending neighbour discovery or MLD.
func (p *Port) silence() {
	if kernelHasIPv6() {
		p.network.Sysctl("net/ipv6/conf/"+p.Name+"/disable_ipv6", "1")
	}
}

func (p *Port) link() netlink.Link { return p.network.Link(p.Name) }

// nic goes by index, since anyone may have renamed it.
func (p *Port) nic() netlink.Link {
	return &netlink.Device{LinkAttrs: netlink.LinkAttrs{Index: p.nicIndex}}
}

// Open makes the port forward.
func (p *Port) Open() {
	p.network.t.Helper()
	must(p.network.t, p.network.Netlink.LinkSetMaster(p.link(), p.network.Link(Bridge)))
}

// Block stops the port from forwarding. The NIC keeps its carrier.
func (p *Port) Block() {
	p.network.t.Helper()
	must(p.network.t, p.network.Netlink.LinkSetNoMaster(p.link()))
}

// SetCarrier puts the cable in or pulls it out.
func (p *Port) SetCarrier(on bool) {
	p.network.t.Helper()
	set := p.network.Netlink.LinkSetDown
	if on {
		set = p.network.Netlink.LinkSetUp
	}
	must(p.network.t, set(p.link()))
}

// MoveTo pulls the cable out and puts it into an open port of another network.
func (p *Port) MoveTo(other *Network) {
	p.network.t.Helper()
	must(p.network.t, p.network.Netlink.LinkSetNsFd(p.link(), int(other.Netns())))
	p.network = other
	p.silence()
	p.Open()
	p.SetCarrier(true)
}

// Rename renames the NIC. Older kernels need it to be down.
func (p *Port) Rename(name string) {
	p.network.t.Helper()
	must(p.network.t, p.host.Netlink.LinkSetName(p.nic(), name))
}

// Unplug makes the NIC vanish.
func (p *Port) Unplug() {
	p.network.t.Helper()
	must(p.network.t, p.network.Netlink.LinkDel(p.link()))
}
