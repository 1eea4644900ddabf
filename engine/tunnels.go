package engine

import (
	"cmp"
	"fmt"
	"maps"
	"net/netip"

	"github.com/netup/netup/engine/internal/farend"
	"github.com/netup/netup/engine/internal/part"
	"github.com/netup/netup/internal/core/clock"
	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/kind"
	"github.com/netup/netup/internal/core/list"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/reason"
	"github.com/netup/netup/internal/core/slices"
	"github.com/netup/netup/internal/core/world"
)

// tunnel is what a device has if it is one of netup's tunnels.
type tunnel struct {
	farend.State
	far *part.FarEnd
	// beneath, world and hosts are what far was judged by. When they change, it is judged again.
	beneath      []underlay
	world, hosts []netip.Addr
}

// underlay is one question about outer packets, with its answer.
type underlay struct {
	flow   kernel.Flow
	strict bool
	reach  part.Reach
}

func (n *node) farEnd() *part.FarEnd {
	if n.dev == nil || n.dev.tunnel == nil {
		return nil
	}
	return n.dev.tunnel.far
}

// reachesFarEnd reports false for a tunnel whose packets are known not to get through. carrying says that all else is well with the link.
func (e *Engine) reachesFarEnd(n *node, carrying bool) bool {
	d := n.dev
	var flows []kernel.Flow
	if spec, ok := n.Spec.(kind.Tunnel); ok && carrying {
		flows = spec.Flows(e.linkFacts(n).Parent.Index)
	}
	if _, shakes := n.Spec.(kind.Handshaking); !carrying || flows == nil && !shakes {
		if delete(e.tunnels, n); d.tunnel != nil {
			d.tunnel.Pause()
			d.tunnel.far = nil
		}
		return carrying
	}
	if d.tunnel == nil {
		d.tunnel = &tunnel{}
	}
	t, f := d.tunnel, e.tunnelFacts(n, flows)
	t.beneath, t.world, t.hosts = nil, f.World, f.Hosts
	r := t.Step(f)
	if !e.apply(n, r.Result, nil) {
		t.MoveFailed()
	}
	for _, name := range r.LookUp {
		e.world.LookUp(world.Question{Name: name, Mark: f.Link.WireGuard.Mark})
	}
	t.far, e.ways.stale = r.Far, true
	if follow(e.tunnels, n, t.far != nil); t.far != nil && t.far.Cut {
		n.waitFor(t.far.Wait)
		return false
	}
	return true
}

func (e *Engine) tunnelFacts(n *node, flows []kernel.Flow) *farend.Facts {
	f := &farend.Facts{Now: e.now, Link: &n.dev.Link.Link, Flows: flows, ProofFrom: e.rule.ProofFrom(), Online: e.rule.Online()}
	f.World, f.Hosts = e.behind(n)
	if now, shakes := n.Spec.(kind.Handshaking); shakes {
		f.Endpoints = now.Endpoints()
	}
	if before, shook := n.Previous.(kind.Handshaking); shook {
		f.Before = before.Endpoints()
	}
	f.Path = func(flow kernel.Flow, strict bool) part.Reach {
		t := n.dev.tunnel
		t.beneath = append(t.beneath, underlay{flow, strict, e.reach(n, flow, strict, nil)})
		return t.beneath[len(t.beneath)-1].reach
	}
	return f
}

// behind returns the addresses that the tunnel must lead to: those that stand for a default route, and the hosts of callers.
func (e *Engine) behind(n *node) (far, hosts []netip.Addr) {
	leadsThere := func(paths kernel.Paths) bool {
		return slices.ContainsFunc(paths.Hops, func(hop kernel.Route) bool { return hop.Index == n.dev.Index })
	}
	for _, family := range model.Families {
		asked := func(r model.Route) bool {
			return r.To == family.Default() && r.Type == model.Unicast && n.Config.Table == model.TableMain && !n.Config.Idle(r.Label)
		}
		if slices.ContainsFunc(n.Config.Gateways, asked) || slices.ContainsFunc(n.Config.Routes, asked) || len(n.dev.Defaults(family)) > 0 || leadsThere(e.ways.out[family]) {
			samples := part.Far(family)
			far = append(far, samples[:]...)
		}
	}
	for i := range e.waits {
		for _, host := range e.hostsOf(e.waits[i]) {
			if leadsThere(host.Paths) {
				hosts = list.Add(hosts, host.Addr)
			}
		}
	}
	return far, hosts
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

// followTunnels has the next hops under the tunnels proven, and each tunnel judged again whose way has changed.
func (e *Engine) followTunnels() {
	if len(e.tunnels) == 0 {
		return
	}
	e.ways.awaitedUnderlay = e.rule.AwaitedUnderlay()
	for _, n := range list.Sorted(maps.Keys(e.tunnels), byOrder) {
		if n.dropped || n.farEnd() == nil || !n.builder.Ready() {
			delete(e.tunnels, n)
			continue
		}
		t, proofFrom := n.dev.tunnel, e.rule.ProofFrom()
		far, hosts := e.behind(n)
		changed := !slices.Equal(far, t.world) || !slices.Equal(hosts, t.hosts)
		for i := range t.beneath {
			was := &t.beneath[i]
			now := e.reach(n, was.flow, was.strict, e.ways.demands)
			changed = changed || now.Wait != was.reach.Wait || now.Cut != was.reach.Cut || was.reach.ProvenAt < proofFrom && now.ProvenAt >= proofFrom
		}
		if changed {
			e.dirty.push(n)
		}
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

// pathsOf is lookUp for the outer packets of a tunnel.
func (e *Engine) pathsOf(flow kernel.Flow) kernel.Paths {
	if _, asked := e.flows[flow]; !asked {
		e.flows[flow], _ = e.world.PathsOf(flow)
	}
	return e.flows[flow]
}

// LookedUp takes the outcome of a World.LookUp.
func (e *Engine) LookedUp(now clock.Instant, name string, addrs []netip.Addr, err error) {
	e.now = now
	e.eachTunnel(func(t *tunnel) bool { return t.Answer(now, name, addrs, err) })
}

// eachTunnel has those visited for which tell returns true.
func (e *Engine) eachTunnel(tell func(*tunnel) bool) {
	var told []*node
	for _, d := range e.devices {
		if d.tunnel != nil && tell(d.tunnel) && d.node != nil {
			told = append(told, d.node)
		}
	}
	list.Sort(told, byOrder)
	for _, n := range told {
		e.dirty.push(n)
	}
}

// newNames lists the endpoints' names that a reload brings. What they lead to cannot be known on paper.
func newNames(before, now kind.Spec) (found []world.Difference) {
	known := map[kind.Endpoint]bool{}
	for i, spec := range []kind.Spec{before, now} {
		shakes, ok := spec.(kind.Handshaking)
		if !ok {
			continue
		}
		for _, e := range shakes.Endpoints() {
			if i > 0 && e.Name != "" && !known[e] {
				found = append(found, world.Difference{Text: fmt.Sprintf("look up %s for the peer %s", e.Name, e.Peer)})
			}
			known[e] = true
		}
	}
	return found
}
