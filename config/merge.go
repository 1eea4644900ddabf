package config

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/netup/netup/internal/core/model"
)

// configures reports whether a source does more than mention a link.
func configures(l *model.Link) bool { return l.Addressed() || l.Kind != "" }

// merger joins the links of the two sources.
type merger struct {
	*model.Config
	initramfs bool
	// won has the names of the links whose place in the graph, or whose addresses, are the winning source's.
	won map[string]origin
}

type origin struct{ structure, addresses bool }

// merge returns one Config for both sources, and takes over their links.
func merge(file, args *model.Config, initramfs bool) *model.Config {
	c := *args
	c.FileServers = file.FileServers
	c.Problems = slices.Concat(file.Problems, args.Problems)
	c.Links, c.Renames = file.Links, slices.Concat(file.Renames, args.Renames)
	if initramfs {
		c.Renames = slices.Concat(args.Renames, file.Renames)
	}
	if len(args.Links) == 0 {
		return &c
	}

	m := merger{&c, initramfs, map[string]origin{}}
	winner := file
	if initramfs {
		winner = args
	}
	for _, l := range winner.Links {
		m.won[l.Name] = origin{l.Kind != "" && !l.Broken, l.Addressed() && !l.Broken}
	}
	place := map[string]int{}
	for i, l := range c.Links {
		place[l.Name] = i
	}
	for _, l := range args.Links {
		if i, both := place[l.Name]; both {
			c.Links[i] = m.choose(c.Links[i], l)
		} else {
			c.Links = append(c.Links, l)
		}
	}
	m.settleMembers()
	return &c
}

// choose makes one link of two with the same name.
func (m merger) choose(file, arg *model.Link) *model.Link {
	winner, loser := file, arg
	if m.initramfs {
		winner, loser = arg, file
	}
	start := max(file.Start, arg.Start)
	switch {
	case file.Broken && configures(arg):
		m.note(file.Pos, file.Name, "%s is set up by %s, since its stanza cannot be used", file.Name, arg.Pos)
		winner = arg
	case configures(file) && configures(arg):
		m.note(file.Pos, file.Name, "%s is configured here and by %s; %s", file.Name, arg.Pos, m.rule())
		if winner.Kind == "" {
			// The winner's addresses would wait for ever if nothing built the link.
			takeStructure(winner, loser)
		}
	default:
		winner = m.combine(file, arg)
	}
	winner.Start = start
	return winner
}

// combine joins two links of which at most one is configured. The stanza's hooks and tuning still hold.
func (m merger) combine(file, arg *model.Link) *model.Link {
	if !configures(arg) {
		file.Routes = append(file.Routes, arg.Routes...)
		file.MTU = cmp.Or(file.MTU, arg.MTU)
		return file
	}
	arg.Settings = slices.Concat(file.Settings, arg.Settings)
	arg.Ifupdown.Stanzas, arg.Ifupdown.Classes, arg.Need, arg.Ifupdown.NoAutoDown = file.Ifupdown.Stanzas, file.Ifupdown.Classes, cmp.Or(file.Need, arg.Need), file.Ifupdown.NoAutoDown
	arg.Sysctls, arg.Description = slices.Concat(file.Sysctls, arg.Sysctls), file.Description
	arg.DNS = model.DNS{Servers: slices.Concat(arg.DNS.Servers, file.DNS.Servers), Search: slices.Concat(arg.DNS.Search, file.DNS.Search)}
	arg.MTU, arg.MAC = cmp.Or(arg.MTU, file.MTU), cmp.Or(arg.MAC, file.MAC)
	arg.MadeByHook = file.MadeByHook && arg.Kind == ""
	return arg
}

func takeStructure(to, from *model.Link) {
	to.Kind, to.Parent, to.Members, to.MemberPatterns = from.Kind, from.Parent, from.Members, from.MemberPatterns
	to.Edges, to.Settings = from.Edges, slices.Concat(from.Settings, to.Settings)
	to.MadeByHook = to.MadeByHook && to.Kind == ""
}

func (m merger) rule() string {
	if m.initramfs {
		return "the kernel arguments win in the initramfs"
	}
	return "the file wins on a booted system"
}

func (m merger) note(pos model.Pos, link, format string, args ...any) {
	m.Problems = append(m.Problems, model.Problem{Severity: model.Warning, Pos: pos, Link: link, Text: fmt.Sprintf(format, args...)})
}

// settleMembers keeps each source from using a link that the winning one has given another role.
func (m merger) settleMembers() {
	masterOf := map[string]*model.Link{}
	started := unasked(m.Config)
	for _, l := range m.Links {
		if m.won[l.Name].structure && started[l.Name] {
			for _, name := range l.Members {
				masterOf[name] = l
			}
		}
	}
	for _, l := range m.Links {
		if master := masterOf[l.Name]; master != nil && l.Addressed() && !m.won[l.Name].addresses {
			m.note(l.Pos, l.Name, "%s gets no address from here, since %s makes it a member of %s; %s", l.Name, master.Pos, master.Name, m.rule())
			l.Addresses, l.Gateways, l.Routes, l.DHCP4, l.IPv6 = nil, nil, nil, false, model.IPv6Unasked
			if m.initramfs {
				// The file's commands were written for those addresses.
				l.Ifupdown.Stanzas, l.Ifupdown.IdleAliases = nil, nil
			}
			if m.BootDevice == l.Name {
				m.BootDevice = master.Name
			}
		}
		if !m.won[l.Name].structure {
			l.Members = slices.DeleteFunc(l.Members, func(name string) bool {
				taken := masterOf[name] != nil || m.won[name].addresses
				if taken {
					m.note(l.Pos, l.Name, "%s does not join %s, since the other source has a use for it; %s", name, l.Name, m.rule())
				}
				return taken
			})
		}
	}
}
