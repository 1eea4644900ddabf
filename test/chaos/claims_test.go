package chaos

import (
	"fmt"
	"slices"
	"time"
)

// A claim is netup's word that the machine is online, and the connections that followed it.
type claim struct {
	signal string
	// slack is by how much the test may have seen the signal or a fault too late.
	slack time.Duration
	attempt
}

// verify is called the moment that netup says online.
func (r *run) verify(signal string) {
	r.mu.Lock()
	r.note(signal)
	if r.firstOnline == 0 {
		r.firstOnline = r.now()
	}
	r.verifying++
	r.mu.Unlock()
	c := claim{signal, r.slack(), r.connect()}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.verifying--
	r.claims = append(r.claims, c)
	r.note(fmt.Sprintf("after %s: %v", signal, c.attempt))
}

// checkClaims finds a claim after which nothing connected, and that no fault excuses.
func (r *run) checkClaims() *failure {
	for _, c := range r.claims {
		around := span{c.from - c.slack, c.to + c.slack}
		if !c.works() && !slices.ContainsFunc(r.faults, around.overlaps) {
			return &failure{falseOnline, fmt.Sprintf("%s, after %q", c.signal, r.lastFault), c.String(), c.from}
		}
	}
	return nil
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

// startWaiter starts a fresh netup wait, unless one is still waiting.
func (r *run) startWaiter() {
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
