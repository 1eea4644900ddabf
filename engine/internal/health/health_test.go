package health_test

import (
	"net/netip"
	"testing"
	"time"

	"github.com/netup/netup/engine/internal/health"
	"github.com/netup/netup/engine/internal/part"
	"github.com/netup/netup/engine/internal/parttest"
	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/wire"
)

var (
	gateway = netip.MustParseAddr("192.0.2.1")
	answer  = wire.ARP{Reply: true, Unicast: true, SenderIP: gateway, SenderMAC: parttest.MAC(1)}
)

// link is a link with one next hop, on a clock that the test moves.
type link struct {
	health.Probes
	health.Facts
	answers bool
	// held is set while the port's packet rate keeps the requests from leaving.
	held bool
}

func silent() *link {
	return &link{Facts: health.Facts{
		Now: parttest.Now, Link: parttest.Link(parttest.NIC(2, "eth0"), "192.0.2.5/24"), Targets: []health.Target{{Addr: gateway}},
	}}
}

func alive(interval time.Duration) *link {
	l := silent()
	l.Targets[0].Interval, l.answers = interval, true
	l.run(0)
	return l
}

// run lets that much time pass, asking only when the part wants to be woken. It returns the requests.
func (l *link) run(d time.Duration) (requests []wire.Packet) {
	for end := l.Now.Add(d); ; {
		r := l.Ask(l.Facts)
		for _, request := range r.Send {
			if requests = append(requests, request); !l.held {
				l.Sent(l.Now, request)
			}
			if l.answers {
				l.Hear(l.Now, l.Link, answer)
				r.WakeAt(l.Now)
			}
		}
		if r.Wake == 0 || r.Wake > end {
			l.Now = end
			return requests
		}
		l.Now = r.Wake
	}
}

func (l *link) hop() part.Hop { return l.Hops(l.Link, true).Of(l.Targets[0].Addr) }

func TestWhichPacketsProveANextHop(t *testing.T) {
	router, own := netip.MustParseAddr("fe80::1"), netip.MustParseAddr("192.0.2.5")
	for name, c := range map[string]struct {
		target netip.Addr
		packet wire.Packet
		alive  bool
	}{
		"an answer":                    {gateway, answer, true},
		"an answer by broadcast":       {gateway, wire.ARP{Reply: true, SenderIP: gateway, TargetIP: own, TargetMAC: parttest.MAC(2)}, true},
		"an announcement":              {gateway, wire.ARP{Reply: true, SenderIP: gateway, TargetIP: gateway}, false},
		"its own request":              {gateway, wire.ARP{Unicast: true, SenderIP: gateway, TargetIP: own}, false},
		"another host's answer":        {gateway.Next(), answer, false},
		"a solicited advertisement":    {router, wire.NeighbourAdvert{Target: router, Solicited: true}, true},
		"an unsolicited advertisement": {router, wire.NeighbourAdvert{Target: router}, false},
		"a router advertisement":       {router, wire.RouterAdvert{Router: router, Unicast: true}, false},
	} {
		l := silent()
		l.Link, l.Targets[0].Addr = parttest.Link(l.Link.Link, "192.0.2.5/24", "fe80::5/64"), c.target
		l.run(0)
		l.Hear(l.Now, l.Link, c.packet)
		parttest.Equal(t, name, l.hop().Alive, c.alive)
	}
}

func TestWhichNeighbourEntriesProveANextHop(t *testing.T) {
	for name, c := range map[string]struct {
		entry kernel.Neighbour
		alive bool
	}{
		"permanent":                       {kernel.Neighbour{Permanent: true}, true},
		"confirmed":                       {kernel.Neighbour{Confirmed: true}, true},
		"confirmed before the link began": {kernel.Neighbour{Confirmed: true, Age: time.Minute}, false},
		"only a MAC":                      {kernel.Neighbour{MAC: parttest.MAC(1)}, false},
	} {
		l := silent()
		l.run(time.Second)
		l.Targets[0].Kernel = c.entry
		l.run(0)
		parttest.Equal(t, name, l.hop().Alive, c.alive)
	}
}

func TestAfterAGapOnlyLaterConfirmationsCount(t *testing.T) {
	l := alive(0)
	l.answers = false
	l.CarrierLost()
	l.run(time.Second)
	l.Targets[0].Kernel = kernel.Neighbour{Confirmed: true}
	l.run(0)
	parttest.Equal(t, "confirmed during the first round", l.hop().Alive, false)
	l.Targets[0].Kernel = kernel.Neighbour{}
	l.run(time.Minute)
	l.Targets[0].Kernel = kernel.Neighbour{Confirmed: true}
	l.run(0)
	parttest.Equal(t, "confirmed after it", l.hop().Alive, true)
}

func TestWhenALiveNextHopIsAskedAgain(t *testing.T) {
	for name, c := range map[string]struct {
		cause    func(*link)
		requests int
	}{
		"one way out, and idle":    {func(*link) {}, 0},
		"another way out":          {func(l *link) { l.Targets[0].Interval = time.Second }, 61},
		"the kernel's entry fails": {func(l *link) { l.Targets[0].Kernel.Failed = true }, 1},
		"a caller starts to wait":  {func(l *link) { l.Targets[0].ProofFrom = l.Now }, 1},
		"a failover":               {func(l *link) { l.Failover(l.Now) }, 1},
		"a loss of carrier":        {(*link).CarrierLost, 1},
		"another IPv4 network":     {func(l *link) { l.Forget(model.IPv4) }, 1},
		"another IPv6 network":     {func(l *link) { l.Forget(model.IPv6) }, 0},
	} {
		l := alive(0)
		l.run(time.Hour)
		c.cause(l)
		parttest.Equal(t, name+": requests in a minute", len(l.run(time.Minute)), c.requests)
	}
}

