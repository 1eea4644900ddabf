package guest_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/netup/netup/test/internal/lab"
)

// A DHCP reservation names the NIC that the firmware booted from, whichever member that is.
func TestBondTakesTheBootDevicesMAC(t *testing.T) {
	t.Parallel()
	n, m := lab.NewNetwork(t, lab.SubnetA), newMachine(t)
	n.Plug(m, "eth0")
	mac := n.Plug(m, "eth1").MAC.String()
	n.Dnsmasq(fmt.Sprintf("--dhcp-host=%s,192.0.2.77", mac))
	m.SetCmdline("bond=bond0:eth0,eth1:mode=active-backup ip=bond0:dhcp BOOTIF=01-" + strings.ReplaceAll(mac, ":", "-"))
	m.StartNetup().WaitOnline()
	if got := m.Link("bond0").Attrs().HardwareAddr.String(); got != mac || !m.HasAddress("bond0", "192.0.2.77/24") {
		t.Errorf("bond0 has %s and %v, want %s and the reserved address", got, m.Addresses("bond0"), mac)
	}
}
