// Package carrier says whether a link and all below it carry traffic, and notices when that
// traffic may have begun to take another way.
package carrier

import (
	"cmp"

	"github.com/netup/netup/engine/internal/part"
	"github.com/netup/netup/internal/core/clock"
	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/kind"
	"github.com/netup/netup/internal/core/reason"
	"github.com/netup/netup/internal/core/slices"
)

// Facts describe one link that is up.
type Facts struct {
	Now clock.Instant
	// Spec is nil for hardware.
	Spec kind.Spec
	// View leaves out the members that have carrier and still drop all, as a bond does while it negotiates.
	View kind.View
	// TakenBy names a master that netup did not want for the link.
	TakenBy string
	// Parent has a zero ID if there is none. Members are the configured ones.
	Parent  Lower
	Members []Lower
}

// Lower is a link right below.
type Lower struct {
	ID       part.ID
	Stage    part.Stage
	Carrying bool
	// Joined is set for a member that is in its master, and Failing for one that a failed change holds up.
	Joined, Failing bool
}

// State belongs to one kernel link.
type State struct {
	carrying bool
	// losses is the link's count of lost carriers when it was last looked at.
	losses int
	// rewired says that the next look must count as a loss, though the count has not moved.
	rewired         bool
	legs            []Leg
	failovers, gaps int
	// refreshed is set once the kernel has been asked about a missing carrier.
	refreshed bool
	pollAt    clock.Instant
	idle      []idleMember
}

// Carrying returns what Follow was last told.
func (s *State) Carrying() bool { return s.carrying }

// Failovers counts the changes of the link's legs.
func (s *State) Failovers() int { return s.failovers }

// Gaps counts the times that the link has stopped carrying.
func (s *State) Gaps() int { return s.gaps }

// Rewired says that the link may lead to another network, though its carrier has stayed.
func (s *State) Rewired() { s.rewired = true }

// Poll reads the link and its members again, when its kind has asked for that.
func (s *State) Poll(now clock.Instant, v kind.View) (r part.Result) {
	if s.pollAt == 0 || now < s.pollAt {
		return r
	}
	s.pollAt = 0
	for _, m := range v.Members {
		r.Do(part.BestEffort, kernel.Refresh{Index: m.Index})
	}
	r.Do(part.BestEffort, kernel.Refresh{Index: v.Self.Index})
	return r
}

// Check gives no Wait if the link carries traffic. If it returns a step, the answer counts only when asked again after it.
func (s *State) Check(f Facts) (r part.Result) {
	asked := s.refreshed
	s.refreshed = false
	switch {
	case f.TakenBy != "":
		r.Wait = part.ForLink(reason.EnslavedElsewhere, "something else has made it a member of "+f.TakenBy)
	case f.Parent.ID != 0 && !f.Parent.Carrying:
		r.Wait = part.Behind(f.Parent.ID, f.Parent.Stage, reason.NoCarrier, "no carrier")
	case f.Spec != nil:
		r = s.askKind(f)
	}
	if r.Wait.None() && !f.View.Self.Carrier {
		r.Wait, s.refreshed = part.Wait{Code: reason.NoCarrier, Text: "no carrier", Stage: part.StageCarrier}, true
		if !asked {
			// The kernel batches carrier changes for up to a second, unless it is asked.
			r.Do(part.BestEffort, kernel.Refresh{Index: f.View.Self.Index})
		}
	}
	return r
}

func (s *State) askKind(f Facts) (r part.Result) {
	v := f.Spec.Carries(f.View)
	var idle []int
	if a, ok := f.Spec.(kind.Aggregate); ok && v.Code == "" {
		idle = a.Idle(f.View)
	}
	if v.Poll = cmp.Or(v.Poll, s.followIdle(f.Now, idle)); v.Poll == 0 {
		s.pollAt = 0
	} else if s.pollAt == 0 || s.pollAt > f.Now.Add(v.Poll) {
		s.pollAt = f.Now.Add(v.Poll)
	}
	r.WakeAt(s.pollAt)
	if v.Note != "" {
		r.Notes = []string{v.Note}
	}
	if v.Code == "" {
		return r
	}
	r.Wait = part.ForLink(v.Code, v.Text)
	if m := furthest(f.Members); m.ID != 0 && (!m.Carrying || m.Failing) {
		r.Wait = part.Behind(m.ID, m.Stage, v.Code, v.Text)
	}
	return r
}

// furthest returns the member that has come furthest.
func furthest(members []Lower) (best Lower) {
	for _, m := range members {
		if m.Carrying && m.Joined {
			return m
		}
		if best.ID == 0 || m.Stage > best.Stage {
			best = m
		}
	}
	return best
}

// Leg is a link right below another, by which that one's frames leave.
type Leg struct{ Index, Losses, Failovers int }

// Change is what has happened to a link's traffic since the last look.
type Change struct {
	// Lost is set when the link has stopped carrying, if only for a moment.
	Lost bool
	// Failover is set when its frames leave by other legs. Their switch ports may not forward yet.
	Failover bool
}

// Follow notes whether the link carries traffic, its count of lost carriers, and its legs.
func (s *State) Follow(carrying bool, losses int, legs []Leg) (c Change) {
	c.Lost = s.carrying && (!carrying || s.rewired || s.losses != losses || allFlapped(s.legs, legs))
	if c.Lost {
		s.gaps++
	}
	s.carrying, s.losses, s.rewired = carrying, losses, false
	if c.Failover = carrying && !slices.Equal(legs, s.legs); c.Failover {
		s.legs = legs
		s.failovers++
	}
	return c
}

// allFlapped reports whether every leg has lost carrier and got it back. A guest's port hides that
// from a bridge's own carrier, and the events may have been lost.
func allFlapped(before, now []Leg) bool {
	return len(now) > 0 && slices.EqualFunc(before, now, func(a, b Leg) bool { return a.Index == b.Index && a.Losses != b.Losses })
}
