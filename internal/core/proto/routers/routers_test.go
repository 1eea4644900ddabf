package routers

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"net/netip"
	"slices"
	"testing"
	"time"

	"github.com/netup/netup/internal/core/clock"
	"github.com/netup/netup/internal/core/proto"
	"github.com/netup/netup/internal/core/wire"
)

const start = clock.Instant(time.Second)

var ip = netip.MustParseAddr

// link holds a machine to the contract, and to two solicitations a second, at every step.
type link struct {
	*testing.T
	machine proto.Machine
	in      proto.Input
	out     proto.Output
	sent    []clock.Instant
}

func newLink(t *testing.T, pace proto.Pace) *link {
	return &link{
		T: t, machine: New(proto.Config{Rand: rand.New(rand.NewPCG(1, 1))}),
		in: proto.Input{Now: start, Carrier: true, LinkLocal: ip("fe80::1"), Pace: pace},
	}
}

func (l *link) step(p wire.Packet) {
	in := l.in
	in.Packet = p
	if l.out = l.machine.Step(in); l.out.Wake <= in.Now || (l.out.Listen == wire.ListenRouters) != in.Carrier {
		l.Fatalf("at %v: %+v", in.Now, l.out)
	}
	for range l.out.Send {
		if n := len(l.sent); n >= 2 && in.Now.Sub(l.sent[n-2]) < time.Second {
			l.Fatalf("three solicitations in a second: %v and %v", l.sent, in.Now)
		}
		l.sent = append(l.sent, in.Now)
	}
}

func (l *link) run(d time.Duration) {
	end := l.in.Now.Add(d)
	for l.step(nil); l.out.Wake <= end; l.step(nil) {
		l.in.Now = l.out.Wake
	}
	l.in.Now = end
}

func (l *link) flap() {
	l.in.Carrier = false
	l.step(nil)
	l.in.Carrier = true
	l.step(nil)
}

// restart gives the link a new machine, which knows only what the record holds.
func (l *link) restart(moved bool) {
	var stored proto.Lease
	data, err := json.Marshal(l.out.Lease)
	if err := errors.Join(err, json.Unmarshal(data, &stored)); err != nil {
		l.Fatal(err)
	}
	l.machine, l.sent = New(proto.Config{Rand: rand.New(rand.NewPCG(2, 2)), Stored: &stored, Moved: moved}), nil
}

func advert(router, server string, lifetime time.Duration) wire.RouterAdvert {
	return wire.RouterAdvert{
		Router: ip(router), Lifetime: time.Hour, Prefixes: []netip.Prefix{netip.MustParsePrefix("2001:db8::/64")},
		Servers: []wire.Expiring[netip.Addr]{{Value: ip(server), Lifetime: lifetime}},
		Search:  []wire.Expiring[string]{{Value: "example.com", Lifetime: lifetime}},
	}
}

func (l *link) wantServers(want string) {
	l.Helper()
	if got := fmt.Sprint(l.out.Lease.DNS); got != want {
		l.Fatalf("the servers are %s, want %s", got, want)
	}
}

func TestSolicitsOnceItCan(t *testing.T) {
	l := newLink(t, proto.Relaxed)
	l.in.LinkLocal = netip.Addr{}
	l.run(time.Minute)
	l.in.LinkLocal = ip("fe80::1")
	if l.step(nil); len(l.sent) != 1 || l.out.Send[0] != (wire.RouterSolicit{Src: ip("fe80::1")}) || l.out.Lease != nil {
		t.Fatalf("%+v after %v", l.out, l.sent)
	}
	l.step(advert("fe80::2", "2001:db8::53", math.MaxInt64))
	if l.out.Wake != clock.Never || !l.out.Lease.Autonomous {
		t.Errorf("after an advertisement: %+v", l.out)
	}
	if l.flap(); len(l.sent) != 2 {
		t.Errorf("after a flap it has sent %v", l.sent)
	}
}

func TestPaces(t *testing.T) {
	for pace, want := range map[proto.Pace][2]int{proto.Eager: {1100, 1200}, proto.Urgent: {135, 155}, proto.Relaxed: {4, 4}} {
		l := newLink(t, pace)
		l.run(10 * time.Minute)
		if n := len(l.sent); n < want[0] || n > want[1] || (l.out.Wake == clock.Never) != (pace == proto.Relaxed) {
			t.Errorf("pace %d: %d solicitations, then %+v", pace, n, l.out)
		}
		l.run(time.Second)
		before := len(l.sent)
		l.step(wire.Noise{})
		if l.run(quickest); len(l.sent) == before {
			t.Errorf("pace %d: no solicitation after noise", pace)
		}
	}
}

func TestRouterThatIsNoDefaultCalmsTheSearch(t *testing.T) {
	l := newLink(t, proto.Eager)
	l.step(nil)
	l.step(wire.RouterAdvert{Router: ip("fe80::2"), Managed: true})
	if l.run(time.Hour); len(l.sent) != 1+maxRelaxed || !l.out.Lease.Managed {
		t.Errorf("%+v after %v", l.out, l.sent)
	}
}

func TestLifetimes(t *testing.T) {
	l := newLink(t, proto.Urgent)
	ad := advert("fe80::2", "2001:db8::53", time.Minute)
	l.step(ad)
	first := l.out.Lease
	l.run(time.Second / 2)
	if l.step(ad); l.out.Lease != first {
		t.Error("a burst of advertisements gave a new lease")
	}
	l.run(50 * time.Second)
	l.step(ad)
	l.run(50 * time.Second)
	l.step(advert("fe80::2", "2001:db8::54", time.Hour))
	l.wantServers("[2001:db8::53 2001:db8::54]")
	l.run(10 * time.Second)
	l.wantServers("[2001:db8::54]")
	l.step(advert("fe80::2", "2001:db8::54", 0))
	if l.wantServers("[]"); len(l.out.Lease.Search) != 0 || len(first.DNS) != 1 {
		t.Errorf("from %+v to %+v", first, l.out.Lease)
	}
}

