// Package policy owns the routing that hangs on no link: rules, and routes that drop packets.
//
// The kernel keeps these whatever becomes of a link, and has one of each however many stanzas ask
// for it. So each link is a Holder, and an entry goes with its last holder.
package policy

import (
	"github.com/netup/netup/engine/internal/part"
	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/observed"
	"github.com/netup/netup/internal/core/slices"
)

// Facts describe one link.
type Facts struct {
	Seen   *observed.Policy
	Config *model.Link
	// Up is set while the link's entries should be there.
	Up bool
	// IPv6 is false where the link has it turned off.
	IPv6 bool
	// Pinned is set when the root file system may depend on the entries, which therefore stay.
	Pinned bool
	// HookRunning is set while a hook runs, which may be halfway through a flush.
	HookRunning bool
}

// Book counts the holders of each entry. Its zero value is ready for use.
type Book struct {
	holders map[entry]int
	// peers are the plan's rules of each priority, in the file's order.
	peers map[level][]rule
}

// Holder belongs to one role.
type Holder struct {
	// held are the entries that it answers for, in the order in which they came.
	held []entry
	// placed has a key for each of them, which is true once the kernel has shown the entry.
	placed map[entry]bool
	// lingers is set while one of them is unwanted.
	lingers bool
}

// Empty reports whether it answers for nothing.
func (h *Holder) Empty() bool { return len(h.held) == 0 }

// Lingers reports whether an entry that is no longer wanted may still be there.
func (h *Holder) Lingers() bool { return h.lingers }

// Keys names what it answers for.
func (h *Holder) Keys() (keys []kernel.ItemKey) {
	for _, en := range h.held {
		keys = append(keys, en.key())
	}
	return keys
}

// Hold takes the wanted entries as netup's own, and changes nothing in the kernel. That is how a
// new daemon adopts them, and how one that a reload moves to another stanza stays in place.
func (b *Book) Hold(h *Holder, f Facts) { b.hold(h, f) }

// hold returns the wanted entries.
func (b *Book) hold(h *Holder, f Facts) []entry {
	want := wanted(f)
	for _, en := range want {
		if b.holders == nil {
			b.holders = map[entry]int{}
		}
		if h.placed == nil {
			h.placed = map[entry]bool{}
		}
		placed, held := h.placed[en]
		if !held {
			h.held = append(h.held, en)
			b.holders[en]++
		}
		h.placed[en] = placed || en.in(f.Seen)
	}
	return want
}

// Add returns the steps for the wanted entries that are missing.
func (b *Book) Add(h *Holder, f Facts) (r part.Result) {
	for _, en := range b.hold(h, f) {
		if en.in(f.Seen) || (h.placed[en] && f.HookRunning) {
			continue
		}
		// One that drops packets may catch some that get through now.
		step := part.Step{Changes: en.add(), Interrupts: en.drops()}
		if h.placed[en] {
			step.Repair = en.String() + " was removed by something else; added it again"
		}
		r.Steps = append(r.Steps, step)
	}
	return r
}

// Remove returns the steps for the unwanted entries that no other link holds, the last to come
// first. It lets go of the others, so it is asked again once the steps have been taken.
func (b *Book) Remove(h *Holder, f Facts) (r part.Result) {
	want := map[entry]bool{}
	for _, en := range b.hold(h, f) {
		want[en] = true
	}
	h.held = slices.DeleteFunc(h.held, func(en entry) bool {
		if want[en] {
			return false
		}
		if b.holders[en] == 1 && en.in(f.Seen) && !f.Pinned {
			r.Steps = append(r.Steps, part.Step{Changes: en.remove(), Interrupts: true})
			return false
		}
		if b.holders[en]--; b.holders[en] == 0 {
			delete(b.holders, en)
		}
		delete(h.placed, en)
		return true
	})
	slices.Reverse(r.Steps)
	h.lingers = len(r.Steps) > 0
	return r
}
