package guest_test

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/netup/netup/test/internal/dump"
	"github.com/netup/netup/test/internal/lab"
)

// Debian's ifupdown and netup each bring a file up on a machine of their own, and only the sample's
// "#differs" lines may tell them apart. Then netup takes over ifupdown's machine, and changes no more than those.
func TestSameAsIfupdown(t *testing.T) {
	eachSample(t, "ifupdown", func(t *testing.T, s sample) {
		theirs, _ := s.build(t)
		ifup := theirs.Start("ifup", "-a")
		<-ifup.Done() // its scripts can outlast lab.Patience on a loaded machine
		if result := ifup.Wait(); result.Code != 0 {
			t.Fatalf("ifup: %v", result)
		}
		// ifup may return before the kernel is through, as with spanning tree.
		expect(t, theirs, s.says("awaits")...)
		ours, _ := s.build(t)
		ours.StartNetup()
		var differences []string
		for _, line := range s.says("differs") {
			_, change, _ := strings.Cut(line, "] ")
			differences = append(differences, change)
		}
		until(t, "the differences between ifupdown and netup", func() []string {
			return mismatch(likeness(t, theirs).ChangesTo(likeness(t, ours)), differences)
		})
		if s.says("server") != nil {
			return // test/server covers the hand-over of dhclient's lease
		}

		before, tap := likeness(t, theirs), startTap(t, theirs.Host)
		// What keeps hooks from running again is "netup takeover", which needs systemd.
		theirs.StartNetup("--no-hooks")
		status(t, theirs)
		if changes := tap.changesDuring(quietPeriod); changes != nil && s.says("amends") == nil {
			t.Errorf("netup changed what ifupdown had built: %v", changes)
		}
		until(t, "the state after the takeover", func() []string {
			return mismatch(before.ChangesTo(likeness(t, theirs)), s.says("amends"))
		})
	})
}

var labRouter = regexp.MustCompile(`via fe80::ff:fe00:\w+`)

// likeness leaves out what depends on timing or on the lab's MACs, and the two documented differences that
// most files have: the protocol of static routes, and the link-local address of bridge ports.
func likeness(t *testing.T, m *lab.Machine) facts {
	f := facts{}
	for key, v := range readFacts(t, m.Host).Without(" port.state ", " port.ad_", " ad_info ") {
		f[labRouter.ReplaceAllString(key, "via ROUTER")] = dump.Words(strings.Replace(v, "protocol static", "", 1))
	}
	for key, value := range f {
		if port, ok := strings.CutSuffix(key, " master"); ok && f[value+" kind"] == "bridge" {
			delete(f, port+" link-local")
			delete(f, "route fe80::/64 dev "+port)
		}
		// Spanning tree shortens the ageing time for a while after each change of topology.
		if bridge, ok := strings.CutSuffix(key, " stp_state"); ok && value != "0" {
			delete(f, bridge+" ageing_time")
		}
	}
	return f
}

func mismatch(got, want []string) (wrong []string) {
	for _, line := range got {
		if !slices.Contains(want, line) {
			wrong = append(wrong, "unexpected: "+line)
		}
	}
	for _, line := range want {
		if !slices.Contains(got, line) {
			wrong = append(wrong, "missing: "+line)
		}
	}
	return wrong
}

// Each "#differs [TOPIC] ..." names the row of docs/differences.md that explains it.
func TestDifferencesAreDocumented(t *testing.T) {
	t.Parallel()
	doc, err := os.ReadFile("../../docs/differences.md")
	must(t, err)
	for name, s := range samples(t, "ifupdown") {
		for _, line := range s.says("differs") {
			topic := regexp.MustCompile(`^\[(.+?)\] `).FindStringSubmatch(line)
			if topic == nil || !strings.Contains(string(doc), "\n| "+topic[1]+" |") {
				t.Errorf("%s: docs/differences.md has no row for %q", name, line)
			}
		}
	}
}
