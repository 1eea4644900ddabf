// Package revert takes back what a tried configuration did to the kernel, beyond what the engine takes back
// when it gets the earlier plan again: the work of hooks, and what the kernel drops along with netup's changes.
//
// The kernel does not say who changed something, so the time tells. What differs across a hook, or across a round
// of netup's own steps, is the trial's doing. All else is another program's, and stays.
package revert

import (
	"maps"

	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/list"
	"github.com/netup/netup/internal/core/slices"
	"github.com/netup/netup/internal/core/world"
)

// Kernel is the machine's network.
type Kernel interface {
	List() (kernel.Inventory, error)
	Put(kernel.Item) error
	Remove(kernel.Item) error
	Rename(link kernel.Item, name string) error
}

// Snapshot is the network before a trial. Its JSON form is part of the state format.
type Snapshot struct {
	Items   []kernel.Item     `json:"items"`
	Crowded []kernel.Protocol `json:"crowded,omitempty"`
	world.Holdings
}

// Actor is who may be changing the kernel. The zero Actor is the engine with its own steps.
type Actor struct {
	// Hook is the link whose hook runs.
	Hook string `json:"hook,omitempty"`
	// Trusted is set if the configuration before the trial has that hook too.
	Trusted bool `json:"trusted,omitempty"`
}

// Entry is an item that has changed since the snapshot.
type Entry struct {
	Key kernel.ItemKey `json:"key"`
	// Is is the item as it was last seen, and Was the one to go back to. Either is nil for "none".
	Is  *kernel.Item `json:"is,omitempty"`
	Was *kernel.Item `json:"was,omitempty"`
	// By are those who may have made the last change. With none it was another program, and there is no way back.
	By []Actor `json:"by,omitempty"`
}

// Journal is what has happened since the snapshot. Its JSON form is part of the state format.
type Journal struct {
	Entries []Entry `json:"entries,omitempty"`
	// Acting are those who were at work when it was written. What differs from it is their doing.
	Acting []Actor `json:"acting,omitempty"`
}

// Trial follows the kernel from a snapshot on. One goroutine must own it.
type Trial struct {
	kernel   Kernel
	snapshot Snapshot
	// first is the snapshot's items, and last those of the latest look.
	first, last map[kernel.ItemKey]*kernel.Item
	entries     map[kernel.ItemKey]Entry
	acting      []Actor
	// remade are the items that Undo has removed in order to put them back as they were.
	remade map[kernel.ItemKey]bool
	// appended are the rules that the trial or its undoing has added, each behind all others of its priority.
	appended map[kernel.ItemKey]bool
}

// New returns a trial that goes on from a journal, which is empty at its start.
func New(k Kernel, s Snapshot, j Journal) *Trial {
	t := &Trial{kernel: k, snapshot: s, first: byKey(s.Items), last: byKey(s.Items), entries: map[kernel.ItemKey]Entry{}, acting: j.Acting}
	t.remade, t.appended = map[kernel.ItemKey]bool{}, map[kernel.ItemKey]bool{}
	for _, e := range j.Entries {
		if t.entries[e.Key], t.last[e.Key] = e, e.Is; e.Is == nil {
			delete(t.last, e.Key)
		}
	}
	return t
}

func byKey(items []kernel.Item) map[kernel.ItemKey]*kernel.Item {
	m := make(map[kernel.ItemKey]*kernel.Item, len(items))
	for i := range items {
		m[items[i].ItemKey] = &items[i]
	}
	return m
}

func same(a, b *kernel.Item) bool { return a == b || (a != nil && b != nil && a.Value == b.Value) }

// Journal returns what a later process needs, with the snapshot, to go on.
func (t *Trial) Journal() Journal {
	return Journal{Entries: slices.Collect(maps.Values(t.entries)), Acting: t.acting}
}

// Acting returns those who are taken to be at work.
func (t *Trial) Acting() []Actor { return t.acting }

// Turn puts all that has changed down to those who were at work, and notes who is from now on.
// If the kernel cannot be read, the former stay answerable until it can.
func (t *Trial) Turn(next []Actor) error {
	listed, err := t.kernel.List()
	if err != nil {
		t.acting = list.Add(slices.Clip(t.acting), next...)
		return err
	}
	now := byKey(listed.Items)
	for key, item := range now {
		t.note(key, t.last[key], item)
	}
	for key, item := range t.last {
		if now[key] == nil {
			t.note(key, item, nil)
		}
	}
	t.last, t.acting = now, next
	return nil
}

func (t *Trial) note(key kernel.ItemKey, before, after *kernel.Item) {
	if same(before, after) {
		return
	}
	if key.Kind == kernel.ItemRule {
		t.appended[key] = len(t.acting) > 0
	}
	e := Entry{Key: key, Is: after.Clone(), By: t.acting}
	if earlier := t.entries[key]; len(e.By) > 0 && len(earlier.By) > 0 {
		e.Was = earlier.Was
	} else if len(e.By) > 0 {
		e.Was = before.Clone()
	}
	if t.entries[key] = e; same(e.Is, t.first[key]) && (len(e.By) == 0 || same(e.Is, e.Was)) {
		delete(t.entries, key)
	}
}
