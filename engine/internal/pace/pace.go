// Package pace keeps each switch port within the packet rates. Switches shut a port that sends
// more than about 15 DHCP or ARP packets a second, whichever of its VLANs they come from.
package pace

import (
	"cmp"
	"net/netip"
	"time"

	"github.com/netup/netup/internal/core/clock"
	"github.com/netup/netup/internal/core/slices"
	"github.com/netup/netup/internal/core/wire"
)

// class is a kind of packet that switches count.
type class uint8

const (
	classDHCP class = iota
	classARP
	classNDP
	classes
)

const (
	burst = 5
	// headStart puts an urgent link's packets first, without starving the others.
	headStart = time.Second
)

var spacing = [classes]time.Duration{classDHCP: time.Second / 5, classARP: time.Second / 8, classNDP: time.Second / 8}

// Packet is a packet that the link with that index sends.
type Packet struct {
	Index  int
	Packet wire.Packet
}

// Queue holds the packets that wait for their turn. Its zero value is ready for use.
type Queue struct {
	links   map[int]*link
	waiting []entry
}

type link struct {
	// legs are the links right below by which its frames leave.
	legs []int
	// paidUntil is, for each class, until when the packets sent so far use up the rate.
	paidUntil [classes]clock.Instant
	waiting   int
}

type entry struct {
	Packet
	subject subject
	turn    clock.Instant
}

// subject is what a packet is about. A newer packet on a subject replaces one that still waits.
type subject struct {
	class  class
	target netip.Addr
	once   bool
}

func subjectOf(packet wire.Packet) subject {
	switch p := packet.(type) {
	case wire.UDP:
		return subject{classDHCP, p.Dst.Addr(), p.Once}
	case wire.ARP:
		return subject{class: classARP, target: p.TargetIP}
	case wire.NeighbourSolicit:
		return subject{class: classNDP, target: p.Target}
	}
	return subject{class: classNDP}
}

func (q *Queue) link(index int) *link {
	if q.links == nil {
		q.links = map[int]*link{}
	}
	if q.links[index] == nil {
		q.links[index] = &link{}
	}
	return q.links[index]
}

// SetLegs says by which links right below it a link's frames leave. Its packets count for each of them.
func (q *Queue) SetLegs(index int, legs []int) { q.link(index).legs = legs }

// Add reports whether the packet may be sent at once. Otherwise Due returns it later.
func (q *Queue) Add(now clock.Instant, p Packet, urgent bool) bool {
	e, l := entry{p, subjectOf(p.Packet), now}, q.link(p.Index)
	if l.waiting > 0 && !e.subject.once {
		if i := slices.IndexFunc(q.waiting, func(w entry) bool { return w.Index == p.Index && w.subject == e.subject }); i >= 0 {
			q.waiting[i].Packet = p
			return false
		}
	}
	if len(q.waiting) == 0 && q.pay(now, e) == 0 {
		return true
	}
	if urgent {
		e.turn = now.Add(-headStart)
	}
	i, _ := slices.BinarySearchFunc(q.waiting, e.turn+1, func(w entry, t clock.Instant) int { return cmp.Compare(w.turn, t) })
	q.waiting = slices.Insert(q.waiting, i, e)
	l.waiting++
	return false
}

// Due returns the packets whose turn has come, and when the next one's will.
func (q *Queue) Due(now clock.Instant) (due []Packet, next clock.Instant) {
	next = clock.Never
	q.waiting = slices.DeleteFunc(q.waiting, func(e entry) bool {
		if at := q.pay(now, e); at != 0 {
			next = min(next, at)
			return false
		}
		q.links[e.Index].waiting--
		due = append(due, e.Packet)
		return true
	})
	return due, next
}

// Waiting reports whether a packet of that link has not left yet.
func (q *Queue) Waiting(index int) bool { return q.links[index] != nil && q.links[index].waiting > 0 }

// Cancel drops the link's waiting packets. What it has sent still counts.
func (q *Queue) Cancel(index int) {
	if q.Waiting(index) {
		q.waiting = slices.DeleteFunc(q.waiting, func(e entry) bool { return e.Index == index })
		q.links[index].waiting = 0
	}
}

// Forget is for a link that no longer exists.
func (q *Queue) Forget(index int) {
	q.Cancel(index)
	delete(q.links, index)
}

// pay charges the packet to all its ports and returns zero, or else returns when they will allow it.
func (q *Queue) pay(now clock.Instant, e entry) clock.Instant {
	ports, c := q.ports(e.Index, nil), e.subject.class
	at := now
	for _, port := range ports {
		at = max(at, port.paidUntil[c].Add(-(burst-1)*spacing[c]))
	}
	if at > now {
		return at
	}
	for _, port := range ports {
		port.paidUntil[c] = max(port.paidUntil[c], now).Add(spacing[c])
	}
	return 0
}

// ports appends the link, and all down to the NICs that a packet from it may leave by.
func (q *Queue) ports(index int, found []*link) []*link {
	l := q.link(index)
	if slices.Contains(found, l) {
		return found
	}
	found = append(found, l)
	for _, leg := range l.legs {
		found = q.ports(leg, found)
	}
	return found
}
