package networkd

import (
	"cmp"
	"math"
	"strings"

	"github.com/netup/netup/config/iproute"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/value"
)

// lackingSelectors narrow a rule in ways that netup does not have. Without one, the rule would take other packets.
const lackingSelectors = "IPProtocol SourcePort DestinationPort User SuppressInterfaceGroup GoTo"

// placedRule is a rule with the link and the section that give it.
type placedRule struct {
	model.Rule
	hasPriority bool
	link        *model.Link
	pos         model.Pos
}

func (v *view) readRules() {
	for _, s := range v.each("RoutingPolicyRule") {
		s.rule()
	}
}

func (s *section) rule() {
	from, to := s.prefix("From"), s.prefix("To")
	r := model.Rule{
		From: iproute.Selector(from), To: iproute.Selector(to), Invert: s.flag("InvertRule", false),
		IIF: s.parse("IncomingInterface", value.LinkName).Value, OIF: s.parse("OutgoingInterface", value.LinkName).Value,
	}
	s.parse("FirewallMark", func(text string) (err error) {
		mark, mask, hasMask := strings.Cut(text, "/")
		if r.Mark, err = parseNumber(mark, math.MaxUint32); err == nil && hasMask {
			r.Mask, err = parseNumber(mask, math.MaxUint32)
		}
		if r.Mask == math.MaxUint32 && r.Mark != 0 {
			r.Mask = 0
		}
		return err
	})
	s.parse("Table", func(text string) (err error) {
		r.Table, err = iproute.Context{Table: s.tableNamed}.RuleTable(text)
		return err
	})
	priority, stated := s.number("Priority"), s.choice("Family", "ipv4 ipv6 both")
	r.Priority = *cmp.Or(priority, new(uint32))
	lacking := s.last(lackingSelectors)
	var known bool
	if r.Type, known = s.routeType("table goto nop"); !known {
		lacking = s.last("Type")
	} else if r.Type != model.Unicast {
		r.Table = model.TableMain
	}
	if o := s.last("SuppressPrefixLength"); o.Value == "0" {
		r.SkipDefault = r.Type == model.Unicast
	} else if o.Name != "" {
		lacking = o
	}
	if tos := s.number("TypeOfService"); tos != nil && *tos != 0 {
		lacking = s.last("TypeOfService")
	}
	if s.flag("L3MasterDevice", false) {
		lacking = s.last("L3MasterDevice")
	}
	s.checkSpelling("RoutingPolicyRule")
	v4 := from.Addr().Is4() || to.Addr().Is4() || stated == "ipv4" || stated == "both"
	v6 := from.Addr().Is6() || to.Addr().Is6() || stated == "ipv6" || stated == "both"
	switch {
	case s.failed:
	case lacking.Name != "":
		s.errorf(&lacking.Pos, "%s: netup does not support this in a rule, and leaves the rule out; add it with another tool", written(&lacking))
	case v4 && v6 && (from.IsValid() || to.IsValid()):
		s.errorf(&s.pos, "From=, To= and Family= of this rule name different families; keep to one")
	default:
		for family, wanted := range [...]bool{model.IPv4: v4 || !v6, model.IPv6: v6} {
			if r.Family = model.Family(family); wanted {
				s.rules = append(s.rules, placedRule{r, priority != nil, s.link, s.pos})
			}
		}
	}
}

// settleRules gives the links their rules. One that states no priority comes before the earlier ones.
func (r *reader) settleRules() {
	var free iproute.Priorities
	for i := range r.rules {
		if p := &r.rules[i]; p.hasPriority {
			free.Reserve(p.Family, p.Priority)
		}
	}
	// The links that share a rule share its priority too.
	given, held := map[string]int{}, map[string]int{}
	for i := range r.rules {
		p := &r.rules[i]
		if text := p.String(); !p.hasPriority {
			if given[text] == 0 {
				given[text] = int(free.Next(p.Family))
			}
			if p.Priority = uint32(given[text]); p.Priority == 0 {
				r.report(model.Error, &p.pos, p.link.Name, "every priority before the main table's is taken; give this rule a Priority=")
				continue
			}
		}
		if held[p.link.Name+" "+p.String()]++; held[p.link.Name+" "+p.String()] == 1 {
			p.link.Rules = append(p.link.Rules, p.Rule)
		}
	}
}
