//go:build long

package tunnels_test

import (
	"testing"
	"time"

	"github.com/netup/netup/test/internal/lab"
)

func TestATunnelThatLeavesByAVRFWaitsForItsPath(t *testing.T) {
	for name, remote := range map[string]string{"behind the gateway": "203.0.113.53", "the gateway itself": "192.0.2.1"} {
		t.Run(name, func(t *testing.T) {
			network, m := start(t)
			network.Sh("ip link add far type gre local " + remote + " remote 192.0.2.10; ip link set far up; ip address add 198.51.100.1/30 dev far")
			port := network.Plug(m, "eth0", lab.Blocked)
			m.Configure("auto eth0 tun0\niface eth0\n address 192.0.2.10/24\n gateway 192.0.2.1\n vrf under\niface under\n vrf-table 9\n" +
				"iface tun0\n mode gre\n tunnel-dev under\n endpoint " + remote + "\n address 198.51.100.2/30\n gateway 198.51.100.1\n")
			daemon := m.StartNetup()
			waitReason(m, "tun0", "no-path")
			daemon.StaysOffline(3 * time.Second)
			port.Open()
			daemon.WaitOnline()
		})
	}
}
