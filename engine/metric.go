package engine

import (
	"hash/fnv"
	"slices"
	"strconv"
	"strings"

	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/model"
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

// demotes reports whether a default route whose gateway is silent should rank below the others.
func (e *Engine) demotes(d *device, r kernel.Route) bool {
	if have, present := d.Route(r); present && have.Protocol != r.Protocol && d.node.hasCommand(model.PostUp) {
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

// rank orders the default routes that state no metric.
func (g *graph) rank(planned []*node) {
	var gateways [2]uint32
	var leases uint32
	g.belowStated = everyNICMetric - 1
	stated := func(metric *uint32) {
		if metric != nil && *metric > 0 {
			g.belowStated = min(g.belowStated, *metric-1)
		}
	}
	for _, n := range planned {
		n.gatewayRank, n.leaseRank = gateways, leases
		if n.cfg.DHCP4 {
			leases++
			stated(n.cfg.DHCP.Metric)
		}
		for _, r := range slices.Concat(n.cfg.Gateways, n.cfg.Routes) {
			if r.To == model.IPv4.Default() {
				stated(r.Metric)
			}
			if r.To.Bits() == 0 && r.Metric == nil && n.cfg.Start != model.OnRequest {
				gateways[model.FamilyOf(r.To.Addr())]++
			}
		}
	}
}
