package engine

import (
	"github.com/netup/netup/engine/internal/alert"
	"github.com/netup/netup/internal/core/clock"
	"github.com/netup/netup/internal/core/reason"
	"github.com/netup/netup/internal/core/slices"
)

// SetAlert raises an alert about the whole machine, or with an empty text ends it.
func (e *Engine) SetAlert(now clock.Instant, code reason.Alert, text string) {
	e.now = now
	for _, line := range e.alerts.Set(now, alert.Cause{Code: code, Text: text}) {
		e.say(line.Level, "", line.Text)
	}
}

// noteAlerts runs once a link has come to rest, so that the steps on the way raise none.
func (e *Engine) noteAlerts(n *node) {
	var f alert.Facts
	if n.Active && !n.Config.KeepDown {
		f = e.alertFacts(n)
	} else {
		n.alerts = alert.Link{}
	}
	for _, line := range e.alerts.Put(e.now, n.ID, n.label(), n.alerts.Causes(f)) {
		e.say(line.Level, n.label(), line.Text)
	}
}

// bond returns the master that the link serves as one of several paths, or nil.
func (n *node) bond() *node {
	if m := n.master; m != nil && m.Active && m.Traits.ControlsMembers {
		return m
	}
	return nil
}

func (e *Engine) alertFacts(n *node) alert.Facts {
	d := n.dev
	f := alert.Facts{Present: d != nil, Carrying: n.carrying(), LastWorking: n.Config.LastWorking, Online: e.rule.Online()}
	if m := n.bond(); m != nil {
		f.Bond, f.Serves = m.Name, n.inMaster() && n.carrying() && m.carrying()
		f.Idle = f.Serves && slices.Contains(m.dev.carrier.Idle(), d.Index)
	}
	if failures := n.hooks.Failures(); len(failures) > 0 {
		f.HookFailure = e.publicFailure(n, failures[0])
	}
	if d == nil {
		return f
	}
	f.Overdue, f.Conflict = d.sessions.Overdue(), d.conflicts.Found()
	f.Hops, f.Gateways = n.hops(), n.sideGateways()
	for _, g := range n.gateways() {
		if !g.proxied {
			f.Gateways = append(f.Gateways, g.addr)
		}
	}
	return f
}
