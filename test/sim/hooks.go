package sim

import (
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/netup/netup/internal/core/clock"
	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/world"
)

func (*daemon) HasScripts(model.Phase) bool { return false }

// RunHooks knows "sleep SECONDS", "false", and the commands of runCommand. Those take effect when the job ends, even if the daemon has died.
func (d *daemon) RunHooks(job world.HookJob) {
	length, phase := ms, d.lastHook[job.Link].phase
	if len(job.Hooks) == 0 {
		length += max(d.lastHook[job.Link].ends.Sub(d.now), 0)
	} else {
		phase = job.Hooks[0].Phase
	}
	up := phase == model.PostUp
	var failures []world.HookFailure
	for _, h := range job.Hooks {
		d.log("%s runs its %s hook %q", job.Link, h.Phase, h.Command)
		switch command, argument, _ := strings.Cut(h.Command, " "); command {
		case "sleep":
			pause, _ := time.ParseDuration(argument + "s")
			length += pause
		case "false":
			failures = append(failures, world.HookFailure{Phase: h.Phase.String(), Command: h.Command, Error: "exit status 1"})
		}
	}
	if slices.ContainsFunc(job.Hooks, func(h world.Hook) bool { return changesNetwork(h.Command) }) {
		d.routeHooks++
		d.after(length, func() {
			d.routeHooks--
			for _, h := range job.Hooks {
				if l := d.kernel.byName(job.Link); l != nil && changesNetwork(h.Command) {
					d.log("%s: %s%s", l.Name, h.Command, outcome(d.runCommand(l, h.Command)))
				}
			}
		})
	}
	d.lastHook[job.Link] = hookRun{phase, d.now.Add(length)}
	d.upHooks[job.Link] += bit(up)
	d.tell(length, func() {
		d.upHooks[job.Link] -= bit(up)
		d.wentUp[job.Link] = d.wentUp[job.Link] || up
		d.engine.HooksDone(d.now, job.ID, failures)
	})
}

type hookRun struct {
	phase model.Phase
	ends  clock.Instant
}

// leftovers returns the hooks that outlive a daemon.
func (s *run) leftovers() map[string]model.Phase {
	running := map[string]model.Phase{}
	for link, h := range s.lastHook {
		if h.ends > s.now {
			running[link] = h.phase
		}
	}
	return running
}

func changesNetwork(command string) bool {
	verb, _, _ := strings.Cut(command, " ")
	return slices.Contains([]string{"gateway", "route", "rule", "neighbour"}, verb)
}

// runCommand does what "ip" would, for these commands:
//
//	gateway ADDRESS
//	route PREFIX [via ADDRESS]... [table N] [metric N] [type blackhole|unreachable|prohibit]
//	rule PRIORITY table N [from PREFIX]
//	neighbour ADDRESS
//
// The last makes a permanent entry for a gateway. A rule without "from" is for IPv4.
func (s *run) runCommand(l *link, command string) error {
	words := strings.Fields(command)
	options := map[string][]string{}
	for pair := range slices.Chunk(words[2:], 2) {
		options[pair[0]] = append(options[pair[0]], pair[1])
	}
	number := func(text ...string) uint32 {
		n, _ := strconv.ParseUint(strings.Join(text, ""), 10, 32) // An option that is absent is zero.
		return uint32(n)
	}
	switch words[0] {
	case "gateway":
		return s.runCommand(l, "route 0.0.0.0/0 via "+words[1])
	case "neighbour":
		s.kernel.updateNeighbour(l, netip.MustParseAddr(words[1]), func(n *neighbour) { *n = neighbour{permanent: true} })
		return nil
	case "rule":
		r := kernel.Rule{Priority: number(words[1]), Table: number(options["table"]...)}
		for _, from := range options["from"] {
			r.From = netip.MustParsePrefix(from)
			r.Family = model.FamilyOf(r.From.Addr())
		}
		s.kernel.addRule(r, byOthers)
		return nil
	}
	r := kernel.Route{To: netip.MustParsePrefix(words[1]), Table: number(options["table"]...), Metric: number(options["metric"]...), Protocol: kernel.ProtocolBoot}
	for _, typ := range []model.RouteType{model.Blackhole, model.Unreachable, model.Prohibit} {
		if slices.Contains(options["type"], typ.String()) {
			r.Type = typ
			return s.kernel.addRoute(nil, r, byOthers)
		}
	}
	r.Index = l.Index
	return s.kernel.addRouteVia(r, options["via"])
}

// addRouteVia puts each of several gateways on the first link that has its subnet.
func (k *linux) addRouteVia(r kernel.Route, gateways []string) error {
	if len(gateways) < 2 {
		for _, via := range gateways {
			r.Via = netip.MustParseAddr(via)
		}
		return k.addRoute(k.byIndex(r.Index), r, byOthers)
	}
	var hops []kernel.Route
	for _, via := range gateways {
		r.Via = netip.MustParseAddr(via)
		l := k.find(func(l *link) bool { return k.onLink(l, r.Via) })
		if l == nil {
			return unix.ENETUNREACH
		}
		r.Index = l.Index
		hops = append(hops, r)
	}
	return k.addMultipath(hops, byOthers)
}
