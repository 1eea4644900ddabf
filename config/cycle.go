package config

import (
	"fmt"
	"strings"

	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/slices"
)

// cutCycles breaks each link that stands on itself, however far down, and removes the edges among such links.
func (g *graph) cutCycles() {
	t := tarjan{graph: g, index: map[*model.Link]int{}}
	for _, l := range g.Links {
		if l.Kind != "" {
			t.visit(l)
		}
	}
}

// tarjan finds the strongly connected components.
type tarjan struct {
	*graph
	stack []*model.Link
	// index is a link's place on the stack, or settled once its component is known.
	index map[*model.Link]int
}

const settled = 1 << 30

// visit returns the lowest place on the stack that a link reaches.
func (t *tarjan) visit(l *model.Link) int {
	if i, seen := t.index[l]; seen {
		return i
	}
	own := len(t.stack)
	t.index[l], t.stack = own, append(t.stack, l)
	lowest := settled
	for _, name := range l.Lower() {
		lowest = min(lowest, t.visit(t.links[name]))
	}
	if lowest < own {
		return lowest
	}
	component := t.stack[own:]
	if lowest == own {
		t.cut(component)
	}
	for _, member := range component {
		t.index[member] = settled
	}
	t.stack = t.stack[:own]
	return settled
}

func (g *graph) cut(component []*model.Link) {
	const mostNamed = 8
	inside := map[string]bool{}
	for _, l := range component {
		inside[l.Name] = true
	}
	isInside := func(name string) bool { return inside[name] }
	var first model.Pos
	var edges []string
	for i, l := range component[:min(len(component), mostNamed)] {
		below := l.Lower()
		name := below[slices.IndexFunc(below, isInside)]
		pos := g.edgePos(l, name)
		if i == 0 {
			first = pos
		}
		edges = append(edges, fmt.Sprintf("%s stands on %s (%s)", l.Name, name, pos))
	}
	if more := len(component) - len(edges); more > 0 {
		edges = append(edges, fmt.Sprintf("and %d more", more))
	}
	g.report(model.Error, &first, component[0].Name, "a cycle: %s; remove one of these", strings.Join(edges, ", "))
	reported := &g.Problems[len(g.Problems)-1]
	for _, l := range component[1:] {
		reported.OtherLinks = append(reported.OtherLinks, l.Name)
	}
	for _, l := range component {
		l.Broken, l.Members = true, slices.DeleteFunc(l.Members, isInside)
		if inside[l.Parent] {
			l.Parent = ""
		}
	}
}
