package kernel

import (
	"fmt"
	"net/netip"

	"github.com/netup/netup/internal/core/model"
)

// RuleAction says what a rule does with a packet that it matches.
type RuleAction uint8

// The rule actions.
const (
	RuleLookup RuleAction = iota
	RuleBlackhole
	RuleUnreachable
	RuleProhibit
	RuleGoto
	RuleNop
)

func (a RuleAction) String() string {
	return [...]string{"lookup", "blackhole", "unreachable", "prohibit", "goto", "nop"}[a]
}

// Rule is a routing policy rule. A selector with its zero value matches every packet.
type Rule struct {
	Family model.Family
	// Priority is always given: zero is the first, not the kernel's choice.
	Priority uint32
	From, To netip.Prefix
	// IIF and OIF are names of links, which need not exist.
	IIF, OIF string
	// Mask is zero where all the bits of a Mark count.
	Mark, Mask uint32
	TOS        uint8
	Invert     bool
	// Extra holds the attributes that have no field here, so that any rule can be removed and put back.
	Extra Attrs

	Action RuleAction
	// Table is the one that RuleLookup looks in.
	Table    uint32
	Protocol Protocol
}

func (r Rule) String() string {
	s := fmt.Sprint("priority ", r.Priority, pick(r.Invert, " not", ""), " from ", pick(r.From.IsValid(), r.From.String(), "all"))
	if r.To.IsValid() {
		s += " to " + r.To.String()
	}
	if r.IIF != "" {
		s += " iif " + r.IIF
	}
	if r.OIF != "" {
		s += " oif " + r.OIF
	}
	if r.Mark != 0 || r.Mask != 0 {
		s += fmt.Sprintf(" fwmark %#x", r.Mark) + pick(r.Mask != 0, fmt.Sprintf("/%#x", r.Mask), "")
	}
	s += " " + r.Action.String()
	if r.Action == RuleLookup {
		s += " " + pick(r.Table == model.TableMain, "main", fmt.Sprint(r.Table))
	}
	if _, skips := r.Extra.Get(ruleSuppress); skips {
		s += fmt.Sprint(" suppress_prefixlength ", r.Extra.Uint(ruleSuppress))
	}
	return s
}

// titled tells apart the rules of two families that name no address.
func (r Rule) titled() string {
	return pick(r.Family == model.IPv6, "IPv6 rule ", "rule ") + r.String()
}

// ruleSuppress is FRA_SUPPRESS_PREFIXLEN.
const ruleSuppress = 14

// SkipDefault is the Extra of a rule that passes over a table's default route.
func SkipDefault() Attrs { return Attrs("").With(ruleSuppress, Number(uint32(0))) }
