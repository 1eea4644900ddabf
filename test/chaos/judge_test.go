package chaos

import (
	"fmt"
	"time"
)

// A breach is a way in which netup can break its promise.
type breach string

const (
	falseOnline   breach = "online, but no connection"
	unusedWay     breach = "a working way out stays unused"
	falseOffline  breach = "offline, but connections work"
	daemonEnded   breach = "netup ended by itself"
	commandFailed breach = "a command or a server of the test failed"
)

type failure struct {
	breach breach
	// kind is the same for failures that look alike.
	kind, detail string
	at           time.Duration
}

// judge connects until all that must work does, and netup has said so.
func (r *run) judge(linger time.Duration) *failure {
	// The machine stays idle for as long as netup may take, so that no traffic helps it to notice.
	time.Sleep(r.quietUntil - r.now())
	// Twice the slack, so that a false signal is still caught if the lag grows meanwhile.
	time.Sleep(r.quietUntil + 2*r.slack() - r.now())
	r.startWaiter()
	// Where nothing works, a false signal gets this long to show.
	const offlineWatch = 1500 * time.Millisecond
	began, tick := r.now(), time.NewTicker(300*time.Millisecond)
	defer tick.Stop()
	var last attempt
	var working time.Duration // since when each attempt has worked
	for ; ; <-tick.C {
		a := r.connect()
		online := r.waiter.ended() && r.daemon().Ready()
		if !a.works() {
			working = 0
		} else if working == 0 {
			working = a.from
		}
		r.mu.Lock()
		if a.String() != last.String() || last.to == 0 {
			r.note(fmt.Sprintf("since %.3f: %v", a.from.Seconds(), a))
		}
		last = a
		untrue, claimPending := r.checkClaims(), r.verifying > 0
		unused, waysPending := r.checkWays(a)
		var late *failure
		var signalPending bool
		if a.works() && !online {
			late, signalPending = r.checkSignal(a, working)
		}
		r.mu.Unlock()
		if r.daemon().Exited() {
			return &failure{daemonEnded, "", r.daemon().Output(), a.to}
		}
		for _, f := range []*failure{untrue, unused, late} {
			if f != nil {
				return f
			}
		}
		pending := claimPending || waysPending || signalPending
		if watched := a.to - began; !pending && watched >= linger && (online || watched >= offlineWatch) {
			return nil
		}
	}
}

// checkWays also reports whether a family that must come to work still has time left.
func (r *run) checkWays(a attempt) (_ *failure, pending bool) {
	for _, f := range families {
		w, due, owed := r.truth.owed(f)
		if !owed || a.errs[f] == nil {
			continue
		}
		if a.from >= due+r.slack() {
			detail := fmt.Sprintf("%v by %s and %s%d was due at %.3f: %v", f, nicName(w.link), networkName(w.net), w.router+1, due.Seconds(), a.errs[f])
			return &failure{unusedWay, fmt.Sprintf("%s, after %q", r.truth.source(w), r.lastFault), detail, a.from}, false
		}
		pending = true
	}
	return nil, pending
}

// checkSignal judges a machine whose connections work and that is not online. It also reports
// whether the rest of netup's time is worth waiting for.
func (r *run) checkSignal(a attempt, working time.Duration) (_ *failure, pending bool) {
	// One of READY and netup wait may have come just now, and the other then gets its time too.
	due := max(max(working, r.waiter.since, r.firstOnline)+failover, r.truth.changed+afterCarrier)
	kind := "though the graces ended when it was first online"
	if r.firstOnline == 0 {
		due, kind = max(due, r.truth.graceEnd(working)+failover), "past the graces"
	}
	if a.from >= due+r.slack() {
		detail := fmt.Sprintf("connections have worked since %.3f, and the signal was due at %.3f", working.Seconds(), due.Seconds())
		return &failure{falseOffline, fmt.Sprintf("%s, after %q", kind, r.lastFault), detail, a.from}, false
	}
	return nil, due-a.from <= *longestGrace
}
