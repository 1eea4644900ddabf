package engine

import (
	"slices"

	"github.com/netup/netup/internal/core/observed"
)

// restoreSubnets puts back the routes that the kernel made for netup's addresses. It makes them
// only once, and after an "ip route flush" no gateway can be reached without them.
func (e *Engine) restoreSubnets(d *device) {
	if d.node.hooks.job != nil {
		return // the hook may have removed one on purpose
	}
	lost := d.LostSubnets
	d.LostSubnets = nil
	for _, r := range lost {
		ours := slices.ContainsFunc(d.addrs, func(a ownedAddr) bool {
			_, present := d.Addr(a.Addr)
			return present && observed.Subnet(a.Addr) == r.To && (!r.Source.IsValid() || r.Source == a.Prefix.Addr())
		})
		if ours && !e.addRoute(d, r, true) {
			d.LostSubnets = append(d.LostSubnets, r)
		}
	}
}
