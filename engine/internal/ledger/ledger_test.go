package ledger_test

import (
	"net/netip"
	"strings"
	"testing"

	"github.com/netup/netup/engine/internal/ledger"
	"github.com/netup/netup/engine/internal/parttest"
	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/proto"
	"github.com/netup/netup/internal/core/world"
)

func stanza(up, down string) *model.Stanza {
	return &model.Stanza{Iface: "eth0", Family: "inet", Method: "static", Commands: []model.Command{
		{Phase: model.PostUp, Text: up}, {Phase: model.PreDown, Text: down},
	}}
}

func listed(s *model.Stanza, scripts ledger.Scripts) *ledger.Ledger {
	var l ledger.Ledger
	l.List([]*model.Stanza{s}, scripts)
	return &l
}

func wanted() ledger.Facts {
	return ledger.Facts{Link: parttest.Link(kernel.Link{Index: 2, Up: true}, "192.0.2.5/24"), Wanted: true}
}

// run ends all the hooks that are due, the down phases first, and names them. A folder has the name of its phase.
func run(l *ledger.Ledger, f ledger.Facts) string {
	var ran []string
	for _, phase := range []model.Phase{model.PreDown, model.PostDown, model.PreUp, model.PostUp} {
		for o := l.Due(phase, f); len(o.Run) > 0; o = l.Due(phase, f) {
			for _, h := range o.Run {
				if h.Command == "" {
					h.Command = h.Phase.String() + ".d"
				}
				ran = append(ran, h.Command)
			}
			l.JobStarts(f.Link, nil)
			l.JobDone(nil, f.Link, &model.Link{}, nil)
		}
	}
	return strings.Join(ran, " ")
}

func TestHooksRunInTheOrderOfIfupdown(t *testing.T) {
	for noScripts, want := range map[bool][2]string{
		false: {"prepare pre-up.d add post-up.d", "pre-down.d remove post-down.d clean"},
		true:  {"prepare add", "remove clean"},
	} {
		s, f := stanza("add", "remove"), wanted()
		s.NoScripts = noScripts
		s.Commands = append(s.Commands, model.Command{Phase: model.PostDown, Text: "clean"}, model.Command{Phase: model.PreUp, Text: "prepare"})
		l := listed(s, ledger.Scripts{true, true, true, true})
		parttest.Equal(t, "going up", run(l, f), want[0])
		f.Wanted = false
		parttest.Equal(t, "going down", run(l, f), want[1])
		parttest.Equal(t, "something is left to undo", l.Started(), false)
	}
}

func TestWhatRunsAfterABringUp(t *testing.T) {
	for name, c := range map[string]struct {
		up, down      string
		losses, downs int
		want          string
	}{
		"a carrier flap":          {"add", "remove", 1, 0, ""},
		"the link was set down":   {"add", "remove", 1, 1, "remove add"},
		"a reworded down command": {"add", "delete", 0, 0, ""},
		"both commands changed":   {"insert", "delete", 0, 0, "remove insert"},
	} {
		l, f := listed(stanza("add", "remove"), ledger.Scripts{}), wanted()
		run(l, f)
		f.Link.Losses, f.Link.Downs = c.losses, c.downs
		l.List([]*model.Stanza{stanza(c.up, c.down)}, ledger.Scripts{})
		parttest.Equal(t, name, run(l, f), c.want)
	}
}

func TestUpHooksWaitForTheirLease(t *testing.T) {
	s, f := stanza("add", "remove"), wanted()
	s.Awaits = model.AwaitsDHCP4
	l := listed(s, ledger.Scripts{})
	parttest.Equal(t, "without a lease", run(l, f), "")
	f.Leases.DHCP4 = &proto.Lease{}
	parttest.Equal(t, "with a lease", run(l, f), "add")
}

func TestTheNextDaemonGoesOnWithTheNextHook(t *testing.T) {
	for name, c := range map[string]struct {
		index     int
		inherited bool
		want      string
	}{
		"the same device":         {2, false, "post-up.d"},
		"another device":          {3, false, "remove add post-up.d"},
		"inherited from ifupdown": {2, true, ""},
	} {
		s, f, scripts := stanza("add", "remove"), wanted(), ledger.Scripts{model.PostUp: true}
		before, after, record := listed(s, scripts), listed(s, scripts), world.Record{Index: c.index}
		before.Due(model.PostUp, f)
		before.Save(&record)
		after.Adopt(record, f.Link, c.inherited, nil)
		parttest.Equal(t, name, run(after, f), c.want)
	}
}

