package sim

import (
	"fmt"
	"net/netip"
	"testing"
	"time"

	"github.com/netup/netup/internal/core/model"
)

var (
	static6     = IP{V6: Static, Host: 10, Gateway: true}
	slaac       = IP{V6: Auto}
	advertising = Segment{Router: SLAAC}
)

// uplinks are the three kinds of gateway.
var uplinks = map[string]struct {
	ip      IP
	segment Segment
	family  model.Family
}{
	"static":      {static, Segment{}, model.IPv4},
	"leased":      {leased, served, model.IPv4},
	"static IPv6": {static6, Segment{}, model.IPv6},
	"advertised":  {slaac, advertising, model.IPv6},
}

// leavesBy reports whether packets get through, all by that link.
func (t trial) leavesBy(name string, to netip.Addr) bool {
	for _, hop := range t.kernel.paths(to).Hops {
		if t.nameOf(hop.Index) != name {
			return false
		}
	}
	return t.kernel.getsThrough(to)
}

func (t trial) within(limit time.Duration, what string, holds func() bool) {
	t.Helper()
	t.until(what, 0, t.elapsed()+limit, holds)
}

func TestTrafficLeavesADeadGatewayAndReturns(t *testing.T) {
	for name, c := range uplinks {
		t.Run(name, func(t *testing.T) {
			tr := newTrial(t, FileOf(on(0, "eth0", c.ip), on(1, "eth1", c.ip)), port{Segment: c.segment}, port{Segment: c.segment})
			to := farHosts[c.family]
			tr.advance(10*minute, nil)
			for round := range 12 {
				tr.act(Action{Verb: KillGateway})
				tr.within(failoverLimit, fmt.Sprint("failover ", round), func() bool { return tr.leavesBy("eth1", to) })
				tr.advance(20*second, nil)
				tr.act(Action{Verb: ReviveGateway})
				if tr.advance(second, nil); !tr.leavesBy("eth1", to) {
					t.Fatalf("traffic returns before the gateway is steady: %s", tr.describePaths())
				}
				tr.within(10*minute, "the return", func() bool { return tr.leavesBy("eth0", to) })
			}
		})
	}
}

func TestConfirmedTrafficStays(t *testing.T) {
	tr := newTrial(t, FileOf(on(0, "eth0", static), on(1, "eth1", static)), port{}, port{})
	tr.advance(minute, nil)
	tr.fabric[0].segments[0].Loss = 1 // netup's requests are lost, but the connections go on.
	for range 200 {
		tr.act(Action{Verb: Fetch})
		if tr.advance(300*ms, nil); !tr.leavesBy("eth0", farHosts[model.IPv4]) {
			t.Fatalf("at %v: %s", tr.elapsed(), tr.describePaths())
		}
	}
}

func TestOneWayOutIsAskedAgainOnlyWithCause(t *testing.T) {
	for name, c := range uplinks {
		for _, cause := range []Verb{Wait, Fetch} {
			t.Run(name+", "+string(cause), func(t *testing.T) {
				tr := newTrial(t, FileOf(on(0, "eth0", c.ip)), port{Segment: c.segment})
				tr.onlineBetween(0, atOnce)
				tr.stayIdle()
				tr.act(Action{Verb: KillGateway})
				tr.advance(minute, nil)
				tr.act(Action{Verb: cause})
				tr.within(delayTime+probeTime+noticeLimit, "offline", func() bool { return !tr.daemon.online })
				tr.act(Action{Verb: ReviveGateway})
				tr.within(promptSlack, "online", func() bool { return tr.daemon.online })
			})
		}
	}
}

var multipath = with(FileOf(on(0, "eth0", IP{V4: Static, Host: 10}), on(1, "eth1", IP{V4: Static, Host: 10})), "up sleep 1\nup route 0.0.0.0/0 via 198.18.0.1 via 198.18.10.1")

func TestOneDeadNextHopSpoilsAMultipathRoute(t *testing.T) {
	tr := newTrial(t, multipath, port{}, port{})
	tr.advance(minute, nil)
	tr.act(Action{Verb: KillGateway, Which: 1})
	tr.advance(minute, nil)
	tr.act(Action{Verb: Wait})
	tr.within(minute, "offline", func() bool { return !tr.daemon.online })
}

func TestTheKernelsChoiceCounts(t *testing.T) {
	plain := FileOf(on(0, "eth0", IP{V4: Static, Host: 10}))
	otherTable := FileOf(on(0, "eth0", IP{V4: Static, Host: 10, Routing: InOtherTable}))
	checkSignals(t, map[string]signal{
		"a deaf router beside one that works": {ports: []port{{Segment: Segment{Router: SLAAC, Deaf: true}}, {Segment: advertising}}, late: promptSlack},
		"a deaf router on the same link":      {ports: []port{{Segment: Segment{Router: SLAAC, Deaf: true, Second: true}}}, late: promptSlack},
		"a lease's second router":             {ports: []port{{Segment: Segment{DHCP: WithRouter, Dead: true, Second: true}}}, late: promptSlack},
		"a hook's route in another table":     {config: otherTable, ports: []port{{blocked: 9 * second}}, at: 9 * second, late: 200 * ms},
		"each next hop of a multipath route":  {config: multipath, ports: []port{{}, {blocked: 9 * second}}, at: 9 * second, late: 200 * ms},
		"a permanent neighbour":               {config: with(plain, "gateway 198.18.0.1\nup neighbour 198.18.0.1"), ports: []port{{Segment: Segment{NoARP: true}}}},
	})
}

