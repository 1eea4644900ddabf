package online

import (
	"cmp"

	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/slices"
)

// A machine whose way out has gone is in an outage, and must not pass for one on an isolated network.

// lastRoute remembers by which link packets last left.
type lastRoute struct {
	label string
	// unchanged is set while nobody has asked for a change since. After one, the route is missed
	// only if the link could still bring it.
	unchanged bool
	// resumed is set when it was under an earlier daemon with the same configuration, so that only "netup down" can have taken it.
	resumed bool
	// lostWith is the link's configuration, where the route had gone before any change. An edit that leaves it alone did not take the route.
	lostWith *model.Link
}

// settled reports whether the link's routes are there to stay. Otherwise a reload may be about to take them.
func (l *judged) settled(m Machine) bool { return !m.Settling && !l.Leftovers }

// followRoutes notices a route that goes before it has ever worked. That is an outage too, until any route is back.
func (r *Rule) followRoutes(m Machine) {
	hops := slices.Concat(m.Paths[model.IPv4].Hops, m.Paths[model.IPv6].Hops)
	if len(hops) > 0 {
		r.vanishedRoute = ""
	} else if !r.lastRoute.unchanged {
		r.vanishedRoute = cmp.Or(r.vanishedRoute, r.unprovenRoute)
	}
	r.unprovenRoute = ""
	for _, hop := range hops {
		if l := r.byDevice[hop.Index]; l != nil && l.settled(m) && l.Active && l.Config.Table == model.TableMain && (hop.Protocol != kernel.ProtocolRA || l.Config.Autoconfigures()) {
			r.unprovenRoute = l.Label
		}
	}
}

// outage reports whether a way out that was there has gone, though nobody asked for that.
func (r *Rule) outage() bool {
	if r.vanishedRoute != "" || r.lastRoute.unchanged {
		return true
	}
	if r.lastRoute.label == "" {
		return false
	}
	for _, l := range r.links {
		// A link that now only carries others may keep a router's route, with no address to send from.
		couldBring := r.groups[mayRoute][l] && (l.Config.Addressed() || l.Config.HasCommands())
		if l.Label == r.lastRoute.label && l.Active && (r.lastRoute.resumed || couldBring || model.Alike(r.lastRoute.lostWith, l.Config)) {
			return true
		}
	}
	return false
}

// routedBy returns the link by which the way out leads, or last did.
func (r *Rule) routedBy() string { return cmp.Or(r.vanishedRoute, r.lastRoute.label) }

// Changed says that an admin has changed what is wanted, which may rightly take the way out away.
func (r *Rule) Changed() {
	for l := range r.groups[inGrace] {
		l.givenUp = r.signalled || r.resuming
	}
	r.resuming = false
	last := lastRoute{label: r.routedBy(), lostWith: r.lastRoute.lostWith}
	if !r.routed && (r.vanishedRoute != "" || r.lastRoute.unchanged || (r.lastRoute.resumed && r.outage())) {
		for _, l := range r.links {
			if l.Label == last.label {
				last.lostWith = l.Config
			}
		}
	}
	r.lastRoute, r.unprovenRoute, r.vanishedRoute = last, "", ""
	r.signalled, r.hadUnderlay = false, false
}
