package engine

import (
	"fmt"

	"github.com/netup/netup/engine/internal/ip"
	"github.com/netup/netup/engine/internal/ledger"
	"github.com/netup/netup/engine/internal/link"
	"github.com/netup/netup/engine/internal/part"
	"github.com/netup/netup/internal/core/clock"
	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/reason"
	"github.com/netup/netup/internal/core/slices"
	"github.com/netup/netup/internal/core/world"
)

// visit does for one link all that is missing, and tells the parts that follow every link.
func (e *Engine) visit(n *node) {
	if n.dropped {
		return
	}
	// A neighbour may have seen what an event did to the link, also if this visit undoes it.
	disturbed := n.outward() != n.shown
	n.wake, n.wait, n.notes, n.refused = clock.Never, part.Wait{}, nil, nil
	n.turn.asked, n.turn.follows = nil, false
	if n.leaving() {
		e.takeDown(n)
	} else {
		e.bringUp(n)
		// The kernel takes a link's routes away with the link, but not its rules.
		if d := n.dev; d == nil || d.Gone || (!d.Up && !n.Config.Broken) {
			e.syncPolicy(n, false)
		}
	}
	if d := n.dev; d != nil && !d.Gone {
		e.probe(n)
		e.flush(n)
	} else {
		delete(e.seeking, n)
	}
	e.followUnmade(n)
	e.noteTurn(n)
	e.judge(n)
	e.noteGateways(n)
	e.notePublishable(n)
	e.save(n)
	e.tryTwins(n)
	e.timers.set(n)
	e.visited.push(n)
	if now := n.outward(); now != n.shown || disturbed {
		n.shown = now
		e.dirtyAround(n)
		e.dirty.postpone(n) // Its neighbours go first, so that one more visit covers their changes too.
	}
	if !n.leaving() || !n.busy() {
		for _, p := range n.formerParents {
			e.dirty.push(p)
		}
		n.formerParents = nil
	}
	if n.Retired && !n.busy() {
		e.drop(n)
	}
}

func (e *Engine) dirtyAround(n *node) {
	for _, group := range [][]*node{{n.master, n.parent}, n.members, n.children, n.copies} {
		for _, other := range group {
			// A parent cares about its children only while it waits for them to go.
			if other != nil && (other != n.parent || other.leaving()) {
				e.dirty.push(other)
			}
		}
	}
}

// bringUp works through a link's stages, as far as they can go now.
func (e *Engine) bringUp(n *node) {
	if n.Config.Broken {
		n.wait = part.ForLink(reason.BadConfiguration, `its configuration has an error; see "netup check"`)
		if p, found := e.firstError(n); found {
			n.wait.Text = errorText(e.publicProblem(p))
		}
		return
	}
	possible := e.possible(n)
	blocked := e.runHooks(n, model.PreDown, possible)
	if !possible || n.hooks.Stale() {
		_ = blocked || e.runHooks(n, model.PostDown, possible)
		e.carry(n, false)
		return
	}
	if blocked = blocked || e.runHooks(n, model.PreUp, true) || e.followsLeader(n); !blocked {
		n.builder.SetReady(e.build(n))
	}
	if !n.builder.Ready() || n.dev == nil {
		e.carry(n, false)
		return
	}
	e.carry(n, e.carries(n))
	e.acquired(n, n.dev.sessions.Run(e.acquireFacts(n)))
	if blocked {
		return
	}
	if n.leases().MTU() != 0 {
		e.setMTU(n) // before the address, so that the link is not in use with another
	}
	e.elect(n)
	if synced := e.syncIP(n, ip.Sync); e.syncPolicy(n, true) && synced {
		e.aliasesCleared(n)
	}
	if d := n.dev; !n.Pinned {
		e.apply(n, d.slaac.Unlearn(d.Link, n.Config, n.inMaster() && !d.InVRF()), nil)
	}
	// A master's hooks often name its members, and it carries nothing without one anyway.
	empty := len(n.Config.Members) > 0 && !n.hooks.WentUp() && !n.hasJoinedMember()
	_ = e.runHooks(n, model.PostDown, true) || empty || e.runHooks(n, model.PostUp, true)
}

func (e *Engine) firstError(n *node) (first model.Problem, found bool) {
	for _, p := range e.plan.Problems {
		if p.Link == n.Name && p.Severity == model.Error {
			return p, true
		}
	}
	return first, false
}

func errorText(p model.Problem) string { return fmt.Sprintf("%s: %s", p.Pos, p.Text) }

// takeDown removes all that netup has put on a link that should not be up, in the order of ifdown.
func (e *Engine) takeDown(n *node) {
	if !n.busy() {
		n.builder.Cleared()
		// Something else may run the link. If so, its default route counts like any other.
		d := n.dev
		e.carry(n, d != nil && d.Up && d.Carrier && (d.HasDefault() || e.ways.demands[d.Index] != nil))
		if n.Active {
			e.dirty.push(n)
		}
		return
	}
	n.wait = part.ForLink(reason.GoingDown, "is going down")
	if n.awaitsOthersGoing() || e.runHooks(n, model.PreDown, false) {
		return
	}
	n.builder.SetReady(false)
	e.carry(n, false)
	if !e.syncPolicy(n, false) || !e.setLocalMAC(n, kernel.SetLocalMAC{}) || (n.managed() && !e.clear(n)) {
		return
	}
	e.aliasesCleared(n)
	if !e.runHooks(n, model.PostDown, false) {
		n.hooks = ledger.Ledger{}
		e.rule.Afresh(n.ID)
		e.dirty.push(n)
	}
}

// awaitsOthersGoing reports whether another link has to be taken down first: one above, or a member of
// this VRF, whose addresses the kernel would otherwise move to the main table.
func (n *node) awaitsOthersGoing() bool {
	going := func(other *node) bool { return other.leaving() && other.busy() }
	if n.isVRF() {
		return slices.ContainsFunc(n.members, going)
	}
	return slices.ContainsFunc(n.upper(), func(u *node) bool { return going(u) && !u.isVRF() })
}

// clear reports whether nothing of netup's is left on the device.
func (e *Engine) clear(n *node) bool {
	d := n.dev
	e.stopTalking(d)
	deletion, ours := d.claim.Delete(d.Link)
	if peer := e.devices[d.Peer]; peer != nil && peer.node.Spec != nil && peer.node.managed() && !n.builder.Rebuilding() {
		deletion, ours = part.Result{}, false // a pair goes with the last of its ends
	}
	table := d.Table
	done := e.apply(n, deletion, nil)
	if ours && done {
		e.clearChosenTable(n, table)
	}
	if !ours {
		e.syncIP(n, ip.Clear)
		done = e.apply(n, d.claim.Leave(&d.Link.Link, link.Master{}, part.Optional), nil) && d.ip.Empty(d.Link)
		if done && (e.records.Holds()[n.label()] == world.HoldDown || link.Unused(d.Link, e.seen.HasChild(d.Index))) {
			done = e.apply(n, d.mtu.Restore(&d.Link.Link), nil) && e.apply(n, link.SetDown(d.Link), nil) && e.apply(n, n.mac.Restore(e.macFacts(n)), nil)
		}
		done = done && e.apply(n, d.sysctls.Reset(&d.Link.Link), d.sysctls.Done)
	}
	if done {
		d.claim.Release()
	}
	return done
}
