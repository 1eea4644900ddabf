package netns_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/netup/netup/client"
	"github.com/netup/netup/test/internal/lab"
)

// Each prepares a real server whose leases want renewal every few seconds, and
// returns a function that starts it.
var realServers = map[string]func(*testing.T, *lab.Network) func() *lab.Process{
	"dnsmasq": func(_ *testing.T, network *lab.Network) func() *lab.Process {
		return func() *lab.Process {
			return network.Dnsmasq("--dhcp-option=option:T1,3", "--dhcp-option=option:T2,6")
		}
	},
	"kea": func(_ *testing.T, network *lab.Network) func() *lab.Process {
		return func() *lab.Process {
			return network.Kea4(`"valid-lifetime": 600, "renew-timer": 3, "rebind-timer": 6,
				"subnet4": [{"subnet": "192.0.2.0/24", "pools": [{"pool": "192.0.2.100-192.0.2.200"}], "option-data": [
					{"name": "routers", "data": "192.0.2.1"}, {"name": "domain-name-servers", "data": "203.0.113.53"}]}]`)
		}
	},
	"dhcpd behind a relay": func(t *testing.T, network *lab.Network) func() *lab.Process {
		far := lab.NewHost(t, "dhcpd")
		uplink := network.Plug(far, "eth0", lab.Blocked)
		far.Sh("ip address add 198.51.100.2/24 dev eth0; ip link set eth0 up; ip route add default via 198.51.100.1")
		network.AddAddress(uplink.Name, lab.SubnetB.Gateway4)
		// The ISC programs drop packets whose checksum was left to the NIC.
		network.Sh("ethtool -K br0 tx off; ethtool -K " + uplink.Name + " tx off")
		far.Sh("ethtool -K eth0 tx off")
		network.Relay(uplink.Name, "198.51.100.2")
		return func() *lab.Process {
			return far.Dhcpd("eth0", `authoritative; default-lease-time 600;
				option dhcp-renewal-time 3; option dhcp-rebinding-time 6;
				subnet 198.51.100.0 netmask 255.255.255.0 {}
				subnet 192.0.2.0 netmask 255.255.255.0 {
					range 192.0.2.100 192.0.2.200;
					option routers 192.0.2.1; option domain-name-servers 203.0.113.53;
				}`)
		}
	},
}

func waitRenewal(m *lab.Machine, lease func(client.Link) *client.Lease) {
	since := m.Status().Now
	m.WaitStatus("a renewal", func(s client.Status) bool {
		l := lease(s.Links["eth0"])
		return l != nil && l.Acquired > since
	})
}

func lease4(link client.Link) *client.Lease { return link.Lease }
func lease6(link client.Link) *client.Lease { return link.Lease6 }

func TestConnectionSurvivesALeasesLife(t *testing.T) {
	for name, prepare := range realServers {
		t.Run(name, func(t *testing.T) {
			network, m := start(t)
			startServer := prepare(t, network)
			server := startServer()
			port := network.Plug(m, "eth0")
			fetches(m, lab.Server4)
			m.StartNetup().WaitOnline()
			conn, verify := stream(t, m, lab.Server4), watchRemovals(t, m)

			waitRenewal(m, lease4)
			waitRenewal(m, lease4)
			check(t, lab.Echo(conn))

			server.Stop()
			startServer()
			waitRenewal(m, lease4)
			check(t, lab.Echo(conn))

			port.SetCarrier(false)
			waitOnline(m, false)
			port.SetCarrier(true)
			waitOnline(m, true)
			check(t, lab.Echo(conn))
			verify()
		})
	}
}

func TestUnicastAndBroadcastAnswers(t *testing.T) {
	for _, unicast := range []bool{true, false} {
		t.Run(fmt.Sprint("unicast=", unicast), func(t *testing.T) {
			network, m := start(t)
			serve(t, network, func(s *script) { s.unicast = unicast })
			network.Plug(m, "eth0")
			m.Sysctl("net/ipv4/conf/all/rp_filter", "1")
			fetches(m, lab.Server4)
			m.StartNetup().WaitOnline()
		})
	}
}

// Such a server answers a request only after many more have been sent.
func TestServerThatPingsFirst(t *testing.T) {
	network, m := start(t)
	network.Dhcpd(lab.Bridge, `ping-check true; ping-timeout 3;
		subnet 192.0.2.0 netmask 255.255.255.0 { range 192.0.2.100 192.0.2.200; option routers 192.0.2.1; }`)
	network.Plug(m, "eth0")
	netup := m.StartNetup()
	if took := netup.WaitOnline().Sub(netup.Started); took < 2*time.Second {
		t.Errorf("the server answered after %v, so it did not ping", took)
	}
}

func TestTwoServersOnOneNetwork(t *testing.T) {
	network, m := start(t)
	network.Dnsmasq()
	second := lab.NewHost(t, "second server")
	network.Plug(second, "eth0")
	second.Sh("ip address add 192.0.2.2/24 dev eth0; ip link set eth0 up")
	second.Dhcpd("eth0", `authoritative; ping-check false;
		subnet 192.0.2.0 netmask 255.255.255.0 { range 192.0.2.20 192.0.2.30; option routers 192.0.2.1; }`)
	network.Plug(m, "eth0")
	m.StartNetup().WaitOnline()
	if got := m.Addresses("eth0"); len(got) != 1 {
		t.Errorf("eth0 has %v", got)
	}
}
