package carrier_test

import (
	"testing"
	"time"

	"github.com/netup/netup/engine/internal/carrier"
	"github.com/netup/netup/engine/internal/part"
	"github.com/netup/netup/engine/internal/parttest"
	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/kind"
	"github.com/netup/netup/internal/core/reason"
)

func view(hasCarrier bool) kind.View {
	return kind.View{Self: kind.Port{Link: &kernel.Link{Index: 2, Carrier: hasCarrier}}}
}

func TestCheck(t *testing.T) {
	idle := parttest.Spec{Verdict: kind.Verdict{Code: reason.NoActiveMember}}
	for name, c := range map[string]struct {
		facts carrier.Facts
		code  reason.Code
		cause part.ID
	}{
		"carrier":                 {carrier.Facts{View: view(true)}, "", 0},
		"no carrier":              {carrier.Facts{View: view(false)}, reason.NoCarrier, 0},
		"taken by another master": {carrier.Facts{View: view(true), TakenBy: "br9"}, reason.EnslavedElsewhere, 0},
		"the parent has none":     {carrier.Facts{View: view(true), Parent: carrier.Lower{ID: 7}}, reason.NoCarrier, 7},
		"the furthest member is the cause": {
			carrier.Facts{View: view(true), Spec: idle, Members: []carrier.Lower{{ID: 7}, {ID: 8, Stage: part.StageCarrier}}}, reason.NoActiveMember, 8,
		},
		"a working member is no cause": {
			carrier.Facts{View: view(true), Spec: idle, Members: []carrier.Lower{{ID: 7}, {ID: 8, Carrying: true, Joined: true}}}, reason.NoActiveMember, 0,
		},
	} {
		w := new(carrier.State).Check(c.facts).Wait
		parttest.Equal(t, name, w.Code, c.code)
		parttest.Equal(t, name+": cause", w.Cause, c.cause)
	}
}

func TestTheKernelIsAskedOnceAboutAMissingCarrier(t *testing.T) {
	var s carrier.State
	parttest.Equal(t, "first", parttest.Steps(s.Check(carrier.Facts{View: view(false)})), "read the link")
	parttest.Equal(t, "second", parttest.Steps(s.Check(carrier.Facts{View: view(false)})), "")
}

func TestAKindIsPolledWhenItAsks(t *testing.T) {
	var s carrier.State
	at := s.Check(carrier.Facts{Now: parttest.Now, View: view(true), Spec: parttest.Spec{Verdict: kind.Verdict{Poll: time.Second}}}).Wake
	parttest.Equal(t, "pause", at.Sub(parttest.Now), time.Second)
	parttest.Equal(t, "early", parttest.Steps(s.Poll(at-1, view(true))), "")
	parttest.Equal(t, "on time", parttest.Steps(s.Poll(at, view(true))), "read the link")
}

func TestFollow(t *testing.T) {
	both := []carrier.Leg{{Index: 2}, {Index: 3}}
	for name, c := range map[string]struct {
		carrying bool
		losses   int
		legs     []carrier.Leg
		want     carrier.Change
	}{
		"nothing new":            {true, 0, both, carrier.Change{}},
		"carrier has gone":       {false, 0, nil, carrier.Change{Lost: true}},
		"a flap since last time": {true, 1, both, carrier.Change{Lost: true}},
		"a member has gone":      {true, 0, both[1:], carrier.Change{Failover: true}},
		"one member has flapped": {true, 0, []carrier.Leg{{Index: 2, Losses: 1}, {Index: 3}}, carrier.Change{Failover: true}},
		"all have flapped":       {true, 0, []carrier.Leg{{Index: 2, Losses: 1}, {Index: 3, Losses: 1}}, carrier.Change{Lost: true, Failover: true}},
	} {
		var s carrier.State
		s.Follow(true, 0, both)
		parttest.Equal(t, name, s.Follow(c.carrying, c.losses, c.legs), c.want)
	}
}

// aggregate is a kind that leaves these members out.
type aggregate struct {
	parttest.Spec
	idle []int
}

func (a aggregate) Idle(kind.View) []int { return a.idle }

func TestAMemberIsIdleOnceItHasHadTimeToNegotiate(t *testing.T) {
	var s carrier.State
	for _, c := range []struct {
		name          string
		at            time.Duration
		leftOut, want []int
	}{
		{"one is left out", 0, []int{3}, nil},
		{"a second follows", 4 * time.Second, []int{3, 4}, nil},
		{"the first has had its time", 5 * time.Second, []int{3, 4}, []int{3}},
		{"it is let in", 9 * time.Second, []int{4}, []int{4}},
		{"its time starts again", 10 * time.Second, []int{3}, nil},
		{"all are in", 20 * time.Second, nil, nil},
	} {
		now := parttest.Now.Add(c.at)
		s.Poll(now, view(true))
		r := s.Check(carrier.Facts{Now: now, View: view(true), Spec: aggregate{idle: c.leftOut}})
		parttest.Equal(t, c.name, s.Idle(), c.want)
		parttest.Equal(t, c.name+": wait", r.Wait, part.Wait{})
		parttest.Equal(t, c.name+": is read again", r.Wake > now, c.leftOut != nil)
	}
}