func TestARouteThatWentIsAnOutage(t *testing.T) {
	for name, spoil := range map[string]string{
		"its link has no carrier":     "eth1 cut",
		"a rule leads to a blackhole": "eth1 route 0.0.0.0/0 table 7 type blackhole; eth1 rule 9 table 7",
		"longer prefixes":             "eth1 route 0.0.0.0/1 type unreachable; eth1 route 128.0.0.0/1 type unreachable",
	} {
		t.Run(name, func(t *testing.T) {
			tr := newTrial(t, FileOf(on(0, "eth0", IP{V4: Static, Host: 10}), on(1, "eth1", static)), port{}, port{})
			tr.advance(5*minute, nil)
			tr.script(spoil)
			tr.within(atOnce, "offline", func() bool { return !tr.daemon.online })
			tr.onlineBetween(never, never)
		})
	}
}

func TestAnOutageOutlastsARestart(t *testing.T) {
	tr := newTrial(t, with(FileOf(on(0, "eth0", IP{V4: Static, Host: 10})), "up gateway 198.18.0.1"), port{})
	tr.onlineBetween(0, atOnce)
	k := tr.kernel
	k.delRoute(k.defaults(model.IPv4, nil)[0])
	tr.act(Action{Verb: Restart})
	tr.advance(second, nil)
	tr.onlineBetween(never, never)
}

func TestAGatewayIsFollowedWhileTheMachineWaits(t *testing.T) {
	tr := newTrial(t, FileOf(on(0, "eth0", static), on(1, "eth1", static)), port{}, port{NIC: NIC{Uncabled: true}})
	tr.advance(5*second, nil)
	tr.act(Action{Verb: KillGateway})
	tr.within(failoverLimit, "the loss to show", func() bool { return !tr.status().Links["eth0"].Gateways[0].Answered })
}

func TestARestartWaitsForARunningHooksRoute(t *testing.T) {
	tr := newTrial(t, with(FileOf(on(0, "eth0", IP{V4: Static, Host: 10})), "up sleep 8\nup gateway 198.18.0.1"), port{})
	tr.advance(2*second, nil)
	tr.act(Action{Verb: Restart})
	tr.onlineBetween(8*second, 8*second+promptSlack)
}

func TestASharedSubnetIsReachedByTheSecondNIC(t *testing.T) {
	tr := newTrial(t, FileOf(on(0, "eth0", static), on(0, "eth1", IP{V4: Static, Host: 11, Gateway: true})), port{}, port{})
	tr.nics[1].to = tr.fabric[0]
	server := Segment{}.Host4(dnsHost).Addr()
	tr.advance(minute, nil)
	for i, other := range []string{"eth1", "eth0"} {
		tr.act(Action{Verb: CableOut, Which: i})
		tr.within(failoverLimit, "the move", func() bool { return tr.leavesBy(other, server) && tr.leavesBy(other, farHosts[model.IPv4]) })
		tr.act(Action{Verb: CableIn, Which: i})
		tr.advance(minute, nil)
	}
}

func TestLossIsNoReasonToMove(t *testing.T) { testLossIsNoReasonToMove(t, 3*time.Hour) }

// testLossIsNoReasonToMove loses a tenth of the frames each way, to and from both gateways.
func testLossIsNoReasonToMove(t *testing.T, length time.Duration) {
	for name, c := range uplinks {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c.segment.Loss = 0.1
			tr := newTrial(t, FileOf(on(0, "eth0", c.ip), on(1, "eth1", c.ip)), port{Segment: c.segment}, port{Segment: c.segment})
			tr.advance(2*advertInterval, nil)
			to := farHosts[c.family]
			path, changes := tr.describePath(to), tr.kernel.changes
			if !tr.daemon.online || !tr.kernel.getsThrough(to) {
				t.Fatalf("not online: %s", path)
			}
			tr.trace = nil // It would grow with each packet.
			tr.advance(length, func() bool {
				moved := changes != tr.kernel.changes && tr.describePath(to) != path
				if changes = tr.kernel.changes; moved || !tr.daemon.online {
					t.Errorf("at %v online is %t, and packets go %s", tr.elapsed(), tr.daemon.online, tr.describePath(to))
				}
				return t.Failed()
			})
			// A netup that never asks would never move either.
			tr.act(Action{Verb: KillGateway})
			tr.within(failoverLimit, "a failover", func() bool { return tr.leavesBy("eth1", to) })
		})
	}
}

func TestNoGraceIsSatOutOnTheWayBackFromAnOutage(t *testing.T) {
	for _, verb := range []Verb{Restart, Reload} {
		t.Run(string(verb), func(t *testing.T) {
			tr := newTrial(t, FileOf(on(0, "eth0", static), on(1, "eth1", static)), port{}, port{})
			tr.advance(minute, nil)
			tr.act(Action{Verb: CableOut, Which: 0})
			tr.act(Action{Verb: CableOut, Which: 1})
			tr.advance(2*second, nil)
			tr.act(Action{Verb: verb})
			tr.advance(second, nil)
			tr.act(Action{Verb: CableIn, Which: 1})
			tr.within(promptSlack, "online", func() bool { return tr.daemon.online })
		})
	}
}
