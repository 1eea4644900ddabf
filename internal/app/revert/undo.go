package revert

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/netup/netup/internal/core/clock"
	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/list"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/slices"
	"github.com/netup/netup/internal/core/world"
)

// Outcome is what an Undo has done, and what it could not do, in lines for the log.
type Outcome struct{ Done, Failed []string }

// passes bounds the repeats for items that need one another, such as a route and the route to its gateway.
const passes = 4

// Removals go from the top down, and the rest from the bottom up, so that each item finds what it stands on.
var (
	removalOrder = []kernel.ItemKind{kernel.ItemRule, kernel.ItemRoute, kernel.ItemAddress, kernel.ItemAltName, kernel.ItemLink}
	restoreOrder = []kernel.ItemKind{
		kernel.ItemLink, kernel.ItemAltName, kernel.ItemMaster, kernel.ItemPort, kernel.ItemVLANs, kernel.ItemMAC, kernel.ItemMTU, kernel.ItemAlias,
		kernel.ItemQueue, kernel.ItemFlags, kernel.ItemSysctl, kernel.ItemState, kernel.ItemAddress, kernel.ItemRoute, kernel.ItemRule,
	}
)

// undoing is one call of Undo.
type undoing struct {
	*Trial
	Outcome
	now clock.Instant
	// ownedThen and ownedNow are the engine's to add and to remove. They may differ for good reasons, such as a new lease.
	ownedThen, ownedNow map[kernel.ItemKey]bool
	links               map[string]world.Progress
}

// Undo takes back what is left of the trial. The engine has the earlier plan again, and holds what held says.
// The caller has made it the engine's turn.
func (t *Trial) Undo(now clock.Instant, held world.Holdings) (Outcome, error) {
	u := undoing{Trial: t, now: now, ownedThen: set(t.snapshot.Owned), ownedNow: set(held.Owned), links: held.Links}
	if err := t.Turn(t.acting); err != nil {
		return Outcome{}, err
	}
	for range passes {
		done := len(u.Done)
		if err := u.pass(); err != nil {
			return u.Outcome, err
		}
		if len(u.Done) == done {
			break
		}
	}
	return u.Outcome, nil
}

func set(keys []kernel.ItemKey) map[kernel.ItemKey]bool {
	m := make(map[kernel.ItemKey]bool, len(keys))
	for _, key := range keys {
		m[key] = true
	}
	return m
}

func (u *undoing) pass() error {
	u.Failed = nil
	err := u.stage(kernel.ItemLink, u.rename)
	for _, kind := range removalOrder {
		err = cmp.Or(err, u.stage(kind, u.remove))
	}
	for _, kind := range restoreOrder {
		err = cmp.Or(err, u.stage(kind, u.restore))
	}
	return cmp.Or(err, u.reorderRules())
}

// stage acts on the due entries of one kind, in the kernel's order, and then looks at what has come of it.
func (u *undoing) stage(kind kernel.ItemKind, act func(Entry)) error {
	var due []Entry
	for _, e := range u.entries {
		if e.Key.Kind == kind && !same(e.Is, e.Was) && slices.ContainsFunc(e.By, func(a Actor) bool { return !u.excused(a, e.Key) }) {
			due = append(due, e)
		}
	}
	list.Sort(due, func(a, b Entry) int { return cmp.Compare(cmp.Or(a.Was, a.Is).Order, cmp.Or(b.Was, b.Is).Order) })
	done := len(u.Done)
	for _, e := range due {
		act(e)
	}
	if len(u.Done) == done {
		return nil
	}
	return u.Turn(u.acting)
}

// excused reports whether the earlier configuration would have done the same, because a link has since been
// plugged in, got its lease, or been taken up or down by the admin.
func (u *undoing) excused(a Actor, key kernel.ItemKey) bool {
	if a.Hook != "" && !a.Trusted {
		return false
	}
	link := cmp.Or(a.Hook, key.Link)
	return u.links[link].MovedOnFrom(u.snapshot.Links[link])
}

func (u *undoing) rename(e Entry) {
	if e.Was == nil || e.Is != nil {
		return
	}
	for _, other := range u.entries {
		if other.Key.Kind == kernel.ItemLink && other.Is != nil && other.Is.Order == e.Was.Order {
			u.tell(*other.Is, "give back its name "+e.Key.Link, u.kernel.Rename(*other.Is, e.Key.Link))
		}
	}
}

func (u *undoing) remove(e Entry) {
	key := e.Key
	key.Digest = ""
	switch {
	case e.Is == nil || e.Is.Automatic:
	case key.Kind == kernel.ItemLink && (e.Is.Value == "" || u.links[key.Link].Made):
	case e.Was == nil && u.ownedNow[key]:
	case e.Was != nil && e.Is.Ends != 0: // A renewal may have changed it, and a lease is the engine's.
	case e.Was != nil && u.remade[key]: // It has come out differently again, as an address does that is now its subnet's only one.
	default:
		u.remade[key] = e.Was != nil
		u.tell(*e.Is, "remove "+describe(*e.Is), u.kernel.Remove(*e.Is))
	}
}

func (u *undoing) restore(e Entry) {
	key, was := e.Key, e.Was
	key.Digest = ""
	isSetting := !slices.Contains(removalOrder, key.Kind)
	if key.Kind == kernel.ItemMaster && was != nil && was.Value != "" && u.last[kernel.ItemKey{Kind: kernel.ItemLink, Link: was.Value}] == nil {
		was = u.first[key] // Another program had put the link under one of the trial's.
	}
	switch {
	case was == nil || same(was, e.Is) || (was.Ends != 0 && was.Ends <= u.now):
	case isSetting != (e.Is != nil): // A setting needs its link, and all else its place.
	case u.ownedThen[key] && (key.Kind == kernel.ItemRoute || was.Ends != 0 || !u.links[key.Link].Up):
	case key.Kind == kernel.ItemLink && u.snapshot.Links[key.Link].Made:
	default:
		u.tell(*was, "put back "+describe(*was), u.kernel.Put(*was))
	}
}

func (u *undoing) tell(item kernel.Item, action string, err error) {
	prefix := ""
	if item.Link != "" {
		prefix = item.Link + ": "
	}
	if err == nil {
		u.Done = append(u.Done, model.Printable(prefix+action))
	} else if !item.Automatic { // The kernel's own have a place only while what they follow from is there.
		u.Failed = append(u.Failed, model.Printable(fmt.Sprintf("%scannot %s: %v", prefix, action, err)))
	}
}

func describe(item kernel.Item) string {
	switch item.Kind {
	case kernel.ItemLink, kernel.ItemPort, kernel.ItemVLANs:
		return "the " + string(item.Kind)
	case kernel.ItemSysctl:
		return item.Name + "=" + item.Value
	case kernel.ItemMaster:
		return "master " + cmp.Or(item.Value, "none")
	default:
		return strings.TrimSpace(string(item.Kind) + " " + cmp.Or(item.Name, item.Value))
	}
}
