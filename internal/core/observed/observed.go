// Package observed folds the kernel's events into a picture of its links, addresses, routes and rules.
package observed

import (
	"cmp"
	"net/netip"
	"path"
	"time"

	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/list"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/slices"
)

// Link is a link with all that hangs on it. Only events change it, and a pointer to it stays good
// for as long as the link lives.
type Link struct {
	kernel.Link
	VLANs []kernel.VLANRange
	Addrs []kernel.Addr
	// routes are by destination, so that a link with a great many stays quick.
	routes map[kernel.Destination][]kernel.Route
	// Subnets are the routes that the kernel has made for the link's addresses and prefixes, but for
	// link-local ones. Detours are netup's temporary routes. Later events leave both lists as they are.
	Subnets, Detours []kernel.Route
	// DetourLeft is the shortest lifetime that an event has shown for a detour, or zero. It does not run down.
	DetourLeft time.Duration
	// LostSubnets are the routes that the kernel made for addresses, and that have been removed since.
	LostSubnets []LostRoute
	lostRoutes  int
	// Downs counts the times that it was set down, and Losses those that it lost carrier.
	Downs, Losses int
	// Flushes counts the times that it lost its last IPv4 address, and with that all its IPv4 routes.
	Flushes int
	// Gone is set once the link has been removed.
	Gone bool
}

// LostRoute is one removal of a route. Serial tells it from an earlier removal of the same route.
type LostRoute struct {
	kernel.Route
	Serial int
}

// State is the picture.
type State struct {
	byIndex map[int]*Link
	byName  map[string]*Link
	members map[int][]*kernel.Link
	// routed holds the links that have a default route.
	routed map[int]*Link
	// subnets holds the links on each subnet, and shared the subnets that have several.
	subnets map[netip.Prefix][]int
	shared  map[netip.Prefix]bool
	// macs and children count the links that have an address or a parent.
	macs     map[model.MAC]int
	children map[int]int
	// borrowers holds the links that have had a route whose source is another link's address.
	borrowers map[int]bool
	policy    Policy
	touched   func(index int)
}

// New returns an empty picture, which calls touched for each link that an event changes.
func New(touched func(index int)) *State {
	s := &State{
		byIndex:   map[int]*Link{},
		byName:    map[string]*Link{},
		members:   map[int][]*kernel.Link{},
		routed:    map[int]*Link{},
		subnets:   map[netip.Prefix][]int{},
		shared:    map[netip.Prefix]bool{},
		macs:      map[model.MAC]int{},
		children:  map[int]int{},
		borrowers: map[int]bool{},
		touched:   touched,
	}
	s.policy.reset()
	return s
}

// Link returns the link with that index, or nil.
func (s *State) Link(index int) *Link { return s.byIndex[index] }

// Named returns the link with that name, or nil.
func (s *State) Named(name string) *Link { return s.byName[name] }

// Members returns the links whose master has that index.
func (s *State) Members(index int) []*kernel.Link { return s.members[index] }

// Tables returns those that hold a route of the kinds that have events, in no order and with repeats.
func (s *State) Tables() (tables []uint32) {
	note := func(r kernel.Route) {
		if r.Table != model.TableMain {
			tables = append(tables, r.Table)
		}
	}
	for r := range s.policy.drops {
		note(r)
	}
	for _, l := range s.byIndex {
		for _, routes := range l.routes {
			for _, r := range routes {
				note(r)
			}
		}
	}
	return tables
}

// VRFs returns the table of each, by name.
func (s *State) VRFs() map[string]uint32 {
	tables := map[string]uint32{}
	for _, l := range s.byIndex {
		if l.Table != model.TableMain && !l.InVRF() {
			tables[l.Name] = l.Table
		}
	}
	return tables
}

// HasMAC reports whether a link has that address. One that is down counts, since its last packets may still arrive.
func (s *State) HasMAC(mac model.MAC) bool { return s.macs[mac] > 0 }

// HasChild reports whether a link that is up stands on that one.
func (s *State) HasChild(index int) bool { return s.children[index] > 0 }

func (s *State) count(l *kernel.Link, by int) {
	if l.Index == 0 {
		return
	}
	if s.macs[l.MAC] += by; s.macs[l.MAC] == 0 {
		delete(s.macs, l.MAC)
	}
	if !l.Up {
		return
	}
	if s.children[l.Parent] += by; s.children[l.Parent] == 0 {
		delete(s.children, l.Parent)
	}
}

// Indexes returns those of all links, in order.
func (s *State) Indexes() []int { return list.Keys(s.byIndex) }

// Picks reports whether a match takes the link.
func (s *State) Picks(m model.Match, l *Link) bool {
	if !l.Matches(m) || m.Nth == 0 {
		return l.Matches(m)
	}
	nth := 0
	for index, other := range s.byIndex {
		if index <= l.Index && other.Matches(m) {
			nth++
		}
	}
	return nth == m.Nth
}

// Matches reports whether the link fits the patterns of a match.
func (l *Link) Matches(m model.Match) bool {
	glob := func(pattern, text string) bool {
		ok, _ := path.Match(pattern, text) // a malformed pattern matches nothing
		return ok || pattern == ""
	}
	// Links above a NIC share its address.
	return glob(m.Name, l.Name) && (m.MAC == "" || (l.IsPort() && glob(m.MAC, l.OwnMAC().String())))
}

