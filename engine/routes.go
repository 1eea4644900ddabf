package engine

import (
	"net/netip"
	"slices"

	"github.com/netup/netup/client"
	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/observed"
	"github.com/netup/netup/internal/core/proto"
)

func (e *Engine) staticRoutes(d *device) []kernel.Route {
	var want []kernel.Route
	n := d.node
	rank := n.gatewayRank
	for _, r := range slices.Concat(n.cfg.Routes, n.cfg.Gateways) {
		f := model.FamilyOf(r.To.Addr())
		k := kernel.Route{Index: d.Index, To: r.To, Via: r.Via, Protocol: kernel.ProtocolStatic}
		k.OnLink = r.Via.IsValid() && (r.To.Bits() == 0 || !d.reaches(r.Via))
		if r.Metric != nil {
			k.Metric = *r.Metric
		}
		if f == model.IPv6 && k.Metric == 0 {
			k.Metric = ipv6Metric
		}
		if r.To.Bits() == 0 && r.Metric == nil {
			k.Metric += rank[f]
			rank[f]++
		}
		if e.started(n, r.Label) && (f == model.IPv4 || d.IPv6) {
			want = append(want, k)
		}
	}
	return want
}

func (d *device) reaches(hop netip.Addr) bool {
	return slices.ContainsFunc(d.Addrs, func(a kernel.Addr) bool { return a.Prefix.Contains(hop) })
}

func (d *device) leasedRoutes(l *proto.Lease, metric uint32) []kernel.Route {
	var want []kernel.Route
	own := leasedPrefix(l)
	for _, r := range l.Routes {
		want = append(want, kernel.Route{
			Index: d.Index, To: r.To, Via: r.Via, Source: own.Addr(), Metric: metric,
			Protocol: kernel.ProtocolDHCP, OnLink: r.Via.IsValid() && !own.Contains(r.Via),
		})
	}
	return want
}

func (e *Engine) wantedRoutes(d *device) []kernel.Route {
	var want []kernel.Route
	if e.static(d) {
		want = e.staticRoutes(d)
	}
	if l := d.dhcp4.out.Lease; l != nil && !leasedPrefix(l).Addr().IsLinkLocalUnicast() {
		want = append(want, d.leasedRoutes(l, e.leaseMetric(d))...)
	}
	want = slices.DeleteFunc(want, func(r kernel.Route) bool {
		return slices.Contains(d.node.hooks.dropped, model.Route{To: r.To, Via: r.Via})
	})
	for i, r := range want {
		if r.To.Bits() == 0 && r.Metric < kernel.Forever-silentPenalty && !d.proven(r.Via) && e.demotes(d, r) {
			want[i].Metric += silentPenalty
		}
	}
	return want
}

// syncRoutes adds before it removes, so that a route that moves is never missing.
func (e *Engine) syncRoutes(d *device) {
	n, want := d.node, e.wantedRoutes(d)
	var failed []netip.Prefix
	if d.Downs != d.syncedDowns {
		d.forgetLostRoutes()
	}
	for _, w := range want {
		same := func(r kernel.Route) bool { return observed.SameRoute(r, w) }
		owned := slices.ContainsFunc(d.routes, same)
		if _, present := d.Route(w); !present {
			if owned && n.hooks.job != nil {
				continue // the hook may have removed it on purpose
			}
			// The kernel would take a source that another link has, and later drop the route with no event.
			sourced := !w.Source.IsValid() || slices.ContainsFunc(d.Addrs, func(a kernel.Addr) bool { return a.Prefix.Addr() == w.Source })
			if !sourced || !e.addRoute(d, w, owned) {
				failed = append(failed, w.To)
				continue
			}
		}
		if !owned {
			d.routes = append(d.routes, w)
		}
	}
	e.dropRoutes(d, func(r kernel.Route) bool {
		return !slices.Contains(failed, r.To) && !slices.ContainsFunc(want, func(w kernel.Route) bool { return observed.SameRoute(r, w) })
	})
	d.syncedDowns, d.routeLingers = d.Downs, len(failed) > 0 && len(d.routes)+len(failed) > len(want)
}

// forgetLostRoutes keeps routes that went with the link or an address from being taken for ones that a hook removed.
func (d *device) forgetLostRoutes() {
	d.routes = slices.DeleteFunc(d.routes, d.lacks)
}

func (d *device) lacks(r kernel.Route) bool {
	_, present := d.Route(r)
	return !present
}

func (e *Engine) addRoute(d *device, r kernel.Route, again bool) bool {
	add := e.should
	if r.To.Bits() == 0 {
		add = e.must
	}
	if !add(d.node, kernel.AddRoute{Route: r}) {
		return false
	}
	if again && d.Downs == d.syncedDowns {
		e.say(client.LevelWarning, d.node.label(), "route "+r.String()+" was removed by something else; added it again")
	}
	return true
}

func (e *Engine) dropRoutes(d *device, unwanted func(kernel.Route) bool) {
	d.routes = slices.DeleteFunc(d.routes, func(r kernel.Route) bool {
		if !unwanted(r) {
			return false
		}
		have, present := d.Route(r)
		moved := slices.ContainsFunc(d.Routes, func(o kernel.Route) bool { return o.To == r.To && o != have })
		return !present || d.keeps(r.Protocol != kernel.ProtocolDHCP && !moved) || e.should(d.node, kernel.DelRoute{Route: have})
	})
}
