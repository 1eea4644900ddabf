// Package ip owns the addresses and routes that netup puts on a link, and ranks the routes.
//
// netup removes only what it owns: what it has added, or found in place while the configuration
// or a lease asked for it.
package ip

import (
	"net/netip"

	"github.com/netup/netup/engine/internal/part"
	"github.com/netup/netup/internal/core/clock"
	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/observed"
	"github.com/netup/netup/internal/core/slices"
)

// Facts describe one link.
type Facts struct {
	Now    clock.Instant
	Link   *observed.Link
	Config *model.Link
	// Static is set when the configuration's addresses and routes are meant for this link.
	Static bool
	// Lent are the Sources of the configuration that another link has.
	Lent   []netip.Addr
	Leases part.Leases
	Hops   part.Hops
	Rank   Rank
	// Pinned is set when the root file system may use the link's static addresses and routes, which therefore stay.
	Pinned bool
	// HookRunning is set while a hook runs, which may remove a route on purpose. LeftOut are those that one has removed.
	HookRunning bool
	LeftOut     []model.Route
	// Elsewhere is, for each family, the best standing of a gateway on another link.
	Elsewhere [2]part.Standing
	// Rivals say the same for the side routes that have more than one way.
	Rivals []Rival
	// Detours are the temporary routes that should leave by this link.
	Detours []kernel.Route
	// InUse are the metrics of the IPv4 default routes on other links that carry the machine's
	// traffic. They and Stranded are needed only while MayRerank.
	InUse []uint32
	// Stranded is set when the kernel prefers an IPv4 default route that is dead, and not netup's to demote.
	Stranded bool
}

// State belongs to one kernel link.
type State struct {
	addrs  []address
	routes []kernel.Route
	// wantedAddrs and wantedRoutes pass from one stage to the next.
	wantedAddrs  []address
	wantedRoutes []kernel.Route
	// downs is the link's count of downs when addrs and routes were last put in place.
	downs int
	// lingers is set while an unwanted route stays because its successor cannot be added.
	lingers bool
	// settledLosses are the serials of the lost subnet routes that need nothing more.
	settledLosses []int
	// detours are those that were last asked for, and renewAt is when their lifetimes are set anew.
	detours []kernel.Route
	renewAt clock.Instant
	ranking
}

// Stage is one round of steps. The next is asked for once these have been taken, and passed to Done.
type Stage func(*State, Facts) part.Result

// Sync lists the stages that give a link the addresses and routes that it should have. It adds
// before it removes, since a link's last address takes its routes along, and so that a route
// that moves is never missing.
var Sync = []Stage{
	(*State).displaceAddresses, (*State).addAddresses, (*State).dropAddresses, (*State).promoteFirst,
	(*State).restoreSubnets, (*State).addRoutes, (*State).dropRoutes, (*State).arrangeRoutes, (*State).syncDetours,
}

// Clear lists the stages that remove all that netup owns.
var Clear = []Stage{
	func(s *State, f Facts) part.Result { f.Detours = nil; return s.syncDetours(f) },
	func(s *State, f Facts) part.Result { return s.removeRoutes(f, func(kernel.Route) bool { return true }) },
	func(s *State, f Facts) part.Result { return s.removeAddresses(f, func(address) bool { return true }) },
}

// Done takes in a change that has been made.
func (s *State) Done(l *observed.Link, change kernel.Change) {
	switch c := change.(type) {
	case kernel.AddAddr:
		s.own(l, s.wantedAddrs[slices.IndexFunc(s.wantedAddrs, address{Addr: c.Addr}.sameShape)])
	case kernel.RestartDAD:
		for _, a := range c.Addrs {
			s.Done(l, kernel.AddAddr{Addr: a})
		}
	case kernel.DelAddr:
		s.addrs = slices.DeleteFunc(s.addrs, func(a address) bool { return observed.SameAddr(a.Addr, c.Addr) })
		s.forgetLostRoutes(l)
	case kernel.AddRoute:
		if c.Route.Protocol == kernel.ProtocolKernel {
			s.settleLosses(l, func(r kernel.Route) bool { return r == c.Route })
		} else if c.Route.Protocol != kernel.ProtocolDetour {
			s.ownRoute(c.Route)
		}
	case kernel.DelRoute:
		if c.Route.Protocol != kernel.ProtocolDetour {
			s.routes = slices.DeleteFunc(s.routes, sameRoute(c.Route))
		}
	}
}

// Empty reports whether netup owns nothing on the link.
func (s *State) Empty(l *observed.Link) bool { return len(s.addrs)+len(s.routes)+len(l.Detours) == 0 }

// Addresses returns the addresses that netup owns.
func (s *State) Addresses() (owned []netip.Prefix) {
	for _, a := range s.addrs {
		owned = append(owned, a.Prefix)
	}
	return owned
}

// StaticIPv4 returns the owned IPv4 addresses that no lease gave, and that other hosts can see.
func (s *State) StaticIPv4() (static []netip.Addr) {
	for _, a := range s.addrs {
		if a.Prefix.Addr().Is4() && !a.leased() && a.Scope != model.ScopeHost {
			static = append(static, a.Prefix.Addr())
		}
	}
	return static
}

// Routes returns the routes that netup owns, also one that is just being put back. The caller must not change the list.
func (s *State) Routes() []kernel.Route { return s.routes }

// Lingers reports whether an unwanted route is still there because its successor cannot be added.
func (s *State) Lingers() bool { return s.lingers }

// Keys names the addresses and routes that netup owns on the link.
func (s *State) Keys(link string) (keys []kernel.ItemKey) {
	for _, a := range s.addrs {
		keys = append(keys, kernel.AddressKey(link, a.Prefix, a.Peer))
	}
	for _, r := range s.routes {
		keys = append(keys, kernel.RouteKey(link, r))
	}
	return keys
}
