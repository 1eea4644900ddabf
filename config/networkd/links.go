package networkd

import (
	"path"
	"strconv"

	"github.com/netup/netup/config/input"
	"github.com/netup/netup/internal/core/list"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/slices"
	"github.com/netup/netup/internal/core/value"
)

// network is a .network file that can take a link.
type network struct {
	*unit
	*match
}

// assign gives each link the first file that fits it, and lists the links in the order of their files.
func (r *reader) assign(units []*unit) {
	// open are the files that a later one must be compared with whatever it names. named has the others, by each of their names or MACs.
	var open []*network
	named := map[string][]*network{}
	for _, u := range units {
		m := (&view{r, u, &model.Link{}}).readMatch()
		if m == nil {
			continue
		}
		n := &network{u, m}
		links := r.madeLinks(n)
		// A file for a kind of link that netup makes is meant for those, and not for another program's.
		own := n.virtual && links != nil
		for _, key := range n.keys() {
			if own && isPattern(key) || r.netdevs[key] != nil || key == model.Loopback || r.shadowed(n, key, open) || r.shadowed(n, key, named[key]) {
				continue
			}
			links = append(links, r.device(n, key))
		}
		if n.exact() {
			for _, key := range n.keys() {
				named[key] = append(named[key], n)
			}
		} else {
			open = append(open, n)
		}
		if links == nil && r.work <= maxWork && path.Dir(u.path) != vendorDir {
			r.report(model.Warning, &model.Pos{File: u.path, Line: 1}, "", "the file takes no link: a link takes only the first file that fits it, in the order of their names")
		}
		for _, l := range links {
			r.configure(n, l)
		}
	}
	for _, d := range r.made {
		if !d.listed {
			d.KeepDown, d.MayBeUp = !d.Broken, true
			r.add(d.Link)
		}
	}
}

// keys returns what the file's devices go by: their names, else their MACs, else "*".
func (m *match) keys() []string {
	switch {
	case m.byMAC():
		return list.Unique(slices.Clone(m.macs))
	case m.names != nil:
		return list.Unique(slices.Clone(m.names))
	case len(m.rest) == 1 && m.rest[0].Trait == model.LinkType && !m.rest[0].Not && allAmong(m.rest[0].Patterns, "loopback"):
		return []string{model.Loopback}
	}
	return []string{model.EveryNICName}
}

func (m *match) byMAC() bool { return m.macs != nil && (m.names == nil || m.hasPattern) }

// exact reports whether each of the keys stands for one link.
func (m *match) exact() bool { return !slices.ContainsFunc(m.keys(), isPattern) }

// madeLinks returns those of the netdevs that fit the file and no earlier one, and lo if the file names it.
func (r *reader) madeLinks(n *network) (links []*model.Link) {
	candidates := r.made
	if n.exact() && !n.hasPattern {
		candidates = nil
		for _, key := range n.keys() {
			if d := r.netdevs[key]; d != nil {
				candidates = append(candidates, d)
			}
		}
	}
	if !r.afford(n.unit, len(candidates)*n.size) {
		return nil
	}
	for _, d := range candidates {
		if !d.listed && n.takes(d) {
			d.listed, links = true, append(links, d.Link)
		}
	}
	if slices.Contains(n.keys(), model.Loopback) && r.keys[model.Loopback] == 0 {
		r.keys[model.Loopback]++
		links = append(links, &model.Link{Name: model.Loopback, Pos: n.pos(), Start: model.Auto})
	}
	return links
}

func (r *reader) shadowed(n *network, key string, earlier []*network) bool {
	name := key
	if n.byMAC() {
		name = model.EveryNICName
	}
	for _, e := range earlier {
		if !r.afford(n.unit, e.size*(1+len(n.rest))) || e.covers(n.match, name) {
			return true
		}
	}
	return !r.afford(n.unit, 1)
}

func (u *unit) pos() model.Pos {
	if u.groups == nil || u.groups[0].pos.File != u.path {
		return model.Pos{File: u.path}
	}
	return u.groups[0].pos
}

