package networkd

import (
	"math"
	"strings"

	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/value"
)

// view is a unit as one link reads it. The reader asks for each key that it knows, whether
// or not the answer matters to this link, and finish reports the rest.
type view struct {
	*reader
	unit *unit
	link *model.Link
}

// section is the entries of some groups, of which the later ones win.
type section struct {
	*view
	pos     model.Pos
	entries []*entry
	// failed is set once it has had an error.
	failed bool
}

// merged joins all groups with one of the names. Those of a later name win.
func (v *view) merged(names ...string) *section {
	s := &section{view: v}
	for _, name := range names {
		for _, g := range v.unit.groups {
			if g.name == name {
				g.asked, s.pos, s.entries = true, g.pos, append(s.entries, g.entries...)
			}
		}
	}
	return s
}

// each returns the groups of a section that describes one object, such as a route.
func (v *view) each(name string) (all []*section) {
	for _, g := range v.unit.groups {
		if g.name == name {
			g.asked, all = true, append(all, &section{view: v, pos: g.pos, entries: g.entries})
		}
	}
	return all
}

// overGlobal returns the section with what networkd.conf has under those names beneath it.
func (s *section) overGlobal(names ...string) *section {
	both := (&view{s.reader, s.global, s.link}).merged(names...)
	both.entries = append(both.entries, s.entries...)
	return both
}

func (v *view) errorf(pos *model.Pos, format string, args ...any) {
	v.report(model.Error, pos, v.link.Name, format, args...)
}

func (v *view) warnf(pos *model.Pos, format string, args ...any) {
	v.report(model.Warning, pos, v.link.Name, format, args...)
}

// fail reports a bad value, and names the two slips that come from other formats.
func (s *section) fail(o *model.Option, err error) {
	hint := ""
	switch {
	case strings.ContainsAny(o.Value, "#;"):
		hint = "; a comment needs a line of its own"
	case strings.ContainsAny(o.Value, `"'`):
		hint = "; leave out the quotes"
	}
	s.failed = true
	s.errorf(&o.Pos, "%s: %v%s", o.Name, err, hint)
}

// written returns a line as a message quotes it.
func written(o *model.Option) string { return value.Quote(o.Name + "=" + o.Value) }

// lines returns those of a key that follow its last empty one. Blanks separate the spellings of the key.
func (s *section) lines(key string) (found []model.Option) {
	for _, e := range s.entries {
		if !hasWord(key, e.Name) {
			continue
		}
		if e.asked, found = true, append(found, e.Option); e.Value == "" {
			found = nil
		}
	}
	return found
}

// words returns the items of a list, which grows with each line.
func (s *section) words(key string) (found []model.Option) {
	for _, o := range s.lines(key) {
		for _, o.Value = range strings.Fields(o.Value) {
			found = append(found, o)
			if o.Value[0] == '#' || o.Value[0] == ';' {
				break // One error is enough for a comment.
			}
		}
	}
	return found
}

// last returns the line that counts for a single value, or the zero Option.
func (s *section) last(key string) model.Option {
	if all := s.lines(key); all != nil {
		return all[len(all)-1]
	}
	return model.Option{}
}

// parse returns the last line that read takes, or the zero Option. A bad line costs only itself.
func (s *section) parse(key string, read func(string) error) model.Option {
	all := s.lines(key)
	for i := len(all) - 1; i >= 0; i-- {
		err := read(all[i].Value)
		if err == nil {
			return all[i]
		}
		s.fail(&all[i], err)
	}
	return model.Option{}
}

func (s *section) flag(key string, fallback bool) bool {
	s.parse(key, func(text string) error {
		on, err := parseBool(text)
		if err == nil {
			fallback = on
		}
		return err
	})
	return fallback
}

// number returns nil if the key is not there.
func (s *section) number(key string) (n *uint32) {
	s.parse(key, func(text string) error {
		parsed, err := parseNumber(text, math.MaxUint32)
		if err == nil {
			n = &parsed
		}
		return err
	})
	return n
}

// choice returns one of the words, or "" if the key is not there. If "yes" is among them, any boolean is "yes" or "no".
func (s *section) choice(key, words string) (word string) {
	s.parse(key, func(text string) error {
		if on, err := parseBool(text); err == nil && hasWord(words, "yes") {
			text = yesNo(on)
		}
		choices := strings.Fields(words)
		i, err := value.Choice(text, choices...)
		if err == nil {
			word = choices[i]
		}
		return err
	})
	return word
}

// mtu returns zero if the key is not there.
func (s *section) mtu(key string) (mtu int) {
	s.parse(key, func(text string) (err error) { mtu, err = parseMTU(text); return err })
	return mtu
}

func (s *section) mac(key string) (mac model.MAC) {
	s.parse(key, func(text string) (err error) { mac, err = parseOwnMAC(text); return err })
	return mac
}

func hasWord(words, word string) bool {
	for len(words) >= len(word) && words != "" {
		var first string
		if first, words, _ = strings.Cut(words, " "); first == word {
			return true
		}
	}
	return false
}
