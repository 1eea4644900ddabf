package engine

import (
	"net/netip"

	"github.com/netup/netup/engine/internal/online"
	"github.com/netup/netup/engine/internal/part"
	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/kind"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/observed"
	"github.com/netup/netup/internal/core/reason"
	"github.com/netup/netup/internal/core/slices"
	"github.com/netup/netup/internal/core/status"
	"github.com/netup/netup/internal/core/world"
)

// vrfNamed returns the kernel's VRF of that name, or nil.
func (e *Engine) vrfNamed(name string) *observed.Link {
	if l := e.seen.Named(name); l != nil && l.Table != model.TableMain && !l.InVRF() {
		return l
	}
	return nil
}

// vrfAround returns the name of the VRF that a link is in, or is. It is empty for any other link.
func (e *Engine) vrfAround(l *observed.Link) string {
	if l.InVRF() {
		l = e.seen.Link(l.Master)
	}
	if l == nil || l.Table == model.TableMain {
		return ""
	}
	return l.Name
}

// lookUpIn leaves out what the kernel finds in the main table, where it goes on if the VRF's has no route.
func (e *Engine) lookUpIn(vrf *observed.Link, addr netip.Addr) kernel.Paths {
	paths := e.pathsOf(kernel.Flow{To: addr, Index: vrf.Index})
	if slices.ContainsFunc(paths.Hops, func(hop kernel.Route) bool { return hop.Table == model.TableMain }) {
		return kernel.Paths{}
	}
	return paths
}

// hostsInVRF returns the hosts that a caller waits for in a VRF. If it names none, they stand for the VRF's way out in each family.
func (e *Engine) hostsInVRF(c world.Condition) (hosts []online.Host) {
	vrf := e.vrfNamed(c.VRF)
	if vrf == nil {
		return nil
	}
	for _, addr := range c.RouteTo {
		hosts = append(hosts, online.Host{Addr: addr, Paths: e.lookUpIn(vrf, addr)})
	}
	if len(hosts) > 0 {
		return hosts
	}
	for _, f := range model.Families {
		var samples []kernel.Paths
		for _, addr := range part.Far(f) {
			samples = append(samples, e.lookUpIn(vrf, addr))
		}
		if out := online.WayOut(samples); len(out.Hops) > 0 {
			hosts = append(hosts, online.Host{Addr: part.Far(f)[0], Paths: out})
		}
	}
	return hosts
}

// whyNoWayOut explains a VRF for which hostsInVRF has nothing.
func (e *Engine) whyNoWayOut(name string) []status.Reason {
	n, facts := e.find(name), e.explainFacts()
	why := status.Reason{Code: string(reason.NoDefaultRoute), Link: model.Printable(name), Text: "has no default route"}
	if e.vrfNamed(name) == nil {
		why.Code, why.Text = string(reason.UnknownLink), "is not present, or not a VRF"
	}
	if n == nil {
		return []status.Reason{why}
	}
	for _, l := range withFirst(n, n.members) {
		if chain := e.rule.Chain(facts, l.ID); chain != nil {
			return append([]status.Reason{why}, chain...)
		}
	}
	return []status.Reason{why}
}

// clearChosenTable follows the end of a VRF whose table netup has chosen. The kernel leaves the routes that drop
// packets there, since they have no link, and the VRF's commands would fail to add them again.
func (e *Engine) clearChosenTable(n *node, table uint32) {
	chose := func(spec kind.Spec) bool {
		vrf, ok := spec.(kind.VRF)
		return ok && vrf.AnyTable() && vrf.Traits().Table == table
	}
	if chose(n.Spec) || chose(n.Previous) {
		_ = e.take(n, part.Step{Changes: []kernel.Change{kernel.ClearTable{Table: table}}, Need: part.BestEffort})
	}
}
