package ip

import (
	"github.com/netup/netup/engine/internal/part"
	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/model"
)

// IsSideRoute reports whether a route is anything but a default route of the machine: it is narrower, or in another table.
func IsSideRoute(r kernel.Route) bool { return r.To.Bits() != 0 || r.Table != model.TableMain }

// Rival is the best standing among the next hops of several side routes to one destination.
type Rival struct {
	kernel.Destination
	Standing part.Standing
}

// rival returns Silent for a route that is the only one to its destination.
func (f *Facts) rival(r kernel.Route) (best part.Standing, found bool) {
	for _, rival := range f.Rivals {
		if rival.Destination == r.Destination() {
			return rival.Standing, true
		}
	}
	return part.Silent, false
}
