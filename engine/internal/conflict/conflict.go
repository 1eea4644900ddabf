// Package conflict finds out whether another host has one of a link's static IPv4 addresses. It
// asks once the machine is online (RFC 5227), and takes no address away.
package conflict

import (
	"fmt"
	"net/netip"
	"sort"
	"time"

	"github.com/netup/netup/engine/internal/part"
	"github.com/netup/netup/internal/core/clock"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/slices"
	"github.com/netup/netup/internal/core/wire"
)

const (
	requests = 2
	pause    = 400 * time.Millisecond
	// turn is the time that each address of the machine gets, so that thousands stay far below the packet rate.
	turn = time.Second
	// recheckPause is how soon an address that is another host's is asked for again.
	recheckPause = 15 * time.Second
)

// longestLine is how long the links without a gateway may wait for their turns. The rest are not
// checked, so that a host with thousands of guests' networks soon falls silent.
const longestLine = 20 * time.Second

// Turns spreads the checks of all links over time. Its zero value is ready for use.
type Turns struct{ uplinks, others clock.Instant }

// next returns the first free turn, which is a while after now, or zero if there is none.
func (t *Turns) next(now clock.Instant, uplink bool) clock.Instant {
	last := &t.others
	if uplink {
		last = &t.uplinks
	} else if *last >= now.Add(longestLine) {
		return 0
	}
	*last = max(*last, now).Add(turn)
	return *last
}

// Facts describe one link.
type Facts struct {
	Now clock.Instant
	MAC model.MAC
	// Addrs are its static IPv4 addresses.
	Addrs []netip.Addr
	// Ready is set while the machine is online, and the link usable.
	Ready bool
	// Uplink is set when it has a gateway.
	Uplink bool
}

// State belongs to one kernel link.
type State struct {
	// results are in order of address.
	results []result
	// current is the address that is being checked. Its next request, or its end, is due at dueAt.
	current netip.Addr
	sent    int
	dueAt   clock.Instant
}

type result struct {
	addr netip.Addr
	// holder is the other host, if there is one.
	holder    model.MAC
	recheckAt clock.Instant
}

// CarrierLost has every address checked again, since the link may lead to another network.
func (s *State) CarrierLost() { *s = State{} }

// Check returns the request that is due.
func (s *State) Check(f Facts, turns *Turns) (r part.Result) {
	s.results = slices.DeleteFunc(s.results, func(r result) bool { return !slices.Contains(f.Addrs, r.addr) })
	if !f.Ready || !slices.Contains(f.Addrs, s.current) {
		s.current = netip.Addr{}
	}
	if s.current.IsValid() && f.Now >= s.dueAt && s.sent == requests {
		s.finish(result{recheckAt: clock.Never})
	}
	for _, addr := range f.Addrs {
		if i, found := s.find(addr); found && s.results[i].recheckAt > f.Now {
			r.WakeAt(s.results[i].recheckAt)
		} else if f.Ready && !s.current.IsValid() {
			if s.current, s.sent, s.dueAt = addr, 0, turns.next(f.Now, f.Uplink); s.dueAt == 0 {
				s.finish(result{recheckAt: clock.Never})
			}
		}
	}
	if !s.current.IsValid() {
		return r
	}
	if f.Now >= s.dueAt {
		r.Send = []wire.Packet{wire.ARP{SenderMAC: f.MAC, SenderIP: netip.IPv4Unspecified(), TargetIP: s.current}}
		s.sent, s.dueAt = s.sent+1, f.Now.Add(pause)
	}
	r.WakeAt(s.dueAt)
	return r
}

func (s *State) find(addr netip.Addr) (int, bool) {
	return sort.Find(len(s.results), func(i int) int { return addr.Compare(s.results[i].addr) })
}

func (s *State) finish(r result) {
	i, found := s.find(s.current)
	if !found {
		s.results = append(s.results, result{})
		copy(s.results[i+1:], s.results[i:])
	}
	r.addr, s.current = s.current, netip.Addr{}
	s.results[i] = r
}

// Listen returns what the link must hear.
func (s *State) Listen() wire.Listen {
	if s.current.IsValid() && s.sent > 0 {
		return wire.ListenARP
	}
	return 0
}

// Hear takes in a packet of another host. It reports whether that showed a conflict.
func (s *State) Hear(now clock.Instant, p wire.ARP) bool {
	if !s.current.IsValid() || p.SenderIP != s.current {
		return false
	}
	s.finish(result{holder: p.SenderMAC, recheckAt: now.Add(recheckPause)})
	return true
}

// Found describes a conflict, or returns "".
func (s *State) Found() string {
	for _, r := range s.results {
		if !r.holder.IsZero() {
			return fmt.Sprintf("another host, %s, has %s too", r.holder, r.addr)
		}
	}
	return ""
}
