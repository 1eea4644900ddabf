package engine

import (
	"net/netip"

	"github.com/netup/netup/engine/internal/ip"
	"github.com/netup/netup/engine/internal/part"
	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/list"
	"github.com/netup/netup/internal/core/slices"
)

// findRivals pairs each of netup's side routes with the best of those to the same destination, if there is more than one way.
func (e *Engine) findRivals() map[int][]ip.Rival {
	if len(e.sideRouted) == 0 {
		return nil
	}
	type way struct {
		index    int
		via      netip.Addr
		standing part.Standing
	}
	byDestination := map[kernel.Destination][]way{}
	for n := range e.sideRouted {
		hops := n.hops()
		for _, r := range n.sideRoutes() {
			to := r.Destination()
			byDestination[to] = append(byDestination[to], way{n.Device, r.Via, hops.By(r).Standing()})
		}
	}
	rivals := map[int][]ip.Rival{}
	for n := range e.sideRouted {
		for _, r := range n.sideRoutes() {
			rival, found := ip.Rival{Destination: r.Destination()}, false
			for _, w := range byDestination[rival.Destination] {
				rival.Standing, found = max(rival.Standing, w.standing), found || w.index != n.Device || w.via != r.Via
			}
			if found {
				rivals[n.Device] = list.Add(rivals[n.Device], rival)
			}
		}
	}
	return rivals
}

func (n *node) sideRoutes() []kernel.Route {
	if n.dev == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(n.dev.ip.Routes()), func(r kernel.Route) bool { return !ip.IsSideRoute(r) })
}
