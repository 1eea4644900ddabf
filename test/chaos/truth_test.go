package chaos

import (
	"fmt"
	"maps"
	"slices"
	"time"
)

// The times that netup is allowed. docs/testing.md says what each is for.
const (
	failover     = 3 * time.Second
	staleAnswer  = 1500 * time.Millisecond
	inFlight     = 250 * time.Millisecond
	afterCarrier = 5 * time.Second
	newAddress   = 6 * time.Second
	secondServer = 25 * time.Second
	earlierLease = 10 * time.Second
)

// A way is a path out through one link and one router.
type way struct {
	link        int
	family      family
	net, router int
}

// A lease is what the test's DHCP servers know of a link.
type lease struct {
	held bool
	net  int
	// since is when the lease was granted, and searching when the link last began to look for one.
	since, searching time.Duration
}

// A truth says which ways out must work by when. It knows only what the test did and what its
// servers sent. Its times count from the start of the schedule.
type truth struct {
	*world
	open     map[way]time.Duration // since when nothing is broken on each way
	leases   []lease
	linkUp   []time.Duration // when each link last got carrier or another configuration
	serverUp [][2]time.Duration
	// booted is when the first daemon started, and restarted when the latest did.
	booted, restarted time.Duration
	started           bool
	changed           time.Duration // when the last action took effect
	// lastExpiry is when the last route from a router that stopped advertising ends.
	lastExpiry time.Duration
}

func newTruth(t topology) *truth {
	return &truth{
		world: newWorld(t), leases: make([]lease, len(t.links)),
		linkUp: make([]time.Duration, len(t.links)), serverUp: make([][2]time.Duration, len(t.networks)),
	}
}

// took records that an action, which the world already shows, was complete at a time.
func (t *truth) took(a action, at time.Duration) {
	switch a.verb {
	case start:
		if t.restarted = at; !t.started {
			t.started, t.booted, t.open = true, at, nil
			for i := range t.links {
				t.linkUp[i], t.leases[i].searching = at, at
			}
		}
	case plug, renumber:
		t.linkUp[a.link] = at
	case move:
		t.linkUp[a.link], t.leases[a.link].searching = at, at
	case convert:
		if t.linkUp[a.link] = at; a.family == ipv4 {
			t.leases[a.link] = lease{searching: at}
		}
	case expire:
		t.lastExpiry = max(t.lastExpiry, at+a.lifetime)
	case runServer:
		t.serverUp[a.net][a.router] = at
	default:
	}
	t.changed = max(t.changed, at, t.lastExpiry)
	open := map[way]time.Duration{}
	for i, c := range t.cables {
		for _, f := range families {
			for router := range t.networks[c.net].routers {
				w := way{i, f, c.net, router}
				if since, was := t.open[w]; was && t.intact(w) {
					open[w] = since
				} else if t.intact(w) {
					open[w] = at
				}
			}
		}
	}
	t.open = open
}

func (t *truth) granted(link, net int, at time.Duration) {
	if h := &t.leases[link]; t.links[link].methods[ipv4] == dynamic {
		h.held, h.net, h.since = true, net, at
	}
}

func (t *truth) refused(link int, at time.Duration) {
	t.leases[link], t.changed = lease{searching: at}, max(t.changed, at)
}

// intact reports whether packets can pass along a way, and the configuration can lead there.
func (t *truth) intact(w way) bool {
	l, c := t.links[w.link], t.cables[w.link]
	switch {
	case c.out || c.blocked || t.routers[w.net][w.router].dead || l.methods[w.family] == unused:
		return false
	case l.methods[w.family] == static || t.hooked(w.link, w.family):
		return w.net == l.home && w.router == 0
	case w.family == ipv6:
		return t.advertising(w.net, w.router)
	}
	return t.networks[w.net].servers > 0
}

// due returns when netup must be able to use a way, if it is sure to get there at all.
func (t *truth) due(w way) (due time.Duration, sure bool) {
	since, open := t.open[w]
	if !open {
		return 0, false
	}
	due = max(max(since, t.changed)+failover, t.linkUp[w.link]+afterCarrier)
	if t.links[w.link].methods[w.family] == dynamic {
		ready := max(since, t.linkUp[w.link]) + newAddress
		if w.family == ipv4 {
			if ready, sure = t.leaseDue(w, since); !sure {
				return 0, false
			}
		}
		due = max(due, ready)
	}
	if t.hooked(w.link, w.family) {
		due = max(due, max(t.hookTurn(), t.leases[w.link].since)+t.hook.delay+afterCarrier)
	}
	return due, true
}

