// Package publish works out what the rest of the machine is told: name servers, time servers, the host name and leases.
package publish

import (
	"cmp"
	"math"
	"net/netip"
	"reflect"
	"strings"
	"time"

	"github.com/netup/netup/engine/internal/part"
	"github.com/netup/netup/internal/core/clock"
	"github.com/netup/netup/internal/core/list"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/proto"
	"github.com/netup/netup/internal/core/slices"
	"github.com/netup/netup/internal/core/world"
)

// Source is a link that has something to publish.
type Source struct {
	// Order is the link's place in the plan, and Preference its place among the links with leases.
	Order      int
	Preference uint32
	Name, VRF  string
	Index      int
	Config     *model.Link
	Leases     part.Leases
	// Works is set when the link is usable, or up.
	Works bool
	// Unnamed is set for a NIC that is only tried because nothing names one.
	Unnamed bool
	// LongHostname adds the lease's domain to a host name that has none.
	LongHostname bool
}

// Facts describe the machine.
type Facts struct {
	Now  clock.Instant
	Plan *model.Config
	// Initramfs lets the plan's host name replace the machine's, and Leaving withdraws the plan's name servers.
	Initramfs, Leaving bool
	// Relearning is set while a restarted daemon has no default route that works. Until the
	// routers have been heard again, it would withdraw their servers.
	Relearning bool
}

// relearnTime is how long Relearning may put off the first publication.
const relearnTime = 2 * time.Second

// Publisher tracks what has been published. Its zero value is ready for use.
type Publisher struct {
	sources map[part.ID]Source
	// current is set while the next publication would equal the last.
	current bool
	last    world.Publication
	done    int
	// err is that of the last publication, which is tried again at retryAt.
	err      error
	failures int
	retryAt  clock.Instant
	// firstBy is when the first publication is made at the latest.
	firstBy clock.Instant
}

// Put notes what a link has to publish.
func (p *Publisher) Put(id part.ID, s Source) {
	if p.sources == nil {
		p.sources = map[part.ID]Source{}
	}
	p.current, p.sources[id] = p.current && p.sources[id] == s, s
}

// Remove is for a link that has nothing to publish.
func (p *Publisher) Remove(id part.ID) {
	if _, had := p.sources[id]; had {
		p.current = false
		delete(p.sources, id)
	}
}

// PlanChanged says that the Facts are no longer the same.
func (p *Publisher) PlanChanged() { p.current = false }

// Published reports whether the last publication has ended, well or badly.
func (p *Publisher) Published() bool { return p.last.Seq > 0 && p.done == p.last.Seq }

// Last returns the last publication, and why it failed.
func (p *Publisher) Last() (world.Publication, error) { return p.last, p.err }

// Wake returns when Due must be asked again.
func (p *Publisher) Wake() clock.Instant {
	switch {
	case p.last.Seq == 0:
		return p.firstBy
	case p.err == nil || !p.Published():
		return clock.Never
	}
	return p.retryAt
}

// Due returns a publication to start, if there is one. Done must follow.
func (p *Publisher) Due(f Facts) (world.Publication, bool) {
	p.firstBy = cmp.Or(p.firstBy, f.Now.Add(relearnTime))
	again := p.Wake() <= f.Now
	if !again && (p.current || (p.last.Seq == 0 && f.Relearning)) {
		return world.Publication{}, false
	}
	p.current = true
	next := p.publication(f)
	if next.Seq = p.last.Seq; next.Seq > 0 && !again && reflect.DeepEqual(next, p.last) {
		return world.Publication{}, false
	}
	next.Seq++
	p.last = next
	return next, true
}

// Done ends a publication. It reports whether that was the first failure in a row.
func (p *Publisher) Done(now clock.Instant, seq int, err error) bool {
	if p.done, p.err = seq, err; err == nil {
		p.failures = 0
		return false
	}
	p.failures++
	p.retryAt = now.Add(part.BackOff(p.failures))
	return p.failures == 1
}

