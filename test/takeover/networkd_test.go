package takeover_test

import (
	"strings"
	"testing"

	"github.com/netup/netup/client"
	"github.com/netup/netup/test/internal/lab"
)

const (
	eth0Network = "/etc/systemd/network/eth0.network"
	dualStack   = "[Match]\nName=eth0\n[Network]\nDHCP=yes\n"
	// addressScript prints the machine's addresses.
	addressScript = "ip -o address show scope global -tentative | awk '{print $4}' | sort"
)

// underNetworkd returns once networkd has that many addresses.
func underNetworkd(t *testing.T, addresses int, files map[string]string) *server {
	t.Helper()
	s := newServer(t, newSite(t), "")
	s.WriteFile("/etc/machine-id", "0123456789abcdef0123456789abcdef\n")
	for path, text := range files {
		s.WriteFile(path, text)
	}
	s.StartNetworkd()
	lab.Eventually(t, "networkd's addresses", func() bool {
		return strings.Count(s.Sh(addressScript), "/") == addresses &&
			s.Try("sh", "-c", "grep -lr ADMIN_STATE=configuring /run/systemd/netif/links | xargs -r grep -L OPER_STATE=off | grep .").Code == 1
	})
	return s
}

func TestFromNetworkdAndBack(t *testing.T) {
	t.Parallel()
	for name, files := range map[string]map[string]string{
		"a NIC": {eth0Network: dualStack},
		"a bridge, as netplan writes it": {
			"/run/systemd/network/10-netplan-eth0.network": "[Match]\nName=eth0\n[Network]\nLinkLocalAddressing=no\nBridge=br0\n",
			"/run/systemd/network/10-netplan-br0.netdev":   "[NetDev]\nName=br0\nKind=bridge\n",
			"/run/systemd/network/10-netplan-br0.network":  "[Match]\nName=br0\n[Network]\nDHCP=yes\nLinkLocalAddressing=ipv6\n[DHCP]\nRouteMetric=100\nUseMTU=true\n",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := underNetworkd(t, 4, files)
			listFiles := func() string {
				return unitFiles(s.Machine) + s.Sh("find /etc/netup /run/systemd/network -type f 2>/dev/null | sort")
			}
			before, addresses := listFiles(), s.Sh(addressScript)
			s.seamlessly(func() {
				s.site.awaitRenewals(t, lab.Patience, func() { s.Sh("netup takeover; netup takeover; netup wait --timeout 20s") })
				s.WaitStatus("both leases", func(status client.Status) bool {
					return status.Links["eth0"].Lease6 != nil || status.Links["br0"].Lease6 != nil
				})
				lab.Eventually(t, "the kernel's own default route", func() bool {
					return strings.Contains(s.Sh("ip -6 route show default | grep -v nhid | grep -E 'metric (100|1024) ' || :"), "proto ra")
				})
				wantText(t, s.Run("netup", "reload", "--dry-run"), "Nothing to change.")
				wantText(t, s.ReadFile("/etc/resolv.conf"), lab.DNS4.String())
				s.site.awaitRenewals(t, lab.Patience, func() { s.Run("netup", "takeover", "--undo") })
			})
			if now := s.Sh(addressScript); now != addresses || s.Netup("status").Code != 3 {
				t.Errorf("netup still runs, or the addresses went from\n%sto\n%s", addresses, now)
			}
			if now := listFiles(); now != before {
				t.Errorf("the files were\n%sand are\n%s", before, now)
			}
		})
	}
}

func TestNetworkdKeepsWhatNetupCannotTake(t *testing.T) {
	t.Parallel()
	for want, c := range map[string]struct {
		more, script string
		addresses    int
	}{
		"IPv6SendRA":            {"IPv6AcceptRA=no\nIPv6SendRA=yes\n", "", 1},
		"a route would be gone": {"[Route]\nDestination=10.0.0.0/8\nType=throw\n", "", 4},
		"would not make":        {"[IPv6AcceptRA]\nToken=::77\n", "", 4},
		"would hold it down":    {"", "ip link set idle up", 4},
		"does not apply to it":  {"", "ip link add ve-a type veth; until grep -rq container-ve /run/systemd/netif/links; do sleep 0.05; done", 4},
	} {
		t.Run(want, func(t *testing.T) {
			t.Parallel()
			s := underNetworkd(t, c.addresses, map[string]string{
				eth0Network: dualStack + c.more, "/etc/systemd/network/idle.netdev": "[NetDev]\nName=idle\nKind=bridge\n",
				"/etc/systemd/network/idle.network": "[Match]\nName=idle\n[Link]\nActivationPolicy=down\n",
			})
			s.Sh(c.script)
			files := unitFiles(s.Machine)
			if result := s.Netup("takeover"); result.Code != 1 || !strings.Contains(result.Stderr, want) {
				t.Error(result)
			}
			if s.Run("systemctl", "is-active", "systemd-networkd.service"); unitFiles(s.Machine) != files {
				t.Error("the units have changed")
			}
		})
	}
}

func TestNetworkdBesideIfupdownStays(t *testing.T) {
	t.Parallel()
	s := underNetworkd(t, 4, map[string]string{eth0Network: dualStack})
	s.Configure("auto br9\niface br9 inet manual\n bridge-ports none\n")
	s.Sh("netup takeover; systemctl is-active systemd-networkd.service; test ! -e /etc/netup/use-networkd")
}

func TestLinkThatAnotherProgramSetsUpStaysUp(t *testing.T) {
	t.Parallel()
	s := underNetworkd(t, 4, map[string]string{
		eth0Network:                        dualStack,
		"/etc/systemd/network/used.netdev": "[NetDev]\nName=used\nKind=bridge\n",
		"/etc/systemd/network/idle.netdev": "[NetDev]\nName=idle\nKind=bridge\n",
	})
	s.Sh("ip link set used up; netup takeover; netup wait --timeout 20s")
	if up := s.Sh("ip -br link show up type bridge"); !strings.Contains(up, "used") || strings.Contains(up, "idle") {
		t.Errorf("these bridges are up:\n%s", up)
	}
}
