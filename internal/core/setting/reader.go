package setting

import (
	"errors"
	"fmt"
	"strings"

	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/value"
)

// Reader takes up the settings that one kind owns, for one link, and gathers what is wrong with them.
type Reader struct {
	Kind     string
	Link     *model.Link
	Problems []model.Problem
}

// Errorf reports a bad setting.
func (r *Reader) Errorf(line *model.Option, format string, args ...any) {
	r.report(model.Error, line, fmt.Sprintf(format, args...))
}

// Warnf reports a setting that does not do what it says.
func (r *Reader) Warnf(line *model.Option, format string, args ...any) {
	r.report(model.Warning, line, fmt.Sprintf(format, args...))
}

func (r *Reader) report(severity model.Severity, line *model.Option, text string) {
	pos := line.Pos
	if pos == (model.Pos{}) {
		pos = r.Link.Pos
	}
	r.Problems = append(r.Problems, model.Problem{Severity: severity, Pos: pos, Link: r.Link.Name, Text: line.Name + ": " + text})
}

// Given returns those of a link's settings that are for the option.
func (r *Reader) Given(o *Option, link *model.Link) (given []*model.Setting) {
	for i := range link.Settings {
		if s := &link.Settings[i]; r.Is(s, o) {
			given = append(given, s)
		}
	}
	return given
}

// Is reports whether a setting is for the option.
func (r *Reader) Is(s *model.Setting, o *Option) bool { return s.Key == o.Keys[0] && s.Kind == r.Kind }

// Read puts the value that a link's settings give an option into values. A bad setting costs
// only itself. The result is false when the last one for the option was bad.
func (r *Reader) Read(values *Values, o *Option, link *model.Link) bool {
	if o.Type.list() {
		r.readList(values, o, link)
		return true
	}
	good := true
	for _, s := range r.Given(o, link) {
		good = r.Take(values, o, s)
	}
	return good
}

// Require is Read for an option without which the link cannot be made.
func (r *Reader) Require(values *Values, o *Option) bool {
	if r.Given(o, r.Link) == nil {
		r.Errorf(&model.Option{Name: o.Spellings[0]}, "%s has none, and cannot be made without; add it", value.Quote(r.Link.Name))
		return false
	}
	return r.Read(values, o, r.Link)
}

// Take puts one setting into values, or else reports its faults and returns false.
func (r *Reader) Take(values *Values, o *Option, s *model.Setting) bool {
	if r.reportFaults(o, s); len(s.Faults) > 0 {
		return false
	}
	wire := s.Value
	if o.Type.list() {
		wire = o.Must(s.Value).Wire
	}
	if before, repeated := values.Lookup(o); repeated && wire != before.Wire && r.inOneStanza(before.From, s.From) {
		r.Warnf(&s.From, "%s replaces the %s of %s", value.Quote(s.From.Value), value.Quote(before.From.Value), before.From.Pos)
	}
	values.Set(o, Value{Wire: wire, From: s.From})
	return true
}

func (r *Reader) reportFaults(o *Option, s *model.Setting) {
	for _, err := range s.Faults {
		if o.Tolerant && errors.As(err, new(value.RangeError)) {
			r.Warnf(&s.From, "%v, and is not applied", err)
		} else {
			r.Errorf(&s.From, "%v", err)
		}
	}
}

// readList adds up the words of all the settings. A bad word costs only itself.
func (r *Reader) readList(values *Values, o *Option, link *model.Link) {
	var words []string
	var last model.Option
	seen := map[string]bool{}
	for _, s := range r.Given(o, link) {
		r.reportFaults(o, s)
		for _, word := range value.Words(s.Value) {
			switch {
			case seen[word]:
			case len(words) == o.Type.MaxWords:
				r.Errorf(&s.From, "%s is one too many; the most is %d", value.Quote(word), o.Type.MaxWords)
			default:
				words, last, seen[word] = append(words, word), s.From, true
			}
		}
	}
	if words != nil {
		last.Value = strings.Join(words, " ")
		values.Set(o, Value{Wire: o.Must(last.Value).Wire, From: last})
	}
}

// inOneStanza tells a slip from an inherited or implied value, which is there to be replaced.
func (r *Reader) inOneStanza(first, second model.Option) bool {
	own := r.Link.Pos
	return first.Pos.File == own.File && own.Line < first.Pos.Line && first.Pos.Line < second.Pos.Line
}

// Drop removes a value that the kernel would refuse or ignore, and says why.
func (r *Reader) Drop(values *Values, o *Option, why string) {
	if v, ok := values.Lookup(o); ok {
		r.Warnf(&v.From, "%s has no effect %s", value.Quote(v.From.Value), why)
		values.Delete(o)
	}
}
