package server_test

import (
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/netup/netup/client"
	"github.com/netup/netup/test/internal/lab"
)

// The pool is wide, so only a client that asks for its old addresses gets them.
var widePool = []string{"--dhcp-range=192.0.2.100,192.0.2.250,1h", "--dhcp-range=2001:db8:a::100,2001:db8:a::ffff,64,1h"}

func TestRestartOnStoredFiles(t *testing.T) {
	t.Parallel()
	eachRecording(t, func(t *testing.T, r *recording) {
		s := r.sameBoot(t)
		routes := s.Run("ip", "route")
		// No DHCP server runs yet, so the leases can only come from the files.
		s.losingNoPing(func() { s.untouched(`eth\d|br\d`, func() { s.start(); s.Run("netup", "wait", "--configured") }) })

		status := s.Status()
		now, then := status.Links["br0"], r.Status.Links["br0"]
		r.wantLease(t, now.Lease, then.Lease)
		r.wantLease(t, now.Lease6, then.Lease6)
		if !r.sameMoment(status.RevertAt, r.Status.RevertAt) || status.Problems != nil {
			t.Errorf("the revert is due at %v, and was at %v; problems: %q", status.RevertAt, r.Status.RevertAt+r.shift.Seconds(), status.Problems)
		}
		for name, then := range r.Status.Links {
			if now := status.Links[name]; now.MAC != then.MAC || now.State != then.State || !slices.Equal(s.Addresses(name), r.Links[name].Addresses) {
				t.Errorf("%s went from\n%+v\nto\n%+v", name, then, now)
			}
		}
		if now := s.Run("ip", "route"); now != routes {
			t.Errorf("the routes went from\n%sto\n%s", routes, now)
		}
		s.wantHooks()

		// A bridge that is made again shows the stored MAC, and its requests show the stored identities.
		s.network.Dnsmasq(widePool...)
		s.Sh("netup down br0; netup up br0")
		r.wantBridgeAsBefore(s)
		s.wantHooks("br0 down", "br0 pre-up", "br0 up")
	})
}

func TestStoredRevertFallsDue(t *testing.T) {
	t.Parallel()
	eachRecording(t, func(t *testing.T, r *recording) {
		s := r.sameBoot(t)
		deadline := int64(bootClock(t) + 2*time.Second)
		s.WriteFile("/run/netup/fallback.json", editNumbers(s.ReadFile("/run/netup/fallback.json"), "deadline_ns", func(int64) int64 { return deadline }))
		s.losingNoPing(func() {
			s.start()
			s.eventually("the revert", func() bool { return !s.HasLink("br9") })
		})
		s.wantProblem("still on disk")
		s.wantHooks()
	})
}

func TestRebootOnStoredFiles(t *testing.T) {
	t.Parallel()
	eachRecording(t, func(t *testing.T, r *recording) {
		s := r.nextBoot(t)
		s.network.Dnsmasq(widePool...)
		s.start()
		s.Run("netup", "wait", "--configured")
		r.wantBridgeAsBefore(s)
		s.wantProblem("still on disk")
		if s.HasLink("br9") {
			t.Error("the unconfirmed file is in force")
		}

		// Holds, a random MAC and the hooks that have run all end with their boot.
		s.wantHooks("br0 pre-up", "br0 up", "eth2 pre-up", "eth2 up", "eth3 pre-up", "eth3 up")
		got := s.Sh("ip -oneline -4 address")
		wantText(t, got, "eth2:1", "eth3")
		if strings.Contains(got, "eth2:2") || strings.Contains(got, "eth4") {
			t.Errorf("a hold has outlasted the reboot:\n%s", got)
		}
		if mac := s.mac("eth2"); mac == r.Status.Links["eth2"].MAC || mac == nicMAC(2).String() {
			t.Errorf("eth2 has %s, which is no new random MAC", mac)
		}
	})
}

func (s *server) mac(link string) string { return s.Link(link).Attrs().HardwareAddr.String() }

// wantHooks compares in any order, since the hooks of different links run side by side.
func (s *server) wantHooks(want ...string) {
	s.t.Helper()
	ran := func() []string {
		return strings.FieldsFunc(s.ReadFile("/run/ran"), func(c rune) bool { return c == '\n' })
	}
	s.eventually("the hooks", func() bool { return len(ran()) >= len(want) })
	lab.Never(s.t, 200*time.Millisecond, "a further hook", func() bool { return len(ran()) > len(want) })
	if got := slices.Sorted(slices.Values(ran())); !slices.Equal(got, want) {
		s.t.Errorf("these hooks ran: %q, want %q", got, want)
	}
}

func (r *recording) sameMoment(now, then float64) bool {
	return math.Abs(now-then-r.shift.Seconds()) < 0.01
}

func (r *recording) wantLease(t *testing.T, now, then *client.Lease) {
	t.Helper()
	if now == nil || now.Address != then.Address || now.Server != then.Server ||
		!r.sameMoment(now.Acquired, then.Acquired) || !r.sameMoment(now.Renews, then.Renews) || !r.sameMoment(now.Expires, then.Expires) {
		t.Errorf("the lease went from %+v to %+v, with the clock %v ahead", then, now, r.shift)
	}
}

// wantBridgeAsBefore needs a DHCP server that has never seen the machine.
func (r *recording) wantBridgeAsBefore(s *server) {
	s.t.Helper()
	s.eventually("both leases", func() bool { return len(s.Addresses("br0")) == 2 && len(s.grantedLeases()) == 2 })
	if got := s.grantedLeases(); !slices.Equal(got, r.Granted) {
		s.t.Errorf("the DHCP server has granted\n%q, and had granted\n%q", got, r.Granted)
	}
	if got, want := s.mac("br0"), r.Status.Links["br0"].MAC; got != want {
		s.t.Errorf("br0 has %s, and had %s", got, want)
	}
}
