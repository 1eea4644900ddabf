// Package kernel tests the commands that need bonds and VLANs, on Debian's kernel.
package kernel

import (
	"strings"
	"testing"
	"time"

	"github.com/netup/netup/client"
	"github.com/netup/netup/test/internal/guest"
	"github.com/netup/netup/test/internal/lab"
)

func TestMain(m *testing.M) { guest.Main(m) }

func TestRehearseBondsAndVLANs(t *testing.T) {
	for name, interfaces := range map[string]string{
		"bridge on a VLAN on LACP": `auto bond0 br5
			iface bond0 inet static
				address 192.0.2.5/24
				bond-slaves eth0 eth1
				bond-mode 802.3ad
				bond-miimon 100
			iface br5 inet dhcp
				bridge-ports bond0.5`,
		"stacked VLANs on active-backup": `auto bond0.7.8
			iface bond0 inet manual
				bond-slaves eth0 eth1
				bond-mode active-backup
				bond-miimon 100
			iface bond0.7.8 inet6 auto`,
		"VLAN-aware bridge": `auto br0 br0.10 br0.20
			iface br0 inet manual
				bridge-ports eth0 eth1
				bridge-vlan-aware yes
				bridge-vids 10 20
			iface eth0 inet manual
				bridge-access 10
			iface br0.10 inet dhcp
			iface br0.20 inet dhcp`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			m := lab.NewMachine(t)
			m.Configure(interfaces)
			rehearsal := m.Start("setpriv", "--reuid=65534", "--regid=65534", "--clear-groups", "netup", "rehearse", "--cmdline=", "--timeout=3m")
			lab.Within(t, 5*time.Minute, "the end of the rehearsal", rehearsal.Exited)
			r := rehearsal.Wait()
			if r.Code != 0 || !strings.Contains(r.Stdout, "through the gateway succeeded") ||
				strings.Contains(r.Stdout, "degraded") || strings.Contains(r.Stdout, "  note  ") {
				t.Error(r)
			}
		})
	}
}

func TestStatusNamesAMissingLACPPartner(t *testing.T) {
	t.Parallel()
	network, m := lab.NewNetwork(t, lab.SubnetA), lab.NewMachine(t)
	network.Plug(m, "eth0")
	m.Configure("auto bond0\niface bond0 inet dhcp\n bond-slaves eth0\n bond-mode 802.3ad\n bond-miimon 100\n")
	m.StartNetup()
	m.WaitStatus("the bond", func(s client.Status) bool { return s.Links["eth0"].Master == "bond0" })
	lab.Eventually(t, "no LACP partner", func() bool { return strings.Contains(m.Netup("status").Stdout, "no LACP partner") })
}
