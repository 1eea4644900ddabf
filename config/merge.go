package config

import (
	"cmp"
	"fmt"

	"github.com/netup/netup/internal/core/list"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/slices"
)

// merger joins the links of the layers.
type merger struct {
	*model.Config
	from map[string]origin
}

// origin says which layer gave each part of a merged link.
type origin struct {
	// addresses also stands for all else that is not listed here.
	addresses *model.Layer
	// structure is the link's kind, parent and members.
	structure *model.Layer
	commands  *model.Layer
}

// merge returns one Config for all the layers, and takes over their links. The links and the
// problems keep the order of the layers, whatever their ranks.
func merge(layers []*model.Layer) *model.Config {
	m := merger{mergeGlobals(layers), map[string]origin{}}
	for _, layer := range layers {
		m.Problems = append(m.Problems, layer.Problems...)
	}
	layers = slices.DeleteFunc(slices.Clone(layers), func(l *model.Layer) bool { return len(l.Links) == 0 })
	if len(layers) == 1 {
		m.Links = layers[0].Links
		return m.Config
	}
	place := map[string]int{}
	for _, layer := range layers {
		for _, l := range layer.Links {
			if i, known := place[l.Name]; known {
				m.Links[i] = m.choose(m.Links[i], l, layer)
			} else {
				place[l.Name], m.from[l.Name] = len(m.Links), origin{layer, layer, layer}
				m.Links = append(m.Links, l)
			}
		}
	}
	m.settleMembers()
	return m.Config
}

// mergeGlobals joins what belongs to no link. The higher rank comes first in a list, and wins a single value.
func mergeGlobals(layers []*model.Layer) *model.Config {
	c := &model.Config{}
	for _, l := range list.Sorted(slices.Values(layers), func(a, b *model.Layer) int { return cmp.Compare(b.Rank, a.Rank) }) {
		c.Renames = append(c.Renames, l.Renames...)
		c.Unmanaged = append(c.Unmanaged, l.Unmanaged...)
		c.DNS = joinDNS(c.DNS, l.DNS)
		c.FileServers = append(c.FileServers, l.FileServers...)
		c.NTP = append(c.NTP, l.NTP...)
		c.IgnorePeerDNS = c.IgnorePeerDNS || l.IgnorePeerDNS
		c.Hostname = cmp.Or(c.Hostname, l.Hostname)
		c.BootDevice = cmp.Or(c.BootDevice, l.BootDevice)
		c.Awaited = cmp.Or(c.Awaited, l.Awaited)
		c.CheckInterval = cmp.Or(c.CheckInterval, l.CheckInterval)
		c.Boot = model.Boot{
			NeedNet:      c.Boot.NeedNet || l.Boot.NeedNet,
			NetRoot:      c.Boot.NetRoot || l.Boot.NetRoot,
			Targets:      append(c.Boot.Targets, l.Boot.Targets...),
			Portals:      append(c.Boot.Portals, l.Boot.Portals...),
			Server:       cmp.Or(c.Boot.Server, l.Boot.Server),
			Limit:        cmp.Or(c.Boot.Limit, l.Boot.Limit),
			SecondFamily: cmp.Or(c.Boot.SecondFamily, l.Boot.SecondFamily),
		}
	}
	return c
}

func joinDNS(first, second model.DNS) model.DNS {
	return model.DNS{Servers: slices.Concat(first.Servers, second.Servers), Search: slices.Concat(first.Search, second.Search)}
}

// configures reports whether a source does more than mention a link.
func configures(l *model.Link) bool { return l.Addressed() || l.Kind != "" }

// choose makes one link of two with the same name: what the earlier layers gave, and what this one gives.
func (m merger) choose(earlier, later *model.Link, layer *model.Layer) *model.Link {
	winner, loser := earlier, later
	won, lost := m.from[earlier.Name], origin{layer, layer, layer}
	swap := func() { winner, loser, won, lost = loser, winner, lost, won }
	switch {
	case earlier.Broken && configures(later), later.Broken && configures(earlier):
		if earlier.Broken {
			swap()
		}
		m.note(loser, "%s is set up by %s, since its stanza cannot be used", loser.Name, winner.Pos)
	case configures(earlier) && configures(later):
		if layer.Rank > won.addresses.Rank {
			swap()
		}
		m.note(earlier, "%s is configured here and by %s; %s", earlier.Name, later.Pos, won.addresses.Wins)
		// The winner's addresses would wait for ever if nothing built the link.
		if winner.Kind == "" || loser.Kind != "" && lost.structure.Rank > won.structure.Rank {
			takeStructure(winner, loser)
			won.structure = lost.structure
		}
	case configures(later):
		if swap(); len(earlier.Ifupdown.Stanzas) > 0 {
			won.commands = lost.commands
		}
		takeTuning(later, earlier)
	default:
		takeRouting(earlier, later)
		earlier.MTU, earlier.Settings = cmp.Or(earlier.MTU, later.MTU), slices.Concat(later.Settings, earlier.Settings)
	}
	winner.Start, m.from[winner.Name] = max(earlier.Start, later.Start), won
	return winner
}

// takeTuning keeps the hooks, the routes and the tuning of a source that only mentions a link.
func takeTuning(to, from *model.Link) {
	to.Settings, to.Sysctls = slices.Concat(from.Settings, to.Settings), slices.Concat(from.Sysctls, to.Sysctls)
	to.Ifupdown.Stanzas = slices.Concat(from.Ifupdown.Stanzas, to.Ifupdown.Stanzas)
	to.Ifupdown.Classes = slices.Concat(from.Ifupdown.Classes, to.Ifupdown.Classes)
	to.Ifupdown.Requires = slices.Concat(from.Ifupdown.Requires, to.Ifupdown.Requires)
	to.Ifupdown.NoAutoDown = to.Ifupdown.NoAutoDown || from.Ifupdown.NoAutoDown
	to.Need, to.Description = cmp.Or(from.Need, to.Need), cmp.Or(to.Description, from.Description)
	to.DNS = joinDNS(to.DNS, from.DNS)
	to.CheckInterval = cmp.Or(from.CheckInterval, to.CheckInterval)
	takeRouting(to, from)
	to.MTU, to.MAC = cmp.Or(to.MTU, from.MTU), cmp.Or(to.MAC, from.MAC)
	to.MadeByHook = (to.MadeByHook || from.MadeByHook) && to.Kind == ""
}

func takeRouting(to, from *model.Link) {
	to.Gateways, to.Routes, to.Rules = append(to.Gateways, from.Gateways...), append(to.Routes, from.Routes...), append(to.Rules, from.Rules...)
	to.LeaseRoutes = append(to.LeaseRoutes, from.LeaseRoutes...)
	for family, use := range from.Leases {
		to.Leases[family] = cmp.Or(to.Leases[family], use)
	}
}

func takeStructure(to, from *model.Link) {
	to.Kind, to.Parent, to.Members, to.MemberPatterns = from.Kind, from.Parent, from.Members, from.MemberPatterns
	to.Peer, to.Edges, to.Settings = from.Peer, from.Edges, slices.Concat(from.Settings, to.Settings)
	to.MadeByHook = to.MadeByHook && to.Kind == ""
}

func (m merger) note(l *model.Link, format string, args ...any) {
	m.Problems = append(m.Problems, model.Problem{Severity: model.Warning, Pos: l.Pos, Link: l.Name, Text: fmt.Sprintf(format, args...)})
}
