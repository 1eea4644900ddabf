package netns_test

import (
	"strings"
	"testing"
	"time"

	"github.com/netup/netup/client"
	"github.com/netup/netup/test/internal/lab"
)

// underlay gives eth0 no gateway, so the echo server can be reached only through a tunnel.
const (
	underlay = "auto eth0\niface eth0 inet static\n address 192.0.2.10/24\niface eth0 inet6 static\n address 2001:db8:a::10/64\n"
	overlay  = " address 198.51.100.10/24\n gateway 198.51.100.1\n"
	anyMAC   = " 00:00:00:00:00:00 dev vx0 dst "
)

// tunnelEnd gives the network a VXLAN with the overlay's gateway. The options are those of "ip link".
func tunnelEnd(network *lab.Network, options string) {
	network.Sh("ip link add far type vxlan id 42 dstport 4789 " + options + "; ip address add 198.51.100.1/24 dev far; ip link set far up")
}

func floodList(m *lab.Machine) string {
	return strings.Join(strings.Fields(m.Sh("bridge fdb show dev vx0 | awk '/^00:00:00:00:00:00/ {print $3}' | sort")), " ")
}

func TestVXLANOverALateParent(t *testing.T) {
	for name, c := range map[string]struct{ options, far string }{
		"remote":    {" vxlan-local-tunnelip 192.0.2.10\n vxlan-remoteip 192.0.2.1\n", "remote 192.0.2.10"},
		"IPv6":      {" vxlan-remoteip 2001:db8:a::1\n", "remote 2001:db8:a::10"},
		"multicast": {" vxlan-svcnodeip 233.252.0.1\n", "group 233.252.0.1 dev " + lab.Bridge},
	} {
		t.Run(name, func(t *testing.T) {
			network, m := start(t)
			tunnelEnd(network, c.far)
			m.Configure(underlay + "auto vx0\niface vx0\n vxlan-id 42\n vxlan-physdev eth0\n" + c.options + overlay)
			netup := m.StartNetup()
			waitReason(m, "vx0", "not present")
			if m.HasLink("vx0") || netup.Ready() {
				t.Error("vx0 is there, or the machine online, without eth0")
			}
			port := network.Plug(m, "eth0")
			netup.WaitOnline()

			index := m.Link("vx0").Attrs().Index
			wantCode(t, m.Netup("reload"), 0)
			netup.Kill()
			netup = m.StartNetup()
			netup.WaitOnline()
			lab.Never(t, time.Second, "a new vx0", func() bool { return m.Link("vx0").Attrs().Index != index })

			port.Unplug()
			waitOnline(m, false)
			network.Plug(m, "eth0", lab.WithMAC(port.MAC))
			wantCode(t, m.Netup("wait"), 0)
			check(t, m.Connect(lab.Server4))
		})
	}
}

func TestOnlineWaitsForAVXLANThatStandsOnNothing(t *testing.T) {
	network, m := start(t)
	network.Plug(m, "eth0")
	// eth0 alone would bring the machine online.
	m.Configure(staticConfig + "auto vx0\niface vx0\n vxlan-id 42\n vxlan-remoteip 192.0.2.1\n metric 500\n" + overlay)
	netup := m.StartNetup()
	status := m.WaitStatus("eth0 to work", func(s client.Status) bool { return s.Links["eth0"].State == client.StateUsable })
	if !status.Links["vx0"].Required {
		t.Error("vx0 is not required")
	}
	netup.StaysOffline(time.Second)
	tunnelEnd(network, "remote 192.0.2.10")
	netup.WaitOnline()
	if state := m.Status().Links["vx0"].State; state != client.StateUsable {
		t.Errorf("online while vx0 is %s", state)
	}
}

func TestVXLANAsABridgePort(t *testing.T) {
	network, m := start(t)
	network.Plug(m, "eth0")
	tunnelEnd(network, "remote 192.0.2.10")
	m.Configure(underlay + "iface lo inet loopback\n vxlan-local-tunnelip 192.0.2.10\n" +
		"iface vx0\n vxlan-id 42\n vxlan_remoteip 192.0.2.1\nauto br0\niface br0\n bridge-ports vx0\n" + overlay)
	m.StartNetup().WaitOnline()
	wantText(t, "vx0", m.Run("ip", "-d", "link", "show", "vx0"), "master br0", "local 192.0.2.10")
	if problems := m.Status().Problems; len(problems) > 0 {
		t.Errorf("problems: %q", problems)
	}
}

func TestVXLANFollowsReloads(t *testing.T) {
	network, m := start(t)
	network.Plug(m, "eth0")
	file := func(options string) { m.Configure(staticConfig + "auto vx0\niface vx0\n" + options) }
	reload := func(options string) string {
		file(options)
		wantCode(t, m.Netup("reload"), 0)
		return m.Run("ip", "-d", "link", "show", "vx0")
	}
	waitRemotes := func(want string) {
		t.Helper()
		lab.Eventually(t, "the remotes "+want, func() bool { return floodList(m) == want })
	}
	file(" vxlan-id 42\n vxlan-remoteip 192.0.2.2 192.0.2.3\n vxlan-ttl 9\n vxlan-learning no\n")
	m.StartNetup().WaitOnline()
	waitRemotes("192.0.2.2 192.0.2.3")
	index := m.Link("vx0").Attrs().Index

	m.Sh("bridge fdb append" + anyMAC + "192.0.2.9; bridge fdb del" + anyMAC + "192.0.2.2")
	waitRemotes("192.0.2.2 192.0.2.3 192.0.2.9")
	shown := reload(" vxlan-id 42\n vxlan-remoteip 192.0.2.3 192.0.2.4\n vxlan-ageing 60\n")
	wantText(t, "vx0", shown, "ttl auto", "ageing 60")
	wantNoText(t, "vx0", shown, "nolearning")
	waitRemotes("192.0.2.3 192.0.2.4 192.0.2.9")
	reload(" vxlan-id 42\n vxlan-remoteip 192.0.2.3\n vxlan-purge-remotes yes\n")
	waitRemotes("192.0.2.3")
	if m.Link("vx0").Attrs().Index != index {
		t.Error("vx0 was made again for what can change in place")
	}

	wantText(t, "vx0", reload(" vxlan-id 43\n vxlan-port 8472\n vxlan-remoteip 2001:db8:a::1\n"), "id 43", "dstport 8472")
	waitRemotes("2001:db8:a::1")
}

func TestAVXLANNeedsAPathToItsFarEnd(t *testing.T) {
	network, m := start(t)
	tunnelEnd(network, "local 203.0.113.53 remote 192.0.2.10")
	port := network.Plug(m, "eth0", lab.Blocked)
	const tunnel = "auto vx0\niface vx0\n vxlan-id 42\n vxlan-remoteip 203.0.113.53\n address 198.51.100.10/24\n"
	m.Configure(underlay + tunnel)
	m.StartNetup()
	waitReason(m, "vx0", "no route to its far end 203.0.113.53")

	m.Configure(underlay + "iface eth0 inet manual\n route 203.0.113.53/32 via 192.0.2.1\n" + tunnel)
	wantCode(t, m.Netup("reload"), 0)
	waitReason(m, "vx0", "192.0.2.1 has not answered on eth0")
	port.Open()
	wantCode(t, m.Netup("wait", "--link", "vx0"), 0)
	m.Run("ping", "-c", "1", "-w", "30", "198.51.100.1")

	port.SetCarrier(false)
	waitReason(m, "vx0", "no carrier")
}
