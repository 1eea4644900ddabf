package routers

import (
	"time"

	"github.com/netup/netup/internal/core/clock"
	"github.com/netup/netup/internal/core/proto"
	"github.com/netup/netup/internal/core/slices"
	"github.com/netup/netup/internal/core/wire"
)

// maxList bounds the routers, the name servers and the search domains of one link.
const maxList = 8

// maxRoutes bounds its advertised routes.
const maxRoutes = 64

// expiring is a list in order of arrival. When it is full, newcomers are left out, so that a
// flood cannot push out what works.
type expiring[T comparable] []proto.Timed[T]

func (l *expiring[T]) update(now clock.Instant, e wire.Expiring[T], limit int) {
	until := now.Add(e.Lifetime)
	if i := slices.IndexFunc(*l, func(old proto.Timed[T]) bool { return old.Value == e.Value }); i >= 0 {
		(*l)[i].Until = until
	} else if len(*l) < limit {
		*l = append(*l, proto.Timed[T]{Value: e.Value, Until: until})
	}
	l.expire(now)
}

func (l *expiring[T]) expire(now clock.Instant) {
	*l = slices.DeleteFunc(*l, func(e proto.Timed[T]) bool { return e.Until <= now })
}

// next returns when the first entry runs out.
func (l expiring[T]) next() clock.Instant {
	first := clock.Never
	for _, e := range l {
		first = min(first, e.Until)
	}
	return first
}

func (l expiring[T]) values() (list []T) {
	for _, e := range l {
		list = append(list, e.Value)
	}
	return list
}

// matches allows the lifetimes a second of difference, so that a burst of advertisements is stored once.
func (l expiring[T]) matches(stored []proto.Timed[T]) bool {
	return slices.EqualFunc(l, stored, func(a, b proto.Timed[T]) bool {
		return a.Value == b.Value && a.Until.Sub(b.Until).Abs() < time.Second
	})
}
