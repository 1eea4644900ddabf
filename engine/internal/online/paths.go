package online

import (
	"maps"
	"time"

	"github.com/netup/netup/engine/internal/part"
	"github.com/netup/netup/internal/core/clock"
	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/list"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/slices"
	"github.com/netup/netup/internal/core/status"
)

// WayOut returns every next hop that the kernel may choose toward the world, from the paths to the
// part.Far addresses. A sample that a narrow route catches does not count, unless all are routed that way, as by a full table.
func WayOut(samples []kernel.Paths) kernel.Paths {
	var broad, all []kernel.Route
	outcome := kernel.Forwarded
	for _, p := range samples {
		if p.Outcome != kernel.Forwarded {
			outcome = p.Outcome
		}
		for _, hop := range p.Hops {
			if all = list.Add(all, hop); hop.To.Bits() <= part.BroadPrefix {
				broad = list.Add(broad, hop)
			}
		}
	}
	switch {
	case len(broad) > 0:
		return kernel.Paths{Outcome: kernel.Forwarded, Hops: broad}
	case outcome == kernel.Forwarded:
		return kernel.Paths{Outcome: outcome, Hops: all}
	}
	return kernel.Paths{Outcome: outcome}
}

// leaves reports whether a packet can leave by a next hop toward the world.
func (r *Rule) leaves(hop kernel.Route) bool {
	l := r.byDevice[hop.Index]
	return l != nil && l.State == status.StateUsable && l.works[model.FamilyOf(hop.To.Addr())] && l.Hops.By(hop).Alive &&
		(!r.needsUnderlay(l) || r.any(underlay))
}

// needsUnderlay reports whether the link is a tunnel with no known far end, and so is only as good as some link that can
// carry it. A namespace that has never had such a link has got its tunnel from another.
func (r *Rule) needsUnderlay(l *judged) bool {
	return r.hadUnderlay && l.Device.IsTunnel() && l.FarEnd == nil
}

// tunnelled reports whether the kernel sends the world's packets into one of netup's tunnels. The link
// beneath is then usable for the tunnel's sake, and shows no isolated network.
func (r *Rule) tunnelled(m Machine) bool {
	for _, paths := range m.Paths {
		for _, hop := range paths.Hops {
			if l := r.byDevice[hop.Index]; l != nil && (l.FarEnd != nil || l.Virtual && l.Device.IsTunnel()) {
				return true
			}
		}
	}
	return false
}

// proven reports whether a next hop has shown itself alive since the moment that counts.
func (r *Rule) proven(hop kernel.Route) bool {
	if !r.leaves(hop) {
		return false
	}
	l := r.byDevice[hop.Index]
	return min(l.Hops.By(hop).ProvenAt, l.FarEnd.Proven()) >= r.proofFrom &&
		(!r.needsUnderlay(l) || slices.ContainsFunc(slices.Collect(maps.Keys(r.groups[underlay])), r.freshlyUsable))
}

// wayOut returns a link by which packets leave, if in some family every next hop that the kernel may choose passes the test.
func (r *Rule) wayOut(m Machine, passes func(kernel.Route) bool) *judged {
	for _, paths := range m.Paths {
		if len(paths.Hops) > 0 && !slices.ContainsFunc(paths.Hops, func(hop kernel.Route) bool { return !passes(hop) }) {
			return r.byDevice[paths.Hops[0].Index]
		}
	}
	return nil
}

// Routed reports whether packets can leave toward the world, in either family.
func (r *Rule) Routed(m Machine) bool { return r.wayOut(m, r.leaves) != nil }

// An answer ages. These say how old it may be when the signal is given, and when a caller starts to wait.
const (
	signalProofAge = time.Second
	waitProofAge   = 50 * time.Millisecond
)

// StartWait says that a caller has begun to wait, and so needs a new proof.
func (r *Rule) StartWait(now clock.Instant) { r.proofFrom = max(r.proofFrom, now.Add(-waitProofAge)) }

// ProofFrom returns how new a proof must be, for the next hops that the verdict or a caller depends on.
func (r *Rule) ProofFrom() clock.Instant { return r.proofFrom }
