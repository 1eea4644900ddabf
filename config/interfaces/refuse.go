package interfaces

import (
	"fmt"
	"path"
	"strings"

	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/value"
)

const openVSwitch = "Open vSwitch"

// feature names what netup does not do, by the first part of an option's name or the word after "use".
func feature(name string) string {
	prefix, _, _ := strings.Cut(name, "-")
	switch prefix {
	case "ovs":
		return openVSwitch
	case "wpa", "wireless", "wifi":
		return "Wi-Fi"
	case "ppp", "provider":
		return "PPP"
	case "batman":
		return "B.A.T.M.A.N."
	case "clag", "clagd":
		return "multi-chassis bonds"
	case "xfrm":
		return "IPsec tunnels"
	case "vrrp":
		return "VRRP"
	}
	return ""
}

// refusedOption returns the feature that an option asks for and netup does not do, or "".
func (g *grammar) refusedOption(o *model.Option) string {
	for _, k := range g.kinds {
		if what, refused := k.Refused[o.Name]; refused {
			return what
		}
	}
	switch prefix, _, _ := strings.Cut(o.Name, "-"); {
	case g.isKind(prefix), o.Name == "use" && g.isKind(o.Value):
		return ""
	case o.Name == "use":
		return feature(o.Value)
	case o.Name == "link-type" && !g.isKind(o.Value):
		return "links of that type, unless a pre-up command makes them"
	}
	return feature(o.Name)
}

// refusedValue is refusedOption for an option that a kind reads.
func (g *grammar) refusedValue(o *model.Option) string {
	text := o.Name + " " + o.Value
	for i := range g.kinds {
		if what, refused := g.kinds[i].Refused[text]; refused {
			return what
		}
	}
	return ""
}

// refusedType is refusedOption for the family and the method of an iface line.
func refusedType(words []string) string {
	if words[0] == "can" || words[0] == "ipx" {
		return fmt.Sprintf("the %q family", words[0])
	}
	if len(words) > 1 {
		switch words[1] {
		case "ppp", "wvdial", "bootp", "ipv4ll":
			return fmt.Sprintf("the %q method", words[1])
		}
	}
	return ""
}

// isPartition reports whether a name is that of an InfiniBand partition, such as ib0.8001. Its number is not a VLAN id.
func isPartition(name string) bool {
	port, key, _ := strings.Cut(name, ".")
	return value.IsInfiniBand(port) && key != "" && strings.Trim(key, "0123456789abcdef") == ""
}

// refusePartition refuses an InfiniBand partition that its own commands do not make.
func (r *reader) refusePartition(d *draft) {
	if isPartition(d.Name) && d.Kind == "" && !d.MadeByHook {
		r.refuse(d, d.started, d.Pos, d.Name, "InfiniBand partitions, unless a pre-up command makes them")
		d.Broken = true
	}
}

// refuse reports a feature once for each link. It is an error only where something would have started it.
func (r *reader) refuse(d *draft, started bool, pos model.Pos, text, what string) {
	if d.refused[what] {
		return
	}
	if d.refused == nil {
		d.refused = map[string]bool{}
	}
	d.refused[what] = true
	leaveAlone(r.report(severityFor(started), &pos, d.Name, "%s: netup does not support %s; leave %s to another tool", value.Quote(text), what, value.Quote(d.Name)))
}

func leaveAlone(p *model.Problem) {
	if p != nil {
		p.LeftAlone = true
	}
}

func severityFor(started bool) model.Severity {
	if started {
		return model.Error
	}
	return model.Warning
}

// mapping is a pattern on a mapping line.
type mapping struct {
	pattern string
	pos     model.Pos
}

func (f *file) mapping(l line) {
	f.inStanza = true
	for word := range strings.FieldsSeq(l.value) {
		f.mappings = append(f.mappings, mapping{word, l.pos})
	}
	if l.value == "" {
		f.errorf(&l.pos, "", "mapping names no link")
	}
}

// refuseMappings breaks the started links whose stanza a script would choose.
func (r *reader) refuseMappings() {
	const advice = `netup does not support mapping stanzas, which run a script; choose the stanza with "auto LINK=STANZA"`
	for _, m := range r.mappings {
		if !r.afford(m.pos, len(r.marks)*len(m.pattern)) {
			return
		}
		used := false
		for _, mark := range r.marks {
			if ok, _ := path.Match(shellPattern(m.pattern), mark.name); !ok || mark.start() == model.OnRequest {
				continue
			}
			if d := r.draft(baseOf(mark.name), m.pos); d != nil {
				d.Broken, used = true, true
				leaveAlone(r.report(model.Error, &m.pos, d.Name, "mapping %s: %s", value.Quote(m.pattern), advice))
			}
		}
		if !used {
			r.warnf(&m.pos, "", "mapping %s: %s", value.Quote(m.pattern), advice)
		}
	}
}

// mako is how deep the reader is in ifupdown2's template language.
type mako struct {
	blocks int
	inCode bool
}

func isMako(name string) bool { return strings.Contains(name, "${") }

func (r *reader) refuseMako(severity model.Severity, pos model.Pos, text string) {
	r.report(severity, &pos, "", "%s: netup does not support Mako templates; write the stanzas out, or use a range such as swp[1-4]", value.Quote(text))
}

// skipsMako reports whether a line is part of a template block, which is refused as a whole at its first line.
func (f *file) skipsMako(l line) bool {
	inside := f.mako != mako{}
	if !inside && !strings.HasPrefix(l.keyword, "%") && !strings.HasPrefix(l.keyword, "<%") {
		return false
	}
	text := strings.TrimSpace(l.keyword + " " + l.value)
	if !inside {
		f.refuseMako(model.Error, l.pos, text)
	}
	control, isControl := strings.CutPrefix(text, "%")
	control, _ = cutWord(strings.TrimSpace(control))
	switch {
	case f.mako.inCode || strings.HasPrefix(text, "<%"):
		f.mako.inCode = !strings.HasSuffix(text, "%>") && !strings.HasSuffix(text, "/>") && !strings.HasPrefix(text, "</%")
	case isControl && (control == "for" || control == "if" || control == "while"):
		f.mako.blocks++
	case isControl && strings.HasPrefix(control, "end"):
		f.mako.blocks = max(f.mako.blocks-1, 0)
	case statementFor(l.keyword) != nil:
		f.skipStanza()
	}
	return true
}
