package part

import (
	"fmt"
	"net/netip"
	"slices"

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

// Hop is one next hop.
type Hop struct {
	Addr  netip.Addr
	Alive bool
	// Asked counts the requests that it has been sent.
	Asked int
}

// Of returns what is known of a next hop.
func (h Hops) Of(addr netip.Addr) Hop {
	if i := slices.IndexFunc(h.List, func(hop Hop) bool { return hop.Addr == addr }); i >= 0 {
		return h.List[i]
	}
	return Hop{Addr: addr}
}

// Alive reports whether a packet for that next hop can leave. The zero Addr is an on-link route's.
func (h Hops) Alive(addr netip.Addr) bool {
	return h.Carrying && (!addr.IsValid() || !h.Resolves || h.Of(addr).Alive)
}

// AnyAlive reports whether a packet can leave by one of the routes.
func (h Hops) AnyAlive(routes []kernel.Route) bool {
	return slices.ContainsFunc(routes, func(r kernel.Route) bool { return h.Alive(r.Via) })
}

// Silence returns the wait for a next hop that does not answer.
func (h Hops) Silence(what string, addr netip.Addr) Wait {
	return Wait{
		Code: reason.GatewaySilent, Stage: StageGateway, Text: fmt.Sprintf("%s %s has not answered", what, addr),
		Hint: PortHint(h.Heard, "are the address and the VLAN right?"),
	}
}
