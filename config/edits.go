package config

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/netup/netup/config/interfaces"
)

// Reread returns the files as they are on disk now. If none has changed it returns s itself,
// without the cost of parsing them.
func (s *Sources) Reread() *Sources {
	if len(s.loans) == 0 && s.unchanged() {
		return s
	}
	fresh := &Sources{path: s.path}
	fresh.parse(newRecorder(fresh))
	return s.WithFiles(fresh)
}

func (s *Sources) unchanged() bool {
	disk := newRecorder(&Sources{})
	return !slices.ContainsFunc(s.files, func(f file) bool { return disk.fetch(string(f.Path), len(f.Text)) != f }) &&
		!slices.ContainsFunc(s.listings, func(l listing) bool { return !slices.Equal(glob(string(l.Pattern)), l.Paths) })
}

// FirstEdit returns the path of a file that means something else in s than in old, or "" if there is none.
func (s *Sources) FirstEdit(old *Sources) string {
	if s == old {
		return ""
	}
	if len(old.loans) > 0 && sameMeaning(s.parseStored(), old.parseStored()) {
		return ""
	}
	now := s.essences()
	for _, version := range old.withLenders() {
		before := version.essences()
		for _, f := range slices.Concat(s.files, version.files) {
			if now[f.Path] != before[f.Path] {
				return string(f.Path)
			}
		}
	}
	return ""
}

// essence is zero for a file that says nothing, which is thus the same as no file.
type essence struct {
	text       string
	unreadable bool
}

func (s *Sources) essences() map[raw]essence {
	all := map[raw]essence{}
	for _, f := range s.files {
		all[f.Path] = essence{interfaces.Essence(string(f.Text)), f.Fault != ""}
	}
	return all
}

// Folders returns those in which a change could alter what Reread finds. Some may not exist.
func (s *Sources) Folders() []string {
	var folders []string
	for _, f := range s.files {
		folders = append(folders, filepath.Dir(string(f.Path)), filepath.Dir(string(f.Identity)))
	}
	for _, l := range s.listings {
		folder := filepath.Dir(string(l.Pattern))
		for ; strings.ContainsAny(folder, `*?[\`); folder = filepath.Dir(folder) {
			matches, _ := filepath.Glob(folder) // The reader has checked the pattern.
			folders = append(folders, matches...)
		}
		folders = append(folders, folder)
	}
	slices.Sort(folders)
	return slices.Compact(folders)
}
