package interfaces

import (
	"cmp"

	"github.com/netup/netup/internal/core/list"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/slices"
	"github.com/netup/netup/internal/core/value"
)

// setup applies the stanzas of one link.
type setup struct {
	*reader
	link *draft
	// single has the value so far of each option that holds for the whole link.
	single []setting
	// implied are the sysctls that methods ask for. Options override them.
	implied []model.Sysctl
	ipv6MTU int
	// routes wait until all the link's addresses are known.
	routes []placedRoute
	// lost is set for a family when a fault has cost it an address or a whole stanza.
	lost [2]bool
	// variables is the set of IF_ variables that the link's commands name, once it is needed.
	variables map[string]bool
}

// section applies one stanza.
type section struct {
	*setup
	use
	hooks *model.Stanza
	// label is the alias that the addresses and gateways belong to. An idle alias waits for "netup up".
	label string
	idle  bool
	// own has the value so far of each option that holds for this stanza.
	own []setting
	addressing
	stateless bool
	ethtool   []ethtoolCall
	// leftover is set when the stanza's addresses are ignored, because the link has become a member.
	leftover bool
	// addressless is nil until it is needed, and then spares a long stanza a search for each option.
	addressless *bool
}

func (r *reader) configureLink(d *draft) {
	if err := value.LinkName(d.Name); err != nil && d.Select == model.ByName {
		r.report(severityFor(d.started), &d.Pos, d.Name, "%v", err)
		d.Broken = true
	}
	s := &setup{reader: r, link: d}
	for _, u := range d.uses {
		s.applyStanza(u)
	}
	s.settleMTU()
	s.settleSysctls()
	s.settleAddresses()
	slices.Sort(d.Ifupdown.IdleAliases)
	d.Ifupdown.IdleAliases = slices.Compact(d.Ifupdown.IdleAliases)
	d.DNS = model.DNS{Servers: list.Unique(d.DNS.Servers), Search: list.Unique(d.DNS.Search)}
	d.MadeByHook = madeByHook(d.Link)
	r.refusePartition(d)
	allRefused := len(d.uses) > 0 && len(d.Ifupdown.Stanzas) == 0 && !d.Ifupdown.Derived
	d.Broken = d.Name != model.Loopback && (d.Broken || allRefused || s.leftWithNothing())
}

// leftWithNothing reports whether faults took all that the link was for. A link that serves others is still built.
func (s *setup) leftWithNothing() bool {
	d := s.link
	serves := d.carries || len(d.Members) > 0 || len(d.MemberPatterns) > 0
	return s.lost != [2]bool{} && !d.Addressed() && !serves && !d.HasCommands()
}

func (s *setup) applyStanza(u use) {
	d := s.link
	sec := &section{setup: s, use: u}
	if u.part.name != d.Name {
		sec.label, sec.idle = u.part.name, u.part.start == model.OnRequest
	}
	if u.refused != "" {
		s.refuse(d, sec.started(), u.pos, u.part.name, u.refused)
		s.lost[sec.ipFamily()] = true
		return
	}
	sec.hooks = sec.newHooks()
	if sec.label != "" {
		sec.hooks.Follows = s.linkBefore(u.rank)
	}
	sec.checkLabel()
	sec.checkMember()
	for i := range u.options {
		sec.applyOption(&u.options[i])
	}
	sec.hooks.Commands = append(sec.hooks.Commands, sec.ethtoolCommands()...)
	if !sec.leftover {
		sec.applyAddresses()
		sec.addRoutes(sec.ownRoutes)
		sec.applyMethod()
	}
	s.lost[sec.ipFamily()] = s.lost[sec.ipFamily()] || u.garbled
	if !u.derived {
		d.Ifupdown.Stanzas = append(d.Ifupdown.Stanzas, sec.hooks)
	}
}

func (s *section) started() bool { return s.link.started && !s.idle }

func (s *section) ipFamily() model.Family {
	if s.family == inet6 {
		return model.IPv6
	}
	return model.IPv4
}

func (s *section) checkLabel() {
	if s.idle {
		s.link.Ifupdown.IdleAliases = append(s.link.Ifupdown.IdleAliases, s.label)
	}
	if len(s.label) <= value.MaxLinkName {
		return
	}
	s.warn(&s.pos, "%s is too long for an address label; the kernel takes %d bytes", value.Quote(s.label), value.MaxLinkName)
	if !s.idle {
		s.label = ""
	}
}

