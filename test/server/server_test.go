// Package server_test checks netup on a booted server: changes, restarts, hooks and the switch from ifupdown.
package server_test

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/netup/netup/client"
	"github.com/netup/netup/test/internal/lab"
)

const (
	static = "auto eth0\niface eth0 inet static\n address 192.0.2.10/24\n gateway 192.0.2.1\n"
	leased = "auto eth0\niface eth0 inet dhcp\n"
	// staticBridge and bridged are those two on a bridge over eth0.
	staticBridge = "auto br0\niface br0 inet static\n bridge-ports eth0\n bridge-fd 0\n address 192.0.2.10/24\n gateway 192.0.2.1\n"
	bridged      = "auto br0\niface br0 inet dhcp\n bridge-ports eth0\n bridge-fd 0\n"
	// spare is a link that no other depends on.
	spare = "auto br9\niface br9 inet static\n bridge-ports none\n address 198.51.100.9/24\n"
	// cutOff puts eth0 in a subnet that leads nowhere.
	cutOff = "auto eth0\niface eth0 inet static\n address 198.51.100.10/24\n gateway 198.51.100.1\n"

	// counted are a stanza's hooks that note each of their runs in /run/ran.
	counted = " pre-up echo pre-up >>/run/ran\n up echo up >>/run/ran\n down echo down >>/run/ran\n"
	// hangs is a command that ends once the test has made /run/go.
	hangs = "until [ -e /run/go ]; do sleep 0.05; done"
	// showNetwork is a script that prints the IPv4 routes, rules and addresses, and eth0's MAC and MTU.
	showNetwork = "ip -4 route show table all; ip rule; ip -4 -brief address; cat /sys/class/net/eth0/address /sys/class/net/eth0/mtu"
)

// server is a machine whose eth0 leads to a network with a DHCP server.
type server struct {
	*lab.Machine
	t       *testing.T
	network *lab.Network
	port    *lab.Port
	dnsmasq *lab.Process
	daemon  *lab.Daemon
}

func newServer(t *testing.T, interfaces string, dnsmasq ...string) *server {
	t.Helper()
	s := &server{Machine: lab.NewMachine(t), t: t, network: lab.NewNetwork(t, lab.SubnetA)}
	s.dnsmasq, s.port = s.network.Dnsmasq(dnsmasq...), s.network.Plug(s, "eth0")
	s.Configure(interfaces)
	return s
}

func online(t *testing.T, interfaces string) *server {
	t.Helper()
	s := newServer(t, interfaces)
	s.start()
	return s
}

func (s *server) start() {
	s.t.Helper()
	s.daemon = s.StartNetup()
	s.daemon.WaitOnline()
}

// crash kills the daemon and starts another.
func (s *server) crash() {
	s.t.Helper()
	s.daemon.Kill()
	s.start()
}

// crashOffline is crash for a machine that may be offline: it waits only until the new daemon answers.
func (s *server) crashOffline() {
	s.t.Helper()
	s.daemon.Kill()
	s.daemon = s.StartNetup()
	s.Status()
}

// stopAndStart stops the daemon, as systemctl does, and starts another.
func (s *server) stopAndStart() {
	s.t.Helper()
	s.daemon.Stop()
	s.start()
}

// bootAgain follows the end of a daemon. It clears /run, eth0 and the spare link, as a reboot would, and starts another.
func (s *server) bootAgain() {
	s.t.Helper()
	s.Sh("rm -r /run/netup; ip address flush eth0; ip link set eth0 down; ip link del br9 || true")
	s.start()
}

func (s *server) reload(interfaces string, flags ...string) string {
	s.t.Helper()
	s.Configure(interfaces)
	return s.Run("netup", append([]string{"reload"}, flags...)...)
}

func (s *server) eventually(what string, holds func() bool) {
	s.t.Helper()
	lab.Eventually(s.t, what, holds)
}

func (s *server) wantFile(path, want string) {
	s.t.Helper()
	if got := s.ReadFile(path); got != want {
		s.t.Errorf("%s holds\n%swant\n%s", path, got, want)
	}
}

func (s *server) wantOutput(script, want string) {
	s.t.Helper()
	if got := s.Sh(script); got != want {
		s.t.Errorf("%s gives\n%swant\n%s", script, got, want)
	}
}

func (s *server) wantAddresses(link string, want ...string) {
	s.t.Helper()
	var got []string
	for _, p := range s.Addresses(link) {
		got = append(got, p.String())
	}
	if slices.Sort(got); !slices.Equal(got, want) {
		s.t.Errorf("%s has %v, want %v", link, got, want)
	}
}

func (s *server) wantAlert(alert lab.Alert, stands bool) {
	s.t.Helper()
	s.WaitStatus("the right state of the alert "+alert.Code, func(status client.Status) bool {
		return stands == slices.ContainsFunc(status.Alerts, func(a client.Alert) bool { return a.Link == alert.Link && a.Code == alert.Code })
	})
}

func (s *server) wantProblem(text string) {
	s.t.Helper()
	s.WaitStatus("a problem with "+text, func(status client.Status) bool {
		return strings.Contains(strings.Join(status.Problems, "\n"), text)
	})
}

func wantText(t *testing.T, got string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(got, part) {
			t.Errorf("%q is not in:\n%s", part, got)
		}
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// losingNoPing pings through the gateway every 10 ms, from before action until after it.
func (s *server) losingNoPing(action func()) {
	s.t.Helper()
	ping := s.Start("ping", "-n", "-i", "0.01", lab.Server4.Addr().String())
	replies := func() [][]string {
		return regexp.MustCompile(`bytes from \S+ icmp_seq=(\d+)`).FindAllStringSubmatch(ping.Output(), -1)
	}
	s.eventually("a first reply", func() bool { return len(replies()) > 0 })
	action()
	sofar := len(replies())
	s.eventually("further replies", func() bool { return len(replies()) > sofar+5 })
	ping.Kill()
	for i, reply := range replies() {
		if reply[1] != strconv.Itoa((i+1)%(1<<16)) {
			s.t.Fatalf("ping %d was lost; the next reply is %s", i+1, reply[1])
		}
	}
}

// changes returns the kernel's events for links, IPv4 addresses and IPv4 routes during action.
func (s *server) changes(action func()) []string {
	s.t.Helper()
	monitor := s.Start("ip", "-oneline", "monitor", "link", "address", "route")
	defer monitor.Kill()
	// A route in a table of its own marks each end. The first is repeated until the monitor listens.
	mark := func(table int) {
		s.eventually("the monitor", func() bool {
			s.Sh(fmt.Sprintf("ip route add blackhole 203.0.113.9 table %d; ip route flush table %[1]d", table))
			return strings.Contains(monitor.Output(), fmt.Sprint("table ", table))
		})
	}
	mark(98)
	action()
	mark(99)
	return slices.DeleteFunc(strings.Split(monitor.Output(), "\n"), func(line string) bool {
		return line == "" || strings.Contains(line, "blackhole") || strings.Contains(line, "::")
	})
}

// untouched fails the test if action removes, or takes down, anything of those links.
func (s *server) untouched(links string, action func()) {
	s.t.Helper()
	harm := regexp.MustCompile(`^Deleted.*\b(` + links + `)\b|^\d+: (` + links + `)\b.*state (DOWN|disabled)`)
	for _, line := range s.changes(action) {
		if harm.MatchString(line) {
			s.t.Errorf("the kernel saw: %s", line)
		}
	}
}
