package keyfile

import (
	"cmp"
	"math"
	"strings"

	"github.com/netup/netup/internal/core/list"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/slices"
	"github.com/netup/netup/internal/core/value"
)

func (f *family) readDNS() {
	const usual = 100
	f.dnsPriority = cmp.Or(f.number("dns-priority", math.MinInt32, math.MaxInt32, 0), usual)
	off := f.method == disabled || f.method == ignore
	for _, o := range f.words("dns") {
		text, name, _ := strings.Cut(strings.TrimPrefix(o.Value, "dns+udp://"), "#")
		if strings.Contains(text, "://") {
			f.errorf(&o, "netup does not support %s; write the server's address alone", value.Quote(o.Value))
			continue
		}
		text, _, _ = strings.Cut(text, "%") // A link-local server is on this link in any case.
		switch server, err := f.address(strings.Trim(text, "[]")); {
		case f.failed(&o, err):
		case off:
			f.notApplied(&o, "the method is "+f.method)
		default:
			if f.dns.Servers = append(f.dns.Servers, server); name != "" {
				f.notApplied(new(f.with(o, "#"+name)), "netup publishes the address alone, without TLS")
			}
		}
	}
	for _, o := range f.words("dns-search") {
		switch {
		case strings.HasPrefix(o.Value, "~"):
			f.notApplied(&o, "netup does not choose name servers by domain")
		case o.Value != "." && !f.failed(&o, value.Domain(o.Value)) && !off:
			f.dns.Search = append(f.dns.Search, o.Value)
		}
	}
}

// givesDNS reports whether the family has name servers or search domains, or may learn some.
func (f *family) givesDNS(l *model.Link) bool {
	return !f.dns.Empty() || l.AsksLease(f.version) && !l.Leases[f.version].IgnoreDNS
}

// rankServers orders the name servers as NetworkManager does: by dns-priority, then by the links'
// default routes, then IPv4 first. A negative priority shuts out all that are higher, while its link works.
func (r *reader) rankServers(chosen []*profile) {
	type source struct {
		*family
		link   *model.Link
		metric int64
	}
	var sources []*source
	for _, p := range chosen {
		metric := p.defaultRouteMetric()
		for i := range p.families {
			if f := &p.families[i]; f.group != nil && !p.link.Broken && f.givesDNS(p.link) {
				sources = append(sources, &source{f, p.link, metric})
			}
		}
	}
	list.Sort(sources, func(a, b *source) int {
		return cmp.Or(cmp.Compare(a.dnsPriority, b.dnsPriority), cmp.Compare(a.metric, b.metric))
	})
	last := 0 // the rank of the last source with the priority at hand
	for i, s := range sources {
		l := s.link
		for last < len(sources) && sources[last].dnsPriority <= s.dnsPriority {
			last++
		}
		if l.DNSUpTo == 0 && s.dnsPriority < 0 {
			l.DNSUpTo = int32(last)
		}
		if l.DNSUpTo > 0 && int32(i) >= l.DNSUpTo { // The link's own other family shuts this one out.
			l.Leases[s.version].IgnoreDNS = l.AsksLease(s.version)
			continue
		}
		l.DNSRank = cmp.Or(l.DNSRank, int32(i+1))
		l.DNS = model.DNS{Servers: list.Unique(slices.Concat(l.DNS.Servers, s.dns.Servers)), Search: list.Unique(slices.Concat(l.DNS.Search, s.dns.Search))}
		r.config.FileServers = append(r.config.FileServers, s.dns.Servers...)
	}
	r.config.FileServers = list.Unique(r.config.FileServers)
}

// defaultRouteMetric returns that of the best default route which the link has or may learn. IPv4 decides before IPv6.
func (p *profile) defaultRouteMetric() int64 {
	const span = math.MaxUint32 + 1
	best := int64(2 * span)
	for _, g := range p.link.Gateways {
		metric := int64(span - 1)
		if g.Metric != nil {
			metric = int64(*g.Metric)
		}
		best = min(best, int64(model.FamilyOf(g.Via))*span+metric)
	}
	for _, version := range model.Families {
		if p.link.AsksLease(version) && p.link.Leases[version].GivesDefault() {
			best = min(best, int64(version)*span+int64(uint32(p.families[version].metric))) // none stated, -1, ranks last
		}
	}
	return best
}
