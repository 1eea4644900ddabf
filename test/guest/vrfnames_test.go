//go:build long

package guest_test

import (
	"fmt"
	"testing"

	"github.com/netup/netup/test/internal/lab"
)

func TestWaitInAVRFFindsANameOnEitherSide(t *testing.T) {
	t.Parallel()
	server := fmt.Sprint(lab.ServerName, ":", lab.Server4.Port())
	for name, file := range map[string]string{
		"inside":  management,
		"outside": "auto eth0 eth1\niface eth0 inet dhcp\niface eth1\n address 198.51.100.10/24\n gateway 198.51.100.1\n vrf mgmt\niface mgmt\n vrf-table auto\n",
	} {
		a, b, m := lab.NewNetwork(t, lab.SubnetA), lab.NewNetwork(t, lab.SubnetB), newMachine(t)
		a.Dnsmasq()
		a.Plug(m, "eth0")
		b.Plug(m, "eth1")
		m.Configure(file)
		m.StartNetup()
		if r := m.Netup("wait", "--vrf", "mgmt", "--connect", server, "--timeout", "40s"); r.Code != 0 {
			t.Errorf("a name server %s the VRF: %v", name, r)
		}
	}
}

func TestANameServerInAVRFIsAskedThere(t *testing.T) {
	t.Parallel()
	a, m := lab.NewNetwork(t, lab.SubnetA), newMachine(t)
	a.Plug(m, "eth0")
	m.Configure("auto eth0\niface eth0\n address 192.0.2.10/24\n gateway 192.0.2.1\n dns-nameservers 203.0.113.53\n vrf mgmt\niface mgmt\n vrf-table auto\n")
	a.Sh("ip address del 203.0.113.53/32 dev lo")
	netup, alert := m.StartNetup(), lab.Alert{Code: "dns-silent"}
	m.WaitAlert(netup, alert)
	a.Sh("ip address add 203.0.113.53/32 dev lo")
	m.WaitAlertOver(netup, alert)
}
