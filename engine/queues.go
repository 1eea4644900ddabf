package engine

import (
	"container/heap"

	"github.com/netup/netup/internal/core/clock"
	"github.com/netup/netup/internal/core/list"
	"github.com/netup/netup/internal/core/slices"
)

// queue is first in, first out, and holds each item once.
type queue[T comparable] struct {
	items []T
	in    map[T]bool
}

func (q *queue[T]) push(item T) {
	if q.in[item] {
		return
	}
	if q.in == nil {
		q.in = map[T]bool{}
	}
	q.in[item] = true
	q.items = append(q.items, item)
}

func (q *queue[T]) pop() (item T, ok bool) {
	if q.empty() {
		return item, false
	}
	item, q.items[0] = q.items[0], item
	q.items = q.items[1:]
	delete(q.in, item)
	return item, true
}

// postpone moves an item to the end, if it is in the queue.
func (q *queue[T]) postpone(item T) {
	if !q.in[item] {
		return
	}
	i := len(q.items) - 1
	for q.items[i] != item {
		i--
	}
	q.items = append(slices.Delete(q.items, i, i+1), item)
}

func (q *queue[T]) empty() bool { return len(q.items) == 0 }

// nodeSet holds the few nodes that one kind of event concerns, so that such an event need not visit all.
type nodeSet map[*node]bool

func (s nodeSet) put(n *node, member bool) {
	if member {
		s[n] = true
	} else {
		delete(s, n)
	}
}

func (s nodeSet) inOrder() []*node { return list.KeysBy(s, byOrder) }

func (e *Engine) dirtyAll(s nodeSet) {
	for _, n := range s.inOrder() {
		e.dirty.push(n)
	}
}

// timers is a heap of the nodes that want to wake. A node's timer field is its position plus one.
type timers []timer

type timer struct {
	at   clock.Instant
	node *node
}

func (t timers) Len() int           { return len(t) }
func (t timers) Less(i, j int) bool { return t[i].at < t[j].at }

func (t timers) Swap(i, j int) {
	t[i], t[j] = t[j], t[i]
	t[i].node.timer, t[j].node.timer = i+1, j+1
}

func (t *timers) Push(x any) {
	n, _ := x.(*node)
	*t = append(*t, timer{n.wake, n})
	n.timer = len(*t)
}

func (t *timers) Pop() any {
	last := len(*t) - 1
	n := (*t)[last].node
	(*t)[last], n.timer = timer{}, 0
	*t = (*t)[:last]
	return n
}

func (t *timers) set(n *node) {
	if n.timer != 0 {
		heap.Remove(t, n.timer-1)
	}
	if n.wake != clock.Never {
		heap.Push(t, n)
	}
}

func (t timers) next() clock.Instant {
	if len(t) == 0 {
		return clock.Never
	}
	return t[0].at
}

func (t *timers) due(now clock.Instant) *node {
	if t.next() > now {
		return nil
	}
	n, _ := heap.Pop(t).(*node)
	return n
}
