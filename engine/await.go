package engine

import (
	"cmp"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strings"

	"github.com/netup/netup/client"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/world"
)

// Await says what callers are waiting for, so that the engine proves it and asks at a quicker pace.
func (e *Engine) Await(waits []world.Condition) {
	e.waits = waits
	e.hurry()
}

func (e *Engine) awaited(d *device) bool {
	return slices.ContainsFunc(e.waits, func(c world.Condition) bool {
		return len(c.RouteTo) > 0 || slices.Contains(c.Links, d.Name) || slices.Contains(c.Links, d.node.name)
	})
}

// updateDemands finds the next hops toward the hosts that callers wait for. It reports whether they changed.
func (e *Engine) updateDemands() bool {
	var demands map[int][]netip.Addr
	for _, c := range e.waits {
		for _, host := range c.RouteTo {
			if r, err := e.world.RouteTo(host); err == nil {
				if demands == nil {
					demands = map[int][]netip.Addr{}
				}
				demands[r.Index] = appendNew(demands[r.Index], cmp.Or(r.Via, host))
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

// Holds reports whether a condition holds, and otherwise why not. A RouteTo must have been awaited.
func (e *Engine) Holds(c world.Condition) (bool, []client.Reason) {
	if !e.quiet() {
		return false, nil
	}
	if len(c.Links) == 0 && !c.Any && len(c.RouteTo) == 0 && !c.Configured {
		return e.online, e.reasons()
	}
	if c.Configured {
		if why := e.unconfigured(); why != nil {
			return false, why
		}
	}
	for _, name := range c.Links {
		n := e.find(name)
		if n == nil {
			return false, []client.Reason{{Code: codeUnknown, Link: model.Printable(name), Text: "is not present, or not configured"}}
		}
		if n.state != client.StateUsable && (n.state != client.StateUp || (n.cfg.Addressed() && !n.loopback())) {
			return false, e.chain(n)
		}
	}
	if c.Any && len(e.usable) == 0 {
		return false, e.reasons()
	}
	if why := e.unreached(c.RouteTo); why != nil {
		return false, why
	}
	if !e.published() && (len(c.Links) > 0 || c.Any || len(c.RouteTo) > 0) {
		return false, machineReason(codePublishing, "the DNS servers are being published")
	}
	return true, nil
}

func (e *Engine) unconfigured() []client.Reason {
	if n := e.udevWaiters.first(furthest); n != nil {
		return e.chain(n)
	}
	if len(e.jobs.running) > 0 {
		j := e.jobs.running[slices.Min(slices.Collect(maps.Keys(e.jobs.running)))]
		return []client.Reason{{Code: codeHook, Link: j.node.label(), Text: j.phase.String() + " hook is running"}}
	}
	return nil
}

// unreached returns nil if a packet can leave toward one of the hosts, or there are none.
func (e *Engine) unreached(hosts []netip.Addr) []client.Reason {
	var why []client.Reason
	for _, host := range hosts {
		next := e.unreachedHost(host)
		if next == nil {
			return nil
		}
		if why == nil || why[0].Code == codeNoRoute {
			why = next
		}
	}
	return why
}

func (e *Engine) unreachedHost(host netip.Addr) []client.Reason {
	r, err := e.world.RouteTo(host)
	d := e.devices[r.Index]
	if err != nil || d == nil {
		return append(machineReason(codeNoRoute, fmt.Sprintf("no route to %s", host)), e.reasons()...)
	}
	n, f, hop := d.node, model.FamilyOf(host), cmp.Or(r.Via, host)
	var w wait
	switch {
	case d.Loopback:
		return nil
	case !d.carried || n.wait.code == codeHook || d.sessions()[f].out.Confirming:
		if chain := e.chain(n); chain != nil {
			return chain
		}
		w = wait{code: codeNoCarrier, text: "no carrier"}
	case !d.hasAddress(f):
		w = noAddress(f)
	case f == model.IPv6 && n.active && e.lackingAuto6(d).code == codeNoLease:
		w = e.lackingAuto6(d)
	case !d.proven(hop):
		w = d.silence("next hop", hop)
	default:
		return nil
	}
	return []client.Reason{{Code: w.code, Link: n.label(), Text: w.text}}
}

// find returns the node that a user means by the name of a link or an alias.
func (e *Engine) find(name string) *node {
	if n := e.planned(name); n != nil {
		return n
	}
	if l := e.seen.Named(name); l != nil && e.devices[l.Index] != nil {
		return e.devices[l.Index].node
	}
	base, _, _ := strings.Cut(name, ":")
	if n := e.planned(base); n != nil && slices.ContainsFunc(n.cfg.Ifupdown.Stanzas, func(s *model.Stanza) bool { return s.Iface == name }) {
		return n
	}
	return nil
}
