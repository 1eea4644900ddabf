package engine

import (
	"cmp"
	"reflect"
	"slices"

	"github.com/netup/netup/client"
	"github.com/netup/netup/internal/core/clock"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/proto"
	"github.com/netup/netup/internal/core/world"
)

// publishing tracks what the rest of the machine has been told.
type publishing struct {
	// sources are the links that have something to publish.
	sources nodeSet
	// stale is set when the next publication may differ from the last.
	stale bool
	last  world.Publication
	done  int
	retry attempt
	// relearntBy is when a restarted daemon publishes at the latest.
	relearntBy clock.Instant
}

func (p *publishing) published() bool { return p.last.Seq > 0 && p.done == p.last.Seq }

func (p *publishing) retryAt() clock.Instant {
	if p.last.Seq == 0 {
		return p.relearntBy
	}
	if p.retry.err == nil || !p.published() {
		return clock.Never
	}
	return p.retry.retryAt
}

func (e *Engine) publishes(n *node) bool {
	d := n.dev
	if d == nil || !d.engaged || !n.active {
		return false
	}
	return !n.cfg.DNS.Empty() || d.HasDefault() || d.dhcp4.out.Lease != nil || d.dhcp6.out.Lease != nil || d.routers.out.Lease != nil
}

func (e *Engine) publish() {
	again := e.retryAt() <= e.now
	if !e.stale && !again {
		return
	}
	// Until the routers have been heard again, a restarted daemon would withdraw their servers.
	if e.last.Seq == 0 && e.start.Resumed && e.now < e.relearntBy && !e.routeWorks(model.IPv4) && !e.routeWorks(model.IPv6) {
		return
	}
	e.stale = false
	p := e.publication()
	if p.Seq = e.last.Seq; p.Seq > 0 && !again && reflect.DeepEqual(p, e.last) {
		return
	}
	p.Seq++
	e.last = p
	e.world.Publish(p)
}

// Published says that a publication has ended, well or badly.
func (e *Engine) Published(now clock.Instant, seq int, err error) {
	e.now, e.done = now, seq
	if err == nil {
		e.retry = attempt{}
		return
	}
	if e.retry.err == nil {
		e.say(client.LevelError, "", err.Error())
	}
	e.retry.failures++
	e.retry.err, e.retry.retryAt = err, now.Add(backOff(e.retry.failures))
}

func (e *Engine) publication() world.Publication {
	p := world.Publication{Hostname: e.plan.Hostname, Leases: map[int]*proto.Lease{}}
	p.ForceHostname = p.Hostname != "" && e.start.Initramfs
	add := func(link string, static bool, dns model.DNS) {
		// systemd-resolved needs some link for the servers that belong to none.
		if !dns.Empty() || (link != "" && !static) {
			p.DNS = append(p.DNS, world.LinkDNS{Link: link, Static: static, DNS: dns})
		}
	}
	if !e.leaving {
		add("", false, e.plan.DNS)
	}
	// A resolver tries only its first three servers, so those of links that work come first.
	var working, waiting []*node
	for _, n := range e.sources.sorted() {
		if n.state == client.StateUsable || n.state == client.StateUp {
			working = append(working, n)
		} else {
			waiting = append(waiting, n)
		}
	}
	for _, group := range [][]*node{working, waiting} {
		for _, n := range group {
			add(n.dev.Name, true, n.cfg.DNS)
		}
		slices.SortStableFunc(group, func(a, b *node) int { return cmp.Compare(a.dev.rank(), b.dev.rank()) })
		for _, n := range group {
			add(n.dev.Name, false, e.learntDNS(n.dev))
			addLease(&p, n)
		}
	}
	return p
}

func addLease(p *world.Publication, n *node) {
	l := n.dev.dhcp4.out.Lease
	if l == nil {
		return
	}
	p.Leases[n.dev.Index] = l
	// A NIC that leads nowhere, such as a BMC's, does not get to name the machine.
	if n.origin != everyNIC || slices.ContainsFunc(l.Routes, func(r model.Route) bool { return r.To.Bits() == 0 }) {
		p.Hostname = cmp.Or(p.Hostname, l.Hostname)
	}
}

// rank orders links by their leases, with those that have no default route last.
func (d *device) rank() uint32 {
	if !d.HasDefault() {
		return d.leaseMetric + silentPenalty
	}
	return d.leaseMetric
}

func (e *Engine) learntDNS(d *device) model.DNS {
	var dns model.DNS
	for _, s := range d.sessions() {
		l := s.out.Lease
		if l == nil || e.plan.IgnorePeerDNS {
			continue
		}
		dns.Servers = appendNew(dns.Servers, l.DNS...)
		if dns.Search = appendNew(dns.Search, l.Search...); len(l.Search) == 0 && l.Domain != "" {
			dns.Search = appendNew(dns.Search, l.Domain)
		}
	}
	return dns
}

func appendNew[T comparable](list []T, items ...T) []T {
	for _, item := range items {
		if !slices.Contains(list, item) {
			list = append(list, item)
		}
	}
	return list
}
