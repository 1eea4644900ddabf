package link

import (
	"github.com/netup/netup/engine/internal/part"
	"github.com/netup/netup/internal/core/kernel"
)

// localMAC is the entry by which a bridge below the link knows its MAC. A bridge does not learn
// from the frames that it sends itself, and would flood each one for that MAC to all of its ports.
type localMAC struct {
	entry kernel.SetLocalMAC
	// written is false for one that an earlier daemon may have left.
	written bool
}

// AdoptLocalMAC makes the entry netup's to remove.
func (c *Claim) AdoptLocalMAC(entry kernel.SetLocalMAC) { c.local.entry = entry }

// SetLocalMAC returns the steps that leave the wanted entry, which may be zero, as the link's only one.
func (c *Claim) SetLocalMAC(want kernel.SetLocalMAC) (r part.Result) {
	old := c.local.entry
	if old != want && old.Bridge != 0 {
		old.Remove = true
		r.Do(part.Optional, old)
	}
	if want.Bridge != 0 && (old != want || !c.local.written) {
		r.Steps = append(r.Steps, part.Step{Changes: []kernel.Change{want}, Routine: old == want})
	}
	return r
}

// LocalMACDone takes the outcome of a step of SetLocalMAC.
func (c *Claim) LocalMACDone(change kernel.Change, err error) {
	switch entry := change.(kernel.SetLocalMAC); {
	case err != nil:
	case entry.Remove:
		c.local = localMAC{}
	default:
		c.local = localMAC{entry, true}
	}
}
