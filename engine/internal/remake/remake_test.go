package remake

import (
	"net/netip"
	"testing"
	"time"

	"github.com/netup/netup/engine/internal/parttest"
	"github.com/netup/netup/internal/core/kernel"
)

func TestWhatIsWorthAnotherTry(t *testing.T) {
	address := func(text string) kernel.Event {
		return kernel.AddrSeen{Addr: kernel.Addr{Index: 2, Prefix: netip.MustParsePrefix(text)}}
	}
	for name, c := range map[string]struct {
		events []kernel.Event
		online bool
		want   bool
	}{
		"nothing":                 {nil, false, false},
		"a new link":              {[]kernel.Event{kernel.LinkSeen{Link: parttest.NIC(3, "eth1")}}, false, true},
		"a link is up":            {[]kernel.Event{kernel.LinkSeen{Link: kernel.Link{Index: 2, Name: "eth0", Up: true}}}, false, true},
		"an address":              {[]kernel.Event{address("192.0.2.5/24")}, false, true},
		"online":                  {nil, true, true},
		"a link-local address":    {[]kernel.Event{address("fe80::1/64")}, false, false},
		"a link goes":             {[]kernel.Event{kernel.LinkGone{Index: 2}}, false, false},
		"the same link once more": {[]kernel.Event{kernel.LinkGone{Index: 2}, kernel.LinkSeen{Link: parttest.NIC(3, "eth0")}}, false, false},
	} {
		var tries Tries
		seen := parttest.Seen(parttest.NIC(2, "eth0"))
		tries.Begin(parttest.Now, Take(seen, false))
		for _, event := range c.events {
			seen.Apply(event)
		}
		again, _ := tries.Due(Facts{Now: parttest.Now.Add(time.Hour), Stock: Take(seen, c.online), Failed: true})
		parttest.Equal(t, name, again, c.want)
	}
}

func TestPauses(t *testing.T) {
	for name, c := range map[string]struct {
		tries  int
		failed bool
		want   time.Duration
	}{
		"after a restart":       {0, true, 100 * time.Millisecond},
		"after one failure":     {1, true, 100 * time.Millisecond},
		"after many":            {30, true, 5 * time.Second},
		"no command has failed": {1, false, 5 * time.Second},
	} {
		var tries Tries
		for range c.tries {
			tries.Begin(parttest.Now, nil)
		}
		f := Facts{Now: parttest.Now, Stock: Take(parttest.Seen(), true), Failed: c.failed}
		early, r := tries.Due(f)
		parttest.Equal(t, name, r.Wake.Sub(f.Now), c.want)
		f.Now = r.Wake
		again, _ := tries.Due(f)
		parttest.Equal(t, name+": before and after the pause", [2]bool{early, again}, [2]bool{false, true})
	}
}
