package cli

import (
	"testing"

	"github.com/netup/netup/test/internal/lab"
)

func TestPrometheusSucceedsInEveryState(t *testing.T) {
	t.Parallel()
	network, m := lab.NewNetwork(t, lab.SubnetA), lab.NewMachine(t)
	network.Dnsmasq()
	m.Configure("auto eth0\niface eth0 inet dhcp\n")
	expect(t, m.Netup("status", "--prometheus"), 0, "netup_up 0")

	daemon := m.StartNetup()
	waitForText(t, m, "eth0: not present")
	expect(t, m.Netup("status", "--prometheus"), 0, "netup_up 1", "netup_online 0", `netup_link_state{link="eth0",state="absent"} 1`)

	network.Plug(m, "eth0")
	daemon.WaitOnline()
	expect(t, m.Netup("status", "--prometheus"), 0, "netup_online 1", "netup_alerts 0", `netup_link_carrier{link="eth0"} 1`,
		`netup_gateway_answered{link="eth0",gateway="192.0.2.1"} 1`, `netup_lease_expiry_timestamp_seconds{link="eth0",family="ipv4"}`)

	for _, other := range []string{"--json", "--watch", "eth0"} {
		expect(t, m.Netup("status", "--prometheus", other), 2)
	}
}
