package netns_test

import (
	"testing"

	"github.com/netup/netup/test/internal/lab"
)

// The pair is there before the NIC, and its MAC is another at each boot.
func TestBridgeTakesTheMACOfItsNICOverThatOfAVeth(t *testing.T) {
	network, m := start(t)
	network.Dnsmasq()
	m.Configure("auto br0 guest\niface br0 inet dhcp\n bridge-ports port eth0\niface port\n veth-peer-name guest\niface guest\n link-type veth\n")
	netup := m.StartNetup()
	lab.Eventually(t, "the veth in its bridge", func() bool { return m.HasLink("port") && m.Link("port").Attrs().MasterIndex != 0 })
	nic := network.Plug(m, "eth0")
	netup.WaitOnline()
	if got := m.Link("br0").Attrs().HardwareAddr; got.String() != nic.MAC.String() {
		t.Errorf("br0 has the MAC %s, want %s", got, nic.MAC)
	}
}
