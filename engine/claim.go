package engine

import (
	"cmp"
	"slices"

	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/observed"
	"github.com/netup/netup/internal/core/world"
)

// role is what the plan has in mind for a kernel link: a declared node, or the makings of another.
type role struct {
	node   *node
	origin origin
	cfg    *model.Link
	master *node
}

// bare configures nothing.
var bare = &model.Link{}

func (e *Engine) assignTouched() {
	for index, ok := e.touched.pop(); ok; index, ok = e.touched.pop() {
		e.assign(index)
	}
}

// assign gives a kernel link the role that fits it now.
func (e *Engine) assign(index int) {
	l, d := e.seen.Link(index), e.devices[index]
	delete(e.unclaimed, index)
	if e.unnamed[index] {
		delete(e.unnamed, index)
		e.dirtyAbsent()
	}
	if d != nil && d.Link != l {
		e.release(d)
		d = nil
	}
	if l == nil {
		delete(e.renames, index)
		return
	}
	l.Appeared = cmp.Or(l.Appeared, e.now)
	var info world.Device
	if d != nil {
		info = d.info
	}
	r, name := e.roleOf(l, d, &info), e.renameOf(l)
	if (name != "" || (r.origin != foreign && r.cfg.Kind == "")) && !e.named(l, &info) {
		r, name = role{origin: foreign, cfg: bare}, ""
	}
	if name != "" && e.rename(l, name) {
		return // its event brings the link back here
	}
	if name != "" && !l.Up {
		r = role{origin: foreign, cfg: bare}
	}
	if r.origin == foreign {
		if isNIC(l) && l.Master == 0 && !e.unnamed[index] {
			e.unclaimed[index] = true
		}
		if !l.HasDefault() && e.demands[index] == nil && (d == nil || !d.engaged) {
			e.release(d)
			return
		}
	}
	if d == nil {
		d = &device{Link: l, losses: l.Losses, firstMTU: l.MTU}
		if l.MTU == r.cfg.MTU {
			d.firstMTU = ethernetMTU
		}
		e.devices[index] = d
	}
	d.info = info
	e.bind(d, r)
}

// named reports whether udev has finished with a link. One that is up is past renaming.
func (e *Engine) named(l *observed.Link, info *world.Device) bool {
	if !info.Ready && !l.Loopback {
		*info = e.world.Device(l.Index, l.Name)
	}
	if info.Ready = info.Ready || l.Up || l.Loopback; !info.Ready {
		e.unnamed[l.Index] = true
		if n := e.nodes[l.Name]; n != nil {
			e.dirty.push(n)
		}
	}
	return info.Ready
}

// dirtyAbsent refreshes the reasons of the links that wait for udev.
func (e *Engine) dirtyAbsent() {
	for _, n := range e.udevWaiters.sorted() {
		e.dirty.push(n)
	}
}

func (e *Engine) roleOf(l *observed.Link, d *device, info *world.Device) role {
	named := e.nodes[l.Name]
	for _, name := range l.AltNames {
		if named == nil {
			named = e.planned(name)
		}
	}
	if named != nil && (!named.retired || named.cfg.Kind != "") {
		return role{node: named, cfg: named.cfg}
	}
	if r := e.roleByRule(l, d, info); r.origin != foreign || named == nil {
		return r
	}
	return role{node: named, cfg: named.cfg}
}

func (e *Engine) roleByRule(l *observed.Link, d *device, info *world.Device) role {
	free := l.Master == 0 || (d != nil && l.Master == d.joined)
	if master := e.collector(l.Name); master != nil && l.Ethernet && len(e.seen.Members(l.Index)) == 0 && l.Kind != master.cfg.Kind {
		if m := e.seen.Link(l.Master); free || (m != nil && m.Name == master.name) {
			return role{origin: patternMember, cfg: bare, master: master}
		}
	}
	for _, n := range e.byMAC {
		if free && isPort(l) && matches(n.cfg.Match, l) && (n.dev == nil || n.dev.Link == l || n.dev.Gone) {
			return role{node: n, cfg: n.cfg}
		}
	}
	for _, t := range e.templates {
		switch {
		case t.Select == model.ByPattern && !l.Loopback && e.picks(t.Match, l):
			return role{origin: matched, cfg: t}
		case t.Select == model.EveryNIC && free && isNIC(l):
			if e.named(l, info); !info.Wireless {
				return role{origin: everyNIC, cfg: t}
			}
		}
	}
	return role{origin: foreign, cfg: bare}
}

func (e *Engine) bind(d *device, r role) {
	n := r.node
	if old := d.node; n == nil && old != nil && !old.dropped && old.origin == r.origin && old.master == r.master {
		n = old
	}
	if n == nil {
		// Declared nodes come first, and these follow in the kernel's order.
		n = &node{origin: r.origin, master: r.master, order: 1<<30 + d.Index}
	}
	if n.origin != declared {
		if n.name != "" && n.name != d.Name && e.nodes[n.name] == nil {
			e.store(world.Record{Name: n.name})
		}
		if n.name != "" && n.name != d.Name {
			d.leaseMetric, d.ranked = 0, false // the rank follows the name
		}
		if n.cfg != r.cfg {
			n.hooks.wanted = nil
		}
		n.name, n.cfg = d.Name, r.cfg
		if n.master != nil && !slices.Contains(n.master.members, n) {
			n.master.members = append(n.master.members, n)
		}
	}
	if d.node != n {
		e.unbind(d)
		if other := n.dev; other != nil {
			// Two links swapped their names, and the other's event is still to come.
			e.unbind(other)
			e.bind(other, role{origin: foreign, cfg: bare})
			e.touched.push(other.Index)
		}
		d.node, n.dev = n, d
		n.mac.pending = n.fromMember() // until setMAC has looked, its address may be the kernel's random one
		e.mark(&n.timeline.Named)
		n.timeline.Appeared = cmp.Or(n.timeline.Appeared, d.Appeared.Seconds())
		for _, other := range e.byMAC {
			e.dirty.push(other)
		}
		if n.origin != declared {
			e.activateDynamic(n)
		}
	}
	e.dirty.push(n)
}

func (e *Engine) unbind(d *device) {
	n := d.node
	if n == nil {
		return
	}
	e.carry(n, false)
	d.node, n.dev, n.prepared = nil, nil, false
	// The next device starts afresh, but to make it again and again must back off.
	n.attempts = slices.DeleteFunc(n.attempts, func(a attempt) bool { return a.what != kernel.Create{Kind: n.cfg.Kind}.String() })
	n.hooks.stale = n.hooks.stale || len(n.hooks.ledger) > 0
	if n.origin != declared {
		n.retired, n.active = true, false
	}
	e.dirty.push(n)
}

// release lets go of a link that is gone, or that netup has nothing to do with any more.
func (e *Engine) release(d *device) {
	if d == nil {
		return
	}
	e.stopProtocols(d)
	e.flush(d)
	e.unbind(d)
	delete(e.devices, d.Index)
}
