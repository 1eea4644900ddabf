package config

import (
	"cmp"

	"github.com/netup/netup/internal/core/list"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/slices"
)

// sameMeaning reports whether two versions of the files ask for the same, on whichever lines they say it.
func sameMeaning(a, b *model.Config) bool {
	return model.Alike(a.Renames, b.Renames) && model.Alike(a.Unmanaged, b.Unmanaged) && model.Alike(inStableOrder(a), inStableOrder(b))
}

// declared tells a link that a file states from one that it only implies.
func declared(l *model.Link) bool { return len(l.Ifupdown.Stanzas) > 0 || l.Source != model.Interfaces }

// inStableOrder returns the declared links in file order, and then the others, whose order means nothing, by name.
func inStableOrder(c *model.Config) []*model.Link {
	key := func(l *model.Link) string {
		if declared(l) {
			return ""
		}
		return l.Name
	}
	links := slices.Clone(c.Links)
	list.Sort(links, func(a, b *model.Link) int { return cmp.Compare(key(a), key(b)) })
	return links
}

// FilesMeanTheSame reports whether the files of both differ at most in comments, layout and the like.
func (s *Sources) FilesMeanTheSame(other *Sources) bool {
	return sameMeaning(s.parseStored(), other.parseStored())
}

// ChangedLinks names the links that the files of other add, remove or configure differently.
func (s *Sources) ChangedLinks(other *Sources) (names []string) {
	before, after := byName(s.parseStored()), byName(other.parseStored())
	for name, l := range after {
		if !model.Alike(before[name], l) {
			names = append(names, name)
		}
	}
	for name := range before {
		if after[name] == nil {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}
