package engine

import (
	"cmp"

	"github.com/netup/netup/client"
	"github.com/netup/netup/internal/core/world"
)

// mark notes the first time that a step of the timeline is reached.
func (e *Engine) mark(step *float64) { *step = cmp.Or(*step, e.now.Seconds()) }

// History returns what a later daemon in this boot should know of the past.
func (e *Engine) History() world.History {
	h := world.History{OnlineAt: e.onlineAt, DecidedBy: e.decidedBy, Links: map[string]client.Timeline{}}
	for _, n := range e.all() {
		if t := e.timelineOf(n); t != (client.Timeline{}) {
			h.Links[n.label()] = t
		}
	}
	return h
}

func (e *Engine) timelineOf(n *node) client.Timeline {
	old, t := e.start.History.Links[n.label()], n.timeline
	return client.Timeline{
		Appeared: cmp.Or(old.Appeared, t.Appeared), Named: cmp.Or(old.Named, t.Named), Carrier: cmp.Or(old.Carrier, t.Carrier),
		Joined: cmp.Or(old.Joined, t.Joined), Lease: cmp.Or(old.Lease, t.Lease), Gateway: cmp.Or(old.Gateway, t.Gateway),
		Online: cmp.Or(old.Online, t.Online),
	}
}
