package dhcp

import (
	"math/rand/v2"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/insomniacslk/dhcp/dhcpv4"
	"github.com/insomniacslk/dhcp/dhcpv6"

	"github.com/netup/netup/internal/core/clock"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/proto"
	"github.com/netup/netup/internal/core/wire"
)

const (
	ms    = time.Millisecond
	day   = 24 * time.Hour
	start = clock.Instant(1000 * time.Second)
)

var (
	ownMAC    = model.MAC{2, 0, 0, 0, 0, 1}
	serverMAC = model.MAC{2, 0, 0, 0, 0, 2}
	otherMAC  = model.MAC{2, 0, 0, 0, 0, 3}
	routerMAC = model.MAC{2, 0, 0, 0, 0, 4}
	today     = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	ip        = netip.MustParseAddr
	prefix    = netip.MustParsePrefix
)

type timed struct {
	at clock.Instant
	wire.Packet
}

// link runs a machine against servers in simulated time, and holds it to the contract at every step.
type link struct {
	testing.TB
	machine proto.Machine
	in      proto.Input
	out     proto.Output
	rand    *rand.Rand
	// booted is what the wall clock showed at the start.
	booted time.Time

	servers []server
	// claimant answers probes with the MAC that owns an address.
	claimant func(netip.Addr) (model.MAC, bool)
	delay    time.Duration
	loss     float64
	// observe sees every step.
	observe func()

	sent, inFlight []timed
}

func newLink(t testing.TB, seed uint64, c proto.Config, build func(proto.Config) proto.Machine, servers ...server) *link {
	c.MAC, c.Rand = ownMAC, rand.New(rand.NewPCG(seed, 1))
	l := &link{
		TB: t, servers: servers, delay: ms, rand: rand.New(rand.NewPCG(seed, 2)),
		in: proto.Input{Now: start, Carrier: true, Pace: proto.Urgent, LinkLocal: ip("fe80::1")},
	}
	c.WallClock = l.wallClock
	l.machine, l.booted = build(c), today
	return l
}

func stateful(c proto.Config) proto.Machine  { return NewV6(c, true) }
func stateless(c proto.Config) proto.Machine { return NewV6(c, false) }

// gatewayAt answers ARP for the router of server4.
func gatewayAt(mac model.MAC) func(netip.Addr) (model.MAC, bool) {
	return func(a netip.Addr) (model.MAC, bool) { return mac, a == ip("192.0.2.1") }
}

func (l *link) step(p wire.Packet) {
	in := l.in
	in.Packet = p
	l.out, l.in.Duplicate, l.in.RenewNow = l.machine.Step(in), netip.Addr{}, false
	switch out := l.out; {
	case out.Wake <= in.Now:
		l.Fatalf("at %v it asks to wake at %v", l.elapsed(), out.Wake.Sub(start))
	case len(out.Send) > 0 && (out.Listen == 0 || !in.Carrier):
		l.Fatalf("at %v it sends without listening or without carrier", l.elapsed())
	case out.Lease != nil && (out.Lease.Expires <= in.Now || out.Wake > out.Lease.Expires):
		l.Fatalf("at %v it holds a lease past its end, %v", l.elapsed(), out.Lease.Expires.Sub(start))
	}
	for _, p := range l.out.Send {
		l.sent = append(l.sent, timed{in.Now, p})
		if l.rand.Float64() >= l.loss {
			l.carry(p)
		}
	}
	if l.observe != nil {
		l.observe()
	}
}

func (l *link) carry(p wire.Packet) {
	arrival := l.in.Now.Add(l.delay)
	switch p := p.(type) {
	case wire.UDP:
		for _, s := range l.servers {
			if r, ok := s.Answer(p); ok && l.rand.Float64() >= l.loss {
				l.inFlight = append(l.inFlight, timed{arrival, r})
			}
		}
	case wire.ARP:
		if l.claimant == nil {
			return
		}
		if mac, ok := l.claimant(p.TargetIP); ok && (p.To.IsZero() || p.To == mac) {
			l.inFlight = append(l.inFlight, timed{arrival, wire.ARP{Reply: true, SenderMAC: mac, SenderIP: p.TargetIP, TargetIP: p.SenderIP}})
		}
	}
}

