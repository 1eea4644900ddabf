package dhcp

import (
	"net/netip"
	"time"

	"github.com/netup/netup/internal/core/clock"
	"github.com/netup/netup/internal/core/proto"
	"github.com/netup/netup/internal/core/slices"
)

const (
	// silenceGrace is how long a lease's routers may be silent before the client looks for others.
	// It doubles with each return to a router that was silent before, up to longestGrace.
	silenceGrace = 6 * time.Second
	longestGrace = time.Minute
	// untriedHeadStart is how long an offer that was tried before waits for one that was not. A
	// server that pings an address first takes 3 s.
	untriedHeadStart = 4 * time.Second
	// otherRouterCeiling is the longest pause of the search while something waits for the link.
	otherRouterCeiling = 15 * time.Second
)

// failover goes round the servers of a link while the routers of its lease are silent.
type failover struct {
	// silentSince is zero while the routers are not silent. lastSilent is when they last were.
	silentSince, lastSilent clock.Instant
	// tried has the least recently tried first.
	tried   []wayOut
	returns int
}

// wayOut is what makes one offer worth trying after another.
type wayOut struct {
	network netip.Prefix
	router  netip.Addr
}

func wayOutOf(l *proto.Lease) wayOut {
	way := wayOut{network: l.Addresses[0].Prefix.Masked()}
	if routers := routersOf(l); len(routers) > 0 {
		way.router = routers[0]
	}
	return way
}

// leadsElsewhere reports whether an offer has a router that the lease has not, or is for another network.
func leadsElsewhere(offer, l *proto.Lease) bool {
	otherNetwork, silent := wayOutOf(offer).network != wayOutOf(l).network, routersOf(l)
	return slices.ContainsFunc(routersOf(offer), func(a netip.Addr) bool { return otherNetwork || !slices.Contains(silent, a) })
}

// turnOf returns when an offer may be taken: an untried one at once, and the others in the order
// in which they were tried.
func (f *failover) turnOf(offer *proto.Lease, searchStart clock.Instant) clock.Instant {
	i := slices.Index(f.tried, wayOutOf(offer))
	if i < 0 {
		return searchStart
	}
	return searchStart.Add(untriedHeadStart + time.Duration(i)*time.Millisecond)
}

// move notes an attempt to change leases. If it fails, the next waits as long as if it had not.
func (f *failover) move(from, to *proto.Lease, now clock.Instant) {
	if slices.Contains(f.tried, wayOutOf(to)) {
		f.returns = min(f.returns+1, 8)
	}
	for _, way := range []wayOut{wayOutOf(from), wayOutOf(to)} {
		f.tried = append(slices.DeleteFunc(f.tried, func(old wayOut) bool { return old == way }), way)
	}
	f.tried, f.silentSince = f.tried[max(len(f.tried)-maxList, 0):], now
}

// planFailover starts and stops the search for a lease with another router. A lease that is in
// doubt has a search of its own, for which any offer will do.
func (m *v4) planFailover() {
	f, now, search := &m.failover, m.in.Now, &m.exchanges[searching]
	if f.silentSince != 0 {
		f.lastSilent = now
	}
	if !m.in.GatewaysSilent || len(routersOf(m.out.Lease)) == 0 || m.link.doubt != settled {
		if f.silentSince = 0; search.forOtherRouter {
			m.stopFailover()
		}
		return
	}
	if f.silentSince == 0 {
		if now >= f.lastSilent.Add(longestGrace) {
			*f = failover{} // a new outage, and not the pause in which a new router is first asked
		}
		f.silentSince = now
	}
	start := f.silentSince.Add(min(silenceGrace<<f.returns, longestGrace))
	if m.wakeAt(start); now >= start && !search.open && !m.exchanges[requesting].open {
		m.open(searching, now)
		search.forOtherRouter = true
	}
}

func (m *v4) stopFailover() {
	if m.exchanges[requesting].asked() {
		m.open(renewing, m.in.Now) // a server that overhears a request to another may free the address
	}
	m.close(searching, requesting)
	m.exchanges[searching].forOtherRouter = false
}
