package interfaces

import (
	"cmp"
	"slices"

	"github.com/netup/netup/internal/core/kind"
	"github.com/netup/netup/internal/core/list"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/value"
)

// grammar is what the kinds add to the file format.
type grammar struct {
	kinds []knownKind
	// owners maps an option to the names of the kinds that read it.
	owners map[string][]string
	// names are all keywords and options, for hints.
	names []string
}

type knownKind struct {
	kind.Kind
	kind.Grammar
}

func newGrammar(kinds []kind.Kind) grammar {
	g := grammar{owners: map[string][]string{}, names: slices.Concat(optionNames(), keywords)}
	for _, k := range kinds {
		known := knownKind{k, k.Grammar()}
		g.kinds = append(g.kinds, known)
		for _, name := range slices.Concat(known.Options, known.MemberLists, []string{known.MasterOption}) {
			if name != "" && !slices.Contains(g.owners[name], known.Name) {
				g.owners[name] = append(g.owners[name], known.Name)
				g.names = append(g.names, name)
			}
		}
	}
	return g
}

func (g grammar) listsMembers(option string) bool {
	return slices.ContainsFunc(g.kinds, func(k knownKind) bool { return slices.Contains(k.MemberLists, option) })
}

func (g grammar) namesMaster(option string) bool {
	return slices.ContainsFunc(g.kinds, func(k knownKind) bool { return k.MasterOption == option })
}

func (g grammar) isKind(name string) bool {
	return slices.ContainsFunc(g.kinds, func(k knownKind) bool { return k.Name == name })
}

// claim is a member's own word on who its master is.
type claim struct {
	member, master *draft
	kind           string
	option         model.Option
}

// connect finds each link's kind and what it stands on. The list of links grows meanwhile, by those that are implied.
func (r *reader) connect() {
	var claims []claim
	for claimed, shaped := 0, 0; shaped < len(r.order); shaped++ {
		for ; claimed < len(r.order); claimed++ {
			claims = r.appendClaims(claims, r.order[claimed])
		}
		r.shape(r.order[shaped])
	}
	for _, c := range claims {
		r.join(c)
	}
	for _, d := range r.order {
		d.Members = list.Unique(d.Members)
	}
}

func (r *reader) appendClaims(claims []claim, d *draft) []claim {
	slices.SortStableFunc(d.uses, func(a, b use) int { return cmp.Compare(a.rank, b.rank) })
	for o := range d.options {
		i := slices.IndexFunc(r.grammar.kinds, func(k knownKind) bool { return k.MasterOption == o.Name })
		if i < 0 || o.Value == "none" {
			continue
		}
		if err := value.LinkName(o.Value); err != nil {
			r.errorf(o.Pos, d.Name, "%s: %v", o.Name, err)
		} else if master := r.imply(o.Value, o.Pos); master != nil {
			master.claimedAs = r.grammar.kinds[i].Name
			claims = append(claims, claim{d, master, master.claimedAs, o})
		}
	}
	return claims
}

// options yields the options of all the link's stanzas.
func (d *draft) options(yield func(model.Option) bool) {
	for _, u := range d.uses {
		for _, o := range u.options {
			if !yield(o) {
				return
			}
		}
	}
}

// shape asks the kinds, in order, which of them a link is.
func (r *reader) shape(d *draft) {
	all := r.scratch[:0]
	defer func() { r.scratch = all }()
	for o := range d.options {
		all = append(all, o)
		if r.grammar.owners[o.Name] != nil {
			d.Options = append(d.Options, o)
		}
	}
	if d.claimedAs != "" {
		all = append(all, model.Option{Name: "use", Value: d.claimedAs})
	}
	if d.Name == model.Loopback || d.Select != model.ByName {
		return
	}
	for _, k := range r.grammar.kinds {
		if shape, ok := k.Recognise(d.Name, all); ok {
			d.Kind, d.Options = k.Name, append(slices.Clip(shape.Implied), d.Options...)
			r.standOn(d, shape.Parent)
			r.readMembers(d, k.MemberLists, all)
			return
		}
	}
}

func (r *reader) standOn(d *draft, parent string) {
	if parent == "" {
		return
	}
	pos := d.Pos
	if i := slices.IndexFunc(d.Options, func(o model.Option) bool { return o.Value == parent && o.Pos.Line > 0 }); i >= 0 {
		pos = d.Options[i].Pos
	}
	d.Broken = d.Broken || value.LinkName(d.Name) != nil
	if err := value.LinkName(parent); err != nil {
		if !d.Broken {
			r.errorf(pos, d.Name, "the parent of %s: %v", d.Name, err)
		}
		d.Broken = true
	} else if lower := r.imply(parent, pos); lower == nil {
		d.Broken = true
	} else {
		d.Parent, lower.carries = parent, true
	}
}

func (r *reader) join(c claim) {
	switch {
	case c.master.Kind != c.kind:
		r.errorf(c.option.Pos, c.member.Name, "%s %s: that link, at %s, is not a %s", c.option.Name, value.Quote(c.master.Name), c.master.Pos, c.kind)
		return
	case c.member.Select == model.ByName:
		c.master.Members = append(c.master.Members, c.member.Name)
	default:
		r.errorf(c.option.Pos, c.member.Name, "%s: the NICs of the pattern %s cannot name their master; list them in its stanza, with regex", c.option.Name, value.Quote(c.member.Name))
		return
	}
	c.member.memberOf, c.member.carries = c.kind, true
	if c.member.master == nil {
		c.member.master = c.master
	}
}
