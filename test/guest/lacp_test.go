package guest_test

import (
	"fmt"
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/netup/netup/test/internal/lab"
)

// serverFile has a bond with an address, and a bridge with a lease and an alias over a VLAN that has no stanza.
const serverFile = `
auto lo eth0 eth1 bond0 br1005 br1005:0
iface lo inet loopback

iface bond0 inet static
    bond-slaves none
    bond-mode 802.3ad
    bond-miimon 100
    address 192.0.2.10
    netmask 255.255.255.0
    gateway 192.0.2.1
    dns-nameservers 2001:db8:ffff::53

iface eth0 inet manual
    bond-master bond0
iface eth1 inet manual
    bond-master bond0

iface br1005 inet dhcp
    bridge_stp off
    bridge-ports bond0.1005
iface br1005:0 inet static
    address 10.99.0.1/24
`

var serverFacts = []string{
	"bond0 mode = 802.3ad", "bond0 miimon = 100", "bond0 address 192.0.2.10/24 = scope global broadcast 192.0.2.255",
	"route default via 192.0.2.1 dev bond0 = protocol static onlink", "bond0.1005 id = 1005", "bond0.1005 master = br1005", "leased br1005 = true",
	"br1005 address 10.99.0.1/24 = scope global broadcast 10.99.0.255 label br1005:0",
}

// A lagSwitch has a real 802.3ad port channel, "lag". Untagged frames reach the gateway.
// One VLAN has SubnetB, with a DHCP server.
type lagSwitch struct {
	*lab.Network
	// inVLAN is a TCP port that only the VLAN leads to.
	inVLAN netip.AddrPort
}

func newLagSwitch(t *testing.T, vlan int) *lagSwitch {
	b := lab.SubnetB
	s := &lagSwitch{lab.NewNetwork(t, lab.SubnetA), netip.AddrPortFrom(b.Gateway4.Addr(), 9)}
	s.Sh(fmt.Sprintf(`ip -batch - <<END
		link add lag address 02:00:5e:00:53:fe up master br0 type bond mode 802.3ad miimon 100
		link add link lag name tagged up type vlan id %d
		address add %v dev tagged
END`, vlan, b.Gateway4))
	s.Dnsmasq("--interface=tagged", fmt.Sprintf("--dhcp-range=%v,%v,1h", b.First, b.Last))
	s.Listen(s.inVLAN.String())
	return s
}

// plug cables a new NIC to the port channel. Its carrier comes only once the switch's side is ready.
func (s *lagSwitch) plug(t *testing.T, m *lab.Machine, nic string) *lab.Port {
	t.Helper()
	port := s.Plug(m, nic, lab.Blocked, lab.NoCarrier)
	must(t, s.Netlink.LinkSetMaster(s.Link(port.Name), s.Link("lag")))
	return port
}

func (s *lagSwitch) reach(m *lab.Machine) error {
	if err := m.Connect(lab.Server4); err != nil {
		return err
	}
	return m.Connect(s.inVLAN)
}

// keepsPassing fails if a connection needs a second try at any time in the six seconds for which a bond can go dark.
func keepsPassing(t *testing.T, try func() error) {
	t.Helper()
	for start := time.Now(); time.Since(start) < 7*time.Second; time.Sleep(200 * time.Millisecond) {
		if err := try(); err != nil {
			t.Fatalf("traffic stopped %v after the signal: %v", time.Since(start), err)
		}
	}
}

func aggregated(nics ...string) (facts []string) {
	for _, nic := range nics {
		facts = append(facts, nic+" port.ad_actor_oper_port_state = 61", nic+" port.ad_partner_oper_port_state = 61")
	}
	return facts
}

// endState leaves out MACs, the leased address and the kernel's numbering. So too the bridge port's
// cost: the kernel takes it from the bond's speed as carrier comes, which LACP may not have settled.
func endState(t *testing.T, m *lab.Machine) facts {
	return readFacts(t, m.Host).Without(append(history, " mac ", " port.cost ", "br1005 address 198.51.100.")...)
}

