package interfaces

import (
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/slices"
	"github.com/netup/netup/internal/core/value"
)

// progress tells a stanza whose ancestors are being read, which is a loop if it is met again, from one that is whole.
type progress uint8

const (
	untouched progress = iota
	inheriting
	whole
)

// inheritAll gives each stanza the options of its ancestors, before its own.
func (r *reader) inheritAll() {
	for _, s := range r.written {
		r.inherit(s)
	}
}

func (r *reader) inherit(s *stanza) {
	if s.progress != untouched {
		return
	}
	s.progress = inheriting
	var handed model.Options
	if len(s.defaults) > 0 && r.afford(s.pos, len(s.defaults)*itemCost) {
		for _, d := range s.defaults {
			r.inherit(d)
			r.serve(d.name, s.name)
			handed = r.overlay(s, handed, d.options)
		}
	}
	for _, parent := range s.parents {
		for _, t := range r.ancestors(s, parent) {
			s.takeType(t)
			r.serve(t.name, s.name)
			handed = r.overlay(s, handed, t.options)
		}
	}
	if len(handed) > 0 {
		s.options = append(withoutOverridden(handed, s.options), s.options...)
	}
	s.progress = whole
}

// ancestors returns the stanzas of one parent that fit the heir's family, each with its own inheritance done.
func (r *reader) ancestors(heir *stanza, parent model.Option) []*stanza {
	all := r.stanzas[parent.Value]
	if len(all) == 0 {
		r.errorf(&parent.Pos, baseOf(heir.name), "%s %s: no stanza has that name%s", parent.Name, value.Quote(parent.Value), r.nameHint(parent.Value))
		heir.garbled = true
		return nil
	}
	if !r.afford(parent.Pos, len(all)*itemCost) {
		return nil
	}
	var usable []*stanza
	for _, t := range all {
		r.inherit(t)
		if t.progress == whole {
			t.inherited = t.inherited || t.name != heir.name
			usable = append(usable, t)
		}
	}
	if len(usable) == 0 {
		r.errorf(&parent.Pos, baseOf(heir.name), "%s %s: that makes a cycle, in which %s inherits from itself", parent.Name, value.Quote(parent.Value), value.Quote(heir.name))
		return nil
	}
	family := heir.family
	if !slices.ContainsFunc(usable, func(t *stanza) bool { return t.family == family }) || family == "" {
		family = usable[0].family
	}
	return slices.DeleteFunc(usable, func(t *stanza) bool { return t.family != family && t.family != "" })
}

func (s *stanza) takeType(t *stanza) {
	if s.family == "" {
		s.family = t.family
	}
	if s.method == "" && (t.method == "" || slices.Contains(methodsOf(s.family), t.method)) {
		s.method = t.method
		if s.refused == "" {
			s.refused = t.refused
		}
	}
}

// overlay puts a nearer ancestor's options on top of those handed down so far.
func (r *reader) overlay(heir *stanza, handed, nearer model.Options) model.Options {
	if !r.afford(heir.pos, len(handed)) || !r.affordOptions(heir.pos, nearer) {
		return handed
	}
	return append(withoutOverridden(handed, nearer), nearer...)
}

// withoutOverridden drops the single values that own sets again. The kinds decide this for their own options.
func withoutOverridden(handed, own model.Options) model.Options {
	overridden := map[string]bool{}
	for _, o := range own {
		if known, ok := lookUp(o.Name); ok && known.scope != addsUp {
			overridden[known.name] = true
		}
	}
	return slices.DeleteFunc(handed, func(o model.Option) bool {
		known, _ := lookUp(o.Name)
		return overridden[known.name]
	})
}

// nameHint suggests a stanza's name.
func (r *reader) nameHint(name string) string { return value.Hint(name, r.nearestStanza(name)) }

// nearestStanza prefers one that nothing starts. Large files get none, which would cost a pass over them for each fault.
func (r *reader) nearestStanza(name string) string {
	const mostStanzas = 200
	if len(r.written) > mostStanzas || r.silenced(model.Warning) || r.silenced(model.Error) {
		return ""
	}
	var idle, started []string
	for _, s := range r.written {
		if d := r.drafts[baseOf(s.name)]; d != nil && d.marked(s.name) {
			started = append(started, s.name)
		} else {
			idle = append(idle, s.name)
		}
	}
	return value.Nearest(name, append(idle, started...)...)
}
