package sim

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/world"
)

// audit holds the changes of one reload to its dry run.
type audit struct {
	*run
	listed []world.Difference
	// served is what worked when the dry run was made.
	served []service
}

// A service is an address or a route that works on a link.
type service struct{ link, what string }

// checkDryRun lets the machine come to rest, and reloads it with another of its configurations.
// If there is none, its first bridge gets another MAC.
func checkDryRun(sc *Scenario, trace *Trace) *Violation {
	final := sc.Final()
	bridgeMAC := Config{File: strings.Replace(final.File, "\tbridge-ports", "\tbridge_hw 02:00:00:ee:ee:01\n\tbridge-ports", 1), Cmdline: final.Cmdline, Links: final.Links}
	edits := append(slices.Clone(sc.Configs), bridgeMAC)
	i := slices.IndexFunc(edits, func(c Config) bool { return c.File != final.File || c.Cmdline != final.Cmdline })
	if i < 0 {
		return nil
	}
	calm := sc.calm()
	calm.Configs = []Config{final, edits[i]}
	trace.heading("the same machine, reloaded")
	_, v := play(calm, trace, (*run).auditReload)
	return v
}

func (s *run) auditReload() {
	edit := &s.Configs[1]
	plan, err := edit.plan()
	if err != nil {
		s.fail(Foretold, "cannot load the configuration: %v", err)
		return
	}
	s.audit = &audit{run: s, listed: s.daemon.engine.DryRun(s.now, plan)}
	s.audit.served = s.audit.inService()
	s.log("the new configuration is:\n%s%s", edit.File, edit.Cmdline)
	for _, d := range s.audit.listed {
		s.log("the dry run lists %s: %s, interrupts %t", d.Link, d.Text, d.Interrupts)
	}
	s.act(Action{Verb: Reload, Which: 1})
	s.advance(15*time.Second, nil)
}

// watch is called before a change. What it returns is called after it.
func (a *audit) watch(l *link, change kernel.Change) func() {
	name, before := changed(l, change), a.inService()
	leased, subjects := a.fromNetwork(l, change), a.subjects(name, change)
	text := unranked(change.String())
	if c, ok := change.(kernel.SetMaster); ok && c.Master != 0 {
		text = "join " + a.nameOf(c.Master)
	} else if ok {
		text = "leave " + a.nameOf(l.Master)
	}
	return func() {
		var lost []service
		for _, s := range before {
			// A link that the reload has only just brought up had no traffic for the dry run to warn of.
			fresh := leased && !slices.ContainsFunc(a.served, func(old service) bool { return old.link == s.link })
			if !fresh && !slices.Contains(a.inService(), s) {
				lost = append(lost, s)
			}
		}
		// What the network answers cannot be foretold, only that it will be asked again.
		entries := slices.DeleteFunc(slices.Clone(a.listed), func(d world.Difference) bool {
			if leased {
				return a.switchOf(d.Link) != a.switchOf(name)
			}
			return !slices.Contains(subjects, d.Link) || unranked(d.Text) != text
		})
		switch {
		case leased && len(lost) == 0:
		case len(entries) == 0:
			a.fail(Foretold, "%q was not in the dry run, under any of %q", text, subjects)
		case len(lost) > 0 && !slices.ContainsFunc(entries, func(d world.Difference) bool { return d.Interrupts }):
			a.fail(Foretold, "%s: %q was not marked, and ends %q", name, text, lost)
		}
	}
}

// subjects returns the links under which the dry run may list a change to the named link. Rules, tables and
// a bridge's own MACs stand under the link that asks for them, or that did before the edit.
func (a *audit) subjects(name string, change kernel.Change) []string {
	before, after := a.Configs[0], a.Configs[1]
	switch c := change.(type) {
	case kernel.SetLocalMAC:
		if c.Remove {
			return []string{before.macvlanWith(c.MAC, name)}
		}
		return []string{after.macvlanWith(c.MAC, name)}
	case kernel.ClearTable:
		return vrfsOf(before)
	case kernel.AddRule:
		return localRuleMovers(c.Rule, after, before)
	case kernel.DelRule:
		return localRuleMovers(c.Rule, before, after)
	}
	return []string{name}
}

