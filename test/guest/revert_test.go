package guest_test

import (
	"strings"
	"testing"

	"github.com/netup/netup/test/internal/lab"
)

func TestRevertGivesGuestsTheirVLANsBack(t *testing.T) {
	t.Parallel()
	const file = `
auto br0
iface br0 inet static
    bridge-ports eth0
    bridge-vlan-aware yes
    address 192.0.2.10/24
    gateway 192.0.2.1
`
	m := newMachine(t)
	lab.NewNetwork(t, lab.SubnetA).Plug(m, "eth0")
	m.Configure(file)
	netup := m.StartNetup()
	netup.WaitOnline()
	m.Sh(`ip tuntap add tap0 mode tap; ip link set tap0 master br0
		bridge vlan del dev tap0 vid 1; bridge vlan add dev tap0 vid 20 pvid untagged; bridge vlan add dev tap0 vid 30-32
		bridge vlan add dev br0 vid 20 self; ip link add br0.20 link br0 up type vlan id 20; ip address add 10.20.0.1/24 dev br0.20
		ip link add bond9 type bond mode active-backup miimon 70`)
	const others = `bridge vlan show dev tap0; bridge vlan show dev br0; ip -4 route; grep br0.20 /proc/net/vlan/config
		cd /sys/class/net/bond9; cat address bonding/mode bonding/miimon`
	before := m.Sh(others)

	m.Configure(strings.ReplaceAll(file, "br0", "vmbr0") + "    up ip link del bond9\n")
	m.Run("netup", "reload", "--revert-after", "1h")
	if m.HasLink("br0.20") || m.HasLink("bond9") {
		t.Fatal("the reload was not applied")
	}
	m.Run("netup", "reload", "--revert-after", trialTime)
	netup.WaitOutput("the revert is over")
	if after := m.Sh(others); after != before {
		t.Errorf("before the reload:\n%safter the revert:\n%s", before, after)
	}
}

// trialTime outlasts a reload in a busy guest. One that is reverted before it has finished fails.
const trialTime = "15s"
