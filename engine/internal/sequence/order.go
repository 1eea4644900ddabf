package sequence

import "github.com/netup/netup/engine/internal/part"

// Configure takes the links in file order. Each then comes after those that it stands on or
// requires, wherever their stanzas are, since it could otherwise wait for what waits for it.
func (l *Line) Configure(links []Link) {
	byID := make(map[part.ID]Link, len(links))
	for _, link := range links {
		byID[link.ID] = link
	}
	l.places = make(map[part.ID]place, len(links))
	begun := map[part.ID]bool{}
	var rank func(id part.ID, inOrder bool)
	rank = func(id part.ID, inOrder bool) {
		link, known := byID[id]
		if !known || begun[id] {
			return
		}
		begun[id] = true
		for _, group := range [][]part.ID{link.Lower, link.Requires} {
			for _, before := range group {
				rank(before, inOrder)
			}
		}
		l.places[id] = place{rank: len(l.places), inOrder: link.Auto || inOrder && !link.Hotplug, requires: withLower(link.Requires, byID)}
	}
	for _, auto := range []bool{true, false} {
		for _, link := range links {
			if link.Auto == auto {
				rank(link.ID, auto)
			}
		}
	}
	l.findLeaders(links)
}

// withLower adds all that the links stand on, since a link is Away while one below it is busy.
func withLower(ids []part.ID, byID map[part.ID]Link) (all []part.ID) {
	for _, id := range ids {
		all = append(append(all, id), withLower(byID[id].Lower, byID)...)
	}
	return all
}
