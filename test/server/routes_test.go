package server_test

import (
	"fmt"
	"net/netip"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/netup/netup/client"
	"github.com/netup/netup/test/internal/lab"
)

const routed = static + ` address 2001:db8:a::10/64
 route 10.1.0.0/16 via 10.9.0.1 metric 5
 route 10.9.0.0/24
 route 10.2.0.0/16 via 192.0.2.1 src 192.0.2.10 mtu 1400 table 200
 route default via 198.18.0.1 onlink table 200
 route blackhole 10.3.0.0/16 table 200
 route unreachable default metric 4000
 route 2001:db8:1::/48 via 2001:db8:a::1 src 2001:db8:a::10 table 200
 route prohibit 2001:db8:2::/48
 rule from 10.0.0.0/8 table 200
 rule not fwmark 0x1/0xffffffff iif eth7 to 10.4.0.0/16 priority 40000 prohibit
 rule from 2001:db8:1::/48 table 200
`

// routing returns the routes and rules that are not the kernel's own, in order.
func (s *server) routing() string {
	lines := strings.Split(s.Sh(`for f in -4 -6; do ip $f route show table all; ip $f rule; done |
		grep -Ev 'proto kernel|from all lookup (local|main|default)' || true`), "\n")
	for i, line := range lines {
		lines[i] = strings.Join(strings.Fields(line), " ")
	}
	slices.Sort(lines)
	return strings.TrimSpace(strings.Join(lines, "\n"))
}

func (s *server) waitRouting(want string) {
	s.t.Helper()
	s.eventually("this routing:\n"+want, func() bool { return s.routing() == want })
}

const staticRouting = "default via 192.0.2.1 dev eth0 proto static onlink"

const routedRouting = `10.1.0.0/16 via 10.9.0.1 dev eth0 proto static metric 5
10.2.0.0/16 via 192.0.2.1 dev eth0 table 200 proto static src 192.0.2.10 mtu 1400
10.9.0.0/24 dev eth0 proto static scope link
2001:db8:1::/48 via 2001:db8:a::1 dev eth0 table 200 proto static src 2001:db8:a::10 metric 1024 pref medium
32765: from 10.0.0.0/8 lookup 200 proto static
32765: from 2001:db8:1::/48 lookup 200 proto static
40000: not from all to 10.4.0.0/16 fwmark 0x1 iif eth7 [detached] prohibit proto static
blackhole 10.3.0.0/16 table 200 proto static
` + staticRouting + `
default via 198.18.0.1 dev eth0 table 200 proto static onlink
prohibit 2001:db8:2::/48 dev lo proto static metric 1024 pref medium
unreachable default proto static metric 4000`

func TestRoutesAndRulesAreRepaired(t *testing.T) {
	t.Parallel()
	s := online(t, routed)
	s.waitRouting(routedRouting)
	for _, damage := range []string{
		"ip route flush table 200",
		"ip -6 route flush table 200; ip -6 route del 2001:db8:2::/48",
		"ip rule del priority 32765; ip -6 rule del priority 32765",
		"ip route change 10.2.0.0/16 via 192.0.2.1 table 200 proto static",
		"ip address del 2001:db8:a::10/64 dev eth0",
		"ip link set eth0 down",
	} {
		s.Sh(damage)
		s.waitRouting(routedRouting)
	}
	wantText(t, s.daemon.Output(), "rule priority 32765 from 10.0.0.0/8 lookup 200 was removed by something else")
}

func TestRoutesAndRulesFollowTheirLink(t *testing.T) {
	t.Parallel()
	s := online(t, static)
	s.Sh("ip rule add from 10.7.0.0/16 table 200 priority 32765; ip route add blackhole 10.7.0.0/16 table 200")
	others := s.routing()
	wantText(t, s.reload(routed, "--dry-run"), "add rule priority 32765 from 10.0.0.0/8 lookup 200", "add route blackhole 10.3.0.0/16 table 200",
		"add route 10.2.0.0/16 via 192.0.2.1 table 200 src 192.0.2.10 mtu 1400")
	s.waitRouting(others)
	s.reload(routed)
	s.eventually("the last route", func() bool { return strings.Contains(s.routing(), "2001:db8:1::/48 via") })
	all := s.routing()

	s.untouched("eth0", s.crash)
	wantText(t, s.reload(routed, "--dry-run"), "Nothing to change")
	wantText(t, s.reload(static, "--dry-run"), "remove rule priority 32765 from 10.0.0.0/8", "remove route blackhole 10.3.0.0/16")

	s.Configure(routed)
	s.Run("netup", "down", "eth0")
	s.waitRouting(strings.TrimSuffix(others, "\n"+staticRouting))
	s.Run("netup", "up", "eth0")
	s.waitRouting(all)

	s.daemon.Stop()
	s.Configure(static)
	s.start()
	s.waitRouting(others)

	s.reload(routed)
	s.port.Unplug()
	s.waitRouting(strings.TrimSuffix(others, "\n"+staticRouting))
}

