// Package mtu sets a link's MTU, and takes it back once nothing asks for it.
package mtu

import (
	"cmp"

	"github.com/netup/netup/engine/internal/part"
	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/world"
)

// Ethernet is the MTU that a link has when nothing says otherwise.
const Ethernet = 1500

// Facts describe one link. An MTU of zero asks for nothing.
type Facts struct {
	Link *kernel.Link
	// Configured is the link's own option, Leased its lease's, and Least what the links above need.
	Configured, Leased, Least int
	// Inherited is what the link would get from its parent if it were made now, and the most that it can have.
	Inherited int
	// Controlled is set for a member whose master gives it its MTU.
	Controlled bool
	// IdleAbove is set while a link above is down for now. The MTU then stays, since a change resets many NICs.
	IdleAbove bool
	// Resets is set when a change may restart a NIC.
	Resets bool
	// HooksRan is set once the link's up hooks have ended, and HookRunning while one runs.
	HooksRan, HookRunning bool
	// Resuming is set when the lease is an earlier daemon's, which has then set its MTU already.
	Resuming bool
}

// State belongs to one kernel link.
type State struct {
	// own is the MTU that netup has set, and original the one to go back to.
	own, original int
	// inherited is the MTU that the link last had, or could have had, from its parent.
	inherited int
	// refused is set while the kernel refuses the wanted MTU.
	refused bool
}

// New returns the state of a link that netup sees for the first time.
func New(have, configured int) State {
	if have == configured {
		return State{original: Ethernet}
	}
	return State{original: have}
}

// Adopt takes an MTU that the configuration or the lease asks for as netup's own.
func (s *State) Adopt(f Facts, r world.Record) {
	have := f.Link.MTU
	s.inherited = f.Inherited
	if s.refused = r.MTUDue; have == f.Configured || have == f.Leased || (have == f.Least && have > Ethernet) {
		s.own, s.original = have, Ethernet
	}
}

// Original returns the MTU to go back to.
func (s *State) Original() int { return s.original }

// Recall replaces the MTU to go back to with an earlier Original.
func (s *State) Recall(original int) { s.original = original }

// Own returns the MTU that the link has where no master gives it another.
func (s *State) Own() int { return cmp.Or(s.own, s.original) }

// Save notes a refusal, so that the next daemon does not take it for a hook's doing.
func (s *State) Save(r *world.Record) { r.MTUDue = s.refused }

// Set returns the step that gives the link its MTU.
func (s *State) Set(f Facts) (r part.Result) {
	if !s.follows(f) {
		s.inherited = f.Inherited
	}
	switch want := s.wanted(f); want {
	case 0:
		s.refused = false
	case f.Link.MTU:
		s.own, s.refused = want, false
	default:
		r.DoInterrupting(f.Link.Carrier && (f.Resets || want < f.Link.MTU), part.Optional, kernel.SetMTU{Index: f.Link.Index, MTU: want})
	}
	return r
}

// Done takes the outcome of a step of Set.
func (s *State) Done(change kernel.Change, err error) {
	if s.refused = err != nil; err == nil {
		s.own = change.(kernel.SetMTU).MTU
	}
}

// wanted returns zero if the link may keep the MTU that it has.
func (s *State) wanted(f Facts) int {
	switch {
	case f.Configured != 0:
		return f.Configured
	case f.Leased != 0:
		return s.leased(f, max(f.Leased, f.Least))
	case s.follows(f):
		return max(f.Inherited, f.Least)
	case f.Link.MTU < f.Least:
		return f.Least
	case s.own != 0 && !f.IdleAbove:
		return s.former(f)
	}
	return 0
}

// follows reports whether the link still has what it inherited, though its parent now has another
// MTU. The kernel hands an MTU on only when it makes the link.
func (s *State) follows(f Facts) bool {
	return f.Inherited != 0 && f.Inherited != s.inherited && f.Link.MTU == s.inherited && !f.Controlled
}

// leased sets a lease's MTU only once on a link with hooks, since they may know better.
func (s *State) leased(f Facts, mtu int) int {
	if f.HooksRan && f.Resuming && !s.refused {
		s.own = mtu
	}
	if mtu == s.own && f.Link.MTU >= f.Least && (f.HooksRan || f.HookRunning) {
		return 0
	}
	return mtu
}

// former takes back an MTU that an option, a lease or a link above no longer asks for.
func (s *State) former(f Facts) int {
	if f.Inherited != 0 {
		s.original = f.Inherited
	}
	if f.Link.MTU != s.original && f.Link.MTU == s.own {
		return max(s.original, f.Least)
	}
	if f.Link.Master == 0 { // a member gets its old MTU back when it leaves
		s.own = 0
	}
	return 0
}

// Restore gives a link that netup lets go its original MTU, unless something else has changed it since.
func (s *State) Restore(l *kernel.Link) (r part.Result) {
	if l.MTU == s.own && l.MTU != s.original {
		r.DoInterrupting(l.Carrier, part.Optional, kernel.SetMTU{Index: l.Index, MTU: s.original})
	}
	return r
}
