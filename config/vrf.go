package config

import (
	"strings"

	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/slices"
)

// The kernel's rule for all VRFs has the priority 1000, and that for the main table 32766.
const (
	afterVRFs  = 1001
	beforeMain = 32765
)

// settleVRFs readies the links of each VRF for kind.Plan.WithTables.
func (g *graph) settleVRFs() {
	var vrfs []*model.Link
	for _, l := range g.Links {
		if g.isVRF[l.Kind] {
			vrfs = append(vrfs, l)
		}
	}
	for _, vrf := range vrfs {
		var members []*model.Link
		for _, name := range vrf.Members {
			members = append(members, g.links[name])
		}
		if vrf.Broken {
			g.breakMembers(vrf, members)
			continue
		}
		rankGateways(append(slices.Clip(members), vrf))
		g.handDownRoutes(vrf, members)
	}
	g.moveLocalRule(vrfs)
}

// breakMembers keeps the networks of a VRF that cannot be made out of the main table.
func (g *graph) breakMembers(vrf *model.Link, members []*model.Link) {
	for _, m := range members {
		m.Broken = true
	}
	for i, p := range g.Problems {
		if p.Link == vrf.Name && p.Severity == model.Error {
			g.Problems[i].OtherLinks = slices.Concat(p.OtherLinks, vrf.Members)
		}
	}
}

// rankGateways makes plain routes of the gateways in one VRF, since they are not the machine's.
// Those without a metric rank in the plan's order, whichever link comes up first.
func rankGateways(links []*model.Link) {
	next := [2]uint32{model.IPv6: 1024}
	for _, l := range links {
		l.Gateways = slices.DeleteFunc(l.Gateways, func(r model.Route) bool {
			if r.InMain {
				return false
			}
			if rank := &next[model.FamilyOf(r.Via)]; r.Metric == nil {
				r.Metric = new(*rank)
				*rank++
			}
			r.OnLink = true
			l.Routes = append(l.Routes, r)
			return true
		})
	}
}

// handDownRoutes gives each route of the VRF itself to the member by which its next hop is reached.
func (g *graph) handDownRoutes(vrf *model.Link, members []*model.Link) {
	vrf.Routes = slices.DeleteFunc(vrf.Routes, func(r model.Route) bool {
		if !r.Via.IsValid() {
			return false
		}
		i := slices.IndexFunc(members, func(m *model.Link) bool {
			return len(members) == 1 || slices.ContainsFunc(m.Addresses, func(a model.Address) bool { return a.Prefix.Contains(r.Via) })
		})
		if i < 0 {
			g.report(model.Warning, &vrf.Pos, vrf.Name, "the route by %s is left out, since no link in %s has that subnet; move it to the link that it leaves by", r.Via, vrf.Name)
		} else {
			members[i].Routes = append(members[i].Routes, r)
		}
		return true
	})
}

// addsLocalRule reports whether a command seems to see to the local table's rule.
func addsLocalRule(c model.Command) bool {
	return strings.Contains(c.Text, " ru") && (strings.Contains(c.Text, "table local") || strings.Contains(c.Text, "lookup local"))
}

// moveLocalRule puts the rule for the local table behind that for the VRFs, as ifupdown2 does. Otherwise a
// packet in a VRF would reach the addresses outside it. Other formats leave that to the user.
func (g *graph) moveLocalRule(vrfs []*model.Link) {
	if len(vrfs) == 0 {
		return
	}
	priority := uint32(beforeMain)
	for _, l := range g.Links {
		for _, r := range l.Rules {
			if r.Table == model.TableLocal || r.Priority <= afterVRFs {
				return // This rule was written for the kernel's order, or sets up another.
			}
			if r.Priority <= beforeMain {
				priority = afterVRFs // The machine's own addresses must still come first.
			}
		}
		for _, s := range l.Ifupdown.Stanzas {
			if slices.ContainsFunc(s.Commands, addsLocalRule) {
				return
			}
		}
	}
	for _, vrf := range vrfs {
		if len(vrf.Ifupdown.Stanzas) == 0 {
			continue
		}
		for _, family := range model.Families {
			vrf.Rules = append(vrf.Rules, model.Rule{Family: family, Priority: priority, Table: model.TableLocal, MovesLocal: true})
		}
	}
}
