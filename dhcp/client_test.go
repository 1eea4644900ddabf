package dhcp

import (
	"strings"
	"testing"
	"time"

	"github.com/netup/netup/internal/core/clock"
	"github.com/netup/netup/internal/core/proto"
	"github.com/netup/netup/internal/core/wire"
)

// family is a client with a server that leases for the given time, and a server on another network.
type family struct {
	build     func(proto.Config) proto.Machine
	server    func(lifetime time.Duration) server
	elsewhere func() server
	moved     string
}

func eachFamily(t *testing.T, test func(*testing.T, family)) {
	t.Run("IPv4", func(t *testing.T) {
		test(t, family{NewV4, func(d time.Duration) server {
			s := server4()
			s.Seconds = uint32(d / time.Second)
			return s
		}, func() server { return otherServer4() }, "198.51.100.100"})
	})
	t.Run("IPv6", func(t *testing.T) {
		test(t, family{stateful, func(d time.Duration) server {
			s := server6()
			s.Preferred, s.Valid = d, d
			return s
		}, func() server { return otherServer6() }, "2001:db8:1::100"})
	})
}

func TestPaces(t *testing.T) {
	eachFamily(t, func(t *testing.T, f family) {
		for _, c := range []struct {
			pace              proto.Pace
			span              time.Duration
			shortest, longest time.Duration
			atMost            int
		}{
			{proto.Eager, time.Minute, 4 * ms, 550 * ms, 260},
			{proto.Urgent, time.Minute, 200 * ms, time.Second, 75},
			{proto.Urgent, time.Hour, 200 * ms, 2 * time.Second, 2100},
			{proto.Relaxed, time.Hour, 900 * ms, 66 * time.Second, 70},
		} {
			l := newLink(t, 1, proto.Config{}, f.build)
			l.in.Pace = c.pace
			l.run(c.span)
			if short, long := l.pauses(); short < c.shortest || long > c.longest || short == long || len(l.sent) > c.atMost || l.out.Requests != len(l.sent) {
				t.Errorf("%+v: %d packets, counted as %d, %v to %v apart", c, len(l.sent), l.out.Requests, short, long)
			}
		}
	})
}

func TestAsksAtOnce(t *testing.T) {
	eachFamily(t, func(t *testing.T, f family) {
		for name, cause := range map[string]func(*link){
			"a quicker pace": func(l *link) { l.in.Pace = proto.Eager; l.step(nil) },
			"noise":          func(l *link) { l.step(wire.Noise{}) },
			"carrier":        func(l *link) { l.flap(); l.in.Pace = proto.Urgent; l.step(nil) },
		} {
			l := newLink(t, 1, proto.Config{}, f.build)
			l.in.Pace = proto.Relaxed
			l.until(time.Hour, func() bool { return len(l.sent) == 10 })
			l.run(time.Second)
			if cause(l); len(l.out.Send) != 1 {
				t.Errorf("%s sent %d packets", name, len(l.out.Send))
			}
		}
	})
}

func TestHeavyLossStillGivesALeaseQuickly(t *testing.T) {
	eachFamily(t, func(t *testing.T, f family) {
		const starts = 2000
		var total time.Duration
		for seed := range uint64(starts) {
			l := newLink(t, seed, proto.Config{}, f.build, f.server(time.Hour))
			l.loss = 0.3
			l.leaseWithin(20 * time.Second)
			total += l.elapsed()
		}
		if mean := total / starts; mean > 1500*ms {
			t.Errorf("the mean is %v", mean)
		}
	})
}

