package observed

import (
	"maps"
	"net/netip"
	"slices"

	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/list"
)

// SharedSubnets returns, in order, the subnets that several links are on.
func (s *State) SharedSubnets() []netip.Prefix {
	return list.Sorted(maps.Keys(s.shared), netip.Prefix.Compare)
}

// OnSubnet returns the indexes of the links on a subnet.
func (s *State) OnSubnet(subnet netip.Prefix) []int { return s.subnets[subnet] }

func (s *State) indexSubnets(index int, before, now []kernel.Route) {
	if slices.Equal(before, now) {
		return
	}
	set := func(subnet netip.Prefix, links []int) {
		s.subnets[subnet], s.shared[subnet] = links, true
		if len(links) < 2 {
			delete(s.shared, subnet)
		}
		if len(links) == 0 {
			delete(s.subnets, subnet)
		}
	}
	for _, r := range before {
		set(r.To, slices.DeleteFunc(s.subnets[r.To], func(i int) bool { return i == index }))
	}
	for _, r := range now {
		set(r.To, list.Add(s.subnets[r.To], index))
	}
}
