package dhcp

import (
	"time"

	"github.com/netup/netup/internal/core/clock"
)

// ownServerGrace is how long the lease's server and gateway have to speak up, once another server
// has shown that the port forwards.
const ownServerGrace = 500 * time.Millisecond

// dispute is a refusal of the lease, after carrier returned, by a server that did not give it.
// Either the cable leads to another network, or the network has two servers.
type dispute struct {
	since   clock.Instant
	trouble string
}

func (d dispute) open() bool { return d.since != 0 }

func (c *client) openDispute(trouble string) {
	if !c.dispute.open() {
		c.dispute = dispute{c.in.Now, trouble}
	}
}

// disputeLost reports whether the lease's own server has had its time to answer. It gets longer
// where the network may well be the same.
func (c *client) disputeLost(mayBeSameNetwork bool) bool {
	if !c.dispute.open() {
		return false
	}
	end := c.dispute.since.Add(ownServerGrace)
	if mayBeSameNetwork {
		end = c.dispute.since.Add(confirmLimit)
	}
	c.wakeAt(end)
	return c.in.Now >= end
}