func TestAGatewayIsLeftWithin3SecondsAndSteadyAfter10(t *testing.T) {
	l := alive(time.Second)
	parttest.Equal(t, "after its first answer", l.hop().Standing(), part.Steady)
	l.answers = false
	l.run(2 * time.Second)
	parttest.Equal(t, "during the round", l.hop().Standing(), part.Steady)
	l.run(time.Second)
	parttest.Equal(t, "dead after 3 s", l.hop().Dead, true)
	l.Hear(l.Now, l.Link, answer)
	l.answers = true
	l.run(10*time.Second - 1)
	parttest.Equal(t, "back for less than 10 s", l.hop().Standing(), part.Recovering)
	l.run(1)
	parttest.Equal(t, "back for 10 s", l.hop().Standing(), part.Steady)
}

func TestWhatSparesAGatewayThatDoesNotAnswer(t *testing.T) {
	for name, cause := range map[string]func(*link){
		"confirmed traffic":                 func(l *link) { l.Targets[0].Kernel.Confirmed = true },
		"the requests have not really left": func(l *link) { l.held = true },
	} {
		l := alive(time.Second)
		l.answers = false
		cause(l)
		l.run(time.Minute)
		parttest.Equal(t, name, l.hop().Standing(), part.Steady)
	}
}

func TestARoundBeginsByUnicast(t *testing.T) {
	l := alive(time.Second)
	l.answers = false
	broadcast := wire.ARP{SenderMAC: l.Link.MAC, SenderIP: netip.MustParseAddr("192.0.2.5"), TargetIP: gateway}
	unicast := broadcast
	unicast.To = answer.SenderMAC
	parttest.Equal(t, "the first two", l.run(2 * time.Second)[:2], []wire.Packet{unicast, broadcast})
}

func TestAnAnnouncementHasADeadGatewayAskedAtOnce(t *testing.T) {
	l := silent()
	l.run(time.Hour)
	parttest.Equal(t, "requests in the second before", len(l.run(time.Second)), 0)
	l.Hear(l.Now, l.Link, wire.ARP{SenderIP: gateway, TargetIP: gateway})
	parttest.Equal(t, "requests", len(l.run(0)), 1)
}

func TestTheSourceOfARequest(t *testing.T) {
	for name, c := range map[string]struct {
		addrs []string
		facts health.Facts
		want  string
	}{
		"the gateway's subnet": {addrs: []string{"198.51.100.5/24", "192.0.2.5/24"}, want: "192.0.2.5"},
		"the lease":            {[]string{"198.51.100.5/24", "203.0.113.5/32"}, health.Facts{Leased: netip.MustParsePrefix("203.0.113.5/32")}, "203.0.113.5"},
		"a planned address":    {nil, health.Facts{Planned: []model.Address{{Prefix: netip.MustParsePrefix("192.0.2.6/24")}}}, "192.0.2.6"},
		"a loopback's":         {nil, health.Facts{Anchor: netip.MustParseAddr("203.0.113.7")}, "203.0.113.7"},
		"none of that family":  {addrs: []string{"2001:db8::5/64"}},
	} {
		f, got := c.facts, ""
		f.Now, f.Link, f.Targets = parttest.Now, parttest.Link(parttest.NIC(2, "eth0"), c.addrs...), []health.Target{{Addr: gateway}}
		for _, request := range new(health.Probes).Ask(f).Send {
			got += request.(wire.ARP).SenderIP.String()
		}
		parttest.Equal(t, name, got, c.want)
	}
}

func TestInterval(t *testing.T) {
	for name, c := range map[string]struct {
		configured time.Duration
		ways       int
		inUse      bool
		want       time.Duration
	}{
		"one way out":         {time.Minute, 1, true, 0},
		"two":                 {0, 2, false, time.Second},
		"configured":          {time.Minute, 2, true, time.Minute},
		"off":                 {model.NoChecks, 2, true, 0},
		"one of many, in use": {0, 40, true, time.Second},
		"one of many, spare":  {0, 40, false, 10 * time.Second},
	} {
		parttest.Equal(t, name, health.Interval(c.configured, c.ways, c.inUse), c.want)
	}
}

func TestTheBoardShowsOnlyOtherLinks(t *testing.T) {
	var b health.Board
	b.Put(1, model.IPv4, part.Steady)
	b.Put(2, model.IPv4, part.Recovering)
	parttest.Equal(t, "for the steady link", b.Elsewhere(1, model.IPv4), part.Recovering)
	parttest.Equal(t, "for the other", b.Elsewhere(2, model.IPv4), part.Steady)
	parttest.Equal(t, "in the other family", b.Elsewhere(2, model.IPv6), part.Silent)
	parttest.Equal(t, "the same again is news", b.Put(1, model.IPv4, part.Steady), false)
	parttest.Equal(t, "an outage is news", b.Put(1, model.IPv4, part.Silent), true)
	parttest.Equal(t, "after the outage", b.Elsewhere(2, model.IPv4), part.Silent)
}
