package policy

import (
	"github.com/netup/netup/engine/internal/part"
	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/list"
	"github.com/netup/netup/internal/core/model"
)

// level is what rules share when only the order of their arrival ranks them.
type level struct {
	family   model.Family
	priority uint32
}

func (r rule) level() level { return level{r.Family, r.Priority} }

// Configure notes the order of the plan's rules. One that several stanzas ask for has the place of the first.
func (b *Book) Configure(links []*model.Link) {
	b.peers = map[level][]rule{}
	for _, l := range links {
		for _, stated := range l.Rules {
			r := ruleOf(stated)
			b.peers[r.level()] = list.Add(b.peers[r.level()], r)
		}
	}
}

// Arrange returns the steps that put the holder's rules, and netup's others of their priorities, in
// the file's order. The kernel can only append, so all from the first misplaced one on are added anew.
func (b *Book) Arrange(h *Holder, f Facts) (result part.Result) {
	done := map[level]bool{}
	for _, en := range h.held {
		own, isRule := en.(rule)
		if !isRule || done[own.level()] || f.HookRunning {
			continue
		}
		done[own.level()] = true
		var ahead *rule
		misplaced := false
		for _, r := range b.peers[own.level()] {
			if b.holders[r] == 0 || !r.in(f.Seen) {
				continue
			}
			if misplaced = misplaced || (ahead != nil && f.Seen.Precedes(kernel.Rule(r), kernel.Rule(*ahead))); misplaced {
				result.Steps = append(result.Steps, part.Step{Changes: append(r.remove(), r.add()...), Interrupts: true})
			}
			ahead = &r
		}
	}
	return result
}
