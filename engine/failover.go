package engine

import (
	"slices"

	"github.com/netup/netup/internal/core/kind"
)

// A bond or bridge keeps its carrier when its traffic moves to another member, whose switch port
// may not forward yet. So the gateways are asked again, on it and on all that stands on it.

// failoverProbes is how many requests a gateway may miss after that before its old answer lapses.
// A working link must not lose its rank to a few lost packets.
const failoverProbes = 10

// leg is a link right below another, as it was when that one's frames last left by it.
type leg struct{ index, losses, failovers int }

// legs returns the links that the frames of this one leave by.
func (e *Engine) legs(n *node) []leg {
	var legs []leg
	add := func(index int) {
		if d := e.devices[index]; d != nil {
			legs = append(legs, leg{index, d.Losses, d.failovers})
		}
	}
	if n.parent != nil && n.parent.dev != nil {
		add(n.parent.dev.Index)
	}
	if master, ok := n.spec.(kind.Master); ok {
		for _, m := range e.seen.Members(n.dev.Index) {
			if master.Passes(m) {
				add(m.Index)
			}
		}
	}
	return legs
}

// flapped reports whether every leg has lost carrier and got it back. A guest's port hides that
// from a bridge's own carrier, and the events may have been lost.
func flapped(before, now []leg) bool {
	return len(now) > 0 && slices.EqualFunc(before, now, func(a, b leg) bool { return a.index == b.index && a.losses != b.losses })
}

func (d *device) followFailover(legs []leg) {
	if slices.Equal(legs, d.legs) {
		return
	}
	d.legs, d.heard = legs, false
	d.failovers++
	for i, p := range d.probes {
		// One that is already on trust gets no more of it, or a flapping member would make it endless.
		if !p.onTrust {
			d.probes[i] = probe{addr: p.addr, onTrust: p.answered}
		}
	}
}

// rechecked returns a next hop that counts as proven only by its answer from before a failover.
func (d *device) rechecked() *probe {
	if i := slices.IndexFunc(d.probes, func(p probe) bool { return p.onTrust }); i >= 0 {
		return &d.probes[i]
	}
	return nil
}
