package netns_test

import (
	"strings"
	"testing"
	"time"

	"github.com/netup/netup/test/internal/lab"
)

// rebootWithoutServer leases an address, reboots, and silences the server.
func rebootWithoutServer(t *testing.T) (*lab.Network, *lab.Machine) {
	t.Helper()
	network, m := start(t)
	server := serve(t, network)
	port := network.Plug(m, "eth0")
	fetches(m, lab.Server4)
	netup := m.StartNetup()
	netup.WaitOnline()
	lab.Eventually(t, "the gateway's MAC in the record", func() bool {
		return strings.Contains(m.ReadFile("/run/netup/links/eth0.json"), `"gateway"`)
	})
	reboot(t, network, m, netup, port)
	m.Sh("rm /etc/resolv.conf")
	server.change(ignoreAll)
	return network, m
}

func TestRebootWithASilentServer(t *testing.T) {
	_, m := rebootWithoutServer(t)
	netup := m.StartNetup()
	if took := netup.WaitOnline().Sub(netup.Started); took > 25*time.Second {
		t.Errorf("online after %v", took)
	}
	waitAddresses(t, m, "192.0.2.100/24")
}

func TestRebootOnALookalikeNetwork(t *testing.T) {
	network, m := rebootWithoutServer(t)
	network.Sh("ip link set br0 address 02:00:5e:00:53:99")
	m.StartNetup()
	lab.Never(t, 8*time.Second, "the old address", func() bool { return len(m.Addresses("eth0")) > 0 })
}

func TestAdvertisedNameServersSurviveARestart(t *testing.T) {
	network, m := start(t)
	router := network.Radvd()
	network.Plug(m, "eth0")
	m.Configure("auto eth0\niface eth0 inet6 auto\n")
	fetches(m, lab.Server6)
	netup := m.StartNetup()
	netup.WaitOnline()
	waitNameservers(t, m, lab.DNS6.String())

	router.Kill() // It would withdraw its servers if it could.
	netup.Stop()
	m.StartNetup().WaitOnline()
	lab.Never(t, 2*time.Second, "the loss of the name server", func() bool { return len(m.Nameservers()) == 0 })
}
