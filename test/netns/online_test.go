package netns_test

import (
	"strings"
	"testing"
	"time"

	"github.com/netup/netup/client"
	"github.com/netup/netup/test/internal/lab"
)

func TestOneServedNICAmongFour(t *testing.T) {
	network, m := start(t)
	network.Dnsmasq()
	network.Plug(m, "eth0", lab.NoCarrier)
	network.Plug(m, "eth1", lab.NoCarrier)
	lab.NewNetwork(t, lab.SubnetB).Plug(m, "eth2")
	network.Plug(m, "eth3")
	fetches(m, lab.Server4)
	m.StartNetup().WaitOnline()

	status := m.Status()
	if !status.Online || status.Degraded || status.Links["eth3"].State != client.StateUsable {
		t.Errorf("status: %+v", status)
	}
	// The shortest grace that a spare NIC could be given is 20 s.
	if took := status.OnlineAt - status.Started; took > 15 {
		t.Errorf("online took %.1f s, so it waited for another NIC", took)
	}
	for _, name := range []string{"eth0", "eth1", "eth2"} {
		if link := status.Links[name]; link.State != client.StateWaiting || link.Required || len(link.Reasons) == 0 {
			t.Errorf("%s: %+v", name, link)
		}
	}
}

func TestStaticAddressBehindABlockedPort(t *testing.T) {
	t.Parallel()
	// The port opens just after a probe was lost, which is the worst moment.
	// So a quick attempt cannot be luck, while a slow one can be load.
	attempt := func() time.Duration {
		network, m := lab.NewNetwork(t, lab.SubnetA), lab.NewMachine(t)
		port := network.Plug(m, "eth0", lab.Blocked)
		wire := startCapture(t, network, port)
		m.Configure(staticConfig)
		netup := m.StartNetup()
		waitAddresses(t, m, "192.0.2.10/24")
		netup.StaysOffline(5 * time.Second)
		if waitReason(m, "eth0", "192.0.2.1").Online {
			t.Error("status says online")
		}
		wire.waitFor(t, len(wire.matching(frame.isARP))+1, "another probe", frame.isARP)
		port.Open()
		opened := time.Now()
		return netup.WaitOnline().Sub(opened)
	}
	var took []time.Duration
	for range 3 {
		if took = append(took, attempt()); took[len(took)-1] < time.Second {
			return
		}
	}
	t.Errorf("online came %v after the port opened", took)
}

func TestDHCPBehindABlockedPort(t *testing.T) {
	network, m := start(t)
	network.Dnsmasq()
	port := network.Plug(m, "eth0", lab.Blocked)
	netup := m.StartNetup()
	netup.StaysOffline(3 * time.Second)
	waitReason(m, "eth0", "forwarding")
	port.Open()
	netup.WaitOnline()
}

func TestLeaseWithoutRouterOnAnUnnamedNIC(t *testing.T) {
	network, m := start(t)
	network.Dnsmasq()
	management := lab.NewNetwork(t, lab.SubnetB)
	management.Dnsmasq("--dhcp-option=option:router")
	management.Plug(m, "eth0")
	netup := m.StartNetup()
	m.WaitStatus("the lease", func(s client.Status) bool { return s.Links["eth0"].Lease != nil })
	netup.StaysOffline(15 * time.Second)
	if status := m.Status(); status.Online || len(status.Reasons) == 0 {
		t.Errorf("status: %+v", status)
	}
	network.Plug(m, "eth1")
	netup.WaitOnline()
}

func TestLeaseWithoutRouterOnANamedNIC(t *testing.T) {
	network, m := start(t)
	network.Dnsmasq("--dhcp-option=option:router")
	network.Plug(m, "eth0")
	m.Configure(dhcpConfig)
	m.Probe = func() error { return m.Connect(neighbour) }
	network.Listen(neighbour.String())
	m.StartNetup().WaitOnline()
}

func TestGatewayThatAnswersRanksFirst(t *testing.T) {
	network, m := start(t)
	broken := lab.NewNetwork(t, lab.SubnetB)
	broken.Dnsmasq("--dhcp-option=option:router,198.51.100.2")
	broken.Plug(m, "eth0")
	netup := m.StartNetup()
	m.WaitStatus("the lease", func(s client.Status) bool { return s.Links["eth0"].Lease != nil })
	netup.StaysOffline(time.Second)
	network.Dnsmasq()
	network.Plug(m, "eth1")
	netup.WaitOnline()
}

