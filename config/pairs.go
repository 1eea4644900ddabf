package config

import "github.com/netup/netup/internal/core/model"

// matchPeers lets each end of a pair know the other, and breaks the ends that disagree.
func (g *graph) matchPeers() {
	namedBy := map[string]*model.Link{}
	for _, l := range g.Links {
		if l.Peer == "" || l.Kind == "" {
			continue
		}
		switch other, first := g.links[l.Peer], namedBy[l.Peer]; {
		case other == l:
			g.report(model.Error, &l.Pos, l.Name, "%s names itself as its peer; name the other end", l.Name)
		case first != nil:
			g.report(model.Error, &l.Pos, l.Name, "%s is the peer of %s here, and of %s at %s; give each pair its own", l.Peer, l.Name, first.Name, first.Pos)
		case other != nil && (other.Kind != "" && other.Kind != l.Kind || other.Peer != "" && other.Peer != l.Name || isLoopback(other)):
			g.report(model.Error, &l.Pos, l.Name, "%s cannot be the peer of %s, since %s makes it another link; let the two name each other", l.Peer, l.Name, other.Pos)
		default:
			if namedBy[l.Peer] = l; other != nil {
				other.Peer, other.MadeByHook = l.Name, false
				if other.Source == model.Interfaces && !l.Broken {
					other.Kind = l.Kind // Its stanza need not say so.
				}
			}
			continue
		}
		l.Broken, l.Peer = true, ""
	}
}