func TestARevertTakesRoutesAndRulesBack(t *testing.T) {
	t.Parallel()
	s := online(t, routed)
	s.waitRouting(routedRouting)
	s.reload(static+" rule from 10.8.0.0/16 table 7\n route blackhole 10.8.0.0/16\n", "--revert-after", "1s")
	s.WaitStatus("the revert", func(status client.Status) bool { return status.RevertAt == 0 })
	s.waitRouting(routedRouting)
	s.reload(static)
	s.waitRouting(staticRouting)
}

func TestAnEditOfARoutesDetailsTakesEffect(t *testing.T) {
	t.Parallel()
	file := func(details string) string {
		four, six, _ := strings.Cut(details, "|")
		return static + " address 192.0.2.11/24\n address 2001:db8:a::10/64\n address 2001:db8:a::11/64\n" +
			" route 10.1.0.0/16 via 192.0.2.1 " + four + "\n route 2001:db8:1::/48 via 2001:db8:a::1 " + six + "\n"
	}
	s := online(t, file(""))
	for _, c := range []struct{ details, four, six string }{
		{"src 192.0.2.10|src 2001:db8:a::10", " src 192.0.2.10", "src 2001:db8:a::10 metric 1024"},
		{"src 192.0.2.11|src 2001:db8:a::11", " src 192.0.2.11", "src 2001:db8:a::11 metric 1024"},
		{"mtu 1300|mtu 1300", " mtu 1300", "metric 1024 mtu 1300"},
		{"onlink|", " onlink", "metric 1024"},
		{"", "", "metric 1024"},
	} {
		s.reload(file(c.details))
		s.waitRouting(fmt.Sprintf("10.1.0.0/16 via 192.0.2.1 dev eth0 proto static%s\n"+
			"2001:db8:1::/48 via 2001:db8:a::1 dev eth0 proto static %s pref medium\n%s", c.four, c.six, staticRouting))
	}
}

func TestTwoStanzasShareARule(t *testing.T) {
	t.Parallel()
	const shared = " rule to 10.0.0.0/8 priority 100 table 200\n"
	there := "100: from all to 10.0.0.0/8 lookup 200 proto static\n" + staticRouting
	s := online(t, static+shared+spare)
	if plan := s.reload(static + spare + shared); strings.Contains(plan, "rule") {
		t.Errorf("a rule that moves to another stanza should stay in place:\n%s", plan)
	}
	s.reload(static + shared + spare + shared)
	s.Run("netup", "down", "br9")
	s.waitRouting(there)
	s.reload(static + spare + shared)
	s.waitRouting(staticRouting)
}

func TestARouteWaitsForItsNextHopAndItsSource(t *testing.T) {
	t.Parallel()
	s := newServer(t, leased+" route 10.1.0.0/16 via 192.0.2.1\n route 10.2.0.0/16 via 192.0.2.1 src 198.18.0.9\n")
	s.port.Block()
	s.daemon = s.StartNetup()
	s.WaitStatus("a note on the route", func(status client.Status) bool {
		return strings.Contains(fmt.Sprint(status.Links["eth0"].Notes), "route 10.1.0.0/16 via 192.0.2.1 waits for a subnet")
	})
	s.port.Open()
	s.daemon.WaitOnline()
	wantText(t, s.routing(), "10.1.0.0/16 via 192.0.2.1 dev eth0 proto static\n")
	for range 2 {
		s.Sh("ip address add 198.18.0.9/32 dev lo")
		s.eventually("the route from lo's address", func() bool { return strings.Contains(s.routing(), "src 198.18.0.9") })
		s.Sh("ip address del 198.18.0.9/32 dev lo")
		s.WaitStatus("a note on the source", func(status client.Status) bool {
			return strings.Contains(fmt.Sprint(status.Links["eth0"].Notes), "waits for a link to have 198.18.0.9")
		})
	}
	if log := s.daemon.Output(); strings.Contains(log, "cannot") {
		t.Errorf("no change should have failed:\n%s", log)
	}
}

