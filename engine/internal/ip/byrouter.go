package ip

import (
	"github.com/netup/netup/engine/internal/part"
	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/slices"
)

// routesByRouter returns the configured routes whose next hop is the first router of the lease or of the advertisements.
func routesByRouter(f Facts, leaseMetric func(Facts) uint32) (want []kernel.Route) {
	for _, r := range f.Config.LeaseRoutes {
		lease := f.Leases.Routers
		if r.To.Addr().Is4() {
			lease = f.Leases.DHCP4
		}
		if lease == nil {
			continue
		}
		i := slices.IndexFunc(lease.Routes, model.Route.IsGateway)
		if i < 0 {
			continue
		}
		via := lease.Routes[i].Via
		w := kernel.Route{
			Index: f.Link.Index, To: r.To, Via: via, Source: r.Source, Metric: part.IPv6Metric, MTU: r.MTU, Table: r.Table, Protocol: kernel.ProtocolDHCP,
		}
		if via.Is4() {
			w.Metric, w.OnLink = leaseMetric(f), !lease.Address().Contains(via)
		}
		if r.Metric != nil {
			w.Metric = *r.Metric
		}
		want = append(want, w)
	}
	return want
}

// adoptByRouter takes those routes whatever their metric, which may have been the lease's rank.
func (s *State) adoptByRouter(f Facts) {
	for _, w := range routesByRouter(f, func(Facts) uint32 { return 0 }) {
		for _, r := range f.Link.Alike(w) {
			if r.Via == w.Via && r.Protocol == w.Protocol && !s.owns(r) {
				s.routes = append(s.routes, r)
			}
		}
	}
}
