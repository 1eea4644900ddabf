package netns_test

import (
	"strings"
	"testing"

	"github.com/netup/netup/test/internal/lab"
)

// configureNetworking does what a script of initramfs-tools does, and returns what that then sources.
func configureNetworking(t *testing.T, m *lab.Machine, script string) string {
	t.Helper()
	p := m.Start("netup", "initramfs", "configure", script)
	lab.Within(t, 2*lab.Patience, "the end of the wait", p.Exited)
	result := p.Wait()
	if result.Code != 0 {
		t.Fatal(result)
	}
	return m.ReadFile(strings.TrimSpace(result.Stdout))
}

func TestRootServerFromTheArguments(t *testing.T) {
	t.Parallel()
	network, m := lab.NewNetwork(t, lab.SubnetA), lab.NewMachine(t)
	network.Plug(m, "eth0")
	m.SetCmdline("root=/dev/nfs nfsroot=/export ip=192.0.2.5:203.0.113.1:192.0.2.1:24::eth0:none")

	if conf := configureNetworking(t, m, "init"); !strings.Contains(conf, "ROOTSERVER='203.0.113.1'") {
		t.Errorf("got:\n%s", conf)
	}
}

// The limit shortens the grace of the other path, and must not turn it into a failure.
func TestOnePathToTheRootIsEnough(t *testing.T) {
	t.Parallel()
	a, b, m := lab.NewNetwork(t, lab.SubnetA), lab.NewNetwork(t, lab.SubnetB), lab.NewMachine(t)
	a.Plug(m, "eth0", lab.NoCarrier)
	b.Plug(m, "eth1")
	m.SetCmdline("ip=192.0.2.5:::24::eth0:none ip=198.51.100.5:::24::eth1:none rd.net.timeout.dhcp=26 " +
		"netroot=iscsi:192.0.2.1::::iqn.x netroot=iscsi:198.51.100.1::::iqn.x")

	if conf := configureNetworking(t, m, "iscsi"); !strings.Contains(conf, "DEVICE='eth1'") {
		t.Errorf("got:\n%s", conf)
	}
}