func TestRestartKeepsServersForTheirLifetime(t *testing.T) {
	l := newLink(t, proto.Urgent)
	ad := advert("fe80::2", "2001:db8::53", time.Minute)
	l.step(ad)
	l.run(30 * time.Second)
	l.step(ad)
	l.run(10 * time.Second)
	l.restart(false)
	l.run(49 * time.Second)
	if l.wantServers("[2001:db8::53]"); len(l.out.Lease.Search) != 1 || !l.out.Lease.Autonomous {
		t.Errorf("%+v", l.out.Lease)
	}
	l.run(time.Second)
	l.wantServers("[]")
}

func TestRestartOnAnotherNetwork(t *testing.T) {
	for moved, want := range map[bool]string{false: "[2001:db8::53 2001:db8::54]", true: "[2001:db8::54]"} {
		l := newLink(t, proto.Urgent)
		l.step(advert("fe80::2", "2001:db8::53", time.Hour))
		l.restart(moved)
		l.step(advert("fe80::3", "2001:db8::54", time.Hour))
		l.wantServers(want)
	}
}

func TestFlagsOfTwoRoutersAddUp(t *testing.T) {
	l := newLink(t, proto.Urgent)
	l.step(wire.RouterAdvert{Router: ip("fe80::2"), Managed: true})
	l.step(wire.RouterAdvert{Router: ip("fe80::3"), Other: true})
	if !l.out.Lease.Managed || !l.out.Lease.Other {
		t.Errorf("%+v", l.out.Lease)
	}
	if l.step(wire.RouterAdvert{Router: ip("fe80::2")}); l.out.Lease.Managed {
		t.Error("the M flag outlives its withdrawal")
	}
}

func TestAnotherNetworkReplacesTheServers(t *testing.T) {
	l := newLink(t, proto.Urgent)
	l.step(advert("fe80::2", "2001:db8::53", time.Hour))
	l.flap()
	l.step(advert("fe80::2", "2001:db8::54", time.Hour))
	l.wantServers("[2001:db8::53 2001:db8::54]")
	l.flap()
	l.step(advert("fe80::3", "2001:db8:1::53", time.Hour))
	l.wantServers("[2001:db8:1::53]")
}

func TestFloodKeepsWhatWorks(t *testing.T) {
	l := newLink(t, proto.Urgent)
	for i := range 1000 {
		l.step(advert(fmt.Sprintf("fe80::%x", i+2), fmt.Sprintf("2001:db8::%x", i+1), time.Hour))
	}
	if dns := l.out.Lease.DNS; len(dns) != maxList || dns[0] != ip("2001:db8::1") || len(l.machine.(*machine).routers) != maxList {
		t.Errorf("%+v", l.machine)
	}
}

// FuzzSteps reads its input as a run of events, of four bytes each.
func FuzzSteps(f *testing.F) {
	f.Add([]byte("\x00\x01\x20\x05\x01\x00\x00\x00\x02\x09\x00\x00\x03\x01\x00\x00\x04\x00\x00\x00\x00\x02\xff\x00"))
	f.Fuzz(func(t *testing.T, data []byte) {
		l := newLink(t, proto.Urgent)
		for e := range slices.Chunk(data[:min(len(data), 400)&^3], 4) {
			switch e[0] % 5 {
			case 0:
				ad := advert("fe80::2", netip.AddrFrom16([16]byte{0: e[2], 15: e[1]}).String(), time.Duration(e[3])*time.Second)
				ad.Router, ad.Lifetime = netip.AddrFrom16([16]byte{0xfe, 0x80, 15: e[1]}), time.Duration(e[0]/128)
				l.step(ad)
			case 1:
				l.flap()
			case 2:
				l.run(time.Duration(e[1]) * 50 * time.Millisecond)
			case 3:
				l.in.Pace = proto.Pace(e[1] % 3)
			default:
				l.step(wire.Noise{})
			}
			if lease := l.out.Lease; lease != nil && (len(lease.DNS) > maxList || slices.ContainsFunc(lease.DNS, netip.Addr.IsMulticast)) {
				t.Fatalf("%+v", lease)
			}
		}
	})
}

func TestListedRoutes(t *testing.T) {
	l := newLink(t, proto.Relaxed)
	l.machine = New(proto.Config{Rand: rand.New(rand.NewPCG(1, 1)), ListRoutes: true})
	want := func(routes string) {
		t.Helper()
		if got := fmt.Sprint(l.out.Lease.Routes); got != routes {
			t.Errorf("got the routes %s, want %s", got, routes)
		}
	}
	specific := wire.AdvertisedRoute{To: netip.MustParsePrefix("2001:db8::/32"), Lifetime: time.Minute}
	l.step(wire.RouterAdvert{Router: ip("fe80::a"), Lifetime: time.Hour, Routes: []wire.AdvertisedRoute{specific}})
	l.step(wire.RouterAdvert{Router: ip("fe80::b"), Lifetime: time.Hour, Preference: 1})
	want("[::/0 via fe80::b ::/0 via fe80::a 2001:db8::/32 via fe80::a]")
	l.run(2 * time.Minute)
	want("[::/0 via fe80::b ::/0 via fe80::a]")
	l.step(wire.RouterAdvert{Router: ip("fe80::b")})
	want("[::/0 via fe80::a]")
}
