// Package rename gives NICs the names that the plan has for them, before anything else is done to them.
package rename

import (
	"errors"
	"fmt"

	"github.com/netup/netup/engine/internal/part"
	"github.com/netup/netup/internal/core/clock"
	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/list"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/observed"
	"github.com/netup/netup/internal/core/slices"
)

// Wanted returns the name that a link should get, or "" if it keeps its own. One that no rule wants any more gets its original name back.
func (n Names) Wanted(rules []model.Rename, seen *observed.State, l *observed.Link) string {
	for _, r := range rules {
		// A link that has a rule's name is done, or two rules that swap names would never rest.
		if r.To == l.Name && ((r.From.MAC == "" && !n.Gave(l)) || n.matches(r.From, l)) {
			return ""
		}
	}
	for _, r := range rules {
		// A pattern that wants the Nth match would go on to the next once the first has its new name.
		if !l.Loopback && n.picks(r.From, seen, l) && (r.From.MAC != "" || r.From.Nth == 0 || seen.Named(r.To) == nil || n.leaves(r, seen.Named(r.To))) {
			return r.To
		}
	}
	if n.Gave(l) {
		return n[l.Name].From
	}
	return ""
}

// leaves reports whether the link that has the rule's name got it from an earlier rule, and so will give it up.
func (n Names) leaves(r model.Rename, occupant *observed.Link) bool {
	return n.Gave(occupant) && !n.matches(r.From, occupant)
}

var errInUse = errors.New("it is in use; take it down first")

// Changes returns what gives the link its name. occupantManaged says that netup uses the link that has that name now.
func (n Names) Changes(rules []model.Rename, seen *observed.State, l *observed.Link, name string, occupantManaged bool) ([]kernel.Change, error) {
	if l.Up && (l.Master != 0 || slices.ContainsFunc(l.Addrs, func(a kernel.Addr) bool { return !a.Prefix.Addr().IsLinkLocalUnicast() })) {
		return nil, errInUse
	}
	var changes []kernel.Change
	own := kernel.Rename{Index: l.Index, Name: name, Takes: altName(seen, name), Returns: n.borrowed(seen, l)}
	occupant := seen.Named(name)
	if occupant != nil && !occupant.Up && !occupantManaged && n.Wanted(rules, seen, occupant) != "" &&
		(n.Gave(occupant) || slices.ContainsFunc(rules, func(r model.Rename) bool { return r.From.MAC != "" && occupant.Matches(r.From) })) {
		// NICs whose names are to be swapped need a third name on the way.
		own.Takes = n.borrowed(seen, occupant)
		changes = append(changes, kernel.Rename{Index: occupant.Index, Name: fmt.Sprint("rename", occupant.Index), Returns: own.Takes})
	} else if l.Up && occupant == nil {
		changes = append(changes, kernel.SetUp{Index: l.Index})
	}
	return append(changes, own), nil
}

// altName finds the link that has a name as an alternative one. udev gives a NIC several, such as ens3 beside enp0s3.
func altName(seen *observed.State, name string) kernel.AltName {
	for _, index := range seen.Indexes() {
		if slices.Contains(seen.Link(index).AltNames, name) {
			return kernel.AltName{Index: index, Name: name}
		}
	}
	return kernel.AltName{}
}

// borrowed returns the alternative name that netup removed so that the link could have its present name.
func (n Names) borrowed(seen *observed.State, l *observed.Link) kernel.AltName {
	if lender := n[l.Name].AltOf; n.Gave(l) && seen.Link(lender) != nil {
		return kernel.AltName{Index: lender, Name: l.Name}
	}
	return kernel.AltName{}
}

// Pending holds the renames that are still to be made, by link index. Its zero value is ready for use.
type Pending struct{ renames map[int]attempt }

type attempt struct {
	failures int
	retryAt  clock.Instant
	problem  string
}

func (p *Pending) put(index int, a attempt) {
	if p.renames == nil {
		p.renames = map[int]attempt{}
	}
	p.renames[index] = a
}

// Postpone makes a rename due at the next step.
func (p *Pending) Postpone(now clock.Instant, index int) { p.put(index, attempt{retryAt: now}) }

// MayTry reports whether the link's rename does not back off.
func (p *Pending) MayTry(now clock.Instant, index int) bool { return now >= p.renames[index].retryAt }

// Failed reports whether this was the link's first failure.
func (p *Pending) Failed(now clock.Instant, index int, problem string) bool {
	failures := p.renames[index].failures + 1
	p.put(index, attempt{failures, now.Add(part.BackOff(failures)), model.Printable(problem)})
	return failures == 1
}

// Forget is for a link that has its name, or is gone.
func (p *Pending) Forget(index int) { delete(p.renames, index) }

// Due returns the links whose rename is to be tried now, and when the next one is.
func (p *Pending) Due(now clock.Instant) (indexes []int, next clock.Instant) {
	next = clock.Never
	for index, a := range p.renames {
		if a.retryAt <= now {
			indexes = append(indexes, index)
		} else {
			next = min(next, a.retryAt)
		}
	}
	slices.Sort(indexes)
	return indexes, next
}

// Problems returns a line for each rename that has failed so far.
func (p *Pending) Problems() (lines []string) {
	for _, index := range list.Keys(p.renames) {
		if problem := p.renames[index].problem; problem != "" {
			lines = append(lines, problem)
		}
	}
	return lines
}
