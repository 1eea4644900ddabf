package engine

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strconv"

	"github.com/netup/netup/client"
	"github.com/netup/netup/internal/kernel"
	"github.com/netup/netup/internal/kind"
	"github.com/netup/netup/internal/model"
)

// possible reports whether the link exists or can be made, and otherwise says what is missing.
func (e *Engine) possible(n *node) bool {
	d := n.dev
	if d != nil && e.misfit(n) {
		return false
	}
	switch {
	case n.parent != nil && (n.parent.dev == nil || (!n.parent.prepared && !n.prepared)):
		n.wait = waitOn(n.parent, codeNoParent, "its parent is not ready")
	case d != nil || n.spec != nil || n.cfg.MadeByHook:
		return true
	default:
		n.wait = e.absence(n)
	}
	return false
}

// misfit reports whether the link that has the node's name is not what the node describes.
func (e *Engine) misfit(n *node) bool {
	d := n.dev
	wrongKind := d.Kind != n.cfg.Kind && (d.made || n.spec != nil)
	wrongParent := n.parent != nil && (n.parent.dev == nil || n.parent.dev.Index != d.Parent)
	switch {
	case d.pinned || (!wrongKind && !wrongParent):
		return false
	case wrongKind && !d.made:
		text := fmt.Sprintf("a link that is not a %s has this name; remove or rename it", n.cfg.Kind)
		n.wait = wait{code: codeNameTaken, text: text, stage: stageLink}
	default:
		e.startRebuild(n)
	}
	n.prepared = false
	return true
}

func (e *Engine) startRebuild(n *node) {
	n.rebuild, n.dev.engaged, n.dev.made = true, true, true
	n.wait = wait{code: codeRebuilding, text: "is being made again", stage: stageLink}
	e.dirty.push(n)
}

// build makes the link, sets it up and joins it to its master. It reports whether the link is up.
func (e *Engine) build(n *node) bool {
	if n.dev == nil && !e.create(n) {
		return false
	}
	d := n.dev
	if d.Gone {
		return false
	}
	d.engaged, d.made = true, n.spec != nil
	if n.spec != nil && !e.takeSteps(n, n.spec.Tune(e.view(n))) {
		return false
	}
	e.setMAC(n)
	e.setMTU(n)
	if d.Description != n.cfg.Description && (n.cfg.Description != "" || d.described) {
		e.should(n, kernel.SetDescription{Index: d.Index, Text: n.cfg.Description})
	}
	d.described = n.cfg.Description != "" || (d.described && d.Description != "")
	e.setSysctls(n)
	if !e.join(n) {
		return false
	}
	if n.cfg.KeepDown {
		if d.Up {
			e.should(n, kernel.SetUp{Index: d.Index})
		}
		n.wait = wait{code: codeKeptDown, text: "is kept down by link-down", stage: stageLink}
		return false
	}
	if d.Up {
		return true
	}
	e.blameOthers(n, n.prepared, "was set down by something else; setting it up again")
	return e.must(n, kernel.SetUp{Index: d.Index, Up: true})
}

func (e *Engine) create(n *node) bool {
	if n.spec == nil {
		n.wait = e.absence(n)
		return false
	}
	c := kernel.Create{Name: n.name, Kind: n.cfg.Kind, MAC: e.wantedMAC(n), Data: n.spec.Create()}
	if n.parent != nil {
		c.Parent = n.parent.dev.Index
	}
	if n.built && c.Parent != n.builtOn {
		n.attempts, n.built = nil, false // it went with its parent
	}
	// Loading a kind's module may itself make a link of this name, which is then adopted.
	err := e.try(n, c)
	l := e.seen.Named(n.name)
	if l == nil {
		if err != nil {
			n.wait = wait{code: codeChangeFailed, text: err.Error(), stage: stageLink}
		}
		return false
	}
	if n.built && err == nil {
		e.say(client.LevelWarning, n.name, "was removed by something else; made it again")
	}
	n.built, n.builtOn = true, c.Parent
	e.assign(l.Index)
	return err == nil && n.dev != nil
}

// takeSteps does what a kind asks for. It reports false if the link has to be made again.
func (e *Engine) takeSteps(n *node, steps []kind.Step) bool {
	for _, s := range steps {
		switch {
		case n.dev.pinned && (s.Rebuild || s.Interrupts):
			n.notes = append(n.notes, "differs from its configuration, but carries the root file system")
		case s.Rebuild:
			e.startRebuild(n)
			return false
		default:
			e.should(n, s.Changes...)
		}
	}
	return true
}

// join puts the link under its master. It reports whether the link may go up.
func (e *Engine) join(n *node) bool {
	d, m := n.dev, n.master
	if m != nil && (!m.active || m.cfg.Broken) {
		m = nil
	}
	if d.Master != 0 && d.Master == d.joined && (m == nil || !n.inMaster()) && !d.pinned {
		e.must(n, kernel.SetMaster{Index: d.Index})
	}
	if d.Master == 0 {
		left := m != nil && m.dev != nil && d.joined == m.dev.Index
		e.blameOthers(n, left, "was taken out of its master by something else; joining it again")
		d.joined = 0
	}
	if m == nil || (d.pinned && !n.inMaster()) {
		return true
	}
	if !n.inMaster() {
		switch {
		case d.Master != 0:
			return true // something else has taken it, and carries() says so
		case !n.macSettled() && !m.macSettled():
			return true // its address is not final, so it cannot give the master one yet
		case !m.prepared && !m.cfg.KeepDown || m.dev == nil || !m.macSettled() || m.mac.belied(n):
			n.wait = wait{code: codeNoMaster, text: "waits for " + m.name, stage: stageLink}
			return d.Up || n.spec != nil
		}
		// The steps for a member's options follow on its next visit, which the join itself causes.
		for _, s := range m.spec.Join(e.view(m), d.port()) {
			if !n.inMaster() && !e.must(n, s.Changes...) {
				return d.Up
			}
		}
	}
	if n.inMaster() {
		d.joined = d.Master
		e.mark(&n.timeline.Joined)
		e.takeSteps(n, m.spec.Join(e.view(m), d.port()))
	}
	return true
}

