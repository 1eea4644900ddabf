package guest_test

import (
	"testing"

	"github.com/netup/netup/test/internal/lab"
)

func TestAlertMemberLost(t *testing.T) {
	t.Parallel()
	n, m := lab.NewNetwork(t, lab.SubnetA), newMachine(t)
	// Of the two spares, eth3 has no cable and eth4 no device.
	m.Configure("auto bond0\niface bond0\n bond-slaves eth0 eth1 eth2 eth3 eth4\n bond-mode active-backup\n" +
		" bond-miimon 100\n bond-primary eth0\n" + staticAddress)
	n.Plug(m, "eth0")
	pulled, removed := n.Plug(m, "eth1"), n.Plug(m, "eth2")
	n.Plug(m, "eth3", lab.NoCarrier)
	d := m.StartNetup()
	d.WaitOnline()
	expect(t, m, "state eth1 = up", "state eth2 = up", "eth3 master = bond0")
	m.WantNoAlert(d)

	noCarrier := lab.Alert{Link: "eth1", Code: "member-lost"}
	pulled.SetCarrier(false)
	m.WaitAlert(d, noCarrier)
	pulled.SetCarrier(true)
	m.WaitAlertOver(d, noCarrier)

	gone := lab.Alert{Link: "eth2", Code: "member-lost"}
	removed.Unplug()
	m.WaitAlert(d, gone)
	n.Plug(m, "eth2")
	m.WaitAlertOver(d, gone)
	if alerts := status(t, m).Alerts; len(alerts) > 0 {
		t.Errorf("only the spares are missing, yet the status has %+v", alerts)
	}
}

func TestAlertMemberInactive(t *testing.T) {
	t.Parallel()
	s, m := newLagSwitch(t, 100), newMachine(t)
	m.Configure("auto bond0\niface bond0\n bond-slaves eth0 eth1\n bond-mode 802.3ad\n bond-miimon 100\n" + staticAddress)
	s.plug(t, m, "eth0")
	d := m.StartNetup()
	d.WaitOnline()
	m.WantNoAlert(d)

	// This port is not in the port channel, so eth1 gets an aggregator of its own.
	stray := s.Plug(m, "eth1", lab.Blocked)
	expect(t, m, append(aggregated("eth0"), "eth0 port.ad_aggregator_id = 1", "eth1 port.ad_aggregator_id = 2", "eth1 port.mii_status = UP")...)
	alert := lab.Alert{Link: "eth1", Code: "member-inactive"}
	m.WaitAlert(d, alert)
	must(t, m.Connect(lab.Server4))

	stray.SetCarrier(false)
	m.WaitAlertOver(d, alert)
}
