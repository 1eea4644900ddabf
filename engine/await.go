package engine

import (
	"cmp"
	"maps"
	"net/netip"
	"slices"

	"github.com/netup/netup/engine/internal/online"
	"github.com/netup/netup/internal/core/list"
	"github.com/netup/netup/internal/core/status"
	"github.com/netup/netup/internal/core/world"
)

// Await says what callers are waiting for, so that the engine proves it and asks at a quicker pace.
func (e *Engine) Await(waits []world.Condition) {
	e.waits = waits
	e.hurry()
}

func (e *Engine) awaited(n *node) bool {
	return slices.ContainsFunc(e.waits, func(c world.Condition) bool {
		return len(c.RouteTo) > 0 || slices.Contains(c.Links, n.dev.Name) || slices.Contains(c.Links, n.Name)
	})
}

// updateDemands finds the next hops toward the hosts that callers wait for. It reports whether they changed.
func (e *Engine) updateDemands() bool {
	demands := map[int][]netip.Addr{}
	for _, c := range e.waits {
		for _, host := range c.RouteTo {
			if r, err := e.world.RouteTo(host); err == nil {
				demands[r.Index] = list.Add(demands[r.Index], cmp.Or(r.Via, host))
			}
		}
	}
	if maps.EqualFunc(demands, e.demands, slices.Equal) {
		return false
	}
	for _, index := range slices.Concat(slices.Sorted(maps.Keys(demands)), slices.Sorted(maps.Keys(e.demands))) {
		e.touched.push(index)
	}
	e.demands = demands
	return true
}

// Met reports whether a condition is met, and otherwise why not. A RouteTo must have been awaited.
func (e *Engine) Met(c world.Condition) (bool, []status.Reason) {
	if !e.quiet() {
		return false, nil
	}
	resolved := online.Condition{Any: c.Any, Configured: c.Configured}
	if len(e.jobs.running) > 0 {
		resolved.HookOf = e.jobs.running[slices.Min(slices.Collect(maps.Keys(e.jobs.running)))].ID
	}
	for _, name := range c.Links {
		resolved.Links = append(resolved.Links, online.Named{Name: name, ID: e.roles.Find(e.seen, name)})
	}
	for _, addr := range c.RouteTo {
		host := online.Host{Addr: addr}
		if r, err := e.world.RouteTo(addr); err == nil {
			host.Route = r
		}
		resolved.Hosts = append(resolved.Hosts, host)
	}
	return e.rule.Met(e.explainFacts(), resolved)
}