// localRuleMovers returns the VRFs, which all ask for a later rule for the local table in the place of the
// kernel's own. The rule is there with the one configuration, and not with the other. No link asks for any other rule.
func localRuleMovers(r kernel.Rule, with, without Config) []string {
	if r.Table != model.TableLocal {
		return nil
	}
	if r.Priority == 0 {
		with = without
	}
	return vrfsOf(with)
}

func vrfsOf(c Config) (vrfs []string) {
	for _, w := range c.Links {
		if w.Kind == "vrf" {
			vrfs = append(vrfs, w.Name)
		}
	}
	return vrfs
}

var metric = regexp.MustCompile(` metric (\d+)`)

// unranked takes out what a route's metric gains while its gateway is silent.
func unranked(text string) string {
	return metric.ReplaceAllStringFunc(text, func(m string) string {
		if n, _ := strconv.Atoi(m[len(" metric "):]); n%silentPenalty != 0 {
			return fmt.Sprint(" metric ", n%silentPenalty)
		}
		return ""
	})
}

// fromNetwork reports whether a change follows from what a server, a router or a gateway has said.
func (a *audit) fromNetwork(l *link, change kernel.Change) bool {
	reranked := func(r kernel.Route) bool {
		return r.Protocol != kernel.ProtocolStatic || slices.ContainsFunc(a.kernel.routes, func(o *route) bool {
			return o.Index == r.Index && o.To == r.To && o.Via == r.Via && o.Metric != r.Metric && o.Metric%silentPenalty == r.Metric%silentPenalty
		})
	}
	switch c := change.(type) {
	case kernel.AddNeighbour:
		return true
	case kernel.AddAddr:
		return c.Addr.Valid != kernel.Forever
	case kernel.RestartDAD:
		// It follows carrier, and may touch only addresses that are there and do not work yet.
		return l != nil && !slices.ContainsFunc(c.Addrs, func(a kernel.Addr) bool {
			have := l.findAddr(a.Prefix)
			return have == nil || have.usable()
		})
	case kernel.DelAddr:
		return c.Addr.Valid != kernel.Forever
	case kernel.AddRoute:
		return reranked(c.Route)
	case kernel.DelRoute:
		return reranked(c.Route)
	case kernel.SetMTU:
		return slices.ContainsFunc(a.wants(), func(w Want) bool {
			return w.V4 == DHCP && w.Segment.MTU != 0 && a.switchOf(w.Name) == a.switchOf(l.Name) && (c.MTU == w.Segment.MTU || c.MTU == defaultMTU)
		})
	}
	return false
}

func (a *audit) wants() []Want { return slices.Concat(a.Configs[0].Links, a.Configs[1].Links) }

// switchOf returns the switch that a link leads to.
func (a *audit) switchOf(name string) int {
	if i := slices.IndexFunc(a.wants(), func(w Want) bool { return w.Name == name }); i >= 0 {
		return int(a.wants()[i].Segment.ID / 10)
	}
	return -1
}

// inService lists what connections depend on now: each address of netup's on a link that carries
// traffic, under its MAC, and the gateways of that link.
func (a *audit) inService() (services []service) {
	for _, l := range a.kernel.links {
		if l.Loopback || l.port() || !a.kernel.carries(l) {
			continue
		}
		for _, addr := range l.addrs {
			if addr.maker == byNetup && !addr.Tentative {
				services = append(services, service{l.Name, fmt.Sprint(addr.Prefix, " at ", l.MAC)})
			}
		}
		for _, r := range a.kernel.routes {
			if r.Index == l.Index && r.maker == byNetup && r.Protocol != kernel.ProtocolDetour && slices.ContainsFunc(l.addrs, func(own *addr) bool {
				return own.ip().Is4() == r.To.Addr().Is4() && own.ip().IsGlobalUnicast() && !own.Tentative
			}) {
				services = append(services, service{l.Name, fmt.Sprint(r.To, " via ", r.Via)})
			}
		}
	}
	return services
}
