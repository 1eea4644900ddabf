package config

import (
	"github.com/netup/netup/internal/core/kind"
	"github.com/netup/netup/internal/core/model"
)

const ethernetMTU = 1500

// reportClashes warns of links that are each sound, and do not go together.
func (g *graph) reportClashes(specs map[string]kind.Spec) {
	holders, masters := map[string]*model.Link{}, map[string]*model.Link{}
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
		if first := holders[t.Claim]; first != nil {
			g.report(model.Warning, l.Pos, l.Name, "%s has %s, as %s has at %s; give each its own", l.Name, t.Claim, first.Name, first.Pos)
		} else if t.Claim != "" {
			holders[t.Claim] = l
		}
		if m := masters[l.Name]; m != nil && t.Bare {
			if _, bridges := specs[m.Name].(kind.VLANFilter); bridges {
				g.report(model.Warning, l.Pos, l.Name, "%s carries no Ethernet frames, so %s at %s cannot take it; route by it instead", l.Name, m.Name, m.Pos)
			}
		}
		if m := masters[l.Parent]; m != nil && t.MAC.BesideParent {
			g.report(model.Warning, l.Pos, l.Name, "%s cannot stand on %s, which is a member of %s at %s; put it on %[3]s", l.Name, l.Parent, m.Name, m.Pos)
		}
		if p := g.links[l.Parent]; p != nil && p.MTU == 0 && t.Overhead > 0 && !t.Fragments && l.MTU+t.Overhead > ethernetMTU {
			g.report(model.Warning, l.Pos, l.Name, "the MTU of %s raises that of %s to %d; lower it, or say so at %s if that network carries such packets",
				l.Name, p.Name, l.MTU+t.Overhead, p.Pos)
		}
	}
}
