package config

import (
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/slices"
)

// use is a layer's claim on a link: as the member of master, or without one for addresses of its own.
type use struct {
	layer  *model.Layer
	master *model.Link
}

// settleMembers keeps each layer from using a link to which a higher one has given another role.
func (m merger) settleMembers() {
	uses := m.highestUses()
	for _, l := range m.Links {
		from := m.from[l.Name]
		if u := uses[l.Name]; u.master != nil && l.Addressed() && u.layer.Rank > from.addresses.Rank {
			m.note(l, "%s gets no address from here, since %s makes it a member of %s; %s", l.Name, u.master.Pos, u.master.Name, u.layer.Wins)
			l.Addresses, l.Gateways, l.Routes, l.Rules = nil, nil, nil, nil
			l.DHCP4, l.IPv6, l.Leases = false, model.IPv6Unasked, [2]model.LeaseUse{}
			if from.commands == from.addresses {
				// The commands were written for those addresses.
				l.Ifupdown.Stanzas, l.Ifupdown.IdleAliases = nil, nil
			}
			if m.BootDevice == l.Name {
				m.BootDevice = u.master.Name
			}
		}
		l.Members = slices.DeleteFunc(l.Members, func(name string) bool {
			u, used := uses[name]
			taken := used && u.layer.Rank > from.structure.Rank
			if taken {
				m.note(l, "%s does not join %s, since the other source has a use for it; %s", name, l.Name, u.layer.Wins)
			}
			return taken
		})
	}
}

// highestUses returns the use that ranks highest for each link. A broken link has no say, and nor
// has a master that nothing starts. Within one layer, a master comes before addresses.
func (m merger) highestUses() map[string]use {
	uses, started := map[string]use{}, startedAtBoot(m.Config)
	for _, l := range m.Links {
		if l.Addressed() && !l.Broken {
			uses[l.Name] = use{layer: m.from[l.Name].addresses}
		}
	}
	for _, l := range m.Links {
		if l.Broken || !started[l.Name] {
			continue
		}
		layer := m.from[l.Name].structure
		for _, name := range l.Members {
			if u, used := uses[name]; !used || layer.Rank >= u.layer.Rank {
				uses[name] = use{layer, l}
			}
		}
	}
	return uses
}
