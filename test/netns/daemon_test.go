package netns_test

import (
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/netup/netup/test/internal/lab"
)

func TestSecondDaemonRefuses(t *testing.T) {
	network, m := start(t)
	network.Plug(m, "eth0")
	m.Configure(staticConfig)
	m.StartNetup().WaitOnline()

	second := m.Netup("run")
	wantCode(t, second, 1)
	wantText(t, "the refusal", second.Stderr, "already")
	wantCode(t, m.Netup("status"), 0)
}

func TestSIGTERMLeavesTheNetwork(t *testing.T) {
	network, m := start(t)
	server := network.Dnsmasq()
	network.Plug(m, "eth0")
	netup := m.StartNetup()
	netup.WaitOnline()
	describe := func() string { return m.Sh("ip -4 -brief address; ip route; cat /etc/resolv.conf") }
	before := describe()

	wantCode(t, netup.Stop(), 0)
	if after := describe(); after != before {
		t.Errorf("before:\n%safter:\n%s", before, after)
	}
	check(t, m.Connect(lab.Server4))
	wantNoText(t, "the server's log", server.Output(), "DHCPRELEASE")
}

func TestConfigurationFlags(t *testing.T) {
	const argument = "ip=192.0.2.10::192.0.2.1:24::eth0:none"
	for name, args := range map[string][]string{
		"config":  {"--config", "/etc/other", "--cmdline", ""},
		"cmdline": {"--cmdline", argument},
	} {
		t.Run(name, func(t *testing.T) {
			network, m := start(t)
			network.Plug(m, "eth0")
			m.WriteFile("/etc/other", staticConfig)
			m.SetCmdline("ip=eth7:dhcp")
			m.StartNetup(args...).WaitOnline()
			waitAddresses(t, m, "192.0.2.10/24")
		})
	}
	t.Run("kernel", func(t *testing.T) {
		network, m := start(t)
		network.Plug(m, "eth0")
		m.SetCmdline("quiet " + argument)
		m.StartNetup().WaitOnline()
		waitAddresses(t, m, "192.0.2.10/24")
	})
}

func TestNotifyStatusFollowsTheReason(t *testing.T) {
	network, m := start(t)
	m.Configure(staticConfig)
	netup := m.StartNetup()
	waitLatest := func(text string) {
		t.Helper()
		lab.Eventually(t, "STATUS= with "+text, func() bool {
			lines := slices.DeleteFunc(netup.Notifications(), func(l string) bool { return !strings.HasPrefix(l, "STATUS=") })
			return len(lines) > 0 && strings.Contains(lines[len(lines)-1], text)
		})
	}
	waitLatest("not present")
	port := network.Plug(m, "eth0", lab.NoCarrier, lab.Blocked)
	waitLatest("carrier")
	port.SetCarrier(true)
	waitLatest("192.0.2.1")
	port.Open()
	netup.WaitOnline()
	waitLatest("online")
	port.SetCarrier(false)
	waitLatest("carrier")
	port.SetCarrier(true)
	waitLatest("online")
	if n := count(netup.Notifications(), "READY=1"); n != 1 {
		t.Errorf("READY=1 came %d times", n)
	}
}

func TestWatchdogIsFed(t *testing.T) {
	network, m := start(t)
	m.Env = append(m.Env, "WATCHDOG_USEC=400000")
	m.Configure(staticConfig)
	netup := m.StartNetup()
	fed := func() {
		t.Helper()
		want := count(netup.Notifications(), "WATCHDOG=1") + 5
		lab.Eventually(t, "the watchdog to be fed", func() bool { return count(netup.Notifications(), "WATCHDOG=1") >= want })
	}
	fed()
	network.Plug(m, "eth0")
	netup.WaitOnline()
	fed()
}

func TestLogIsQuietWhenNothingChanges(t *testing.T) {
	network, m := start(t)
	network.Plug(m, "eth0", lab.Blocked)
	m.Configure(dhcpConfig)
	netup := m.StartNetup()
	netup.StaysOffline(8 * time.Second)
	netup.Signal(syscall.SIGTERM)
	if log := netup.Wait().Stderr; strings.Count(log, "\n") > 12 {
		t.Errorf("retries fill the log:\n%s", log)
	}
}

func count(lines []string, want string) int {
	return len(slices.DeleteFunc(lines, func(line string) bool { return line != want }))
}
