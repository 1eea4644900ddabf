package config

import (
	"fmt"
	"path/filepath"
	"strings"

	"github.com/netup/netup/config/input"
	"github.com/netup/netup/config/interfaces"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/slices"
)

// Reread returns the files as they are on disk now. If none has changed it returns s itself,
// without the cost of parsing them.
func (s *Sources) Reread() *Sources {
	if len(s.loans) == 0 && s.unchanged() {
		return s
	}
	fresh := &Sources{path: s.path, choices: s.choices, cmdline: s.cmdline, initramfs: s.initramfs}
	fresh.parse(newRecorder(fresh))
	return s.WithFiles(fresh)
}

func (s *Sources) unchanged() bool {
	disk := newRecorder(&Sources{})
	changed := func(f file) bool {
		limit := len(f.Text)
		if f.Source != model.Interfaces || model.HasKeyMark(string(f.Text)) {
			limit = input.MaxText // The recorded text is not as long as the file.
		}
		now := disk.fetch(string(f.Path), f.Source, limit)
		now.unhidden = f.unhidden
		return now != f
	}
	return !slices.ContainsFunc(s.files, changed) &&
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

// essence is zero for an interfaces file that says nothing, which is thus the same as no file.
type essence struct {
	text       string
	unreadable bool
}

func (s *Sources) essences() map[raw]essence {
	all := map[raw]essence{}
	for _, f := range s.files {
		all[f.Path] = essence{f.essentialText(), f.Fault != "" && !f.Absent}
	}
	return all
}

func (f *file) essentialText() string {
	switch {
	case f.isFolder():
		return ""
	case f.Source == model.Interfaces:
		return interfaces.Essence(string(f.Text))
	}
	// Even an empty file counts, since it hides another of its name. So does the mode of a keyfile.
	var b strings.Builder
	fmt.Fprintln(&b, f.Modified, f.Source == model.Keyfiles && f.Access.Mode&0o077 == 0 && f.Access.Owner == 0)
	for rest := string(f.Text); rest != ""; {
		var line string
		line, rest = input.CutLine(rest)
		if line = strings.TrimLeft(line, " \t"); line != "" && line != "#" && (line != ";" || f.Source == model.Keyfiles) {
			b.WriteString(line + "\n")
		}
	}
	return b.String()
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
