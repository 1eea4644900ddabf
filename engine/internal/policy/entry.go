package policy

import (
	"math"
	"net/netip"

	"github.com/netup/netup/engine/internal/part"
	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/observed"
)

// entry is a rule or a route, exactly as the kernel will show it.
type entry interface {
	String() string
	in(*observed.Policy) bool
	// drops reports whether packets end there.
	drops() bool
	key() kernel.ItemKey
	// add and remove return changes that are made in order, up to the first that fails.
	add() []kernel.Change
	remove() []kernel.Change
}

type rule kernel.Rule

func (r rule) String() string             { return "rule " + kernel.Rule(r).String() }
func (r rule) in(p *observed.Policy) bool { return p.HasRule(kernel.Rule(r)) }
func (r rule) drops() bool                { return r.Action != kernel.RuleLookup }
func (r rule) key() kernel.ItemKey        { return kernel.RuleKey(kernel.Rule(r)) }
func (r rule) add() []kernel.Change       { return []kernel.Change{kernel.AddRule{Rule: kernel.Rule(r)}} }
func (r rule) remove() []kernel.Change    { return []kernel.Change{kernel.DelRule{Rule: kernel.Rule(r)}} }

// movedLocal is a rule for the local table that takes the place of the kernel's own. One of the two is
// always there, since the machine would otherwise take no packet.
type movedLocal struct{ rule }

func (m movedLocal) original() rule {
	return rule{Family: m.Family, Table: model.TableLocal, Protocol: kernel.ProtocolKernel}
}

func (m movedLocal) in(p *observed.Policy) bool { return m.rule.in(p) && !m.original().in(p) }
func (m movedLocal) add() []kernel.Change       { return append(m.rule.add(), m.original().remove()...) }
func (m movedLocal) remove() []kernel.Change    { return append(m.original().add(), m.rule.remove()...) }

type route kernel.Route

func (r route) String() string             { return "route " + kernel.Route(r).String() }
func (r route) in(p *observed.Policy) bool { return p.HasDrop(kernel.Route(r)) }
func (r route) drops() bool                { return true }
func (r route) key() kernel.ItemKey        { return kernel.RouteKey("", kernel.Route(r)) }
func (r route) add() []kernel.Change       { return []kernel.Change{kernel.AddRoute{Route: kernel.Route(r)}} }
func (r route) remove() []kernel.Change {
	return []kernel.Change{kernel.DelRoute{Route: kernel.Route(r)}}
}

// wanted lists the routes first, so that no rule leads to a table that is not complete.
func wanted(f Facts) (want []entry) {
	if !f.Up {
		return nil
	}
	applies := func(family model.Family, label string) bool {
		return !f.Config.Idle(label) && (family == model.IPv4 || f.IPv6)
	}
	for _, r := range f.Config.Routes {
		if r.Type != model.Unicast && applies(model.FamilyOf(r.To.Addr()), r.Label) {
			want = append(want, route{To: r.To, Table: r.Table, Type: r.Type, Metric: part.Metric(r), Protocol: kernel.ProtocolStatic})
		}
	}
	for _, r := range f.Config.Rules {
		switch k := ruleOf(r); {
		case !applies(r.Family, r.Label):
		case r.MovesLocal:
			k.Protocol = 0 // as ifupdown2 leaves it, so that a takeover changes nothing
			want = append(want, movedLocal{k})
		default:
			want = append(want, k)
		}
	}
	return want
}

var actions = [...]kernel.RuleAction{
	model.Unicast: kernel.RuleLookup, model.Blackhole: kernel.RuleBlackhole,
	model.Unreachable: kernel.RuleUnreachable, model.Prohibit: kernel.RuleProhibit,
}

func ruleOf(r model.Rule) rule {
	k := rule{
		Family: r.Family, Priority: r.Priority, From: selector(r.From), To: selector(r.To), IIF: r.IIF, OIF: r.OIF,
		Mark: r.Mark, Mask: r.Mask, Invert: r.Invert, Action: actions[r.Type], Protocol: kernel.ProtocolStatic,
	}
	if r.Type == model.Unicast {
		k.Table = r.Table
	}
	if r.SkipDefault {
		k.Extra = kernel.SkipDefault()
	}
	if r.Mark != 0 && r.Mask == math.MaxUint32 {
		k.Mask = 0
	}
	return k
}

// selector returns the zero Prefix for one that matches every address.
func selector(p netip.Prefix) netip.Prefix {
	if p.Bits() == 0 {
		return netip.Prefix{}
	}
	return p
}
