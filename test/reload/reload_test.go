// Package reload_test draws a working file and an edit of it. On the real kernel, a revert must lead back to the
// network before the edit, and a confirmed reload to that of a fresh start. It judges by what ip prints.
package reload_test

import (
	"flag"
	"fmt"
	"net"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/netup/netup/test/internal/lab"
)

var (
	firstSeed = flag.Int("first", 1, "the first seed")
	seeds     = flag.Int("seeds", 50, "how many seeds to draw")
)

// patience is how long the network may take to be right, once netup says that it has finished.
const patience = 10 * time.Second

type machine struct {
	*lab.Machine
	t       *testing.T
	network *lab.Network
	dnsmasq *lab.Process
	daemon  *lab.Daemon
}

// boot starts a machine whose eth0 has a gateway and a DHCP server. Its eth3 is in no file.
// It may have the disk of an earlier one, on which netup notes the port whose MAC each bridge took.
func boot(t *testing.T, f file, earlier *machine) *machine {
	t.Helper()
	m := &machine{Machine: lab.NewMachine(t), t: t, network: lab.NewNetwork(t, lab.SubnetA)}
	m.serveDHCP()
	for i := range 4 {
		options := []lab.PortOption{lab.WithMAC(net.HardwareAddr{2, 0, 0, 0x77, 0, byte(0x10 + i)})}
		if i > 0 {
			options = append(options, lab.Blocked)
		}
		m.network.Plug(m, fmt.Sprint("eth", i), options...)
	}
	m.Run("ip", "link", "set", "eth3", "up")
	if earlier != nil {
		for _, path := range strings.Fields(earlier.Sh("mkdir -p /var/lib/netup; find /var/lib/netup -type f")) {
			m.WriteFile(path, earlier.ReadFile(path))
		}
	}
	m.Configure(f.text(nil))
	m.daemon = m.StartNetup()
	m.settle(f)
	return m
}

// serveDHCP gives every MAC of the uplink one address, so that two machines can be compared.
func (m *machine) serveDHCP() {
	m.dnsmasq = m.network.Dnsmasq("--dhcp-host=02:00:00:77:00:10,02:00:00:77:a0:00,02:00:00:77:a0:01,192.0.2.50", "--dhcp-ignore-clid")
}

// settle waits for the lease, and then for the hooks.
func (m *machine) settle(f file) {
	m.t.Helper()
	m.Run("netup", "wait", "--link", f.uplink.name, "--timeout", "40s")
	lab.Eventually(m.t, "the hooks", func() bool {
		return strings.Contains(m.Run("netup", "reload", "--dry-run"), "Nothing to change") && !strings.Contains(m.Netup("status", "--json").Stdout, "hook-running")
	})
}

func (m *machine) want(what string, want state, view func(state) state) {
	m.t.Helper()
	for end := time.Now().Add(patience); ; time.Sleep(50 * time.Millisecond) {
		got := view(m.state())
		if slices.Equal(got, view(want)) {
			return
		}
		if time.Now().After(end) {
			m.t.Fatalf("%s:\n%s%s", what, view(want).minus(got, "  lacks: "), got.minus(view(want), "  extra: "))
		}
	}
}

func exactly(s state) state { return s }

// try has the edited file taken back, by this daemon or with a kill by the next.
func (m *machine) try(d draw, k *kill) {
	m.t.Helper()
	const due = "not confirmed in time"
	earlier := strings.Count(m.daemon.Output(), due)
	m.Configure(d.edited.text(d.wild))
	m.Start("netup", "reload", "--revert-after", "1s")
	m.promptly("the promise", func() bool { return m.Exists("/var/lib/netup/fallback.json") })
	if k != nil {
		m.promptly("the deadline", func() bool { return !k.atDeadline || strings.Count(m.daemon.Output(), due) > earlier })
		time.Sleep(time.Duration(k.milliseconds) * time.Millisecond) // The moment is part of the draw.
		m.daemon.Kill()
		m.daemon = m.StartNetup()
	}
	lab.Eventually(m.t, "the end of the revert", func() bool { return !m.Exists("/run/netup/journal.json") })
}

// promptly waits for a moment that a kill is to follow within milliseconds.
func (m *machine) promptly(what string, holds func() bool) {
	m.t.Helper()
	for end := time.Now().Add(lab.Patience); !holds(); time.Sleep(time.Millisecond) {
		if time.Now().After(end) {
			m.t.Fatal("gave up waiting for " + what)
		}
	}
}

func TestDraws(t *testing.T) {
	for seed := *firstSeed; seed < *firstSeed+*seeds; seed++ {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			d := newDraw(seed)
			t.Cleanup(func() {
				if t.Failed() {
					t.Logf("server dies: %v; kill: %+v\nthe old file:\n%s\nthe tried file:\n%s", d.serverDies, d.kill, d.old.text(nil), d.edited.text(d.wild))
				}
			})
			m := boot(t, d.old, nil)
			add, remove := d.others()
			m.Sh(add)
			before := m.state()
			if d.serverDies {
				m.dnsmasq.Kill()
			}
			for _, k := range []*kill{nil, &d.kill} {
				m.try(d, k)
				m.want(fmt.Sprintf("after a revert with the kill %+v", k), before, exactly)
				m.Configure(d.old.text(nil))
				m.Netup("reload")
			}
			if d.serverDies {
				m.serveDHCP()
			}

			m.Sh(remove)
			m.Configure(d.edited.text(nil))
			m.Netup("reload", "--revert-after", "1h") // It may fail for a hook, and the state is judged all the same.
			m.Run("netup", "confirm")
			m.settle(d.edited)
			m.daemon.Stop()
			m.want("after a confirmed reload", boot(t, d.edited, m).state(), state.acrossMachines)
		})
	}
}
