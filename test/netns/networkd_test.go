package netns_test

import (
	"strings"
	"testing"

	"github.com/netup/netup/test/internal/lab"
)

func TestRoutesByTheLeasesRouterComeAndGo(t *testing.T) {
	t.Parallel()
	const path, leased = "/etc/systemd/network/eth0.network", "[Match]\nName=eth0\n[Network]\nDHCP=yes\n"
	network, m := lab.NewNetwork(t, lab.SubnetA), lab.NewMachine(t)
	network.Dnsmasq()
	network.Radvd()
	network.Plug(m, "eth0")
	m.WriteFile(path, leased+"[Route]\nGateway=_dhcp4\nTable=7\n[Route]\nGateway=_ipv6ra\nTable=7\n")
	wantRoutes := func(n int) {
		t.Helper()
		lab.Eventually(t, "the routes of table 7", func() bool { return strings.Count(m.Run("ip", "route", "show", "table", "all"), "table 7") == n })
	}
	daemon := m.StartNetup("--networkd", "/etc/systemd/network")
	wantRoutes(2)

	daemon.Stop()
	m.WriteFile(path, leased)
	m.StartNetup("--networkd", "/etc/systemd/network").WaitOnline()
	wantRoutes(0)
}
