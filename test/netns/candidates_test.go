package netns_test

import (
	"strings"
	"testing"

	"github.com/netup/netup/test/internal/lab"
)

func TestNextCandidateAmongALeasesRouters(t *testing.T) {
	network, m := start(t)
	network.Dnsmasq("--dhcp-option=option:router,192.0.2.99,192.0.2.1")
	network.Plug(m, "eth0")
	m.Configure(dhcpConfig)
	m.StartNetup().WaitOnline()
}

func TestNextCandidateAmongNICsWithTheBootMAC(t *testing.T) {
	network, m := start(t)
	network.Dnsmasq()
	mac := network.Plug(m, "eth0", lab.NoCarrier).MAC
	network.Plug(m, "eth1", lab.WithMAC(mac))
	m.SetCmdline("ip=dhcp BOOTIF=01-" + strings.ReplaceAll(mac.String(), ":", "-"))
	m.StartNetup().WaitOnline()
}
