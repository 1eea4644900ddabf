package chaos

import (
	"fmt"
	"net/netip"
	"slices"
	"sync"
	"time"

	"github.com/netup/netup/test/internal/lab"
)

// A breach is a way in which netup can break its promise.
type breach string

const (
	falseOnline  breach = "(a) online, but no connection"
	unusedWay    breach = "(b) a working way out stays unused"
	falseOffline breach = "(c) offline, but connections work"
	daemonEnded  breach = "netup ended by itself"
)

type failure struct {
	breach breach
	// kind is the same for failures that look alike.
	kind, detail string
	at           time.Duration
}

// An attempt is one new connection in each family, all at once.
type attempt struct {
	span
	errs [2]error
}

func (a attempt) works() bool { return a.errs[ipv4] == nil || a.errs[ipv6] == nil }

func (a attempt) String() string {
	var texts [2]string
	for f, err := range a.errs {
		if texts[f] = "connects"; err != nil {
			texts[f] = err.Error()
		}
	}
	return fmt.Sprintf("IPv4 %s, IPv6 %s", texts[ipv4], texts[ipv6])
}

func (r *run) connect() attempt {
	a := attempt{span: span{from: r.now()}}
	var both sync.WaitGroup
	for f, server := range []netip.AddrPort{lab.Server4, lab.Server6} {
		both.Go(func() { a.errs[f] = r.machine.FirstSYN(server) })
	}
	both.Wait()
	a.to = r.now()
	return a
}

// A claim is netup's word that the machine is online, and the connections that followed it.
type claim struct {
	signal string
	attempt
}

// verify is called the moment that netup says online.
func (r *run) verify(signal string) {
	r.mu.Lock()
	r.note(signal)
	r.wasOnline = true
	r.mu.Unlock()
	c := claim{signal, r.connect()}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.claims = append(r.claims, c)
	r.note(fmt.Sprintf("after %s: %v", signal, c.attempt))
}

// A waiter is one netup wait. It stays across steps, to catch the moment at which netup changes its mind.
type waiter struct {
	since time.Duration
	done  chan struct{}
}

func (w *waiter) ended() bool {
	select {
	case <-w.done:
		return true
	default:
		return false
	}
}

func (r *run) ask() {
	if r.waiter != nil && !r.waiter.ended() {
		return
	}
	p := r.machine.Start("netup", "wait", "--quiet")
	w := &waiter{r.now(), make(chan struct{})}
	r.waiter = w
	go func() {
		defer close(w.done)
		<-p.Done()
		if result := p.Wait(); result.Code == 0 {
			r.verify("the exit of netup wait")
		} else if result.Code > 0 {
			r.t.Errorf("netup wait has no time limit, but gave up: %v", result)
		}
	}()
	r.t.Cleanup(func() {
		p.Kill()
		<-w.done
	})
}

// judge connects until all that must work does, and netup has said so.
func (r *run) judge(linger time.Duration) *failure {
	// The machine stays idle for as long as netup may take, so that no traffic helps it to notice.
	time.Sleep(r.quietUntil - r.now())
	r.ask()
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
		lie := r.checkClaims()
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
		for _, f := range []*failure{lie, unused, late} {
			if f != nil {
				return f
			}
		}
		if watched := a.to - began; !waysPending && !signalPending && watched >= linger && (online || watched >= offlineWatch) {
			return nil
		}
	}
}

func (r *run) checkClaims() *failure {
	for _, c := range r.claims {
		excused := slices.ContainsFunc(r.faults, func(s span) bool { return s.from <= c.to && c.from < s.to })
		if !c.works() && !excused {
			return &failure{falseOnline, fmt.Sprintf("%s, after %q", c.signal, r.lastFault), c.attempt.String(), c.from}
		}
	}
	return nil
}

// checkWays also reports whether a family that must come to work still has time left.
func (r *run) checkWays(a attempt) (_ *failure, pending bool) {
	for _, f := range families {
		w, due, owed := r.truth.owed(f)
		if !owed || a.errs[f] == nil {
			continue
		}
		if a.from >= due {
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
	due := max(working+failover, r.waiter.since+failover, r.truth.changed+afterCarrier)
	if !r.wasOnline {
		due = max(due, r.truth.graceEnd(working)+failover)
	}
	if a.from >= due {
		detail := fmt.Sprintf("connections have worked since %.3f, and the signal was due at %.3f", working.Seconds(), due.Seconds())
		return &failure{falseOffline, fmt.Sprintf("after %q", r.lastFault), detail, a.from}, false
	}
	return nil, due-a.from <= *longestGrace
}
