package guest_test

import (
	"testing"

	"github.com/netup/netup/test/internal/lab"
)

func TestMTUOfAnUpperLink(t *testing.T) {
	t.Parallel()
	const file = `
auto br0 bond0.20
iface bond0 inet manual
    bond-slaves eth0 eth1
    bond-mode active-backup
iface bond0.20 inet manual
    mtu 1400
iface br0 inet manual
    bridge-ports bond0.10 eth2
    mtu 9000
`
	for name, order := range map[string]struct{ early, late []string }{
		"all there":   {early: []string{"eth0", "eth1", "eth2"}},
		"all late":    {late: []string{"eth0", "eth1", "eth2"}},
		"in reverse":  {late: []string{"eth2", "eth1", "eth0"}},
		"member late": {early: []string{"eth1"}, late: []string{"eth2", "eth0"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			n, m := lab.NewNetwork(t, lab.SubnetA), newMachine(t)
			m.Configure(file)
			for _, nic := range order.early {
				n.Plug(m, nic, lab.Blocked)
			}
			m.StartNetup()
			status(t, m)
			for _, nic := range order.late {
				n.Plug(m, nic, lab.Blocked)
				lab.Eventually(t, nic+" to join", func() bool { return m.Link(nic).Attrs().MasterIndex != 0 })
			}
			expect(t, m, "br0 mtu = 9000", "bond0.10 mtu = 9000", "bond0 mtu = 9000", "bond0.20 mtu = 1400",
				"eth0 mtu = 9000", "eth1 mtu = 9000", "eth2 mtu = 9000")
		})
	}
}

// The port's way through listening and learning has only a bridge event, and a guest's tap forwards long before it.
func TestSpanningTreeHoldsTheSignal(t *testing.T) {
	t.Parallel()
	n, m := lab.NewNetwork(t, lab.SubnetA), newMachine(t)
	m.Configure("auto br0\niface br0\n bridge-ports eth0\n bridge-stp on\n bridge-fd 2\n" + staticAddress)
	d := m.StartNetup()
	expect(t, m, "br0 up = true")
	m.Sh("ip link add vm up master br0 type veth peer name inside; ip link set inside up")
	expect(t, m, "vm port.state = forwarding")
	awaitReason(t, m, "br0", "no-forwarding-port")
	n.Plug(m, "eth0")
	d.WaitOnline()
}

func TestVLANOnAVLANAwareBridge(t *testing.T) {
	t.Parallel()
	const file = `
auto vmbr0 vmbr0.20
iface vmbr0 inet manual
    bridge-ports eth0
    bridge-vlan-aware yes
    bridge-vids 2-4094
iface vmbr0.20 inet static
` + staticAddress
	n, m := lab.NewNetwork(t, lab.SubnetA), newMachine(t)
	port := n.Plug(m, "eth0", lab.Blocked)
	n.Sh("ip link add link " + port.Name + " name tagged up master br0 type vlan id 20")
	m.Configure(file)
	m.StartNetup().WaitOnline()

	m.Sh("ip link add vm up master vmbr0 type veth peer name inside; bridge vlan add dev vm vid 30 pvid untagged; bridge vlan del dev vm vid 1")
	reload(t, m, replace(t, file, "2-4094", "20-40"))
	expect(t, m, "eth0 vlans = 1 PVID Untagged, 20-40", "vm vlans = 30 PVID Untagged", "vm master = vmbr0")
	must(t, m.Connect(lab.Server4))
}

func TestDownCommands(t *testing.T) {
	t.Parallel()
	const report = " echo $PHASE $MODE $(ip -br address | grep -c 10.0.5.1) >>/run/hooks\n"
	n, m := lab.NewNetwork(t, lab.SubnetA), newMachine(t)
	n.Plug(m, "eth0")
	m.Configure("auto eth0.5\niface eth0.5\n address 10.0.5.1/24\n post-down" + report + " down" + report + " pre-down" + report)
	m.StartNetup()
	expect(t, m, "state eth0.5 = usable")
	m.Run("netup", "down", "eth0.5")
	expect(t, m, "file /run/hooks = pre-down stop 1; pre-down stop 1; post-down stop 0", "eth0.5 kind = absent")
}
