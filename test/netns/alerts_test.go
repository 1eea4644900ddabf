package netns_test

import (
	"strings"
	"testing"
	"time"

	"github.com/netup/netup/test/internal/lab"
)

// startWithNoAlert starts netup on a machine with nothing wrong yet.
func startWithNoAlert(m *lab.Machine) *lab.Daemon {
	netup := m.StartNetup()
	netup.WaitOnline()
	m.WantNoAlert(netup)
	return netup
}

func TestAlertHookFailed(t *testing.T) {
	network, m := start(t)
	network.Plug(m, "eth0")
	m.Configure(staticConfig + " up test -e /run/mended\n")
	netup := m.StartNetup()
	netup.WaitOnline()
	alert := lab.Alert{Link: "eth0", Code: "hook-failed"}
	m.WaitAlert(netup, alert)
	wantText(t, "the status", m.Run("netup", "status"), "alert")
	wantText(t, "the metrics", m.Run("netup", "status", "--prometheus"), `netup_alert{code="hook-failed",link="eth0"} 1`)

	m.Sh("touch /run/mended; netup down eth0; netup up eth0")
	m.WaitAlertOver(netup, alert)
}

func TestAlertLeaseOverdue(t *testing.T) {
	network, m := start(t)
	// netup retries at half the time left, so a short lease is soon asked for again.
	server := serve(t, network, func(s *script) { s.setTimes(2*time.Second, 4*time.Second, 24*time.Second) })
	network.Plug(m, "eth0")
	m.Configure(dhcpConfig)
	netup := m.StartNetup()
	netup.WaitOnline()

	server.change(ignoreAll)
	alert := lab.Alert{Link: "eth0", Code: "lease-overdue"}
	m.WaitAlert(netup, alert)
	server.change(func(s *script) {
		answerAll(s)
		s.setTimes(30*time.Minute, 50*time.Minute, time.Hour)
	})
	m.WaitAlertOver(netup, alert)
}

func TestAlertAddressConflict(t *testing.T) {
	network, m := start(t)
	rival := lab.NewHost(t, "rival")
	network.Plug(rival, "eth0")
	rival.Sh("ip link set eth0 up; ip address add 192.0.2.11/24 dev eth0")
	network.Plug(m, "eth0")
	// The second address is the contested one, so that connections from the first still work.
	m.Configure(staticConfig + " address 192.0.2.11/24\n")
	netup := m.StartNetup()
	netup.WaitOnline()
	alert := lab.Alert{Link: "eth0", Code: "address-conflict"}
	m.WaitAlert(netup, alert)
	waitAddresses(t, m, "192.0.2.10/24", "192.0.2.11/24")

	rival.Sh("ip address flush dev eth0")
	m.WaitAlertOver(netup, alert)
}

// Linux answers ARP for each of its addresses on every NIC, which is no conflict.
func TestAlertIsNotForTheMachinesOtherNIC(t *testing.T) {
	network, m := start(t)
	network.Plug(m, "eth0")
	network.Plug(m, "eth1")
	m.Configure(sharedSubnet + " dns-nameservers 203.0.113.53\n")
	netup := startWithNoAlert(m)
	lab.Never(t, 4*time.Second, "an alert", func() bool { return strings.Contains(netup.Output(), "alert ") })
	m.WantNoAlert(netup)
}

func TestAlertGatewayDownOnASecondUplink(t *testing.T) {
	network, m := start(t)
	network.Plug(m, "eth0")
	second := lab.NewNetwork(t, lab.SubnetB).Plug(m, "eth1")
	m.Configure(staticConfig + secondUplink)
	netup := startWithNoAlert(m)

	second.Block()
	alert := lab.Alert{Link: "eth1", Code: "gateway-down"}
	m.WaitAlert(netup, alert)
	second.Open()
	m.WaitAlertOver(netup, alert)
}

func TestAlertGatewayDownInOneFamily(t *testing.T) {
	network, m := start(t)
	network.Plug(m, "eth0")
	hurryNeighbours(m)
	m.Configure(staticConfig + "iface eth0 inet6 static\n address 2001:db8:a::10/64\n gateway 2001:db8:a::1\n")
	bothFamilies(m)
	netup := startWithNoAlert(m)

	dropAtGateway(network, "ether type ip6")
	// Each family has one way out, so only traffic shows that it is dead.
	ping := m.Start("ping", "-qn", "-i", "0.2", lab.Server6.Addr().String())
	alert := lab.Alert{Link: "eth0", Code: "gateway-down"}
	m.WaitAlert(netup, alert)
	check(t, m.Connect(lab.Server4))
	ping.Kill()
	stopDropping(network)
	m.WaitAlertOver(netup, alert)
}

func TestAlertDNSSilent(t *testing.T) {
	network, m := start(t)
	dropAtGateway(network, "udp dport 53")
	network.Plug(m, "eth0")
	m.Configure(staticConfig + " dns-nameservers 203.0.113.53\n")
	netup := m.StartNetup()
	netup.WaitOnline()
	alert := lab.Alert{Code: "dns-silent"}
	m.WaitAlert(netup, alert)

	stopDropping(network)
	m.WaitAlertOver(netup, alert)
}

func TestAlertConfigNotApplied(t *testing.T) {
	network, m := start(t)
	network.Plug(m, "eth0")
	m.Configure(staticConfig)
	netup := startWithNoAlert(m)
	m.Configure("# The uplink.\n\n" + staticConfig)
	m.WantNoAlert(netup)

	m.Configure(staticConfig + " address 192.0.2.11/24\n")
	alert := lab.Alert{Code: "config-not-applied"}
	m.WaitAlert(netup, alert)
	waitAddresses(t, m, "192.0.2.10/24")
	m.Run("netup", "reload")
	m.WaitAlertOver(netup, alert)
}
