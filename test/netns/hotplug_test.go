package netns_test

import (
	"net"
	"testing"
	"time"

	"github.com/netup/netup/client"
	"github.com/netup/netup/test/internal/lab"
)

func TestUdevRenamesTheNIC(t *testing.T) {
	// The rule dawdles, then records whether the NIC is up. Older kernels
	// refuse to rename one that is.
	const rule = `SUBSYSTEM=="net", ACTION=="add", KERNEL=="eth*", PROGRAM="/usr/bin/slow-rule %k", NAME="enp1s0"`
	for name, config := range map[string]string{
		"configured": "auto enp1s0\niface enp1s0 inet dhcp\n",
		// The kernel's name must not draw the other stanza.
		"old name configured too": "auto enp1s0\niface enp1s0 inet dhcp\nallow-hotplug eth0\niface eth0 inet static\n address 198.51.100.9/24\n",
		"every NIC":               "",
	} {
		t.Run(name, func(t *testing.T) {
			network, m := start(t)
			network.Dnsmasq()
			m.WriteScript("/usr/bin/slow-rule", `sleep 0.2; ip -brief link show "$1" >>/run/before-rename`)
			udevd := m.Udevd(rule)
			m.Configure(config)
			netup := m.StartNetup()
			for range 5 {
				waitOnline(m, false)
				port := network.Plug(m, "eth0")
				netup.WaitOnline()
				wantCode(t, m.Netup("wait", "--link", "enp1s0"), 0)
				if got := m.Addresses("enp1s0"); len(got) != 1 || !network.Gateway4.Contains(got[0].Addr()) {
					t.Errorf("enp1s0 has %v", got)
				}
				port.Unplug()
			}
			wantText(t, "what the rule saw", m.ReadFile("/run/before-rename"), "eth0")
			wantNoText(t, "what the rule saw", m.ReadFile("/run/before-rename"), ",UP")
			wantNoText(t, "udevd's log", udevd.Output(), "Failed")
		})
	}
}

func TestNICRenamedByHand(t *testing.T) {
	network, m := start(t)
	port := network.Plug(m, "ens9")
	m.Configure(staticConfig)
	netup := m.StartNetup()
	m.WaitStatus("eth0 to be absent", func(s client.Status) bool { return s.Links["eth0"].State == client.StateAbsent })
	wantText(t, "the status", m.Netup("status").Stdout, "not present", "ens9")
	if m.Link("ens9").Attrs().Flags&net.FlagUp != 0 {
		t.Error("a NIC that nobody asked for is up")
	}
	port.Rename("eth0")
	netup.WaitOnline()
}

func TestNICVanishesAndReturns(t *testing.T) {
	for name, config := range map[string]string{"static": staticConfig, "dhcp": dhcpConfig} {
		t.Run(name, func(t *testing.T) {
			network, m := start(t)
			network.Dnsmasq()
			m.Configure(config)
			netup := m.StartNetup()
			netup.StaysOffline(time.Second)
			port := network.Plug(m, "eth0")
			netup.WaitOnline()
			address := m.Addresses("eth0")[0].String()

			port.Unplug()
			waitOnline(m, false)
			network.Plug(m, "eth0", lab.WithMAC(port.MAC))
			wantCode(t, m.Netup("wait"), 0)
			check(t, m.Connect(lab.Server4))
			waitAddresses(t, m, address)
		})
	}
}

func TestOtherLinksAreLeftAlone(t *testing.T) {
	network, m := start(t)
	network.Dnsmasq()
	network.Plug(m, "eth0")
	network.Plug(m, "veth1a2b")
	m.Sh("ip link add docker0 type bridge; ip address add 198.51.100.1/24 dev docker0; ip tuntap add tap0 mode tap")
	m.StartNetup().WaitOnline()
	for _, name := range []string{"veth1a2b", "docker0", "tap0"} {
		if m.Link(name).Attrs().Flags&net.FlagUp != 0 {
			t.Errorf("%s was brought up", name)
		}
	}
	if !m.HasAddress("docker0", "198.51.100.1/24") {
		t.Error("docker0 lost its address")
	}
}