func TestLateLeaseDoesNotTakeTheDefaultRoute(t *testing.T) {
	network, m := start(t)
	network.Dnsmasq()
	network.Plug(m, "eth1")
	m.StartNetup().WaitOnline()
	conn := stream(t, m, lab.Server4)

	other := lab.NewNetwork(t, lab.SubnetB)
	other.Dnsmasq()
	other.Plug(m, "eth0")
	wantCode(t, m.Netup("wait", "--link", "eth0"), 0)
	wantText(t, "the route", m.Run("ip", "route", "get", lab.Server4.Addr().String()), "dev eth1")
	check(t, lab.Echo(conn))
}

func TestDefaultRouteMovesWhenCarrierGoes(t *testing.T) {
	network, m := start(t)
	other := lab.NewNetwork(t, lab.SubnetB)
	network.Dnsmasq()
	other.Dnsmasq()
	first := network.Plug(m, "eth0")
	m.StartNetup().WaitOnline()
	other.Plug(m, "eth1")
	wantCode(t, m.Netup("wait", "--link", "eth1"), 0)

	first.SetCarrier(false)
	m.WaitStatus("online without eth0", func(s client.Status) bool { return s.Online && !s.Links["eth0"].Carrier })
	check(t, m.Connect(lab.Server4))
}

func TestEveryRequiredLinkIsAwaited(t *testing.T) {
	network, m := start(t)
	network.Plug(m, "eth0")
	other := lab.NewNetwork(t, lab.SubnetB)
	port := other.Plug(m, "eth1", lab.NoCarrier)
	m.Configure(staticConfig + "auto eth1\niface eth1 inet static\n address 198.51.100.10/24\n")
	netup := m.StartNetup()
	wantCode(t, m.Netup("wait", "--link", "eth0"), 0)
	netup.StaysOffline(2 * time.Second)
	if reasons := m.Status().Reasons; len(reasons) == 0 || reasons[len(reasons)-1].Link != "eth1" {
		t.Errorf("the cause is not eth1: %+v", reasons)
	}
	port.SetCarrier(true)
	netup.WaitOnline()
	if m.Status().Degraded {
		t.Error("degraded, with nothing missing")
	}
}

func TestUncabledRequiredLinkEndsAsDegraded(t *testing.T) {
	network, m := start(t)
	network.Plug(m, "eth0")
	network.Plug(m, "eth1", lab.NoCarrier)
	m.Configure(staticConfig + "auto eth1\niface eth1 inet dhcp\n")
	netup := m.StartNetup()
	if waited := netup.WaitOnline().Sub(netup.Started); waited < 30*time.Second {
		t.Errorf("the grace for carrier lasted %v", waited)
	}
	if status := m.Status(); !status.Online || !status.Degraded {
		t.Errorf("status: %+v", status)
	}
	wantText(t, "the status", m.Netup("status").Stdout, "degraded", "eth1", "carrier")
}

func TestHotplugLinkIsNotAwaited(t *testing.T) {
	network, m := start(t)
	network.Plug(m, "eth0")
	m.Configure(staticConfig + "allow-hotplug eth1\niface eth1 inet dhcp\n")
	m.StartNetup().WaitOnline()
	if m.Status().Degraded {
		t.Error("degraded by a link that is not required")
	}
}

func TestDefaultRouteFromAHookIsProven(t *testing.T) {
	network, m := start(t)
	port := network.Plug(m, "eth0", lab.Blocked)
	m.Configure(strings.Replace(staticConfig, "gateway", "up sleep 1; ip route add default via", 1))
	netup := m.StartNetup()
	lab.Eventually(t, "the hook's route", func() bool { return strings.Contains(m.Routes(), "default via") })
	netup.StaysOffline(time.Second)
	port.Open()
	netup.WaitOnline()
}

func TestBridgeOverALateNIC(t *testing.T) {
	network, m := start(t)
	network.Dnsmasq()
	m.Configure("auto br0\niface br0 inet dhcp\n bridge-ports eth0\n")
	netup := m.StartNetup()
	m.WaitStatus("a chain from br0 to eth0", func(s client.Status) bool {
		reasons := s.Links["br0"].Reasons
		return len(reasons) > 1 && reasons[len(reasons)-1].Link == "eth0"
	})
	network.Plug(m, "eth0")
	netup.WaitOnline()
}

// Linux answers ARP for each of its addresses on every NIC, which is no reason to decline a lease.
func TestTwoNICsOnOneNetwork(t *testing.T) {
	network, m := start(t)
	server := network.Dnsmasq()
	network.Plug(m, "eth0")
	network.Plug(m, "eth1")
	m.StartNetup("--cmdline", "ip=eth0:dhcp ip=eth1:dhcp").WaitOnline()
	lab.Never(t, 4*time.Second, "a decline", func() bool { return strings.Contains(server.Output(), "DECLINE") })
	check(t, m.Connect(lab.Server4))
}
