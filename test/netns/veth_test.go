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

// Neither the macvlan nor the second end of the pair has an auto line, and ifdown takes them down by name.
func TestLinksThatStartWithAnotherComeBack(t *testing.T) {
	network, m := start(t)
	network.Plug(m, "eth0")
	m.Configure(staticConfig + " address-virtual 00:00:5e:00:01:01 192.0.2.254/24\n" +
		"auto left\niface left\n veth-peer-name right\niface right\n link-type veth\n address 198.51.100.2/30\n")
	m.StartNetup().WaitOnline()
	wantCode(t, m.Netup("ifdown", "-a"), 0)
	lab.Eventually(t, "the end of both", func() bool { return !m.HasLink("eth0-v0") && !m.HasLink("right") })
	wantCode(t, m.Netup("ifup", "-a"), 0)
	lab.Eventually(t, "both addresses", func() bool {
		return m.HasLink("eth0-v0") && m.HasAddress("eth0-v0", "192.0.2.254/24") && m.HasLink("right") && m.HasAddress("right", "198.51.100.2/30")
	})
}
