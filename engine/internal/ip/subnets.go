package ip

import (
	"github.com/netup/netup/engine/internal/part"
	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/observed"
	"github.com/netup/netup/internal/core/slices"
)

// restoreSubnets puts back the routes that the kernel made for netup's addresses. It makes them
// only once, and after an "ip route flush" no gateway can be reached without them.
func (s *State) restoreSubnets(f Facts) (r part.Result) {
	if f.HookRunning {
		return r
	}
	s.settleLosses(f.Link, func(lost kernel.Route) bool {
		// When an address gets another metric, the kernel replaces its route.
		moved := slices.ContainsFunc(f.Link.Subnets, func(r kernel.Route) bool { return r.To == lost.To && r.Metric != lost.Metric })
		return moved || !slices.ContainsFunc(s.addrs, func(a address) bool {
			_, present := f.Link.Addr(a.Addr)
			return present && observed.Subnet(a.Addr) == lost.To && (!lost.Source.IsValid() || lost.Source == a.Prefix.Addr())
		})
	})
	for _, lost := range f.Link.LostSubnets {
		if !slices.Contains(s.settledLosses, lost.Serial) {
			r.Steps = append(r.Steps, addRoute(lost.Route, f.Link.Downs == s.downs))
		}
	}
	return r
}

// LeaveSubnets takes the subnet routes that are missing now as removed on purpose.
func (s *State) LeaveSubnets(l *observed.Link) {
	s.settleLosses(l, func(kernel.Route) bool { return true })
}

func (s *State) settleLosses(l *observed.Link, settles func(kernel.Route) bool) {
	var settled []int
	for _, lost := range l.LostSubnets {
		if slices.Contains(s.settledLosses, lost.Serial) || settles(lost.Route) {
			settled = append(settled, lost.Serial)
		}
	}
	s.settledLosses = settled
}
