package interfaces

import (
	"cmp"
	"strings"

	"github.com/netup/netup/internal/core/list"
	"github.com/netup/netup/internal/core/model"
)

// mainPriority is that of the kernel's rule for the main table, behind which a rule is rarely of use.
const mainPriority = 32766

// placedRule is a rule with the link and the line that give it.
type placedRule struct {
	model.Rule
	hasPriority bool
	link        *draft
	// rank is that of its stanza.
	rank int
	pos  model.Pos
}

func (s *section) rule(o model.Option) error {
	rule, hasPriority, err := s.context().Rule(strings.Fields(o.Value))
	if rule.Label = s.label; err == nil {
		s.rules = append(s.rules, placedRule{rule, hasPriority, s.link, s.rank, o.Pos})
	}
	return err
}

// numberRules gives the links their rules. As with ip, one without a priority comes before the
// earlier ones. Left to the kernel, the order would be that in which the links come up.
func (r *reader) numberRules() {
	type slot struct {
		family   model.Family
		priority uint32
	}
	list.Sort(r.rules, func(a, b placedRule) int { return cmp.Compare(a.rank, b.rank) })
	r.rules = list.UniqueBy(r.rules, func(p placedRule) placedRule {
		return placedRule{Rule: p.Rule, hasPriority: p.hasPriority, link: p.link}
	})
	stated := map[slot]bool{}
	for _, p := range r.rules {
		if p.hasPriority {
			stated[slot{p.Family, p.Priority}] = true
		}
	}
	next := [2]uint32{mainPriority - 1, mainPriority - 1}
	for _, p := range r.rules {
		if free := &next[p.Family]; !p.hasPriority {
			for *free > 0 && stated[slot{p.Family, *free}] {
				*free--
			}
			if *free == 0 {
				r.errorf(p.pos, p.link.Name, "rule: every priority below %d is taken; give this rule one", mainPriority)
				continue
			}
			p.Priority = *free
			*free--
		}
		p.link.Rules = append(p.link.Rules, p.Rule)
	}
}
