// Package dhcp holds the DHCPv4 and DHCPv6 clients as pure state machines. The caller passes in
// the time, the packets and the randomness, sends what they return, and installs their leases.
package dhcp

import (
	"math/rand/v2"
	"time"

	"github.com/netup/netup/internal/core/clock"
	"github.com/netup/netup/internal/core/proto"
	"github.com/netup/netup/internal/core/wire"
)

// question is what an exchange asks. Several can be open at once: a client that doubts its lease
// searches for another while it still renews the one that it has.
type question uint8

const (
	// confirming is INIT-REBOOT, or Confirm.
	confirming question = iota
	// searching is DISCOVER, Solicit or Information-request.
	searching
	// requesting takes up an offer.
	requesting
	// renewing becomes rebinding at T2.
	renewing
	questions
)

const (
	// requestLimit is how long a server that made an offer has to stand by it.
	requestLimit = 8 * time.Second
	// maxConflicts and rateLimitInterval are from RFC 5227.
	maxConflicts      = 10
	rateLimitInterval = time.Minute
	// declinePause is from RFC 2131, section 3.1.
	declinePause = 10 * time.Second
)

// client is the life of a lease, which is the same in both families: when to ask which question.
type client struct {
	rand     *rand.Rand
	in       proto.Input
	out      proto.Output
	link     carrier
	dispute  dispute
	hostname func() string

	exchanges [questions]exchange
	// ceiling is the longest pause when the pace is relaxed.
	ceiling time.Duration
	// confirmFor is how long an unanswered confirmation is repeated. It may outlast the wait for it.
	confirmFor time.Duration
	// confirmAtLeast, unless zero, replaces confirmBriefly.
	confirmAtLeast time.Duration
	// failures and conflicts count the attempts in a row that ended so. failed is when the last one did.
	failures, conflicts int
	failed              clock.Instant
	declined            bool
}

func newClient(c proto.Config) client {
	return client{rand: c.Rand, ceiling: relaxedCeiling, confirmFor: confirmLimit, link: carrier{wasReady: c.Moved}, hostname: hostnameOf(c)}
}

// begin takes in the time and the state of the link. It reports whether the link has just become ready.
func (c *client) begin(in proto.Input, ready bool) bool {
	c.in, c.out.Send, c.out.Wake = in, nil, clock.Never
	if l := c.out.Lease; l != nil && in.Now >= l.Expires {
		c.dropLease()
	}
	came := c.followCarrier(ready)
	switch in.Packet.(type) {
	case wire.Malformed:
		c.out.Dropped++
	case wire.Noise:
		// Noise shows that the port has begun to forward, unless a server's answer has shown that already.
		for _, q := range []question{confirming, searching} {
			c.exchanges[q].hurried = c.exchanges[q].asked() && !c.out.Offered
		}
	}
	if in.RenewNow && ready {
		c.renewNow()
	}
	return came
}

// finish sends what is due and completes the output.
func (c *client) finish(listen wire.Listen, encode func(question, *exchange) wire.Packet) {
	c.out.Listen, c.out.Confirming, c.out.Overdue = 0, false, false
	if l := c.out.Lease; l != nil {
		c.out.Overdue = c.in.Now >= l.Rebind
		c.wakeAt(l.Rebind)
		c.wakeAt(l.Expires)
	}
	if !c.link.ready {
		return
	}
	c.checkNetwork()
	c.planRenewal()
	if c.out.Lease == nil {
		c.search(c.in.Now)
	}
	for q := range questions {
		e := &c.exchanges[q]
		if c.in.Now >= c.due(q) {
			c.transmit(q, encode)
		}
		if e.open {
			c.out.Listen |= listen
			c.wakeAt(c.due(q))
		}
	}
	c.wakeAt(c.exchanges[requesting].end(requestLimit))
	c.wakeAt(c.exchanges[confirming].end(c.confirmFor))
}

func (c *client) transmit(q question, encode func(question, *exchange) wire.Packet) {
	e := &c.exchanges[q]
	if q == renewing && c.in.Now >= e.end(renewalAge(c.out.Lease)) {
		c.open(renewing, c.in.Now)
	}
	e.sent(c.in.Now, c.rand)
	c.out.Send = append(c.out.Send, encode(q, e))
	c.out.Requests++
}

