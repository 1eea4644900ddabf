package engine

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/netup/netup/client"
	"github.com/netup/netup/internal/core/clock"
	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/observed"
)

// renaming is a rename that has failed so far.
type renaming struct {
	attempt
	problem string
}

// renameOf returns the name that a link should get, or "" if it keeps its own.
func (e *Engine) renameOf(l *observed.Link) string {
	for _, r := range e.plan.Renames {
		// A link that has a rule's name is done, or two rules that swap names would never rest.
		if r.To == l.Name && (r.From.MAC == "" || matches(r.From, l)) {
			delete(e.renames, l.Index)
			return ""
		}
	}
	for _, r := range e.plan.Renames {
		// A pattern that wants the Nth match would go on to the next once the first has its new name.
		if !l.Loopback && e.picks(r.From, l) && (r.From.MAC != "" || r.From.Nth == 0 || e.seen.Named(r.To) == nil) {
			return r.To
		}
	}
	delete(e.renames, l.Index)
	return ""
}

// rename reports whether the link now has the name.
func (e *Engine) rename(l *observed.Link, name string) bool {
	r := e.renames[l.Index]
	if r == nil {
		r = &renaming{}
		e.renames[l.Index] = r
	}
	if !e.running {
		r.retryAt = e.now
		return false
	}
	if e.now < r.retryAt {
		return false
	}
	from := l.Name
	err := e.renameNow(l, name)
	e.poll()
	if err == nil {
		delete(e.renames, l.Index)
		e.say(client.LevelInfo, name, "renamed from "+from)
		return true
	}
	if r.problem == "" {
		e.say(client.LevelWarning, from, fmt.Sprintf("cannot rename to %s: %v", name, err))
	}
	r.problem = model.Printable(fmt.Sprintf("%s: cannot rename to %s: %v", from, name, err))
	r.count++
	r.retryAt = e.now.Add(backOff(r.count))
	return false
}

func (e *Engine) renameNow(l *observed.Link, name string) error {
	if other := e.seen.Named(name); other != nil && !other.Up && e.devices[other.Index] == nil {
		// NICs whose names are to be swapped need a third name on the way.
		if e.renameOf(other) != "" && slices.ContainsFunc(e.plan.Renames, func(r model.Rename) bool {
			return r.From.MAC != "" && matches(r.From, other)
		}) {
			_ = e.world.Apply(kernel.Rename{Index: other.Index, Name: fmt.Sprint("rename", other.Index)}) // the rename below reports a failure
			delete(e.renames, other.Index)
		}
	}
	if l.Up {
		if l.Master != 0 || slices.ContainsFunc(l.Addrs, func(a kernel.Addr) bool { return !a.Prefix.Addr().IsLinkLocalUnicast() }) {
			return errors.New("it is in use; take it down first")
		}
		if e.seen.Named(name) == nil {
			if err := e.world.Apply(kernel.SetUp{Index: l.Index}); err != nil {
				return err
			}
		}
	}
	return e.world.Apply(kernel.Rename{Index: l.Index, Name: name})
}

func (e *Engine) retryRenames() {
	if len(e.renames) == 0 {
		return
	}
	for _, index := range slices.Sorted(maps.Keys(e.renames)) {
		if r := e.renames[index]; r.retryAt <= e.now {
			e.touched.push(index)
		}
	}
}

func (e *Engine) nextRename() clock.Instant {
	next := clock.Never
	for _, r := range e.renames {
		if r.retryAt > e.now {
			next = min(next, r.retryAt)
		}
	}
	return next
}
