package setting

import (
	"fmt"
	"slices"
	"strings"

	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/value"
)

// Reader checks the options of one link, and gathers what is wrong with them.
type Reader struct {
	Link     *model.Link
	Problems []model.Problem
}

// Errorf reports a bad line.
func (r *Reader) Errorf(line model.Option, format string, args ...any) {
	r.report(model.Error, line, fmt.Sprintf(format, args...))
}

// Warnf reports a line that does not do what it says.
func (r *Reader) Warnf(line model.Option, format string, args ...any) {
	r.report(model.Warning, line, fmt.Sprintf(format, args...))
}

func (r *Reader) report(severity model.Severity, line model.Option, text string) {
	pos := line.Pos
	if pos == (model.Pos{}) {
		pos = r.Link.Pos
	}
	r.Problems = append(r.Problems, model.Problem{Severity: severity, Pos: pos, Link: r.Link.Name, Text: line.Name + ": " + text})
}

// Read puts the value that the lines give an option into values. A bad line costs only itself.
// The result is false when the last line for the option was bad.
func (r *Reader) Read(values Values, o *Option, lines model.Options) bool {
	if o.Type.list() {
		r.readList(values, o, lines)
		return true
	}
	good := true
	for _, line := range lines {
		if !slices.Contains(o.Names, line.Name) {
			continue
		}
		before, repeated := values[o]
		wire, err := o.Type.Parse(line.Value)
		if good = err == nil; !good {
			r.Errorf(line, "%v", err)
			continue
		}
		if repeated && wire != before.Wire && r.inOneStanza(before.From, line) {
			r.Warnf(line, "%s replaces the %s of %s", value.Quote(line.Value), value.Quote(before.From.Value), before.From.Pos)
		}
		values[o] = Value{Wire: wire, From: line}
	}
	return good
}

// readList adds up the words of all the lines. A bad word costs only itself.
func (r *Reader) readList(values Values, o *Option, lines model.Options) {
	var words []string
	var last model.Option
	seen := map[string]bool{}
	for _, line := range lines {
		if !slices.Contains(o.Names, line.Name) {
			continue
		}
		for _, word := range Words(line.Value) {
			switch _, err := o.Type.Parse(word); {
			case err != nil:
				r.Errorf(line, "%v", err)
			case seen[word]:
			case len(words) == o.Type.MaxWords:
				r.Errorf(line, "%s is one too many; the most is %d", value.Quote(word), o.Type.MaxWords)
			default:
				words, last, seen[word] = append(words, word), line, true
			}
		}
	}
	if words != nil {
		last.Value = strings.Join(words, " ")
		values[o] = Value{Wire: o.Must(last.Value).Wire, From: last}
	}
}

// inOneStanza tells a slip from an inherited or implied value, which is there to be replaced.
func (r *Reader) inOneStanza(first, second model.Option) bool {
	own := r.Link.Pos
	return first.Pos.File == own.File && own.Line < first.Pos.Line && first.Pos.Line < second.Pos.Line
}

// Drop removes a value that the kernel would refuse or ignore, and says why.
func (r *Reader) Drop(values Values, o *Option, why string) {
	if v, ok := values[o]; ok {
		r.Warnf(v.From, "%s has no effect %s", value.Quote(v.From.Value), why)
		delete(values, o)
	}
}

// PerPort holds the options of a link's members by name. The empty name stands for all members.
type PerPort map[string]Values

// Of returns the values for the member that goes by these names.
func (p PerPort) Of(name string, altNames []string) Values {
	merged := Values{}
	for _, key := range append([]string{"", name}, altNames...) {
		for o, v := range p[key] {
			merged[o] = v
		}
	}
	return merged
}

// ReadPerPort reads options that a master gives its members, and then those in the members' own stanzas, which win.
func (r *Reader) ReadPerPort(options []*Option, members []*model.Link) PerPort {
	ports := PerPort{}
	known := map[string]bool{"": true}
	for _, m := range members {
		known[m.Name] = true
	}
	read := func(owner string, lines model.Options) {
		for _, line := range lines {
			i := slices.IndexFunc(options, func(o *Option) bool { return slices.Contains(o.Names, line.Name) })
			if i < 0 {
				continue
			}
			for _, a := range assignments(owner, line.Value) {
				if !known[a.port] && len(r.Link.MemberPatterns) == 0 {
					r.Warnf(line, "%s is not a member of %s", value.Quote(a.port), r.Link.Name)
					continue
				}
				if ports[a.port] == nil {
					ports[a.port] = Values{}
				}
				r.Read(ports[a.port], options[i], model.Options{{Name: line.Name, Value: a.text, Pos: line.Pos}})
			}
		}
	}
	read("", r.Link.Options)
	for _, m := range members {
		read(m.Name, m.Options)
	}
	return ports
}

type assignment struct{ port, text string }

// assignments splits a run of "PORT=N", "PORT:N" and "PORT N". A value with no port is the owner's.
func assignments(owner, s string) []assignment {
	var all []assignment
	for words := Words(s); len(words) > 0; words = words[1:] {
		switch at := strings.IndexAny(words[0], "=:"); {
		case at >= 0:
			all = append(all, assignment{words[0][:at], words[0][at+1:]})
		case len(words) > 1:
			all = append(all, assignment{words[0], words[1]})
			words = words[1:]
		default:
			all = append(all, assignment{owner, words[0]})
		}
	}
	return all
}
