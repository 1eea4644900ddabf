package engine

import (
	"maps"

	"github.com/netup/netup/engine/internal/online"
	"github.com/netup/netup/internal/core/clock"
	"github.com/netup/netup/internal/core/list"
	"github.com/netup/netup/internal/core/slices"
	"github.com/netup/netup/internal/core/status"
	"github.com/netup/netup/internal/core/world"
)

// Await says what callers are waiting for, so that the engine proves it and asks at a quicker pace.
func (e *Engine) Await(now clock.Instant, waits []world.Condition) {
	fresh := len(waits) > len(e.waits)
	e.now, e.waits = now, waits
	e.doubtPaths()
	if e.hurry(); fresh {
		e.rule.StartWait(now)
		e.demandProof()
	}
}

// demandProof has the gateways asked whose answer has become too old.
func (e *Engine) demandProof() {
	for _, index := range list.Keys(e.ways.demands) {
		e.touched.push(index)
	}
	e.dirtyAll(e.tunnels)
	for _, n := range e.routed() {
		if e.awaited(n) {
			e.dirty.push(n)
		}
	}
}

func (e *Engine) awaited(n *node) bool {
	return slices.ContainsFunc(e.waits, func(c world.Condition) bool {
		return c.Any || len(c.RouteTo) > 0 || c.VRF != "" || slices.Contains(c.Links, n.dev.Name) || slices.Contains(c.Links, n.Name)
	})
}

// hostsOf returns the hosts of a condition, with the kernel's paths to each.
func (e *Engine) hostsOf(c world.Condition) (hosts []online.Host) {
	if c.VRF != "" {
		return e.hostsInVRF(c)
	}
	for _, addr := range c.RouteTo {
		hosts = append(hosts, online.Host{Addr: addr, Paths: e.lookUp(addr)})
	}
	return hosts
}

// Met reports whether a condition is met, and otherwise why not. It must have been awaited.
func (e *Engine) Met(c world.Condition) (bool, []status.Reason) {
	if !e.quiet() {
		return false, nil
	}
	resolved := online.Condition{Any: c.Any, Configured: c.Configured, HookOf: e.line.Waiting()}
	if len(e.jobs.running) > 0 {
		resolved.HookOf = e.jobs.running[slices.Min(slices.Collect(maps.Keys(e.jobs.running)))].ID
	}
	for _, name := range c.Links {
		resolved.Links = append(resolved.Links, online.Named{Name: name, ID: e.roles.Find(e.seen, name)})
	}
	if resolved.Hosts = e.hostsOf(c); c.VRF != "" && resolved.Hosts == nil {
		return false, e.whyNoWayOut(c.VRF)
	}
	return e.rule.Met(e.explainFacts(), resolved)
}