func TestServerOnLACP(t *testing.T) {
	t.Parallel()
	start := func(t *testing.T, early ...string) (*lagSwitch, *lab.Machine, *lab.Daemon, []*lab.Port) {
		s, m := newLagSwitch(t, 1005), newMachine(t)
		m.Configure(serverFile)
		// With two gateways the daemon checks both each second, and so would never be idle.
		m.SetCmdline("rd.netup.check-interval=off")
		m.Probe = func() error { return s.reach(m) }
		var ports []*lab.Port
		for _, nic := range early {
			ports = append(ports, s.plug(t, m, nic))
		}
		return s, m, m.StartNetup(), ports
	}
	var states [3]facts
	t.Cleanup(func() {
		for _, state := range states[1:] {
			if states[0] == nil || state == nil {
				continue // That subtest has failed, or was not asked for.
			}
			if changes := states[0].ChangesTo(state); changes != nil {
				t.Errorf("the order of arrival matters:\n%s", strings.Join(changes, "\n"))
			}
		}
	})

	t.Run("one NIC late and the other pulled", func(t *testing.T) {
		t.Parallel()
		s, m, d, ports := start(t, "eth0")
		d.WaitOnline()
		keepsPassing(t, m.Probe)
		expect(t, m, serverFacts...)
		stream, err := m.Dial(lab.Server4)
		must(t, err)
		defer stream.Close()

		tap, mac := startTap(t, m.Host), m.Link("bond0").Attrs().HardwareAddr.String()
		flaps := m.ReadFile("/sys/class/net/bond0/carrier_changes")
		s.plug(t, m, "eth1")
		expect(t, m, aggregated("eth0", "eth1")...)
		must(t, lab.Echo(stream))
		tap.wantUntouched("eth0", "bond0", "bond0.1005", "br1005")
		tap.awaitIdle()
		states[0] = endState(t, m)

		ports[0].Unplug()
		must(t, lab.Echo(stream))
		keepsPassing(t, m.Probe)
		expect(t, m, append(serverFacts, "bond0 mac = "+mac, "file /sys/class/net/bond0/carrier_changes = "+flaps, "state bond0 = usable")...)
	})
	for i, order := range [][]string{{"eth0", "eth1"}, {"eth1", "eth0"}} {
		t.Run(order[0]+" first and after the daemon", func(t *testing.T) {
			t.Parallel()
			s, m, d, _ := start(t)
			awaitReason(t, m, "bond0", "no-active-member")
			for _, nic := range order {
				s.plug(t, m, nic)
				expect(t, m, nic+" master = bond0")
			}
			d.WaitOnline()
			expect(t, m, append(aggregated(order...), serverFacts...)...)
			states[1+i] = endState(t, m)
		})
	}
}

func TestLACPFromKernelArguments(t *testing.T) {
	t.Parallel()
	s, m := newLagSwitch(t, 100), newMachine(t)
	m.SetCmdline("ip=bond0.100:dhcp bond=bond0:eth0,eth1:mode=802.3ad vlan=bond0.100:bond0")
	s.plug(t, m, "eth0")
	s.plug(t, m, "eth1")
	m.StartNetup().WaitOnline()
	expect(t, m, append(aggregated("eth0", "eth1"), "bond0 mode = 802.3ad", "bond0.100 id = 100", "leased bond0.100 = true")...)
}

// A switch that does not speak LACP still forwards on a single port.
func TestLACPWithNoPartner(t *testing.T) {
	t.Parallel()
	n, m := lab.NewNetwork(t, lab.SubnetA), newMachine(t)
	m.Configure("auto bond0\niface bond0\n bond-slaves eth0\n bond-mode 802.3ad\n address 192.0.2.10/24\n gateway 192.0.2.1\n")
	n.Plug(m, "eth0")
	m.Probe = func() error {
		const defaultedInSync = "77\n"
		if state := m.ReadFile("/sys/class/net/eth0/bonding_slave/ad_actor_oper_port_state"); state != defaultedInSync {
			return fmt.Errorf("the port's state is still %s", state)
		}
		return m.Connect(lab.Server4)
	}
	m.StartNetup().WaitOnline()
	expect(t, m, "notes bond0 = no LACP partner")
	startTap(t, m.Host).awaitIdle()
}
