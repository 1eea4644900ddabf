package netns_test

import (
	"fmt"
	"net"
	"testing"

	"github.com/netup/netup/client"
	"github.com/netup/netup/test/internal/lab"
)

func TestIfnameTakesAnAlternativeName(t *testing.T) {
	for name, holder := range map[string]string{"the NIC's own": "eth0", "another NIC's": "eth1"} {
		t.Run(name, func(t *testing.T) {
			network, m := start(t)
			network.Dnsmasq()
			port := network.Plug(m, "eth0")
			network.Plug(m, "eth1")
			m.Sh("ip link property add dev " + holder + " altname ens3 altname slot3")
			m.StartNetup("--cmdline", fmt.Sprintf("ifname=ens3:%v ip=ens3:dhcp", port.MAC)).WaitOnline()
			if got := m.Link("ens3").Attrs(); got.Name != "ens3" || got.HardwareAddr.String() != port.MAC.String() {
				t.Errorf("ens3 leads to %s, with %v", got.Name, got.HardwareAddr)
			}
			m.Sh("ip link show slot3")
		})
	}
}

func TestAnAlternativeNameDoesNotStandInForALateNIC(t *testing.T) {
	network, m := start(t)
	network.Dnsmasq()
	network.Plug(m, "eth1")
	m.Sh("ip link property add dev eth1 altname ens3")
	mac := net.HardwareAddr{2, 0, 0x5e, 0, 0x53, 3}
	netup := m.StartNetup("--cmdline", fmt.Sprintf("ifname=ens3:%v ip=ens3:dhcp", mac))
	m.WaitStatus("ens3 to be absent", func(s client.Status) bool { return s.Links["ens3"].State == client.StateAbsent })

	network.Plug(m, "eth0", lab.WithMAC(mac))
	netup.WaitOnline()
	if m.Link("eth1").Attrs().Flags&net.FlagUp != 0 {
		t.Error("the other NIC is up")
	}
}
