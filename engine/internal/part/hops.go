package part

import (
	"fmt"
	"net/netip"

	"github.com/netup/netup/internal/core/clock"
	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/reason"
	"github.com/netup/netup/internal/core/slices"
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

// BroadPrefix is the longest prefix that still stands for the world, such as a VPN's halves or 2000::/3.
const BroadPrefix = 4

// Far returns addresses that stand for the world at large, in both halves of the address space. Nothing is sent to them.
func Far(f model.Family) [2]netip.Addr {
	if f == model.IPv4 {
		return [2]netip.Addr{netip.AddrFrom4([4]byte{44, 255, 0, 1}), netip.AddrFrom4([4]byte{200, 255, 0, 1})}
	}
	return [2]netip.Addr{netip.AddrFrom16([16]byte{0x24, 0xff, 15: 1}), netip.AddrFrom16([16]byte{0x2a, 0xff, 15: 1})}
}

// NextHop returns the neighbour that must answer for a route to work. Toward the world with no gateway, the kernel
// asks the link for each destination itself, so a router must answer by proxy for a far one.
func NextHop(r kernel.Route) netip.Addr {
	if r.Via.IsValid() || !r.To.IsValid() || r.To.Bits() > BroadPrefix {
		return r.Via
	}
	return Far(model.FamilyOf(r.To.Addr()))[0]
}

// By returns what is known of a route's next hop.
func (h Hops) By(r kernel.Route) Hop { return h.Of(NextHop(r)) }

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

// Best returns the best standing among the next hops of the routes.
func (h Hops) Best(routes []kernel.Route) (best Standing) {
	for _, r := range routes {
		best = max(best, h.By(r).Standing())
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

// SilenceOn returns the wait for a route toward the world whose next hop does not answer.
func (h Hops) SilenceOn(r kernel.Route) Wait {
	w := h.Silence("gateway", r.Via)
	if !r.Via.IsValid() {
		w.Text = "its default route has no gateway, and no router has answered by proxy"
	}
	return w
}
