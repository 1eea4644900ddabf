package netns_test

import (
	"bytes"
	"fmt"
	"io"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/insomniacslk/dhcp/dhcpv4"

	"github.com/netup/netup/test/internal/lab"
)

// startWithHooks starts netup with these commands as up hooks of the last
// stanza, and returns when all of them have succeeded.
func startWithHooks(t *testing.T, m *lab.Machine, stanzas string, commands ...string) *lab.Daemon {
	t.Helper()
	m.Configure(stanzas + " up " + strings.Join(commands, " && ") + " && touch /run/hooks-ran\n")
	netup := m.StartNetup()
	lab.Eventually(t, "the hooks' success", func() bool { return m.Exists("/run/hooks-ran") })
	return netup
}

func TestPathAvoidsARouterThatOnlyAdvertises(t *testing.T) {
	deaf, m := start(t)
	deaf.Radvd(advertiseOften, preferredRouter, "AdvDefaultLifetime 1800;", prefixA)
	dropAtGateway(deaf, "")
	deaf.Plug(m, "eth0")
	probeOverIPv6(m)
	netup := m.StartNetup()
	waitKernelRoute(t, m, lab.Server6, "dev eth0")

	working := lab.NewNetwork(t, lab.SubnetB)
	working.Radvd()
	working.Plug(m, "eth1")
	netup.WaitOnline()
}

func TestPathFromAHookNeedsItsGatewaysAnswer(t *testing.T) {
	t.Parallel()
	const nexthop = "ip nexthop add id 1 via 192.0.2.1 dev eth0"
	// Without this mode a route names its nexthop object, but not the gateway.
	const bareDumps = "sysctl -q net.ipv4.nexthop_compat_mode=0"
	for name, commands := range map[string][]string{
		"another table":  {"ip route add default via 192.0.2.1 table 100", "ip rule add lookup 100"},
		"nexthop object": {bareDumps, nexthop, "ip route add default nhid 1"},
		"nexthop group":  {bareDumps, nexthop, "ip nexthop add id 2 group 1", "ip route add default nhid 2"},
	} {
		t.Run(name, func(t *testing.T) {
			network, m := start(t)
			port := network.Plug(m, "eth0", lab.Blocked)
			netup := startWithHooks(t, m, addressOnly, commands...)
			netup.StaysOffline(2 * time.Second)
			port.Open()
			netup.WaitOnline()
		})
	}
}

// netup may wait for the dead next hop or steer around it, but READY=1 must hold for every flow.
func TestPathWithADeadNextHopBesideALiveOne(t *testing.T) {
	t.Parallel()
	for name, commands := range map[string][]string{
		"multipath": {"ip route add default nexthop via 192.0.2.1 nexthop via 192.0.2.2"},
		"nexthop group": {
			"ip nexthop add id 1 via 192.0.2.1 dev eth0", "ip nexthop add id 2 via 192.0.2.2 dev eth0",
			"ip nexthop add id 3 group 1/2", "ip route add default nhid 3",
		},
		"a rule hides the live one": {
			"ip route add default via 192.0.2.1", "ip route add default via 192.0.2.2 table 100", "ip rule add lookup 100",
		},
	} {
		t.Run(name, func(t *testing.T) {
			network, m := start(t)
			_, router := plugSecondRouter(t, network, lab.Blocked)
			network.Plug(m, "eth0")
			// The ports are hashed too, so that 20 connections use both next hops.
			m.Sysctl("net/ipv4/fib_multipath_hash_policy", "1")
			m.Probe = func() (err error) {
				for i := 0; i < 20 && err == nil; i++ {
					err = m.Connect(lab.Server4)
				}
				return err
			}
			netup := startWithHooks(t, m, addressOnly, commands...)
			if m.Netup("wait", "--timeout", "2s").Code != 0 {
				router.Open()
			}
			netup.WaitOnline()
		})
	}
}

func TestPathThatTheKernelRejects(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ add, remove string }{
		"blackhole":         {"ip route add blackhole default metric 1", "ip route del blackhole default"},
		"unreachable":       {"ip route add unreachable default metric 1", "ip route del unreachable default"},
		"prohibit by rule":  {"ip rule add prohibit priority 100", "ip rule del priority 100"},
		"blackhole nexthop": {"ip nexthop add id 1 blackhole && ip route add default nhid 1 metric 1", "ip nexthop del id 1"},
	} {
		t.Run(name, func(t *testing.T) {
			network, m := start(t)
			network.Plug(m, "eth0")
			m.Run("ip", "link", "set", "lo", "up") // A blackhole nexthop stands on lo.
			netup := startWithHooks(t, m, staticConfig+" metric 100\n", c.add)
			netup.StaysOffline(2 * time.Second)
			m.Sh(c.remove)
			netup.WaitOnline()
		})
	}
}

