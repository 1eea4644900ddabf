package interfaces

import (
	"strings"

	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/value"
)

// keywords begin a stanza. They are listed for hints.
var keywords = []string{
	"auto", "allow-auto", "allow-hotplug", "iface", "interface", "template", "defaults", "mapping",
	"source", "source-directory", "rename", "no-auto-down", "no-scripts",
}

// file sorts the lines of one file into stanzas.
type file struct {
	*reader
	depth int
	// inStanza is set while options are allowed. They go to open, which is one stanza for each name of a range.
	inStanza bool
	open     []*stanza
	// head is the name on the line that opened them, which may hold a range.
	head string
	// stanzaWords counts the words since the last stanza began.
	stanzaWords int
	mako        mako
}

func (f *file) take(l line) {
	if strings.Contains(l.keyword, "\x00") || strings.Contains(l.value, "\x00") {
		if statementFor(l.keyword) != nil {
			f.skipStanza()
		}
		f.errorf(&l.pos, f.head, "%s: the line holds a NUL byte; save the file as plain UTF-8 text", value.Quote(l.keyword))
		return
	}
	if f.skipsMako(l) {
		return
	}
	if statement := statementFor(l.keyword); statement != nil {
		f.begin(l, statement)
		return
	}
	if !f.takesAsIface(l) {
		f.option(l)
	}
}

// affordWords charges for a line's words, each of which takes far more memory than its text.
func (f *file) affordWords(l line) bool {
	if statementFor(l.keyword) != nil {
		f.stanzaWords = 0
	}
	if f.stanzaWords > maxInStanza {
		return false
	}
	n := l.words()
	f.words, f.stanzaWords = f.words+n, f.stanzaWords+n
	switch {
	case f.words > maxWords:
		f.errorf(&l.pos, "", "the files have more than %d words; nothing is read from here on", maxWords)
	case f.stanzaWords > maxInStanza:
		if statementFor(l.keyword) != nil {
			f.skipStanza()
		}
		f.errorf(&l.pos, f.head, "the stanza has more than %d words; the rest of it is not read", maxInStanza)
	default:
		return true
	}
	return false
}

// skipStanza drops the options that follow, up to the next stanza.
func (f *file) skipStanza() { f.inStanza, f.open, f.head = true, nil, "" }

func statementFor(keyword string) func(*file, line) {
	switch keyword {
	case "iface", "interface", "template", "vlan":
		return (*file).iface
	case "defaults":
		return (*file).beginDefaults
	case "auto", "no-auto-down", "no-scripts":
		return (*file).mark
	case "source", "source-directory", "source-dir":
		return (*file).source
	case "rename":
		return (*file).rename
	case "mapping":
		return (*file).mapping
	}
	if strings.HasPrefix(keyword, "allow-") {
		return (*file).mark
	}
	return nil
}

func (f *file) begin(l line, statement func(*file, line)) {
	f.inStanza, f.open, f.head = false, nil, ""
	l.value = uncommented(l.value)
	statement(f, l)
}

// takesAsIface catches a damaged iface line. As an option, it would hand the addresses below it to the link above.
func (f *file) takesAsIface(l line) bool {
	first, rest := cutWord(l.value)
	second, _ := cutWord(rest)
	isFamily := func(word string) bool { return word == inet || word == inet6 }
	switch {
	case isFamily(second) && value.Nearest(l.keyword, "iface", "interface") != "":
		f.errorf(&l.pos, baseOf(first), `unknown keyword %s; did you mean "iface"? It is read as that`, value.Quote(l.keyword))
		f.begin(line{"iface", l.value, l.pos}, (*file).iface)
	case (isFamily(first) || isFamily(second)) && strings.Contains(l.keyword, "iface"):
		f.errorf(&l.pos, "", "unknown keyword %s; write iface NAME inet METHOD. This stanza is skipped", value.Quote(l.keyword))
		f.skipStanza()
	default:
		return false
	}
	return true
}

// takesFreeText reports whether an option's value is the whole rest of its line, with any # in it.
func takesFreeText(option string) bool {
	_, isCommand := phaseOf(option)
	return isCommand || option == "alias" || option == "description"
}

func (f *file) option(l line) {
	o := model.Option{Name: strings.ReplaceAll(l.keyword, "_", "-"), Value: l.value, Pos: l.pos}
	if !f.inStanza {
		var harmed []string
		if !f.silenced(model.Error) && startsLinks(value.NearMiss(l.keyword, keywords...)) {
			harmed = namesIn(uncommented(l.value))
		}
		f.errorOnAll(&l.pos, harmed, "%s is outside any stanza: options must follow their iface line%s",
			value.Quote(strings.TrimSpace(l.keyword+" "+l.value)), f.hint(model.Error, l.keyword, keywords))
		return
	}
	if len(f.open) == 0 {
		return
	}
	if !takesFreeText(o.Name) {
		o.Value = uncommented(o.Value)
	}
	if o.Value == "" {
		f.errorf(&l.pos, f.head, "%s has no value; give it one or remove the line", value.Quote(l.keyword))
		if !f.grammar.listsMembers(o.Name) {
			return
		}
		o.Value = "none" // The line still says what kind of link this is.
	}
	if len(f.open) > 1 && !f.afford(l.pos, len(f.open)*cost(o)) {
		return
	}
	for _, s := range f.open {
		s.add(o)
	}
}

// hint spares the search when the message would not be listed.
func (r *reader) hint(severity model.Severity, word string, candidates []string) string {
	if r.silenced(severity) {
		return ""
	}
	return value.Hint(word, candidates...)
}

func (f *file) rename(l line) {
	if l.value == "" {
		f.errorf(&l.pos, "", "rename has no value; write rename OLD=NEW")
	}
	for word := range strings.FieldsSeq(l.value) {
		old, name, found := strings.Cut(word, "=")
		if !found {
			f.errorf(&l.pos, "", "rename: %s is not OLD=NEW", value.Quote(word))
			continue
		}
		from, err := parseMatch(old)
		if err == nil {
			err = value.LinkName(name)
		}
		if err != nil {
			f.errorf(&l.pos, name, "rename: %v", err)
			continue
		}
		f.config.Renames = append(f.config.Renames, model.Rename{From: from, To: name, Pos: l.pos})
	}
}
