package ip

import (
	"github.com/netup/netup/engine/internal/part"
	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/slices"
)

// leasedRoutes returns what the configuration takes of the DHCPv4 lease's routes.
func leasedRoutes(f Facts, metric uint32) (want []kernel.Route) {
	own, use := f.Leases.DHCP4.Address(), f.Config.Leases[model.IPv4]
	if !own.IsValid() || own.Addr().IsLinkLocalUnicast() {
		return nil
	}
	routes := slices.DeleteFunc(slices.Clone(f.Leases.DHCP4.Routes), use.Ignores)
	// Without its subnet, a table would send packets for the neighbours to the gateway. So would
	// the main one for an address that dhcpcd made, whose NoSubnet cannot be taken back.
	have, _ := f.Link.Addr(kernel.Addr{Prefix: own})
	if subnet := (model.Route{To: own.Masked()}); (use.Table != f.Config.Table || have.NoSubnet) && !own.IsSingleIP() && !slices.Contains(routes, subnet) {
		routes = slices.Insert(routes, 0, subnet)
	}
	// dhcpcd gives the lease's MTU to the routes. That goes on, since to change the link's would restart many NICs.
	var mtu int
	if have.NoSubnet && f.Leases.MTU() < f.Link.MTU {
		mtu = f.Leases.MTU()
	}
	for _, r := range routes {
		want = append(want, kernel.Route{
			Index: f.Link.Index, To: r.To, Via: r.Via, Source: own.Addr(), Metric: metric, MTU: mtu, Table: use.Table,
			Protocol: kernel.ProtocolDHCP, OnLink: r.Via.IsValid() && !own.Contains(r.Via),
		})
	}
	return want
}

// advertisedRoutes returns the routers' routes where they belong in another table than the main
// one, which is the only one that the kernel itself puts them in.
func advertisedRoutes(f Facts) (want []kernel.Route) {
	use := f.Config.Leases[model.IPv6]
	if use.Table == model.TableMain || f.Leases.Routers == nil {
		return nil
	}
	var routes []model.Route
	for _, subnet := range f.Link.Subnets {
		if r := (model.Route{To: subnet.To}); r.To.Addr().Is6() && !slices.Contains(routes, r) {
			routes = append(routes, r)
		}
	}
	routes = append(routes, slices.DeleteFunc(slices.Clone(f.Leases.Routers.Routes), use.Ignores)...)
	for _, r := range routes {
		// With one metric, the kernel would spread the traffic over the routers, dead or alive.
		metric := uint32(part.IPv6Metric)
		for _, earlier := range want {
			if earlier.To == r.To {
				metric++
			}
		}
		want = append(want, kernel.Route{Index: f.Link.Index, To: r.To, Via: r.Via, Metric: metric, Table: use.Table, Protocol: kernel.ProtocolDHCP})
	}
	return want
}

// LeasesDefault reports whether the lease has a default route that is wanted in the main table.
func LeasesDefault(leases part.Leases, leftOut []model.Route) bool {
	l := leases.DHCP4
	return l != nil && leases.Use[model.IPv4].GivesDefault() && !l.Address().Addr().IsLinkLocalUnicast() &&
		slices.ContainsFunc(l.Routes, func(r model.Route) bool { return r.To.Bits() == 0 && !slices.Contains(leftOut, r) })
}
