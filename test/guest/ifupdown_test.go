package guest_test

import (
	"strings"
	"testing"

	"github.com/netup/netup/test/internal/dump"
	"github.com/netup/netup/test/internal/guest"
	"github.com/netup/netup/test/internal/lab"
	"github.com/netup/netup/test/internal/sample"
)

// Debian's ifupdown and netup each bring a file up on a machine of their own, and only the sample's
// "#differs" lines may tell them apart. Then netup takes over ifupdown's machine, and changes no more than those.
func TestSameAsIfupdown(t *testing.T) {
	eachSample(t, "ifupdown", func(t *testing.T, s sample.Sample) {
		theirs, _ := build(t, s)
		ifup := theirs.Start("ifup", "-a")
		<-ifup.Done() // its scripts can outlast lab.Patience on a loaded machine
		if result := ifup.Wait(); result.Code != 0 {
			t.Fatalf("ifup: %v", result)
		}
		// ifup may return before the kernel is through, as with spanning tree.
		expect(t, theirs, s.Says("awaits")...)
		ours, _ := build(t, s)
		ours.StartNetup()
		differences := s.Differences(t, "differences.md")
		guest.Until(t, "the differences between ifupdown and netup", func() []string {
			return dump.Mismatch(likeness(t, theirs).ChangesTo(likeness(t, ours)), differences)
		})
		if s.Says("server") != nil {
			return // test/server covers the hand-over of dhclient's lease
		}

		before, tap := likeness(t, theirs), startTap(t, theirs.Host)
		// What keeps hooks from running again is "netup takeover", which needs systemd.
		theirs.StartNetup("--no-hooks")
		status(t, theirs)
		if changes := tap.changesDuring(quietPeriod); changes != nil && s.Says("amends") == nil {
			t.Errorf("netup changed what ifupdown had built: %v", changes)
		}
		guest.Until(t, "the state after the takeover", func() []string {
			return dump.Mismatch(before.ChangesTo(likeness(t, theirs)), s.Says("amends"))
		})
	})
}

// likeness leaves out the two documented differences that most files have: the protocol of
// static routes, and the link-local address of bridge ports.
func likeness(t *testing.T, m *lab.Machine) facts {
	f := readFacts(t, m.Host).AcrossMachines()
	for key, value := range f {
		f[key] = dump.Words(strings.Replace(value, "protocol static", "", 1))
		if port, ok := strings.CutSuffix(key, " master"); ok && f[value+" kind"] == "bridge" {
			delete(f, port+" link-local")
			delete(f, "route fe80::/64 dev "+port)
		}
	}
	return f
}
