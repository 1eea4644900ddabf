package online

import (
	"cmp"
	"fmt"
	"maps"
	"net/netip"

	"github.com/netup/netup/engine/internal/part"
	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/reason"
	"github.com/netup/netup/internal/core/slices"
	"github.com/netup/netup/internal/core/status"
)

// Condition is a world.Condition with its names and hosts looked up.
type Condition struct {
	// Links must each be usable, or up if they need no address.
	Links []Named
	// Any asks for any usable link.
	Any bool
	// Hosts asks that a packet can leave toward one of these.
	Hosts []Host
	// Configured asks that no link waits for udev, nor for the hook of the link HookOf, unless that is zero.
	Configured bool
	HookOf     part.ID
}

// Named is a link that a caller has named. Its ID is zero if there is none of that name.
type Named struct {
	Name string
	ID   part.ID
}

// Host is an address with the ways that the kernel may send a packet there.
type Host struct {
	Addr netip.Addr
	kernel.Paths
}

// Met reports whether a condition is met, and otherwise why not. The zero Condition is "online".
func (r *Rule) Met(m Machine, c Condition) (bool, []status.Reason) {
	fetches := len(c.Links) > 0 || c.Any || len(c.Hosts) > 0
	if !fetches && !c.Configured {
		if r.online && r.routed && r.wayOut(m, r.proven) == nil {
			return false, nil // the answer is a round trip away
		}
		return r.online, r.Reasons(m)
	}
	if c.Configured && r.any(awaitingUdev) {
		return false, r.Chain(m, r.first(awaitingUdev, furthest).ID)
	}
	if l := r.links[c.HookOf]; c.Configured && l != nil {
		return false, l.because(reason.HookRunning, l.Hooks.Phase.String()+" hook has not ended")
	}
	for _, named := range c.Links {
		l := r.links[named.ID]
		if l == nil {
			return false, []status.Reason{{Code: string(reason.UnknownLink), Link: model.Printable(named.Name), Text: "is not present, or not configured"}}
		}
		if l.State != status.StateUsable && (l.State != status.StateUp || (l.Config.Addressed() && !l.Loopback)) {
			return false, r.Chain(m, l.ID)
		}
		if l.State == status.StateUsable && !r.freshlyUsable(l) {
			return false, nil
		}
	}
	if c.Any && !r.any(usable) {
		return false, r.Reasons(m)
	}
	if c.Any && !slices.ContainsFunc(slices.Collect(maps.Keys(r.groups[usable])), r.freshlyUsable) {
		return false, nil
	}
	if why := r.unreached(m, c.Hosts); why != nil {
		return false, why
	}
	if fetches && !m.Published {
		return false, publishing()
	}
	return true, nil
}

// unreached returns nil if a packet can leave toward one of the hosts, or there are none.
func (r *Rule) unreached(m Machine, hosts []Host) (why []status.Reason) {
	for _, host := range hosts {
		next := r.unreachedHost(m, host)
		if next == nil {
			return nil
		}
		if why == nil || why[0].Code == string(reason.NoRoute) {
			why = next
		}
	}
	return why
}

// freshlyUsable reports whether a usable link has a gateway with a new proof, or needs none.
func (r *Rule) freshlyUsable(l *judged) bool {
	if l.FarEnd.Proven() < r.proofFrom {
		return false
	}
	for _, f := range model.Families {
		fresh := func(g kernel.Route) bool { return l.Hops.By(g).Alive && l.Hops.By(g).ProvenAt >= r.proofFrom }
		if gateways := l.gateways(f); l.works[f] && (len(gateways) == 0 || slices.ContainsFunc(gateways, fresh)) {
			return true
		}
	}
	return false
}

func (r *Rule) unreachedHost(m Machine, host Host) []status.Reason {
	if host.Outcome == kernel.Local {
		return nil
	}
	if len(host.Hops) == 0 || slices.ContainsFunc(host.Hops, func(hop kernel.Route) bool { return r.byDevice[hop.Index] == nil }) {
		return append(Because(reason.NoRoute, fmt.Sprintf("no route to %s", host.Addr)), r.Reasons(m)...)
	}
	for _, hop := range host.Hops {
		if why := r.unreachedBy(m, r.byDevice[hop.Index], host.Addr, cmp.Or(hop.Via, host.Addr)); why != nil {
			return why
		}
	}
	return nil
}

func (r *Rule) unreachedBy(m Machine, l *judged, host, hop netip.Addr) []status.Reason {
	var w part.Wait
	f, far := model.FamilyOf(host), l.FarEnd.To(host)
	switch {
	case l.Device.Loopback:
		return nil
	case !l.Hops.Carrying || l.Wait.Code == reason.HookRunning || l.Families[f].Confirming:
		if chain := r.Chain(m, l.ID); chain != nil {
			return chain
		}
		w = part.ForLink(reason.NoCarrier, "no carrier")
	case !l.Device.Addressed(f, l.Config.Addresses) && !l.Families[f].Anchored:
		w = noAddress(f)
	case f == model.IPv6 && l.Families[f].Lacks.Code == reason.NoLease:
		w = l.Families[f].Lacks
	case !far.Wait.None():
		return append(l.because(far.Wait.Code, model.Printable(far.Wait.Text)), r.Chain(m, far.Wait.Cause)...)
	case !l.Hops.Alive(hop):
		w = l.Hops.Silence("next hop", hop)
	case min(l.Hops.Of(hop).ProvenAt, far.ProvenAt) < r.proofFrom:
		return l.askingAgain()
	default:
		return nil
	}
	return l.because(w.Code, w.Text)
}