func TestANewAddressIsTheSourceBesideAFloatingOne(t *testing.T) {
	t.Parallel()
	const file = static + " route 10.9.0.0/24\n"
	s := online(t, file)
	before := s.routing()
	s.Sh("ip address add 192.0.2.50/24 dev eth0")
	for _, line := range s.changes(func() { s.reload(strings.Replace(file, ".10/", ".11/", 1)) }) {
		if strings.HasPrefix(line, "Deleted") && strings.Contains(line, "inet 192.0.2.50") {
			t.Errorf("keepalived would fail over at: %s", line)
		}
	}
	sendsFromItsOwn := func() {
		t.Helper()
		for _, to := range []string{lab.Server4.Addr().String(), "192.0.2.1", "192.0.2.200", "10.9.0.1"} {
			wantText(t, s.Run("ip", "route", "get", to), "src 192.0.2.11 ")
		}
	}
	sendsFromItsOwn()
	s.untouched("eth0", s.crash)
	sendsFromItsOwn()
	s.Sh("ip address del 192.0.2.50/24 dev eth0")
	s.waitRouting(before)
	sendsFromItsOwn()
}

func TestEqualRulesAndRoutesKeepTheFilesOrder(t *testing.T) {
	t.Parallel()
	const (
		first  = " rule pref 10 from 192.0.2.10 table main\n route 10.1.0.0/16 via 192.0.2.1\n"
		second = " rule pref 10 from 192.0.2.10 prohibit\n route 10.1.0.0/16 via 192.0.2.2\n"
		third  = spare + " rule pref 10 from 192.0.2.10 blackhole\n"
		inFile = `lookup main.*prohibit.*blackhole.*via 192.0.2.1 .*via 192.0.2.2 `
	)
	s := newServer(t, static+first+second+third)
	// A route through a silent gateway would rank last, wherever it stood.
	s.network.AddAddress(lab.Bridge, netip.MustParsePrefix("192.0.2.2/24"))
	s.start()
	want := func(order string) {
		t.Helper()
		s.eventually(order, func() bool {
			return regexp.MustCompile("(?s)" + order).MatchString(s.Sh("ip rule show pref 10; ip route show 10.1.0.0/16"))
		})
	}
	want(inFile)
	s.reload(static + second + third)
	s.reload(static + first + second + third)
	want(inFile)
	s.Sh("ip rule del pref 10 table main; ip route del 10.1.0.0/16 via 192.0.2.1")
	want(inFile)
	s.reload(static+second+third, "--revert-after", "1s")
	want(inFile)
	s.crash()
	wantText(t, s.reload(static+first+second+third, "--dry-run"), "Nothing to change")
	s.reload(static + second + first + third)
	want(`prohibit.*lookup main.*blackhole.*via 192.0.2.2 .*via 192.0.2.1 `)
	lab.Never(t, 2*time.Second, "a fight over the order", func() bool { return strings.Contains(s.Netup("status").Stdout, "waits to add") })
}

func TestStatusNotesAShadowedRoute(t *testing.T) {
	t.Parallel()
	s := online(t, static)
	s.Sh("ip route add 172.19.0.0/16 via 192.0.2.5")
	s.reload(static + " route 172.19.0.0/16 via 192.0.2.6\n route 192.0.2.0/24 via 192.0.2.6\n")
	noted := func(status client.Status, to string) bool {
		return strings.Contains(fmt.Sprint(status.Links["eth0"].Notes), "route "+to+" via 192.0.2.6 is not used")
	}
	s.WaitStatus("both notes", func(status client.Status) bool {
		return noted(status, "172.19.0.0/16") && noted(status, "192.0.2.0/24")
	})
	s.Sh("ip route del 172.19.0.0/16 via 192.0.2.5")
	s.WaitStatus("the end of a note", func(status client.Status) bool { return !noted(status, "172.19.0.0/16") })
}
