package chaos

import (
	"math/rand/v2"
	"slices"
	"time"
)

// A step is a few actions in quick succession, after which the judge looks.
type step struct {
	actions []action
	// linger is the least time for which the judge goes on connecting.
	linger time.Duration
}

// A schedule is all that a seed decides. Its first step ends with netup running.
type schedule struct {
	topology topology
	steps    []step
}

type dice struct{ *rand.Rand }

func (d dice) chance(percent int) bool { return d.IntN(100) < percent }

func (d dice) millis(least, most int) time.Duration {
	return time.Duration(least+d.IntN(most-least+1)) * time.Millisecond
}

func (d dice) oneOf(values ...int) int { return values[d.IntN(len(values))] }

func draw(seed uint64) schedule {
	d := dice{rand.New(rand.NewPCG(seed, 0))}
	s := schedule{topology: d.topology()}
	w := newWorld(s.topology)
	s.steps = []step{d.boot(w)}
	for range 3 {
		s.steps = append(s.steps, d.step(w))
	}
	// This outlasts the time after which traffic returns to a way that has recovered.
	if d.chance(10) {
		s.steps[len(s.steps)-1].linger = 12 * time.Second
	}
	return s
}

func (d dice) topology() topology {
	t := topology{unconfigured: d.chance(15)}
	const both = 2
	mix := d.oneOf(int(ipv4), int(ipv4), int(ipv6), both, both)
	for i := range d.oneOf(1, 2, 2, 2, 3) {
		l := link{home: len(t.networks), methods: [2]method{dynamic, dynamic}, optional: true}
		if i > 0 && d.chance(25) {
			l.home = d.IntN(len(t.networks))
		} else {
			t.networks = append(t.networks, d.network(mix != int(ipv6), mix != int(ipv4)))
		}
		if !t.unconfigured {
			l.bridged, l.optional = d.chance(20), d.chance(65)
			l.methods = [2]method{static + method(d.IntN(2)), static + method(d.IntN(2))}
			if mix != both {
				l.methods[1-mix] = unused
			} else if d.chance(30) {
				l.methods[d.IntN(2)] = unused
			}
		}
		t.links = append(t.links, l)
	}
	if len(t.networks) == 1 && d.chance(30) { // somewhere for a cable to move to
		t.networks = append(t.networks, d.network(mix != int(ipv6), mix != int(ipv4)))
	}
	if !t.unconfigured && d.chance(25) {
		d.addHook(&t)
	}
	return t
}

func (d dice) network(leases, advertises bool) network {
	n := network{routers: d.oneOf(1, 1, 1, 2), advertises: advertises, unicast: d.chance(50), zombie: d.chance(40)}
	if leases {
		n.servers = d.oneOf(1, 1, n.routers)
	}
	return n
}

func (d dice) addHook(t *topology) {
	h := &hook{link: d.IntN(len(t.links)), family: family(d.IntN(2)), rank: hookRank(d.IntN(3))}
	l := &t.links[h.link]
	if l.methods[h.family] == unused {
		h.family = 1 - h.family
	}
	if d.chance(30) {
		h.delay = 1500 * time.Millisecond
	}
	// A lease without a router would leave another link on the same network isolated.
	shared := len(t.links) > 1 && slices.ContainsFunc(slices.Delete(slices.Clone(t.links), h.link, h.link+1),
		func(other link) bool { return other.home == l.home })
	if h.family == ipv6 || shared || t.networks[l.home].servers > 1 {
		l.methods[h.family] = static
	}
	t.hook = h
}

func (d dice) boot(w *world) step {
	var s step
	for range d.oneOf(0, 0, 1, 1, 2) {
		s.add(w, 0, d.pick(networkActions(w, d)))
	}
	s.add(w, 0, action{verb: start})
	if d.chance(15) {
		d.restart(w, &s, d.millis(200, 1200))
	}
	return s
}

