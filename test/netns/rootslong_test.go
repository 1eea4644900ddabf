//go:build long

package netns_test

import (
	"strings"
	"testing"

	"github.com/netup/netup/test/internal/lab"
)

// The machine never gets online, and the lease has no root path: its server is the root's.
func TestRootOnAnUnknownHostWithoutARouter(t *testing.T) {
	t.Parallel()
	network, m := lab.NewNetwork(t, lab.SubnetA), lab.NewMachine(t)
	network.Dnsmasq("--dhcp-option=option:router")
	network.Plug(m, "eth0")
	m.SetCmdline("root=/dev/nfs nfsroot=/export ip=dhcp")

	if conf := configureNetworking(t, m, "init"); !strings.Contains(conf, "ROOTSERVER='192.0.2.1'") {
		t.Errorf("got:\n%s", conf)
	}
}
