package sequence

import (
	"net/netip"

	"github.com/netup/netup/engine/internal/part"
	"github.com/netup/netup/internal/core/clock"
	"github.com/netup/netup/internal/core/list"
)

// findLeaders takes the links in file order.
func (l *Line) findLeaders(links []Link) {
	first := map[netip.Prefix]part.ID{}
	l.leaders, l.followers = map[part.ID][]part.ID{}, map[part.ID][]part.ID{}
	for _, link := range links {
		for _, subnet := range link.Subnets {
			switch leader, found := first[subnet]; {
			case !l.InOrder(link.ID) || leader == link.ID:
			case !found:
				first[subnet] = link.ID
			default:
				l.followers[leader], l.leaders[link.ID] = append(l.followers[leader], link.ID), list.Add(l.leaders[link.ID], leader)
			}
		}
	}
}

// Leader returns an earlier link in one of this link's subnets whose pre-up hooks are worth waiting for, and until when.
// The kernel sends a subnet's packets by the link that had an address in it first, and the pace of hooks must not decide that.
func (l *Line) Leader(now clock.Instant, id part.ID) (leader part.ID, until clock.Instant) {
	for _, id := range l.leaders[id] {
		if p := l.busy[id]; p != nil && !p.Built && p.since.Add(hookPatience) > now {
			return id, p.since.Add(hookPatience)
		}
	}
	return 0, 0
}

// Followers returns the links that may wait for this one as their Leader.
func (l *Line) Followers(id part.ID) []part.ID { return l.followers[id] }
