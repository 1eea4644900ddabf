package engine

import (
	"github.com/netup/netup/engine/internal/link"
	"github.com/netup/netup/engine/internal/mtu"
	"github.com/netup/netup/engine/internal/part"
	"github.com/netup/netup/engine/internal/retry"
	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/kind"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/reason"
	"github.com/netup/netup/internal/core/slices"
)

func (e *Engine) view(n *node) kind.View {
	if n.dev == nil {
		return kind.View{}
	}
	v := kind.View{Self: kind.Port{Link: e.withKey(&n.dev.Link.Link), VLANs: n.dev.VLANs}, Members: e.seen.Members(n.dev.Index), Previous: n.Previous, Spared: e.plan.Earlier.Peers}
	if source := e.seen.Named(n.Traits.SourceFrom); source != nil {
		v.Sources = source.Addrs
	}
	if peer := e.seen.Link(n.dev.Peer); peer != nil {
		v.Peer = &peer.Link
	}
	if e.roles.Conditional() && len(v.Members) > 0 {
		v.Members = slices.Clone(v.Members)
		for i, m := range v.Members {
			v.Members[i] = e.withKey(m)
		}
	}
	return v
}

// withKey gives a member that a match has picked the match's key as one more name. Its master's kind knows it by that.
func (e *Engine) withKey(l *kernel.Link) *kernel.Link {
	if !e.roles.Conditional() {
		return l
	}
	d := e.devices[l.Index]
	if d == nil || d.node == nil || d.node.master == nil || d.node.Config.Select == model.ByName {
		return l
	}
	keyed := *l
	keyed.AltNames = append(slices.Clip(l.AltNames), d.node.Config.Name)
	return &keyed
}

func (e *Engine) linkFacts(n *node) link.Facts {
	f := link.Facts{Config: n.Config, Spec: n.Spec, View: e.view(n), Pinned: n.Pinned}
	if p := n.parent; p != nil {
		if f.Parent = (link.Parent{ID: p.ID, Stage: p.shown.stage, Ready: p.builder.Ready()}); p.dev != nil {
			f.Parent.Index = p.dev.Index
		}
	}
	return f
}

// possible reports whether the link exists or can be made, and otherwise says what is missing.
func (e *Engine) possible(n *node) bool {
	var claim *link.Claim
	if n.dev != nil {
		claim = &n.dev.claim
	}
	if n.wait = n.builder.Check(claim, e.linkFacts(n)); n.builder.Rebuilding() {
		e.dirty.push(n)
	}
	if n.dev == nil && n.Spec == nil && !n.Config.MadeByHook {
		n.waitFor(e.absence(n))
	}
	return n.wait.None()
}

func (e *Engine) absence(n *node) part.Wait {
	l := e.seen.Named(n.Name)
	return link.Absence(n.Config, l != nil && e.unnamed[l.Index], e.roles.Shadowed(e.seen, n.ID))
}

// build makes the link, joins it to its master and sets it up. It reports whether the link is up.
func (e *Engine) build(n *node) bool {
	if n.dev == nil && !e.create(n) {
		return false
	}
	d := n.dev
	if d.Gone {
		return false
	}
	e.followOldMembers(n)
	if !n.Pinned { // to leave a master may give the link another MAC and MTU, so it comes first
		e.apply(n, d.claim.Leave(&d.Link.Link, e.masterFacts(n), part.Required), nil)
	}
	e.apply(n, d.claim.Tune(e.linkFacts(n)), nil)
	e.apply(n, n.mac.Set(e.macFacts(n)), nil)
	e.setLocalMAC(n, n.localMAC())
	e.setMTU(n)
	e.apply(n, d.sysctls.Set(&d.Link.Link, e.withHeritage(n)), d.sysctls.Done)
	wasJoined := d.claim.Joined() != 0
	if mayGoUp := e.join(n); n.outsideVRF() {
		if wasJoined && d.Master == 0 { // the kernel has moved its addresses to the main table
			e.apply(n, link.SetDown(d.Link), nil)
		}
		if m := e.seen.Link(d.Master); m != nil {
			n.waitFor(part.ForLink(reason.EnslavedElsewhere, "something else has made it a member of "+m.Name))
		}
		n.waitFor(part.ForLink(reason.MasterNotReady, "waits for "+n.master.Name))
		return false
	} else if !mayGoUp {
		return false
	}
	up := n.builder.SetUp(e.linkFacts(n))
	if !up.Wait.None() {
		n.wait = up.Wait
	}
	return e.apply(n, up, nil) && up.Wait.None()
}

