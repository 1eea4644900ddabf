package engine

import (
	"maps"
	"slices"

	"github.com/netup/netup/internal/kind"
	"github.com/netup/netup/internal/model"
	"github.com/netup/netup/internal/world"
)

// graph is the plan, as nodes and edges.
type graph struct {
	plan *kind.Plan
	// nodes holds the declared nodes, retired ones too, by name.
	nodes map[string]*node
	// byMAC are the nodes that pick their NIC by its address, and collectors those with member patterns.
	byMAC, collectors []*node
	// templates make a node for each NIC that they match. The one for every NIC is last.
	templates []*model.Link
	// belowStated is the highest metric that ranks above every default route with a stated one.
	belowStated uint32
	// leaving takes every link down.
	leaving bool
}

func (g *graph) layOut(plan *kind.Plan) {
	g.plan, g.byMAC, g.collectors, g.templates = plan, nil, nil, nil
	for _, n := range g.nodes {
		n.retired = true
	}
	var planned []*node
	for i, cfg := range plan.Links {
		if cfg.Select == model.ByPattern || cfg.Select == model.EveryNIC {
			g.templates = append(g.templates, cfg)
		} else {
			planned = append(planned, g.declare(cfg, i))
		}
	}
	slices.SortStableFunc(g.templates, func(a, b *model.Link) int { return int(a.Select) - int(b.Select) })
	for _, n := range planned {
		g.connect(n)
	}
	for _, n := range planned {
		g.collect(n)
	}
	g.rank(planned)
}

// rank orders the default routes that state no metric.
func (g *graph) rank(planned []*node) {
	var gateways [2]uint32
	var leases uint32
	g.belowStated = everyNICMetric - 1
	stated := func(metric *uint32) {
		if metric != nil && *metric > 0 {
			g.belowStated = min(g.belowStated, *metric-1)
		}
	}
	for _, n := range planned {
		n.gatewayRank, n.leaseRank = gateways, leases
		if n.cfg.DHCP4 {
			leases++
			stated(n.cfg.DHCP.Metric)
		}
		for _, r := range slices.Concat(n.cfg.Gateways, n.cfg.Routes) {
			if r.To == model.IPv4.Default() {
				stated(r.Metric)
			}
			if r.To.Bits() == 0 && r.Metric == nil && n.cfg.Start != model.OnRequest {
				gateways[model.FamilyOf(r.To.Addr())]++
			}
		}
	}
}

func (g *graph) declare(cfg *model.Link, order int) *node {
	n := g.nodes[cfg.Name]
	if n == nil {
		n = &node{name: cfg.Name, cfg: cfg}
		g.nodes[cfg.Name] = n
	}
	stays := func(member string) bool { return slices.Contains(cfg.Members, member) }
	if n.dev != nil && len(n.cfg.Members) > 0 && !slices.ContainsFunc(n.cfg.Members, stays) {
		n.dev.losses, n.dev.rewired = -1, true // other members may lead to another network, though carrier never drops
	}
	n.previous = nil
	if n.cfg.Kind == cfg.Kind {
		n.previous = n.spec
	}
	n.cfg, n.spec, n.order, n.retired = cfg, g.plan.Specs[cfg.Name], order, false
	n.parent, n.master, n.children, n.members, n.copies = nil, nil, nil, nil, nil
	if cfg.Select == model.ByMAC {
		g.byMAC = append(g.byMAC, n)
	}
	if len(cfg.MemberPatterns) > 0 && !cfg.Broken {
		g.collectors = append(g.collectors, n)
	}
	return n
}

func (g *graph) planned(name string) *node {
	if n := g.nodes[name]; n != nil && !n.retired {
		return n
	}
	return nil
}

func (g *graph) connect(n *node) {
	if n.parent = g.planned(n.cfg.Parent); n.parent != nil {
		n.parent.children = append(n.parent.children, n)
	}
	for _, name := range n.cfg.Members {
		if m := g.planned(name); m != nil {
			m.master, n.members = n, append(n.members, m)
		}
	}
	if n.spec != nil {
		if source := g.planned(n.spec.Address().CopyOf); source != nil {
			source.copies = append(source.copies, n)
		}
	}
}

// collect puts a declared link under the first master whose pattern takes it.
func (g *graph) collect(n *node) {
	if len(g.collectors) == 0 || n.master != nil || n.addressed() || n.loopback() || len(n.members) > 0 {
		return
	}
	if master := g.collector(n.name); master != nil && !n.standsOn(master) && !master.standsOn(n) {
		n.master, master.members = master, append(master.members, n)
	}
}