// hookTurn returns when the hook no longer waits for the leases of the stanzas before its own.
func (t *truth) hookTurn() time.Duration {
	turn := t.booted
	for i, l := range t.links {
		earlier := i < t.hook.link != t.reversed
		if i == t.hook.link {
			earlier = t.hook.family == ipv6
		}
		if earlier && l.methods[ipv4] == dynamic {
			ends := t.restarted + earlierLease
			if t.leases[i].held {
				ends = min(ends, t.leases[i].since)
			}
			turn = max(turn, ends)
		}
	}
	return turn
}

func (t *truth) leaseDue(w way, since time.Duration) (due time.Duration, sure bool) {
	h, server, misleading := t.leases[w.link], 0, false
	if t.networks[w.net].servers == 2 {
		// The test cannot tell which server's lease netup has kept, so it assumes the worse.
		other, open := t.open[way{w.link, ipv4, w.net, 1 - w.router}]
		server, misleading, since = w.router, !open, max(since, other)
	}
	held := h.held && h.net == w.net
	switch {
	case held && !misleading:
		return max(since, h.since) + failover, true
	case t.routers[w.net][server].serverDead:
		return 0, false
	case !held:
		// The pauses of a search double, so the current one may be as long as the search so far.
		possible := max(since, t.serverUp[w.net][server], h.searching)
		due = possible + (possible-h.searching)*11/10 + newAddress
	}
	if misleading {
		// With one way out, only the judge's wait makes netup notice, and that starts this late.
		due = max(due, t.changed+failover) + secondServer
	}
	return due, true
}

// earliest returns the first way that is due among those of a family that pass a test.
func (t *truth) earliest(f family, counts func(way) bool) (best way, due time.Duration, sure bool) {
	for _, w := range slices.SortedFunc(maps.Keys(t.open), func(a, b way) int { return (a.link-b.link)*2 + a.router - b.router }) {
		if at, ok := t.due(w); ok && w.family == f && counts(w) && (!sure || at < due) {
			best, due, sure = w, at, true
		}
	}
	return best, due, sure
}

// owed returns from when a family's connections must succeed, and by which way they could.
func (t *truth) owed(f family) (way, time.Duration, bool) {
	// netup never outranks a hook's route, so the other ways are no help while that one is preferred.
	onlyHook := t.hook != nil && t.hook.family == f && t.hook.rank != lastResort
	return t.earliest(f, func(w way) bool { return !onlyHook || w.link == t.hook.link })
}

// graceEnd returns until when a machine that has not yet been online, and whose connections have
// worked since a time, may wait for its other links. The graces are those of docs/online.md.
func (t *truth) graceEnd(working time.Duration) time.Duration {
	const nameServers, secondFamily, carrier, anythingElse = 4 * time.Second, 20 * time.Second, 30 * time.Second, 90 * time.Second
	progress, grace := max(working, t.changed), nameServers
	for i, l := range t.links {
		asked, sure := 0, 0
		for _, f := range families {
			if l.methods[f] != unused {
				asked++
			}
			if _, due, ok := t.earliest(f, func(w way) bool { return w.link == i }); ok {
				sure, progress = sure+1, max(progress, due-failover)
			}
		}
		switch {
		case t.unconfigured || sure == asked:
		case !l.optional && t.cables[i].out && !l.bridged:
			grace = max(grace, carrier)
		case !l.optional && sure == 0:
			grace = max(grace, anythingElse)
		case asked == 2:
			grace = max(grace, secondFamily)
		}
	}
	return progress + grace
}

// timeToNotice returns for how long netup may not know of a fault.
func (t *truth) timeToNotice() time.Duration {
	if t.redundant() {
		return failover
	}
	return staleAnswer
}

// source says where a way's default route comes from.
func (t *truth) source(w way) string {
	switch {
	case t.hooked(w.link, w.family):
		return "a hook's gateway"
	case t.links[w.link].methods[w.family] == static:
		return fmt.Sprintf("a static %v gateway", w.family)
	case w.family == ipv6:
		return "an advertised router"
	}
	return "a lease's router"
}
