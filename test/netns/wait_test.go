package netns_test

import (
	"testing"
	"time"

	"github.com/netup/netup/test/internal/lab"
)

// startWait starts netup wait, and sees that it does not return at once.
func startWait(t *testing.T, m *lab.Machine, args ...string) *lab.Process {
	t.Helper()
	wait := m.Start("netup", append([]string{"wait"}, args...)...)
	keepsWaiting(t, wait)
	return wait
}

func keepsWaiting(t *testing.T, wait *lab.Process) {
	t.Helper()
	lab.Never(t, time.Second, "the end of "+wait.String(), wait.Exited)
}

func TestWaitOutlastsTheDaemon(t *testing.T) {
	network, m := start(t)
	port := network.Plug(m, "eth0", lab.Blocked)
	m.Configure(staticConfig)
	wait := startWait(t, m)
	wait.WaitOutput("daemon is not running")

	netup := m.StartNetup()
	wait.WaitOutput("192.0.2.1")
	keepsWaiting(t, wait)
	netup.Stop()
	keepsWaiting(t, wait)
	netup = m.StartNetup()
	waitOnline(m, false)
	netup.Kill()
	m.StartNetup()
	keepsWaiting(t, wait)

	port.Open()
	wantCode(t, wait.Wait(), 0)
	check(t, m.Connect(lab.Server4))
}

func TestWaitExplainsItself(t *testing.T) {
	_, m := start(t)
	m.Configure("auto br0\niface br0 inet dhcp\n bridge-ports eth0\n")
	m.StartNetup()
	waitOnline(m, false)
	long := m.Start("netup", "wait")

	timedOut := m.Netup("wait", "--timeout", "2s")
	wantCode(t, timedOut, 1)
	wantText(t, "the timeout's message", timedOut.Stderr, "br0", "eth0", "not present")
	long.WaitOutput("not present")
}

func TestWaitForLess(t *testing.T) {
	for name, args := range map[string][]string{
		"link":     {"--link", "eth0"},
		"any":      {"--any"},
		"route-to": {"--route-to", lab.Server4.Addr().String()},
		"by name":  {"--route-to", lab.ServerName},
		"connect":  {"--connect", lab.ServerName + ":7"},
	} {
		t.Run(name, func(t *testing.T) {
			network, m := start(t)
			port := network.Plug(m, "eth0", lab.Blocked)
			// eth1 keeps the machine offline for minutes.
			m.Configure(staticConfig + " dns-nameservers 203.0.113.53\nauto eth1\niface eth1 inet dhcp\n")
			netup := m.StartNetup()
			waitAddresses(t, m, "192.0.2.10/24")
			wait := startWait(t, m, args...)

			port.Open()
			wantCode(t, wait.Wait(), 0)
			check(t, m.Connect(lab.Server4))
			if netup.Ready() {
				t.Error("READY=1 came without eth1")
			}
		})
	}
}

func TestWaitForAnotherLink(t *testing.T) {
	network, m := start(t)
	network.Plug(m, "eth0")
	m.Configure(staticConfig + "allow-hotplug eth1\niface eth1 inet static\n address 198.51.100.10/24\n")
	m.StartNetup().WaitOnline()
	wait := startWait(t, m, "--link", "eth1")
	lab.NewNetwork(t, lab.SubnetB).Plug(m, "eth1")
	wantCode(t, wait.Wait(), 0)
	if !m.HasAddress("eth1", "198.51.100.10/24") {
		t.Error("eth1 has no address yet")
	}
}

func TestWaitForAHostOnLink(t *testing.T) {
	network, m := start(t)
	network.Dnsmasq("--dhcp-option=option:router")
	network.Plug(m, "eth0")
	netup := m.StartNetup()
	wantCode(t, m.Netup("wait", "--route-to", "192.0.2.1"), 0)

	wait := startWait(t, m, "--route-to", "192.0.2.7")
	network.Sh("ip address add 192.0.2.7/24 dev br0")
	wantCode(t, wait.Wait(), 0)
	wantCode(t, m.Netup("wait", "--timeout", "1s", "--route-to", lab.Server4.Addr().String()), 1)
	if netup.Ready() {
		t.Error("READY=1 came without a router")
	}
}

func TestWaitForAService(t *testing.T) {
	network, m := start(t)
	network.Dnsmasq()
	network.Plug(m, "eth0")
	m.StartNetup().WaitOnline()

	refused := m.Netup("wait", "--timeout", "3s", "--connect", lab.ServerName+":80")
	wantCode(t, refused, 1)
	wantText(t, "the timeout's message", refused.Stderr, "refused")
	wait := startWait(t, m, "--connect", lab.ServerName+":80")
	network.Listen("203.0.113.1:80")
	wantCode(t, wait.Wait(), 0)
}
