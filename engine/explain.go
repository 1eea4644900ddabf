package engine

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/netup/netup/client"
	"github.com/netup/netup/internal/core/model"
)

// maxNamesShown keeps a reason to about one line.
const maxNamesShown = 4

func machineReason(code, text string) []client.Reason {
	return []client.Reason{{Code: code, Text: text}}
}

// chain follows a link's wait down to its cause.
func (e *Engine) chain(n *node) []client.Reason {
	var chain []client.Reason
	for ; n != nil; n = n.wait.cause {
		r := client.Reason{Code: n.wait.code, Link: n.label(), Text: n.wait.text, Since: n.waitSince.Seconds()}
		if e.now >= n.waitSince.Add(patience) {
			r.Text += n.wait.hint
		}
		switch {
		case r.Code == codeAbsent:
			r.Text += e.unclaimedHint()
		case r.Code == "" && n.state == client.StateDown:
			r.Code, r.Text, r.Since = codeDown, "is down; \"netup up "+n.label()+"\" starts it", n.since.Seconds()
		case r.Code == "":
			return chain
		}
		r.Text = model.Printable(r.Text)
		chain = append(chain, r)
	}
	return chain
}

func (e *Engine) absence(n *node) wait {
	if l := e.seen.Named(n.name); l != nil && e.unnamed[l.Index] {
		return wait{code: codeUdev, text: "udev has not finished with it", stage: stageDevice}
	}
	if n.cfg.Select == model.ByMAC && e.shadowed(n) {
		return wait{code: codeAbsent, text: "is configured under its name", stage: stageDevice}
	}
	if n.hasCommand(model.PreUp) && !n.cfg.MadeByHook {
		return wait{code: codeAbsent, text: "not present, so its pre-up commands wait", stage: stageDevice}
	}
	return wait{code: codeAbsent, text: "not present", stage: stageDevice}
}

func (e *Engine) unclaimedHint() string {
	var names []string
	for _, index := range slices.Sorted(maps.Keys(e.unclaimed)) {
		if len(names) == maxNamesShown {
			names = append(names, "...")
			break
		}
		if l := e.seen.Link(index); l != nil {
			names = append(names, l.Name)
		}
	}
	return after("; unclaimed NICs: ", strings.Join(names, ", "))
}

func (e *Engine) brokenText(n *node) string {
	for _, p := range e.plan.Problems {
		if p.Link == n.name && p.Severity == model.Error {
			return fmt.Sprintf("%s: %s", p.Pos, p.Text)
		}
	}
	return "its configuration has an error; see \"netup check\""
}

// reasons explains why the machine is offline or degraded.
func (e *Engine) reasons() []client.Reason {
	inOrder := func(_, _ *node) int { return 0 }
	switch {
	case !e.running:
		return machineReason(codeStarting, "netup is starting")
	case e.online && len(e.lacking) > 0:
		return e.chain(e.lacking.first(inOrder))
	case e.online && !e.degraded:
		return nil
	case len(e.holding) > 0 && (e.routed || e.isolatedSince != 0 || len(e.routers) == 0):
		return e.chain(e.holding.first(inOrder))
	case !e.routed && (e.online || e.isolatedSince == 0 || e.decideAt > e.now && e.routeMayCome()):
		return e.whyNoRoute()
	case len(e.rechecking) > 0:
		n := e.rechecking.first(inOrder)
		return []client.Reason{{Code: codeNoAnswer, Link: n.label(), Text: "asks its gateway again after a change of members"}}
	}
	return machineReason(codePublishing, "the DNS servers are being published")
}

func (e *Engine) whyNoRoute() []client.Reason {
	for _, f := range []model.Family{model.IPv4, model.IPv6} {
		for _, r := range e.seen.Preferred(f) {
			if d := e.devices[r.Index]; d != nil && d.node.wait.code != "" {
				return e.chain(d.node)
			}
		}
	}
	if n := e.usable.first(func(_, _ *node) int { return 0 }); n != nil && n.origin == everyNIC && !e.usableNamed.has(n) {
		if other := e.mostHopeful(); other == nil || other.wait.stage < stageAddress {
			return []client.Reason{{Code: codeNoGateway, Link: n.label(), Since: n.since.Seconds(), Text: unnamedHint(n)}}
		}
	}
	if n := cmp.Or(e.mostHopeful(), e.lacking.first(furthest)); n != nil {
		return e.chain(n)
	}
	switch {
	case e.plan.Awaited != "":
		return machineReason(codeSource, e.plan.Awaited)
	case len(e.usable) > 0:
		return machineReason(codeNoDefault, "no default route yet")
	case len(e.unnamed) > 0:
		return machineReason(codeUdev, "udev has not finished with "+count(len(e.unnamed), "NIC"))
	case len(e.templates) > 0:
		return machineReason(codeNoLink, "no NIC is present")
	}
	return machineReason(codeNoLink, "no started link has an address"+e.unclaimedHint())
}

func unnamedHint(n *node) string {
	return fmt.Sprintf("has an address but no router; if that is the network you want, name it: ip=%s:dhcp", n.label())
}

func furthest(a, b *node) int { return cmp.Compare(b.wait.stage, a.wait.stage) }

// mostHopeful returns the link that is likeliest to bring a default route, among those that wait.
func (e *Engine) mostHopeful() *node {
	rank := func(n *node) int {
		switch {
		case n.wait.code == "":
			return 2
		case e.lacking.has(n):
			return 0
		}
		return 1
	}
	n := e.routers.first(func(a, b *node) int { return cmp.Or(cmp.Compare(rank(a), rank(b)), furthest(a, b)) })
	if n == nil || n.wait.code == "" {
		return nil
	}
	return n
}

func after(separator, text string) string {
	if text == "" {
		return ""
	}
	return separator + text
}
