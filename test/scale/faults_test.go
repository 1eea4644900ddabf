package scale

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/vishvananda/netlink"

	"github.com/netup/netup/client"
	"github.com/netup/netup/test/internal/lab"
)

func TestStormThatOverflowsTheSocket(t *testing.T) {
	t.Parallel()
	network, m := lab.NewNetwork(t, lab.SubnetA), lab.NewMachine(t)
	network.Dnsmasq()
	gone := network.Plug(m, "eth0")
	network.Plug(m, "eth2")
	m.Configure(`allow-hotplug eth0 eth1 eth2
iface eth0 inet dhcp
iface eth1 inet dhcp
iface eth2 inet static
	address 198.51.100.10/24
`)
	netup := m.StartNetup()
	netup.WaitOnline()
	m.Sh("ip link add noisy type bridge")
	storm := batch(m.Host, 8000, func(i int) string { return fmt.Sprint("link set noisy mtu ", 2000+i) })

	// What matters happens after the socket is full, and the storm goes on while netup catches up.
	netup.Signal(syscall.SIGSTOP)
	m.Run("ip", "-batch", storm)
	gone.Unplug()
	network.Plug(m, "eth1")
	m.Sh("ip address flush dev eth2; ip link set eth2 down")
	if !regexp.MustCompile(`(?m) [1-9]\d* +\d+ *$`).MatchString(m.Sh("cat /proc/net/netlink")) {
		t.Fatal("no socket has dropped an event")
	}
	m.Start("sh", "-c", "while :; do ip -batch "+storm+"; done")
	netup.Signal(syscall.SIGCONT)

	m.WaitStatus("the state after the storm", func(s client.Status) bool {
		return s.Online && s.Links["eth0"].State == client.StateAbsent &&
			s.Links["eth1"].State == client.StateUsable && s.Links["eth2"].State == client.StateUsable
	})
	if err := m.Connect(lab.Server4); err != nil || !m.HasAddress("eth2", "198.51.100.10/24") {
		t.Errorf("eth2 has %v; connecting: %v", m.Addresses("eth2"), err)
	}
}

func TestPlugCycles(t *testing.T) { testPlugCycles(t, 300) }

// testPlugCycles compares a daemon that has seen many NICs with one that has seen a few.
func testPlugCycles(t *testing.T, cycles int) {
	t.Parallel()
	few, fewGoroutines := plugCycles(t, 200)
	many, manyGoroutines := plugCycles(t, 200+cycles)
	t.Logf("after 200 cycles, and after %d more: %.1f and %.1f MB, %d and %d goroutines, %d and %d descriptors", cycles,
		float64(few.resident)/megabyte, float64(many.resident)/megabyte, fewGoroutines, manyGoroutines, few.descriptors, many.descriptors)
	if many.descriptors != few.descriptors || manyGoroutines != fewGoroutines || many.resident > few.resident+2*megabyte && !lab.Race() {
		t.Error("something grows")
	}
}

// plugCycles gives each NIC a new name, index and MAC, and pulls it once it has its lease.
func plugCycles(t *testing.T, cycles int) (u usage, goroutines int) {
	network, m := lab.NewNetwork(t, lab.SubnetA), lab.NewMachine(t)
	serveMany(network, "--leasefile-ro")
	network.Plug(m, "eth0")
	netup := m.StartNetup()
	netup.WaitOnline()
	// Several at a time, since the kernel takes long to remove one.
	const together = 10
	for first := 1; first <= cycles; first += together {
		for i := range together {
			network.Plug(m, fmt.Sprint("eth", first+i))
		}
		lab.Eventually(t, "the leases", func() bool { return countAddresses(m.Host) == 1+together })
		for i := range together {
			if err := m.Netlink.LinkSetGroup(m.Link(fmt.Sprint("eth", first+i)), 1); err != nil {
				t.Fatal(err)
			}
		}
		m.Run("ip", "link", "del", "group", "1")
	}
	if links := m.WaitStatus("the NICs to be forgotten", func(s client.Status) bool { return len(s.Links) <= 2 }).Links; links["eth0"].State != client.StateUsable {
		t.Fatalf("the links are %+v", links)
	}
	u = atRest(t, netup.Process, time.Second)
	if files := strings.Fields(m.Sh("find /run/netup /var/lib/netup /run/systemd -type f || true")); len(files) > 100 {
		t.Errorf("%d files are left, such as %s", len(files), files[len(files)/2])
	}
	netup.Signal(syscall.SIGQUIT)
	stacks := strings.Split(netup.Wait().Stderr, "\n\n")
	return u, len(slices.DeleteFunc(stacks, func(s string) bool { return !strings.Contains(s, "created by github.com/netup") }))
}

// countAddresses counts the IPv4 addresses but lo's.
func countAddresses(h *lab.Host) int {
	addrs, _ := h.Netlink.AddrList(nil, netlink.FAMILY_V4) // An interrupted dump is asked for again.
	return len(slices.DeleteFunc(addrs, func(a netlink.Addr) bool { return a.IP.IsLoopback() }))
}

func TestUnwritableFolders(t *testing.T) {
	for name, spoil := range map[string]string{
		"read-only /run": "mount -o remount,ro /run",
		"full /run":      "mount -o remount,size=16k /run; cat /dev/zero >/run/filler || true",
		"read-only /etc": "mount --bind /etc /etc; mount -o remount,bind,ro /etc",
		"full /etc":      "mount -t tmpfs -o size=16k none /etc; cat /dev/zero >/etc/filler || true",
		"read-only /var": "mount -t tmpfs -o ro none /var",
	} {
		t.Run(strings.ReplaceAll(name, "/", ""), func(t *testing.T) {
			t.Parallel()
			network, m := lab.NewNetwork(t, lab.SubnetA), lab.NewMachine(t)
			network.Dnsmasq()
			network.Plug(m, "eth0")
			m.Sh(spoil)
			netup := m.StartNetup()
			netup.WaitOnline()
			_, folder, _ := strings.Cut(name, " ")
			var status lab.Result
			lab.Eventually(t, "netup status to name "+folder, func() bool {
				status = m.Netup("status")
				return status.Code == 0 && strings.Contains(status.Stdout, folder+"/")
			})
		})
	}
}
