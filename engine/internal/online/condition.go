package online

import (
	"cmp"
	"fmt"
	"net/netip"

	"github.com/netup/netup/engine/internal/part"
	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/reason"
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

// Host is an address with the way that the kernel would send a packet there. The zero Route is none.
type Host struct {
	Addr  netip.Addr
	Route kernel.Route
}

// Met reports whether a condition is met, and otherwise why not. The zero Condition is "online".
func (r *Rule) Met(m Machine, c Condition) (bool, []status.Reason) {
	fetches := len(c.Links) > 0 || c.Any || len(c.Hosts) > 0
	if !fetches && !c.Configured {
		return r.online, r.Reasons(m)
	}
	if c.Configured && r.any(awaitingUdev) {
		return false, r.Chain(m, r.first(awaitingUdev, furthest).ID)
	}
	if l := r.links[c.HookOf]; c.Configured && l != nil {
		return false, l.because(reason.HookRunning, l.Hooks.Phase.String()+" hook is running")
	}
	for _, named := range c.Links {
		l := r.links[named.ID]
		if l == nil {
			return false, []status.Reason{{Code: string(reason.UnknownLink), Link: model.Printable(named.Name), Text: "is not present, or not configured"}}
		}
		if l.State != status.StateUsable && (l.State != status.StateUp || (l.Config.Addressed() && !l.Loopback)) {
			return false, r.Chain(m, l.ID)
		}
	}
	if c.Any && !r.any(usable) {
		return false, r.Reasons(m)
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

func (r *Rule) unreachedHost(m Machine, host Host) []status.Reason {
	l, f, hop := r.byDevice[host.Route.Index], model.FamilyOf(host.Addr), cmp.Or(host.Route.Via, host.Addr)
	var w part.Wait
	switch {
	case l == nil:
		return append(Because(reason.NoRoute, fmt.Sprintf("no route to %s", host.Addr)), r.Reasons(m)...)
	case l.Device.Loopback:
		return nil
	case !l.Hops.Carrying || l.Wait.Code == reason.HookRunning || l.Families[f].Confirming:
		if chain := r.Chain(m, l.ID); chain != nil {
			return chain
		}
		w = part.ForLink(reason.NoCarrier, "no carrier")
	case !l.Device.Addressed(f, l.Config.Addresses):
		w = noAddress(f)
	case f == model.IPv6 && l.Families[f].Lacks.Code == reason.NoLease:
		w = l.Families[f].Lacks
	case !l.Hops.Alive(hop):
		w = l.Hops.Silence("next hop", hop)
	default:
		return nil
	}
	return l.because(w.Code, w.Text)
}