// The server's own book says when each lease ends, so the test does not rest on the client's arithmetic.
func TestYearOfRenewalsWithLoss(t *testing.T) {
	eachFamily(t, func(t *testing.T, f family) {
		for _, c := range []struct{ lifetime, span time.Duration }{{time.Hour, 365 * day}, {20 * time.Second, day}} {
			book := &bookkeeper{server: f.server(c.lifetime), lifetime: c.lifetime}
			l := newLink(t, 1, proto.Config{}, f.build, book)
			book.link, l.loss, l.delay = l, 0.3, 300*ms
			lapses, held := 0, false
			l.observe = func() {
				if l.out.Lease != nil && min(l.out.Wake, l.out.Lease.Expires) > book.end {
					t.Fatalf("at %v the lease outlasts the server's, which ends at %v", l.elapsed(), book.end.Sub(start))
				}
				if held && l.out.Lease == nil {
					lapses++
				}
				held, l.sent = l.out.Lease != nil, nil
			}
			const outages = 12
			for range outages {
				l.run(c.span / outages)
				l.loss = 1
				l.run(c.lifetime + time.Second)
				l.wantAddresses()
				l.loss = 0.3
			}
			l.leaseWithin(time.Minute)
			if renewals := int(2 * c.span / c.lifetime); lapses > outages+renewals/100 {
				t.Errorf("%d of about %d leases of %v lapsed", lapses, renewals, c.lifetime)
			}
		}
	})
}

type bookkeeper struct {
	server
	link     *link
	lifetime time.Duration
	end      clock.Instant
}

func (b *bookkeeper) Answer(p wire.UDP) (wire.UDP, bool) {
	b.end = b.link.in.Now.Add(b.lifetime)
	return b.server.Answer(p)
}

func TestBoundClientSleeps(t *testing.T) {
	eachFamily(t, func(t *testing.T, f family) {
		for lifetime, wake := range map[time.Duration]clock.Instant{time.Hour: start.Add(30*time.Minute + ms), infinite: clock.Never} {
			l := newLink(t, 1, proto.Config{}, f.build, f.server(lifetime))
			if l.settle(); l.out.Listen != 0 || l.out.Wake != wake {
				t.Errorf("with a lease of %v it listens for %b and wakes at %v", lifetime, l.out.Listen, l.out.Wake.Sub(start))
			}
		}
	})
}

func TestLeaseEndsWithoutCarrier(t *testing.T) {
	eachFamily(t, func(t *testing.T, f family) {
		l := newLink(t, 1, proto.Config{}, f.build, f.server(time.Hour))
		lease := l.settle()
		l.in.Carrier = false
		if !l.until(day, func() bool { return l.out.Lease != lease }) || l.out.Lease != nil || l.in.Now != lease.Expires {
			t.Errorf("at %v the lease is %v", l.elapsed(), l.out.Lease)
		}
	})
}

func TestAdoptsALiveLease(t *testing.T) {
	eachFamily(t, func(t *testing.T, f family) {
		s := f.server(time.Hour)
		stored := newLink(t, 1, proto.Config{}, f.build, s).settle()
		l := newLink(t, 2, proto.Config{Stored: stored}, f.build, s)
		l.observe = func() {
			if l.out.Lease != stored || l.out.Confirming || len(l.sent) > 0 {
				t.Fatalf("at %v: %+v", l.elapsed(), l.out)
			}
		}
		l.in.Carrier = false
		l.run(100 * ms)
		l.in.Carrier = true
		l.run(ms)
		l.in.GatewayAnswered = true
		l.run(29 * time.Minute)
		l.observe = nil
		if l.run(2 * time.Minute); l.datagrams() != 1 || l.out.Lease.Expires <= stored.Expires {
			t.Errorf("it did not renew: sent %s", l.story())
		}
	})
}

func TestAdoptedLeaseIsConfirmedOnALinkThatMoved(t *testing.T) {
	eachFamily(t, func(t *testing.T, f family) {
		stored := newLink(t, 1, proto.Config{}, f.build, f.server(time.Hour)).settle()
		l := newLink(t, 2, proto.Config{Stored: stored, Moved: true}, f.build, f.elsewhere())
		l.in.GatewayAnswered = true
		l.run(confirmLimit + 5*ms)
		l.wantAddresses(f.moved)
	})
}

