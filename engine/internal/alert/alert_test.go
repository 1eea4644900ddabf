package alert_test

import (
	"net/netip"
	"testing"
	"time"

	"github.com/netup/netup/engine/internal/alert"
	"github.com/netup/netup/engine/internal/part"
	"github.com/netup/netup/engine/internal/parttest"
	"github.com/netup/netup/internal/core/proto"
	"github.com/netup/netup/internal/core/reason"
	"github.com/netup/netup/internal/core/status"
)

func TestCauses(t *testing.T) {
	working := alert.Facts{Bond: "bond0", Serves: true, Present: true, Carrying: true}
	unplugged, lost := alert.Facts{Bond: "bond0", Present: true}, []reason.Alert{reason.MemberLost}
	gateway4, gateway6, down := netip.MustParseAddr("192.0.2.1"), netip.MustParseAddr("fe80::1"), []reason.Alert{reason.GatewayDown}
	routed := func(carrying bool, hops ...part.Hop) alert.Facts {
		f := alert.Facts{Online: true, Carrying: carrying, Hops: part.Hops{Carrying: carrying, Resolves: true, List: hops}}
		for _, hop := range hops {
			f.Gateways = append(f.Gateways, hop.Addr)
		}
		return f
	}
	for name, c := range map[string]struct {
		before, now alert.Facts
		want        []reason.Alert
	}{
		"a member loses carrier":          {working, unplugged, lost},
		"a member is gone":                {working, alert.Facts{Bond: "bond0"}, lost},
		"a member is back":                {unplugged, working, nil},
		"a spare that was never there":    {unplugged, unplugged, nil},
		"it is no member any more":        {working, alert.Facts{Present: true}, nil},
		"it has moved to another bond":    {working, alert.Facts{Bond: "bond1", Present: true}, nil},
		"outside the aggregator":          {working, alert.Facts{Bond: "bond0", Present: true, Carrying: true, Idle: true}, []reason.Alert{reason.MemberInactive}},
		"idle, and then unplugged":        {working, alert.Facts{Bond: "bond0", Present: true, Idle: true}, lost},
		"a hook has failed":               {now: alert.Facts{HookFailure: "exit status 1"}, want: []reason.Alert{reason.HookFailed}},
		"another host has the address":    {now: alert.Facts{Conflict: "another host"}, want: []reason.Alert{reason.AddressConflict}},
		"nobody renews the lease":         {now: alert.Facts{Overdue: &proto.Lease{}}, want: []reason.Alert{reason.LeaseOverdue}},
		"two dead gateways are one alert": {now: routed(true, part.Hop{Addr: gateway4, Dead: true}, part.Hop{Addr: gateway6, Dead: true}), want: down},
		"an uplink loses its cable":       {routed(true, part.Hop{Addr: gateway4, Alive: true}), routed(false), down},
		"an uplink never had a cable":     {routed(false, part.Hop{Addr: gateway4}), routed(false, part.Hop{Addr: gateway4}), nil},
	} {
		var l alert.Link
		l.Causes(c.before)
		var got []reason.Alert
		for _, cause := range l.Causes(c.now) {
			got = append(got, cause.Code)
		}
		parttest.Equal(t, name, got, c.want)
	}
}

func TestALostMemberOutlastsARestart(t *testing.T) {
	var l alert.Link
	l.Adopt("bond0")
	parttest.Equal(t, "causes", l.Causes(alert.Facts{Bond: "bond0"}), []alert.Cause{{Code: reason.MemberLost, Text: "was working in bond0, and is gone"}})
}

func TestAnAlertIsLoggedWhenItComesAndWhenItGoes(t *testing.T) {
	var b alert.Book
	failed := func(text string) []alert.Cause { return []alert.Cause{{Code: reason.HookFailed, Text: text}} }
	later := parttest.Now.Add(time.Minute)
	parttest.Equal(t, "it comes", b.Put(parttest.Now, 1, "eth0", failed("no\x1bway")), []part.Line{{Level: status.LevelWarning, Text: "alert hook-failed: no?way"}})
	parttest.Equal(t, "its text changes", b.Put(later, 1, "eth0", failed("still not")), nil)
	parttest.Equal(t, "it keeps its start", b.All(), []status.Alert{{Code: "hook-failed", Link: "eth0", Text: "still not", Since: parttest.Now.Seconds()}})
	parttest.Equal(t, "it goes", b.Put(later, 1, "eth0", nil), []part.Line{{Level: status.LevelInfo, Text: "alert hook-failed is over"}})
	parttest.Equal(t, "alerts left", len(b.All()), 0)
}

func TestTheMachinesAlertsComeFirstAndEndOneByOne(t *testing.T) {
	var b alert.Book
	all := func() (names []string) {
		for _, a := range b.All() {
			names = append(names, a.Link+":"+a.Code)
		}
		return names
	}
	b.Put(parttest.Now, 1, "eth0", []alert.Cause{{Code: reason.GatewayDown, Text: "silent"}})
	b.Set(parttest.Now, alert.Cause{Code: reason.DNSSilent, Text: "silent"})
	b.Set(parttest.Now, alert.Cause{Code: reason.ConfigNotApplied, Text: "edited"})
	parttest.Equal(t, "all three", all(), []string{":config-not-applied", ":dns-silent", "eth0:gateway-down"})
	b.Set(parttest.Now, alert.Cause{Code: reason.DNSSilent})
	parttest.Equal(t, "after one has ended", all(), []string{":config-not-applied", "eth0:gateway-down"})
}
