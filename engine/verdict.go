package engine

import (
	"time"

	"github.com/netup/netup/engine/internal/ip"
	"github.com/netup/netup/engine/internal/online"
	"github.com/netup/netup/engine/internal/roles"
	"github.com/netup/netup/internal/core/clock"
	"github.com/netup/netup/internal/core/list"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/reason"
	"github.com/netup/netup/internal/core/status"
)

func (e *Engine) roleFacts(n *node) online.Role {
	return online.Role{
		ID: n.ID, Label: n.label(), Order: n.Order, Origin: n.Origin, Config: n.Config, Uplink: n.Uplink,
		Active: n.Active, Member: n.master != nil, Virtual: n.Spec != nil, Loopback: n.loopback() || n.Traits.Loopback, BootDevice: e.isBootDevice(n),
		Spare: e.spare(n), Shadowed: e.roles.Shadowed(e.seen, n.ID), Elected: n.Election == roles.Won && len(n.Config.Addresses) > 0,
	}
}

// judge gives the online rule the facts of a link.
func (e *Engine) judge(n *node) {
	f := online.Link{Role: e.roleFacts(n), Device: n.link(), Built: n.builder.Ready(), Joined: n.inMaster() && !n.master.isVRF(), Blocked: n.wait, Hops: n.hops(), Leases: n.leases()}
	f.Hooks.Phase, f.Hooks.Running = e.hookLine(n)
	f.FarEnd, f.Leftovers = n.farEnd(), n.retry.RemovalPending(e.now)
	f.Hooks.WentUp = n.hooks.WentUp()
	f.Hooks.UpDue = (!n.hooks.WentUp() || f.Hooks.Running != "") && !e.start.NoHooks && n.Config.HasCommand(model.PostUp)
	if d := n.dev; d != nil {
		f.Gaps, f.LeasesDefault = d.carrier.Gaps(), ip.LeasesDefault(f.Leases, n.hooks.LeftOut())
		for _, family := range model.Families {
			f.Families[family] = e.familyFacts(n, family)
		}
	}
	judgement, wake := e.rule.Judge(e.now, f)
	n.wait = judgement.Wait
	e.noteSufficient(n, judgement.State)
	e.wakeAt(n, wake)
	e.noteInJournal(n, judgement)
}

func (e *Engine) familyFacts(n *node, family model.Family) online.Family {
	d := n.dev
	ways, anchor := e.waysBy(n, family)
	f := online.Family{Confirming: d.sessions.Confirming(family), Ways: ways, Anchored: anchor.IsValid()}
	if n.Active && n.carrying() && n.Config.Asks(family) {
		f.Lacks = e.lacks(n, family)
	}
	if family == model.IPv6 && n.managed() {
		doubt := d.slaac.Doubt(e.now, d.Link, n.hops())
		if e.wakeAt(n, doubt.Wake); !doubt.Wait.None() {
			f.Confirming, f.Lacks = true, doubt.Wait
		}
	}
	return f
}

func (e *Engine) machineFacts() online.Machine {
	return online.Machine{Now: e.now, Paths: e.ways.out, Settling: e.hooksBusy(), Published: e.publisher.Published(), Unnamed: len(e.unnamed)}
}

// explainFacts adds to machineFacts what only the reasons need.
func (e *Engine) explainFacts() online.Machine {
	m := e.machineFacts()
	for _, index := range list.Keys(e.unclaimed) {
		if l := e.seen.Link(index); l != nil {
			m.Unclaimed = append(m.Unclaimed, l.Name)
		}
	}
	return m
}

// decide returns when the verdict may change with no event.
func (e *Engine) decide() clock.Instant {
	was, proofFrom := e.rule.Online(), e.rule.ProofFrom()
	wake := e.rule.Decide(e.machineFacts())
	switch now := e.rule.Online(); {
	case was && !now:
		e.hurry()
		e.followVerdict()
	case !was && now:
		// The signal goes out first.
		e.followAt = e.now.Add(afterSignal)
	case e.rule.ProofFrom() != proofFrom:
		e.demandProof()
	}
	if e.followAt <= e.now {
		e.followAt = clock.Never
		e.followVerdict()
	}
	return min(wake, e.followAt)
}

// afterSignal is how long the work that follows from being online leaves the machine to those who waited.
const afterSignal = 20 * time.Millisecond

// followVerdict has the links visited whose alerts and checks depend on the machine's state.
func (e *Engine) followVerdict() {
	e.stockChanged()
	for _, n := range e.all() {
		if n.dev != nil && (n.dev.HasDefault() || len(n.Config.Addresses) > 0) {
			e.dirty.push(n)
		}
	}
}

// Online reports whether the machine is online, and what keeps it offline or degraded.
func (e *Engine) Online() (bool, []status.Reason) {
	if !e.running {
		return false, online.Because(reason.Starting, "netup is starting")
	}
	return e.rule.Online(), e.rule.Reasons(e.explainFacts())
}
