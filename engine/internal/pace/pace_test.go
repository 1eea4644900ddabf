package pace_test

import (
	"net/netip"
	"slices"
	"testing"
	"time"

	"github.com/netup/netup/engine/internal/pace"
	"github.com/netup/netup/engine/internal/parttest"
	"github.com/netup/netup/internal/core/clock"
	"github.com/netup/netup/internal/core/wire"
)

func arp(index int, host byte) pace.Packet {
	return pace.Packet{Index: index, Packet: wire.ARP{TargetIP: netip.AddrFrom4([4]byte{192, 0, 2, host})}}
}

func dhcp(index int, host byte) pace.Packet {
	return pace.Packet{Index: index, Packet: wire.UDP{Dst: netip.AddrPortFrom(netip.AddrFrom4([4]byte{192, 0, 2, host}), 67)}}
}

// full returns a queue in which link 2 has used up its ARP rate, and nothing waits.
func full() *pace.Queue {
	var q pace.Queue
	for host := byte(100); host < 200 && q.Add(parttest.Now, arp(2, host), false); {
		host++
	}
	q.Cancel(2)
	return &q
}

func TestAPortStaysBelowWhatSwitchesAllow(t *testing.T) {
	for name, packet := range map[string]func(int, byte) pace.Packet{"ARP": arp, "DHCP": dhcp} {
		var q pace.Queue
		var sent []clock.Instant
		for vlan := 10; vlan < 60; vlan++ {
			q.SetLegs(vlan, []int{2})
			if q.Add(parttest.Now, packet(vlan, 1), false) {
				sent = append(sent, parttest.Now)
			}
		}
		for now := parttest.Now; now != clock.Never; {
			due, next := q.Due(now)
			sent, now = append(sent, slices.Repeat([]clock.Instant{now}, len(due))...), next
		}
		parttest.Equal(t, name+" packets sent", len(sent), 50)
		for i := 14; i < len(sent); i++ {
			if span := sent[i].Sub(sent[i-14]); span <= time.Second {
				t.Errorf("15 %s packets left within %s", name, span)
			}
		}
	}
}

func TestWhatSharesARate(t *testing.T) {
	for name, c := range map[string]struct {
		packet pace.Packet
		atOnce bool
	}{
		"the same link":                  {arp(2, 1), false},
		"a VLAN on a bond with that NIC": {arp(6, 1), false},
		"another NIC":                    {arp(3, 1), true},
		"another protocol":               {dhcp(2, 1), true},
	} {
		q := full()
		q.SetLegs(5, []int{2, 3})
		q.SetLegs(6, []int{5})
		parttest.Equal(t, name, q.Add(parttest.Now, c.packet, false), c.atOnce)
	}
}

func TestOrderOfWaitingPackets(t *testing.T) {
	q, newer := full(), arp(2, 1)
	newer.Packet = wire.ARP{TargetIP: netip.MustParseAddr("192.0.2.1"), To: parttest.MAC(1)}
	q.Add(parttest.Now, arp(2, 1), false)
	q.Add(parttest.Now, arp(2, 2), false)
	q.Add(parttest.Now, arp(2, 3), true)
	q.Add(parttest.Now, newer, false)
	q.Add(parttest.Now, arp(3, 4), false)
	q.Forget(3)
	due, _ := q.Due(parttest.Now.Add(time.Minute))
	parttest.Equal(t, "the urgent one first, and the newer in place of the older", due, []pace.Packet{arp(2, 3), newer, arp(2, 2)})
	parttest.Equal(t, "still waiting", q.Waiting(2), false)
}

func TestAMessageThatIsSentOnceIsNotReplaced(t *testing.T) {
	message := func(text string, once bool) pace.Packet {
		return pace.Packet{Index: 2, Packet: wire.UDP{Dst: netip.MustParseAddrPort("192.0.2.1:67"), Payload: []byte(text), Once: once}}
	}
	decline, discover, request := message("decline", true), message("discover", false), message("request", false)
	for name, c := range map[string]struct{ added, want []pace.Packet }{
		"by a later message":      {[]pace.Packet{decline, discover, request}, []pace.Packet{decline, request}},
		"nor does it replace one": {[]pace.Packet{request, decline}, []pace.Packet{request, decline}},
	} {
		q := full()
		q.Add(parttest.Now, arp(2, 1), false) // all that follows waits behind it
		for _, p := range c.added {
			q.Add(parttest.Now, p, false)
		}
		due, _ := q.Due(parttest.Now)
		parttest.Equal(t, name, due, c.want)
	}
}
