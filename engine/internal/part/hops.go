package part

import (
	"fmt"
	"net/netip"
	"slices"

	"github.com/netup/netup/internal/core/clock"
	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/reason"
)

// Hops is what is known of the next hops of one link.
type Hops struct {
	// Carrying is set while the link carries traffic. Otherwise no next hop is alive.
	Carrying bool
	// Resolves is set when the link finds its neighbours by ARP or NDP. Otherwise no next hop has to answer.
	Resolves bool
	// Heard is set once a frame has shown that the switch port forwards.
	Heard bool
	List  []Hop
}

// Hop is one next hop. Until it is Alive or Dead, it has not had the time to answer.
type Hop struct {
	Addr        netip.Addr
	Alive, Dead bool
	// Steady is set for one that is alive, and has not just come back from an outage.
	Steady bool
	// ProvenAt is when it last showed that it hears this host. It is clock.Never for one that need not.
	ProvenAt clock.Instant
	// Missed counts the requests since then.
	Missed int
}

// Of returns what is known of a next hop. The zero Addr is an on-link route's.
func (h Hops) Of(addr netip.Addr) Hop {
	switch i := slices.IndexFunc(h.List, func(hop Hop) bool { return hop.Addr == addr }); {
	case !h.Carrying:
		return Hop{Addr: addr, Dead: true}
	case !addr.IsValid() || !h.Resolves:
		return Hop{Addr: addr, Alive: true, Steady: true, ProvenAt: clock.Never}
	case i >= 0:
		return h.List[i]
	}
	return Hop{Addr: addr}
}

// Alive reports whether a packet for that next hop can leave.
func (h Hops) Alive(addr netip.Addr) bool { return h.Of(addr).Alive }

// Standing is how good a next hop is to send traffic to.
type Standing uint8

// The standings, from the worst to the best.
const (
	Silent Standing = iota
	Recovering
	Steady
)

// Standing returns the next hop's.
func (h Hop) Standing() Standing {
	switch {
	case h.Steady:
		return Steady
	case h.Alive:
		return Recovering
	}
	return Silent
}

// SilentPenalty is added to the metric of a route whose gateway is silent while another to its destination answers.
const SilentPenalty = 1_000_000

// Best returns the best standing among the next hops of the routes. One with no gateway proves nothing,
// so it does not count where it only backs up one that has a gateway.
func (h Hops) Best(routes []kernel.Route) (best Standing) {
	for _, r := range routes {
		ahead := func(g kernel.Route) bool { return g.Via.IsValid() && g.Metric%SilentPenalty < r.Metric }
		if r.Via.IsValid() || !slices.ContainsFunc(routes, ahead) {
			best = max(best, h.Of(r.Via).Standing())
		}
	}
	return best
}

// AnyAlive reports whether a packet can leave by one of the routes.
func (h Hops) AnyAlive(routes []kernel.Route) bool { return h.Best(routes) != Silent }

// Silence returns the wait for a next hop that does not answer.
func (h Hops) Silence(what string, addr netip.Addr) Wait {
	return Wait{
		Code: reason.GatewaySilent, Stage: StageGateway, Text: fmt.Sprintf("%s %s has not answered", what, addr),
		Hint: PortHint(h.Heard, "are the address and the VLAN right?"),
	}
}
