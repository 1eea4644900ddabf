package ip

import (
	"net/netip"

	"github.com/netup/netup/engine/internal/part"
	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/model"
)

// IsSideRoute reports whether a route is anything but a default route of the machine: it is narrower, or in another table.
func IsSideRoute(r kernel.Route) bool { return r.To.Bits() != 0 || r.Table != model.TableMain }

// Destination is a prefix in a table. Among the routes to one, the kernel chooses by metric.
type Destination struct {
	Table uint32
	To    netip.Prefix
}

// DestinationOf returns where a route leads.
func DestinationOf(r kernel.Route) Destination { return Destination{r.Table, r.To} }

// Rival is the best standing among the next hops of several side routes to one destination.
type Rival struct {
	Destination
	Standing part.Standing
}

// rival returns Silent for a route that is the only one to its destination.
func (f *Facts) rival(r kernel.Route) (best part.Standing, found bool) {
	for _, rival := range f.Rivals {
		if rival.Destination == DestinationOf(r) {
			return rival.Standing, true
		}
	}
	return part.Silent, false
}
