package engine

import (
	"sync"

	"github.com/netup/netup/engine/internal/journal"
	"github.com/netup/netup/engine/internal/online"
	"github.com/netup/netup/engine/internal/part"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/slices"
	"github.com/netup/netup/internal/core/status"
	"github.com/netup/netup/internal/core/world"
)

func (e *Engine) say(level status.Level, link, text string) {
	e.emit(status.Event{Level: level, Link: link, Text: text})
}

func (e *Engine) emit(ev status.Event) {
	ev.At, ev.Online, ev.Text = e.now.Seconds(), e.rule.Online(), model.Printable(ev.Text)
	e.world.Report(ev)
}

func (e *Engine) journalFacts(n *node, j online.Judgement) journal.Facts {
	return journal.Facts{
		Now: e.now, Label: n.label(), State: j.State, Wait: j.Wait, WaitSince: j.WaitSince,
		Active: n.Active, Foreign: n.Origin == part.Foreign, Loopback: n.loopback(),
	}
}

func (e *Engine) noteInJournal(n *node, j online.Judgement) {
	leases := n.leases()
	n.journal.Mark(e.now, journal.Reached{
		Appeared: e.appeared[n.Device], Carrier: n.carrying(), Joined: n.inMaster(),
		Lease:   leases.DHCP4.Address().IsValid() || leases.DHCP6.Address().IsValid(),
		Gateway: slices.ContainsFunc(n.hops().List, func(h part.Hop) bool { return h.Alive }), Online: j.State == status.StateUsable,
	})
	if at := n.journal.DueAt(e.journalFacts(n, j)); at > e.now {
		e.wakeAt(n, at)
	}
}

// report logs where each link has come to rest, and not the steps that a single Step went through.
func (e *Engine) report() {
	facts := sync.OnceValue(e.explainFacts)
	for n, ok := e.visited.pop(); ok; n, ok = e.visited.pop() {
		e.noteAlerts(n)
		j := e.rule.Of(n.ID)
		if n.dropped {
			j = online.Judgement{State: status.StateDown}
		}
		if ev, due := n.journal.Line(e.journalFacts(n, j)); due {
			if ev.Text == "" {
				ev.Text = e.rule.Chain(facts(), n.ID)[0].Text
			}
			e.emit(ev)
		}
	}
	if ev, due := e.journal.Line(e.rule.Online(), e.rule.Degraded()); due {
		ev.Text += journal.Because(e.rule.Reasons(facts()))
		e.emit(ev)
	}
}

// History returns what a later daemon in this boot should know of the past.
func (e *Engine) History() world.History {
	h := e.rule.Past()
	h.Links = make(map[string]status.Timeline, len(e.nodes))
	for _, n := range e.all() {
		if t := e.timeline(n); t != (status.Timeline{}) {
			h.Links[n.label()] = t
		}
	}
	return h
}

func (e *Engine) timeline(n *node) status.Timeline {
	return n.journal.Timeline(e.start.History.Links[n.label()])
}
