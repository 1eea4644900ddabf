package cli

import (
	"strings"
	"testing"
)

func TestASlipOfThePenIsNotApplied(t *testing.T) {
	t.Parallel()
	_, m, _ := online(t, "")
	before := m.Run("ip", "-4", "address")
	for slip, fix := range map[[2]string]string{{"address", "addrss"}: `did you mean "address"?`, {"auto eth0", "auto eht0"}: `did you mean "eth0"?`} {
		m.Configure(strings.Replace(staticEth0, slip[0], slip[1], 1))
		expect(t, m.Netup("reload"), 1, "nothing was changed", fix)
	}
	if after := m.Run("ip", "-4", "address"); after != before {
		t.Errorf("the addresses have changed from\n%s\nto\n%s", before, after)
	}

	m.Configure("auto br0\niface br0 inet dhcp\n bridge-ports eht0\n")
	expect(t, m.Netup("check"), 0, "1 warning", `:3: warning: this machine has no eht0; did you mean "eth0"?`)
}

func TestAReloadBesideOpenVSwitch(t *testing.T) {
	t.Parallel()
	_, m, _ := online(t, "")
	const ovs = " ovs_type OVSBridge\n"
	m.Configure(staticEth0 + " address 192.0.2.77/24\nauto vmbr1\niface vmbr1 inet manual\n" + ovs)
	expect(t, m.Netup("check"), 1, "Open vSwitch")
	expect(t, m.Netup("reload"), 0)
	if !m.HasAddress("eth0", "192.0.2.77/24") {
		t.Error("the reload was not applied")
	}

	m.Configure(staticEth0 + ovs + "auto eth1\niface eth1 inet dhcp\n")
	expect(t, m.Netup("reload"), 1, "nothing was changed", "Open vSwitch")
}
