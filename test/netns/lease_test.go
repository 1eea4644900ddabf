package netns_test

import (
	"net/netip"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/insomniacslk/dhcp/dhcpv4"

	"github.com/netup/netup/client"
	"github.com/netup/netup/test/internal/lab"
)

func ignoreAll(s *script) { s.ignore = func(*dhcpv4.DHCPv4) bool { return true } }
func answerAll(s *script) { s.ignore = nil }

func TestRenewRebindExpire(t *testing.T) {
	network, m := start(t)
	server := serve(t, network, func(s *script) {
		s.setTimes(4*time.Second, 10*time.Second, 16*time.Second)
		s.ignore = func(request *dhcpv4.DHCPv4) bool { return !request.ClientIPAddr.IsUnspecified() }
	})
	wire := startCapture(t, network, network.Plug(m, "eth0"))
	netup := m.StartNetup()
	netup.WaitOnline()
	server.change(ignoreAll)

	waitAddresses(t, m)
	if held := time.Since(netup.Started); held < 15*time.Second {
		t.Errorf("a lease of 16 s was given up after %v", held)
	}
	renewals := wire.matching(frame.isRenewal)
	if len(renewals) < 2 {
		t.Fatalf("%d attempts to extend the lease", len(renewals))
	}
	first, last := renewals[0], renewals[len(renewals)-1]
	if after := first.at.Sub(netup.Started); first.destination() != network.Gateway4.Addr() || after < 3*time.Second {
		t.Errorf("the renewal went to %v after %v", first.destination(), after)
	}
	if after := last.at.Sub(netup.Started); last.destination().String() != "255.255.255.255" || after < 9*time.Second {
		t.Errorf("the rebinding went to %v after %v", last.destination(), after)
	}
	waitOnline(m, false)
	wantNoText(t, "the routes", m.Routes(), "192.0.2.")

	server.change(answerAll)
	waitOnline(m, true)
	check(t, m.Connect(lab.Server4))
}

func TestDeadDaemonLeavesNoStaleAddress(t *testing.T) {
	network, m := start(t)
	serve(t, network, func(s *script) { s.setTimes(6*time.Second, 10*time.Second, 12*time.Second) })
	network.Plug(m, "eth0")
	netup := m.StartNetup()
	netup.WaitOnline()
	netup.Kill()
	waitAddresses(t, m)
	wantNoText(t, "the routes", m.Routes(), "192.0.2.")
}

func TestLeaseEndsWhileTheDaemonIsFrozen(t *testing.T) {
	network, m := start(t)
	server := serve(t, network, func(s *script) { s.setTimes(6*time.Second, 10*time.Second, 12*time.Second) })
	network.Plug(m, "eth0")
	netup := m.StartNetup()
	netup.WaitOnline()
	netup.Signal(syscall.SIGSTOP)
	waitAddresses(t, m)

	server.change(ignoreAll)
	netup.Signal(syscall.SIGCONT)
	lab.Never(t, 2*time.Second, "the return of the expired address", func() bool { return len(m.Addresses("eth0")) > 0 })
	server.change(answerAll)
	waitOnline(m, true)
	check(t, m.Connect(lab.Server4))
}

func TestRenewalBehindTheMachinesFirewall(t *testing.T) {
	network, m := start(t)
	serve(t, network, renewOften)
	network.Plug(m, "eth0")
	m.Run("nft", "table inet t { chain in { type filter hook input priority 0; policy drop; tcp sport 7 accept; }; }")
	m.StartNetup().WaitOnline()
	waitRenewal(m, lease4)
}

func TestRenewalExtendsTheKernelsLifetime(t *testing.T) {
	network, m := start(t)
	server := serve(t, network, renewOften)
	network.Plug(m, "eth0")
	m.StartNetup().WaitOnline()
	server.change(func(s *script) { s.setTimes(time.Hour, 2*time.Hour, 50_500*time.Second) })
	lab.Eventually(t, "a lifetime of about 50,500 s", func() bool {
		return strings.Contains(m.Sh("ip -4 address show eth0"), "valid_lft 504")
	})
}

func TestRenewalChangesTheLease(t *testing.T) {
	network, m := start(t)
	network.Sh("ip address add 192.0.2.2/24 dev br0")
	server := serve(t, network, renewOften)
	network.Plug(m, "eth0")
	m.StartNetup().WaitOnline()
	conn := stream(t, m, lab.Server4)

	server.change(func(s *script) {
		s.setAddrs(dhcpv4.OptionRouter, "192.0.2.2")
		s.setAddrs(dhcpv4.OptionDomainNameServer, "203.0.113.54")
	})
	waitNameservers(t, m, "203.0.113.54")
	lab.Eventually(t, "only the new router", func() bool {
		routes := m.Routes()
		return strings.Contains(routes, "default via 192.0.2.2 ") && !strings.Contains(routes, "via 192.0.2.1 ")
	})
	check(t, lab.Echo(conn))

	server.change(func(s *script) { s.setAddrs(dhcpv4.OptionSubnetMask, "255.255.255.128") })
	waitAddresses(t, m, "192.0.2.100/25")
	waitOnline(m, true)
	wantNoText(t, "the routes", m.Routes(), "192.0.2.0/24")
	check(t, lab.Echo(conn))
}