func (d dice) step(w *world) step {
	var s step
	switch n := d.IntN(100); {
	case n < 15:
		d.restart(w, &s, 0)
	case n < 27:
		s.add(w, 0, d.pick(reloads(w)))
	case n < 35:
		d.flap(w, &s)
	default:
		s.add(w, d.millis(0, 500), d.pick(networkActions(w, d)))
	}
	if d.chance(30) {
		s.add(w, d.millis(0, 1500), d.pick(networkActions(w, d)))
	}
	return s
}

func (s *step) add(w *world, pause time.Duration, a action) {
	a.pause = pause
	w.apply(a)
	s.actions = append(s.actions, a)
}

func (d dice) restart(w *world, s *step, pause time.Duration) {
	s.add(w, pause, action{verb: []verb{terminate, kill}[d.IntN(2)]})
	if d.chance(50) {
		s.add(w, 0, d.pick(networkActions(w, d)))
	}
	s.add(w, d.millis(0, 500), action{verb: start})
}

// flap breaks and mends one thing several times, and may leave it either way.
func (d dice) flap(w *world, s *step) {
	opposite := map[verb]verb{pull: plug, plug: pull, block: unblock, unblock: block, killRouter: revive, revive: killRouter}
	a := d.pick(slices.DeleteFunc(networkActions(w, d), func(c choice) bool { return opposite[c.verb] == "" }))
	for range 3 + d.IntN(4) {
		s.add(w, d.millis(20, 1200), a)
		a.verb = opposite[a.verb]
	}
}

type choice struct {
	action
	weight int
}

func (d dice) pick(choices []choice) action {
	var urn []action
	for _, c := range choices {
		urn = append(urn, slices.Repeat([]action{c.action}, c.weight)...)
	}
	return urn[d.IntN(len(urn))]
}

// networkActions lists what can be broken or mended now. Repairs weigh more, so that most
// schedules keep some way out.
func networkActions(w *world, d dice) (choices []choice) {
	toggle := func(a action, broken bool, fault, repair verb, weight int) {
		if a.verb = fault; broken {
			a.verb, weight = repair, 10
		}
		choices = append(choices, choice{a, weight})
	}
	// On another network, a lease without a router or a hook's gateway would leave a link isolated.
	movable := w.hook == nil || !w.routerless(w.links[w.hook.link].home)
	for i, c := range w.cables {
		toggle(action{link: i}, c.out, pull, plug, 3)
		toggle(action{link: i}, c.blocked, block, unblock, 3)
		if movable && len(w.networks) > 1 {
			other := (c.net + 1 + d.IntN(len(w.networks)-1)) % len(w.networks)
			choices = append(choices, choice{action{verb: move, link: i, net: other}, 2})
		}
		if w.links[i].methods[ipv4] == dynamic && w.networks[c.net].servers > 0 {
			// netup promises to restore a hook's route only with the same address.
			choices = append(choices, choice{action{verb: refuse, link: i, newAddress: !w.hooked(i, ipv4) && d.chance(50)}, 3})
		}
	}
	for net, n := range w.networks {
		for router, r := range w.routers[net][:n.routers] {
			a := action{net: net, router: router}
			toggle(a, r.dead, killRouter, revive, 5-2*router)
			if router < n.servers {
				toggle(a, r.serverDead, stopServer, runServer, 1)
			}
			if n.advertises {
				a.lifetime = time.Duration(d.IntN(3)) * time.Second
				toggle(a, r.quiet, expire, advertise, 2)
			}
		}
	}
	return choices
}

func reloads(w *world) []choice {
	choices := []choice{{action{verb: reload}, 1}}
	if w.unconfigured {
		return choices
	}
	if len(w.links) > 1 {
		choices = append(choices, choice{action{verb: reorder}, 2})
	}
	for i, l := range w.links {
		if w.hook != nil && w.hook.link == i {
			continue // An edit may take the hook's route away, and does not promise to run it again.
		}
		if slices.Contains(l.methods[:], static) {
			choices = append(choices, choice{action{verb: renumber, link: i}, 1})
		}
		for _, f := range families {
			if l.methods[f] != unused {
				choices = append(choices, choice{action{verb: convert, link: i, family: f}, 1})
			}
		}
	}
	return choices
}