func (g *graph) collector(name string) *node {
	for _, master := range g.collectors {
		for _, pattern := range master.cfg.MemberPatterns {
			if name != master.name && pattern.MatchString(name) {
				return master
			}
		}
	}
	return nil
}

func (g *graph) sorted() []*node { return slices.SortedFunc(maps.Values(g.nodes), byOrder) }

// activate works out which declared links should be up, and the MTU that each must offer.
func (g *graph) activate(hold func(name string) world.Hold) {
	var blocked func(*node) bool
	blocked = func(n *node) bool {
		return n != nil && (hold(n.label()) == world.HoldDown || blocked(n.parent))
	}
	var start func(n *node, mtu int)
	start = func(n *node, mtu int) {
		if blocked(n) || (n.active && mtu <= n.minMTU) {
			return
		}
		n.active, n.minMTU = true, max(n.minMTU, mtu)
		if n.cfg.MTU != 0 {
			mtu = n.cfg.MTU
		}
		for _, l := range n.lower() {
			start(l, mtu)
		}
	}
	for _, n := range g.nodes {
		n.active, n.minMTU = false, 0
	}
	for _, n := range g.nodes {
		// A member that is there only for its master goes down with it.
		auto := n.cfg.Start != model.OnRequest && (n.addressed() || !blocked(n.master))
		wanted := !n.retired && (auto || hold(n.label()) == world.HoldUp)
		if (wanted && !g.leaving) || (n.dev != nil && n.dev.pinned) {
			start(n, 0)
		}
	}
}

// reactivate follows a change of the plan or of a hold.
func (e *Engine) reactivate() {
	all := e.all()
	for _, n := range all {
		if n.origin != declared {
			n.active, n.minMTU = false, 0
		}
	}
	e.activate(e.hold)
	// Lower links come first, so that most links are built in one visit.
	var visit func(*node)
	visit = func(n *node) {
		if !e.dirty.in[n] {
			for _, l := range n.lower() {
				visit(l)
			}
			e.dirty.push(n)
		}
	}
	waiting := e.dirty.items
	e.dirty = queue[*node]{}
	for _, n := range all {
		if n.origin != declared {
			e.activateDynamic(n)
		}
		n.attempts, n.hooks.wanted = nil, nil
		visit(n)
	}
	// A node that has just lost its device is in no other list, and still has to be dropped.
	for _, n := range waiting {
		e.dirty.push(n)
	}
}

// all returns every node: the declared ones in order, then the others.
func (e *Engine) all() []*node {
	all := e.sorted()
	for _, index := range slices.Sorted(maps.Keys(e.devices)) {
		if n := e.devices[index].node; n.origin != declared {
			all = append(all, n)
		}
	}
	return all
}

func (e *Engine) activateDynamic(n *node) {
	hold := e.hold(n.label())
	switch {
	case n.dev.pinned:
		n.active = true
	case n.origin == foreign || e.leaving || hold == world.HoldDown:
		n.active = false
	case n.origin == patternMember:
		n.active, n.minMTU = n.master.active, max(n.master.cfg.MTU, n.master.minMTU)
	default:
		n.active = n.cfg.Start != model.OnRequest || hold == world.HoldUp
	}
}

// drop forgets a node that has nothing left to do.
func (e *Engine) drop(n *node) {
	if n.dev != nil {
		e.touched.push(n.dev.Index)
	}
	if n.origin == declared {
		delete(e.nodes, n.name)
	}
	if m := n.master; m != nil {
		m.members = slices.DeleteFunc(m.members, func(other *node) bool { return other == n })
		e.dirty.push(m)
	}
	if n.origin != foreign && e.planned(n.name) == nil && !e.inUse(n) {
		e.store(n.keepsake(e.records[n.name]))
	}
	n.dropped, n.active = true, false
	e.forget(n)
}

// keepsake is what stays of a dropped node's record: a revert brings a declared link back as it was.
func (n *node) keepsake(r world.Record) world.Record {
	if r.Name = n.name; n.origin != declared {
		return world.Record{Name: n.name}
	}
	kept := r.Lasting()
	if r.Hold == world.HoldUp {
		kept.Hold = r.Hold
	}
	return kept
}

// inUse reports whether another node has taken over the name, and with it the record.
func (e *Engine) inUse(n *node) bool {
	l := e.seen.Named(n.name)
	return l != nil && e.devices[l.Index] != nil && e.devices[l.Index].node != n
}
