package observed

import (
	"cmp"

	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/list"
)

// Policy is the routing that hangs on no link: the rules, and the routes that drop packets.
type Policy struct {
	// rules holds the number of each one's arrival, since the kernel puts a rule behind those of its priority.
	rules    map[kernel.Rule]int
	arrivals int
	drops    map[kernel.Route]bool
	// Losses counts the events that may have taken one of them away.
	Losses int
}

// Policy returns the machine's. The pointer stays good, and only events change what it points to.
func (s *State) Policy() *Policy { return &s.policy }

// HasRule reports whether exactly that rule is there.
func (p *Policy) HasRule(r kernel.Rule) bool { return p.rules[r] != 0 }

// Precedes reports whether the kernel asks a before b. Both are there, with one family and priority.
func (p *Policy) Precedes(a, b kernel.Rule) bool { return p.rules[a] < p.rules[b] }

// HasDrop reports whether exactly that blackhole, unreachable or prohibit route is there.
func (p *Policy) HasDrop(r kernel.Route) bool { return p.drops[r] }

// Rules returns all rules, by family and then in the kernel's order.
func (p *Policy) Rules() []kernel.Rule {
	return list.KeysBy(p.rules, func(a, b kernel.Rule) int {
		return cmp.Or(cmp.Compare(a.Family, b.Family), cmp.Compare(a.Priority, b.Priority), cmp.Compare(p.rules[a], p.rules[b]))
	})
}

// Drops returns the routes that drop packets, by table, destination and metric.
func (p *Policy) Drops() []kernel.Route {
	return list.KeysBy(p.drops, func(a, b kernel.Route) int {
		return cmp.Or(cmp.Compare(a.Table, b.Table), a.To.Compare(b.To), cmp.Compare(a.Metric, b.Metric), cmp.Compare(a.Type, b.Type))
	})
}

func (p *Policy) reset() {
	p.rules, p.drops = map[kernel.Rule]int{}, map[kernel.Route]bool{}
	p.Losses++
}

func (p *Policy) ruleSeen(r kernel.Rule) {
	if !p.HasRule(r) {
		p.arrivals++
		p.rules[r] = p.arrivals
	}
}

func (p *Policy) ruleGone(r kernel.Rule) {
	delete(p.rules, r)
	p.Losses++
}

func (p *Policy) dropGone(r kernel.Route) {
	delete(p.drops, r)
	p.Losses++
}

func (p *Policy) replaced(by kernel.Route) {
	for r := range p.drops {
		if r.Destination() == by.Destination() && r.Metric == by.Metric {
			p.dropGone(r)
		}
	}
}
