package rtnl

import (
	"cmp"
	"math"
	"net/netip"

	"github.com/vishvananda/netlink/nl"
	"golang.org/x/sys/unix"

	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/slices"
)

// A rule's header has the layout of a route's, with the action in the place of the type.

// ruleActions gives the kernel's number for each kernel.RuleAction.
var ruleActions = []uint8{
	kernel.RuleLookup: unix.FR_ACT_TO_TBL, kernel.RuleBlackhole: unix.FR_ACT_BLACKHOLE, kernel.RuleUnreachable: unix.FR_ACT_UNREACHABLE,
	kernel.RuleProhibit: unix.FR_ACT_PROHIBIT, kernel.RuleGoto: unix.FR_ACT_GOTO, kernel.RuleNop: unix.FR_ACT_NOP,
}

func (c *Conn) handleRule(m message) {
	switch rule, ok := parseRule(m.body); {
	case !ok:
	case m.typ == unix.RTM_NEWRULE:
		c.emit(kernel.RuleSeen{Rule: rule})
	default:
		c.emit(kernel.RuleGone{Rule: rule})
		// The kernel may hold it twice, or have got it again. Either way it now stands further back.
		if c.hasRule(rule) {
			c.emit(kernel.RuleSeen{Rule: rule})
		}
	}
}

func parseRule(body []byte) (kernel.Rule, bool) {
	h := nl.DeserializeRtMsg(body)
	rule := kernel.Rule{Family: model.IPv4, TOS: h.Tos, Invert: h.Flags&unix.FIB_RULE_INVERT != 0, Action: kernel.RuleBlackhole}
	if h.Family == unix.AF_INET6 {
		rule.Family = model.IPv6
	}
	if action := slices.Index(ruleActions, h.Type); action >= 0 { // The kernel takes any other for a blackhole.
		rule.Action = kernel.RuleAction(action)
	}
	for typ, value := range attributes(body[unix.SizeofRtMsg:]).all {
		switch typ {
		case unix.FRA_PRIORITY:
			rule.Priority = native.Uint32(value)
		case unix.FRA_SRC:
			rule.From = netip.PrefixFrom(parseIP(value), int(h.Src_len))
		case unix.FRA_DST:
			rule.To = netip.PrefixFrom(parseIP(value), int(h.Dst_len))
		case unix.FRA_IIFNAME:
			rule.IIF = unix.ByteSliceToString(value)
		case unix.FRA_OIFNAME:
			rule.OIF = unix.ByteSliceToString(value)
		case unix.FRA_FWMARK:
			rule.Mark = native.Uint32(value)
		case unix.FRA_FWMASK:
			rule.Mask = native.Uint32(value)
		case unix.FRA_TABLE:
			rule.Table = parseTable(native.Uint32(value))
		case unix.FRA_PROTOCOL:
			rule.Protocol = kernel.Protocol(value[0])
		case unix.FRA_PAD:
		default:
			if unset := typ == unix.FRA_SUPPRESS_PREFIXLEN && native.Uint32(value) == math.MaxUint32; !unset {
				rule.Extra = rule.Extra.With(typ, string(value))
			}
		}
	}
	return canonicalRule(rule), h.Family == unix.AF_INET || h.Family == unix.AF_INET6
}

// canonicalRule gives rules that the kernel takes for the same one the same value.
func canonicalRule(rule kernel.Rule) kernel.Rule {
	if rule.Mark != 0 && rule.Mask == math.MaxUint32 {
		rule.Mask = 0
	}
	if rule.From.Bits() == 0 {
		rule.From = netip.Prefix{}
	}
	if rule.To.Bits() == 0 {
		rule.To = netip.Prefix{}
	}
	if rule.Action != kernel.RuleLookup {
		rule.Table = model.TableMain
	}
	return rule
}

func ruleFamily(rule kernel.Rule) uint8 { return uint8(familyOf(rule.Family.Default().Addr())) }

