package interfaces

import (
	"strings"

	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/slices"
	"github.com/netup/netup/internal/core/value"
)

// The families and the methods that netup applies.
const (
	inet  = "inet"
	inet6 = "inet6"

	static   = "static"
	dhcp     = "dhcp"
	auto     = "auto"
	manual   = "manual"
	loopback = "loopback"
)

// tunnelMethods are static, and also make the link. Only the first is for both families.
var tunnelMethods = []string{"tunnel", "v4tunnel", "6to4"}

// stanza is an iface, template or defaults stanza.
type stanza struct {
	name string
	pos  model.Pos
	// rank is its place among all stanzas, in reading order.
	rank int
	// family and method are empty where the options decide.
	family, method string
	options        model.Options
	// parents are the stanzas that it inherits from: the Value is the name.
	parents []model.Option
	// defaults are the defaults stanzas that came before it.
	defaults []*stanza
	// template is set where the keyword says so, and inherited where another stanza inherits from this name.
	template, inherited bool
	// refused names the family, method or type of stanza that netup does not do.
	refused string
	// garbled is set when the iface line has a family or method that could not be made out.
	garbled bool
	// derived is set for one that a shorthand stands for. It has no hooks.
	derived  bool
	progress progress
}

func (s *stanza) add(o model.Option) {
	if o.Name != "inherit" && o.Name != "inherits" && o.Name != "use" {
		s.options = append(s.options, o)
		return
	}
	for word := range strings.FieldsSeq(o.Value) {
		one := model.Option{Name: o.Name, Value: word, Pos: o.Pos}
		if o.Name == "use" {
			s.options = append(s.options, one)
		} else {
			s.parents = append(s.parents, one)
		}
	}
}

func (s *stanza) uses(executor string) bool {
	return slices.ContainsFunc(s.options, func(o model.Option) bool { return o.Name == "use" && o.Value == executor })
}

func (f *file) beginDefaults(l line) {
	if l.value != "" {
		f.errorf(&l.pos, "defaults", "defaults takes no value, but has %s", value.Quote(l.value))
	}
	s := &stanza{name: "defaults", pos: l.pos}
	f.defaults = append(f.defaults, s)
	f.inStanza, f.open, f.head = true, []*stanza{s}, s.name
}

// iface reads "iface NAME [FAMILY [METHOD]] [inherits T] [no-defaults]" and its relatives.
func (f *file) iface(l line) {
	f.inStanza = true
	name, rest := cutWord(l.value)
	if name == "" {
		f.errorf(&l.pos, "", "%s names no link; write iface NAME inet METHOD", l.keyword)
		return
	}
	if base := baseOf(name); base == "" || base == model.EveryNICName || isPattern(name) {
		f.errorf(&l.pos, "", `%s is not a link name; to serve many NICs from one stanza, write "auto /eth*=STANZA"`, value.Quote(name))
		return
	}
	if isMako(name) {
		f.refuseMako(model.Warning, l.pos, name)
		return
	}
	f.head = baseOf(name)
	head := stanza{name: name, pos: l.pos, template: l.keyword == "template"}
	if !head.template {
		head.defaults = f.defaults
	}
	f.readType(&head, f.readInheritance(&head, strings.Fields(rest)))
	if l.keyword == "vlan" {
		head.refused = `ifupdown2's "vlan" stanzas`
	}
	names := f.expand(name, l.pos, "")
	if len(names) > 1 {
		f.serves[baseOf(name)] = mapBase(names)
	}
	if len(names) > 1 && !f.afford(l.pos, len(names)*len(head.parents)*itemCost) {
		return
	}
	for _, name := range names {
		if f.stanzas[name] == nil && len(f.stanzas) >= maxLinks {
			f.tooManyLinks(l.pos)
			return
		}
		s := head
		s.name, s.rank, s.parents = name, len(f.written), slices.Clip(head.parents)
		f.written = append(f.written, &s)
		f.stanzas[name] = append(f.stanzas[name], &s)
		f.open = append(f.open, &s)
	}
}

// readInheritance takes its words out of an iface line, and returns the others.
func (f *file) readInheritance(s *stanza, words []string) (rest []string) {
	for i := 0; i < len(words); i++ {
		switch {
		case words[i] == "no-defaults":
			s.defaults = nil
		case words[i] != "inherits":
			rest = append(rest, words[i])
		case i+1 == len(words):
			f.errorf(&s.pos, baseOf(s.name), `"inherits" needs the name of a stanza after it`)
		default:
			i++
			s.parents = append(s.parents, model.Option{Name: "inherits", Value: words[i], Pos: s.pos})
		}
	}
	return rest
}

func methodsOf(family string) []string {
	if family == inet6 {
		return append([]string{static, dhcp, auto, manual, loopback}, tunnelMethods...)
	}
	return []string{static, dhcp, manual, loopback, tunnelMethods[0]}
}

func (f *file) readType(s *stanza, words []string) {
	if len(words) == 0 {
		return
	}
	if slices.Contains(methodsOf(inet), words[0]) {
		f.errorf(&s.pos, baseOf(s.name), `%q is a method, not a family; did you mean "inet %[1]s"? It is read as that`, words[0])
		words = append([]string{inet}, words...)
	}
	if s.refused = refusedType(words); s.refused != "" {
		return
	}
	s.family = f.choose(s, "family", words[0], []string{inet, inet6})
	if len(words) > 1 {
		s.method = f.choose(s, "method", words[1], methodsOf(s.family))
	}
	if len(words) > 2 {
		f.errorf(&s.pos, baseOf(s.name), "%s follows the method; put an option on a line of its own, and a # before a comment%s",
			value.Quote(words[2]), value.Hint(words[2], "inherits", "no-defaults"))
	}
}

// choose reads a near miss as what was meant, since this line decides whether the machine can be reached.
func (f *file) choose(s *stanza, what, word string, choices []string) string {
	if slices.Contains(choices, word) {
		return word
	}
	near := value.Nearest(word, choices...)
	if near == "" {
		s.garbled = true
		f.errorf(&s.pos, baseOf(s.name), "unknown %s %s; write one of %s", what, value.Quote(word), strings.Join(choices, ", "))
	} else {
		f.errorf(&s.pos, baseOf(s.name), "unknown %s %s; did you mean %q? It is read as that", what, value.Quote(word), near)
	}
	return near
}

func mapBase(names []string) []string {
	bases := make([]string, len(names))
	for i, name := range names {
		bases[i] = baseOf(name)
	}
	return bases
}

// baseOf returns the link that an alias such as eth0:1 belongs to. Any other name is its own base.
func baseOf(name string) string {
	base, _, _ := strings.Cut(name, ":")
	return base
}
