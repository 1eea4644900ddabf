// Package journal decides which changes of state are worth a line in the log, and keeps each link's timeline.
package journal

import (
	"cmp"
	"strings"

	"github.com/netup/netup/engine/internal/part"
	"github.com/netup/netup/internal/core/clock"
	"github.com/netup/netup/internal/core/reason"
	"github.com/netup/netup/internal/core/status"
)

// Facts describe where a link has come to rest.
type Facts struct {
	Now   clock.Instant
	Label string
	State status.State
	Wait  part.Wait
	// WaitSince is when the wait got its code.
	WaitSince clock.Instant
	// Active is set when the link should be up. Foreign links get no lines, and the loopback no first one.
	Active, Foreign, Loopback bool
}

// Link belongs to one role.
type Link struct {
	// state and code are what the log last showed.
	state    status.State
	code     reason.Code
	timeline status.Timeline
}

func works(s status.State) bool { return s == status.StateUsable || s == status.StateUp }

// DueAt returns when the link's state is worth a line. A step on the way up that passes at once is not.
func (l *Link) DueAt(f Facts) clock.Instant {
	if f.State != status.StateWaiting || works(l.state) {
		return 0
	}
	return f.WaitSince.Add(part.Patience)
}

// Line returns the line that is due, if any. Its Text is empty where the link's reason should stand.
func (l *Link) Line(f Facts) (status.Event, bool) {
	was := l.state
	if (was == f.State && l.code == f.Wait.Code) || f.Now < l.DueAt(f) {
		return status.Event{}, false
	}
	l.state, l.code = f.State, f.Wait.Code
	if f.Foreign || (was == "" && (f.State == status.StateDown || f.Loopback)) {
		return status.Event{}, false
	}
	ev := status.Event{Level: status.LevelInfo, Link: f.Label, State: f.State, Code: string(f.Wait.Code)}
	switch {
	case f.State == status.StateFailed:
		ev.Level = status.LevelError
	case f.Active && !f.Wait.None() && works(was):
		ev.Level = status.LevelWarning
	}
	if f.State == status.StateUsable || f.Wait.None() {
		ev.Text = string(f.State) + part.After(", but ", f.Wait.Text)
	}
	return ev, true
}

// Reached says which steps of the timeline a link has behind it now.
type Reached struct {
	// Appeared is when its device did, or zero.
	Appeared                                clock.Instant
	Carrier, Joined, Lease, Gateway, Online bool
}

// Mark notes the steps that are reached for the first time.
func (l *Link) Mark(now clock.Instant, r Reached) {
	at := func(reached bool) float64 {
		if reached {
			return now.Seconds()
		}
		return 0
	}
	l.timeline = earliest(l.timeline, status.Timeline{
		Appeared: r.Appeared.Seconds(), Named: at(r.Appeared != 0), Carrier: at(r.Carrier), Joined: at(r.Joined),
		Lease: at(r.Lease), Gateway: at(r.Gateway), Online: at(r.Online),
	})
}

// Timeline returns the link's, behind what earlier daemons of this boot saw.
func (l *Link) Timeline(before status.Timeline) status.Timeline { return earliest(before, l.timeline) }

func earliest(a, b status.Timeline) status.Timeline {
	return status.Timeline{
		Appeared: cmp.Or(a.Appeared, b.Appeared), Named: cmp.Or(a.Named, b.Named), Carrier: cmp.Or(a.Carrier, b.Carrier),
		Joined: cmp.Or(a.Joined, b.Joined), Lease: cmp.Or(a.Lease, b.Lease), Gateway: cmp.Or(a.Gateway, b.Gateway),
		Online: cmp.Or(a.Online, b.Online),
	}
}

// Machine knows what the log last said of the whole machine.
type Machine struct{ code string }

// Line returns the line that is due, if any. Nothing is said before the machine is first online.
func (m *Machine) Line(online, degraded bool) (status.Event, bool) {
	ev := status.Event{Level: status.LevelInfo, Code: "online", Text: "online"}
	switch {
	case degraded:
		ev.Level, ev.Code, ev.Text = status.LevelWarning, "degraded", "online but degraded"
	case !online && m.code == "":
		return ev, false
	case !online:
		ev.Level, ev.Code, ev.Text = status.LevelWarning, "offline", "offline"
	}
	due := ev.Code != m.code
	m.code = ev.Code
	return ev, due
}

// Because returns a chain of reasons as the end of a line.
func Because(chain []status.Reason) string {
	var steps []string
	for _, r := range chain {
		steps = append(steps, strings.TrimPrefix(r.Link+": "+r.Text, ": "))
	}
	return part.After(": ", strings.Join(steps, " <- "))
}
