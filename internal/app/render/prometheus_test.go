package render

import (
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/netup/netup/client"
)

func samples(s *client.Status) []string {
	lines := strings.Split(strings.TrimSuffix(Prometheus(s, time.Unix(1000, 0)), "\n"), "\n")
	return slices.DeleteFunc(lines, func(line string) bool { return strings.HasPrefix(line, "# ") })
}

func TestPrometheus(t *testing.T) {
	gateway := client.Gateway{Address: netip.MustParseAddr("192.0.2.1"), Answered: true}
	hook := client.Alert{Code: "hook-failed", Link: "a\"b\\c\n\x1b\xff"}
	for name, c := range map[string]struct {
		status *client.Status
		want   []string
	}{
		"no daemon": {nil, []string{"netup_up 0"}},
		"no alerts": {&client.Status{}, []string{"netup_up 1", "netup_online 0", "netup_degraded 0", "netup_alerts 0"}},
		"repeats and odd names": {&client.Status{
			Online: true, Degraded: true, Now: 40, Alerts: []client.Alert{hook, hook, {Code: "dns-silent"}},
			Links: map[string]client.Link{"eth0": {
				State: client.StateUsable, Carrier: true, Gateways: []client.Gateway{gateway, gateway},
				Lease:  &client.Lease{Address: netip.MustParsePrefix("192.0.2.9/24"), Expires: 100},
				Lease6: &client.Lease{Address: netip.MustParsePrefix("2001:db8::9/128")},
			}},
		}, []string{
			"netup_up 1", "netup_online 1", "netup_degraded 1", "netup_alerts 3",
			`netup_alert{code="hook-failed",link="a\"b\\c ?` + "\ufffd" + `"} 1`,
			`netup_alert{code="dns-silent",link=""} 1`,
			`netup_link_state{link="eth0",state="usable"} 1`,
			`netup_link_state{link="eth0",state="up"} 0`,
			`netup_link_state{link="eth0",state="waiting"} 0`,
			`netup_link_state{link="eth0",state="absent"} 0`,
			`netup_link_state{link="eth0",state="down"} 0`,
			`netup_link_state{link="eth0",state="failed"} 0`,
			`netup_link_carrier{link="eth0"} 1`,
			`netup_gateway_answered{link="eth0",gateway="192.0.2.1"} 1`,
			`netup_lease_expiry_timestamp_seconds{link="eth0",family="ipv4"} 1060`,
		}},
	} {
		if diff := cmp.Diff(c.want, samples(c.status)); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}
