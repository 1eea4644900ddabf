package engine

import (
	"fmt"

	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/slices"
)

// maxShadowLookups keeps the status quick on a link with a great many routes.
const maxShadowLookups = 64

// shadowNotes names the link's static routes that lose to another with the same destination and
// metric. It asks the kernel, since other programs' routes have no events but for the default ones.
func (e *Engine) shadowNotes(n *node) (notes []string) {
	if !n.carrying() {
		return nil
	}
	routes := n.dev.ip.Routes()
	for _, own := range routes[:min(len(routes), maxShadowLookups)] {
		if own.Protocol != kernel.ProtocolStatic || own.To.Bits() == 0 {
			continue
		}
		sample := own.To.Addr()
		if !own.To.IsSingleIP() {
			sample = sample.Next() // the first address of a subnet may count as a broadcast
		}
		hops := e.lookUp(sample).Hops
		if len(hops) == 0 || slices.ContainsFunc(hops, func(h kernel.Route) bool { return h.Index == own.Index && h.Via == own.Via }) {
			continue
		}
		winner := hops[0]
		if l := e.seen.Link(winner.Index); l != nil && winner.To == own.To && winner.Table == own.Table && winner.Metric == own.Metric {
			notes = append(notes, fmt.Sprintf("route %s is not used: %s on %s has the same metric and comes first", own, winner, l.Name))
		}
	}
	return notes
}
