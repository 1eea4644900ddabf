package online

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/netup/netup/engine/internal/part"
	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/reason"
	"github.com/netup/netup/internal/core/slices"
	"github.com/netup/netup/internal/core/status"
)

// maxNamesShown keeps a reason to about one line.
const maxNamesShown = 4

// Because returns a reason about the whole machine.
func Because(code reason.Code, text string) []status.Reason {
	return []status.Reason{{Code: string(code), Text: text}}
}

func publishing() []status.Reason {
	return Because(reason.Publishing, "the DNS servers are being published")
}

func (l *judged) because(code reason.Code, text string) []status.Reason {
	return []status.Reason{{Code: string(code), Link: l.Label, Text: text}}
}

func (l *judged) askingAgain() []status.Reason {
	return l.because(reason.GatewaySilent, "asks its gateway again")
}

// Chain follows a link's wait down to its cause.
func (r *Rule) Chain(m Machine, id part.ID) (chain []status.Reason) {
	var passed []part.ID // Two tunnels may each wait for the other.
	for l := r.links[id]; l != nil && !slices.Contains(passed, l.ID); l = r.links[l.Wait.Cause] {
		passed = append(passed, l.ID)
		code, text, since := l.Wait.Code, l.Wait.Text, l.WaitSince
		if m.Now >= since.Add(part.Patience) {
			text += l.Wait.Hint
		}
		switch {
		case code == reason.NotPresent:
			text += unclaimedHint(m)
		case code == "" && l.State == status.StateDown:
			code, text, since = reason.Down, "is down; \"netup up "+l.Label+"\" starts it", l.Since
		case code == "":
			return chain
		}
		chain = append(chain, status.Reason{Code: string(code), Link: l.Label, Text: model.Printable(text), Since: since.Seconds()})
	}
	return chain
}

func unclaimedHint(m Machine) string {
	names := m.Unclaimed
	if len(names) > maxNamesShown {
		names = append(slices.Clip(names[:maxNamesShown]), "...")
	}
	return part.After("; unclaimed NICs: ", strings.Join(names, ", "))
}

// UnnamedHint is for a NIC that nobody named, and that has an address but no router.
func UnnamedHint(label string) string {
	return fmt.Sprintf("has an address but no router; if that is the network you want, name it: ip=%s:dhcp", label)
}

// first returns the least link of a group, by these comparisons and then by the plan's order, or nil.
func (r *Rule) first(g group, comparisons ...func(a, b *judged) int) (least *judged) {
	less := func(a, b *judged) bool {
		for _, compare := range comparisons {
			if c := compare(a, b); c != 0 {
				return c < 0
			}
		}
		return cmp.Or(cmp.Compare(a.Order, b.Order), cmp.Compare(a.Label, b.Label)) < 0
	}
	for l := range r.groups[g] {
		if least == nil || less(l, least) {
			least = l
		}
	}
	return least
}

func furthest(a, b *judged) int { return cmp.Compare(b.Wait.Stage, a.Wait.Stage) }

// Reasons explains why the machine is offline or degraded.
func (r *Rule) Reasons(m Machine) []status.Reason {
	switch {
	case r.online && r.any(lacking):
		return r.Chain(m, r.first(lacking).ID)
	case r.online && !r.degraded:
		return nil
	case r.any(inGrace) && !r.signalled && (r.routed || r.isolatedSince != 0 || !r.any(mayRoute)):
		return r.Chain(m, r.first(inGrace).ID)
	case !r.routed && (r.online || m.Now < r.isolatedAt()):
		return r.whyNoRoute(m)
	case r.any(rechecking) && !r.signalled:
		return r.first(rechecking).askingAgain()
	case r.proving:
		return r.wayOut(m, r.leaves).askingAgain()
	case !r.routed && r.any(hookMayRoute):
		l := r.first(hookMayRoute)
		return l.because(reason.HookRunning, model.Printable(l.Hooks.Running))
	}
	return publishing()
}

func (r *Rule) whyNoRoute(m Machine) []status.Reason {
	for _, paths := range m.Paths {
		for _, hop := range paths.Hops {
			switch l := r.byDevice[hop.Index]; {
			case l == nil || r.leaves(hop):
			case !l.Wait.None():
				return r.Chain(m, l.ID)
			case l.Hops.Carrying && !l.Hops.By(hop).Alive && (hop.Protocol != kernel.ProtocolRA || l.Config.Asks(model.IPv6)):
				return l.because(reason.GatewaySilent, l.Hops.SilenceOn(hop).Text)
			}
		}
	}
	for f, paths := range m.Paths {
		if paths.Outcome > kernel.Local {
			return Because(reason.NoRoute, fmt.Sprintf("the kernel's route for %s is of the type %s", model.Family(f), paths.Outcome))
		}
	}
	hopeful := r.mostHopeful()
	if l := r.first(usable); l != nil && l.Origin == part.EveryNIC && !l.Elected && (hopeful == nil || hopeful.Wait.Stage < part.StageAddress) {
		why := l.because(reason.NoGateway, UnnamedHint(l.Label))
		why[0].Since = l.Since.Seconds()
		return why
	}
	if l := cmp.Or(hopeful, r.first(lacking, furthest)); l != nil {
		return r.Chain(m, l.ID)
	}
	switch {
	case r.plan.Awaited != "":
		return Because(reason.SourceMissing, r.plan.Awaited)
	case r.outage():
		return Because(reason.NoDefaultRoute, "the default route by "+model.Printable(r.routedBy())+" has gone")
	case r.any(usable):
		return Because(reason.NoDefaultRoute, "no default route yet")
	case m.Unnamed > 0:
		return Because(reason.UdevBusy, "udev has not finished with "+part.Count(m.Unnamed, "NIC"))
	case len(r.plan.Templates) > 0:
		return Because(reason.NoLink, "no NIC is present")
	}
	return Because(reason.NoLink, "no started link has an address"+unclaimedHint(m))
}

// mostHopeful returns the link that is likeliest to bring a default route, among those that wait.
func (r *Rule) mostHopeful() *judged {
	rank := func(l *judged) int {
		switch {
		case l.Wait.None():
			return 2
		case r.groups[lacking][l]:
			return 0
		}
		return 1
	}
	l := r.first(mayRoute, func(a, b *judged) int { return cmp.Compare(rank(a), rank(b)) }, furthest)
	if l == nil || l.Wait.None() {
		return nil
	}
	return l
}

// AwaitedUnderlay returns the link that is likeliest to bring the route that a tunnel lacks, or zero. It waits for no tunnel itself.
func (r *Rule) AwaitedUnderlay() part.ID {
	waits := func(l *judged) bool {
		const deepest = 8
		for range deepest {
			if l == nil || l.Wait.None() || l.FarEnd != nil {
				return false
			}
			if l.Wait.Cause == 0 {
				return true
			}
			l = r.links[l.Wait.Cause]
		}
		return false
	}
	rank := func(l *judged) int {
		if waits(l) {
			return 0
		}
		return 1
	}
	for _, g := range []group{mayRoute, lacking} {
		if l := r.first(g, func(a, b *judged) int { return cmp.Compare(rank(a), rank(b)) }, furthest); waits(l) {
			return l.ID
		}
	}
	return 0
}