// device returns the link that stands for what a file takes under one of its keys.
func (r *reader) device(n *network, key string) *model.Link {
	l := &model.Link{Name: key, Pos: n.pos(), Start: model.Auto}
	names, macs := n.names, n.macs
	switch {
	case n.byMAC():
		l.Select, macs = model.ByMAC, []string{key}
	case key == model.EveryNICName && !n.virtual && !n.wireless():
		l.Select, names = model.EveryNIC, nil
	case isPattern(key):
		l.Select, names = model.ByPattern, []string{key}
	default:
		names = []string{key}
	}
	if names != nil {
		l.Match.Conditions = append(l.Match.Conditions, model.Condition{Trait: model.AnyName, Patterns: names})
	}
	if macs != nil {
		l.Match.Conditions = append(l.Match.Conditions, model.Condition{Trait: model.PermanentMAC, Patterns: macs})
	}
	l.Match.Conditions = append(l.Match.Conditions, n.rest...)
	return l
}

func (m *match) wireless() bool {
	for _, c := range m.rest {
		if c.Trait == model.LinkType && !c.Not && allAmong(c.Patterns, "wlan wwan") {
			return true
		}
	}
	return false
}

// configure lists a link, with all that its file says.
func (r *reader) configure(n *network, l *model.Link) {
	if !r.afford(n.unit, n.words) {
		if l.Broken = true; r.netdevs[l.Name] != nil {
			r.add(l) // Other links may stand on it.
		}
		return
	}
	v := &view{r, n.unit, l}
	made := r.netdevs[l.Name] != nil
	// systemd ships files for the links of containers and virtual machines, which are not netup's to serve.
	shipped := !made && n.virtual && l.Select != model.ByName && path.Dir(n.path) == vendorDir
	if !shipped && !v.merged("Link").flag("Unmanaged", false) {
		r.name(l)
		v.apply()
	} else if l.KeepDown, l.MayBeUp = made, made; !made {
		if l.Select = model.Unmanaged; l.Match.Conditions == nil {
			l.Match.Conditions = []model.Condition{{Trait: model.AnyName, Patterns: []string{"*"}}}
		}
	}
	if l.Select != model.Unmanaged || l.Name != model.Loopback {
		r.add(l)
	}
}

// name sets a device apart from an earlier one with the same key.
func (r *reader) name(l *model.Link) {
	if l.Match.Conditions == nil && l.Select == model.ByName {
		return
	}
	if r.keys[l.Name]++; r.keys[l.Name] > 1 {
		if l.Name += "#" + strconv.Itoa(r.keys[l.Name]); l.Select == model.ByName {
			l.Select = model.FirstFit
		}
	}
}

func (r *reader) add(l *model.Link) {
	if r.config.Links = append(r.config.Links, l); len(r.config.Links) == input.MaxLinks+1 {
		r.report(model.Error, &l.Pos, "", "there are more than %d links; no file is applied from %s on", input.MaxLinks, value.Quote(l.Name))
		r.work = maxWork + 1
	}
}

// dropUnattached takes out each netdev that needs a parent and has none, with all that stands on it alone.
func (r *reader) dropUnattached() {
	var queue []*netdev
	children := map[string][]*netdev{}
	for _, d := range r.made {
		if children[d.Parent] = append(children[d.Parent], d); d.needsParent && d.Parent == "" {
			queue = append(queue, d)
			r.report(model.Warning, &d.Pos, d.Name, "%s is not made: no link's .network file says %s=%[1]s", d.Name, d.dialect.attachKey)
		}
	}
	if queue == nil {
		return
	}
	for i := 0; i < len(queue); i++ {
		queue[i].dropped, queue = true, append(queue, children[queue[i].Name]...)
	}
	dropped := func(name string) bool { return r.netdevs[name] != nil && r.netdevs[name].dropped }
	r.config.Links = slices.DeleteFunc(r.config.Links, func(l *model.Link) bool {
		l.Members = slices.DeleteFunc(l.Members, dropped)
		return dropped(l.Name) && l.Select != model.Unmanaged
	})
}