func TestCarrierReturns(t *testing.T) {
	eachFamily(t, func(t *testing.T, f family) {
		for name, c := range map[string]struct {
			server, gateway bool
			confirming      time.Duration
			searches        bool
		}{
			"the server answers":       {true, false, ms, false},
			"only the gateway answers": {false, true, 300 * ms, false},
			"nobody answers":           {false, false, 2 * time.Second, true},
		} {
			l := newLink(t, 1, proto.Config{}, f.build, f.server(time.Hour))
			address := addressesOf(l.settle())[0].String()
			if c.gateway && strings.Contains(address, ":") {
				c.confirming = 2 * time.Second // an IPv6 router's address does not tell its network
			}
			l.flap()
			if l.in.GatewayAnswered = c.gateway; !c.server {
				l.servers = nil
			}
			l.observe = func() { l.wantAddresses(address) }
			came := l.in.Now
			if l.until(time.Minute, func() bool { return !l.out.Confirming }); l.in.Now.Sub(came) != c.confirming {
				t.Errorf("%s: it confirmed for %v", name, l.in.Now.Sub(came))
			}
			if l.run(time.Minute); (l.out.Listen != 0) != c.searches {
				t.Errorf("%s: it sent %s", name, l.story())
			}
			l.in.GatewayAnswered = true
			if l.run(cnfMaxRD + time.Second); l.out.Listen != 0 {
				t.Errorf("%s: it searches on after the gateway answered", name)
			}
		}
	})
}

func TestCableLeadsElsewhere(t *testing.T) {
	eachFamily(t, func(t *testing.T, f family) {
		for _, c := range []struct {
			blocked, limit time.Duration
			sameGateway    bool
		}{{0, ownServerGrace + 5*ms, false}, {30 * time.Second, ownServerGrace + time.Second, false}, {30 * time.Second, confirmLimit + 5*ms, true}} {
			l := newLink(t, 1, proto.Config{}, f.build, f.server(time.Hour))
			l.settle()
			l.flap()
			if l.servers = nil; c.blocked > 0 {
				l.run(c.blocked)
			}
			l.servers, l.in.GatewayAnswered = []server{f.elsewhere()}, c.sameGateway
			l.run(c.limit)
			l.wantAddresses(f.moved)
		}
	})
}

func TestSlowServerIsHeard(t *testing.T) {
	eachFamily(t, func(t *testing.T, f family) {
		l := newLink(t, 1, proto.Config{}, f.build, f.server(time.Hour))
		l.in.Pace, l.delay = proto.Eager, 3*time.Second
		l.leaseWithin(6 * time.Second)
		if l.run(10 * time.Second); l.out.Dropped != 0 {
			t.Errorf("%d late answers count as foreign", l.out.Dropped)
		}
	})
}

func TestBadPacketsAreCounted(t *testing.T) {
	eachFamily(t, func(t *testing.T, f family) {
		l, stranger := newLink(t, 1, proto.Config{}, f.build), newLink(t, 2, proto.Config{}, f.build)
		l.step(nil)
		stranger.step(nil)
		good, _ := f.server(time.Hour).Answer(l.sent[0].Packet.(wire.UDP))
		foreign, _ := f.server(time.Hour).Answer(stranger.sent[0].Packet.(wire.UDP))
		cut, echo := good, good
		cut.Payload, echo.Payload = good.Payload[:30], l.sent[0].Packet.(wire.UDP).Payload
		for i, p := range []wire.Packet{foreign, cut, echo, wire.UDP{Dst: good.Dst}, wire.Malformed{}} {
			if l.step(p); l.out.Dropped != i+1 || l.out.Offered || len(l.out.Send) > 0 {
				t.Fatalf("packet %d: %+v", i, l.out)
			}
		}
		if l.step(good); !l.out.Offered {
			t.Error("the good answer was not taken")
		}
	})
}
