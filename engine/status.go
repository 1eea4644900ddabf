package engine

import (
	"cmp"

	"github.com/netup/netup/engine/internal/online"
	"github.com/netup/netup/engine/internal/part"
	"github.com/netup/netup/engine/internal/publish"
	"github.com/netup/netup/internal/core/clock"
	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/list"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/proto"
	"github.com/netup/netup/internal/core/reason"
	"github.com/netup/netup/internal/core/slices"
	"github.com/netup/netup/internal/core/status"
)

// Status returns a copy of the state, which shares nothing that the engine changes.
func (e *Engine) Status(now clock.Instant) *status.Status {
	published, publishErr := e.publisher.Last()
	past := e.rule.Past()
	s := &status.Status{
		Degraded: e.rule.Degraded(), Alerts: e.alerts.All(), Links: map[string]status.Link{},
		Hostname: published.Hostname, Now: now.Seconds(), OnlineAt: past.OnlineAt.Seconds(), DecidedBy: past.DecidedBy,
	}
	s.Online, s.Reasons = e.Online()
	machine := e.explainFacts()
	for _, n := range e.all() {
		if !e.roles.Shadowed(e.seen, n.ID) {
			s.Links[n.label()] = e.linkStatus(n, machine)
		}
	}
	for _, source := range published.DNS {
		s.DNS, s.Search = list.Add(s.DNS, source.Servers...), list.Add(s.Search, source.Search...)
	}
	for _, p := range e.plan.Problems {
		s.Problems = append(s.Problems, e.publicProblem(p).String())
	}
	if s.Problems = append(s.Problems, e.renames.Problems()...); publishErr != nil {
		s.Problems = append(s.Problems, model.Printable(publishErr.Error()))
	}
	return s
}

func (e *Engine) linkStatus(n *node, machine online.Machine) status.Link {
	j := e.rule.Of(n.ID)
	l := status.Link{
		Kind: cmp.Or(n.Config.Kind, "device"), State: cmp.Or(j.State, status.StateWaiting), Since: j.Since.Seconds(),
		Required: online.Required(e.roleFacts(n)), Boot: e.isBootDevice(n), Timeline: e.timeline(n), Notes: e.notes(n, j),
	}
	if n.Config.Matched() && n.Config.Name != n.label() {
		l.Key = n.Config.Name
	}
	if !j.Wait.None() {
		l.Reasons = e.rule.Chain(machine, n.ID)
	}
	for _, lower := range n.lower() {
		l.Lower = append(l.Lower, lower.label())
	}
	if n.master != nil {
		l.Master = n.master.label()
	}
	for _, s := range n.Config.Ifupdown.Stanzas {
		if n.Active && s.Iface != "" && s.Iface != n.Name && !n.Config.Idle(s.Iface) {
			l.Aliases = list.Add(l.Aliases, s.Iface)
		}
	}
	if n.dev != nil {
		e.deviceStatus(n, &l)
	}
	return l
}

func (e *Engine) notes(n *node, j online.Judgement) []string {
	notes := slices.Concat(n.notes, e.shadowNotes(n))
	for _, f := range n.hooks.Failures() {
		notes = append(notes, e.publicFailure(n, f))
	}
	if _, running := e.hookLine(n); running != "" && j.Wait.Code != reason.HookRunning {
		notes = append(notes, running)
	}
	switch {
	case n.Origin == part.Foreign:
		notes = append(notes, "not managed by netup")
	case n.Origin == part.EveryNIC && j.State == status.StateUsable && !n.dev.HasDefault() && !e.rule.Online():
		notes = append(notes, online.UnnamedHint(n.label()))
	}
	for i, note := range notes {
		notes[i] = model.Printable(note)
	}
	return notes
}

func (e *Engine) deviceStatus(n *node, l *status.Link) {
	d, hops, leases := n.dev, n.hops(), n.leases()
	l.Index, l.MTU, l.Carrier = d.Index, d.MTU, d.Carrier
	if !d.MAC.IsZero() {
		l.MAC = d.MAC.String()
	}
	for _, a := range d.Addrs {
		if addr := a.Prefix.Addr(); addr.Is4() || !addr.IsLinkLocalUnicast() || n.Config.IPv6 == model.IPv6LinkLocal {
			l.Addresses = append(l.Addresses, a.Prefix)
		}
	}
	for _, f := range model.Families {
		for _, r := range d.Alike(kernel.Route{To: f.Default(), Table: d.Table}) {
			if r.Via.IsValid() {
				l.Gateways = append(l.Gateways, status.Gateway{Address: r.Via, Metric: r.Metric, Answered: hops.Alive(r.Via)})
			}
		}
	}
	learnt := publish.Learnt(e.plan.Config, leases)
	l.DNS = list.Add(slices.Clone(n.Config.DNS.Servers), learnt.Servers...)
	l.Search = list.Add(slices.Clone(n.Config.DNS.Search), learnt.Search...)
	l.Lease, l.Lease6, l.Dropped = leaseStatus(leases.DHCP4), leaseStatus(leases.DHCP6), d.sessions.Dropped()
}

func leaseStatus(l *proto.Lease) *status.Lease {
	if l == nil {
		return nil
	}
	finite := func(t clock.Instant) float64 {
		if t == clock.Never {
			return 0
		}
		return t.Seconds()
	}
	return &status.Lease{
		Address: l.Address(), Server: l.Server, Acquired: l.Acquired.Seconds(), Renews: finite(l.Renew), Expires: finite(l.Expires),
		Hostname: l.Hostname, Domain: l.Domain, NTP: l.NTP, NTPNames: l.NTPNames, RootPath: l.RootPath, BootFile: l.BootFile, NextServer: l.NextServer,
	}
}
