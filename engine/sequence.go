package engine

import (
	"github.com/netup/netup/engine/internal/part"
	"github.com/netup/netup/engine/internal/sequence"
	"github.com/netup/netup/internal/core/clock"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/reason"
	"github.com/netup/netup/internal/core/slices"
	"github.com/netup/netup/internal/core/world"
)

// turn is a link's dealings with the sequence.
type turn struct {
	// asked is the command that waited in the last visit, and granted lets the next visit start it.
	asked   *world.Hook
	granted bool
	// follows is set while the link waits for the first link in its subnet.
	follows bool
	// phase and stanza are those of the hook that was last asked for or started.
	phase  model.Phase
	stanza *model.Stanza
}

func (t *turn) note(h *world.Hook) { t.phase, t.stanza = h.Phase, h.Stanza }

// lineUp gives the sequence the declared links.
func (e *Engine) lineUp() {
	var links []sequence.Link
	for _, n := range e.all() {
		if n.Origin != part.Declared {
			continue
		}
		l := sequence.Link{ID: n.ID, Auto: n.Config.Start == model.Auto, Hotplug: n.Config.Start == model.Hotplug, Lower: n.Lower()}
		for _, name := range n.Config.Ifupdown.Requires {
			l.Requires = append(l.Requires, e.roles.Declared(name))
		}
		for _, a := range n.Config.Addresses {
			if !a.Prefix.IsSingleIP() && !a.Prefix.Addr().IsLinkLocalUnicast() {
				l.Subnets = append(l.Subnets, a.Prefix.Masked())
			}
		}
		links = append(links, l)
	}
	e.line.Configure(links)
}

// noteTurn ends a visit.
func (e *Engine) noteTurn(n *node) {
	f := sequence.Facts{Job: n.job, Carrier: n.carrying(), Built: n.builder.Ready()}
	switch {
	case !n.Active:
	case n.turn.asked != nil:
		f.Stage = sequence.Asking
	case n.hooks.Running():
		f.Stage = sequence.Running
	case n.dev == nil || !n.builder.Ready():
	case n.awaitsLease(n.Config.Ifupdown.Stanzas):
		f.Stage = sequence.Leasing
	default:
		f.Stage = sequence.Done
	}
	// All pre-up hooks run before the link is built, and so in the link's own place.
	if t := n.turn; t.phase == model.PostUp && (f.Stage == sequence.Asking || f.Stage == sequence.Running) {
		stanzas := n.Config.Ifupdown.Stanzas
		f.After, f.Overtakes = e.roles.Declared(t.stanza.Follows), n.awaitsLease(stanzas[:max(0, slices.Index(stanzas, t.stanza))])
	}
	n.turn.granted = false
	e.line.Note(e.now, n.ID, f)
	for _, follower := range e.each(e.line.Followers(n.ID)) {
		if follower.turn.follows {
			e.dirty.push(follower)
		}
	}
}

// followsLeader reports whether the link has to let an earlier one in its subnet come up first.
func (e *Engine) followsLeader(n *node) bool {
	leader, until := e.line.Leader(e.now, n.ID)
	if n.turn.follows = leader != 0 && !n.builder.Ready() && (n.dev == nil || !n.dev.Up); n.turn.follows {
		n.wait = part.ForLink(reason.HookRunning, "waits for the hooks of "+e.nodes[leader].Name+", which comes first in its subnet")
		e.wakeAt(n, until)
	}
	return n.turn.follows
}

// awaitsLease reports whether ifup would still be waiting for the DHCP client of one of these stanzas.
func (n *node) awaitsLease(stanzas []*model.Stanza) bool {
	leases := n.leases()
	return slices.ContainsFunc(stanzas, func(s *model.Stanza) bool { return leases.Lack(s.Awaits) && !n.Config.Idle(s.Iface) })
}

// grantTurns runs once every link has been visited, so that the order of events cannot decide. It reports whether a link may go on.
func (e *Engine) grantTurns() bool {
	turns, r := e.line.Turns(e.now)
	if e.nextTurn = r.Wake; r.Wake == 0 {
		e.nextTurn = clock.Never
	}
	for _, id := range turns {
		e.nodes[id].turn.granted = true
		e.dirty.push(e.nodes[id])
	}
	return len(turns) > 0
}

// hookLine returns the phase of the hook that runs or waits for its turn, and a line on it. The line is empty if there is none.
func (e *Engine) hookLine(n *node) (model.Phase, string) {
	if h := n.turn.asked; h != nil {
		return h.Phase, h.Phase.String() + " hook waits for the links that come before it"
	}
	return n.hooks.Job(e.private(n))
}

// hooksBusy reports whether a hook runs, or waits for its turn.
func (e *Engine) hooksBusy() bool { return len(e.jobs.running) > 0 || e.line.Asked() }
