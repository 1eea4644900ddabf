package config

import (
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/slices"
)

// privatePaths returns the files that some user could not read when they were loaded.
func (s *Sources) privatePaths() map[string]bool {
	paths := map[string]bool{}
	for _, source := range s.withLenders() {
		for _, f := range source.files {
			if f.Text != "" && !f.Public {
				paths[string(f.Path)] = true
			}
		}
	}
	return paths
}

// HasPrivateFile reports whether some user could not read one of the files.
func (s *Sources) HasPrivateFile() bool { return len(s.privatePaths()) > 0 }

// MorePrivate reports whether a file that every user could read in old is closed to some in s.
func (s *Sources) MorePrivate(old *Sources) bool {
	now, before := s.privatePaths(), old.privatePaths()
	return slices.ContainsFunc(old.Files(), func(path string) bool { return now[path] && !before[path] })
}

// markPrivate marks all that quotes a private file, and each stanza with a key. A stanza's options count, since its hooks get them as variables.
func (s *Sources) markPrivate(c *model.Config) {
	private := s.privatePaths()
	for i, p := range c.Problems {
		c.Problems[i].Private = private[p.Pos.File]
	}
	for _, l := range c.Links {
		for _, stanza := range l.Ifupdown.Stanzas {
			stanza.Private = stanza.Keys != nil ||
				slices.ContainsFunc(stanza.Commands, func(c model.Command) bool { return private[c.Pos.File] }) ||
				slices.ContainsFunc(stanza.Options, func(o model.Option) bool { return private[o.Pos.File] })
		}
	}
}
