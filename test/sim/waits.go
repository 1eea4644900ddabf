package sim

import (
	"github.com/netup/netup/internal/core/world"
)

// startWait is a fresh "netup wait", which gives up after promptSlack.
func (d *daemon) startWait() {
	if d.waitingSince != 0 {
		return
	}
	since := d.now
	d.waitingSince = since
	d.engine.Await(d.now, []world.Condition{{}})
	d.tell(promptSlack, func() {
		if d.waitingSince != since {
			return
		}
		if through := d.traffic.throughSince; d.online && through != 0 && max(through, d.ableSince(), d.lastAction, d.lastChange) <= since {
			d.fail(Prompt, "packets get through, but a wait has had no answer for %v", promptSlack)
		}
		d.endWait()
	})
}

func (d *daemon) endWait() {
	d.waitingSince, d.wake = 0, d.now
	d.engine.Await(d.now, nil)
}

// checkWait holds the answer to a wait to the same standard as READY: the caller is about to connect.
func (d *daemon) checkWait() {
	if d.waitingSince == 0 {
		return
	}
	if holds, _ := d.engine.Met(world.Condition{}); holds {
		d.log("the wait ends")
		if d.wayOut(d.justDied) == nil {
			d.checkWaiver("a wait ends", false)
		}
		d.endWait()
	}
}
