// Package farend says whether a tunnel's packets can reach its far end. For a tunnel that shakes
// hands it also keeps the peers' endpoints right, and greets the peers that the machine depends on.
package farend

import (
	"fmt"
	"net/netip"

	"github.com/netup/netup/engine/internal/part"
	"github.com/netup/netup/internal/core/clock"
	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/kind"
	"github.com/netup/netup/internal/core/reason"
)

// Facts describe one tunnel that is up.
type Facts struct {
	Now  clock.Instant
	Link *kernel.Link
	// Flows are those of a plain tunnel. Endpoints are those of one that shakes hands, and Before those of the last configuration.
	Flows             []kernel.Flow
	Endpoints, Before []kind.Endpoint
	// World are addresses that stand for a default route by the tunnel. Hosts are those that callers wait for, and that it leads to.
	World, Hosts []netip.Addr
	// Path judges the way of outer packets. With strict, a far end on a link's own subnet must answer there.
	Path func(flow kernel.Flow, strict bool) part.Reach
	// ProofFrom is how new a proof must be.
	ProofFrom clock.Instant
	Online    bool
}

// Result is what is to be done, and what is known.
type Result struct {
	part.Result
	// Far is nil for a tunnel that names no far end.
	Far *part.FarEnd
	// LookUp are the names whose addresses must be given to Answer.
	LookUp []string
}

// State belongs to one kernel link.
type State struct {
	peers map[kernel.PeerKey]*peer
	names map[string]*name
	// readAt is when the link is read again, if it is sooner than its kind would ask for that.
	readAt clock.Instant
}

// Step judges the tunnel.
func (s *State) Step(f *Facts) (r Result) {
	if f.Link.WireGuard != nil {
		return s.stepPeers(f)
	}
	if len(f.Flows) == 0 {
		return r
	}
	var best part.Reach
	for i, flow := range f.Flows {
		if best = better(best, f.Path(flow, len(f.World)+len(f.Hosts) > 0), i == 0); best.Wait.None() {
			break
		}
	}
	r.Far = &part.FarEnd{Reach: best}
	for _, host := range f.Hosts {
		r.Far.Hosts = append(r.Far.Hosts, part.HostReach{Addr: host, Reach: best})
	}
	return r
}

// better returns the way that is closer to working, and of two that are alike the earlier.
func better(best, next part.Reach, first bool) part.Reach {
	if first || next.Wait.None() || best.Cut && !next.Cut {
		return next
	}
	return best
}

func (s *State) stepPeers(f *Facts) (r Result) {
	w := f.Link.WireGuard
	s.follow(f)
	for _, addrs := range [][]netip.Addr{f.World, f.Hosts} {
		for _, addr := range addrs {
			if k := w.PeerFor(addr); k != nil {
				s.peers[k.Key].needed = true
			}
		}
	}
	s.moveEndpoints(f, &r)
	s.greet(f, &r)
	r.Far = &part.FarEnd{Reach: s.reach(f)}
	for _, host := range f.Hosts {
		r.Far.Hosts = append(r.Far.Hosts, part.HostReach{Addr: host, Reach: s.reachVia(f, w.PeerFor(host), host.String())})
	}
	return r
}

// reach asks for a handshake only of a link that leads to the world. Any other may wait for its peers to call.
func (s *State) reach(f *Facts) part.Reach {
	w, all := f.Link.WireGuard, part.Reach{ProvenAt: clock.Never}
	if len(f.World) == 0 {
		return s.reachAny(f)
	}
	allowed := false
	for _, addr := range f.World {
		if k := w.PeerFor(addr); k != nil {
			one := s.reachVia(f, k, "")
			if !one.Wait.None() {
				return one
			}
			all.ProvenAt, allowed = min(all.ProvenAt, one.ProvenAt), true
		}
	}
	if !allowed {
		return s.reachVia(f, nil, "the default route")
	}
	return all
}

func (s *State) reachAny(f *Facts) part.Reach {
	best := part.Reach{ProvenAt: clock.Never}
	for _, k := range f.Link.WireGuard.Peers {
		if s.peers[k.Key].named.Port == 0 {
			return best
		}
	}
	for i, k := range f.Link.WireGuard.Peers {
		if best = better(best, s.path(f, s.peers[k.Key]), i == 0); best.Wait.None() {
			break
		}
	}
	return best
}

// reachVia judges the way to what lies behind a peer, which is nil if none allows it.
func (s *State) reachVia(f *Facts, k *kernel.Peer, what string) part.Reach {
	if k == nil {
		return part.Reach{Wait: part.ForLink(reason.NoPath, "no peer's allowed IPs cover "+what), Cut: true}
	}
	p := s.peers[k.Key]
	way := s.path(f, p)
	switch {
	case !way.Wait.None():
	case k.Handshake == 0 || p.silent:
		way.Cut, way.Wait = p.silent, part.Wait{
			Code: reason.NoHandshake, Stage: part.StageGateway, Text: fmt.Sprintf("the peer at %s has not answered", k.Endpoint),
			Hint: ": does it know this link's public key, and can UDP reach it?",
		}
	default:
		way.ProvenAt = min(way.ProvenAt, p.sessionEnds)
	}
	return way
}

// path judges the way to a peer's endpoint. While an edit's new name has no address, the old
// endpoint goes on carrying traffic, but proves nothing of the configuration.
func (s *State) path(f *Facts, p *peer) part.Reach {
	has := p.seen.Endpoint.IsValid()
	if has && (p.named.Name == "" || p.given == p.named) {
		return pathTo(f, p.seen.Endpoint.Addr(), p.needed)
	}
	text := fmt.Sprintf("the peer %s has no endpoint, and has not called", p.seen.Key)
	if n := s.names[p.named.Name]; n != nil && n.fault != nil {
		text = fmt.Sprintf("cannot look up %s: %v", p.named.Name, n.fault)
	} else if n != nil {
		text = "is looking up " + p.named.Name
	}
	return part.Reach{Wait: part.ForLink(reason.NoEndpoint, text), Cut: !has}
}

func pathTo(f *Facts, addr netip.Addr, strict bool) part.Reach {
	return f.Path(kernel.Flow{To: addr, Mark: f.Link.WireGuard.Mark}, strict)
}
