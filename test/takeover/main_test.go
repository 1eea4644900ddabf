// Package takeover_test switches Debian 13 from ifupdown with dhcpcd or from systemd-networkd to netup, and back.
package takeover_test

import (
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/netup/netup/test/internal/lab"
)

func TestMain(m *testing.M) {
	lab.Use(lab.Debian13)
	m.Run()
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantText(t *testing.T, got string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(got, part) {
			t.Errorf("%q is not in:\n%s", part, got)
		}
	}
}

// noResolved leaves, as on a default Debian 13, no systemd-resolved to take the name servers.
const noResolved = "rm /usr/sbin/resolvconf /etc/network/if-*.d/resolved"

func newMachine(t *testing.T) *lab.Machine {
	t.Helper()
	m := lab.NewMachine(t)
	m.InstallUnits()
	m.Sh(noResolved)
	return m
}

// site is a network that gives a name, an IPv4 address, a DHCPv6 address and two SLAAC prefixes.
type site struct {
	*lab.Network
	dnsmasq, radvd *lab.Process
}

const prefixes = "prefix 2001:db8:a::/64 {}; prefix 2001:db8:aa::/64 {};"

func newSite(t *testing.T) *site {
	t.Helper()
	s := &site{Network: lab.NewNetwork(t, lab.SubnetA)}
	s.AddAddress(lab.Bridge, netip.MustParsePrefix("2001:db8:aa::1/64"))
	s.serve()
	s.advertise(prefixes)
	return s
}

func (s *site) serve(args ...string) {
	s.dnsmasq = s.Dnsmasq(append([]string{
		"--dhcp-range=192.0.2.100,192.0.2.250,1h", "--dhcp-range=2001:db8:a::100,2001:db8:a::ffff,64,1h",
		"--dhcp-option=option:domain-name,example.test", "--dhcp-option=12,web", "--dhcp-option=option6:dns-server,[2001:db8:ffff::54]",
		// So that another identity is sure to get another address.
		"--dhcp-sequential-ip",
	}, args...)...)
}

func (s *site) advertise(options string) {
	s.radvd = s.Radvd("AdvManagedFlag on; MinRtrAdvInterval 3; MaxRtrAdvInterval 4; AdvDefaultLifetime 600;", options,
		"RDNSS "+lab.DNS6.String()+" { AdvRDNSSLifetime 600; FlushRDNSS off; };")
}

// leases is the server's view: each lease's MAC or IAID, address and client id.
func (s *site) leases() string {
	return s.Sh("grep -v ^duid /run/dnsmasq.leases | cut -d' ' -f2,3,5 | sort")
}

// awaitRenewals waits until the server has confirmed both leases, after action has begun.
func (s *site) awaitRenewals(t *testing.T, patience time.Duration, action func()) {
	t.Helper()
	seen := len(s.dnsmasq.Output())
	action()
	lab.Within(t, patience, "answers to DHCPv4 and DHCPv6", func() bool {
		log := s.dnsmasq.Output()[seen:]
		return strings.Contains(log, "DHCPACK") && strings.Contains(log, "DHCPREPLY")
	})
	if log := s.dnsmasq.Output()[seen:]; strings.Contains(log, "RELEASE") || strings.Contains(log, "NAK") || strings.Contains(log, "DECLINE") {
		t.Errorf("a lease was given up or refused:\n%s", log)
	}
}

// identityScript prints the machine's addresses, name servers and host name.
const identityScript = `ip -o address show scope global -tentative | awk '{print $4}' | sort
	grep -s ^nameserver /etc/resolv.conf | sort; cat /proc/sys/kernel/hostname`

// complete reports whether the output of identityScript has all that a site gives.
func complete(identity string) bool {
	return strings.Count(identity, "/") >= 4 && strings.Count(identity, "nameserver") == 3 && strings.Contains(identity, "/24") &&
		strings.Contains(identity, "/128") && strings.Contains(identity, "web")
}

// busyStream echoes over one TCP connection, again and again. stop fails the test if that broke, and returns the longest wait for an echo.
func busyStream(t *testing.T, from *lab.Host, to netip.AddrPort, pause time.Duration) (stop func() time.Duration) {
	t.Helper()
	conn, err := from.Dial(to)
	must(t, err)
	must(t, lab.Echo(conn))
	var longest time.Duration
	quit, result := make(chan struct{}), make(chan error, 1)
	go func() {
		defer conn.Close()
		for tick, last := time.Tick(pause), false; ; {
			start := time.Now()
			err := lab.Echo(conn)
			if longest = max(longest, time.Since(start)); err != nil || last {
				result <- err
				return
			}
			select {
			case <-tick:
			case <-quit:
				last = true
			case <-t.Context().Done():
				return
			}
		}
	}()
	return func() time.Duration {
		t.Helper()
		close(quit)
		if err := <-result; err != nil {
			t.Errorf("the stream to %v broke: %v", to, err)
		}
		return longest
	}
}
