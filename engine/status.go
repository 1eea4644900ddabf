package engine

import (
	"cmp"
	"maps"
	"slices"

	"github.com/netup/netup/client"
	"github.com/netup/netup/internal/core/clock"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/proto"
)

// Status returns a copy of the state, which shares nothing that the engine changes.
func (e *Engine) Status(now clock.Instant) *client.Status {
	s := &client.Status{
		Online: e.online, Degraded: e.degraded, Reasons: e.reasons(), Links: map[string]client.Link{},
		Hostname: e.last.Hostname, Now: now.Seconds(), OnlineAt: e.onlineAt.Seconds(), DecidedBy: e.decidedBy,
	}
	for _, n := range e.all() {
		if n.dev != nil || n.cfg.Select != model.ByMAC || !e.shadowed(n) {
			s.Links[n.label()] = e.linkStatus(n)
		}
	}
	for _, source := range e.last.DNS {
		s.DNS, s.Search = appendNew(s.DNS, source.Servers...), appendNew(s.Search, source.Search...)
	}
	for _, p := range e.plan.Problems {
		s.Problems = append(s.Problems, p.String())
	}
	for _, index := range slices.Sorted(maps.Keys(e.renames)) {
		if problem := e.renames[index].problem; problem != "" {
			s.Problems = append(s.Problems, problem)
		}
	}
	if e.retry.err != nil {
		s.Problems = append(s.Problems, model.Printable(e.retry.err.Error()))
	}
	return s
}

func (e *Engine) linkStatus(n *node) client.Link {
	l := client.Link{
		Kind: cmp.Or(n.cfg.Kind, "device"), State: cmp.Or(n.state, client.StateWaiting), Since: n.since.Seconds(),
		Required: e.required(n), Boot: e.isBootDevice(n), Timeline: e.timelineOf(n), Notes: e.notes(n),
	}
	if n.wait.code != "" {
		l.Reasons = e.chain(n)
	}
	for _, lower := range n.lower() {
		l.Lower = append(l.Lower, lower.label())
	}
	if n.master != nil {
		l.Master = n.master.label()
	}
	for _, s := range n.cfg.Ifupdown.Stanzas {
		if n.active && s.Iface != "" && s.Iface != n.name && e.started(n, s.Iface) {
			l.Aliases = appendNew(l.Aliases, s.Iface)
		}
	}
	if n.dev != nil {
		e.deviceStatus(n.dev, &l)
	}
	return l
}

func (e *Engine) notes(n *node) []string {
	notes := slices.Clone(n.notes)
	for _, f := range n.hooks.failures {
		notes = append(notes, failureText(f))
	}
	if j := n.hooks.job; j != nil && n.wait.code != codeHook {
		notes = append(notes, j.phase.String()+" hook is running"+after(": ", j.output))
	}
	switch {
	case n.origin == foreign:
		notes = append(notes, "not managed by netup")
	case n.origin == everyNIC && n.state == client.StateUsable && !n.dev.HasDefault() && !e.online:
		notes = append(notes, unnamedHint(n))
	}
	for i, note := range notes {
		notes[i] = model.Printable(note)
	}
	return notes
}

func (e *Engine) deviceStatus(d *device, l *client.Link) {
	l.Index, l.MTU, l.Carrier = d.Index, d.MTU, d.Carrier
	if !d.MAC.IsZero() {
		l.MAC = d.MAC.String()
	}
	for _, a := range d.Addrs {
		if ip := a.Prefix.Addr(); ip.Is4() || !ip.IsLinkLocalUnicast() || d.node.cfg.IPv6 == model.IPv6LinkLocal {
			l.Addresses = append(l.Addresses, a.Prefix)
		}
	}
	for _, r := range slices.Concat(d.Defaults(model.IPv4), d.Defaults(model.IPv6)) {
		if r.Via.IsValid() {
			l.Gateways = append(l.Gateways, client.Gateway{Address: r.Via, Metric: r.Metric, Answered: d.proven(r.Via)})
		}
	}
	learnt := e.learntDNS(d)
	l.DNS = appendNew(slices.Clone(d.node.cfg.DNS.Servers), learnt.Servers...)
	l.Search = appendNew(slices.Clone(d.node.cfg.DNS.Search), learnt.Search...)
	l.Lease, l.Lease6 = leaseStatus(d.dhcp4.out.Lease), leaseStatus(d.dhcp6.out.Lease)
	l.Dropped = d.malformed
	for _, s := range d.sessions() {
		l.Dropped += s.out.Dropped
	}
}

func leaseStatus(l *proto.Lease) *client.Lease {
	if l == nil {
		return nil
	}
	finite := func(t clock.Instant) float64 {
		if t == clock.Never {
			return 0
		}
		return t.Seconds()
	}
	return &client.Lease{
		Address: leasedPrefix(l), Server: l.Server, Acquired: l.Acquired.Seconds(), Renews: finite(l.Renew), Expires: finite(l.Expires),
		Hostname: l.Hostname, Domain: l.Domain, NTP: l.NTP, RootPath: l.RootPath, BootFile: l.BootFile, NextServer: l.NextServer,
	}
}
