package roles

import (
	"fmt"
	"strings"

	"github.com/netup/netup/engine/internal/part"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/observed"
	"github.com/netup/netup/internal/core/slices"
	"github.com/netup/netup/internal/core/world"
)

// Find returns the role that a user means by the name of a link or an alias, or zero.
func (t *Table) Find(seen *observed.State, name string) part.ID {
	if r := t.find(seen, name); r != nil {
		return r.ID
	}
	return 0
}

func (t *Table) find(seen *observed.State, name string) *role {
	if r := t.planned(name); r != nil {
		return r
	}
	if l := seen.Named(name); l != nil && t.byDevice[l.Index] != nil {
		return t.byDevice[l.Index]
	}
	base, _, _ := strings.Cut(name, ":")
	if r := t.planned(base); r != nil && slices.ContainsFunc(r.planned.Ifupdown.Stanzas, func(s *model.Stanza) bool { return s.Iface == name }) {
		return r
	}
	return nil
}

// Request returns the holds that change when a user asks for these links or aliases to be up or down.
func (t *Table) Request(seen *observed.State, holds Holds, names []string, hold world.Hold) (Holds, error) {
	changes := Holds{}
	set := func(name string, hold world.Hold) {
		// Where the configuration already says "up", it should be free to stop saying so.
		if r := t.planned(name); hold == world.HoldUp && r != nil && r.planned.Start != model.OnRequest && r.Master == t.vrfOf(r) {
			hold = world.HoldNone
		}
		changes[name] = hold
	}
	release := func(r *role) {
		if _, asked := changes[r.label]; !asked && holds[r.label] == world.HoldDown {
			set(r.label, world.HoldNone)
		}
	}
	var releaseBelow func(*role)
	releaseBelow = func(r *role) {
		for _, other := range t.companions(r) {
			release(other)
		}
		for _, l := range t.each(r.Lower()) {
			release(l)
			releaseBelow(l)
		}
	}
	for _, name := range names {
		r := t.find(seen, name)
		if r == nil || r.Origin == part.Foreign {
			return nil, fmt.Errorf("unknown interface %s", model.Printable(name))
		}
		if name != r.Name && name != r.label { // an alias
			if set(name, hold); hold == world.HoldDown || r.Active {
				continue
			}
		}
		if hold == world.HoldDown && t.pinned[r.Device] {
			return nil, fmt.Errorf("%s carries the root file system, so netup does not take it down", name)
		}
		if hold == world.HoldUp {
			releaseBelow(r)
		}
		set(r.label, hold)
	}
	return changes, nil
}

// Pin says that a device carries the root file system. Its role stays active from the next Activate on, whatever the plan says.
func (t *Table) Pin(index int) {
	t.pinned[index] = true
	t.touch(t.byDevice[index])
}

// IsPinned reports whether Pin has been called for the device.
func (t *Table) IsPinned(index int) bool { return t.pinned[index] }
