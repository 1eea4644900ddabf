// Package ledger makes hooks level-triggered like all else. A link's ledger holds the up hooks
// that have been started, and the down hooks that are owed for them. An up hook runs when it is
// wanted and not in the ledger; a down hook runs when it is in the ledger and no longer wanted.
package ledger

import (
	"strings"

	"github.com/netup/netup/engine/internal/part"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/observed"
	"github.com/netup/netup/internal/core/slices"
	"github.com/netup/netup/internal/core/world"
)

// Ledger belongs to one role.
type Ledger struct {
	entries []entry
	// listed are the hooks that the configuration asks for. It is nil until List has been called.
	listed *hookList
	job    *job
	// stale is set when the link went away or down, so that all in the ledger is unwanted.
	stale bool
	// redoing is set while a try to make the link is undone, which may well fail.
	redoing bool
	// wentUp is set once an up hook has ended, and downs and flushes are the device's counts then.
	wentUp         bool
	downs, flushes int
	failures       []world.HookFailure
	// leftOut are netup's routes that hooks have removed, and leftBy the digest of the hook for each. It is empty where that is not known.
	leftOut []model.Route
	leftBy  []string
}

// Facts describe the link.
type Facts struct {
	// Link is nil while there is no device.
	Link *observed.Link
	// Wanted is set when the link should be up, and can be.
	Wanted bool
	Leases part.Leases
	// MadeByHook is set when the link's pre-up commands make it.
	MadeByHook bool
	// OutOfTurn keeps an up command from starting. The shared scripts need no turn.
	OutOfTurn bool
}

// Outcome says how to go on.
type Outcome struct {
	// Run are the hooks to start as one job. JobStarts and JobDone must follow.
	Run []world.Hook
	// Asks is the command that would start if it were the link's turn.
	Asks *world.Hook
	// Blocked is set while the link must wait for a hook.
	Blocked bool
	// Afresh is set when a stale ledger has been emptied, so that the link's bring-up begins again.
	Afresh bool
}

// Due returns what is to run in a phase.
func (l *Ledger) Due(phase model.Phase, f Facts) (o Outcome) {
	if l.job != nil {
		return Outcome{Blocked: l.job.phase != model.PostUp || phase == model.PostUp || !f.Wanted || l.stale}
	}
	// Routes that hooks added go when the link goes down, so it needs a new bring-up.
	l.stale = l.stale || (l.wentUp && f.Link != nil && f.Link.Downs != l.downs)
	l.stale = l.stale || (f.Wanted && f.MadeByHook && l.madeOtherwise())
	want := &noHooks
	if f.Wanted && !l.stale {
		want = l.listed
	}
	var due []entry
	redo := phase == model.PreDown && f.Wanted && !l.stale && l.wentUp && f.Link != nil && f.Link.Flushes != l.flushes
	if redo {
		l.flushes, due = f.Link.Flushes, l.lapse()
	}
	switch redo = len(due) > 0; {
	case redo:
	case phase >= model.PreDown:
		due = l.settle(phase, want)
	default:
		before := len(l.entries)
		if due = l.enter(phase, want, f.Leases); f.OutOfTurn && len(due) > 0 && due[0].Command != "" {
			l.entries = l.entries[:before]
			return Outcome{Asks: &due[0].Hook, Blocked: true}
		}
	}
	if len(due) == 0 {
		if o.Afresh = l.stale && len(l.entries) == 0; o.Afresh {
			*l = Ledger{listed: l.listed}
		}
		return o
	}
	l.job = &job{phase: phase, mayFail: redo || l.redoing}
	for _, en := range due {
		l.job.digest = en.digest
		o.Run, l.job.hasCommand = append(o.Run, en.Hook), l.job.hasCommand || en.Command != ""
	}
	o.Blocked = true
	return o
}

// madeOtherwise reports whether a pre-up command that made the link has been edited, and a post-down command can remove that link.
func (l *Ledger) madeOtherwise() bool {
	return slices.ContainsFunc(l.entries, func(en entry) bool {
		return en.Phase == model.PreUp && !l.listed.has[en.digest] && (strings.Contains(en.Command, en.Stanza.Iface) || strings.Contains(en.Command, "IFACE"))
	}) && slices.ContainsFunc(l.entries, func(en entry) bool { return en.Phase == model.PostDown && en.Command != "" })
}

// enter returns the next up hook, and notes it with the down hooks that are owed. One at a time,
// so that a daemon which dies under one hook leaves the rest to its successor.
func (l *Ledger) enter(phase model.Phase, want *hookList, leases part.Leases) (due []entry) {
	entered := listOf(l.entries).has
	for _, en := range want.entries {
		if entered[en.digest] || (en.Phase == model.PostUp && (phase != model.PostUp || leases.Lack(en.Stanza.Awaits))) {
			continue
		}
		if en.Phase == phase {
			if len(due) > 0 {
				continue
			}
			due = append(due, en)
		}
		l.entries = append(l.entries, en)
	}
	return due
}

