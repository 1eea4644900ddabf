package dhcp

import (
	"math"
	"time"

	"github.com/netup/netup/internal/core/clock"
	"github.com/netup/netup/internal/core/proto"
)

// infinite is the lifetime 0xffffffff.
const infinite = math.MaxUint32 * time.Second

// deadline returns the end of a lifetime.
func deadline(from clock.Instant, lifetime time.Duration) clock.Instant {
	if lifetime >= infinite {
		return clock.Never
	}
	return from.Add(lifetime)
}

// timers returns T1 and T2: the server's where they make sense, and else the usual shares of the lifetime.
func timers(from clock.Instant, t1, t2, lifetime time.Duration) (renew, rebind clock.Instant) {
	if t2 <= 0 || t2 >= lifetime {
		t2 = share(lifetime, 7, 8)
	}
	if t1 <= 0 || t1 >= t2 {
		t1 = min(share(lifetime, 1, 2), share(t2, 4, 7))
	}
	return deadline(from, t1), deadline(from, t2)
}

func share(lifetime time.Duration, parts, of int64) time.Duration {
	if lifetime >= infinite {
		return infinite
	}
	return time.Duration(int64(lifetime) / of * parts)
}

func (c *client) planRenewal() {
	switch l := c.out.Lease; {
	case l == nil:
	case c.in.Now < l.Renew:
		c.wakeAt(l.Renew)
		if c.in.Now >= c.exchanges[renewing].end(requestLimit) {
			c.close(renewing) // an early renewal has gone unanswered, and T1 will try again
		}
	case len(l.Addresses) == 0:
		c.search(c.in.Now) // stateless information is refreshed by asking afresh
	case !c.exchanges[renewing].open && (!c.exchanges[confirming].open || c.in.Now >= c.exchanges[confirming].end(confirmLimit)):
		c.open(renewing, c.in.Now)
	}
}

// renewNow asks at once, whatever the timers and the back-off say.
func (c *client) renewNow() {
	if len(addressesOf(c.out.Lease)) > 0 {
		c.open(renewing, c.in.Now)
		return
	}
	c.failures, c.declined = 0, false
	c.search(c.in.Now)
	// An open exchange keeps its transaction id, since a slow server may be about to answer it.
	for _, q := range []question{searching, requesting} {
		if e := &c.exchanges[q]; e.asked() {
			e.hurried = true
		} else {
			e.first = c.in.Now
		}
	}
}

// renewalDue halves the time that is left, as in RFC 2131, section 4.4.5. Its floor of a minute
// would leave a short lease a single try, so the floor shrinks with the lease.
func renewalDue(e *exchange, l *proto.Lease) clock.Instant {
	if e.count == 0 {
		return e.first
	}
	if e.last < l.Renew {
		return e.due(proto.Relaxed, requestLimit) // somebody asked for this renewal, and waits for it
	}
	end := l.Rebind
	if e.last >= l.Rebind {
		end = l.Expires
	}
	floor := min(max(l.Expires.Sub(l.Acquired)/32, quickest), time.Minute)
	return min(e.after(min(max(end.Sub(e.last)/2, floor), time.Hour)), end)
}

// renewalAge is how long the tries of a renewal share a transaction. The new lifetime counts from
// the first of them, so an old transaction would waste much of it.
func renewalAge(l *proto.Lease) time.Duration {
	return min(l.Expires.Sub(l.Acquired)/8, requestLimit)
}
