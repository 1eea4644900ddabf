package interfaces

import (
	"strings"

	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/slices"
	"github.com/netup/netup/internal/core/value"
)

// abbreviations are too far from their options to count as slips, but other tools use them, so they get typed.
var abbreviations = map[string]string{
	"addr": "address", "ip": "address", "ipaddr": "address", "ip-addr": "address", "ip-address": "address", "ipaddress": "address",
	"gw": "gateway", "gate": "gateway", "default-gw": "gateway", "default-gateway": "gateway", "gateway4": "gateway", "gateway6": "gateway",
	"mask": "netmask", "subnet-mask": "netmask",
}

// unknownOption tells a slip of the pen from an option that is meant for a script.
func (s *section) unknownOption(o *model.Option) {
	meant, searched := s.nearMisses[o.Name]
	if !searched && len(s.nearMisses) < 2*maxProblems {
		meant = value.NearMiss(o.Name, s.grammar.names()...)
		s.nearMisses[o.Name] = meant
	}
	if full := abbreviations[strings.ReplaceAll(strings.ToLower(o.Name), "_", "-")]; full != "" {
		meant = full
	}
	if meant == "" && s.lacksAddress() && !s.readByCommand(o.Name) {
		s.errorOnAll(&o.Pos, []string{s.link.Name}, "unknown option %s in a static stanza with no address; write \"address\", or make the stanza manual", value.Quote(o.Name))
		s.lost[s.ipFamily()] = true
		return
	}
	if meant == "" || s.readByCommand(o.Name) {
		s.warn(&o.Pos, "unknown option %s: netup only passes it to hooks%s", value.Quote(o.Name), s.hint(model.Warning, o.Name, s.grammar.names()))
		return
	}
	harmed := []string{s.link.Name}
	if startsLinks(meant) {
		harmed = namesIn(o.Value)
	}
	s.errorOnAll(&o.Pos, harmed, "unknown option %s; did you mean %q?", value.Quote(o.Name), meant)
	if meant == "address" {
		s.lost[familyOfText(o.Value)] = true
	}
}

// lacksAddress reports whether a static stanza has no address line, so that an unknown option may be meant as one.
func (s *section) lacksAddress() bool {
	if s.addressless == nil {
		s.addressless = new(s.method == static && !slices.ContainsFunc(s.options, func(o model.Option) bool {
			known, ok := lookUp(o.Name)
			return ok && known.name == "address"
		}))
	}
	return *s.addressless && !s.leftover && !s.lost[s.ipFamily()]
}

// readByCommand reports whether one of the link's commands names the option's variable.
func (s *setup) readByCommand(option string) bool {
	if s.variables == nil {
		s.variables = map[string]bool{}
		for o := range s.link.options {
			if _, isCommand := phaseOf(o.Name); isCommand {
				for word := range strings.FieldsFuncSeq(o.Value, func(r rune) bool { return !madeOf(string(r), "_") }) {
					if name, ok := strings.CutPrefix(word, "IF_"); ok {
						s.variables[name] = true
					}
				}
			}
		}
	}
	return s.variables[strings.ToUpper(strings.ReplaceAll(option, "-", "_"))]
}

func startsLinks(keyword string) bool {
	return slices.Contains([]string{auto, "allow-auto", "allow-hotplug"}, keyword)
}

// namesIn returns the links in the value of an auto line.
func namesIn(text string) (names []string) {
	for word := range strings.FieldsSeq(text) {
		name, _, _ := strings.Cut(word, "=")
		names = append(names, keyOf(name))
	}
	return names
}

// noStanza reports a name on an auto or allow- line that leads to no stanza. Either may be the one
// that is misspelt, so it harms both that link and a stanza of a like name that nothing starts.
func (r *reader) noStanza(m mark, name string) {
	harmed, near := []string{keyOf(m.name)}, r.nearestStanza(name)
	if d := r.drafts[baseOf(near)]; d != nil && !d.marked(near) {
		harmed = append(harmed, d.Name)
	}
	advice := value.Hint(name, near)
	// An image may allow more NICs than it has stanzas for, and a member needs none.
	implied := m.logical == "" && r.drafts[m.name] != nil
	if implied || m.start() == model.OnRequest || m.start() == model.Hotplug && len(harmed) == 1 {
		r.warnf(&m.pos, harmed[0], "%s: %s has no iface stanza%s", m.keyword, value.Quote(name), advice)
		return
	}
	if len(harmed) == 1 && m.logical == "" || advice == "" {
		advice = "; write one, or take the name off this line"
	}
	r.errorOnAll(&m.pos, harmed, "%s: %s has no iface stanza%s", m.keyword, value.Quote(name), advice)
}

// marked reports whether a line starts the link, or its alias of that name.
func (d *draft) marked(name string) bool {
	return d.parts[name] != nil && d.parts[name].start != model.OnRequest
}
