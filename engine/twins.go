package engine

import (
	"github.com/netup/netup/engine/internal/mtu"
	"github.com/netup/netup/engine/internal/roles"
	"github.com/netup/netup/engine/internal/twin"
	"github.com/netup/netup/internal/core/list"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/observed"
	"github.com/netup/netup/internal/core/status"
)

// tryTwins moves a role that takes one of several NICs to another that fits, while it does not work.
func (e *Engine) tryTwins(n *node) {
	if n.Config.Select != model.ByMAC && n.Config.Select != model.FirstFit || n.dev == nil || !n.Active || n.Pinned {
		return
	}
	state := e.rule.Of(n.ID).State
	f := twin.Facts{Now: e.now, Link: n.dev.Link, Usable: state == status.StateUsable || state == status.StateUp}
	for _, index := range list.Keys(e.unclaimed) {
		if l := e.seen.Link(index); l != nil && e.roles.CouldFill(n.ID, l) && (e.devices[index] == nil || !e.devices[index].claim.Managed()) {
			f.Twins = append(f.Twins, l)
		}
	}
	r, next := n.twins.Try(f)
	if e.apply(n, r, nil); next == 0 || e.seen.Link(next) == nil {
		return
	}
	l := e.seen.Link(next)
	why := ", which has the same MAC"
	if n.Config.Select == model.FirstFit {
		why = ", which fits too"
	}
	e.say(status.LevelInfo, n.label(), "does not work; trying "+l.Name+why)
	if e.devices[next] == nil {
		e.devices[next] = &device{Link: l, mtu: mtu.New(l.MTU, n.Config.MTU)}
	}
	e.touched.push(e.roles.Move(n.ID, l, e.records.Holds()))
	e.touched.push(next)
	e.followRoles()
}

// dirtyTwins has the roles visited that an unclaimed NIC could fill.
func (e *Engine) dirtyTwins(l *observed.Link) {
	for _, id := range e.roles.Fillable(l) {
		e.dirty.push(e.nodes[id])
	}
}

// offerVacancy lets the unclaimed NICs try for a role that has just lost its own.
func (e *Engine) offerVacancy(r roles.Role) {
	if r.Device == 0 && !r.Retired && r.Config.Select != model.ByName && e.roles.Conditional() {
		for _, index := range list.Keys(e.unclaimed) {
			e.touched.push(index)
		}
	}
}