func (c *client) due(q question) clock.Instant {
	e := &c.exchanges[q]
	switch {
	case !e.open:
		return clock.Never
	case q == renewing:
		return renewalDue(e, c.out.Lease)
	case q == confirming && c.out.Lease == nil && e.count > 0:
		return clock.Never // the search that follows asks for the same address
	case q == confirming:
		return e.due(proto.Urgent, 0)
	case q == searching && e.count == 0:
		return max(e.first, c.holdOff())
	case e.forOtherRouter && c.in.Pace != proto.Relaxed:
		return e.due(proto.Relaxed, otherRouterCeiling)
	case c.in.Pace == proto.Eager && c.out.Offered:
		return e.due(proto.Urgent, 0)
	}
	return e.due(c.in.Pace, c.ceiling)
}

// holdOff returns when the search may start again after a refusal or a conflict.
func (c *client) holdOff() clock.Instant {
	floor, ceiling := quickest, urgentCeiling
	if c.in.Pace == proto.Relaxed {
		floor, ceiling = relaxedFloor, relaxedCeiling
	}
	switch {
	case c.declined && c.conflicts >= maxConflicts:
		return c.failed.Add(rateLimitInterval)
	case c.declined && c.in.Pace == proto.Relaxed:
		return c.failed.Add(declinePause)
	case c.declined:
		return c.failed.Add(min(floor<<(c.conflicts-1), ceiling))
	case c.failures > 1:
		return c.failed.Add(min(floor<<min(c.failures-2, 8), ceiling))
	}
	return 0
}

func (c *client) open(q question, at clock.Instant) { c.exchanges[q] = newExchange(at, c.rand) }

func (c *client) close(qs ...question) {
	for _, q := range qs {
		c.exchanges[q].open = false
	}
}

// search looks for a lease, unless that is under way.
func (c *client) search(at clock.Instant) {
	if !c.exchanges[searching].open && !c.exchanges[requesting].open {
		c.open(searching, at)
	}
}

// takeOffer moves from the search to a request.
func (c *client) takeOffer() {
	c.close(searching)
	c.open(requesting, c.in.Now)
}

// requestIgnored reports whether the server that made the offer has had its time.
func (c *client) requestIgnored() bool {
	return c.in.Now >= c.exchanges[requesting].end(requestLimit)
}

// answered returns the open question that a transaction id belongs to.
func (c *client) answered(xid, mask uint32) (question, bool) {
	known := false
	for q := range questions {
		if e := &c.exchanges[q]; e.count > 0 && e.xid&mask == xid {
			if e.open {
				return q, true
			}
			known = true
		}
	}
	if !known {
		c.out.Dropped++
	}
	return 0, false
}

// bind makes a lease the current one, and ends every question.
func (c *client) bind(l *proto.Lease) {
	c.close(searching, requesting)
	c.extend(l)
}

// extend makes a lease the current one, and lets a search for a better one go on.
func (c *client) extend(l *proto.Lease) {
	c.close(confirming, renewing)
	c.out.Lease, c.out.Requests, c.out.Offered, c.out.Trouble, c.out.Revoked = l, 0, false, "", false
	c.failures, c.declined = 0, false
	c.link.doubt, c.dispute = settled, dispute{}
}

func (c *client) dropLease() {
	c.close(confirming, renewing)
	c.out.Lease = nil
	c.link.doubt, c.dispute = settled, dispute{}
	c.exchanges[searching].forOtherRouter = false // any offer will do now
}

// revoke drops a lease that must not be used again, not even after a reboot.
func (c *client) revoke() {
	c.dropLease()
	c.out.Revoked = true
}

// fail ends a question that gave no lease.
func (c *client) fail(q question, trouble string) {
	c.close(q)
	c.out.Trouble = trouble
	c.failures++
	c.failed, c.declined = c.in.Now, false
}

// conflict gives up a lease whose address another host has.
func (c *client) conflict(trouble string) {
	c.revoke()
	c.close(searching, requesting)
	c.out.Trouble = trouble
	c.conflicts++
	c.failed, c.declined = c.in.Now, true
}

func (c *client) wakeAt(t clock.Instant) {
	if t > c.in.Now {
		c.out.Wake = min(c.out.Wake, t)
	}
}
