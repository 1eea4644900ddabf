package interfaces

import (
	"cmp"
	"path"
	"strings"

	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/slices"
	"github.com/netup/netup/internal/core/value"
)

// mark is one name on an auto, allow-CLASS, no-auto-down or no-scripts line.
type mark struct {
	keyword string
	// class is empty for the two no- keywords.
	class string
	// logical is the stanza after "=", if any.
	name, logical string
	pos           model.Pos
}

func (m mark) start() model.Start {
	switch m.class {
	case auto:
		return model.Auto
	case "hotplug":
		return model.Hotplug
	}
	return model.OnRequest
}

func (f *file) mark(l line) {
	m := mark{keyword: l.keyword, pos: l.pos}
	if !strings.HasPrefix(l.keyword, "no-") {
		m.class = strings.TrimPrefix(l.keyword, "allow-")
	}
	if m.start() == model.OnRequest {
		if hint := value.Hint(m.class, auto, "hotplug"); hint != "" {
			f.errorOnAll(&l.pos, namesIn(l.value), "the class %s starts nothing%s", value.Quote(m.class), hint)
		}
	}
	if l.value == "" {
		f.warnf(&l.pos, "", "%s names no link", value.Quote(l.keyword))
	}
	for word := range strings.FieldsSeq(l.value) {
		if isMako(word) {
			f.refuseMako(severityFor(m.start() != model.OnRequest), l.pos, word)
			return
		}
		word, m.logical, _ = strings.Cut(word, "=")
		if !isPattern(word) && (baseOf(word) == "" || strings.Contains(word, "*")) {
			f.warnf(&l.pos, "", "%s: %s is not a link name; a pattern begins with a slash, as in /eth*", l.keyword, value.Quote(word))
			continue
		}
		names := []string{word}
		if !isPattern(word) {
			names = f.expand(word, l.pos, "")
		}
		for _, m.name = range names {
			f.marks = append(f.marks, m)
		}
	}
}

// spellOutMarks replaces "all", and each pattern that names no stanza, by the stanzas that it covers.
func (r *reader) spellOutMarks() {
	marks := make([]mark, 0, len(r.marks))
	for _, m := range r.marks {
		switch {
		case m.logical != "":
			marks = append(marks, m)
		case m.name == "all" && r.stanzas["all"] == nil:
			marks = r.appendMatches(marks, m, "*")
		case isPattern(m.name):
			marks = r.appendPattern(marks, m)
		default:
			marks = append(marks, m)
		}
	}
	r.marks = marks
}

func (r *reader) appendPattern(marks []mark, m mark) []mark {
	match, err := parseMatch(m.name)
	if err != nil {
		r.errorf(&m.pos, "", "%s: %v", m.keyword, err)
		return marks
	}
	if match.MAC != "" || match.Nth != 0 {
		r.warnf(&m.pos, "", "%s %s starts nothing; name the stanza for it, as in mac/02:00:*=work", m.keyword, value.Quote(m.name))
		return marks
	}
	if m.class == auto {
		// A pattern takes only the NICs that are there, so none of them is waited for.
		m.class = "hotplug"
	}
	return r.appendMatches(marks, m, match.Name)
}

func (r *reader) appendMatches(marks []mark, m mark, pattern string) []mark {
	if !r.afford(m.pos, len(r.written)*itemCost) {
		return marks
	}
	for _, s := range r.written {
		if ok, _ := path.Match(pattern, s.name); ok && !s.template && (m.name == "all" || baseOf(s.name) == s.name) {
			named := m
			named.name = s.name
			marks = append(marks, named)
		}
	}
	return marks
}

// applyMarks runs once every link is known, since a mark may name one that is only implied.
func (r *reader) applyMarks() {
	var lost []mark
	for _, m := range r.marks {
		d := r.drafts[keyOf(m.name)]
		if m.class == "ovs" && d != nil {
			d.Broken = true
			r.refuse(d, true, m.pos, m.keyword+" "+m.name, openVSwitch)
		}
		var p *part
		if d != nil {
			p = d.parts[m.name]
		}
		if m.logical != "" && r.stanzas[m.logical] == nil || p == nil && m.logical == "" && m.name != model.Loopback && (d == nil || !d.Broken) {
			lost = append(lost, m)
		}
		if d != nil && (p != nil || m.name == d.Name) {
			d.apply(m, p)
		}
	}
	for _, m := range lost {
		r.noStanza(m, cmp.Or(m.logical, m.name))
	}
}

// apply marks a link. The part is nil for a link with no stanza.
func (d *draft) apply(m mark, p *part) {
	d.Start = max(d.Start, m.start())
	d.Ifupdown.NoAutoDown = d.Ifupdown.NoAutoDown || m.keyword == "no-auto-down"
	const mostClasses = 64
	if m.class != "" && len(d.Ifupdown.Classes) < mostClasses && !slices.Contains(d.Ifupdown.Classes, m.class) {
		d.Ifupdown.Classes = append(d.Ifupdown.Classes, m.class)
	}
	if p == nil {
		return
	}
	p.noScripts = p.noScripts || m.keyword == "no-scripts"
	if m.start() > p.start || p.class == "" {
		p.start, p.class = m.start(), m.class
	}
}

// spreadStart starts the masters that started members name, and then finds all that a started link stands on or requires.
func (r *reader) spreadStart() {
	for _, d := range r.order {
		for m := d; m.master != nil && m.master.Start == model.OnRequest && m.Start != model.OnRequest; m = m.master {
			m.master.Start = m.Start
		}
	}
	for _, d := range r.order {
		if d.Start != model.OnRequest || d.Name == model.Loopback {
			r.markStarted(d)
		}
	}
}

func (r *reader) markStarted(d *draft) {
	if d == nil || d.started {
		return
	}
	d.started = true
	r.markStarted(r.drafts[d.Parent])
	for _, name := range d.Members {
		r.markStarted(r.drafts[name])
	}
	r.startRequired(d)
	for _, other := range append(slices.Clip(d.derived), r.drafts[d.Peer]) {
		if other != nil {
			other.Start = max(other.Start, model.Needed)
			r.markStarted(other)
		}
	}
}
