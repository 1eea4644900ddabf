package lab_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/netup/netup/test/internal/lab"
)

const staticAddress = "ip address add 192.0.2.10/24 dev eth0; ip link set eth0 up; ip route add default via 192.0.2.1"

func TestHostIsPrivate(t *testing.T) {
	t.Parallel()
	a, b := lab.NewHost(t, "a"), lab.NewHost(t, "b")
	const file = "/etc/written-by-a-test"
	a.WriteFile(file, "a")
	if got := a.Run("cat", file); got != "a" {
		t.Errorf("the host reads %q", got)
	}
	if b.Exists(file) {
		t.Error("another host sees the file")
	}
	for _, path := range []string{file, filepath.Join(lab.Tree(), file)} {
		if _, err := os.Stat(path); err == nil {
			t.Errorf("%s exists outside the host", path)
		}
	}
	if got := a.Sh("ls -d /sys/class/net/*/; cat /proc/cmdline"); got != "/sys/class/net/lo/\n\n" {
		t.Errorf("links and kernel arguments: %q", got)
	}
}

func TestServersAreBehindTheGateway(t *testing.T) {
	t.Parallel()
	network, h := lab.NewNetwork(t, lab.SubnetA), lab.NewHost(t, "client")
	network.Plug(h, "eth0")
	h.Sh(staticAddress)
	h.WriteFile("/etc/resolv.conf", "nameserver "+lab.DNS4.String())
	lab.Eventually(t, "a connection", func() bool { return h.Connect(lab.Server4) == nil })
	if err := h.Lookup(lab.ServerName); err != nil {
		t.Error(err)
	}
	if h.Lookup("other.example.test") == nil {
		t.Error("an unknown name resolves")
	}
	h.Sh("ip route replace default dev eth0")
	if h.Connect(lab.Server4) == nil {
		t.Error("the server is reachable without the gateway")
	}
}

// Every verdict on READY=1 rests on this.
func TestConnectAllowsNoRetransmission(t *testing.T) {
	t.Parallel()
	network, h := lab.NewNetwork(t, lab.SubnetA), lab.NewHost(t, "client")
	network.Plug(h, "eth0")
	network.Run("nft", `table ip t { chain in { type filter hook input priority 0; tcp flags syn numgen inc mod 100 0 drop; }; }`)
	h.Sh(staticAddress)
	if err := h.Connect(lab.Server4); err == nil || !strings.Contains(err.Error(), "retransmissions") {
		t.Errorf("with the first SYN lost, Connect returns %v", err)
	}
}

func TestPortStates(t *testing.T) {
	t.Parallel()
	network, h := lab.NewNetwork(t, lab.SubnetA), lab.NewHost(t, "client")
	port := network.Plug(h, "ens1", lab.Blocked, lab.NoCarrier)
	port.Rename("eth0")
	h.Sh(staticAddress)
	carrier := func() bool { return h.ReadFile("/sys/class/net/eth0/carrier") == "1\n" }
	answers := func() bool { return h.Try("ping", "-c1", "-W0.2", "192.0.2.1").Code == 0 }
	if carrier() {
		t.Error("carrier without a cable")
	}
	port.SetCarrier(true)
	lab.Eventually(t, "carrier", carrier)
	lab.Never(t, time.Second, "an answer through a blocked port", answers)
	port.Open()
	lab.Eventually(t, "an answer", answers)
	port.MoveTo(lab.NewNetwork(t, lab.SubnetB))
	if answers() || !carrier() {
		t.Error("the cable has not moved")
	}
	port.Unplug()
	if h.HasLink("eth0") {
		t.Error("the NIC is still there")
	}
}

func TestTrunkTagsFrames(t *testing.T) {
	t.Parallel()
	network, h := lab.NewNetwork(t, lab.SubnetA), lab.NewHost(t, "client")
	network.Trunk().Plug(h, "eth0")
	h.Sh("ip link set eth0 up")
	network.Start("ping", "192.0.2.7")
	h.Start("tcpdump", "-enl", "-i", "eth0").WaitOutput("vlan 1005")
}