func TestPathIgnoresRoutesThatTheKernelWouldNotChoose(t *testing.T) {
	t.Parallel()
	for name, commands := range map[string][]string{
		"unreachable as a last resort": {"ip route add unreachable default metric 4278198272"},
		"a table without a rule":       {"ip route add default via 192.0.2.99 table 100"},
		"a rule for marked packets":    {"ip route add blackhole default table 100", "ip rule add fwmark 1 lookup 100"},
		"a table that throws":          {"ip route add throw default table 100", "ip rule add lookup 100"},
	} {
		t.Run(name, func(t *testing.T) {
			network, m := start(t)
			network.Plug(m, "eth0")
			startWithHooks(t, m, staticConfig, commands...).WaitOnline()
		})
	}
}

func TestPathThatGoesIsAnOutage(t *testing.T) {
	network, m := start(t)
	network.Plug(m, "eth0")
	startWithHooks(t, m, addressOnly, "ip route add default via 192.0.2.1").WaitOnline()

	m.Sh("ip route del default")
	waitOnline(m, false)
	m.Sh("ip route add default via 192.0.2.1")
	wantCode(t, m.Netup("wait"), 0)
	check(t, m.Connect(lab.Server4))
}

func TestPathThatGoesBeforeItHasWorkedIsAnOutage(t *testing.T) {
	network, m := start(t)
	network.Plug(m, "eth0")
	startWithHooks(t, m, addressOnly, "ip route add default via 192.0.2.99")
	lab.Eventually(t, "the gateway to be asked", func() bool { return strings.Contains(m.Netup("status").Stdout, "192.0.2.99 has not answered") })

	m.Sh("ip route del default")
	lab.Eventually(t, "the loss to be the reason", func() bool { return strings.Contains(m.Netup("status").Stdout, "has gone") })
	waitOnline(m, false)
}

func TestPathThroughATunnelNeedsALinkBeneathIt(t *testing.T) {
	network, m := start(t)
	port := network.Plug(m, "eth0")
	m.Configure(staticConfig)
	m.StartNetup().WaitOnline()
	m.Sh(`ip link add vpn0 type vxlan id 7 remote 192.0.2.1 dstport 4789
		ip link set vpn0 up arp off
		ip address add 198.51.100.2/32 dev vpn0
		ip route add 0.0.0.0/1 dev vpn0
		ip route add 128.0.0.0/1 dev vpn0`)
	wantCode(t, m.Netup("wait"), 0)

	port.SetCarrier(false)
	waitOnline(m, false)
	port.SetCarrier(true)
	wantCode(t, m.Netup("wait"), 0)
}

func TestPathToASharedSubnetFollowsCarrier(t *testing.T) {
	network, m := start(t)
	network.Sh("ip address add 192.0.2.53/24 dev br0")
	network.Start("dnsmasq", "--no-daemon", "--conf-file=/dev/null", "--no-resolv", "--bind-interfaces",
		"--listen-address=192.0.2.53", "--host-record="+lab.ServerName+",203.0.113.1,2001:db8:ffff::1").WaitOutput("started")
	network.Listen(neighbour.String())
	first := network.Plug(m, "eth0")
	network.Plug(m, "eth1")
	m.Configure(sharedSubnet + " dns-nameservers 192.0.2.53\n")
	fetches(m, neighbour)
	m.StartNetup().WaitOnline()

	first.SetCarrier(false)
	waitKernelRoute(t, m, neighbour, "dev eth1")
	check(t, m.Probe())
	wantCode(t, m.Netup("wait"), 0)
	check(t, m.Connect(lab.Server4))
}

func TestPathFromAHookThatOutlivesTheDaemon(t *testing.T) {
	t.Parallel()
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGKILL} {
		t.Run(signal.String(), func(t *testing.T) {
			network, m := start(t)
			network.Plug(m, "eth0")
			m.Run("mkfifo", "/run/gate")
			m.Configure(addressOnly + " up touch /run/began; read line </run/gate; ip route add default via 192.0.2.1\n")
			first := m.StartNetup()
			lab.Eventually(t, "the hook", func() bool { return m.Exists("/run/began") })
			first.Signal(signal)
			first.Wait()

			netup := m.StartNetup()
			netup.StaysOffline(2 * time.Second)
			m.Sh("echo >/run/gate")
			netup.WaitOnline()
		})
	}
}

