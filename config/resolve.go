package config

import (
	"github.com/netup/netup/internal/core/kind"
	"github.com/netup/netup/internal/core/model"
)

// resolver has each kind weigh the settings of its links.
type resolver struct {
	*graph
	children map[string][]*model.Link
	vrfOf    map[string]*model.Link
	specs    map[string]kind.Spec
	problems map[string][]model.Problem
}

// resolveKinds returns the Spec of each link that has a kind. It is nil for one that cannot be built, which is then Broken.
func (g *graph) resolveKinds() map[string]kind.Spec {
	r := resolver{g, map[string][]*model.Link{}, map[string]*model.Link{}, map[string]kind.Spec{}, map[string][]model.Problem{}}
	for _, l := range g.Links {
		if l.Parent != "" {
			r.children[l.Parent] = append(r.children[l.Parent], l)
		}
		if g.isVRF[l.Kind] {
			for _, member := range l.Members {
				r.vrfOf[member] = l
			}
		}
	}
	for _, l := range g.Links {
		if l.Kind != "" {
			l.Broken = r.resolve(l) == nil || l.Broken
			g.Problems = append(g.Problems, r.problems[l.Name]...)
			if router, ok := r.specs[l.Name].(kind.Router); ok {
				routes, rules := router.Routing()
				l.Routes, l.Rules = append(l.Routes, routes...), append(l.Rules, rules...)
			}
		}
	}
	return r.specs
}

// resolve takes a link's children first, since its kind may ask what they are.
func (r resolver) resolve(l *model.Link) kind.Spec {
	if spec, begun := r.specs[l.Name]; begun {
		return spec
	}
	r.specs[l.Name] = nil // ends the descent where the parents form a cycle
	around := kind.Neighbours{Peer: r.links[l.Peer], VRF: r.vrfOf[l.Name]}
	for _, child := range r.children[l.Name] {
		around.Children = append(around.Children, kind.Child{Link: child, Spec: r.resolve(child)})
	}
	for _, name := range l.Members {
		around.Members = append(around.Members, r.links[name])
	}
	spec, problems := r.kinds[l.Kind].Resolve(l, around)
	if r.specs[l.Name] = spec; problems != nil {
		r.problems[l.Name] = problems
	}
	return spec
}
