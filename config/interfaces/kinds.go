package interfaces

import (
	"cmp"

	"github.com/netup/netup/internal/core/kind"
	"github.com/netup/netup/internal/core/list"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/slices"
	"github.com/netup/netup/internal/core/value"
)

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
			r.expandShorthands(r.order[claimed])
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
	list.Sort(d.uses, func(a, b use) int { return cmp.Compare(a.rank, b.rank) })
	for o := range d.options {
		i := slices.IndexFunc(r.grammar.kinds, func(k knownKind) bool { return slices.Contains(k.MasterOptions, o.Name) })
		if i < 0 || o.Value == "none" {
			continue
		}
		if err := value.LinkName(o.Value); err != nil {
			r.errorf(&o.Pos, d.Name, "%s: %v", o.Name, err)
			d.Broken = d.Broken || r.grammar.kinds[i].Routes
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

// shape turns a link's options into settings, and asks the kinds, in order, which of them the link is.
func (r *reader) shape(d *draft) {
	all := r.scratch[:0]
	defer func() { r.scratch = all }()
	for o := range d.options {
		all = append(all, o)
		for _, key := range r.grammar.reading(o.Name).keys {
			d.Settings = append(d.Settings, key.Read(o)...)
		}
	}
	for _, u := range d.uses {
		if slices.Contains(tunnelMethods, u.method) {
			all = append(all, model.Option{Name: "use", Value: u.method, Pos: u.pos})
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
			if isPartition(d.Name) && value.IsInfiniBand(shape.Parent.Value) {
				return
			}
			d.Kind, d.Settings = k.Name, slices.Insert(d.Settings, 0, slices.Concat(r.defaultsOnLoopback(k), shape.Implied)...)
			d.addOptions(shape.Options)
			if filed, ok := k.Ifupdown.(kind.Filed); ok {
				r.readOwnFile(d, filed, shape.File, all)
			}
			r.standOn(d, shape.Parent)
			if peer, named := all.Last(k.PeerOption); named {
				r.pair(d, peer)
			}
			r.readMembers(d, k.MemberLists, all)
			return
		}
	}
}

// addOptions extends a copy of the link's first stanza, which other links may share.
func (d *draft) addOptions(options model.Options) {
	if len(options) > 0 {
		extended := *d.uses[0].stanza
		extended.options = append(slices.Clip(extended.options), options...)
		d.uses[0].stanza = &extended
	}
}

// defaultsOnLoopback returns the settings that the stanzas of lo give each link of a kind.
func (r *reader) defaultsOnLoopback(k knownKind) []model.Setting {
	settings, known := r.onLoopback[k.Name]
	if lo := r.drafts[model.Loopback]; !known && lo != nil {
		last := map[string]model.Option{}
		for o := range lo.options {
			last[o.Name] = o
		}
		for _, s := range k.Spellings {
			if o, given := last[s.Option]; given && slices.Contains(k.OnLoopback, s.Option) {
				settings = append(settings, s.Key.Read(o)...)
			}
		}
		r.onLoopback[k.Name] = settings
	}
	return settings
}

func (r *reader) standOn(d *draft, named model.Option) {
	parent, pos := named.Value, cmp.Or(named.Pos, d.Pos)
	if parent == "" {
		return
	}
	d.Broken = d.Broken || value.LinkName(d.Name) != nil
	if err := value.LinkName(parent); err != nil {
		if !d.Broken {
			r.errorf(&pos, d.Name, "the parent of %s: %v", d.Name, err)
		}
		d.Broken = true
	} else if lower := r.imply(parent, pos); lower == nil {
		d.Broken = true
	} else {
		d.Parent, lower.carries = parent, true
		d.place(parent, pos)
	}
}

func (r *reader) pair(d *draft, peer model.Option) {
	if err := value.LinkName(peer.Value); err != nil {
		r.errorf(&peer.Pos, d.Name, "%s: %v", peer.Name, err)
		d.Broken = true
		return
	}
	d.Peer = peer.Value
}

// place notes the line that makes the link stand on another.
func (d *draft) place(lower string, pos model.Pos) {
	if pos != d.Pos {
		d.Edges = append(d.Edges, model.Edge{Lower: lower, Pos: pos})
	}
}

func (r *reader) join(c claim) {
	routes := r.grammar.routes(c.kind)
	if !r.addMember(c) {
		// Outside its VRF, the link's networks would be open to all the others.
		c.member.Broken = c.member.Broken || routes
		return
	}
	if c.member.master == nil {
		c.member.master, c.member.Ifupdown.Master = c.master, c.master.Name
	}
	if !routes {
		c.member.memberOf, c.member.carries = c.kind, true
	}
}

func (r *reader) addMember(c claim) bool {
	switch {
	case c.member.Name == model.Loopback:
		r.errorf(&c.option.Pos, c.member.Name, "%s: %q cannot be a member of a %s", c.option.Name, c.member.Name, c.kind)
	case c.master.Kind != c.kind:
		r.errorOnAll(&c.option.Pos, []string{c.member.Name, c.master.Name}, "%s %s: that link, at %s, is not a %s", c.option.Name, value.Quote(c.master.Name), c.master.Pos, c.kind)
	case c.member.Select == model.ByName:
		c.master.Members = append(c.master.Members, c.member.Name)
		c.master.place(c.member.Name, c.option.Pos)
		return true
	default:
		r.errorf(&c.option.Pos, c.member.Name, "%s: the NICs of the pattern %s cannot name their master; list them in its stanza, with regex", c.option.Name, value.Quote(c.member.Name))
	}
	return false
}
