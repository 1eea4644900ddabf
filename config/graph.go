package config

import (
	"fmt"
	"net/netip"

	"github.com/netup/netup/internal/core/kind"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/slices"
)

// maxDetailed is how many faults of the graph get the exact line of each edge, which takes a search.
const maxDetailed = 100

// graph checks how the links stand on one another.
type graph struct {
	*model.Config
	links map[string]*model.Link
	kinds map[string]kind.Kind
	// isVRF holds the names of the kinds whose members keep their addresses.
	isVRF    map[string]bool
	searches int
}

func newGraph(c *model.Config, kinds []kind.Kind) *graph {
	g := &graph{Config: c, links: byName(c), kinds: map[string]kind.Kind{}, isVRF: map[string]bool{}}
	for _, k := range kinds {
		schema := k.Schema()
		g.kinds[schema.Name], g.isVRF[schema.Name] = k, schema.Routes
	}
	return g
}

func byName(c *model.Config) map[string]*model.Link {
	links := make(map[string]*model.Link, len(c.Links))
	for _, l := range c.Links {
		links[l.Name] = l
	}
	return links
}

// startedAtBoot returns the names of the links that come up without "netup up": those that are auto or
// allow-hotplug, and all that they stand on.
func startedAtBoot(c *model.Config) map[string]bool {
	links, started := byName(c), make(map[string]bool, len(c.Links))
	var start func(*model.Link)
	start = func(l *model.Link) {
		if l == nil || started[l.Name] {
			return
		}
		started[l.Name] = true
		for _, name := range l.Lower() {
			start(links[name])
		}
	}
	for _, l := range c.Links {
		if l.Start != model.OnRequest {
			start(l)
		}
	}
	return started
}

func (g *graph) report(severity model.Severity, pos *model.Pos, link, format string, args ...any) {
	g.Problems = append(g.Problems, model.Problem{Severity: severity, Pos: *pos, Link: link, Text: fmt.Sprintf(format, args...)})
}

// edgePos returns the line that makes one link stand on another.
func (g *graph) edgePos(upper *model.Link, name string) model.Pos {
	if g.searches++; g.searches <= maxDetailed {
		if i := slices.IndexFunc(upper.Edges, func(e model.Edge) bool { return e.Lower == name }); i >= 0 {
			return upper.Edges[i].Pos
		}
	}
	return upper.Pos
}

// keepOneMaster leaves each member with its first master. One that is started comes before one that is not.
func (g *graph) keepOneMaster(started map[string]bool) {
	masterOf := map[string]*model.Link{}
	for _, turn := range []bool{true, false} {
		for _, l := range g.Links {
			if started[l.Name] != turn {
				continue
			}
			l.Members = slices.DeleteFunc(l.Members, func(name string) bool {
				first, taken := masterOf[name]
				if name == l.Name {
					return false // That is a cycle.
				}
				if !taken {
					masterOf[name] = l
					return false
				}
				g.report(model.Error, new(g.edgePos(l, name)), l.Name, "%s has two masters: %s here, and %s at %s, which keeps it; take it out of one",
					name, l.Name, first.Name, g.edgePos(first, name))
				return true
			})
		}
	}
}

// settleRefusals decides which errors only concern a link that is left to another tool. None does
// where netup has no link of its own to bring the machine up with.
func (g *graph) settleRefusals() {
	refused := map[string]bool{}
	for _, p := range g.Problems {
		if l := g.links[p.Link]; p.LeftAlone && l != nil && l.Broken {
			refused[p.Link] = true
		}
	}
	hasOwn := len(g.Problems) > 0 && couldComeUp(g.Config)
	for i, p := range g.Problems {
		g.Problems[i].LeftAlone = hasOwn && (p.LeftAlone || refused[p.Link] && len(p.OtherLinks) == 0)
	}
}

// warnOfUnusedLeaseOptions comes after the merge, since another source may ask for the lease.
func (g *graph) warnOfUnusedLeaseOptions() {
	for _, l := range g.Links {
		for _, family := range model.Families {
			if l.Leases[family] != (model.LeaseUse{}) && !l.AsksLease(family) && !l.Broken {
				g.report(model.Warning, &l.Pos, l.Name, "the lease options of %s have no effect on %s, for which it asks for no lease; move them to its dhcp or auto stanza", l.Name, family)
			}
		}
	}
}

func (g *graph) warnOfSharedAddresses() {
	type holder struct {
		link *model.Link
		pos  *model.Pos
	}
	holders := map[netip.Addr]holder{}
	for _, l := range g.Links {
		for i := range l.Addresses {
			a := &l.Addresses[i]
			addr := a.Prefix.Addr()
			first, held := holders[addr]
			switch {
			case !held:
				holders[addr] = holder{l, &a.Pos}
			case first.link != l && first.link.Table == l.Table && !addr.IsLinkLocalUnicast():
				g.report(model.Warning, &a.Pos, l.Name, "%s is an address of %s here, and of %s at %s", addr, l.Name, first.link.Name, first.pos)
			}
		}
	}
}
