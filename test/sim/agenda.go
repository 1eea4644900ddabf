package sim

import (
	"container/heap"
	"time"

	"github.com/netup/netup/internal/core/clock"
)

// boot is when every run starts. It is not zero, which a clock.Instant takes for "not set".
const boot = clock.Instant(10 * time.Second)

type appointment struct {
	at  clock.Instant
	seq int
	do  func()
}

// agenda is simulated time. What is due at the same moment happens in the order in which it was planned.
type agenda struct {
	now     clock.Instant
	seq     int
	planned []appointment
}

func (a *agenda) after(d time.Duration, do func()) {
	a.seq++
	heap.Push(a, appointment{a.now.Add(d), a.seq, do})
}

func (a *agenda) next() clock.Instant {
	if len(a.planned) == 0 {
		return clock.Never
	}
	return a.planned[0].at
}

func (a *agenda) doNext() {
	next := heap.Pop(a).(appointment)
	a.now = next.at
	next.do()
}

func (a *agenda) Len() int      { return len(a.planned) }
func (a *agenda) Swap(i, j int) { a.planned[i], a.planned[j] = a.planned[j], a.planned[i] }
func (a *agenda) Push(x any)    { a.planned = append(a.planned, x.(appointment)) }

func (a *agenda) Less(i, j int) bool {
	x, y := a.planned[i], a.planned[j]
	return x.at < y.at || x.at == y.at && x.seq < y.seq
}

func (a *agenda) Pop() any {
	last := a.planned[len(a.planned)-1]
	a.planned = a.planned[:len(a.planned)-1]
	return last
}
