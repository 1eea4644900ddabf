package engine

import (
	"maps"
	"slices"

	"github.com/netup/netup/internal/core/kind"
	"github.com/netup/netup/internal/core/model"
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
		n.retired, n.base = true, nil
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

func (g *graph) declare(cfg *model.Link, order int) *node {
	n := g.nodes[cfg.Name]
	if n == nil {
		n = &node{name: cfg.Name, cfg: cfg}
		g.nodes[cfg.Name] = n
	}
	stays := func(member string) bool { return slices.Contains(cfg.Members, member) }
	if n.dev != nil && len(n.cfg.Members) > 0 && !slices.ContainsFunc(n.cfg.Members, stays) {
		n.shedding = true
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
		if source := g.planned(n.spec.Traits().MAC.CopyOf); source != nil {
			source.copies = append(source.copies, n)
		}
	}
}

// collect puts a declared link under the first master whose pattern takes it.
func (g *graph) collect(n *node) {
	if len(g.collectors) == 0 || n.master != nil || n.cfg.Addressed() || n.loopback() || len(n.members) > 0 {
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
