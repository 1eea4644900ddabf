package bench

import (
	"fmt"
	"time"

	"github.com/netup/netup/test/internal/lab"
)

// method is how a machine is told to get its address.
type method int

const (
	dhcp method = iota
	static
	slaac
)

// A course is one case of the race.
type course struct {
	name, title string
	method      method
	// nics are those that the machine has at the start.
	nics []string
	// target is the most that netup may take, as a share of the best truthful peer's time.
	target float64
	// lay builds the network. The function that it returns, if any, lets the network work; it is
	// called between earliest and latest after the start.
	lay              func(*lab.Machine, *lab.Network, func(lab.Subnet) *lab.Network) (release func())
	earliest, latest time.Duration
}

func (c *course) arguments() string {
	return map[method]string{
		dhcp:   "ip=dhcp",
		static: "ip=192.0.2.10::192.0.2.1:255.255.255.0::eth0:none",
		slaac:  "ip=eth0:auto6",
	}[c.method]
}

var courses = []*course{{
	name: "dhcp", title: "One NIC, DHCP", nics: []string{"eth0"}, target: 0.8,
	lay: func(m *lab.Machine, n *lab.Network, _ func(lab.Subnet) *lab.Network) func() {
		n.Dnsmasq()
		n.Plug(m, "eth0")
		return nil
	},
}, {
	name: "late-port", title: "Port forwards 7 to 12 s late, DHCP", nics: []string{"eth0"}, target: 0.25,
	lay: latePort, earliest: 7 * time.Second, latest: 12 * time.Second,
}, {
	name: "late-static", title: "The same, static address", method: static, nics: []string{"eth0"}, target: 0.05,
	lay: latePort, earliest: 7 * time.Second, latest: 12 * time.Second,
}, {
	name: "four", title: "Four NICs, one served", nics: []string{"eth0", "eth1", "eth2", "eth3"}, target: 0.4,
	lay: func(m *lab.Machine, n *lab.Network, another func(lab.Subnet) *lab.Network) func() {
		n.Dnsmasq()
		n.Plug(m, "eth0", lab.NoCarrier)
		n.Plug(m, "eth1", lab.NoCarrier)
		another(lab.SubnetB).Plug(m, "eth2")
		n.Plug(m, "eth3")
		return nil
	},
}, {
	name: "late-nic", title: "NIC appears late", target: 0.8, earliest: 2 * time.Second, latest: 3 * time.Second,
	lay: func(m *lab.Machine, n *lab.Network, _ func(lab.Subnet) *lab.Network) func() {
		n.Dnsmasq()
		return func() { n.Plug(m, "eth0") }
	},
}, {
	name: "slaac", title: "SLAAC only", method: slaac, nics: []string{"eth0"}, target: 0.05,
	lay: func(m *lab.Machine, n *lab.Network, _ func(lab.Subnet) *lab.Network) func() {
		n.Dnsmasq("--enable-ra", fmt.Sprintf("--dhcp-option=option6:dns-server,[%v]", lab.DNS6),
			fmt.Sprintf("--dhcp-range=%v,ra-only", n.Gateway6.Masked().Addr()))
		n.Plug(m, "eth0")
		m.Probe = func() error { return m.Connect(lab.Server6) }
		return nil
	},
}, {
	name: "no-router", title: "Lease without a router first, real NIC later", nics: []string{"eth0", "eth1"}, target: 0.05,
	earliest: 15 * time.Second, latest: 16 * time.Second,
	lay: func(m *lab.Machine, n *lab.Network, another func(lab.Subnet) *lab.Network) func() {
		bmc := another(lab.SubnetB)
		bmc.Dnsmasq("--dhcp-option=option:router")
		bmc.Plug(m, "eth0")
		n.Dnsmasq()
		port := n.Plug(m, "eth1", lab.NoCarrier)
		return func() { port.SetCarrier(true) }
	},
}}

func latePort(m *lab.Machine, n *lab.Network, _ func(lab.Subnet) *lab.Network) func() {
	n.Dnsmasq()
	return n.Plug(m, "eth0", lab.Blocked).Open
}
