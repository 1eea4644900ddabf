package engine

import (
	"maps"
	"slices"

	"github.com/netup/netup/engine/internal/ip"
	"github.com/netup/netup/engine/internal/online"
	"github.com/netup/netup/engine/internal/roles"
	"github.com/netup/netup/internal/core/clock"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/reason"
	"github.com/netup/netup/internal/core/status"
)

func (e *Engine) roleFacts(n *node) online.Role {
	return online.Role{
		ID: n.ID, Label: n.label(), Order: n.Order, Origin: n.Origin, Config: n.Config, Uplink: n.Uplink,
		Active: n.Active, Member: n.master != nil, Virtual: n.Spec != nil, Loopback: n.loopback(), BootDevice: e.isBootDevice(n),
		Shadowed: e.roles.Shadowed(e.seen, n.ID), Elected: n.Election == roles.Won && len(n.Config.Addresses) > 0,
	}
}

// judge gives the online rule the facts of a link.
func (e *Engine) judge(n *node) {
	f := online.Link{Role: e.roleFacts(n), Device: n.link(), Built: n.builder.Ready(), Joined: n.inMaster(), Blocked: n.wait, Hops: n.hops(), Leases: n.leases()}
	f.Hooks.Phase, f.Hooks.Running = n.hooks.Job()
	f.Hooks.WentUp = n.hooks.WentUp()
	f.Hooks.UpDue = (!n.hooks.WentUp() || n.hooks.Running()) && !e.start.NoHooks && n.Config.HasCommand(model.PostUp)
	if d := n.dev; d != nil {
		f.Gaps, f.Rechecking, f.LeasesDefault = d.carrier.Gaps(), d.probes.Rechecking(), ip.LeasesDefault(f.Leases, n.hooks.LeftOut())
		for _, family := range model.Families {
			f.Families[family].Confirming = d.sessions.Confirming(family)
			if n.Active && n.carrying() && n.Config.Asks(family) {
				f.Families[family].Lacks = e.lacks(n, family)
			}
		}
	}
	judgement, wake := e.rule.Judge(e.now, f)
	n.wait = judgement.Wait
	e.wakeAt(n, wake)
	e.noteInJournal(n, judgement)
}

func (e *Engine) machineFacts() online.Machine {
	m := online.Machine{Now: e.now, Published: e.publisher.Published(), Unnamed: len(e.unnamed)}
	for _, f := range model.Families {
		m.Preferred[f] = e.seen.Preferred(f)
	}
	return m
}

// explainFacts adds to machineFacts what only the reasons need.
func (e *Engine) explainFacts() online.Machine {
	m := e.machineFacts()
	for _, index := range slices.Sorted(maps.Keys(e.unclaimed)) {
		if l := e.seen.Link(index); l != nil {
			m.Unclaimed = append(m.Unclaimed, l.Name)
		}
	}
	return m
}

// decide returns when the verdict may change with no event.
func (e *Engine) decide() clock.Instant {
	was := e.rule.Online()
	wake := e.rule.Decide(e.machineFacts())
	if was && !e.rule.Online() {
		e.hurry()
	}
	return wake
}

// Online reports whether the machine is online, and what keeps it offline or degraded.
func (e *Engine) Online() (bool, []status.Reason) {
	if !e.running {
		return false, online.Because(reason.Starting, "netup is starting")
	}
	return e.rule.Online(), e.rule.Reasons(e.explainFacts())
}