func (s *setup) warn(pos *model.Pos, format string, args ...any) {
	s.warnf(pos, s.link.Name, format, args...)
}

func (s *setup) fail(o *model.Option, err error) {
	s.errorf(&o.Pos, s.link.Name, "%s: %v", o.Name, err)
}

func (s *section) applyOption(o *model.Option) {
	if phase, ok := phaseOf(o.Name); ok {
		s.hooks.Commands = append(s.hooks.Commands, model.Command{Phase: phase, Text: o.Value, Pos: o.Pos})
		return
	}
	s.hooks.Options = append(s.hooks.Options, *o)
	if owners := s.grammar.reading(o.Name).owners; owners != nil {
		if what := s.grammar.refusedValue(o); what != "" {
			s.refuse(s.link, s.started(), o.Pos, o.Name+" "+o.Value, what)
			s.link.Broken = s.link.Broken || !s.idle
		}
		s.checkOwner(o, owners)
		return
	}
	if what := s.grammar.refusedOption(o); what != "" {
		s.refuse(s.link, s.started(), o.Pos, s.refusedText(o), what)
		s.link.Broken = s.link.Broken || !s.idle
		return
	}
	known, ok := lookUp(o.Name)
	if !ok {
		if !s.takeForEthtool(o) && !s.warnIfUnapplied(o) {
			s.unknownOption(o)
		}
		return
	}
	if s.leftover && slices.Contains(addressOptions, known.name) {
		return
	}
	if err := known.apply(s, o); err != nil {
		s.fail(o, err)
		return
	}
	s.noteRepeat(known, o)
}

// refusedText leaves out the value, which may be a key or a password, unless it names the feature.
func (s *section) refusedText(o *model.Option) string {
	if o.Name == "use" || o.Name == "link-type" {
		return o.Name + " " + o.Value
	}
	return o.Name
}

// checkOwner warns of a kind's option on a link that this kind will never look at.
func (s *section) checkOwner(o *model.Option, owners []string) {
	d := s.link
	heeded := slices.ContainsFunc(owners, func(kind string) bool {
		return kind == d.Kind || kind == d.memberOf || slices.Contains(s.openKinds, kind)
	})
	heeded = heeded || d.Name == model.Loopback && s.grammar.belongsOnLoopback(o.Name)
	if !heeded && !d.Broken && !s.grammar.namesMaster(o.Name) && !s.grammar.isShorthand(o.Name) {
		s.warn(&o.Pos, "%s has no effect, since %s is not a %s or a member of one", o.Name, value.Quote(d.Name), owners[0])
	}
}

// setting is the value that an option has so far.
type setting struct {
	key string
	model.Option
}

func (s *section) noteRepeat(known option, o *model.Option) {
	settings, key := &s.single, known.name
	switch known.scope {
	case addsUp, perAddress:
		return
	case perStanza:
		settings = &s.own
	case perFamily:
		key += s.ipFamily().String()
	case perLink:
	}
	i := slices.IndexFunc(*settings, func(set setting) bool { return set.key == key })
	if i < 0 {
		*settings = append(*settings, setting{key, *o})
		return
	}
	if before := (*settings)[i]; before.Value != o.Value {
		s.warn(&o.Pos, "%s %s replaces %s from %s", o.Name, value.Quote(o.Value), value.Quote(before.Value), before.Pos)
	}
	(*settings)[i].Option = *o
}

func (s *section) newHooks() *model.Stanza {
	hooks := &model.Stanza{
		Iface: s.part.name, Logical: s.name, Family: cmp.Or(s.family, inet), Method: s.method,
		Class: s.part.class, NoScripts: s.part.noScripts,
	}
	if s.link.Select == model.ByPattern {
		hooks.Iface = ""
	}
	if hooks.Method != "" {
		return hooks
	}
	_, addressed := s.options.Last("address")
	switch {
	case s.uses(dhcp):
		hooks.Method = dhcp
	case s.uses(loopback) || s.name == model.Loopback:
		hooks.Method = loopback
	case addressed:
		hooks.Method = static
	default:
		hooks.Method = manual
	}
	return hooks
}
