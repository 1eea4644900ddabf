package netns_test

import (
	"strings"
	"testing"

	"github.com/netup/netup/test/internal/lab"
)

func TestIPv6ComesBackAfterAnMTUThatIsTooSmall(t *testing.T) {
	network, m := start(t)
	network.Radvd()
	network.Plug(m, "eth0")
	m.Sh("echo 1 >/proc/sys/net/ipv6/conf/all/forwarding")
	m.Configure(staticConfig + " mtu 1200\niface eth0 inet6 auto\n")
	m.StartNetup().WaitOnline()

	m.Configure(staticConfig + "iface eth0 inet6 auto\n")
	wantCode(t, m.Netup("reload"), 0)
	lab.Eventually(t, "a connection over IPv6", func() bool { return m.Connect(lab.Server6) == nil })
}

func TestSLAACAddressOfAnEarlierMACGoes(t *testing.T) {
	network, m := start(t)
	network.Radvd()
	network.Plug(m, "eth0")
	probeOverIPv6(m)
	m.Configure(slaacConfig + " hwaddress 02:00:00:00:77:01\n")
	m.StartNetup().WaitOnline()

	m.Configure(slaacConfig + " hwaddress 02:00:00:00:77:02\n")
	wantCode(t, m.Netup("reload"), 0)
	lab.Eventually(t, "the new MAC's address alone", func() bool {
		global := m.Sh("ip -6 -brief address show dev eth0 scope global")
		return strings.Contains(global, "fe00:7702") && !strings.Contains(global, "fe00:7701")
	})
	check(t, m.Connect(lab.Server6))
}
