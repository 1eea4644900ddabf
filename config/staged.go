package config

import (
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/slices"
)

// WithEditsOf returns s with the edits that disk has for those links or aliases, and for what they
// need. It returns the files of disk if no other edit is left, and s if there is nothing to take.
// A link for which started is true keeps its configuration, unless it is to get another master.
// Taken lists what was read from disk.
func (s *Sources) WithEditsOf(disk *Sources, names []string, started func(name string) bool) (mixed *Sources, taken []string) {
	current, edited := s.parseStored(), disk.parseStored()
	running, links, seen := byName(current), byName(edited), map[string]bool{}
	var take func(name string, asMaster bool)
	take = func(name string, asMaster bool) {
		l := links[name]
		if l == nil || seen[name] {
			return
		}
		seen[name], taken = true, append(taken, name)
		for _, member := range l.Members {
			if m := links[member]; asMaster && m != nil && m.Ifupdown.Master == name {
				continue // It joins by its own ifup, as the one that has led here does.
			}
			if was := running[name]; was == nil || !slices.Contains(was.Members, member) || !started(member) {
				take(member, false)
			}
		}
		for _, needed := range append([]string{l.Parent, l.Peer, l.Ifupdown.Master}, l.Ifupdown.Requires...) {
			if running[needed] == nil || !started(needed) {
				take(needed, needed == l.Ifupdown.Master)
			}
		}
	}
	for _, name := range names {
		switch base := model.BaseOf(name); {
		case started(name):
		case base != name && running[base] != nil && started(base):
			if hasStanza(links[base], name) {
				taken = append(taken, name)
			}
		default:
			take(base, false)
		}
	}
	if len(taken) == 0 {
		return s, nil
	}
	mixed = s.borrow(taken, disk, false)
	switch result := mixed.parseStored(); {
	case sameMeaning(result, edited):
		return s.WithFiles(disk), taken
	case sameMeaning(result, current):
		return s, taken
	}
	return mixed, taken
}

func hasStanza(l *model.Link, name string) bool {
	return l != nil && slices.ContainsFunc(l.Ifupdown.Stanzas, func(s *model.Stanza) bool { return s.Iface == name })
}