// setLocalMAC reports whether the wanted entry, which may be zero, is now the link's only one.
func (e *Engine) setLocalMAC(n *node, want kernel.SetLocalMAC) bool {
	if e.seen.Link(n.local.Bridge()) == nil {
		n.local = link.LocalMAC{} // it has gone with its bridge
	}
	return e.apply(n, n.local.Set(want), n.local.Done)
}

func (e *Engine) create(n *node) bool {
	if n.Spec == nil {
		n.wait = e.absence(n)
		return false
	}
	f := e.linkFacts(n)
	step, afresh := n.builder.Create(f, n.mac.Choose(e.macFacts(n)))
	if afresh {
		n.retry = retry.History{}
	}
	if step.Repair != "" {
		e.clearChosenTable(n, n.Traits.Table)
	}
	err := e.take(n, step)
	l := e.seen.Named(n.Name)
	if l == nil {
		if err != nil {
			n.wait, n.refused = part.ForLink(reason.ChangeFailed, err.Error()), append(n.refused, err)
		}
		return false
	}
	n.builder.Created(f)
	e.assign(l.Index)
	return err == nil && n.dev != nil
}

// join puts the link under its master. It reports whether the link may go up.
func (e *Engine) join(n *node) bool {
	d := n.dev
	if !n.inMaster() {
		inUse := d.Addressed(model.IPv4, nil) || d.Addressed(model.IPv6, nil) || e.seen.HasChild(d.Index)
		r := d.claim.Join(e.linkFacts(n), e.masterFacts(n), inUse)
		if n.waitFor(r.Wait); !r.Wait.None() {
			return d.Up || n.Spec != nil
		}
		// The steps for a member's options are asked for again once it has joined.
		for _, s := range r.Steps {
			if !n.inMaster() && !e.apply(n, part.Result{Steps: []part.Step{s}}, nil) {
				return d.Up
			}
		}
	}
	if m := e.masterFacts(n); m.Spec != nil && n.inMaster() {
		e.apply(n, d.claim.TuneMember(e.linkFacts(n), m), nil)
	}
	return true
}

func (e *Engine) masterFacts(n *node) link.Master {
	m := n.master
	if m == nil || !m.Active || m.Config.Broken {
		return link.Master{}
	}
	f := link.Master{Name: m.Name, Spec: m.Spec.(kind.Master), View: e.view(m)}
	if !n.inMaster() {
		e.followOldMembers(m)
		f.AwaitsMember = !n.macFinal() && !m.macFinal()
		f.Ready = (m.builder.Ready() || m.Config.KeepDown) && m.macFinal() && !m.mac.Yields(n.asMember()) && !m.builder.ReplacingMembers()
	}
	return f
}

// followOldMembers notices when the last of the members that a reload has replaced has left.
func (e *Engine) followOldMembers(m *node) {
	old := func(l *kernel.Link) bool {
		d := e.devices[l.Index]
		return d != nil && d.claim.Joined() == m.dev.Index && (d.node.master != m || !d.node.Active)
	}
	if m.builder.ReplacingMembers() && m.dev != nil && !slices.ContainsFunc(e.seen.Members(m.dev.Index), old) {
		m.builder.OldMembersLeft()
	}
}

func (e *Engine) setMTU(n *node) {
	f := e.mtuFacts(n)
	e.roles.LeaseMTU(n.ID, f.Leased, e.records.Holds())
	e.followRoles()
	// A parent that is yet to be raised would make the kernel refuse.
	if p := n.parent; p == nil || !e.dirty.in[p] || f.Leased <= f.Inherited {
		e.apply(n, n.dev.mtu.Set(f), n.dev.mtu.Done)
	} else {
		e.dirty.push(n)
	}
}

func (e *Engine) mtuFacts(n *node) mtu.Facts {
	d := n.dev
	f := mtu.Facts{
		Link: &d.Link.Link, Configured: n.Config.MTU, Least: n.MinMTU, IdleAbove: n.IdleAbove, Resets: n.Spec == nil || n.Traits.ControlsMembers,
		Controlled: n.master != nil && n.master.Traits.ControlsMembers,
		HooksRan:   n.hooks.WentUp(), HookRunning: n.hooks.Running(), Resuming: !d.sessions.Running(model.IPv4),
	}
	if f.Leased = n.leases().MTU(); f.Resuming && n.Config.DHCP4 {
		f.Leased = e.storedLeases(n).MTU() // a restarted daemon is about to go on with it
	}
	if p := n.parent; p != nil && p.dev != nil {
		f.Inherited = p.dev.MTU - n.Traits.Overhead
	} else if n.Traits.Fragments {
		f.Inherited = mtu.Ethernet - n.Traits.Overhead
	}
	return f
}
