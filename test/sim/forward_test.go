package sim

import (
	"testing"

	"github.com/netup/netup/internal/core/model"
)

// The truth is itself tested on machines without a daemon.
func TestPacketsGetThrough(t *testing.T) {
	const first, other = "eth0 gateway 198.18.0.1; ", "eth1 route 0.0.0.0/0 via 198.18.10.1"
	for name, c := range map[string]struct {
		eth0   port
		script string
		family model.Family
		want   bool
	}{
		"by a gateway":                  {script: first, want: true},
		"by a lossy one":                {eth0: port{Segment: Segment{Loss: 0.5}}, script: first, want: true},
		"by a second one":               {eth0: port{Segment: Segment{Dead: true, Second: true}}, script: "eth0 gateway 198.18.0.3", want: true},
		"by a permanent neighbour":      {eth0: port{Segment: Segment{NoARP: true}}, script: first + "eth0 neighbour 198.18.0.1", want: true},
		"by IPv6":                       {script: "eth0 route ::/0 via 2001:db8::1", family: model.IPv6, want: true},
		"not without a route":           {},
		"not by a dead gateway":         {eth0: port{Segment: Segment{Dead: true}}, script: first + other + " metric 1"},
		"not by one that ignores ARP":   {eth0: port{Segment: Segment{NoARP: true}}, script: first},
		"not by another host":           {script: "eth0 gateway 198.18.0.9"},
		"not by a blocked port":         {eth0: port{blocked: minute}, script: first},
		"not without carrier":           {script: first + other + " metric 1; eth0 cut"},
		"not if one next hop is dead":   {eth0: port{Segment: Segment{Dead: true}}, script: "eth0 route 0.0.0.0/0 via 198.18.10.1 via 198.18.0.1"},
		"not from another link's range": {script: first + other + " table 7; eth1 rule 9 table 7 from 198.18.0.10/32"},
		"not by a deaf router":          {eth0: port{Segment: Segment{Deaf: true}}, script: "eth0 route ::/0 via 2001:db8::1", family: model.IPv6},
	} {
		t.Run(name, func(t *testing.T) {
			tr := bare(t, c.eth0, port{})
			if tr.script(c.script); tr.kernel.getsThrough(farHosts[c.family]) != c.want {
				t.Errorf("want %t: %s", c.want, tr.describePaths())
			}
		})
	}
}
