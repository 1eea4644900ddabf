package dhcp

import (
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/insomniacslk/dhcp/dhcpv4"

	"github.com/netup/netup/internal/core/proto"
)

// onlyRouter makes the link report silence unless the lease has that router, and fails the test if the lease lapses.
func (l *link) onlyRouter(live netip.Addr) {
	l.in.GatewaysSilent = true
	l.observe = func() {
		if l.out.Lease == nil {
			l.Fatalf("no lease at %v", l.elapsed())
		}
		l.in.GatewaysSilent = !slices.Contains(routersOf(l.out.Lease), live)
	}
}

func TestV4SilentRoutersLeadToAnotherServer(t *testing.T) {
	third := otherServer4()
	third.Options = dhcpv4.Options{3: {198, 51, 100, 1}}
	for live, want := range map[string]string{"192.0.2.2": "192.0.2.200", "198.51.100.1": "198.51.100.100"} {
		for _, pace := range []proto.Pace{proto.Eager, proto.Urgent, proto.Relaxed} {
			l := newLink(t, 1, proto.Config{}, NewV4, server4(), rivalServer4(), third)
			l.leaseWithin(2 * ms)
			l.in.Pace = pace
			l.onlyRouter(ip(live))
			l.run(25 * time.Second)
			l.wantAddresses(want)
			if l.out.Listen != 0 {
				t.Errorf("it searches on: %s", l.story())
			}
		}
	}
}

func TestV4SilentRoutersAloneChangeNothing(t *testing.T) {
	sameRouter, refuses := rivalServer4(), rivalServer4()
	sameRouter.Options[3], refuses.Edit = []byte{192, 0, 2, 1}, nakAll
	// The test's link gives every packet to every server, even a unicast.
	notARenewal := func(d *dhcpv4.DHCPv4) bool { return d.ClientIPAddr.IsUnspecified() }
	for name, others := range map[string][]server{
		"one server":                nil,
		"the same router":           {picky{sameRouter, notARenewal}},
		"an offer that is not kept": {picky{refuses, notARenewal}},
	} {
		t.Run(name, func(t *testing.T) {
			l := newLink(t, 1, proto.Config{}, NewV4, append([]server{server4()}, others...)...)
			l.settle()
			l.in.GatewaysSilent = true
			l.keeps("192.0.2.100")
			if l.run(2 * time.Hour); len(l.sent) > 600 {
				t.Errorf("%d packets", len(l.sent))
			}
			l.in.GatewaysSilent = false
			if l.run(3 * time.Second); l.out.Listen != 0 {
				t.Error("it searches on after a router answered")
			}
		})
	}
}

func TestV4BriefSilenceStartsNoSearch(t *testing.T) {
	l := newLink(t, 1, proto.Config{}, NewV4, server4(), rivalServer4())
	l.settle()
	for range 10 {
		for _, l.in.GatewaysSilent = range []bool{true, false} {
			l.run(5 * time.Second)
		}
	}
	l.wantStory("")
}

func TestV4GoesRoundDeadRoutersEverSlower(t *testing.T) {
	l := newLink(t, 1, proto.Config{}, NewV4, server4(), rivalServer4())
	l.settle()
	l.onlyRouter(netip.Addr{})
	l.run(time.Hour)
	if moves := strings.Count(l.story(), "REQUEST"); moves < 30 || moves > 65 {
		t.Errorf("%d moves in an hour", moves)
	}
	l.onlyRouter(ip("192.0.2.1"))
	l.run(70 * time.Second)
	l.wantAddresses("192.0.2.100")
}

func TestV4LeaseWithoutRoutersHasNoneToBeSilent(t *testing.T) {
	l := newLink(t, 1, proto.Config{}, NewV4, otherServer4(), rivalServer4())
	l.settle()
	l.in.GatewaysSilent = true
	l.run(time.Minute)
	l.wantStory("")
}
