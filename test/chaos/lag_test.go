package chaos

import (
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/netup/netup/test/internal/lab"
)

const (
	beatPeriod = 25 * time.Millisecond
	// leastStall is the lag that counts. An idle machine stays well under it.
	leastStall = 20 * time.Millisecond
	// aftermath is for how long a stall can make netup or the test's servers late.
	aftermath = 5 * time.Second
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
	m, host := &lagMeter{beat: time.Now()}, lab.NewHost(t, "lag meter")
	lo := host.Link("lo")
	var running sync.WaitGroup
	running.Go(func() {
		for tick := time.Tick(beatPeriod); t.Context().Err() == nil; <-tick {
			if err := host.Netlink.LinkSetUp(lo); err != nil {
				t.Error(err)
				return
			}
			m.mu.Lock()
			now := time.Now()
			lag := now.Sub(m.beat) - beatPeriod
			if m.beat, m.worst = now, max(m.worst, lag); lag >= leastStall {
				m.stalls = append(m.stalls, stall{now, lag})
			}
			m.mu.Unlock()
		}
	})
	t.Cleanup(running.Wait)
	return m
}

// slack returns how much later each deadline is now. It is twice the time lost to recent stalls,
// since netup may have waited longer than the meter.
func (m *lagMeter) slack(now time.Time) time.Duration {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.stalls = slices.DeleteFunc(m.stalls, func(s stall) bool { return now.Sub(s.ended) > aftermath })
	var lost time.Duration
	if unfinished := now.Sub(m.beat) - beatPeriod; unfinished >= leastStall {
		lost = unfinished
	}
	for _, s := range m.stalls {
		lost += s.length
	}
	return 2 * lost
}

func (m *lagMeter) worstLag() time.Duration {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.worst
}
