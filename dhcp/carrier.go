package dhcp

import (
	"cmp"
	"time"

	"github.com/netup/netup/internal/core/clock"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/slices"
)

const (
	// confirmLimit is how long a silent server keeps a lease in question, and confirmBriefly how
	// long once its gateway has answered.
	confirmLimit   = 2 * time.Second
	confirmBriefly = 300 * time.Millisecond
	// adoptionGrace is how long the link of an adopted lease may take to show carrier and a gateway.
	adoptionGrace = 5 * time.Second
)

// doubt is how far a lease is known to belong to the network that the cable leads to.
type doubt uint8

const (
	// settled is a lease that a server or the gateway has spoken for, or no lease.
	settled doubt = iota
	// adopted is a lease from an earlier daemon, which is trusted if its gateway answers.
	adopted
	// returned is a lease whose confirmation is under way.
	returned
	// unproven is a lease for which neither a server nor the gateway has spoken.
	unproven
)

// carrier is what a client remembers of its link. The link is ready when the client can send on it.
type carrier struct {
	ready, wasReady bool
	// since is the first step, and later the moment at which the link last became ready.
	since clock.Instant
	doubt doubt
}

func (c *client) followCarrier(ready bool) (came bool) {
	l, now := &c.link, c.in.Now
	if l.since == 0 {
		l.since = now
	}
	if ready == l.ready {
		return false
	}
	l.ready = ready
	c.close(confirming, searching, requesting, renewing)
	c.out.Requests, c.out.Offered, c.dispute = 0, false, dispute{}
	if !ready {
		return false
	}
	switch {
	case c.out.Lease == nil:
	case l.wasReady || now >= l.since.Add(adoptionGrace):
		l.doubt = returned
		c.open(confirming, now)
	case slices.ContainsFunc(c.out.Lease.Routes, model.Route.IsGateway):
		l.doubt = adopted
	}
	l.wasReady, l.since, c.failures = true, now, 0
	return true
}

// checkNetwork keeps a lease that nobody confirms, and searches for another while its gateway is silent too.
func (c *client) checkNetwork() {
	l, now, answered := &c.link, c.in.Now, c.in.GatewayAnswered
	if c.dispute.open() {
		c.out.Confirming = true
		return
	}
	if now >= c.exchanges[confirming].end(c.confirmFor) {
		c.close(confirming)
	}
	switch l.doubt {
	case settled:
	case adopted:
		if answered {
			l.doubt = settled
		} else {
			c.unprovenAt(l.since.Add(adoptionGrace))
		}
	case returned:
		if !answered {
			c.out.Confirming = !c.unprovenAt(l.since.Add(confirmLimit))
		} else if end := l.since.Add(cmp.Or(c.confirmAtLeast, confirmBriefly)); now < end {
			c.out.Confirming = true
			c.wakeAt(end)
		} else {
			l.doubt = settled
		}
	case unproven:
		if !answered {
			c.search(now)
			break
		}
		// The port has only now begun to forward, and another network may have the same gateway address.
		l.doubt = settled
		c.close(searching)
		c.open(confirming, now)
	}
}

// unprovenAt starts the search in the background at that moment, and reports whether it has come.
func (c *client) unprovenAt(t clock.Instant) bool {
	if c.in.Now < t {
		c.wakeAt(t)
		return false
	}
	c.link.doubt = unproven
	c.search(c.in.Now)
	return true
}