// until runs for at most limit, and reports whether the condition came to hold.
func (l *link) until(limit time.Duration, done func() bool) bool {
	end := l.in.Now.Add(limit)
	for l.step(nil); !done(); {
		switch {
		case len(l.inFlight) > 0 && l.inFlight[0].at <= min(l.out.Wake, end):
			next := l.inFlight[0]
			l.in.Now, l.inFlight = max(l.in.Now, next.at), l.inFlight[1:]
			if l.out.Listen != 0 {
				l.step(next.Packet)
			}
		case l.out.Wake <= end:
			l.in.Now = l.out.Wake
			l.step(nil)
		default:
			l.in.Now = end
			return false
		}
	}
	return true
}

func (l *link) run(d time.Duration) { l.until(d, func() bool { return false }) }

func (l *link) leaseWithin(limit time.Duration) *proto.Lease {
	l.Helper()
	if !l.until(limit, func() bool { return l.out.Lease != nil }) {
		l.Fatalf("no lease after %v; sent %s; trouble %q", l.elapsed(), l.story(), l.out.Trouble)
	}
	return l.out.Lease
}

// settle gets a lease, lets its probes pass and forgets what was sent.
func (l *link) settle() *proto.Lease {
	l.Helper()
	l.leaseWithin(time.Second)
	l.run(3 * time.Second)
	l.sent = nil
	return l.out.Lease
}

func (l *link) flap() {
	l.in.Carrier, l.in.GatewayAnswered = false, false
	l.run(time.Second)
	l.in.Carrier = true
}

// keeps fails the test if, at any later step, the machine holds another address or none.
func (l *link) keeps(address string) { l.observe = func() { l.wantAddresses(address) } }

func (l *link) elapsed() time.Duration { return l.in.Now.Sub(start) }

func (l *link) wallClock() time.Time { return l.booted.Add(l.elapsed()) }

// story names the packets that were sent.
func (l *link) story() string {
	var words []string
	for _, p := range l.sent {
		switch p := p.Packet.(type) {
		case wire.ARP:
			switch {
			case p.SenderIP.IsUnspecified():
				words = append(words, "probe")
			case p.SenderIP == p.TargetIP:
				words = append(words, "announce")
			default:
				words = append(words, "who-has")
			}
		case wire.UDP:
			if p.Dst.Addr().Is4() {
				words = append(words, l.decode4(p).MessageType().String())
			} else {
				words = append(words, l.decode6(p).MessageType.String())
			}
		}
	}
	return strings.Join(words, " ")
}

// datagrams counts the DHCP messages that were sent.
func (l *link) datagrams() (count int) {
	for _, p := range l.sent {
		if _, ok := p.Packet.(wire.UDP); ok {
			count++
		}
	}
	return count
}

func (l *link) wantStory(want string) {
	l.Helper()
	if got := l.story(); got != want {
		l.Fatalf("sent %q, want %q", got, want)
	}
}

func (l *link) wantAddresses(want ...string) {
	l.Helper()
	var got []string
	for _, a := range addressesOf(l.out.Lease) {
		got = append(got, a.String())
	}
	if !slices.Equal(got, want) {
		l.Fatalf("at %v it holds %v, want %v; sent %s; trouble %q", l.elapsed(), got, want, l.story(), l.out.Trouble)
	}
}

func (l *link) wantTrouble(part string) {
	l.Helper()
	if !strings.Contains(l.out.Trouble, part) {
		l.Fatalf("trouble is %q, want %q in it", l.out.Trouble, part)
	}
}

func (l *link) decode4(p wire.Packet) *dhcpv4.DHCPv4 {
	d, err := dhcpv4.FromBytes(p.(wire.UDP).Payload)
	if err != nil {
		l.Fatal(err)
	}
	return d
}

func (l *link) decode6(p wire.Packet) *dhcpv6.Message {
	m, err := dhcpv6.MessageFromBytes(p.(wire.UDP).Payload)
	if err != nil {
		l.Fatal(err)
	}
	return m
}

// pauses returns the shortest and the longest time between two packets.
func (l *link) pauses() (shortest, longest time.Duration) {
	shortest = infinite
	for i := 1; i < len(l.sent); i++ {
		pause := l.sent[i].at.Sub(l.sent[i-1].at)
		shortest, longest = min(shortest, pause), max(longest, pause)
	}
	return shortest, longest
}