// Dump returns the events from which another State gets the same picture.
func (s *State) Dump() kernel.Dump {
	var links, rest []kernel.Event
	for _, index := range s.Indexes() {
		l := s.byIndex[index]
		links, rest = append(links, kernel.LinkSeen{Link: l.Link}), append(rest, kernel.VLANsSeen{Index: index, VLANs: l.VLANs})
		for _, a := range l.Addrs {
			rest = append(rest, kernel.AddrSeen{Addr: a})
		}
		for _, r := range slices.Concat(l.Routes(), l.Subnets, l.Detours) {
			rest = append(rest, kernel.RouteSeen{Route: r})
		}
	}
	for _, r := range s.policy.Drops() {
		rest = append(rest, kernel.RouteSeen{Route: r})
	}
	for _, r := range s.policy.Rules() {
		rest = append(rest, kernel.RuleSeen{Rule: r})
	}
	return kernel.Dump{Events: append(links, rest...)}
}

// Repeats reports whether an event shows a link just as it is known. The kernel sends one for each
// change of a link, also of what netup does not read.
func (s *State) Repeats(event kernel.Event) bool {
	seen, ok := event.(kernel.LinkSeen)
	known := s.byIndex[seen.Link.Index]
	return ok && known != nil && seen.Link.Repeats(&known.Link)
}

// Apply takes in one event.
func (s *State) Apply(event kernel.Event) {
	switch ev := event.(type) {
	case kernel.Dump:
		s.dump(ev.Events)
	case kernel.LinkSeen:
		s.linkSeen(ev.Link)
	case kernel.LinkGone:
		s.update(ev.Index, s.remove)
	case kernel.VLANsSeen:
		s.update(ev.Index, func(l *Link) { l.VLANs = ev.VLANs })
	case kernel.AddrSeen:
		s.update(ev.Addr.Index, func(l *Link) { l.addrSeen(ev.Addr) })
	case kernel.AddrGone:
		s.update(ev.Addr.Index, func(l *Link) { l.addrGone(ev.Addr) })
		s.sourceGone(ev.Addr.Prefix.Addr())
	case kernel.RouteSeen:
		if ev.Replaces {
			s.replaced(ev.Route)
		}
		s.routeSeen(ev.Route)
		if ev.Route.Protocol == kernel.ProtocolDetour && ev.Lifetime > 0 {
			s.update(ev.Route.Index, func(l *Link) { l.DetourLeft = min(cmp.Or(l.DetourLeft, ev.Lifetime), ev.Lifetime) })
		}
	case kernel.RouteGone:
		s.routeGone(ev.Route)
	case kernel.RuleSeen:
		s.policy.ruleSeen(ev.Rule)
	case kernel.RuleGone:
		s.policy.ruleGone(ev.Rule)
	case kernel.NeighbourChanged:
		s.touched(ev.Index)
	}
}

func (s *State) update(index int, change func(*Link)) {
	l := s.byIndex[index]
	if l == nil {
		return
	}
	before := l.Subnets
	change(l)
	s.indexSubnets(index, before, l.Subnets)
	if !l.Gone && l.HasDefault() {
		s.routed[index] = l
	} else {
		delete(s.routed, index)
	}
	s.touched(index)
}

func (s *State) dump(events []kernel.Event) {
	s.policy.reset()
	alive := map[int]bool{}
	for _, event := range events {
		if ev, ok := event.(kernel.LinkSeen); ok {
			alive[ev.Link.Index] = true
		}
	}
	for _, index := range s.Indexes() {
		if alive[index] {
			s.update(index, func(l *Link) { l.VLANs, l.Addrs, l.routes, l.Subnets, l.Detours = nil, nil, nil, nil, nil })
		} else {
			s.update(index, s.remove)
		}
	}
	for _, event := range events {
		s.Apply(event)
	}
}

func (s *State) linkSeen(now kernel.Link) {
	if s.byIndex[now.Index] == nil {
		s.byIndex[now.Index] = &Link{}
	}
	s.update(now.Index, func(l *Link) {
		was := l.Link
		if was.Master != now.Master {
			s.leave(l)
			if now.Master != 0 {
				s.members[now.Master] = append(s.members[now.Master], &l.Link)
			}
		}
		if was.Name != now.Name && s.byName[was.Name] == l {
			delete(s.byName, was.Name)
		}
		s.count(&was, -1)
		s.count(&now, +1)
		l.Link, s.byName[now.Name] = now, l
		if was.Carrier && (!now.Carrier || was.CarrierChanges != now.CarrierChanges) {
			l.Losses++
		}
		if was.Up && !now.Up {
			l.Downs++
			l.routes, l.LostSubnets = nil, nil
			l.Subnets, l.Detours = nil, nil
		}
		if now.Master != 0 {
			s.touched(now.Master)
		}
	})
}

func (s *State) remove(l *Link) {
	s.leave(l)
	if s.byName[l.Name] == l {
		delete(s.byName, l.Name)
	}
	delete(s.byIndex, l.Index)
	delete(s.borrowers, l.Index)
	s.count(&l.Link, -1)
	l.Gone, l.Subnets = true, nil
}

func (s *State) leave(l *Link) {
	if l.Master == 0 {
		return
	}
	l.VLANs = nil // a port's VLANs go with its membership, and no event says so
	rest := slices.DeleteFunc(s.members[l.Master], func(m *kernel.Link) bool { return m == &l.Link })
	if s.members[l.Master] = rest; len(rest) == 0 {
		delete(s.members, l.Master)
	}
	s.touched(l.Master)
}
