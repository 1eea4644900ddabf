package engine

import (
	"cmp"
	"fmt"

	"github.com/netup/netup/engine/internal/mtu"
	"github.com/netup/netup/engine/internal/part"
	"github.com/netup/netup/engine/internal/roles"
	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/observed"
	"github.com/netup/netup/internal/core/status"
	"github.com/netup/netup/internal/core/world"
)

func (e *Engine) assignTouched() {
	for index, ok := e.touched.pop(); ok; index, ok = e.touched.pop() {
		e.assign(index)
	}
}

// assign gives a kernel link its name, and the role that fits it now.
func (e *Engine) assign(index int) {
	l, d := e.seen.Link(index), e.devices[index]
	delete(e.unclaimed, index)
	if e.unnamed[index] {
		delete(e.unnamed, index)
		e.dirtyAwaitingUdev()
	}
	if d != nil && d.Link != l {
		e.release(d)
		d = nil
	}
	if l == nil {
		e.storeNames(e.names.Prune(e.seen)...)
		e.roles.Forget(index)
		e.renames.Forget(index)
		e.outbox.Forget(index)
		delete(e.appeared, index)
		return
	}
	e.appeared[index] = cmp.Or(e.appeared[index], e.now)
	var info world.Device
	var known roles.Device
	if d != nil {
		info, known = d.info, roles.Device{Joined: d.claim.Joined(), Wireless: d.info.Wireless}
	}
	fit, name := e.roles.Fit(e.seen, l, known), e.names.Wanted(e.plan.Renames, e.seen, l)
	if e.names.Gave(l) && d != nil && d.node != nil && d.node.Pinned {
		name = "" // a rename would take the root file system's link down
	}
	vacating := name != "" && d.vacating()
	if fit.Undecided {
		e.unnamed[index] = true
	}
	if name != "" || fit.ClaimsHardware() {
		if !e.udevDone(l, &info) {
			fit, name = roles.Unmanaged(), ""
		} else if info.Wireless && !known.Wireless {
			fit = e.roles.Fit(e.seen, l, roles.Device{Joined: known.Joined, Wireless: true})
		}
	}
	switch {
	case name == "" || vacating:
		e.renames.Forget(index)
	case e.rename(l, name):
		e.assign(index)
		return
	case !l.Up:
		fit = roles.Unmanaged() // to set it up would stand in the way of the rename
	}
	if fit.Origin == part.Foreign {
		if l.IsNIC() && l.Master == 0 && !e.unnamed[index] {
			e.unclaimed[index] = true
			e.dirtyTwins(l)
		}
		if !l.HasDefault() && e.ways.demands[index] == nil && (d == nil || !d.claim.Managed()) {
			e.release(d)
			return
		}
	}
	if d == nil {
		d = &device{Link: l, mtu: mtu.New(l.MTU, fit.MTU())}
		e.devices[index] = d
	}
	d.info = info
	if displaced := e.roles.Bind(l, fit, e.records.Holds()); displaced != 0 {
		e.touched.push(displaced)
	}
	if e.followRoles(); vacating && !d.vacating() {
		e.touched.push(index)
	}
}

// vacating reports whether the device, which may be nil, is still being cleared of a role that the plan has
// dropped. A rename waits for that, since the role's down hooks use the old name.
func (d *device) vacating() bool { return d != nil && d.node != nil && d.node.Retired && d.node.busy() }

// udevDone reports whether udev has finished with a link. One that is up is past renaming.
func (e *Engine) udevDone(l *observed.Link, info *world.Device) bool {
	if !info.Ready && !l.Loopback {
		*info = e.world.Device(l.Index, l.Name)
	}
	if info.Ready = info.Ready || l.Up || l.Loopback; !info.Ready {
		e.unnamed[l.Index] = true
		if n := e.nodes[e.roles.Declared(l.Name)]; n != nil {
			e.dirty.push(n)
		}
	}
	return info.Ready
}

// dirtyAwaitingUdev refreshes the reasons of the links that wait for udev.
func (e *Engine) dirtyAwaitingUdev() {
	for _, id := range e.rule.AwaitingUdev() {
		e.dirty.push(e.nodes[id])
	}
}

// rename reports whether the link now has the name.
func (e *Engine) rename(l *observed.Link, name string) bool {
	if !e.running {
		e.renames.Postpone(e.now, l.Index)
		return false
	}
	if !e.renames.MayTry(e.now, l.Index) {
		return false
	}
	from, occupant := l.Name, e.seen.Named(name)
	changes, err := e.names.Changes(e.plan.Renames, e.seen, l, name, occupant != nil && e.devices[occupant.Index] != nil)
	if err == nil {
		if c, ok := changes[0].(kernel.Rename); ok {
			e.renames.Forget(c.Index) // an occupant that makes way may try again at once
		}
		var made int
		made, err = e.make(from, part.Step{Changes: changes})
		for _, change := range changes[:made] {
			if c, ok := change.(kernel.Rename); ok {
				was := from
				if c.Index != l.Index {
					was = name // the occupant has made way
				}
				e.names.Note(was, c)
				e.storeNames(c.Name, was)
			}
		}
	}
	if err == nil {
		e.say(status.LevelInfo, name, "renamed from "+from)
		return true
	}
	if problem := fmt.Sprintf("cannot rename to %s: %v", name, err); e.renames.Failed(e.now, l.Index, from+": "+problem) {
		e.say(status.LevelWarning, from, problem)
	}
	return false
}

func (e *Engine) storeNames(names ...string) {
	for _, name := range names {
		e.store(e.records.Get(name))
	}
}

// release lets go of a link that is gone, or that netup has nothing to do with any more.
func (e *Engine) release(d *device) {
	if d == nil {
		return
	}
	e.stopTalking(d)
	e.watchNeighbours(d, nil)
	_ = e.listen(d, 0) // closing cannot fail
	e.roles.Release(d.Index)
	e.followRoles()
	delete(e.devices, d.Index)
}
