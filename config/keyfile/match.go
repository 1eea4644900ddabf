package keyfile

import (
	"cmp"
	"strings"

	"github.com/netup/netup/config/input"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/slices"
	"github.com/netup/netup/internal/core/value"
)

func is(trait model.Trait, text string) model.Condition {
	return model.Condition{Trait: trait, Patterns: []string{input.Literal(text)}}
}

// readMatch works out which NIC the profile takes, and the key of its link.
func (p *profile) readMatch() {
	match := p.group("match")
	for _, c := range p.conditions(match.items("kernel-command-line"), model.Condition{}) {
		p.idle = p.idle || c.Not == slices.ContainsFunc(c.Patterns, p.hasArgument)
	}
	names := p.conditions(match.words("interface-name"), model.Condition{Trait: model.LinkName})
	if p.name != "" {
		p.idle = p.idle || slices.ContainsFunc(names, func(c model.Condition) bool { return !c.Fits(p.name) })
		names = nil
	}
	if p.typ != ethernet {
		return
	}
	l, g := p.link, p.group(ethernet)
	l.Match.Conditions = slices.Concat(names,
		p.conditions(match.items("driver"), model.Condition{Trait: model.Driver}),
		p.conditions(match.items("path"), model.Condition{Trait: model.UdevProperty, Property: "ID_PATH"}))
	for _, o := range g.words("mac-address-denylist", "mac-address-blacklist") {
		c := is(model.PermanentMAC, p.matchMAC(o))
		c.Not = true
		l.Match.Conditions = append(l.Match.Conditions, c)
	}
	mac := p.matchMAC(g.text("mac-address"))
	if mac != "" {
		l.Match.Conditions = append(l.Match.Conditions, is(model.PermanentMAC, mac))
	}
	const multiple = 3
	p.chooseKey(names, mac, p.group("connection").number("multi-connect", 0, multiple, 0) == multiple)
}

// matchMAC keeps a profile with a bad address from taking any NIC, as it would under NetworkManager.
func (p *profile) matchMAC(o model.Option) string {
	if o.Value == "" {
		return ""
	}
	mac, err := parseMAC(o.Value)
	if p.failed(&o, err) {
		p.idle = true
	}
	return mac.String()
}

func (p *profile) chooseKey(names []model.Condition, mac string, multiple bool) {
	l := p.link
	var listed []string
	if i := slices.IndexFunc(names, func(c model.Condition) bool { return !c.Not }); i >= 0 {
		listed = names[i].Patterns
	}
	if len(listed) == 1 && isName(listed[0]) {
		p.name = listed[0]
	}
	pattern := cmp.Or(strings.Join(listed, "|"), model.EveryNICName)
	switch {
	case p.name != "":
		l.Name, l.Match.Conditions = p.name, append(l.Match.Conditions, is(model.LinkName, p.name))
		return
	case mac != "":
		l.Name, l.Select = mac, model.ByMAC
		return
	case !multiple:
		l.Select = model.FirstFit
	case pattern == model.EveryNICName:
		l.Select = model.EveryNIC
	default:
		l.Select, p.listed = model.ByPattern, listed
	}
	// udev's rules keep NetworkManager off some NICs, such as the SR-IOV twin of each one on Azure.
	l.Name, l.Match.Conditions = pattern, append(l.Match.Conditions,
		model.Condition{Trait: model.LinkType, Patterns: []string{"ether"}},
		model.Condition{Trait: model.UdevProperty, Property: "NM_UNMANAGED", Patterns: []string{"1", "true"}, Not: true})
	if pattern == model.EveryNICName {
		// With a name or a type among its conditions, a match would also take the links of containers.
		l.Match.Conditions = slices.DeleteFunc(l.Match.Conditions, func(c model.Condition) bool {
			return c.Trait == model.LinkType || c.Trait == model.LinkName && !c.Not && slices.Contains(c.Patterns, "*")
		})
		l.Match.Conditions = append(l.Match.Conditions, model.Condition{Trait: model.LinkType, Patterns: []string{"wlan", "wwan", "infiniband"}, Not: true})
	}
}

func isName(pattern string) bool {
	return pattern == input.Literal(pattern) && value.LinkName(pattern) == nil
}

// conditions reads a list of [match]. One plain or "|" item must fit, each "&" item must, and no "!" item may.
func (p *profile) conditions(items []model.Option, of model.Condition) (all []model.Condition) {
	either := of
	for _, o := range items {
		text, mandatory := strings.CutPrefix(o.Value, "&")
		text, optional := strings.CutPrefix(text, "|")
		text, not := strings.CutPrefix(text, "!")
		text = strings.TrimPrefix(text, `\`)
		switch c := of; {
		case optional && not && len(items) > 1:
			p.errorf(&o, `netup does not support %s, a negated alternative; write "!" alone, or a profile for each alternative`, value.Quote(o.Value))
			p.idle = true
		case mandatory || not:
			c.Patterns, c.Not = []string{text}, not
			all = append(all, c)
		default:
			either.Patterns = append(either.Patterns, text)
		}
	}
	if either.Patterns != nil {
		all = slices.Insert(all, 0, either)
	}
	return all
}

// hasArgument reports whether the kernel has that argument. A word without "=" stands for any value.
func (r *reader) hasArgument(word string) bool {
	return slices.ContainsFunc(r.host.Arguments, func(argument string) bool {
		return argument == word || !strings.Contains(word, "=") && strings.HasPrefix(argument, word+"=")
	})
}
