package netns_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/netup/netup/test/internal/lab"
)

func writeProfile(m *lab.Machine, path, link, ipv4 string) {
	m.WriteFile(path, fmt.Sprintf("[connection]\ntype=ethernet\ninterface-name=%s\n[ipv4]\n%s\n", link, ipv4))
	m.Run("chmod", "600", path)
}

// The profile leaves IPv6 on auto, and the network has no router for it.
func TestReloadMovesAllRoutesToANewMetric(t *testing.T) {
	for name, ipv4 := range map[string]string{"static": "method=manual\naddress1=192.0.2.9/24,192.0.2.1", "leased": "method=auto"} {
		t.Run(name, func(t *testing.T) {
			network, m := start(t)
			network.Dnsmasq()
			network.Plug(m, "eth0")
			writeProfile(m, "/etc/profiles/eth0", "eth0", ipv4)
			m.StartNetup("--keyfiles", "/etc/profiles").WaitOnline()
			stream, err := m.Dial(lab.Server4)
			if err != nil {
				t.Fatal(err)
			}
			defer stream.Close()

			writeProfile(m, "/etc/profiles/eth0", "eth0", ipv4+"\nroute-metric=50")
			m.Run("netup", "reload")
			lab.Eventually(t, "two routes, both with the new metric", func() bool {
				routes := m.Sh("ip -4 route")
				return strings.Count(routes, "\n") == 2 && strings.Count(routes, "metric 50") == 2
			})
			if err := lab.Echo(stream); err != nil {
				t.Error(err)
			}
		})
	}
}

func TestOnlyCopiedKeyfilesReplaceTheArguments(t *testing.T) {
	for folder, kept := range map[string]bool{"/run": false, "/etc": true} {
		t.Run(folder[1:], func(t *testing.T) {
			_, m := start(t)
			m.WriteFile("/etc/initrd-release", "")
			m.WriteFile("/etc/netup/use-keyfiles", "")
			m.SetCmdline("ip=eth1:dhcp")
			writeProfile(m, folder+"/NetworkManager/system-connections/eth0.nmconnection", "eth0", "method=auto")
			if plan := m.Run("netup", "check", "--json"); !strings.Contains(plan, `"eth0"`) || strings.Contains(plan, `"eth1"`) != kept {
				t.Errorf("the plan is %s", plan)
			}
		})
	}
}
