package engine

import (
	"hash/fnv"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/netup/netup/client"
	"github.com/netup/netup/internal/kernel"
	"github.com/netup/netup/internal/model"
	"github.com/netup/netup/internal/observed"
	"github.com/netup/netup/internal/proto"
)

// The metrics of leased routes. Each depends only on the link, so it is the same in every boot.
const (
	bootMetric     = 5
	namedMetric    = 10
	everyNICMetric = 1000
	usbPenalty     = 5000
	// latePenalty is added to a lease that would take the default route from a link that works.
	latePenalty = 10_000
	// silentPenalty is added to any default route whose gateway is silent while another answers.
	silentPenalty = 1_000_000
	// ipv6Metric is what the kernel makes of an IPv6 route with none.
	ipv6Metric = 1024
)

func (e *Engine) baseMetric(d *device) uint32 {
	n := d.node
	if e.isBootDevice(n) {
		return min(bootMetric, e.belowStated)
	}
	// Under ifupdown a lease has metric 0, so a link that states any metric is meant as a backup.
	metric := min(namedMetric+n.leaseRank, e.belowStated)
	if n.origin != declared {
		// eth0 ranks above eth1. Among other names any order does, if it is always the same.
		stem := strings.TrimRight(d.Name, "0123456789")
		number, _ := strconv.ParseUint(d.Name[len(stem):], 10, 16)
		h := fnv.New32a()
		_, _ = h.Write([]byte(stem))
		metric = everyNICMetric + h.Sum32()%3000 + uint32(number%1000)
	}
	if d.info.USB {
		metric += usbPenalty
	}
	return metric
}

func (e *Engine) isBootDevice(n *node) bool {
	boot := e.plan.BootDevice
	return boot != "" && (boot == n.name || (n.dev != nil && isPort(n.dev.Link) && boot == ownMAC(n.dev.Link).String()))
}

func (e *Engine) leaseMetric(d *device) uint32 {
	if m := d.node.cfg.DHCP.Metric; m != nil {
		return *m
	}
	if d.leaseMetric == 0 {
		d.leaseMetric = e.baseMetric(d)
	}
	if !d.ranked && d.gatewayAnswered(model.IPv4) {
		d.ranked = true
		for _, r := range e.seen.Preferred(model.IPv4) {
			other := e.devices[r.Index]
			works := other != nil && other != d && other.proven(r.Via)
			for works && e.onlineAt != 0 && d.leaseMetric <= r.Metric && r.Metric < silentPenalty-latePenalty {
				d.leaseMetric += latePenalty
			}
		}
	}
	return d.leaseMetric
}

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

// demotes reports whether a default route whose gateway is silent should rank below the others.
func (e *Engine) demotes(d *device, r kernel.Route) bool {
	if have, present := d.Route(r); present && have.Protocol != r.Protocol && d.node.hasUpCommand() {
		return false // a hook has rewritten it, and a move would lose what it set
	}
	// On a starved machine the time may be up before the gateway has really been asked.
	p := d.probeOf(r.Via)
	if e.now < d.trustUntil || (d.trustUntil != 0 && d.carried && d.Losses == d.adoptedLosses && (p == nil || p.sent < trustProbes)) {
		// An adopted route keeps its rank while the gateways are asked again.
		_, high := d.Route(r)
		r.Metric += silentPenalty
		if _, low := d.Route(r); (high && d.carried) || (low && !high) {
			d.node.wakeAt(max(d.trustUntil, e.now.Add(urgentProbe)))
			return !high
		}
	}
	// The link itself is still in the set just after it has fallen silent.
	answered := e.answered[model.FamilyOf(r.To.Addr())]
	return len(answered) > 1 || (len(answered) == 1 && (!answered.has(d.node) || d.gatewayAnswered(model.FamilyOf(r.To.Addr()))))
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
			if !e.addRoute(d, w, owned) {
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
	d.syncedDowns = d.Downs
}

// forgetLostRoutes keeps routes that went with the link or an address from being taken for ones that a hook removed.
func (d *device) forgetLostRoutes() {
	d.routes = slices.DeleteFunc(d.routes, func(r kernel.Route) bool {
		_, present := d.Route(r)
		return !present
	})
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
