package observed

import (
	"net/netip"

	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/list"
	"github.com/netup/netup/internal/core/slices"
)

// SharedSubnets returns, in order, the subnets that several links are on.
func (s *State) SharedSubnets() []netip.Prefix {
	return list.KeysBy(s.shared, netip.Prefix.Compare)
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

// SubnetsWithin returns the subnets, of any link, that are narrower than wide and hold one of its addresses.
func (s *State) SubnetsWithin(wide netip.Prefix, addrs []netip.Addr) (found []netip.Prefix) {
	for _, addr := range addrs {
		for bits := wide.Bits() + 1; bits < addr.BitLen() && wide.Contains(addr); bits++ {
			if subnet := netip.PrefixFrom(addr, bits).Masked(); s.subnets[subnet] != nil {
				found = list.Add(found, subnet)
			}
		}
	}
	return found
}

// SubnetAround returns the narrowest of the link's Subnets that holds all of a prefix.
func (l *Link) SubnetAround(p netip.Prefix) (around kernel.Route) {
	for _, r := range l.Subnets {
		if r.To.Bits() <= p.Bits() && r.To.Contains(p.Addr()) && r.To.Bits() > around.To.Bits() {
			around = r
		}
	}
	return around
}
