package chaos

import (
	"reflect"
	"testing"
	"time"
)

func TestASeedDecidesItsSchedule(t *testing.T) {
	for seed := range uint64(100) {
		if !reflect.DeepEqual(draw(seed), draw(seed)) {
			t.Errorf("seed %d gave two schedules", seed)
		}
	}
}

func TestTheFirstSeedsDrawEveryAction(t *testing.T) {
	drawn := map[verb]bool{}
	for seed := range uint64(250) {
		for _, s := range draw(seed + 1).steps {
			for _, a := range s.actions {
				drawn[a.verb] = true
			}
		}
	}
	for _, v := range []verb{
		pull, plug, move, block, unblock, killRouter, revive, expire, advertise, stopServer, runServer,
		refuse, start, terminate, kill, reload, reorder, renumber, convert,
	} {
		if !drawn[v] {
			t.Errorf("%q is never drawn", v)
		}
	}
}

func TestOnlyRecentStallsMoveADeadline(t *testing.T) {
	now := time.Now()
	m := &lagMeter{beat: now, stalls: []stall{{now.Add(-2 * aftermath), time.Minute}, {now.Add(-time.Second), time.Second}}}
	if got := m.slack(now); got != 2*time.Second {
		t.Errorf("after a stall of 1 s, the slack is %v", got)
	}
	if got := m.slack(now.Add(time.Second + beatPeriod)); got != 4*time.Second {
		t.Errorf("1 s into another stall, the slack is %v", got)
	}
}

func TestWhichWayIsOwed(t *testing.T) {
	const at = 20 * time.Second
	two := topology{
		links:    []link{{methods: [2]method{ipv4: static}}, {home: 1, methods: [2]method{ipv4: static}}},
		networks: []network{{routers: 1}, {routers: 1}},
	}
	hooked := two
	hooked.hook = &hook{rank: preferred}
	for _, c := range []struct {
		name     string
		topology topology
		faults   []action
		owed     bool
	}{
		{"the first gateway dies", two, []action{{verb: killRouter}}, true},
		{"the second port blocks too", two, []action{{verb: killRouter}, {verb: block, link: 1}}, false},
		{"the second address is on a foreign network", two, []action{{verb: pull}, {verb: move, link: 1}}, false},
		{"a hook prefers the dead gateway", hooked, []action{{verb: killRouter}}, false},
	} {
		truth := newTruth(c.topology)
		truth.took(action{verb: start}, 0)
		for _, a := range c.faults {
			truth.apply(a)
			truth.took(a, at)
		}
		w, due, owed := truth.owed(ipv4)
		if owed != c.owed || owed && (w.link != 1 || due != at+failover) {
			t.Errorf("%s: owed is %v, by link %d at %v", c.name, owed, w.link, due)
		}
	}
}
