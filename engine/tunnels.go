package engine

import (
	"net/netip"

	"github.com/netup/netup/engine/internal/farend"
	"github.com/netup/netup/engine/internal/part"
	"github.com/netup/netup/internal/core/clock"
	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/kind"
	"github.com/netup/netup/internal/core/list"
	"github.com/netup/netup/internal/core/model"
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
	if e.tunnels.put(n, t.far != nil); t.far != nil && t.far.Cut {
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

// followTunnels has the next hops under the tunnels proven, and each tunnel judged again whose way has changed.
func (e *Engine) followTunnels() {
	if len(e.tunnels) == 0 {
		return
	}
	e.ways.awaitedUnderlay = e.rule.AwaitedUnderlay()
	for _, n := range e.tunnels.inOrder() {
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
