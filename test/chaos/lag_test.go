package chaos

import (
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/netup/netup/test/internal/lab"
)

const (
	// leastStall is the lag that counts. An idle machine stays well under it.
	leastStall = 50 * time.Millisecond
	// starvation is the sum of stalls from which the test's servers, its clock or netup may have been too late.
	starvation = 250 * time.Millisecond
	// aftermath is for how long a stall can make a later connection fail: the longest short deadline.
	aftermath = newAddress
)

type stall struct {
	ended  time.Time
	length time.Duration
}

// A lagMeter finds the times at which the machine did not keep up.
type lagMeter struct {
	mu     sync.Mutex
	stalls []stall
	worst  time.Duration
	beat   time.Time
}

// measureLag wakes up often and changes a link. That waits for the CPU, and for the lock that the
// kernel shares among the network changes of all namespaces, as netup does.
func measureLag(t *testing.T) *lagMeter {
	const period = 25 * time.Millisecond
	m, host := &lagMeter{beat: time.Now()}, lab.NewHost(t, "lag meter")
	lo := host.Link("lo")
	var running sync.WaitGroup
	running.Go(func() {
		for tick := time.Tick(period); t.Context().Err() == nil; <-tick {
			if err := host.Netlink.LinkSetUp(lo); err != nil {
				t.Error(err)
				return
			}
			m.mu.Lock()
			now := time.Now()
			lag := now.Sub(m.beat) - period
			if m.beat, m.worst = now, max(m.worst, lag); lag >= leastStall {
				m.stalls = append(m.stalls, stall{now, lag})
			}
			m.mu.Unlock()
		}
	})
	t.Cleanup(running.Wait)
	return m
}

// starved reports whether stalls could explain a failure at a time.
func (m *lagMeter) starved(at time.Time) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	var lost time.Duration
	unfinished := stall{time.Now(), time.Since(m.beat)}
	for _, s := range append(slices.Clip(m.stalls), unfinished) {
		if s.ended.After(at.Add(-aftermath)) && s.ended.Add(-s.length).Before(at) {
			lost += s.length
		}
	}
	return lost >= starvation
}

func (m *lagMeter) worstLag() time.Duration {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.worst
}
