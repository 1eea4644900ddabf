package interfaces

import (
	"cmp"

	"github.com/netup/netup/internal/core/list"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/slices"
)

// draft is a link while it is being read.
type draft struct {
	*model.Link
	// parts are the link's own name and its aliases, as far as they have stanzas.
	parts map[string]*part
	// uses are the stanzas of all parts, in file order.
	uses []use

	// master is the link that this one names as its master. claimedAs is the kind that this link gets
	// because another names it so, as bond-master makes a bond.
	master    *draft
	claimedAs string
	// memberOf is the kind of the link that lists this one, and carries is set when any link stands on it.
	memberOf string
	carries  bool
	started  bool
	refused  map[string]bool
	// derived are the links that its shorthands stand for.
	derived []*draft
	// takenBy is the started link that lists this one as a member.
	takenBy *draft
	// lower is the set of links that this one stands on, once it is needed.
	lower map[string]bool
}

// part is a name that can be started: a link or one of its aliases.
type part struct {
	name      string
	start     model.Start
	class     string
	noScripts bool
}

// use is a stanza as it applies to one part.
type use struct {
	*stanza
	part *part
}

// keyOf returns the Name of the link that a name on an iface or auto line belongs to.
func keyOf(name string) string {
	if isPattern(name) {
		return name
	}
	return baseOf(name)
}

// declare makes a link for each stanza, except for templates and for stanzas that only serve other names.
func (r *reader) declare() {
	r.spellOutMarks()
	marked, serves := map[string]bool{}, map[string]bool{}
	for _, m := range r.marks {
		if m.logical != "" && m.logical != m.name {
			serves[m.logical] = true
			r.declareLogical(m)
		} else if m.class != "" {
			marked[m.name] = true
		}
	}
	for _, s := range r.written {
		if s == r.stanzas[s.name][0] && (marked[s.name] || !serves[s.name] && !s.inherited) {
			r.attach(baseOf(s.name), s.name, r.stanzas[s.name])
		}
	}
	r.refuseMappings()
}

// declareLogical applies the stanza after the "=" to the link or the pattern before it.
func (r *reader) declareLogical(m mark) {
	stanzas := r.stanzas[m.logical]
	if len(stanzas) == 0 {
		return
	}
	r.serve(m.logical, m.name)
	var match model.Match
	if isPattern(m.name) {
		var err error
		if match, err = parseMatch(m.name); err != nil {
			r.errorf(&m.pos, "", "%s: %v", m.keyword, err)
			return
		}
	}
	for _, s := range stanzas {
		if !r.affordOptions(m.pos, s.options) {
			return
		}
	}
	if d := r.attach(keyOf(m.name), m.name, stanzas); d != nil && isPattern(m.name) {
		d.Select, d.Match = model.ByPattern, match
	}
}

// attach gives a link the stanzas for one of its parts, unless that part has some.
func (r *reader) attach(key, name string, stanzas []*stanza) *draft {
	var d *draft
	var p *part
	for _, s := range stanzas {
		if s.template {
			continue
		}
		if p == nil {
			if d = r.draft(key, s.pos); d == nil || d.parts[name] != nil {
				return d
			}
			if d.parts == nil {
				d.parts = map[string]*part{}
			}
			p = &part{name: name}
			d.parts[name] = p
		}
		d.uses = append(d.uses, use{s, p})
	}
	return d
}

// draft returns the link of that name, which is new if need be. It is nil past the limit.
func (r *reader) draft(name string, pos model.Pos) *draft {
	if d := r.drafts[name]; d != nil {
		return d
	}
	if len(r.order) >= maxLinks {
		r.tooManyLinks(pos)
		return nil
	}
	d := &draft{Link: &model.Link{Name: name, Pos: pos}}
	r.drafts[name] = d
	r.order = append(r.order, d)
	return d
}

// imply returns a link that another one names. A stanza that looked like a template is that link's after all.
func (r *reader) imply(name string, pos model.Pos) *draft {
	if r.drafts[name] == nil {
		r.attach(name, name, r.stanzas[name])
	}
	return r.draft(name, pos)
}

func (r *reader) tooManyLinks(pos model.Pos) {
	if !r.full {
		r.errorf(&pos, "", "more than %d links are named; those from here on are left out", maxLinks)
	}
	r.full = true
}

// configure applies each link's stanzas, now that its place in the graph is known.
func (r *reader) configure() {
	r.applyMarks()
	r.spreadStart()
	r.findMasters()
	list.Sort(r.order, func(a, b *draft) int { return cmp.Compare(a.rank(), b.rank()) })
	r.config.Links = make([]*model.Link, len(r.order))
	for i, d := range r.order {
		r.configureLink(d)
		r.config.Links[i] = d.Link
	}
	r.listServers()
	r.numberRules()
}

// rank puts declared links in file order, and implied ones after them.
func (d *draft) rank() int {
	if len(d.uses) == 0 {
		return maxText
	}
	return d.uses[0].rank
}

// linkBefore returns the last link that is declared before the stanza of that rank, once the links are in order.
func (r *reader) linkBefore(rank int) string {
	i, _ := slices.BinarySearchFunc(r.order, rank, func(d *draft, rank int) int { return cmp.Compare(d.rank(), rank) })
	if i == 0 {
		return ""
	}
	return r.order[i-1].Name
}
