package engine

import (
	"hash/fnv"
	"slices"
	"strconv"

	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/world"
)

// hookState makes hooks level-triggered like all else. The ledger holds the up hooks that have
// been started, and the down hooks that are owed for them. An up hook runs when it is wanted and
// not in the ledger; a down hook runs when it is in the ledger and no longer wanted.
type hookState struct {
	ledger []entry
	// wanted is the last result of wantedHooks. Whatever changes that sets it to nil.
	wanted *hookList
	job    *job
	// stale is set when the link went away or down, so that all in the ledger is unwanted.
	stale bool
	// downs is the device's count when its last up hooks ended.
	downs    int
	wentUp   bool
	failures []world.HookFailure
	dropped  []model.Route
}

type entry struct {
	world.Hook
	digest string
	// stanza is the same for the hooks of one stanza, also across reloads.
	stanza string
}

func (h *hookState) digests() []string {
	var all []string
	for _, en := range h.ledger {
		all = append(all, en.digest)
	}
	return all
}

// hookList is a list that is quick to search, since a link may have a thousand hooks.
type hookList struct {
	entries []entry
	has     map[string]bool
}

func listOf(entries []entry) *hookList {
	l := &hookList{entries: entries}
	if len(entries) > 0 {
		l.has = make(map[string]bool, len(entries))
	}
	for _, en := range entries {
		l.has[en.digest] = true
	}
	return l
}

var noHooks = listOf(nil)

func (n *node) hasCommand(phase model.Phase) bool {
	return slices.ContainsFunc(n.cfg.Ifupdown.Stanzas, func(s *model.Stanza) bool {
		return slices.ContainsFunc(s.Commands, func(c model.Command) bool { return c.Phase == phase })
	})
}

// wantedHooks lists the hooks of the link's started stanzas, in the order of ifupdown.
func (e *Engine) wantedHooks(n *node) *hookList {
	var all []entry
	var count map[string]int
	add := func(s *model.Stanza, phase model.Phase, command string) {
		stanza := s.Iface + " " + s.Family + " " + s.Method
		key := stanza + " " + phase.String() + " " + command
		if count == nil {
			count = map[string]int{}
		}
		count[key]++
		h := fnv.New64a()
		_, _ = h.Write([]byte(strconv.Itoa(count[key]) + " " + key))
		all = append(all, entry{world.Hook{Stanza: s, Phase: phase, Command: command}, strconv.FormatUint(h.Sum64(), 16), stanza})
	}
	for _, s := range n.cfg.Ifupdown.Stanzas {
		if e.start.NoHooks || !e.started(n, s.Iface) {
			continue
		}
		for phase := model.PreUp; phase <= model.PostDown; phase++ {
			scripts := !s.NoScripts && e.world.HasScripts(phase)
			if scripts && phase >= model.PreDown {
				add(s, phase, "")
			}
			for _, c := range s.Commands {
				if c.Phase == phase {
					add(s, phase, c.Text)
				}
			}
			if scripts && phase < model.PreDown {
				add(s, phase, "")
			}
		}
	}
	if all == nil {
		return noHooks
	}
	return listOf(all)
}

// runHooks starts what is due in a phase. It reports whether the link must wait for a hook.
func (e *Engine) runHooks(n *node, phase model.Phase, wanted bool) bool {
	h := &n.hooks
	if h.job != nil {
		return h.job.phase != model.PostUp || phase == model.PostUp || !wanted || h.stale
	}
	if len(n.cfg.Ifupdown.Stanzas) == 0 && len(h.ledger) == 0 {
		return false
	}
	// Routes that hooks added go when the link goes down, so it needs a new bring-up.
	h.stale = h.stale || (h.wentUp && n.dev != nil && n.dev.Downs != h.downs)
	want := noHooks
	if wanted && !h.stale {
		if h.wanted == nil {
			h.wanted = e.wantedHooks(n)
		}
		want = h.wanted
	}
	var due []entry
	if phase >= model.PreDown {
		due = h.settle(phase, want)
	} else {
		due = h.enter(n, phase, want)
	}
	if h.stale && len(h.ledger) == 0 && len(due) == 0 {
		*h, n.wasUsable = hookState{}, false
		e.dirty.push(n)
	}
	if len(due) == 0 {
		return false
	}
	e.jobs.lastID++
	h.job = &job{HookJob: world.HookJob{ID: e.jobs.lastID, Link: n.label()}, node: n, phase: phase}
	if n.dev != nil {
		h.job.Link = n.dev.Name
	}
	for _, en := range due {
		h.job.Hooks = append(h.job.Hooks, en.Hook)
	}
	e.jobs.waiting = append(e.jobs.waiting, h.job)
	return true
}

// enter returns the next up hook, and notes it with the down hooks that are owed. One at a time,
// so that a daemon which dies under one hook leaves the rest to its successor.
func (h *hookState) enter(n *node, phase model.Phase, want *hookList) (due []entry) {
	entered := listOf(h.ledger).has
	for _, en := range want.entries {
		if entered[en.digest] || (en.Phase == model.PostUp && (phase != model.PostUp || !n.hasLease(en.Stanza.Awaits))) {
			continue
		}
		if en.Phase == phase {
			if len(due) > 0 {
				continue
			}
			due = append(due, en)
		}
		h.ledger = append(h.ledger, en)
	}
	return due
}

// settle returns the down hooks that are due, and takes what is unwanted off the ledger.
func (h *hookState) settle(phase model.Phase, want *hookList) (due []entry) {
	// A down command that was only reworded has nothing to undo.
	undoes := func(down entry) bool {
		return !slices.ContainsFunc(want.entries, func(w entry) bool { return w.stanza == down.stanza }) ||
			slices.ContainsFunc(h.ledger, func(up entry) bool {
				return up.stanza == down.stanza && up.Phase < model.PreDown && !want.has[up.digest]
			})
	}
	for _, en := range h.ledger {
		if en.Phase == phase && !want.has[en.digest] && undoes(en) {
			due = append(due, en)
		}
	}
	h.ledger = slices.DeleteFunc(h.ledger, func(en entry) bool {
		gone := !want.has[en.digest] && (en.Phase == phase || phase == model.PostDown)
		if gone && en.Phase < model.PreDown {
			h.dropped = nil
			h.failures = slices.DeleteFunc(h.failures, func(f world.HookFailure) bool { return f.Command == en.Command })
		}
		return gone
	})
	return due
}

func (n *node) hasLease(a model.Awaits) bool {
	switch a {
	case model.AwaitsDHCP4:
		return n.dev.dhcp4.out.Lease != nil
	case model.AwaitsDHCP6:
		return n.dev.dhcp6.out.Lease != nil
	default:
		return true
	}
}
