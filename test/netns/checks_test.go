package netns_test

import (
	"slices"
	"testing"
	"time"

	"github.com/netup/netup/test/internal/lab"
)

// startChecked starts an idle machine with two uplinks, each with the options given.
// It returns what they send from the signal on.
func startChecked(t *testing.T, cmdline, options0, options1 string) (eth0, eth1 func() []frame) {
	t.Helper()
	a, m := start(t)
	b := lab.NewNetwork(t, lab.SubnetB)
	wire0, wire1 := startCapture(t, a, a.Plug(m, "eth0")), startCapture(t, b, b.Plug(m, "eth1"))
	m.SetCmdline(cmdline)
	m.Configure(staticConfig + options0 + secondUplink + options1)
	m.Probe = func() error { return nil } // The kernel would send ARP of its own for a connection.
	ready := m.StartNetup().WaitOnline()
	checks := func(wire *capture, network *lab.Network) func() []frame {
		return func() []frame {
			return wire.matching(func(f frame) bool { return f.at.After(ready) && asksFor(network)(f) })
		}
	}
	return checks(wire0, a), checks(wire1, b)
}

// Both links suffer the same load, so the ratio of their checks does not depend on it.
func TestChecksKeepTheirInterval(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		cmdline, slow, quick string
		// The slow link sends from least to most checks while the quick one sends 12.
		least, most int
	}{
		"default beside 0.5": {quick: " netup-check-interval 0.5\n", least: 4, most: 8},
		"3 beside 0.5":       {slow: " netup-check-interval 3\n", quick: " netup-check-interval 0.5\n", least: 1, most: 3},
		"off":                {slow: " netup-check-interval off\n", quick: " netup-check-interval 0.5\n"},
		"off as the default": {cmdline: "rd.netup.check-interval=off", quick: " netup-check-interval 0.5\n"},
	} {
		t.Run(name, func(t *testing.T) {
			slow, quick := startChecked(t, c.cmdline, c.slow, c.quick)
			// The first check may still belong to the start.
			lab.Eventually(t, "13 checks on eth1", func() bool { return len(quick()) >= 13 })
			from, to := quick()[0].at, quick()[12].at
			meanwhile := slices.DeleteFunc(slow(), func(f frame) bool { return f.at.Before(from) || f.at.After(to) })
			if n := len(meanwhile); n < c.least || n > c.most {
				t.Errorf("eth0 sent %d checks in %v, want %d to %d", n, to.Sub(from), c.least, c.most)
			}
			if took := to.Sub(from); took < 5*time.Second {
				t.Errorf("12 intervals of 0.5 s took %v", took)
			}
		})
	}
}

// withoutIPv6 stops the kernel's own router solicitations, which go on for ever.
func withoutIPv6(m *lab.Machine) { m.Sysctl("net/ipv6/conf/all/disable_ipv6", "1") }

// idlePeriod is longer than the 5 s after which the kernel confirms a neighbour that it has used.
const idlePeriod = 8 * time.Second

func TestChecksAreNotSentWithOneWayOut(t *testing.T) {
	t.Parallel()
	for name, prepare := range map[string]func(*lab.Network, *lab.Machine){
		"static": func(_ *lab.Network, m *lab.Machine) { withoutIPv6(m); m.Configure(staticConfig) },
		"lease":  func(n *lab.Network, m *lab.Machine) { withoutIPv6(m); n.Dnsmasq(); m.Configure(dhcpConfig) },
		"SLAAC":  func(n *lab.Network, m *lab.Machine) { probeOverIPv6(m); n.Radvd(); m.Configure(slaacConfig) },
	} {
		t.Run(name, func(t *testing.T) {
			network, m := start(t)
			wire := startCapture(t, network, network.Plug(m, "eth0"))
			prepare(network, m)
			m.StartNetup().WaitOnline()
			wire.waitSilence(t, idlePeriod)
		})
	}
}

func TestChecksEndWithTheSecondWayOut(t *testing.T) {
	network, m := start(t)
	wire := startCapture(t, network, network.Plug(m, "eth0"))
	second := lab.NewNetwork(t, lab.SubnetB).Plug(m, "eth1")
	withoutIPv6(m)
	m.Configure(staticConfig + secondUplink)
	m.Probe = func() error { return nil }
	m.StartNetup().WaitOnline()
	wire.waitFor(t, len(wire.matching(asksFor(network)))+3, "checks", asksFor(network))

	second.Unplug()
	wire.waitSilence(t, 5*time.Second)
}

func TestChecksResumeForAFreshWait(t *testing.T) {
	network, m := start(t)
	port := network.Plug(m, "eth0")
	wire := startCapture(t, network, port)
	withoutIPv6(m)
	m.Configure(staticConfig)
	m.StartNetup().WaitOnline()
	wire.waitSilence(t, idlePeriod)

	port.Block()
	wait := startWait(t, m)
	waitOnline(m, false)
	keepsWaiting(t, wait)
	port.Open()
	wantCode(t, wait.Wait(), 0)
	check(t, m.Connect(lab.Server4))
}

func TestChecksResumeWhenTheKernelLosesTheGateway(t *testing.T) {
	network, m := start(t)
	port := network.Plug(m, "eth0")
	hurryNeighbours(m)
	m.Configure(staticConfig)
	m.StartNetup().WaitOnline()

	port.Block()
	ping := m.Start("ping", "-qn", "-i", "0.2", lab.Server4.Addr().String())
	lab.Eventually(t, "the kernel to give the gateway up", func() bool {
		entries := m.Sh("ip neighbour show 192.0.2.1 nud failed nud incomplete")
		return entries != ""
	})
	waitOnline(m, false)
	ping.Kill()
	port.Open()
	waitOnline(m, true)
	check(t, m.Connect(lab.Server4))
}