// lapse takes the up commands of the IPv4 stanzas off the ledger, because the routes that they added
// have gone with the link's last address. They then run again, after the down commands that it returns.
func (l *Ledger) lapse() (due []entry) {
	ran := map[string]bool{}
	for _, en := range l.entries {
		if en.Phase == model.PostUp && en.Command != "" && en.Stanza.Family == "inet" && en.Stanza.Method != "manual" {
			ran[en.stanza] = true
		}
	}
	l.entries = slices.DeleteFunc(l.entries, func(en entry) bool {
		switch {
		case !ran[en.stanza] || en.Command == "":
			return false
		case en.Phase == model.PreDown:
			due = append(due, en)
		case en.Phase == model.PostUp:
			l.forgetEffects(en)
		}
		return en.Phase == model.PreDown || en.Phase == model.PostUp
	})
	return due
}

func (l *Ledger) forgetEffects(up entry) {
	var routes []model.Route
	var by []string
	for i, digest := range l.leftBy {
		if digest != "" && digest != strings.TrimSuffix(up.digest, outdated) {
			routes, by = append(routes, l.leftOut[i]), append(by, digest)
		}
	}
	l.leftOut, l.leftBy = routes, by
	l.failures = slices.DeleteFunc(l.failures, func(f world.HookFailure) bool { return f.Command == up.Command })
}

// settle returns the down hooks that are due, and takes what is unwanted off the ledger.
func (l *Ledger) settle(phase model.Phase, want *hookList) (due []entry) {
	// A down command that was only reworded has nothing to undo.
	undoes := func(down entry) bool {
		return !slices.ContainsFunc(want.entries, func(w entry) bool { return w.stanza == down.stanza }) ||
			slices.ContainsFunc(l.entries, func(up entry) bool {
				return up.stanza == down.stanza && up.Phase < model.PreDown && !want.has[up.digest]
			})
	}
	for _, en := range l.entries {
		if en.Phase == phase && !want.has[en.digest] && undoes(en) {
			due = append(due, en)
		}
	}
	l.entries = slices.DeleteFunc(l.entries, func(en entry) bool {
		gone := !want.has[en.digest] && (en.Phase == phase || phase == model.PostDown)
		if gone && en.Phase < model.PreDown {
			l.forgetEffects(en)
		}
		return gone
	})
	return due
}

// DeviceGone makes all in the ledger unwanted.
func (l *Ledger) DeviceGone() { l.stale = l.stale || len(l.entries) > 0 }

// Redo has the pre-up hooks run again, after the post-down hooks that undo them. The link never came up, so its down hooks are not owed.
func (l *Ledger) Redo() {
	l.entries = slices.DeleteFunc(l.entries, func(en entry) bool { return en.Phase == model.PreDown })
	l.stale, l.redoing = true, true
}

// Stale reports whether the link must go through its down hooks before it may come up again.
func (l *Ledger) Stale() bool { return l.stale }

// Started reports whether a hook has been started that has not been undone.
func (l *Ledger) Started() bool { return len(l.entries) > 0 }

// WentUp reports whether an up hook has ended.
func (l *Ledger) WentUp() bool { return l.wentUp }

// Failures returns the hooks that have failed in this bring-up.
func (l *Ledger) Failures() []world.HookFailure { return l.failures }

// Forgive drops the failures of the commands whose work has been done in another way.
func (l *Ledger) Forgive(done func(command string) bool) {
	l.failures = slices.DeleteFunc(l.failures, func(f world.HookFailure) bool { return done(f.Command) })
}

// LeftOut returns netup's routes that the link's hooks have removed, and that netup therefore does not add.
func (l *Ledger) LeftOut() []model.Route { return l.leftOut }

// Save writes the ledger into the record.
func (l *Ledger) Save(r *world.Record) {
	r.Hooks, r.HookFailures, r.Dropped, r.Inherited = nil, l.failures, l.leftOut, false
	r.DroppedBy = slices.Clone(l.leftBy)
	for _, en := range l.entries {
		r.Hooks = append(r.Hooks, en.digest)
	}
}

// Adopt fills the ledger with what ran before this daemon started. The link may be nil. With
// inherited, all hooks count as run, and the routes in missing as removed by them.
func (l *Ledger) Adopt(r world.Record, link *observed.Link, inherited bool, missing []model.Route) {
	entered := listOf(l.entries).has
	for _, en := range l.listed.entries {
		if (inherited || slices.Contains(r.Hooks, en.digest)) && !entered[en.digest] && !entered[en.digest+outdated] {
			l.entries = append(l.entries, en)
			l.wentUp = l.wentUp || en.Phase == model.PostUp
		}
	}
	l.failures, l.leftOut = slices.Clone(r.HookFailures), slices.Clone(r.Dropped)
	if link != nil {
		// The last address may have expired while no daemon ran.
		if l.downs, l.flushes = link.Downs, link.Flushes; !inherited && !link.Addressed(model.IPv4, nil) {
			l.flushes--
		}
	}
	if inherited && r.Inherited {
		l.leftOut = missing
	}
	l.leftBy = make([]string, len(l.leftOut))
	copy(l.leftBy, r.DroppedBy)
	l.stale = l.wentUp && !inherited && (link == nil || !link.Up || link.Index != r.Index)
}