func ruleRequest(typ, flags int, rule kernel.Rule) *nl.NetlinkRequest {
	h := &nl.RtMsg{RtMsg: unix.RtMsg{Family: ruleFamily(rule), Tos: rule.TOS, Type: ruleActions[rule.Action]}}
	if rule.Invert {
		h.Flags = unix.FIB_RULE_INVERT
	}
	req := request(typ, flags, h, number(unix.FRA_PRIORITY, int(rule.Priority)), nl.NewRtAttr(unix.FRA_PROTOCOL, []byte{byte(rule.Protocol)}))
	if _, ofVRF := rule.Extra.Get(unix.FRA_L3MDEV); rule.Action == kernel.RuleLookup && !ofVRF {
		req.AddData(tableAttr(unix.FRA_TABLE, rule.Table))
	}
	if rule.From.IsValid() {
		h.Src_len = uint8(rule.From.Bits())
		req.AddData(ipAttr(unix.FRA_SRC, rule.From.Addr()))
	}
	if rule.To.IsValid() {
		h.Dst_len = uint8(rule.To.Bits())
		req.AddData(ipAttr(unix.FRA_DST, rule.To.Addr()))
	}
	if rule.IIF != "" {
		req.AddData(text(unix.FRA_IIFNAME, rule.IIF))
	}
	if rule.OIF != "" {
		req.AddData(text(unix.FRA_OIFNAME, rule.OIF))
	}
	if rule.Mark != 0 || rule.Mask != 0 {
		req.AddData(number(unix.FRA_FWMARK, int(rule.Mark)))
		req.AddData(number(unix.FRA_FWMASK, int(cmp.Or(rule.Mask, math.MaxUint32))))
	}
	for typ, value := range rule.Extra.All() {
		req.AddData(nl.NewRtAttr(int(typ), []byte(value)))
	}
	return req
}

func ruleDump(family uint8) *nl.NetlinkRequest {
	return request(unix.RTM_GETRULE, unix.NLM_F_DUMP, &nl.RtMsg{RtMsg: unix.RtMsg{Family: family}})
}

// rulesBeside returns the rules with the family and the priority of that one, in order.
func (c *Conn) rulesBeside(rule kernel.Rule) (rules []kernel.Rule, err error) {
	err = c.lookups.ask(ruleDump(ruleFamily(rule)), func(m message) {
		if uint32Of(attribute(m.body[unix.SizeofRtMsg:], unix.FRA_PRIORITY)) != rule.Priority {
			return
		}
		if r, ok := parseRule(m.body); ok && r.Family == rule.Family {
			rules = append(rules, r)
		}
	})
	return rules, err
}

func (c *Conn) hasRule(rule kernel.Rule) bool {
	rules, _ := c.rulesBeside(rule) // Without an answer, the event is believed.
	return slices.Contains(rules, rule)
}

// addRule does not leave the test for a duplicate to the kernel, which takes a missing selector for a wildcard.
func (c *Conn) addRule(rule kernel.Rule) error {
	rule = canonicalRule(rule)
	return c.ensure(func() error {
		rules, err := c.rulesBeside(rule)
		if err != nil {
			return err
		}
		if slices.Contains(rules, rule) {
			return unix.EEXIST
		}
		return c.requests.do(ruleRequest(unix.RTM_NEWRULE, unix.NLM_F_CREATE, rule))
	}, kernel.RuleSeen{Rule: rule}, unix.EEXIST)
}

func (c *Conn) delRule(rule kernel.Rule) error {
	rule = canonicalRule(rule)
	return c.ensure(func() error { return c.removeExactly(rule) }, kernel.RuleGone{Rule: rule}, unix.ENOENT)
}

// removeExactly makes up for the kernel, which removes the first rule that has at least the given selectors.
// Any narrower rule that goes in that way is put back.
func (c *Conn) removeExactly(rule kernel.Rule) error {
	before, err := c.rulesBeside(rule)
	if err != nil {
		return err
	}
	if !slices.Contains(before, rule) {
		return unix.ENOENT
	}
	after := before
	for slices.Contains(after, rule) {
		if err = c.requests.do(ruleRequest(unix.RTM_DELRULE, 0, rule)); err != nil {
			break
		}
		if after, err = c.rulesBeside(rule); err != nil {
			return err
		}
	}
	for _, other := range before {
		if other != rule && !slices.Contains(after, other) {
			err = cmp.Or(c.requests.do(ruleRequest(unix.RTM_NEWRULE, unix.NLM_F_CREATE, other)), err)
		}
	}
	return err
}
