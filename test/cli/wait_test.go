package cli

import (
	"testing"

	"github.com/netup/netup/test/internal/lab"
)

// stuck checks that a wait goes on, and says why.
func stuck(t *testing.T, m *lab.Machine, why string, args ...string) {
	t.Helper()
	wait := m.Start("netup", append([]string{"wait"}, args...)...)
	wait.WaitOutput(why)
	if wait.Exited() {
		t.Errorf("%v: %v", args, wait.Wait())
	}
	wait.Kill()
}

func TestWaitForLessThanOnline(t *testing.T) {
	t.Parallel()
	network, m := lab.NewNetwork(t, lab.SubnetA), lab.NewMachine(t)
	network.Plug(m, "eth1")
	m.Configure(dhcpEth0 + "auto eth1\niface eth1 inet static\n address 192.0.2.5/24\n")
	m.StartNetup()
	for _, args := range [][]string{{"--link", "eth1"}, {"--any"}, {"--configured"}, {"--route-to", "192.0.2.1"}, {"--link=lo", "--link=eth1", "--any"}} {
		expect(t, m.Netup(append([]string{"wait"}, args...)...), 0)
	}
	stuck(t, m, "eth0: not present", "--link", "eth1", "--link", "eth0")
	stuck(t, m, "next hop 192.0.2.77", "--route-to", "192.0.2.1", "--route-to", "192.0.2.77")
	stuck(t, m, "no route to", "--route-to", lab.Server4.Addr().String())

	wait := m.Start("netup", "wait", "--connect", "192.0.2.1:4000")
	wait.WaitOutput("connection refused")
	network.Listen("192.0.2.1:4000")
	expect(t, wait.Wait(), 0)
}

func TestWaitResolvesOnceTheLeaseHasCome(t *testing.T) {
	t.Parallel()
	network, m := lab.NewNetwork(t, lab.SubnetA), lab.NewMachine(t)
	network.Dnsmasq()
	port := network.Plug(m, "eth0", lab.Blocked)
	m.Configure(dhcpEth0)
	m.WriteFile("/etc/resolv.conf", "nameserver 192.0.2.99\n") // from another network
	m.StartNetup()
	route := m.Start("netup", "wait", "--route-to", lab.ServerName)
	connect := m.Start("netup", "wait", "--connect", lab.ServerName+":7")
	route.WaitOutput("cannot resolve " + lab.ServerName)
	connect.WaitOutput("<- eth0: ")
	port.Open()
	expect(t, route.Wait(), 0)
	expect(t, connect.Wait(), 0)
	stuck(t, m, "cannot resolve nothing.example.test: name server", "--route-to", "nothing.example.test")
}
