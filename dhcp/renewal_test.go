package dhcp

import (
	"testing"
	"time"

	"github.com/netup/netup/internal/core/proto"
)

func TestRenewNow(t *testing.T) {
	eachFamily(t, func(t *testing.T, f family) {
		for _, lifetime := range []time.Duration{time.Hour, infinite} {
			l := newLink(t, 1, proto.Config{}, f.build, f.server(lifetime))
			l.keeps(addressesOf(l.settle())[0].String())
			asked := l.in.Now
			l.in.RenewNow = true
			if l.run(time.Minute); l.datagrams() != 1 || l.out.Lease.Acquired != asked {
				t.Errorf("with a lease of %v it sent %s", lifetime, l.story())
			}

			lease := l.out.Lease
			l.servers, l.sent, l.in.RenewNow = nil, nil, true
			if l.run(time.Minute); len(l.sent) < 3 || len(l.sent) > 6 || l.out.Lease != lease || l.out.Listen != 0 {
				t.Errorf("with a lease of %v and no server it sent %s: %+v", lifetime, l.story(), l.out)
			}
		}
	})
}

func TestRenewNowWithoutALease(t *testing.T) {
	eachFamily(t, func(t *testing.T, f family) {
		l := newLink(t, 1, proto.Config{}, f.build)
		l.in.Pace = proto.Relaxed
		l.until(time.Hour, func() bool { return len(l.sent) == 10 })
		l.run(time.Second)
		l.servers, l.in.RenewNow = []server{f.server(time.Hour)}, true
		l.leaseWithin(2 * ms)
	})
}

func TestRenewNowRefreshesStatelessInformation(t *testing.T) {
	l := newLink(t, 1, proto.Config{}, stateless, server6())
	l.settle()
	l.in.RenewNow = true
	l.run(time.Minute)
	l.wantStory("INFORMATION-REQUEST")
}

func TestOverdue(t *testing.T) {
	eachFamily(t, func(t *testing.T, f family) {
		s := f.server(time.Hour)
		l := newLink(t, 1, proto.Config{}, f.build, s)
		lease := l.settle()
		l.servers = nil
		if l.until(day, func() bool { return l.out.Overdue }); l.in.Now != lease.Rebind {
			t.Errorf("overdue at %v", l.elapsed())
		}
		l.servers = []server{s}
		if l.until(day, func() bool { return !l.out.Overdue }); l.in.Now >= lease.Expires {
			t.Errorf("overdue until %v", l.elapsed())
		}
	})
}
