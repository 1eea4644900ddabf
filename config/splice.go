package config

import (
	"github.com/netup/netup/internal/core/list"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/slices"
)

// splice puts the links and aliases of a loan into c, as from has them. It takes over from's links.
func splice(c, from *model.Config, l loan) {
	taken, before, theirs := map[string]bool{}, byName(c), byName(from)
	for _, name := range l.Names {
		if base := model.BaseOf(name); base == name || theirs[name] != nil {
			taken[name] = true
		} else if ours := before[base]; ours != nil && theirs[base] != nil {
			spliceAlias(ours, theirs[base], name)
		}
	}
	for _, link := range slices.Concat(c.Links, from.Links) {
		if link.Ifupdown.Derived && taken[link.Parent] {
			taken[link.Name] = true
		}
	}
	spliceLinks(c, from, taken)
	for _, link := range c.Links {
		if taken[link.Name] {
			link.LastWorking = l.LastWorking
			// A link that is not taken does not get another master.
			link.Members = slices.DeleteFunc(link.Members, func(name string) bool {
				return !taken[name] && (before[link.Name] == nil || !slices.Contains(before[link.Name].Members, name))
			})
		} else {
			spliceMembers(link, theirs[link.Name], taken)
		}
	}
	dropLoose(c)

	c.Renames = mix(c.Renames, from.Renames, func(r model.Rename) bool { return taken[r.To] })
	c.FileServers = list.Add(c.FileServers, from.FileServers...)
	if !l.LastWorking { // otherwise the errors stay, since they say what to mend
		c.Problems = mix(c.Problems, from.Problems, func(p model.Problem) bool { return taken[p.Link] })
	}
}

// mix returns ours without the items that are chosen, and then those of theirs that are.
func mix[T any](ours, theirs []T, chosen func(T) bool) []T {
	ours = slices.DeleteFunc(ours, chosen)
	for _, item := range theirs {
		if chosen(item) {
			ours = append(ours, item)
		}
	}
	return ours
}

// spliceLinks keeps each link's place, on which the ranks of routes depend. A new one follows the link that it follows in from.
func spliceLinks(c, from *model.Config, taken map[string]bool) {
	theirs, ours := byName(from), byName(c)
	c.Links = slices.DeleteFunc(c.Links, func(l *model.Link) bool { return taken[l.Name] && theirs[l.Name] == nil })
	needed := map[string]bool{}
	var need func(name string)
	need = func(name string) {
		if l := theirs[name]; l != nil && !needed[name] && (taken[name] || ours[name] == nil) {
			needed[name] = true
			for _, lower := range l.Lower() {
				need(lower)
			}
		}
	}
	for name := range taken {
		need(name)
	}
	previous := ""
	place := func(name string) int {
		return slices.IndexFunc(c.Links, func(l *model.Link) bool { return l.Name == name })
	}
	for _, l := range from.Links {
		switch {
		case needed[l.Name] && ours[l.Name] != nil:
			c.Links[place(l.Name)] = l
		case needed[l.Name]:
			c.Links, taken[l.Name] = slices.Insert(c.Links, place(previous)+1, l), true
		case ours[l.Name] == nil:
			continue
		}
		previous = l.Name
	}
}

// spliceMembers lets the taken links leave or join a master that is not taken. Theirs may be nil.
func spliceMembers(master, theirs *model.Link, taken map[string]bool) {
	var wanted []string
	if theirs != nil && theirs.Kind == master.Kind {
		wanted = theirs.Members
	}
	master.Members = slices.DeleteFunc(master.Members, func(name string) bool { return taken[name] && !slices.Contains(wanted, name) })
	for _, name := range wanted {
		if taken[name] {
			master.Members = list.Add(master.Members, name)
		}
	}
}

func spliceAlias(ours, theirs *model.Link, alias string) {
	ours.Addresses = mix(ours.Addresses, theirs.Addresses, func(a model.Address) bool { return a.Label == alias })
	labelled := func(r model.Route) bool { return r.Label == alias }
	ours.Gateways, ours.Routes = mix(ours.Gateways, theirs.Gateways, labelled), mix(ours.Routes, theirs.Routes, labelled)
	ours.Rules = mix(ours.Rules, theirs.Rules, func(r model.Rule) bool { return r.Label == alias })
	file := &ours.Ifupdown
	file.Stanzas = mix(file.Stanzas, theirs.Ifupdown.Stanzas, func(s *model.Stanza) bool { return s.Iface == alias })
	file.IdleAliases = mix(file.IdleAliases, theirs.Ifupdown.IdleAliases, func(name string) bool { return name == alias })
	slices.Sort(file.IdleAliases)
}

// dropLoose removes the links whose parent has gone, and the implied ones that no link names any more.
func dropLoose(c *model.Config) {
	for before := -1; before != len(c.Links); {
		links, named := byName(c), map[string]bool{}
		for _, l := range c.Links {
			l.Members = slices.DeleteFunc(l.Members, func(name string) bool { return links[name] == nil })
			named[l.Ifupdown.Master] = true
			for _, lower := range l.Lower() {
				named[lower] = true
			}
		}
		before = len(c.Links)
		c.Links = slices.DeleteFunc(c.Links, func(l *model.Link) bool {
			implied := !declared(l) && l.Start == model.OnRequest && !l.Broken && !l.Ifupdown.Derived
			return implied && !named[l.Name] || l.Parent != "" && links[l.Parent] == nil
		})
	}
}
