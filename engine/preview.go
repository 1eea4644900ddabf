package engine

import (
	"fmt"
	"reflect"
	"slices"

	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/kind"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/world"
)

// Forecast returns the links of a plan that come up unasked, and those that "online" waits for.
// A pattern stands for each NIC that it will match.
func Forecast(plan *kind.Plan) (started, required map[string]bool) {
	e := &Engine{graph: graph{nodes: map[string]*node{}}}
	e.layOut(plan)
	e.activate(e.hold)
	nodes := e.sorted()
	for _, t := range e.templates {
		n := &node{name: t.Name, cfg: t, origin: matched, active: t.Start != model.OnRequest}
		if t.Select == model.EveryNIC {
			n.origin = everyNIC
		}
		nodes = append(nodes, n)
	}
	started, required = map[string]bool{}, map[string]bool{}
	for _, n := range nodes {
		started[n.name], required[n.name] = n.active, e.required(n)
	}
	return started, required
}

// Preview lists what Configure would change, and changes nothing.
func (e *Engine) Preview(plan *kind.Plan) []world.Difference {
	next := graph{nodes: map[string]*node{}}
	next.layOut(plan)
	next.activate(e.hold)
	p := preview{engine: e}
	for _, old := range e.all() {
		if !old.active || (old.origin == declared && next.isActive(old.name)) {
			continue
		}
		p.link = old.label()
		switch successor := next.successor(old); {
		case successor == nil:
			p.add(old.dev != nil, "take down")
		case old.origin != patternMember:
			p.compareSettings(old, successor)
		}
	}
	for _, n := range next.sorted() {
		p.link = n.name
		switch old := e.planned(n.name); {
		case !n.active:
		case old != nil && old.active:
			p.compare(old, n)
		case n.spec != nil:
			p.add(false, "create the %s", n.cfg.Kind)
			p.compareAddressing(bare, n.cfg)
		case e.find(n.name) == nil || !e.find(n.name).active:
			p.add(false, "bring up")
			p.compareAddressing(bare, n.cfg)
		}
	}
	p.link = ""
	if len(next.templates) > len(e.templates) {
		p.add(false, "configure the NICs that match %s", next.templates[len(next.templates)-1].Name)
	}
	for _, r := range plan.Renames {
		if !slices.ContainsFunc(e.plan.Renames, func(old model.Rename) bool { return old.From == r.From && old.To == r.To }) {
			p.add(false, "rename a NIC to %s, once it is not in use", r.To)
		}
	}
	return p.found
}

func (g *graph) isActive(name string) bool { return g.nodes[name] != nil && g.nodes[name].active }

// successor returns the role in g of a link that g does not start under the same key.
func (g *graph) successor(old *node) *node {
	if n := g.nodes[old.label()]; n != nil {
		if n.active {
			return n
		}
		return nil
	}
	if old.dev == nil {
		return nil
	}
	if master := g.collector(old.label()); master != nil && master.active {
		return &node{cfg: bare, master: master}
	}
	for _, t := range g.templates {
		if (t.Select == model.EveryNIC && isNIC(old.dev.Link)) || (t.Select == model.ByPattern && matches(t.Match, old.dev.Link)) {
			return &node{cfg: t}
		}
	}
	return nil
}

type preview struct {
	engine *Engine
	link   string
	found  []world.Difference
}

func (p *preview) add(interrupts bool, format string, args ...any) {
	p.found = append(p.found, world.Difference{Link: p.link, Text: model.Printable(fmt.Sprintf(format, args...)), Interrupts: interrupts})
}

func (p *preview) compare(old, n *node) {
	var steps []kind.Step
	sameShape := old.cfg.Kind == n.cfg.Kind && old.cfg.Parent == n.cfg.Parent
	if sameShape && old.dev != nil && n.spec != nil {
		view := p.engine.view(old)
		view.Previous = old.spec
		steps = n.spec.Tune(view)
	}
	if !sameShape {
		p.add(true, "delete the link and make it again")
		return
	}
	if old.inMaster() && n.master != nil && n.master.name == old.master.name && n.master.spec != nil && n.master.cfg.Kind == old.master.cfg.Kind {
		view := p.engine.view(old.master)
		view.Previous = old.master.spec
		steps = append(steps, n.master.spec.(kind.Master).Join(view, old.dev.port())...)
	}
	for _, s := range steps {
		p.add(s.Interrupts, "%s", s.Changes[len(s.Changes)-1])
	}
	p.compareSettings(old, n)
}

func masterName(n *node) string {
	if n.master == nil || !n.master.active {
		return ""
	}
	return n.master.name
}

func (p *preview) compareSettings(old, n *node) {
	if from, to := masterName(old), masterName(n); from != to {
		if from != "" {
			p.add(true, "leave %s", from)
		}
		if to != "" {
			p.add(old.cfg.Addressed() || len(old.children) > 0, "join %s", to)
		}
	}
	a, b := old.cfg, n.cfg
	// Many drivers restart the NIC to change its MTU.
	switch {
	case a.MTU != b.MTU && b.MTU == 0:
		p.add(n.spec == nil, "go back to the default mtu")
	case a.MTU != b.MTU:
		p.add(n.spec == nil, "set mtu %d", b.MTU)
	case b.MTU == 0 && old.dev != nil && old.dev.MTU < n.minMTU:
		p.add(n.spec == nil, "raise mtu to %d", n.minMTU)
	}
	if (a.MAC != b.MAC && !b.MAC.IsZero()) || (b.RandomMAC && !a.RandomMAC) {
		p.add(true, "change hwaddress")
	}
	if a.KeepDown != b.KeepDown {
		p.add(b.KeepDown, "%s", kernel.SetUp{Up: !b.KeepDown})
	}
	if a.Description != b.Description {
		p.add(false, "set alias %q", b.Description)
	}
	p.compareAddressing(a, b)
}

func (p *preview) compareAddressing(a, b *model.Link) {
	was, now := describe(a), describe(b)
	for _, item := range now {
		if !slices.Contains(was, item) {
			p.add(false, "%s %s", item.add, item.text)
		}
	}
	for _, item := range was {
		if !slices.Contains(now, item) && item.remove != "" {
			p.add(item.remove == "remove" || item.remove == "stop", "%s %s", item.remove, item.text)
		}
	}
	if !reflect.DeepEqual(a.DNS, b.DNS) {
		p.add(false, "publish other DNS settings")
	}
	if a.DHCP4 && b.DHCP4 && !reflect.DeepEqual(a.DHCP, b.DHCP) {
		p.add(false, "change the DHCP options")
	}
}
