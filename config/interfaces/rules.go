package interfaces

import (
	"cmp"
	"strings"

	"github.com/netup/netup/config/iproute"
	"github.com/netup/netup/internal/core/list"
	"github.com/netup/netup/internal/core/model"
)

// placedRule is a rule with the link and the line that give it.
type placedRule struct {
	model.Rule
	hasPriority bool
	link        *draft
	// rank is that of its stanza.
	rank int
	pos  model.Pos
}

func (s *section) rule(o *model.Option) error {
	rule, hasPriority, err := s.context().Rule(strings.Fields(o.Value))
	if rule.Label = s.label; err == nil {
		s.rules = append(s.rules, placedRule{rule, hasPriority, s.link, s.rank, o.Pos})
	}
	return err
}

// numberRules gives the links their rules.
func (r *reader) numberRules() {
	list.Sort(r.rules, func(a, b placedRule) int { return cmp.Compare(a.rank, b.rank) })
	r.rules = list.UniqueBy(r.rules, func(p placedRule) placedRule {
		return placedRule{Rule: p.Rule, hasPriority: p.hasPriority, link: p.link}
	})
	var free iproute.Priorities
	for _, p := range r.rules {
		if p.hasPriority {
			free.Reserve(p.Family, p.Priority)
		}
	}
	for _, p := range r.rules {
		if !p.hasPriority {
			if p.Priority = free.Next(p.Family); p.Priority == 0 {
				r.errorf(&p.pos, p.link.Name, "rule: every priority below %d is taken; give this rule one", iproute.MainPriority)
				continue
			}
		}
		p.link.Rules = append(p.link.Rules, p.Rule)
	}
}
