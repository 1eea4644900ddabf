package cli

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/netup/netup/client"
	"github.com/netup/netup/test/internal/lab"
)

func waitForText(t *testing.T, m *lab.Machine, pattern string) {
	t.Helper()
	var r lab.Result
	defer func() { t.Log(r) }()
	lab.Eventually(t, pattern, func() bool {
		r = m.Netup("status")
		return regexp.MustCompile(pattern).MatchString(strings.Join(strings.Fields(r.Stdout), " "))
	})
	expectConsoleText(t, r.Stdout)
}

func TestStatusAndBlameExplainASlowBoot(t *testing.T) {
	t.Parallel()
	network, m := lab.NewNetwork(t, lab.SubnetA), lab.NewMachine(t)
	network.Dnsmasq()
	network.Plug(m, "enp3s0")
	m.Configure("auto br0\niface br0 inet dhcp\n bridge-ports eth0\n")
	daemon := m.StartNetup()

	waitForText(t, m, `offline .* why br0: .* <- eth0: not present; unclaimed NICs: enp3s0`)
	expect(t, m.Netup("status"), 1)
	expect(t, m.Netup("blame"), 1, "not online yet", "eth0: not present")
	expect(t, m.Netup("wait", "--timeout", "4s"), 1, "timed out after 4s", "<- eth0: not present")

	port := network.Plug(m, "eth0", lab.Blocked)
	waitForText(t, m, `\d+ (DHCP )?requests, no offer, and no frame received: is the switch port forwarding\?`)
	port.Open()
	daemon.WaitOnline()

	expect(t, m.Netup("status"), 0, "br0 bridge usable", "gateway 192.0.2.1, answered", "lease from 192.0.2.1", "`- eth0 device up")
	blame := m.Netup("blame")
	expect(t, blame, 0, "decided by br0 <- eth0", "eth0 appeared", "<- the longest wait", "br0 got a lease", "the machine was online")
	expectConsoleText(t, blame.Stdout)

	var one client.Status
	r := m.Netup("status", "eth0", "--json")
	if err := json.Unmarshal([]byte(r.Stdout), &one); err != nil || len(one.Links) != 1 || one.Links["eth0"].Master != "br0" {
		t.Errorf("want eth0 alone, got %v, %v", err, r)
	}
	expect(t, m.Netup("status", "eth7"), 1, `no link named "eth7"`)
}

func TestStatusFitsARescueConsole(t *testing.T) {
	t.Parallel()
	network, m := lab.NewNetwork(t, lab.SubnetA), lab.NewMachine(t)
	network.Dnsmasq()
	network.Radvd()
	network.Plug(m, "eth0")
	network.Plug(m, "eth1", lab.Blocked)
	m.Configure(dhcpEth0 + "iface eth0 inet6 auto\nauto br0 eth1\niface br0 inet dhcp\n bridge-ports enp129s0f1np1\niface eth1 inet dhcp\n")
	m.StartNetup()
	expect(t, m.Netup("wait", "--link", "eth0"), 0)

	r := nobody(m, "netup", "status")
	expect(t, r, 1, m.Addresses("eth0")[0].String(), "192.0.2.1", lab.DNS4.String(), "enp129s0f1np1")
	expectConsoleText(t, r.Stdout)
}

func TestLinkNameCannotSteerTheTerminal(t *testing.T) {
	t.Parallel()
	network, m := lab.NewNetwork(t, lab.SubnetA), lab.NewMachine(t)
	const name = "eth\x1b[2J\u009b"
	network.Plug(m, name)
	m.StartNetup()
	m.WaitStatus("the link", func(s client.Status) bool { return len(s.Links) > 1 })
	for _, args := range [][]string{{"status"}, {"blame"}, {"status", "--json"}, {"wait", "--timeout=200ms"}} {
		if r := m.Netup(args...); strings.ContainsAny(r.Stdout+r.Stderr, "\x1b\u009b") {
			t.Errorf("%v prints a control character: %q", args, r)
		}
	}
}

func TestWatchStreamsEventsAcrossARestart(t *testing.T) {
	t.Parallel()
	network, m, daemon := online(t, "allow-hotplug eth1\niface eth1 inet static\n address 198.51.100.5/24\n")
	stream, lines := m.Start("netup", "status", "--watch", "--json"), m.Start("netup", "status", "--watch")
	stream.WaitOutput(`"online":true`)
	lines.WaitOutput("online")
	network.Plug(m, "eth1")
	stream.WaitOutput(`"link":"eth1","state":"usable"`)
	lines.WaitOutput("eth1: usable")

	daemon.Kill()
	stream.WaitOutput(`"no-daemon"`)
	m.StartNetup()
	lab.Eventually(t, "an event from the new daemon", func() bool {
		_, after, _ := strings.Cut(stream.Output(), `"no-daemon"`)
		return strings.Contains(after, `"online":true`)
	})
	r := stream.Stop()
	expect(t, r, 0)
	for line := range strings.Lines(r.Stdout) {
		var e client.Event
		if err := json.Unmarshal([]byte(line), &e); err != nil || e.Text == "" {
			t.Errorf("not one event: %q: %v", line, err)
		}
	}
}

func TestWatchRedrawsOnATerminal(t *testing.T) {
	t.Parallel()
	network, m, _ := online(t, "allow-hotplug eth1\niface eth1 inet static\n address 198.51.100.5/24\n")
	m.Sh("mkdir -p /dev/pts; mount -t devpts -o newinstance devpts /dev/pts; ln -sf pts/ptmx /dev/ptmx")
	screen := m.Start("script", "-qfc", "netup status --watch", "/dev/null")
	screen.WaitOutput("absent")
	network.Plug(m, "eth1")
	screen.WaitOutput("198.51.100.5/24")
	frames := strings.Split(screen.Output(), "\x1b[H")
	if !slices.ContainsFunc(frames, func(f string) bool { return strings.Contains(f, "198.51.100.5/24") && !strings.Contains(f, "absent") }) {
		t.Errorf("the screen was not redrawn: %q", frames)
	}
}