func (e *Engine) setMTU(n *node) {
	d, want := n.dev, n.cfg.MTU
	lease := d.dhcp4.out.Lease
	if d.dhcp4.machine == nil && n.cfg.DHCP4 {
		lease = e.storedLease(d, model.IPv4, true) // a restarted daemon is about to go on with it
	}
	if want == 0 && lease != nil && lease.MTU != 0 {
		// A lease's MTU is set once. A hook may know better.
		if want = max(lease.MTU, n.minMTU); n.hooks.wentUp && (want == d.ownMTU || d.dhcp4.machine == nil) {
			d.ownMTU = want
			return
		}
		if want == d.ownMTU && n.hooks.job != nil {
			return
		}
	}
	if want == 0 && d.MTU < n.minMTU {
		want = n.minMTU
	}
	if want == 0 && d.ownMTU != 0 && !n.idleAbove() {
		if p := n.parent; p != nil && p.dev != nil {
			d.firstMTU = p.dev.MTU // what it would get if it were made now, and the most that it can have
		}
		// What asked for it, an option, a lease or a link above, may be gone.
		if want = max(d.firstMTU, n.minMTU); d.MTU == d.firstMTU || d.MTU != d.ownMTU {
			if d.Master == 0 { // a member gets its old MTU back when it leaves
				d.ownMTU = 0
			}
			return
		}
	}
	if want != 0 && (want == d.MTU || e.should(n, kernel.SetMTU{Index: d.Index, MTU: want})) {
		d.ownMTU = want
	}
}

// idleAbove reports whether a link above is down for now. Its MTU stays, since a change resets many NICs.
func (n *node) idleAbove() bool {
	return slices.ContainsFunc(n.upper(), func(u *node) bool { return !u.active || u.idleAbove() })
}

// optimistic lets an IPv6 address be used while duplicate detection still runs.
var optimistic = []model.Sysctl{
	{Family: model.IPv6, Key: "optimistic_dad", Value: "1"},
	{Family: model.IPv6, Key: "use_optimistic", Value: "1"},
}

type mtuEpoch struct {
	carrier bool
	changes uint32
	mtu     int
}

// setSysctls writes each setting once, since the kernel does not report them.
func (e *Engine) setSysctls(n *node) {
	d, want := n.dev, n.cfg.Sysctls
	if d.IPv6 && !d.Loopback && e.asks(n, model.IPv6) {
		want = slices.Concat(optimistic, want)
	}
	// The kernel resets the IPv6 MTU when carrier comes, and when the link's MTU changes.
	epoch := mtuEpoch{d.Carrier, d.CarrierChanges, d.MTU}
	d.sysctls = slices.DeleteFunc(d.sysctls, func(s model.Sysctl) bool {
		return !slices.Contains(want, s) || (s.Key == "mtu" && d.mtuEpoch != epoch)
	})
	d.mtuEpoch = epoch
	e.resetSysctls(d, n.cfg.Sysctls)
	for _, s := range want {
		change := kernel.SetSysctl{Link: d.Name, Sysctl: s}
		switch {
		case slices.Contains(d.sysctls, s):
			continue
		case slices.Contains(optimistic, s):
			_ = e.world.Apply(change) // without it, addresses only take a second longer
		default:
			// A kernel without IPv6 has none of its settings, and needs none.
			if err := e.try(n, change); err != nil && (d.IPv6 || !errors.Is(err, fs.ErrNotExist)) {
				n.notes = append(n.notes, err.Error())
				continue
			}
		}
		d.sysctls = append(d.sysctls, s)
	}
}

// resetSysctls gives the kernel's default back to each setting that is no longer asked for. It reports whether that is done.
func (e *Engine) resetSysctls(d *device, keep []model.Sysctl) bool {
	claimed := slices.Clip(keep)
	for _, s := range d.claimed {
		if slices.ContainsFunc(keep, func(k model.Sysctl) bool { return k.Family == s.Family && k.Key == s.Key }) {
			continue
		}
		if s.Value = ""; s.Key == "mtu" {
			s.Value = strconv.Itoa(d.MTU)
		}
		d.sysctls = slices.DeleteFunc(d.sysctls, func(written model.Sysctl) bool { return written.Family == s.Family && written.Key == s.Key })
		// A link that has gone or lost IPv6 has no such setting.
		if err := e.try(d.node, kernel.SetSysctl{Link: d.Name, Sysctl: s}); err != nil && !errors.Is(err, fs.ErrNotExist) {
			claimed = append(claimed, s)
		}
	}
	d.claimed = claimed
	return len(claimed) == len(keep)
}
