package routers

import (
	"slices"

	"github.com/netup/netup/internal/core/clock"
	"github.com/netup/netup/internal/core/wire"
)

// maxList bounds the routers, the name servers and the search domains of one link.
const maxList = 8

type entry[T comparable] struct {
	value T
	until clock.Instant
}

// expiring is a list in order of arrival. When it is full, newcomers are left out, so that a
// flood cannot push out what works.
type expiring[T comparable] []entry[T]

func (l *expiring[T]) update(now clock.Instant, e wire.Expiring[T]) {
	until := now.Add(e.Lifetime)
	if i := slices.IndexFunc(*l, func(old entry[T]) bool { return old.value == e.Value }); i >= 0 {
		(*l)[i].until = until
	} else if len(*l) < maxList {
		*l = append(*l, entry[T]{e.Value, until})
	}
	l.expire(now)
}

func (l *expiring[T]) expire(now clock.Instant) {
	*l = slices.DeleteFunc(*l, func(e entry[T]) bool { return e.until <= now })
}

// next returns when the first entry runs out.
func (l expiring[T]) next() clock.Instant {
	first := clock.Never
	for _, e := range l {
		first = min(first, e.until)
	}
	return first
}

func (l expiring[T]) values() (list []T) {
	for _, e := range l {
		list = append(list, e.value)
	}
	return list
}
