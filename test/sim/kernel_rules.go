package sim

import (
	"cmp"
	"math"
	"net/netip"
	"slices"

	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/model"
)

type rule struct {
	kernel.Rule
	maker maker
}

func defaultRules() (rules []rule) {
	for _, r := range []kernel.Rule{
		{Table: model.TableLocal}, {Family: model.IPv6, Table: model.TableLocal},
		{Priority: 32766}, {Family: model.IPv6, Priority: 32766}, {Priority: 32767, Table: model.TableDefault},
	} {
		r.Protocol = kernel.ProtocolKernel
		rules = append(rules, rule{r, byKernel})
	}
	return rules
}

func (k *linux) findRule(given kernel.Rule) int {
	return slices.IndexFunc(k.rules, func(r rule) bool { return r.Rule == given })
}

func (k *linux) addRule(given kernel.Rule, by maker) {
	if k.findRule(given) < 0 {
		k.rules, k.rerouted = append(k.rules, rule{given, by}), true
		slices.SortStableFunc(k.rules, func(a, b rule) int { return cmp.Compare(a.Priority, b.Priority) })
	}
	k.emit(kernel.RuleSeen{Rule: given})
}

func (k *linux) delRule(given kernel.Rule) {
	if i := k.findRule(given); i >= 0 {
		k.rules, k.rerouted = slices.Delete(k.rules, i, i+1), true
	}
	k.emit(kernel.RuleGone{Rule: given})
}

// matches is for a packet of this host's own, from a socket that is bound to no link.
func (r rule) matches(to, from netip.Addr, mark uint32) bool {
	if r.Family != model.FamilyOf(to) {
		return false
	}
	selected := (!r.From.IsValid() || r.From.Contains(from)) && (!r.To.IsValid() || r.To.Contains(to)) &&
		(r.IIF == "" || r.IIF == model.Loopback) && r.OIF == "" && (r.Mark|r.Mask == 0 || (r.Mark^mark)&cmp.Or(r.Mask, math.MaxUint32) == 0) && r.TOS == 0
	return selected != r.Invert
}
