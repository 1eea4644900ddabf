package config

import (
	"github.com/netup/netup/internal/core/kind"
	"github.com/netup/netup/internal/core/model"
)

const ethernetMTU = 1500

// keepOneHolder breaks a started link that claims what an earlier started one has: the kernel refuses a second
// VXLAN with one id, and two VRFs with one table would join their networks. Links that start on request may take turns.
func (g *graph) keepOneHolder(specs map[string]kind.Spec, started map[string]bool) {
	holders := map[string]*model.Link{}
	for _, turn := range []bool{true, false} {
		for _, l := range g.Links {
			spec, ok := specs[l.Name].(kind.Exclusive)
			if !ok || l.Broken || started[l.Name] != turn {
				continue
			}
			claim := spec.Claim(l.Parent)
			first := holders[claim]
			if first == nil || claim == "" {
				holders[claim] = l
				continue
			}
			// NetworkManager and networkd let VRFs share a table. ifupdown2 does not.
			severity := model.Warning
			if turn && (!g.isVRF[l.Kind] || l.Source == model.Interfaces) {
				severity, l.Broken = model.Error, true
			}
			g.report(severity, &l.Pos, l.Name, "%s has %s, as %s has at %s; give each its own", l.Name, claim, first.Name, first.Pos)
		}
	}
}

// reportClashes warns of links that are each sound, and do not go together.
func (g *graph) reportClashes(specs map[string]kind.Spec) {
	masters := map[string]*model.Link{}
	for _, l := range g.Links {
		if spec := specs[l.Name]; spec != nil && !g.isVRF[l.Kind] {
			for _, name := range l.Members {
				masters[name] = l
			}
		}
	}
	for _, l := range g.Links {
		if specs[l.Name] == nil {
			continue
		}
		t := specs[l.Name].Traits()
		if m := masters[l.Name]; m != nil && t.Bare {
			if _, bridges := specs[m.Name].(kind.VLANFilter); bridges {
				g.report(model.Warning, &l.Pos, l.Name, "%s carries no Ethernet frames, so %s at %s cannot take it; route by it instead", l.Name, m.Name, m.Pos)
			}
		}
		if t.Bare && (l.RandomMAC || !l.MAC.IsZero()) {
			g.report(model.Warning, &l.Pos, l.Name, "%s carries no Ethernet frames, and so cannot have a MAC; remove that option", l.Name)
		}
		if m := masters[l.Parent]; m != nil && t.MAC.BesideParent {
			g.report(model.Warning, &l.Pos, l.Name, "%s cannot stand on %s, which is a member of %s at %s; put it on %[3]s", l.Name, l.Parent, m.Name, m.Pos)
		}
		if p := g.links[l.Parent]; p != nil && p.MTU == 0 && t.Overhead > 0 && !t.Fragments && l.MTU+t.Overhead > ethernetMTU {
			g.report(model.Warning, &l.Pos, l.Name, "the MTU of %s raises that of %s to %d; lower it, or say so at %s if that network carries such packets",
				l.Name, p.Name, l.MTU+t.Overhead, p.Pos)
		}
	}
}
