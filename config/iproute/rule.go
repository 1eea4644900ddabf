package iproute

import (
	"errors"
	"fmt"
	"math"
	"net/netip"
	"strings"
	"sync"

	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/value"
)

// rule is a model.Rule while it is being read.
type rule struct {
	model.Rule
	in                    Context
	hasPriority, hasTable bool
}

var ruleGrammar = sync.OnceValue(func() grammar[rule] {
	g := grammar[rule]{}
	g.add(func(r *rule, s string) (err error) { r.From, err = parsePrefix(s); return err }, "from")
	g.add(func(r *rule, s string) (err error) { r.To, err = parsePrefix(s); return err }, "to")
	g.add(func(r *rule, s string) (err error) { r.IIF, err = r.in.linkName(s); return err }, "iif", "dev")
	g.add(func(r *rule, s string) (err error) { r.OIF, err = r.in.linkName(s); return err }, "oif")
	g.add((*rule).fwmark, "fwmark")
	g.add((*rule).priority, "priority", "prio", "preference", "pref", "order")
	g.add((*rule).table, "table", "lookup")
	g.addChoice(func(r *rule, _ string) error { r.Invert = true; return nil }, "not")
	g.addChoice(func(r *rule, s string) error { r.Type = routeType(s); return nil }, routeTypes...)
	return g
})

// Rule reads the words that follow "ip rule add", and reports whether they give a priority.
func (c Context) Rule(words []string) (_ model.Rule, hasPriority bool, err error) {
	r := rule{in: c}
	if err := ruleGrammar().read(&r, words, ""); err != nil {
		return model.Rule{}, false, err
	}
	r.Family, err = c.familyOf(r.From.Addr(), r.To.Addr())
	r.From, r.To = Selector(r.From), Selector(r.To)
	switch {
	case err != nil:
	case r.Type == model.Unicast && !r.hasTable:
		err = errors.New("it says nothing of what to do with a packet; add table and a name or number")
	case r.Type != model.Unicast && r.hasTable:
		err = fmt.Errorf("a %s rule looks in no table; keep one of the two", r.Type)
	}
	return r.Rule, r.hasPriority, err
}

// Selector gives each set of addresses one form, so that equal rules compare equal.
func Selector(p netip.Prefix) netip.Prefix {
	if p.Bits() <= 0 {
		return netip.Prefix{}
	}
	return p.Masked()
}

func (r *rule) priority(word string) (err error) {
	r.hasPriority = true
	r.Priority, err = parseNumber(word)
	return err
}

func (r *rule) table(word string) (err error) {
	r.hasTable = true
	r.Table, err = r.in.RuleTable(word)
	return err
}

func (r *rule) fwmark(word string) (err error) {
	mark, mask, hasMask := strings.Cut(word, "/")
	if r.Mark, err = parseNumber(mark); err != nil {
		return err
	}
	if r.Mask = math.MaxUint32; hasMask {
		if r.Mask, err = parseNumber(mask); err != nil {
			return err
		}
	}
	switch {
	case r.Mask == 0:
		return fmt.Errorf("%s has a mask that looks at no bit; leave fwmark out to take every packet", value.Quote(word))
	case r.Mask == math.MaxUint32 && r.Mark != 0:
		r.Mask = 0 // A mark of zero keeps its mask, or the rule would have no fwmark at all.
	}
	return nil
}

func (c Context) linkName(word string) (string, error) {
	if c.isOwnLink(word) {
		word = c.Link
	}
	if strings.Contains(word, "$") {
		return "", fmt.Errorf("%s: netup runs no shell on values; write the link's name", value.Quote(word))
	}
	return word, value.LinkName(word)
}
