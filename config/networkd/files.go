package networkd

import (
	"path"
	"strings"

	"github.com/netup/netup/config/input"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/slices"
	"github.com/netup/netup/internal/core/value"
)

// unit is a file with its drop-ins.
type unit struct {
	path   string
	groups []*group
	// faults are those of the syntax. They count only if the unit is used.
	faults []model.Problem
	words  int
}

// group is the lines under one [Section] line.
type group struct {
	name    string
	pos     model.Pos
	entries []*entry
	// asked is set once the reader has looked for a section of this name.
	asked bool
}

// entry is a Key=value line, or one word of it.
type entry struct {
	model.Option
	asked bool
}

// winners returns the paths that fit a pattern, in the order of their names. Of equal names the first folder's wins.
func (r *reader) winners(dirs []string, pattern string) []string {
	var names []string
	paths := map[string]string{}
	for _, dir := range dirs {
		for _, found := range r.files.Glob(path.Join(input.Literal(dir), pattern)) {
			if name := path.Base(found); paths[name] == "" && name[0] != '.' {
				names, paths[name] = append(names, name), found
			}
		}
	}
	slices.Sort(names)
	for i, name := range names {
		names[i] = paths[name]
	}
	return names
}

// readUnits leaves out those that an empty file or a link to /dev/null masks.
func (r *reader) readUnits(dirs []string, suffix string) (units []*unit) {
	// One listing finds the folders of drop-ins, since most files have none.
	hasDropIns := map[string]int{}
	for _, dir := range dirs {
		for _, found := range r.files.Glob(path.Join(input.Literal(dir), "*"+suffix+".d", "*.conf")) {
			hasDropIns[path.Base(path.Dir(found))]++
		}
	}
	for _, file := range r.winners(dirs, "*"+suffix) {
		u := &unit{path: file}
		if !r.readFile(u, file) {
			continue
		}
		if folder := path.Base(file) + ".d"; hasDropIns[folder] > 0 {
			r.readDropIns(u, dirs, folder)
		}
		units = append(units, u)
	}
	return units
}

func (r *reader) readDropIns(u *unit, dirs []string, folder string) {
	for _, file := range r.winners(dirs, input.Literal(folder)+"/*.conf") {
		r.readFile(u, file)
	}
}

// readGlobal reads networkd.conf, which lies above each of the Dirs.
func (r *reader) readGlobal() *unit {
	var above []string
	for _, dir := range Dirs {
		above = append(above, path.Dir(dir))
	}
	u := &unit{}
	for _, u.path = range r.winners(above, "networkd.conf") {
		r.readFile(u, u.path)
	}
	r.readDropIns(u, above, "networkd.conf.d")
	return u
}

// readFile adds a file's lines to the unit, and reports whether it has any text.
func (r *reader) readFile(u *unit, file string) bool {
	pos := model.Pos{File: file}
	if r.units++; r.units == input.MaxFiles+1 {
		r.report(model.Error, &pos, "", "there are more than %d files; none is read from here on", input.MaxFiles)
	}
	if r.units > input.MaxFiles || r.words > maxWords {
		return false
	}
	text, _, err := r.files.Read(file, input.MaxText-r.text)
	if r.text += len(text); err == nil {
		text, err = input.Decode(text)
	}
	if err != nil {
		r.report(model.Error, &pos, "", "cannot read the file: %v", err)
		return false
	}
	if access := r.files.Access(file); text != "" && access.Owner == 0 && access.Mode != 0 && access.Mode&0o044 == 0 {
		u.faults = append(u.faults, model.Problem{Severity: model.Warning, Pos: pos,
			Text: "only root may read this file, so networkd would skip it; netup reads it. Remove it if it is not meant to apply"})
	}
	r.split(u, file, text)
	return text != ""
}

// split sorts the lines of one file into groups.
func (r *reader) split(u *unit, file, text string) {
	var open *group
	fault := func(pos model.Pos, line, cause string) {
		if len(u.faults) < input.MaxProblems {
			u.faults = append(u.faults, model.Problem{Pos: pos, Text: value.Quote(line) + " " + cause})
		}
	}
	for number := 0; text != ""; {
		var line string
		pos := model.Pos{File: file}
		if line, pos.Line = nextLine(&text, &number); line == "" {
			continue
		}
		words := 1 + strings.Count(line, " ") + strings.Count(line, "\t")
		if u.words, r.words = u.words+words, r.words+words; r.words > maxWords {
			r.report(model.Error, &pos, "", "the files have more than %d words; nothing is read from here on", maxWords)
			return
		}
		key, val, isEntry := strings.Cut(line, "=")
		switch {
		case line[0] == '[':
			// The lines under a damaged header must not fall to the section above.
			open = &group{name: strings.TrimSuffix(line[1:], "]"), pos: pos}
			if strings.HasSuffix(line, "]") {
				u.groups = append(u.groups, open)
			} else {
				fault(pos, line, "is not a section header; write [Name] alone on its line. The lines under it are skipped")
			}
		case strings.Contains(line, "\x00"):
			fault(pos, key, "holds a NUL byte; save the file as plain UTF-8 text")
		case !isEntry || key == "":
			fault(pos, line, "is not Key=value; a comment begins with #")
		case open == nil:
			fault(pos, key, "is outside any section; put a line such as [Network] above it")
		default:
			open.entries = append(open.entries, &entry{Option: model.Option{Name: strings.TrimSpace(key), Value: strings.TrimSpace(val), Pos: pos}})
		}
	}
}

// nextLine takes a line and those that continue it off the text, and returns the number of the first.
func nextLine(text *string, number *int) (line string, first int) {
	var joined strings.Builder
	for continued := true; continued && *text != ""; {
		line, *text = input.CutLine(*text)
		*number++
		if line = strings.TrimSpace(line); strings.HasPrefix(line, "#") || strings.HasPrefix(line, ";") {
			continue
		}
		if first == 0 {
			first = *number
		}
		if continued = (len(line)-len(strings.TrimRight(line, `\`)))%2 == 1; continued {
			line = line[:len(line)-1] + " "
		}
		joined.WriteString(line)
	}
	return strings.TrimSpace(joined.String()), first
}
