package link

import (
	"github.com/netup/netup/engine/internal/part"
	"github.com/netup/netup/internal/core/kernel"
)

// LocalMAC is the entry by which a bridge below the link knows its MAC. A bridge does not learn
// from the frames that it sends itself, and would flood each one for that MAC to all of its ports.
// The entry outlasts the link, so it belongs to the role.
type LocalMAC struct {
	entry kernel.SetLocalMAC
	// written is false for one that an earlier daemon may have left.
	written bool
}

// Adopt makes the entry netup's to remove.
func (m *LocalMAC) Adopt(entry kernel.SetLocalMAC) { m.entry = entry }

// Bridge returns the index of the bridge that has the entry, or zero if there is none.
func (m *LocalMAC) Bridge() int { return m.entry.Bridge }

// Set returns the step that leaves the wanted entry, which may be zero, as the link's only one.
func (m *LocalMAC) Set(want kernel.SetLocalMAC) (r part.Result) {
	step := part.Step{Routine: m.entry == want}
	if old := m.entry; old != want && old.Bridge != 0 {
		old.Remove = true
		step.Changes = append(step.Changes, old)
	}
	if want.Bridge != 0 && (m.entry != want || !m.written) {
		step.Changes = append(step.Changes, want)
	}
	if step.Changes != nil {
		r.Steps = append(r.Steps, step)
	}
	return r
}

// Done takes the outcome of the step.
func (m *LocalMAC) Done(change kernel.Change, err error) {
	switch entry := change.(kernel.SetLocalMAC); {
	case err != nil:
		m.written = false
	case entry.Remove:
		*m = LocalMAC{}
	default:
		*m = LocalMAC{entry, true}
	}
}
