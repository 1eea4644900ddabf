package sequence

import (
	"net/netip"
	"testing"
	"time"

	"github.com/netup/netup/engine/internal/part"
	"github.com/netup/netup/engine/internal/parttest"
	"github.com/netup/netup/internal/core/clock"
)

type ids = []part.ID

func autos(n int) (links []Link) {
	for i := range n {
		links = append(links, Link{ID: part.ID(i + 1), Auto: true})
	}
	return links
}

func TestTurns(t *testing.T) {
	const s = time.Second
	auto := func(id part.ID) Link { return Link{ID: id, Auto: true} }
	hotplug := func(id part.ID) Link { return Link{ID: id, Hotplug: true} }
	for name, c := range map[string]struct {
		links  []Link
		stages []Stage
		after  time.Duration
		want   ids
		// wake counts from the start.
		wake time.Duration
	}{
		"the first goes first":          {autos(3), []Stage{Asking, Asking, Asking}, 0, ids{1}, time.Minute},
		"those before are done":         {autos(3), []Stage{Done, Done, Asking}, 0, ids{3}, 0},
		"a later hook holds nobody":     {autos(2), []Stage{Asking, Running}, 0, ids{1}, 0},
		"an absent device":              {autos(2), []Stage{Away, Asking}, 0, ids{2}, 0},
		"a hook runs":                   {autos(2), []Stage{Running, Asking}, 9 * s, nil, 10 * s},
		"a hook hangs":                  {autos(3), []Stage{Running, Asking, Asking}, 10 * s, ids{2}, time.Minute},
		"no lease yet":                  {autos(2), []Stage{Leasing, Asking}, 5 * s, nil, 10 * s},
		"no lease on two links":         {autos(3), []Stage{Leasing, Leasing, Asking}, 10 * s, ids{3}, 0},
		"hotplug holds nobody":          {[]Link{hotplug(1), auto(2)}, []Stage{Running, Asking}, 0, ids{2}, 0},
		"hotplug waits for nobody":      {[]Link{auto(1), hotplug(2), {ID: 3}}, []Stage{Running, Asking, Asking}, 0, ids{2, 3}, 0},
		"a port before its bridge":      {[]Link{{ID: 1, Auto: true, Lower: ids{2}}, {ID: 2}}, []Stage{Asking, Asking}, 0, ids{2}, time.Minute},
		"a hotplug port":                {[]Link{{ID: 1, Auto: true, Lower: ids{2}}, hotplug(2)}, []Stage{Asking, Running}, 0, ids{1}, 0},
		"requires a later stanza":       {[]Link{{ID: 1, Auto: true, Requires: ids{2}}, auto(2)}, []Stage{Asking, Asking}, 0, ids{2}, time.Minute},
		"hotplug requires hotplug":      {[]Link{{ID: 1, Hotplug: true, Requires: ids{2}}, hotplug(2)}, []Stage{Asking, Running}, 0, nil, 10 * s},
		"requires a link on a busy one": {[]Link{{ID: 1, Requires: ids{2}}, {ID: 2, Lower: ids{3}}, {ID: 3}}, []Stage{Asking, Away, Running}, 0, nil, 10 * s},
		"two require each other":        {[]Link{{ID: 1, Requires: ids{2}}, {ID: 2, Requires: ids{1}}}, []Stage{Asking, Asking}, 0, ids{2}, time.Minute},
	} {
		var l Line
		l.Configure(c.links)
		for i, stage := range c.stages {
			l.Note(parttest.Now, part.ID(i+1), Facts{Stage: stage, Carrier: true})
		}
		var wake clock.Instant
		if c.wake != 0 {
			wake = parttest.Now.Add(c.wake)
		}
		turns, r := l.Turns(parttest.Now.Add(c.after))
		parttest.Equal(t, name, turns, c.want)
		parttest.Equal(t, name+": wake", r.Wake, wake)
	}
}

func TestAliasKeepsItsPlaceInTheFile(t *testing.T) {
	var l Line
	l.Configure(autos(3))
	for id, f := range map[part.ID]Facts{1: {Stage: Asking, After: 2}, 2: {Stage: Asking}, 3: {Stage: Asking}} {
		l.Note(parttest.Now, id, f)
	}
	for _, want := range (ids{2, 1, 3}) {
		turns, _ := l.Turns(parttest.Now)
		parttest.Equal(t, "turns", turns, ids{want})
		l.Note(parttest.Now, want, Facts{Stage: Done})
	}
	parttest.Equal(t, "waiting", l.Waiting(), 0)
}

