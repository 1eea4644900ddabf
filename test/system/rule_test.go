package system

import (
	"maps"
	"testing"

	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/model"
)

func (m *mirror) expectRules(want ...kernel.Rule) {
	m.t.Helper()
	expectHeld(m, want, func(m *mirror) map[kernel.Rule]bool { return m.rules }, func(r kernel.Rule) kernel.Protocol { return r.Protocol })
}

func TestRules(t *testing.T) {
	m, _ := cabled(t)
	const own = kernel.ProtocolStatic
	rules := []kernel.Rule{
		{Priority: 100, From: prefix("192.0.2.10/32"), Table: 70000, Protocol: own},
		{Priority: 100, Table: 70000, Protocol: own}, // To the kernel, this one also matches the first.
		{Priority: 101, To: prefix("198.51.100.0/24"), IIF: "lo", OIF: "absent", Protocol: own},
		{Priority: 102, Mark: 7, Action: kernel.RuleProhibit, Protocol: own},
		{Priority: 102, Mark: 1, Mask: 3, Invert: true, Action: kernel.RuleBlackhole, Protocol: own},
		{Family: model.IPv6, From: prefix("2001:db8::/32"), Action: kernel.RuleUnreachable, Protocol: own},
	}
	for i, r := range rules {
		m.apply(kernel.AddRule{Rule: r}, kernel.AddRule{Rule: r})
		m.expectRules(rules[:i+1]...)
	}
	for i := len(rules) - 1; i >= 0; i-- {
		m.apply(kernel.DelRule{Rule: rules[i]}, kernel.DelRule{Rule: rules[i]})
		m.expectRules(rules[:i]...)
	}
}

func TestAnyRuleCanBePutBack(t *testing.T) {
	m, _ := cabled(t)
	const show = "ip -d rule; ip -d -6 rule"
	m.sh(`ip rule add pref 1 lookup main suppress_prefixlength 0; ip rule add pref 2 not fwmark 51820 lookup 51820
		ip rule add pref 3 uidrange 100-200 ipproto 6 dport 80 goto 5; ip rule add pref 5 tos 0x10 nop
		ip -6 rule add pref 6 fwmark 0/1 lookup 6`)
	before, rules := m.Sh(show), maps.Clone(m.rules)
	for r := range rules {
		m.apply(kernel.DelRule{Rule: r})
	}
	if left := m.Sh(show); left != "" || len(m.rules) > 0 {
		t.Errorf("left: %s, and by the events %v", left, m.rules)
	}
	for r := range rules {
		m.apply(kernel.AddRule{Rule: r})
	}
	if after := m.Sh(show); after != before || !maps.Equal(m.rules, rules) {
		t.Errorf("before:\n%s\nafter:\n%s", before, after)
	}
}
