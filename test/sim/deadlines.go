package sim

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"time"

	"github.com/netup/netup/internal/core/clock"
	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/model"
)

// This file holds what netup must do in time: move traffic to a way that works, and say "online" when it flows.

const (
	failoverLimit = 3 * time.Second
	// promptSlack covers the two short graces of IPv6, and a few requests to the gateway.
	promptSlack = 10 * time.Second
)

// traffic follows whether packets get through.
type traffic struct {
	// changes is the kernel's count at the last look.
	changes int
	// throughSince is since when packets reach the world in some family, or zero.
	throughSince clock.Instant
	// everThrough is set once they have, with this configuration.
	everThrough bool
	// dark are the destinations that packets do not reach.
	dark []outage
}

type outage struct {
	to netip.Addr
	// unused describes another way that has worked since then, if there is one.
	unused string
	since  clock.Instant
}

// destinations returns the far hosts, and the name server of each subnet that several links are on.
func (s *run) destinations() []netip.Addr {
	hosts := slices.Clip(farHosts)
	for i, r := range s.kernel.routes {
		if r.Protocol != kernel.ProtocolKernel || !slices.ContainsFunc(s.kernel.routes[:i], func(o *route) bool { return o.To == r.To && o.Index != r.Index }) {
			continue
		}
		b := r.To.Addr().AsSlice()
		b[len(b)-1] = dnsHost
		if host, _ := netip.AddrFromSlice(b); host.IsGlobalUnicast() && !slices.Contains(hosts, host) {
			hosts = append(hosts, host)
		}
	}
	return hosts
}

// unusedWay describes a route that netup could rank first and that would work, while packets by the kernel's choice are lost.
// The way must also be known. A hook's route is not netup's to outrank.
func (s *run) unusedWay(to netip.Addr, known func(l *link, via netip.Addr) bool) string {
	k := s.kernel
	hops := k.paths(to).Hops
	if len(hops) == 0 || k.getsThrough(to) || slices.ContainsFunc(hops, func(hop kernel.Route) bool { return hop.Protocol == kernel.ProtocolBoot }) {
		return ""
	}
	for _, r := range k.routes {
		if r.maker == byOthers || !r.To.Contains(to) || r.Type != model.Unicast || r.Via.IsValid() != hops[0].Via.IsValid() {
			continue
		}
		ways := []kernel.Route{r.Route}
		l := k.byIndex(r.Index)
		if l.Table != 0 { // A way out of a VRF is not the machine's.
			continue
		}
		if seg := k.reach(l); seg != nil && seg.Second && r.Protocol == kernel.ProtocolDHCP {
			for _, g := range seg.gateways { // The lease lists both, whichever netup has installed.
				ways = append(ways, kernel.Route{Index: r.Index, To: r.To, Via: g.v4, Source: r.Source})
			}
		}
		for _, way := range ways {
			if k.wouldDeliverTo(way, to) && known(l, way.Via) {
				return fmt.Sprintf("packets are lost %s, though %s dev %s works", s.describePath(to), way, l.Name)
			}
		}
	}
	return ""
}

// steady reports whether this daemon has had an answer from a gateway in its present life. For a subnet, any gateway of the link will do.
func (s *run) steady(l *link, via netip.Addr) bool {
	for _, g := range s.kernel.reach(l).gateways {
		for _, ip := range []netip.Addr{g.v4, g.v6, g.linkLocal} {
			if !g.dead && cmp.Or(via, ip) == ip && l.answered[ip] > max(g.since, s.daemon.started) {
				return true
			}
		}
	}
	return false
}

// watchTraffic runs after everything that happens.
func (s *run) watchTraffic() {
	k, t := s.kernel, &s.traffic
	if t.changes != k.changes {
		t.changes = k.changes
		var dark []outage
		through := false
		for _, to := range s.destinations() {
			if k.getsThrough(to) {
				through = through || slices.Contains(farHosts, to)
			} else if i := slices.IndexFunc(t.dark, func(o outage) bool { return o.to == to }); i >= 0 {
				dark = append(dark, t.dark[i])
			} else if len(k.paths(to).Hops) > 0 {
				dark = append(dark, outage{to: to})
			}
		}
		if t.dark = dark; !through {
			t.throughSince = 0
		} else if t.throughSince == 0 {
			t.throughSince = s.now
		}
	}
	t.everThrough = t.everThrough || t.throughSince != 0 && s.now > s.configured
	for i := range t.dark {
		o := &t.dark[i]
		if o.unused = s.unusedWay(o.to, s.steady); o.unused == "" {
			o.since = 0
		} else {
			// Each gateway that dies has its own time to be noticed.
			o.since = cmp.Or(o.since, s.now)
			for _, hop := range k.paths(o.to).Hops {
				if g := k.deadGateway(hop); g != nil {
					o.since = max(o.since, g.since)
				}
			}
		}
	}
}

// ableSince is since when the daemon has been running, with calls that succeed and packets that arrive.
func (s *run) ableSince() clock.Instant {
	d := s.daemon
	switch {
	case d.stopped:
		return clock.Never
	case s.Loss > 0 || s.Failures > 0:
		return max(d.started, d.stalledUntil, s.calmFrom)
	}
	return max(d.started, d.stalledUntil)
}

// checkDeadlines runs before time passes until then, with nothing happening meanwhile.
func (s *run) checkDeadlines(then clock.Instant) {
	able := s.ableSince()
	if able >= then {
		return
	}
	for _, o := range s.traffic.dark {
		if o.since != 0 && then.Sub(max(o.since, able)) > failoverLimit {
			s.fail(FailsOver, "for more than %v, %s", failoverLimit, o.unused)
		}
	}
	if s.traffic.throughSince == 0 || s.daemon.online {
		return
	}
	for _, running := range s.daemon.upHooks {
		if running > 0 {
			return
		}
	}
	// A grace starts again with each step forward.
	waited := then.Sub(max(s.traffic.throughSince, able, s.lastAction, s.lastChange)) - s.publishTime
	if waited > promptSlack && waited-promptSlack > s.longestGrace() {
		s.fail(Prompt, "packets have got through for %v, but: %v", then.Sub(s.traffic.throughSince), s.daemon.engine.Status(s.now).Reasons)
	}
}

// longestGrace returns for how long the required links may hold the signal back, as they are now.
func (s *run) longestGrace() (longest time.Duration) {
	const noLimit = 1000 * time.Hour
	config := s.Configs[s.applied]
	for _, w := range config.Links {
		l := s.kernel.byName(w.Name)
		asked := bit(w.V4 != "") + bit(w.V6 != "")
		switch working := bit(s.works(l, model.IPv4, w.V4)) + bit(s.works(l, model.IPv6, w.V6)); {
		case working == asked || config.EveryNIC:
		case working > 0:
			longest = max(longest, familyGrace)
		case w.Forever:
			return noLimit
		case s.required(config, w):
			longest = max(longest, s.grace(config, w))
		case l != nil && s.kernel.carries(l):
			longest = max(longest, otherGrace) // It may get through by a family that nobody asked for.
		}
	}
	return longest
}

// works reports whether a link has all that a family's method asks for.
func (s *run) works(l *link, f model.Family, method Method) bool {
	if method == "" || !s.usable(l) || !s.usableIn(l, f) {
		return false
	}
	leased := slices.ContainsFunc(l.addrs, func(a *addr) bool {
		return model.FamilyOf(a.ip()) == f && a.Valid != kernel.Forever && (a.maker == byNetup || method == Auto)
	})
	return method == Static || leased && (f == model.IPv4 || len(s.kernel.gatewaysOf(l, f)) > 0)
}
