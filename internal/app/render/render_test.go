package render

import (
	"encoding/json"
	"flag"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/netup/netup/client"
)

var update = flag.Bool("update", false, "rewrite the golden files")

func TestGolden(t *testing.T) {
	inputs, _ := filepath.Glob("testdata/*.json")
	if len(inputs) == 0 {
		t.Fatal("no inputs")
	}
	for _, input := range inputs {
		var s client.Status
		text, _ := os.ReadFile(input)
		if err := json.Unmarshal(text, &s); err != nil {
			t.Fatal(err)
		}
		got, golden := "$ netup status\n"+Status(&s)+"\n$ netup blame\n"+Blame(&s), strings.TrimSuffix(input, "json")+"txt"
		if *update {
			if err := os.WriteFile(golden, []byte(got), 0o644); err != nil {
				t.Fatal(err)
			}
		}
		want, _ := os.ReadFile(golden)
		if diff := cmp.Diff(string(want), got); diff != "" {
			t.Errorf("%s (-want +got):\n%s", golden, diff)
		}
	}
}

func unfit(text string) (string, bool) {
	for line := range strings.SplitSeq(text, "\n") {
		if len(line) > Width || strings.ContainsFunc(line, func(r rune) bool { return r < ' ' || r > '~' }) {
			return line, true
		}
	}
	return "", false
}

// anyStatus draws hostile texts, and graphs with cycles and missing links.
func anyStatus(t *rapid.T) *client.Status {
	text := rapid.OneOf(rapid.String(), rapid.StringMatching(`[a-z\x1b\n é]{60,200}`))
	moment := rapid.Float64Range(0, 1e9)
	names := rapid.SliceOfN(text, 1, 12).Draw(t, "names")
	name := rapid.SampledFrom(names)
	chain := rapid.SliceOfN(rapid.Custom(func(t *rapid.T) client.Reason {
		return client.Reason{Link: name.Draw(t, "link"), Text: text.Draw(t, "text"), Since: moment.Draw(t, "since")}
	}), 0, 3)
	s := &client.Status{
		Links: map[string]client.Link{}, Reasons: chain.Draw(t, "reasons"), Hostname: text.Draw(t, "hostname"), Problems: names,
		Now: moment.Draw(t, "now"), Started: moment.Draw(t, "started"), OnlineAt: moment.Draw(t, "online"), DecidedBy: name.Draw(t, "by"),
	}
	s.Alerts = []client.Alert{{Code: text.Draw(t, "code"), Link: name.Draw(t, "alerted"), Text: text.Draw(t, "alert")}}
	longest := netip.MustParsePrefix("2001:db8:ffff:ffff:ffff:ffff:ffff:ffff/128")
	for _, key := range names[1:] {
		s.Links[key] = client.Link{
			Kind: text.Draw(t, "kind"), State: client.StateWaiting, Lower: rapid.SliceOfN(name, 0, 3).Draw(t, "lower"),
			Reasons: chain.Draw(t, "reasons"), Notes: names[:1], Search: names, Addresses: []netip.Prefix{longest, longest},
			Gateways: []client.Gateway{{Address: longest.Addr().WithZone(key), Metric: 1 << 31}},
			Timeline: client.Timeline{Appeared: moment.Draw(t, "appeared"), Carrier: moment.Draw(t, "carrier"), Online: moment.Draw(t, "usable")},
		}
	}
	return s
}

func TestAnyStatusFitsAConsole(t *testing.T) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		t.Fatal(err)
	}
	rapid.Check(t, func(t *rapid.T) {
		s := anyStatus(t)
		if line, found := unfit(Status(s) + Blame(s) + Event(client.Event{At: s.Now, Text: s.Hostname}, 0)); found {
			t.Fatalf("%q", line)
		}
	})
}

func TestEachAlertHasALine(t *testing.T) {
	text := Status(&client.Status{Online: true, Now: 70, Alerts: []client.Alert{
		{Code: "member-lost", Link: "eth1", Text: "no carrier", Since: 10}, {Code: "dns-silent", Text: "no answer", Since: 65},
	}})
	if !strings.Contains(text, "\n   alert    eth1: member-lost: no carrier (1m00s)\n   alert    dns-silent: no answer (5.0s)\n") {
		t.Errorf("got:\n%s", text)
	}
}

func trunk(vlans int) *client.Status {
	s := &client.Status{Links: map[string]client.Link{"bond0": {Kind: "bond", Lower: []string{"eth0"}}, "eth0": {Kind: "device"}}}
	for id := range vlans {
		s.Links[fmt.Sprint("bond0.", id+1)] = client.Link{Kind: "vlan", State: client.StateUp, Lower: []string{"bond0"}}
	}
	return s
}

func TestSharedLinkIsDrawnOnce(t *testing.T) {
	text := Status(trunk(4094))
	if strings.Count(text, "eth0") != 1 || strings.Count(text, "\n") > 2*4094+10 || strings.Index(text, "bond0.9 ") > strings.Index(text, "bond0.10 ") {
		t.Errorf("%.2000s", text)
	}
}

func BenchmarkStatusOf4094VLANs(b *testing.B) {
	s := trunk(4094)
	for b.Loop() {
		Status(s)
	}
}

func TestCompareNames(t *testing.T) {
	want := strings.Fields("bond0 bond0.9 bond0.10 bond1 enp2s0 enp10s0 eth eth2 eth02 eth10 lo")
	got := slices.SortedFunc(slices.Values(slices.Sorted(slices.Values(want))), CompareNames)
	if !slices.Equal(got, want) {
		t.Error(got)
	}
}

func TestSpanAndChain(t *testing.T) {
	for seconds, want := range map[float64]string{-1: "0ms", 0.0123: "12ms", 0.9999: "1.0s", 9.96: "10s", 59.7: "1m00s", 3725: "1h02m", 90000: "1d01h"} {
		if got := Span(seconds); got != want {
			t.Errorf("%v: want %s, got %s", seconds, want, got)
		}
	}
	if got := Chain([]client.Reason{{Text: "no\nroute"}, {Link: "eth\x1b0", Text: "←"}}); got != "no route <- eth?0: ?" {
		t.Error(got)
	}
}