func TestPathFromAHookComesBackWithTheLease(t *testing.T) {
	network, m := start(t)
	server := serve(t, network, renewOften, func(s *script) { s.options.Del(dhcpv4.OptionRouter) })
	network.Plug(m, "eth0")
	startWithHooks(t, m, dhcpConfig, "ip route add default via 192.0.2.1", "ip route add 198.51.100.0/24 via 192.0.2.1").WaitOnline()

	refused := false
	server.change(func(s *script) {
		// The script refuses a request for any address but its own.
		s.ignore = func(request *dhcpv4.DHCPv4) bool {
			s.address = network.First
			if !refused && !request.ClientIPAddr.IsUnspecified() {
				s.address, refused = network.Last, true
			}
			return false
		}
	})
	lab.Eventually(t, "a search after the NAK", func() bool {
		heard := server.messages()
		renewal := slices.IndexFunc(heard, func(m *dhcpv4.DHCPv4) bool { return !m.ClientIPAddr.IsUnspecified() })
		return renewal >= 0 && slices.ContainsFunc(heard[renewal:], func(m *dhcpv4.DHCPv4) bool {
			return m.MessageType() == dhcpv4.MessageTypeDiscover
		})
	})
	wantCode(t, m.Netup("wait"), 0)
	check(t, m.Connect(lab.Server4))
	wantText(t, "the routes", m.Routes(), "198.51.100.0/24 via 192.0.2.1")
}

func TestPathThroughAPermanentNeighbour(t *testing.T) {
	network, m := start(t)
	dropAtGateway(network, arpRequests)
	network.Plug(m, "eth0")
	entry := fmt.Sprintf("ip neighbour replace 192.0.2.1 lladdr %v dev eth0 nud permanent", network.Link(lab.Bridge).Attrs().HardwareAddr)
	netup := startWithHooks(t, m, staticConfig, entry)
	lab.Eventually(t, "a connection", func() bool { return m.Connect(lab.Server4) == nil })
	netup.WaitOnline()
}

func TestPathIsNotProvenByAnAnnouncement(t *testing.T) {
	network, m := start(t)
	port := network.Plug(m, "eth0", lab.Blocked)
	wire, socket := startCapture(t, network, port), packetSocket(t, network, port)
	m.Configure(staticConfig)
	netup := m.StartNetup()
	wire.waitFor(t, 1, "a request for the gateway", asksFor(network))

	everyone, mac, gateway := bytes.Repeat([]byte{0xff}, 6), network.Link(lab.Bridge).Attrs().HardwareAddr, network.Gateway4.Addr().AsSlice()
	arpReply := []byte{0x08, 0x06, 0, 1, 0x08, 0, 6, 4, 0, 2}
	announcement := slices.Concat(everyone, mac, arpReply, mac, gateway, everyone, gateway)
	for range 4 {
		_, err := socket.Write(announcement)
		check(t, err)
		netup.StaysOffline(500 * time.Millisecond)
	}
	port.Open()
	netup.WaitOnline()
}

func TestPathCarriesALeasedMTU(t *testing.T) {
	network, m := start(t)
	network.Dnsmasq("--dhcp-option=option:mtu,9001")
	port := network.Plug(m, "eth0")
	network.Sh(fmt.Sprintf("ip link set %s mtu 9001; ip link set br0 mtu 9001", port.Name))
	m.Configure("auto br0\niface br0 inet dhcp\n bridge-ports eth0\n bridge-fd 0\n")
	m.StartNetup().WaitOnline()
	for _, link := range []string{"br0", "eth0"} {
		if mtu := m.Link(link).Attrs().MTU; mtu != 9001 {
			t.Errorf("%s has MTU %d", link, mtu)
		}
	}

	// This fits one segment. More would cross a veth as one offloaded packet, whatever its MTU.
	payload := make([]byte, 8000)
	conn := stream(t, m, lab.Server4)
	_, err := conn.Write(payload)
	check(t, err)
	_, err = io.ReadFull(conn, payload)
	check(t, err)
}