// lastTurn plays links whose hooks each take that long, and returns when the last one starts.
func lastTurn(links int, length time.Duration) time.Duration {
	var l Line
	l.Configure(autos(links))
	now, ends := parttest.Now, map[part.ID]clock.Instant{}
	for i := range links {
		l.Note(now, part.ID(i+1), Facts{Stage: Asking})
	}
	for l.Waiting() != 0 {
		turns, r := l.Turns(now)
		for _, id := range turns {
			ends[id] = now.Add(length)
			l.Note(now, id, Facts{Stage: Running})
		}
		if len(turns) > 0 {
			continue
		}
		for _, end := range ends {
			r.WakeAt(end)
		}
		now = r.Wake
		for id, end := range ends {
			if end <= now {
				delete(ends, id)
				l.Note(now, id, Facts{Stage: Done})
			}
		}
	}
	return now.Sub(parttest.Now)
}

func TestTheWaitIsBounded(t *testing.T) {
	parttest.Equal(t, "behind slow hooks", lastTurn(4, 9*time.Second), 27*time.Second)
	parttest.Equal(t, "behind many slow hooks", lastTurn(100, 9*time.Second), time.Minute)
	parttest.Equal(t, "behind many hanging hooks", lastTurn(100, time.Hour).Round(time.Second), 13*time.Second)
}

func TestWhichWaitsForALeaseCount(t *testing.T) {
	for name, c := range map[string]struct {
		onPaper bool
		history []Stage
		want    ids
	}{
		"the lease was lost":     {false, []Stage{Done, Leasing}, ids{2}},
		"the link was replugged": {false, []Stage{Done, Away, Leasing}, nil},
		"a dry run":              {true, []Stage{Leasing}, ids{2}},
	} {
		l := Line{OnPaper: c.onPaper}
		l.Configure(autos(2))
		for _, stage := range c.history {
			l.Note(parttest.Now, 1, Facts{Stage: stage})
		}
		l.Note(parttest.Now, 2, Facts{Stage: Asking})
		turns, _ := l.Turns(parttest.Now)
		parttest.Equal(t, name, turns, c.want)
	}
}

func TestHowLongALeaseIsAwaited(t *testing.T) {
	for name, c := range map[string]struct {
		first Facts
		wait  time.Duration
	}{
		"without carrier":          {Facts{Stage: Leasing}, 5 * time.Second},
		"with carrier":             {Facts{Stage: Leasing, Carrier: true}, 10 * time.Second},
		"by the link's own stanza": {Facts{Stage: Asking, Overtakes: true, Carrier: true, After: 2}, 10 * time.Second},
	} {
		var l Line
		l.Configure(autos(2))
		l.Note(parttest.Now, 1, c.first)
		l.Note(parttest.Now, 2, Facts{Stage: Asking})
		early, r := l.Turns(parttest.Now)
		parttest.Equal(t, name+": at first", early, nil)
		parttest.Equal(t, name, r.Wake.Sub(parttest.Now), c.wait)
		turns, _ := l.Turns(r.Wake)
		parttest.Equal(t, name+": then", turns, ids{2})
	}
}

func TestLeader(t *testing.T) {
	a, b := []netip.Prefix{netip.MustParsePrefix("192.0.2.0/24")}, []netip.Prefix{netip.MustParsePrefix("198.51.100.0/24")}
	for name, c := range map[string]struct {
		first Link
		facts Facts
		after time.Duration
		want  part.ID
	}{
		"its pre-up hook runs": {Link{ID: 1, Auto: true, Subnets: a}, Facts{Stage: Running}, 0, 1},
		"its hook hangs":       {Link{ID: 1, Auto: true, Subnets: a}, Facts{Stage: Running}, 10 * time.Second, 0},
		"its up hook runs":     {Link{ID: 1, Auto: true, Subnets: a}, Facts{Stage: Running, Built: true}, 0, 0},
		"it is absent":         {Link{ID: 1, Auto: true, Subnets: a}, Facts{Stage: Away}, 0, 0},
		"it is hotplug":        {Link{ID: 1, Hotplug: true, Subnets: a}, Facts{Stage: Running}, 0, 0},
		"another subnet":       {Link{ID: 1, Auto: true, Subnets: b}, Facts{Stage: Running}, 0, 0},
	} {
		var l Line
		l.Configure([]Link{c.first, {ID: 2, Auto: true, Subnets: a}})
		l.Note(parttest.Now, 1, c.facts)
		leader, _ := l.Leader(parttest.Now.Add(c.after), 2)
		parttest.Equal(t, name, leader, c.want)
	}
}
