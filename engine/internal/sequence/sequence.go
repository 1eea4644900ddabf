// Package sequence decides when a link may start its next up command. ifupdown brings one stanza
// wholly up before it begins the next, and files rely on that. netup builds all links at once, so
// only the commands wait, and never for long.
package sequence

import (
	"cmp"
	"net/netip"
	"time"

	"github.com/netup/netup/engine/internal/part"
	"github.com/netup/netup/internal/core/clock"
	"github.com/netup/netup/internal/core/list"
)

const (
	// hookPatience is how long one hook holds up later links. Each hook that has outlasted its
	// time quarters that of the next, so any number of hanging ones cost a third more than one.
	hookPatience = 10 * time.Second
	// carrierPatience and leasePatience both count from when the link began to wait.
	carrierPatience = 5 * time.Second
	leasePatience   = 10 * time.Second
	// longestWait bounds one command's wait, however many slow links come before it.
	longestWait = time.Minute
)

// Link is what the plan says of a link.
type Link struct {
	ID part.ID
	// Auto is set for a link that an auto line starts, and Hotplug for one that only allow-hotplug does.
	Auto, Hotplug bool
	// Lower are the links that it stands on, and Requires those that it names in that option.
	Lower, Requires []part.ID
	// Subnets are those of its static addresses.
	Subnets []netip.Prefix
}

// Stage is how far a link has come.
type Stage uint8

// The stages.
const (
	// Away is a link that is not wanted, not there, or cannot be built now.
	Away Stage = iota
	// Asking has a command to start.
	Asking
	Running
	// Leasing is built, and has nothing to run until its lease comes.
	Leasing
	Done
)

// Facts describe a link after a visit.
type Facts struct {
	Stage Stage
	// Job tells one running hook from the next.
	Job int
	// Overtakes is set when the hook's stanza follows one of the same link that still waits for its lease.
	Overtakes bool
	Carrier   bool
	// Built is set once the link is up, and so has its static addresses.
	Built bool
	// After, unless zero, is a later link whose stanza comes before the command: that of an alias may stand anywhere in the file.
	After part.ID
}

// Line holds the order of the links, and who is busy. Its zero value is ready for use.
type Line struct {
	// OnPaper is set for a dry run, in which no time passes and no lease comes.
	OnPaper bool

	places map[part.ID]place
	// leaders has, for a link, the first links in each of its subnets, and followers the links that it leads.
	leaders, followers map[part.ID][]part.ID

	links map[part.ID]*progress
	// busy are the links that are neither Away nor Done.
	busy   map[part.ID]*progress
	asking int
}

type place struct {
	rank int
	// inOrder is set for the links that ifup -a would bring up. Only those wait for one another.
	inOrder bool
	// requires come before it, and hold it up whatever starts them.
	requires []part.ID
}

type progress struct {
	Facts
	id part.ID
	// since is when it began to ask, or its hook to run.
	since clock.Instant
	// unleased is when it first waited for a lease. wasDone keeps a lease that is lost later from holding anyone up.
	unleased clock.Instant
	wasDone  bool
	// position is its place in the line during a call of Turns.
	position int
}

// Note takes in a link's facts.
func (l *Line) Note(now clock.Instant, id part.ID, f Facts) {
	if l.links == nil {
		l.links, l.busy = map[part.ID]*progress{}, map[part.ID]*progress{}
	}
	p := l.links[id]
	if p == nil {
		p = &progress{id: id}
	}
	if p.Stage == Asking {
		l.asking--
	}
	if p.Stage != f.Stage || p.Job != f.Job {
		p.since = now
	}
	p.Facts, l.links[id], l.busy[id] = f, p, p
	if f.Stage == Leasing || f.Overtakes {
		p.unleased = cmp.Or(p.unleased, now)
	}
	switch f.Stage {
	case Away:
		delete(l.links, id)
		delete(l.busy, id)
	case Done:
		p.wasDone = true
		delete(l.busy, id)
	case Asking:
		l.asking++
	case Running, Leasing:
	}
}

// Asked reports whether a link has a command to start.
func (l *Line) Asked() bool { return l.asking > 0 }

// Waiting returns a link that has a command to start, or zero.
func (l *Line) Waiting() (first part.ID) {
	if l.asking == 0 {
		return 0
	}
	for id, p := range l.busy {
		if p.Stage == Asking && (first == 0 || id < first) {
			first = id
		}
	}
	return first
}

// InOrder reports whether the link's commands run in file order.
func (l *Line) InOrder(id part.ID) bool { return l.places[id].inOrder }

// Turns returns the links that may start their command now, in order. The facts of all links must be up to date.
func (l *Line) Turns(now clock.Instant) (turns []part.ID, r part.Result) {
	if l.asking == 0 {
		return nil, r
	}
	for _, p := range l.busy {
		p.position = l.position(now, p)
	}
	ends := l.hookEnds(now)
	holdsUntil := func(p *progress) clock.Instant {
		switch {
		case p == nil:
			return 0
		case p.Stage == Asking:
			return clock.Never
		case p.Stage == Running:
			return ends[p.id]
		}
		return l.leaseEnds(p)
	}
	var head *progress
	for _, p := range l.busy {
		if l.InOrder(p.id) && holdsUntil(p) > now && (head == nil || compare(p, head) < 0) {
			head = p
		}
	}
	var free []*progress
	for _, p := range l.busy {
		if p.Stage != Asking {
			continue
		}
		var until clock.Instant
		if l.InOrder(p.id) && p != head {
			until = holdsUntil(head)
		} else if l.InOrder(p.id) {
			until = l.leaseEnds(p)
		}
		for _, id := range l.places[p.id].requires {
			if other := l.busy[id]; other != nil && compare(other, p) < 0 {
				until = max(until, holdsUntil(other))
			}
		}
		if until = min(until, p.since.Add(longestWait)); until > now {
			r.WakeAt(until)
		} else {
			free = append(free, p)
		}
	}
	list.Sort(free, compare)
	for _, p := range free {
		turns = append(turns, p.id)
	}
	return turns, r
}

// leaseEnds returns until when the wait for a link's lease holds later commands up.
func (l *Line) leaseEnds(p *progress) clock.Instant {
	switch {
	case p.Stage != Leasing && !p.Overtakes, p.wasDone, l.OnPaper:
		return 0
	case p.Carrier:
		return p.unleased.Add(leasePatience)
	}
	return p.unleased.Add(carrierPatience)
}

// hookEnds returns until when each running hook holds others up.
func (l *Line) hookEnds(now clock.Instant) map[part.ID]clock.Instant {
	var running []*progress
	for _, p := range l.busy {
		if p.Stage == Running {
			running = append(running, p)
		}
	}
	list.Sort(running, compare)
	ends, patience := map[part.ID]clock.Instant{}, hookPatience
	for _, p := range running {
		if ends[p.id] = p.since.Add(patience); ends[p.id] <= now && l.InOrder(p.id) {
			patience /= 4
		}
	}
	return ends
}

func compare(a, b *progress) int {
	return cmp.Or(cmp.Compare(a.position, b.position), cmp.Compare(a.id, b.id))
}

// position leaves a gap behind each link, for the aliases that follow it.
func (l *Line) position(now clock.Instant, p *progress) int {
	own := 2 * l.places[p.id].rank
	if after, known := l.places[p.After]; known && l.leaseEnds(p) <= now {
		return max(own, 2*after.rank+1)
	}
	return own
}
