package policy_test

import (
	"net/netip"
	"testing"

	"github.com/netup/netup/engine/internal/part"
	"github.com/netup/netup/engine/internal/parttest"
	"github.com/netup/netup/engine/internal/policy"
	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/observed"
)

const (
	theRule  = "rule priority 9 from all lookup 200"
	theRoute = "route blackhole 2001:db8::/32 metric 1024"
	addBoth  = "add " + theRoute + " (interrupts); add " + theRule
)

var config = &model.Link{
	Rules: []model.Rule{{Priority: 9, From: model.IPv4.Default(), Table: 200, Label: "eth0:1"}},
	Routes: []model.Route{
		{To: netip.MustParsePrefix("2001:db8::/32"), Type: model.Blackhole},
		{To: netip.MustParsePrefix("10.0.0.0/8")},
	},
}

type machine struct {
	policy.Book
	seen *observed.State
}

func (m *machine) facts(change func(*policy.Facts)) policy.Facts {
	f := policy.Facts{Seen: m.seen.Policy(), Config: config, Up: true, IPv6: true}
	change(&f)
	return f
}

// sync takes the steps, as a kernel that accepts them would, and lists them.
// Remove comes twice, since it lets go of an entry only once that has left the kernel.
func (m *machine) sync(h *policy.Holder, change func(*policy.Facts)) string {
	var all part.Result
	for _, stage := range []func(*policy.Holder, policy.Facts) part.Result{m.Add, m.Remove, m.Remove} {
		for _, step := range stage(h, m.facts(change)).Steps {
			switch c := step.Purpose().(type) {
			case kernel.AddRule:
				m.seen.Apply(kernel.RuleSeen(c))
			case kernel.DelRule:
				m.seen.Apply(kernel.RuleGone(c))
			case kernel.AddRoute:
				m.seen.Apply(kernel.RouteSeen{Route: c.Route})
			case kernel.DelRoute:
				m.seen.Apply(kernel.RouteGone(c))
			}
			all.Steps = append(all.Steps, step)
		}
	}
	return parttest.Steps(all)
}

func up(*policy.Facts)     {}
func down(f *policy.Facts) { f.Up = false }

func TestOneLink(t *testing.T) {
	idle := *config
	idle.Ifupdown.IdleAliases = []string{"eth0:1"}
	for name, c := range map[string]struct {
		flushed bool
		then    func(*policy.Facts)
		want    string
	}{
		"nothing changes":      {then: up},
		"it goes down":         {then: down, want: "remove " + theRule + " (interrupts); remove " + theRoute + " (interrupts)"},
		"its alias goes down":  {then: func(f *policy.Facts) { f.Config = &idle }, want: "remove " + theRule + " (interrupts)"},
		"IPv6 is turned off":   {then: func(f *policy.Facts) { f.IPv6 = false }, want: "remove " + theRoute + " (interrupts)"},
		"it carries the root":  {then: func(f *policy.Facts) { f.Up, f.Pinned = false, true }},
		"a flush":              {flushed: true, then: up, want: "add " + theRoute + " (interrupts) (repair); add " + theRule + " (repair)"},
		"a flush by a hook":    {flushed: true, then: func(f *policy.Facts) { f.HookRunning = true }},
		"a flush, and it goes": {flushed: true, then: down},
	} {
		m, h := machine{seen: parttest.Seen()}, &policy.Holder{}
		parttest.Equal(t, name+", at first", m.sync(h, up), addBoth)
		if c.flushed {
			m.seen.Apply(kernel.Dump{})
		}
		parttest.Equal(t, name, m.sync(h, c.then), c.want)
		parttest.Equal(t, name+", empty", h.Empty(), !m.facts(c.then).Up)
	}
}

func TestAnEntryGoesWithItsLastHolder(t *testing.T) {
	m, first, second := machine{seen: parttest.Seen()}, &policy.Holder{}, &policy.Holder{}
	parttest.Equal(t, "the first comes", m.sync(first, up), addBoth)
	m.Hold(second, m.facts(up))
	parttest.Equal(t, "the first goes", m.sync(first, down), "")
	parttest.Equal(t, "a removal that fails", len(m.Remove(second, m.facts(down)).Steps), 2)
	parttest.Equal(t, "lingers", second.Lingers(), true)
	m.sync(second, down)
	parttest.Equal(t, "what is left", len(m.seen.Policy().Rules())+len(m.seen.Policy().Drops()), 0)
	parttest.Equal(t, "lingers in the end", second.Lingers(), false)
}
