package ip

import (
	"github.com/netup/netup/engine/internal/part"
	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/slices"
)

// arrangeRoutes keeps the static IPv4 routes with one destination and metric in the order of a boot,
// since the kernel uses the oldest. It can only append, so all from the first misplaced one on are added anew.
func (s *State) arrangeRoutes(f Facts) (r part.Result) {
	// reached holds, for each destination and metric, the place in the kernel's list that the next route must not lie before.
	reached := map[way]int{}
	for _, w := range s.wantedRoutes {
		alike := f.Link.Alike(w)
		if len(alike) < 2 || w.Protocol != kernel.ProtocolStatic || !w.To.Addr().Is4() || f.HookRunning {
			continue
		}
		peers := way{table: w.Table, metric: w.Metric, to: w.To}
		switch place := slices.IndexFunc(alike, sameRoute(w)); {
		case place < 0:
		case place >= reached[peers]:
			reached[peers] = place
		default:
			step := addRoute(w, false)
			step.Changes = append([]kernel.Change{kernel.DelRoute{Route: alike[place]}}, step.Changes...)
			r.Steps, reached[peers] = append(r.Steps, step), len(alike)
		}
	}
	return r
}
