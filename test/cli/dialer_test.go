package cli

import (
	"io"
	"net/http"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/netup/netup/test/internal/lab"
)

func buildAgent(t *testing.T, pkg string) string {
	t.Helper()
	lab.Require(t)
	binary := filepath.Join(t.TempDir(), "agent")
	build := exec.Command("go", "build", "-buildvcs=false", "-o", binary, pkg)
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if out, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	return binary
}

func serveConfiguration(network *lab.Network, addr netip.Addr) {
	listener := network.Listen(netip.AddrPortFrom(addr, 80).String())
	go func() {
		_ = http.Serve(listener, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "the configuration") }))
	}()
}

func TestAgentFetchesAfterAnEarlyLookup(t *testing.T) {
	t.Parallel()
	const search = "--dhcp-option=option:domain-search,other.test,example.test"
	binary := buildAgent(t, "../internal/agent")
	v4, v6 := lab.Server4.Addr(), lab.Server6.Addr()
	for name, c := range map[string]struct {
		host    string
		first   netip.Addr
		prepare func(*testing.T, *lab.Network, *lab.Machine)
		// hosts is added to /etc/hosts after the agent's first lookup.
		hosts string
	}{
		"no resolv.conf": {host: lab.ServerName, first: v4, prepare: func(_ *testing.T, n *lab.Network, _ *lab.Machine) { n.Dnsmasq() }},
		"the image's resolv.conf, and a search list": {host: "server", first: v4, prepare: func(_ *testing.T, n *lab.Network, m *lab.Machine) {
			m.WriteFile("/etc/resolv.conf", "nameserver 198.51.100.53\nsearch builder.test\n")
			n.Dnsmasq(search)
		}},
		"a dead first server": {host: lab.ServerName, first: v4, prepare: func(_ *testing.T, n *lab.Network, _ *lab.Machine) {
			n.Dnsmasq("--dhcp-option=option:dns-server,192.0.2.53," + lab.DNS4.String())
		}},
		"IPv6 only":           {host: lab.ServerName, first: v6, prepare: func(_ *testing.T, n *lab.Network, _ *lab.Machine) { n.Radvd() }},
		"a link-local server": {host: "server", first: v6, prepare: linkLocalNameServer},
		"a new line in /etc/hosts": {host: "depot", first: v4, hosts: v4.String() + " depot\n", prepare: func(_ *testing.T, n *lab.Network, _ *lab.Machine) {
			n.Dnsmasq()
		}},
		"systemd-resolved": {host: "server", first: v4, prepare: func(t *testing.T, n *lab.Network, m *lab.Machine) {
			n.Dnsmasq(search)
			startResolved(t, m)
		}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			network, m := lab.NewNetwork(t, lab.SubnetA), lab.NewMachine(t)
			m.Install(binary, "/usr/bin/agent")
			m.WriteFile("/etc/hosts", "127.0.0.1 localhost\n")
			serveConfiguration(network, c.first)
			c.prepare(t, network, m)
			network.Plug(m, "eth0")

			agent := m.Start("agent", c.host)
			agent.WaitOutput("before the wait: false")
			m.WriteFile("/etc/hosts", "127.0.0.1 localhost\n"+c.hosts)
			m.Start("netup", "run")
			expect(t, agent.Wait(), 0, "fetched the configuration", "first address "+c.first.String())
		})
	}
}

func linkLocalNameServer(_ *testing.T, n *lab.Network, _ *lab.Machine) {
	n.AddAddress(lab.Bridge, netip.MustParsePrefix("fe80::53/64"))
	n.Start("dnsmasq", "--no-daemon", "--conf-file=/dev/null", "--no-resolv", "--no-hosts", "--bind-interfaces", "--except-interface=lo",
		"--interface="+lab.Bridge, "--local=/test/", "--host-record="+lab.ServerName+","+lab.Server6.Addr().String()).WaitOutput("started")
	n.Radvd("prefix 2001:db8:a::/64 {}; RDNSS fe80::53 {}; DNSSL example.test {};")
}

func startResolved(t *testing.T, m *lab.Machine) {
	m.Sh("ip link set lo up; mkdir -p /run/dbus /run/systemd; ln -s ../run/systemd/resolve/stub-resolv.conf /etc/resolv.conf")
	m.WriteFile("/etc/systemd/resolved.conf", "[Resolve]\nFallbackDNS=\nLLMNR=no\nMulticastDNS=no\n")
	m.Start("dbus-daemon", "--system", "--nofork", "--nopidfile", "--print-address").WaitOutput("unix:")
	m.Start("/usr/lib/systemd/systemd-resolved")
	lab.Eventually(t, "systemd-resolved", func() bool {
		return strings.Contains(m.Try("busctl", "list", "--acquired").Stdout, "org.freedesktop.resolve1")
	})
}
