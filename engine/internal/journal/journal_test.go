package journal_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/netup/netup/engine/internal/journal"
	"github.com/netup/netup/engine/internal/part"
	"github.com/netup/netup/engine/internal/parttest"
	"github.com/netup/netup/internal/core/clock"
	"github.com/netup/netup/internal/core/reason"
	"github.com/netup/netup/internal/core/status"
)

func TestLinkLine(t *testing.T) {
	noCarrier := part.Wait{Code: reason.NoCarrier, Text: "no carrier"}
	type line struct {
		due   bool
		level status.Level
	}
	for name, c := range map[string]struct {
		before status.State
		facts  journal.Facts
		want   line
	}{
		"a short wait":          {"", journal.Facts{State: status.StateWaiting, Wait: noCarrier, WaitSince: parttest.Now}, line{}},
		"a wait that lasts":     {"", journal.Facts{State: status.StateWaiting, Wait: noCarrier, WaitSince: parttest.Now.Add(-part.Patience)}, line{true, status.LevelInfo}},
		"usable":                {"", journal.Facts{State: status.StateUsable}, line{true, status.LevelInfo}},
		"still usable":          {status.StateUsable, journal.Facts{State: status.StateUsable}, line{}},
		"an outage, at once":    {status.StateUsable, journal.Facts{State: status.StateWaiting, Wait: noCarrier, WaitSince: parttest.Now, Active: true}, line{true, status.LevelWarning}},
		"taken down on request": {status.StateUsable, journal.Facts{State: status.StateDown}, line{true, status.LevelInfo}},
		"failed":                {"", journal.Facts{State: status.StateFailed}, line{true, status.LevelError}},
		"never started":         {"", journal.Facts{State: status.StateDown}, line{}},
		"foreign":               {"", journal.Facts{State: status.StateUp, Foreign: true}, line{}},
		"the loopback":          {"", journal.Facts{State: status.StateUp, Loopback: true}, line{}},
	} {
		var l journal.Link
		l.Line(journal.Facts{Now: parttest.Now, State: c.before})
		c.facts.Now = parttest.Now
		ev, due := l.Line(c.facts)
		parttest.Equal(t, name, line{due, ev.Level}, c.want)
	}
}

func TestMachineLine(t *testing.T) {
	var m journal.Machine
	for i, c := range []struct {
		online, degraded bool
		want             string
	}{{false, false, ""}, {true, false, "online"}, {true, false, ""}, {true, true, "degraded"}, {false, false, "offline"}, {true, false, "online"}} {
		ev, due := m.Line(c.online, c.degraded)
		if !due {
			ev.Code = ""
		}
		parttest.Equal(t, fmt.Sprint("step ", i), ev.Code, c.want)
	}
}

func TestTheTimelineKeepsFirstTimes(t *testing.T) {
	var l journal.Link
	l.Mark(clock.Instant(2*time.Second), journal.Reached{Carrier: true})
	l.Mark(clock.Instant(3*time.Second), journal.Reached{Carrier: true, Lease: true})
	parttest.Equal(t, "alone", l.Timeline(status.Timeline{}), status.Timeline{Carrier: 2, Lease: 3})
	parttest.Equal(t, "after an earlier daemon", l.Timeline(status.Timeline{Carrier: 1}), status.Timeline{Carrier: 1, Lease: 3})
}

func TestBecause(t *testing.T) {
	chain := []status.Reason{{Text: "no default route"}, {Link: "eth0", Text: "no carrier"}}
	parttest.Equal(t, "a chain", journal.Because(chain), ": no default route <- eth0: no carrier")
	parttest.Equal(t, "none", journal.Because(nil), "")
}