func TestNAKLeavesNothingOfTheOldLease(t *testing.T) {
	network, m := start(t)
	server := serve(t, network, renewOften, func(s *script) {
		s.set(121, classlessRoutes("0.0.0.0/0", "192.0.2.1", "198.51.100.0/24", "192.0.2.1"))
		s.setAddrs(dhcpv4.OptionDomainNameServer, "203.0.113.54")
		s.set(dhcpv4.OptionDomainName.Code(), []byte("old.example.test"))
	})
	network.Plug(m, "eth0")
	m.StartNetup().WaitOnline()

	server.change(func(s *script) {
		s.address = netip.MustParseAddr("192.0.2.200")
		s.options.Del(dhcpv4.OptionClasslessStaticRoute)
		s.options.Del(dhcpv4.OptionDomainName)
		s.setAddrs(dhcpv4.OptionDomainNameServer, lab.DNS4.String())
	})
	waitAddresses(t, m, "192.0.2.200/24")
	waitNameservers(t, m, lab.DNS4.String())
	waitOnline(m, true)
	everything := m.Sh("ip route show table all; cat /etc/resolv.conf") + m.Netup("status", "--json").Stdout
	wantNoText(t, "the machine", everything, "192.0.2.100", "198.51.100.0", "203.0.113.54", "old.example.test")
	check(t, m.Connect(lab.Server4))
}

func TestRebootAsksForTheStoredAddress(t *testing.T) {
	for name, c := range map[string]struct {
		edit func(*script)
		want string
	}{
		"granted": {answerAll, "192.0.2.100/24"},
		"refused": {func(s *script) { s.address = s.address.Next() }, "192.0.2.101/24"},
		"ignored": {func(s *script) {
			s.address = s.address.Next()
			s.ignore = func(m *dhcpv4.DHCPv4) bool {
				return m.MessageType() == dhcpv4.MessageTypeRequest && m.ServerIdentifier() == nil
			}
		}, "192.0.2.101/24"},
	} {
		t.Run(name, func(t *testing.T) {
			network, m := start(t)
			server := serve(t, network)
			port := network.Plug(m, "eth0")
			netup := m.StartNetup()
			netup.WaitOnline()
			reboot(t, network, m, netup, port)
			server.change(c.edit)
			before := len(server.messages())

			m.StartNetup().WaitOnline()
			waitAddresses(t, m, c.want)
			first := server.messages()[before]
			if first.MessageType() != dhcpv4.MessageTypeRequest || first.RequestedIPAddress().String() != "192.0.2.100" ||
				first.ServerIdentifier() != nil || !first.ClientIPAddr.IsUnspecified() {
				t.Errorf("not INIT-REBOOT: %s", first.Summary())
			}
		})
	}
}

// reboot leaves only what is on disk, and a fresh eth0 with the same MAC.
func reboot(t *testing.T, network *lab.Network, m *lab.Machine, netup *lab.Daemon, port *lab.Port) {
	t.Helper()
	netup.Stop()
	port.Unplug()
	m.Sh("rm -rf /run/*")
	port = network.Plug(m, "eth0", lab.WithMAC(port.MAC))
	// The switch would lose a frame sent in the instant that carrier comes.
	m.Sh("ip link set eth0 up")
	lab.Eventually(t, "the port to forward", func() bool {
		return strings.Contains(network.Run("bridge", "link", "show", "dev", port.Name), "state forwarding")
	})
}

func TestTakenAddressIsDeclined(t *testing.T) {
	network, m := start(t)
	squatter := lab.NewHost(t, "squatter")
	network.Plug(squatter, "eth0")
	squatter.Sh("ip address add 192.0.2.100/24 dev eth0; ip link set eth0 up")
	server := serve(t, network)
	network.Plug(m, "eth0")
	m.StartNetup()

	lab.Eventually(t, "a DHCPDECLINE", func() bool { return len(server.messages(dhcpv4.MessageTypeDecline)) > 0 })
	decline := server.messages(dhcpv4.MessageTypeDecline)[0]
	if decline.RequestedIPAddress().String() != "192.0.2.100" || decline.ServerIdentifier().String() != "192.0.2.1" {
		t.Errorf("the decline: %s", decline.Summary())
	}
	waitAddresses(t, m, "192.0.2.101/24")
	m.WaitStatus("eth0 to be usable", func(s client.Status) bool { return s.Links["eth0"].State == client.StateUsable })
	check(t, m.Connect(lab.Server4))
}
