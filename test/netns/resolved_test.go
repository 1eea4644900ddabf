package netns_test

import (
	"errors"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/insomniacslk/dhcp/dhcpv4"

	"github.com/netup/netup/test/internal/lab"
)

// withResolved makes a machine whose resolv.conf is systemd-resolved's. Its READY=1
// promises a lookup that needs the search domain too.
func withResolved(t *testing.T) (*lab.Network, *lab.Machine) {
	t.Helper()
	network, m := start(t)
	network.Plug(m, "eth0")
	m.Sh("ip link set lo up; mkdir -p /run/dbus /run/systemd; ln -s ../run/systemd/resolve/stub-resolv.conf /etc/resolv.conf")
	m.WriteFile("/etc/systemd/resolved.conf", "[Resolve]\nFallbackDNS=\nLLMNR=no\nMulticastDNS=no\nCache=no\n")
	m.Probe = func() error { return errors.Join(m.Lookup("server"), m.Lookup(lab.ServerName)) }
	return network, m
}

const searchOption = "--dhcp-option=option:domain-search,example.test"

func startResolved(t *testing.T, m *lab.Machine) *lab.Process {
	t.Helper()
	resolved := m.Start("/usr/lib/systemd/systemd-resolved")
	lab.Eventually(t, "systemd-resolved", func() bool {
		return strings.Contains(m.Run("ss", "-lx"), "io.systemd.Resolve") && strings.Contains(m.ReadFile("/etc/resolv.conf"), "127.0.0.53")
	})
	return resolved
}

func startBus(t *testing.T, m *lab.Machine) {
	t.Helper()
	// systemd-resolved connects as the socket appears, and gives up if it may not.
	m.Start("sh", "-c", "umask 0; exec dbus-daemon --system --nofork --nopidfile --print-address").WaitOutput("unix:")
	lab.Eventually(t, "systemd-resolved on the bus", func() bool {
		return strings.Contains(m.Try("busctl", "list", "--acquired").Stdout, "org.freedesktop.resolve1")
	})
}

// waitUplinks waits until these are all the servers that systemd-resolved asks.
func waitUplinks(t *testing.T, m *lab.Machine, want string) {
	t.Helper()
	lab.Eventually(t, "the servers "+want, func() bool {
		return strings.Join(strings.Fields(m.Sh("sed -n 's/^nameserver //p' /run/systemd/resolve/resolv.conf")), " ") == want
	})
}

// waitAdjustable waits until other programs may change the link's settings.
func waitAdjustable(t *testing.T, m *lab.Machine) {
	t.Helper()
	lab.Eventually(t, "a change by resolvectl", func() bool { return m.Try("resolvectl", "default-route", "eth0", "yes").Code == 0 })
}

func TestSystemdResolved(t *testing.T) {
	network, m := withResolved(t)
	network.Dnsmasq(searchOption + ",b.example")
	m.Configure(dhcpConfig + " dns-nameservers 203.0.113.53 2001:db8:ffff::53\n")
	startResolved(t, m)
	startBus(t, m)

	m.StartNetup().WaitOnline()
	wantText(t, "resolvectl", m.Sh("resolvectl default-route eth0 yes; resolvectl dns eth0; resolvectl domain eth0"),
		"203.0.113.53 2001:db8:ffff::53", "example.test b.example")
	waitNameservers(t, m, "127.0.0.53")
	m.Run("netup", "ifdown", "eth0")
	waitUplinks(t, m, "")
}

// On an ordinary boot D-Bus is on its way, and the signal waits for it.
func TestResolvedJustBeforeDBus(t *testing.T) {
	network, m := withResolved(t)
	m.Run("mkdir", "/run/systemd/system")
	dnsmasq := network.Dnsmasq(searchOption)
	startResolved(t, m)
	netup := m.StartNetup()
	dnsmasq.WaitOutput("DHCPACK")
	netup.StaysOffline(200 * time.Millisecond)

	startBus(t, m)
	netup.WaitOnline()
	waitAdjustable(t, m)
}

// D-Bus starts only after cloud-init's network stage, which waits for the signal.
func TestResolvedBeforeDBus(t *testing.T) {
	network, m := withResolved(t)
	m.Sh("mkdir /run/systemd/system /run/cloud-init; touch /run/cloud-init/enabled")
	network.Dnsmasq(searchOption)
	startResolved(t, m)
	m.StartNetup().WaitOnline()
	waitNameservers(t, m, "127.0.0.53")
	if problems := m.Status().Problems; len(problems) > 0 {
		t.Errorf("netup reports %q", problems)
	}

	startBus(t, m)
	waitAdjustable(t, m)
	wantText(t, "resolvectl", m.Sh("resolvectl dns eth0; resolvectl domain eth0"), lab.DNS4.String(), "example.test")
	check(t, m.Probe())
}

// systemd listens on the socket of a D-Bus whose start may wait for the network.
func TestResolvedWhileDBusDoesNotAnswer(t *testing.T) {
	network, m := withResolved(t)
	network.Dnsmasq(searchOption)
	var socket *net.UnixListener
	check(t, m.Do(func() (err error) {
		socket, err = net.ListenUnix("unix", &net.UnixAddr{Name: "/run/dbus/system_bus_socket"})
		return err
	}))
	socket.SetUnlinkOnClose(false) // That would happen outside the machine.
	defer socket.Close()
	m.Run("chmod", "666", "/run/dbus/system_bus_socket")
	startResolved(t, m)
	m.StartNetup().WaitOnline()
}

func TestResolvedWithoutDBusFollowsChanges(t *testing.T) {
	network, m := withResolved(t)
	server := serve(t, network, renewOften)
	m.Configure(dhcpConfig)
	fetches(m, lab.Server4)
	resolved := startResolved(t, m)
	netup := m.StartNetup()
	netup.WaitOnline()

	netup.Stop()
	check(t, m.Probe())
	resolved.Stop()
	startResolved(t, m)
	check(t, m.Probe())

	m.StartNetup().WaitOnline()
	server.change(func(s *script) { s.setAddrs(dhcpv4.OptionDomainNameServer, "203.0.113.54") })
	waitUplinks(t, m, "203.0.113.54")
	m.Run("netup", "ifdown", "eth0")
	waitUplinks(t, m, "")
}

func TestResolvedThatStartsAfterTheSignal(t *testing.T) {
	network, m := withResolved(t)
	network.Dnsmasq(searchOption)
	m.StartNetup().WaitOnline()

	m.Run("chown", "-R", "systemd-resolve:", "/run/systemd/resolve") // as its unit does
	startResolved(t, m)
	waitNameservers(t, m, "127.0.0.53")
	check(t, m.Probe())
}

func TestInitramfsLeavesResolvedToTheNextManager(t *testing.T) {
	network, m := withResolved(t)
	network.Dnsmasq(searchOption)
	m.WriteFile("/etc/initrd-release", "")
	resolved := startResolved(t, m)
	netup := m.StartNetup()
	netup.WaitOnline()
	netup.Stop()
	resolved.Stop()

	startResolved(t, m)
	startBus(t, m)
	m.Run("resolvectl", "dns", "eth0", "203.0.113.54")
	waitUplinks(t, m, "203.0.113.54")
}