func (p *Publisher) publication(f Facts) world.Publication {
	out := world.Publication{Hostname: f.Plan.Hostname, ForceHostname: f.Plan.Hostname != "" && f.Initramfs, Leases: map[int]*proto.Lease{}}
	add := func(s Source, static bool, dns model.DNS) {
		// systemd-resolved needs some link for the servers that belong to none.
		if !dns.Empty() || (s.Name != "" && !static) {
			out.DNS = append(out.DNS, world.LinkDNS{Link: s.Name, VRF: s.VRF, Static: static, DNS: dns})
		}
	}
	if !f.Leaving {
		add(Source{}, false, f.Plan.DNS)
	}
	all := list.ValuesBy(p.sources, func(a, b Source) int { return cmp.Or(cmp.Compare(a.Order, b.Order), cmp.Compare(a.Name, b.Name)) })
	upTo := math.MaxInt
	for _, s := range all {
		if s.Config.DNSUpTo > 0 && s.Works && len(s.Config.DNS.Servers)+len(Learnt(f.Plan, s.Leases).Servers) > 0 {
			upTo = min(upTo, int(s.Config.DNSUpTo))
		}
	}
	// A resolver tries only its first three servers, so those of links that work come first.
	for _, works := range []bool{true, false} {
		group := slices.DeleteFunc(slices.Clone(all), func(s Source) bool { return s.Works != works })
		first, ranks := len(out.DNS), map[string]int{}
		for _, s := range group {
			add(s, true, s.Config.DNS)
			ranks[s.Name] = int(s.Config.DNSRank)
		}
		list.Sort(group, func(a, b Source) int { return cmp.Compare(a.Preference, b.Preference) })
		for _, s := range group {
			add(s, false, Learnt(f.Plan, s.Leases))
			addLease(&out, s)
		}
		for i := first; i < len(out.DNS); i++ {
			if ranks[out.DNS[i].Link] > upTo {
				out.DNS[i].DNS = model.DNS{}
			}
		}
		list.Sort(out.DNS[first:], func(a, b world.LinkDNS) int { return cmp.Compare(ranks[a.Link], ranks[b.Link]) })
	}
	if !f.Leaving {
		out.TimeServers = addText(nil, f.Plan.NTP)
	}
	// Their order ignores which links work, since each change restarts the time service.
	for _, s := range all {
		for family, l := range [...]*proto.Lease{model.IPv4: s.Leases.DHCP4, model.IPv6: s.Leases.DHCP6} {
			if l != nil && !s.Leases.Use[family].IgnoreNTP && s.leadsOut() {
				out.TimeServers = list.Add(addText(out.TimeServers, l.NTP), l.NTPNames...)
			}
		}
	}
	return out
}

func addText(texts []string, addrs []netip.Addr) []string {
	for _, addr := range addrs {
		texts = list.Add(texts, addr.String())
	}
	return texts
}

// leadsOut is false for a NIC that nothing names and whose lease has no default route, such as
// a BMC's. That does not get to name the machine, or to set its clock.
func (s Source) leadsOut() bool {
	l := s.Leases.DHCP4
	return !s.Unnamed || l == nil || slices.ContainsFunc(l.Routes, func(r model.Route) bool { return r.To.Bits() == 0 })
}

// Learnt returns the resolver settings from a link's leases, unless the plan ignores those.
func Learnt(plan *model.Config, leases part.Leases) model.DNS {
	if plan.IgnorePeerDNS {
		return model.DNS{}
	}
	return leases.DNS()
}

func addLease(p *world.Publication, s Source) {
	l := s.Leases.DHCP4
	if l == nil {
		return
	}
	// What only netup needs of a lease must not cause another publication, which the signal would wait for.
	shown := *l
	shown.Gateway = proto.Neighbour{}
	p.Leases[s.Index] = &shown
	if s.leadsOut() && !s.Leases.Use[model.IPv4].IgnoreHostname {
		name := l.Hostname
		if s.LongHostname && name != "" && l.Domain != "" && !strings.Contains(name, ".") {
			name += "." + l.Domain
		}
		p.Hostname = cmp.Or(p.Hostname, name)
	}
}
