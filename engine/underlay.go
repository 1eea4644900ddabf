package engine

import (
	"cmp"
	"fmt"
	"net/netip"

	"github.com/netup/netup/engine/internal/part"
	"github.com/netup/netup/internal/core/clock"
	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/kind"
	"github.com/netup/netup/internal/core/list"
	"github.com/netup/netup/internal/core/reason"
	"github.com/netup/netup/internal/core/slices"
)

// underlay is one question about outer packets, with its answer.
type underlay struct {
	flow   kernel.Flow
	strict bool
	reach  part.Reach
}

// reach judges the way that the kernel gives a tunnel's outer packets. demands, unless nil, gets the next hops on it.
func (e *Engine) reach(n *node, flow kernel.Flow, strict bool, demands map[int][]netip.Addr) part.Reach {
	cut := func(format string) part.Reach {
		return part.Reach{Cut: true, Wait: part.ForLink(reason.NoPath, fmt.Sprintf(format, flow.To))}
	}
	paths := e.pathsOf(flow)
	switch {
	case paths.Outcome == kernel.Local:
		return cut("its far end %s is this machine")
	case len(paths.Hops) == 0:
		way := cut("no route to its far end %s" + part.After(" from ", addrText(flow.From)))
		if hopeful := e.ways.awaitedUnderlay; hopeful != 0 && hopeful != n.ID {
			way.Wait = part.Behind(hopeful, e.rule.Of(hopeful).Wait.Stage, reason.NoPath, way.Wait.Text)
		}
		return way
	}
	all := part.Reach{ProvenAt: clock.Never}
	for _, hop := range paths.Hops {
		// The tunnel's own route counts though it has been ranked down, or it would move up and down for ever.
		ahead := func(own kernel.Route) bool { return own.Metric%part.SilentPenalty < hop.Metric%part.SilentPenalty }
		if hop.Index == n.dev.Index || flow.Index == 0 && slices.ContainsFunc(n.dev.Alike(hop), ahead) {
			return cut("the route to its far end %s leads into the tunnel itself; add one by another link")
		}
		next := hop.Via
		if strict {
			next = cmp.Or(next, flow.To)
		}
		if demands != nil {
			demands[hop.Index] = list.Add(demands[hop.Index], next)
		}
		if one := e.reachBy(hop, next, flow.To); all.Wait.None() || one.Cut && !all.Cut {
			all.Wait, all.Cut, all.ProvenAt = one.Wait, one.Cut, min(all.ProvenAt, one.ProvenAt)
		}
	}
	return all
}

func addrText(addr netip.Addr) string {
	if !addr.IsValid() {
		return ""
	}
	return addr.String()
}

// reachBy judges the first hop to a far end. next is the neighbour that must answer, if any.
func (e *Engine) reachBy(hop kernel.Route, next, to netip.Addr) part.Reach {
	l, d := e.seen.Link(hop.Index), e.devices[hop.Index]
	if l == nil || d == nil || d.node == nil {
		return part.Reach{Cut: l == nil || !l.Carrier, Wait: part.ForLink(reason.NoPath, fmt.Sprintf("the link to its far end %s is not ready", to))}
	}
	under, text := d.node, fmt.Sprintf("no path to its far end %s", to)
	far := under.farEnd()
	switch answer := under.hops().Of(next); {
	case !under.carrying(), far != nil && !far.Wait.None():
		// A link that has yet to be visited is not known to be cut.
		known := !under.carrying() && (!under.wait.None() || !l.Carrier)
		return part.Reach{Cut: known, Wait: part.Behind(under.ID, under.wait.Stage, reason.NoPath, text)}
	case !hop.Source.IsValid() || hop.Source.IsLinkLocalUnicast() && !to.IsLinkLocalUnicast():
		return part.Reach{Cut: true, Wait: part.Behind(under.ID, part.StageLink, reason.NoPath, fmt.Sprintf("%s has no address to reach its far end %s from", l.Name, to))}
	case !answer.Alive:
		return part.Reach{Cut: answer.Dead, Wait: part.ForLink(reason.NoPath, fmt.Sprintf("%s: %s has not answered on %s", text, next, l.Name))}
	default:
		return part.Reach{ProvenAt: min(answer.ProvenAt, far.Proven())}
	}
}

// beneath returns the devices by which a tunnel's packets leave now.
func (e *Engine) beneath(n *node) (found []*device) {
	var flows []kernel.Flow
	if spec, ok := n.Spec.(kind.Tunnel); ok {
		flows = spec.Flows(e.linkFacts(n).Parent.Index)
	}
	if w := n.dev.WireGuard; w != nil {
		for _, p := range w.Peers {
			if p.Endpoint.IsValid() {
				flows = append(flows, kernel.Flow{To: p.Endpoint.Addr(), Mark: w.Mark})
			}
		}
	}
	for _, flow := range flows {
		for _, hop := range e.pathsOf(flow).Hops {
			if d := e.devices[hop.Index]; d != nil && d.node != nil {
				found = append(found, d)
			}
		}
	}
	return found
}
