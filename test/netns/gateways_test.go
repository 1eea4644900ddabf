package netns_test

import (
	"encoding/binary"
	"fmt"
	"net/netip"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/netup/netup/test/internal/lab"
)

const (
	// secondUplink goes with staticConfig, which is declared first and so preferred.
	secondUplink = "auto eth1\niface eth1 inet static\n address 198.51.100.10/24\n gateway 198.51.100.1\n"
	// addressOnly leaves the routes to a hook.
	addressOnly = "auto eth0\niface eth0 inet static\n address 192.0.2.10/24\n"
	slaacConfig = "auto eth0\niface eth0 inet6 auto\n"

	secondUplink6 = "auto eth1\niface eth1 inet6 static\n address 2001:db8:b::10/64\n gateway 2001:db8:b::1\n"
	twoLeases     = dhcpConfig + "auto eth1\niface eth1 inet dhcp\n"
	twoRouters    = slaacConfig + "auto eth1\niface eth1 inet6 auto\n"

	// advertiseOften is for radvd, which otherwise leaves at least 3 s between advertisements.
	advertiseOften = "AdvIntervalOpt on; MinRtrAdvInterval 0.3; MaxRtrAdvInterval 0.5; MinDelayBetweenRAs 0.3;"
	// preferredRouter makes the kernel's choice between two routers the same in every run.
	preferredRouter = "AdvDefaultPreference high;"
	prefixA         = "prefix 2001:db8:a::/64 {};"
)

// plugSecondRouter gives SubnetA another gateway, 192.0.2.2, with a MAC and
// servers of its own. Blocking the port kills that gateway alone.
func plugSecondRouter(t testing.TB, network *lab.Network, options ...lab.PortOption) (*lab.Network, *lab.Port) {
	t.Helper()
	router := lab.NewNetwork(t, lab.Subnet{
		Gateway4: netip.MustParsePrefix("192.0.2.2/24"),
		Gateway6: netip.MustParsePrefix("2001:db8:a::2/64"),
	})
	port := network.Plug(router, "uplink", options...)
	router.Run("ip", "link", "set", "uplink", "up", "master", lab.Bridge)
	return router, port
}

// probeOverIPv6 makes READY=1 promise a connection to the IPv6 server.
func probeOverIPv6(m *lab.Machine) { m.Probe = func() error { return m.Connect(lab.Server6) } }

// kernelRoute says which way the kernel would send a packet, and sends none.
func kernelRoute(m *lab.Machine, target netip.AddrPort) string {
	routes, err := m.Netlink.RouteGet(target.Addr().AsSlice())
	if err != nil {
		return err.Error()
	}
	link, err := m.Netlink.LinkByIndex(routes[0].LinkIndex)
	if err != nil {
		return err.Error()
	}
	return fmt.Sprintf("via %v dev %s", routes[0].Gw, link.Attrs().Name)
}

// waitKernelRoute waits until the kernel's way to target has a part such as "dev eth1".
func waitKernelRoute(t testing.TB, m *lab.Machine, target netip.AddrPort, part string) {
	t.Helper()
	lab.Eventually(t, fmt.Sprintf("a route to %v with %q", target.Addr(), part), func() bool {
		return strings.Contains(kernelRoute(m, target), part)
	})
}

// arpRequests matches every ARP request, as an nft expression.
const arpRequests = "arp operation request"

// dropAtGateway drops the frames for the gateway that match an nft expression.
// What the gateway itself sends still leaves.
func dropAtGateway(network *lab.Network, match string) {
	network.Run("nft", "table bridge gateway { chain in { type filter hook input priority 0; "+match+" counter drop; }; }")
}

func stopDropping(network *lab.Network) { network.Run("nft", "delete table bridge gateway") }

func droppedAtGateway(t *testing.T, network *lab.Network) int {
	t.Helper()
	counter := regexp.MustCompile(`packets (\d+)`).FindStringSubmatch(network.Run("nft", "list table bridge gateway"))
	packets, err := strconv.Atoi(counter[1])
	check(t, err)
	return packets
}

// hurryNeighbours lets the kernel find a dead neighbour on eth0 in about 3 s instead of 50.
func hurryNeighbours(m *lab.Machine) {
	for _, family := range []string{"ipv4", "ipv6"} {
		m.Sysctl("net/"+family+"/neigh/eth0/base_reachable_time_ms", "1000")
		m.Sysctl("net/"+family+"/neigh/eth0/delay_first_probe_time", "1")
		m.Sysctl("net/"+family+"/neigh/eth0/retrans_time_ms", "300")
	}
}

// The offsets in an ARP frame.
const arpOperation, arpTargetAddress = 20, 38

// asksFor matches the ARP requests for a network's gateway.
func asksFor(network *lab.Network) func(frame) bool {
	return func(f frame) bool {
		const request = 1
		return f.isARP() && binary.BigEndian.Uint16(f.data[arpOperation:]) == request &&
			netip.AddrFrom4([4]byte(f.data[arpTargetAddress:])) == network.Gateway4.Addr()
	}
}

// waitSilence waits until the NIC has sent nothing for period.
func (c *capture) waitSilence(t *testing.T, period time.Duration) {
	t.Helper()
	began := time.Now()
	lab.Eventually(t, fmt.Sprint(period, " without a frame"), func() bool {
		return time.Since(began) > period && len(c.matching(func(f frame) bool { return time.Since(f.at) < period })) == 0
	})
}