func TestAFailedHookDoesNotStopTheNext(t *testing.T) {
	l, f := listed(stanza("add", "remove"), ledger.Scripts{model.PostUp: true}), wanted()
	failures := []world.HookFailure{{Phase: "post-up", Command: "add", Error: "exit status 1"}}
	l.Due(model.PostUp, f)
	parttest.Equal(t, "while it runs", l.Due(model.PostUp, f), ledger.Outcome{Blocked: true})
	l.JobDone(failures, f.Link, &model.Link{}, nil)
	parttest.Equal(t, "the rest", run(l, f), "post-up.d")
	parttest.Equal(t, "failures", l.Failures(), failures)
	f.Wanted = false
	run(l, f)
	parttest.Equal(t, "failures once it is down", len(l.Failures()), 0)
}

func TestARouteThatAHookRemovesIsLeftOut(t *testing.T) {
	route := kernel.Route{Index: 2, To: model.IPv4.Default(), Via: netip.MustParseAddr("192.0.2.1")}
	addr := kernel.Addr{Index: 2, Prefix: netip.MustParsePrefix("192.0.2.5/24")}
	for name, c := range map[string]struct {
		event kernel.Event
		want  []model.Route
	}{
		"the route is removed":    {kernel.RouteGone{Route: route}, []model.Route{{To: route.To, Via: route.Via}}},
		"it goes with the link":   {kernel.LinkSeen{Link: kernel.Link{Index: 2}}, nil},
		"it goes with an address": {kernel.AddrGone{Addr: addr}, nil},
	} {
		l, seen := listed(stanza("add", "remove"), ledger.Scripts{}), parttest.Seen(kernel.Link{Index: 2, Up: true})
		seen.Apply(kernel.AddrSeen{Addr: addr})
		seen.Apply(kernel.RouteSeen{Route: route})
		l.Due(model.PostUp, ledger.Facts{Link: seen.Link(2), Wanted: true})
		l.JobStarts(seen.Link(2), []kernel.Route{route})
		seen.Apply(c.event)
		l.JobDone(nil, seen.Link(2), &model.Link{}, []kernel.Route{route})
		parttest.Equal(t, name, l.LeftOut(), c.want)
	}
}

func TestUpCommandsRunAgainAfterTheLastIPv4AddressWent(t *testing.T) {
	for name, c := range map[string]struct{ family, method, want string }{
		"an IPv4 stanza":  {"inet", "dhcp", "remove add"},
		"an IPv6 stanza":  {"inet6", "static", ""},
		"a manual stanza": {"inet", "manual", ""},
	} {
		s, f := stanza("add", "remove"), wanted()
		s.Family, s.Method = c.family, c.method
		s.Commands = append(s.Commands, model.Command{Phase: model.PreUp, Text: "prepare"}, model.Command{Phase: model.PostDown, Text: "clean"})
		l := listed(s, ledger.Scripts{true, true, true, true})
		run(l, f)
		f.Link.Flushes++
		parttest.Equal(t, name, run(l, f), c.want)
		parttest.Equal(t, name+": once more", run(l, f), "")
		f.Wanted = false
		parttest.Equal(t, name+": going down", run(l, f), "pre-down.d remove post-down.d clean")
	}
}

func TestADownCommandMayFailWhenItsRoutesHaveGoneAlready(t *testing.T) {
	l, f := listed(stanza("add", "remove"), ledger.Scripts{}), wanted()
	run(l, f)
	f.Link.Flushes++
	l.Due(model.PreDown, f)
	parttest.Equal(t, "its failure counts", l.Counts(), false)
}

func TestUpCommandsRunAgainIfTheAddressExpiredWhileNoDaemonRan(t *testing.T) {
	s, f, record := stanza("add", "remove"), wanted(), world.Record{Index: 2}
	before, after := listed(s, ledger.Scripts{}), listed(s, ledger.Scripts{})
	run(before, f)
	before.Save(&record)
	after.Adopt(record, parttest.Link(f.Link.Link), false, nil)
	parttest.Equal(t, "with the next address", run(after, f), "remove add")
}

func TestTheNextHookWaitsForOneThatAnEarlierDaemonLeftRunning(t *testing.T) {
	s, f, scripts, record := stanza("add", "remove"), wanted(), ledger.Scripts{model.PostUp: true}, world.Record{Index: 2}
	before, after := listed(s, scripts), listed(s, scripts)
	before.Due(model.PostUp, f)
	before.Save(&record)
	after.Adopt(record, f.Link, false, nil)
	after.Resume(model.PostUp)
	parttest.Equal(t, "while it runs", after.Due(model.PostUp, f), ledger.Outcome{Blocked: true})
	parttest.Equal(t, "it may have removed routes", after.JobDone(nil, f.Link, &model.Link{}, nil), true)
	parttest.Equal(t, "the rest", run(after, f), "post-up.d")
}
