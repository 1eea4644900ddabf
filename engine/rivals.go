package engine

import (
	"net/netip"

	"github.com/netup/netup/engine/internal/ip"
	"github.com/netup/netup/engine/internal/part"
	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/list"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/slices"
)

// findRivals pairs each of netup's narrower routes with the best of those to the same destination, if there is more than one way.
func (e *Engine) findRivals() map[int][]ip.Rival {
	if len(e.narrow) == 0 {
		return nil
	}
	type way struct {
		index    int
		via      netip.Addr
		standing part.Standing
	}
	byDestination := map[netip.Prefix][]way{}
	for n := range e.narrow {
		hops := n.hops()
		for _, r := range n.narrowRoutes() {
			byDestination[r.To] = append(byDestination[r.To], way{n.Device, r.Via, hops.Of(r.Via).Standing()})
		}
	}
	rivals := map[int][]ip.Rival{}
	for n := range e.narrow {
		for _, r := range n.narrowRoutes() {
			rival, found := ip.Rival{To: r.To}, false
			for _, w := range byDestination[r.To] {
				rival.Standing, found = max(rival.Standing, w.standing), found || w.index != n.Device || w.via != r.Via
			}
			if found {
				rivals[n.Device] = list.Add(rivals[n.Device], rival)
			}
		}
	}
	return rivals
}

// narrowRoutes returns netup's routes on the link in the main table, but for the default ones.
func (n *node) narrowRoutes() []kernel.Route {
	if n.dev == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(n.dev.ip.Routes()), func(r kernel.Route) bool { return !isNarrow(r) })
}

func isNarrow(r kernel.Route) bool { return r.To.Bits() != 0 && r.Table == model.TableMain }
