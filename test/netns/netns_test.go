// Package netns_test runs netup on the real kernel, against real servers, and
// sees it only as a user would: through its commands, its files and the wire.
package netns_test

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strings"
	"testing"

	"github.com/netup/netup/client"
	"github.com/netup/netup/test/internal/lab"
)

const (
	dhcpConfig   = "auto eth0\niface eth0 inet dhcp\n"
	staticConfig = "auto eth0\niface eth0 inet static\n address 192.0.2.10/24\n gateway 192.0.2.1\n"
)

// neighbour is a port on the gateway itself, for a test to listen on.
var neighbour = netip.MustParseAddrPort("192.0.2.1:80")

// start makes a parallel test with one network and one machine, not yet cabled.
func start(t *testing.T) (*lab.Network, *lab.Machine) {
	t.Helper()
	t.Parallel()
	return lab.NewNetwork(t, lab.SubnetA), lab.NewMachine(t)
}

// fetches makes READY=1 promise both a connection and a name lookup.
func fetches(m *lab.Machine, server netip.AddrPort) {
	m.Probe = func() error { return errors.Join(m.Connect(server), m.Lookup(lab.ServerName)) }
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantText(t *testing.T, what, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%s lacks %q:\n%s", what, part, text)
		}
	}
}

func wantNoText(t *testing.T, what, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			t.Errorf("%s has %q:\n%q", what, part, text)
		}
	}
}

func wantCode(t *testing.T, result lab.Result, code int) {
	t.Helper()
	if result.Code != code {
		t.Errorf("want exit code %d, got %v", code, result)
	}
}

// waitAddresses waits until eth0 has exactly these addresses.
func waitAddresses(t *testing.T, m *lab.Machine, want ...string) {
	t.Helper()
	lab.Eventually(t, fmt.Sprint("eth0 to have just ", want), func() bool {
		return fmt.Sprint(m.Addresses("eth0")) == fmt.Sprint(want)
	})
}

func waitNameservers(t *testing.T, m *lab.Machine, want ...string) {
	t.Helper()
	lab.Eventually(t, fmt.Sprint("the name servers ", want), func() bool {
		return slices.Equal(m.Nameservers(), want)
	})
}

// waitReason waits until a link's reasons or notes mention one of the words.
func waitReason(m *lab.Machine, link string, words ...string) client.Status {
	return m.WaitStatus(fmt.Sprintf("%s to explain itself with one of %q", link, words), func(s client.Status) bool {
		text := fmt.Sprint(s.Links[link].Reasons, s.Links[link].Notes)
		return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(text, word) })
	})
}

func waitOnline(m *lab.Machine, online bool) client.Status {
	return m.WaitStatus(fmt.Sprint("online to be ", online), func(s client.Status) bool { return s.Online == online })
}

// stream opens a connection to the echo server for the rest of the test.
func stream(t *testing.T, m *lab.Machine, server netip.AddrPort) net.Conn {
	t.Helper()
	conn, err := m.Dial(server)
	check(t, err)
	t.Cleanup(func() { conn.Close() })
	check(t, lab.Echo(conn))
	return conn
}

// monitor starts "ip monitor" for addresses and these further objects. Its result returns all events up to
// the moment of the call, one on a line. It may be called once.
func monitor(t *testing.T, m *lab.Machine, objects ...string) (events func() string) {
	t.Helper()
	ip := m.Start("ip", append([]string{"-oneline", "monitor", "address"}, objects...)...)
	mark := func(address string) {
		lab.Eventually(t, "the monitor to catch up", func() bool {
			m.Run("ip", "address", "replace", address, "dev", "lo")
			return strings.Contains(ip.Output(), address)
		})
	}
	mark("127.0.0.2/32")
	return func() string {
		t.Helper()
		mark("127.0.0.3/32")
		return ip.Output()
	}
}

// watchRemovals returns a function that fails the test if the machine has lost an
// address since, however briefly. TCP would ride that out unnoticed.
func watchRemovals(t *testing.T, m *lab.Machine) (verify func()) {
	t.Helper()
	events := monitor(t, m)
	return func() {
		t.Helper()
		wantNoText(t, "the address log", events(), "Deleted")
	}
}
