package conflict_test

import (
	"net/netip"
	"testing"
	"time"

	"github.com/netup/netup/engine/internal/conflict"
	"github.com/netup/netup/engine/internal/part"
	"github.com/netup/netup/engine/internal/parttest"
	"github.com/netup/netup/internal/core/wire"
)

var first, second = netip.MustParseAddr("192.0.2.5"), netip.MustParseAddr("192.0.2.6")

// link is a link with static addresses, on a clock that the test moves.
type link struct {
	conflict.State
	conflict.Facts
	turns conflict.Turns
	// rival, if valid, is the address from which another host answers each request.
	rival netip.Addr
}

func online(addrs ...netip.Addr) *link {
	return &link{Facts: conflict.Facts{Now: parttest.Now, MAC: parttest.MAC(2), Addrs: addrs, Ready: true}}
}

// run lets that much time pass, and returns the requests.
func (l *link) run(d time.Duration) (requests []wire.Packet) {
	for end := l.Now.Add(d); ; {
		r := l.Check(l.Facts, &l.turns)
		requests = append(requests, r.Send...)
		if l.rival.IsValid() && l.Listen() == wire.ListenARP && l.Hear(l.Now, wire.ARP{Reply: true, SenderIP: l.rival, SenderMAC: parttest.MAC(9)}) {
			continue
		}
		if r.Wake == 0 || r.Wake > end {
			l.Now = end
			return requests
		}
		l.Now = r.Wake
	}
}

// probe has no sender address, so that it poisons no ARP cache (RFC 5227).
func probe(addr netip.Addr) wire.ARP {
	return wire.ARP{SenderMAC: parttest.MAC(2), SenderIP: netip.IPv4Unspecified(), TargetIP: addr}
}

func TestEachAddressIsAskedForTwice(t *testing.T) {
	l, all := online(first, second), []wire.Packet{probe(first), probe(first), probe(second), probe(second)}
	l.Ready = false
	parttest.Equal(t, "offline", l.run(time.Hour), nil)
	l.Ready = true
	parttest.Equal(t, "online", l.run(time.Hour), all)
	parttest.Equal(t, "listens afterwards", l.Listen(), 0)
	l.CarrierLost()
	parttest.Equal(t, "after a loss of carrier", l.run(time.Hour), all)
}

func TestLinksTakeTurns(t *testing.T) {
	var turns conflict.Turns
	for i := 1; i <= 3; i++ {
		wake := new(conflict.State).Check(online(first).Facts, &turns).Wake
		parttest.Equal(t, "the last of "+part.Count(i, "link"), wake.Sub(parttest.Now), time.Duration(i)*time.Second)
	}
}

func TestHowLongAConflictStands(t *testing.T) {
	const found = "another host, 00:00:5e:00:53:09, has 192.0.2.5 too"
	for name, c := range map[string]struct {
		change func(*link)
		after  time.Duration
		want   string
	}{
		"the other host stays":         {func(*link) {}, time.Hour, found},
		"it has gone, not asked yet":   {func(l *link) { l.rival = netip.Addr{} }, 10 * time.Second, found},
		"it has gone":                  {func(l *link) { l.rival = netip.Addr{} }, 20 * time.Second, ""},
		"it has taken another address": {func(l *link) { l.rival = second }, 20 * time.Second, ""},
		"a reload takes the address":   {func(l *link) { l.Addrs = nil }, 0, ""},
	} {
		l := online(first)
		l.rival = first
		l.run(2 * time.Second)
		parttest.Equal(t, name+": at first", l.Found(), found)
		c.change(l)
		l.run(c.after)
		parttest.Equal(t, name, l.Found(), c.want)
	}
}
