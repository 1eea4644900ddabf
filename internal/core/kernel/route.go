package kernel

import (
	"fmt"
	"net/netip"

	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/slices"
)

// Protocol says who made a route or a rule, numbered as in the kernel.
type Protocol uint8

// The protocols that netup tells apart.
const (
	ProtocolKernel Protocol = 2
	// ProtocolBoot is what "ip route add" gives by default.
	ProtocolBoot   Protocol = 3
	ProtocolStatic Protocol = 4
	ProtocolRA     Protocol = 9
	ProtocolDHCP   Protocol = 16
	// ProtocolDetour marks netup's temporary routes. Neither Linux nor iproute2 assigns the number.
	ProtocolDetour Protocol = 117
)

// ReportedProtocols are those whose every route has events: netup's own, and the kernel's.
var ReportedProtocols = []Protocol{ProtocolKernel, ProtocolStatic, ProtocolRA, ProtocolDHCP, ProtocolDetour}

// Route is one next hop of a route. Only a Unicast one has an Index and a Via.
type Route struct {
	Index    int
	To       netip.Prefix
	Via      netip.Addr
	Source   netip.Addr
	Metric   uint32
	Table    uint32
	MTU      int
	Type     model.RouteType
	Protocol Protocol
	OnLink   bool
	// Preference is an IPv6 router's: 1 for high and -1 for low. A change ignores it.
	Preference int8
}

// Is reports whether two messages of the kernel are about one route. An IPv6 route's source does not tell:
// the kernel drops it in silence with the address, and shows one source for all next hops of a multipath route.
func (r Route) Is(other Route) bool {
	if r.To.Addr().Is6() {
		other.Source = r.Source
	}
	return r == other
}

// Reported reports whether the route has events of its own. The rest only give RoutingChanged,
// so that a full routing table costs no memory.
func (r Route) Reported() bool {
	return r.Table != model.TableLocal && (r.To.Bits() == 0 || slices.Contains(ReportedProtocols, r.Protocol))
}

func (r Route) String() string {
	s := pick(r.To.Bits() == 0, "default", r.To.String())
	if r.Type != model.Unicast {
		s = r.Type.String() + " " + s
	}
	if r.Via.IsValid() {
		s += " via " + r.Via.String()
	}
	if r.Table != model.TableMain {
		s += fmt.Sprint(" table ", r.Table)
	}
	if r.Source.IsValid() && r.Protocol == ProtocolStatic { // any other's follows from its lease or address
		s += " src " + r.Source.String()
	}
	if r.Metric != 0 {
		s += fmt.Sprint(" metric ", r.Metric)
	}
	if r.MTU != 0 {
		s += fmt.Sprint(" mtu ", r.MTU)
	}
	return s
}

// Destination is a prefix in a table. Among the routes to one, the kernel chooses by metric.
type Destination struct {
	Table uint32
	To    netip.Prefix
}

// Destination returns where the route leads.
func (r Route) Destination() Destination { return Destination{r.Table, r.To} }
