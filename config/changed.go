package config

import (
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/slices"
)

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
