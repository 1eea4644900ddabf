package server_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/netup/netup/client"
)

func TestRestartsAndReloadsLoseNoPing(t *testing.T) {
	t.Parallel()
	for name, file := range map[string]string{"static": static + counted, "lease on a bridge": bridged + counted} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := online(t, file)
			routes, dns, discovers := s.Run("ip", "route"), s.Nameservers(), strings.Count(s.dnsmasq.Output(), "DHCPDISCOVER")
			s.losingNoPing(func() {
				s.untouched("eth0|br0", func() {
					for range 20 {
						s.crash()
					}
					for range 20 {
						if s.reload(file + spare); !s.HasAddress("br9", "198.51.100.9/24") {
							t.Fatal("the reload did not add br9")
						}
						if s.reload(file); s.HasLink("br9") {
							t.Fatal("the reload did not remove br9")
						}
					}
				})
			})
			s.wantFile("/run/ran", "pre-up\nup\n")
			if now := s.Run("ip", "route"); now != routes || !slices.Equal(s.Nameservers(), dns) {
				t.Errorf("routes or DNS changed from\n%s%v\nto\n%s%v", routes, dns, now, s.Nameservers())
			}
			if strings.Count(s.dnsmasq.Output(), "DHCPDISCOVER") != discovers {
				t.Error("a restart asked for a new lease")
			}
		})
	}
}

func TestKillAtAnyMomentOfAStart(t *testing.T) {
	t.Parallel()
	s := online(t, bridged+counted)
	s.daemon.Kill()
	s.losingNoPing(func() {
		for delay := range 40 {
			daemon := s.Start("netup", "run")
			time.Sleep(time.Duration(delay) * 500 * time.Microsecond) // the moment is the input
			daemon.Kill()
		}
		s.start()
	})
	s.wantFile("/run/ran", "pre-up\nup\n")
	if problems := s.Status().Problems; problems != nil {
		t.Error(problems)
	}
}

func TestRestartKeepsTheLeaseWithoutItsServer(t *testing.T) {
	t.Parallel()
	s := online(t, leased)
	before := *s.Status().Links["eth0"].Lease
	s.dnsmasq.Stop()
	s.losingNoPing(s.crash)
	if after := s.Status().Links["eth0"].Lease; after == nil || after.Address != before.Address || after.Expires != before.Expires {
		t.Errorf("the lease went from %+v to %+v", before, after)
	}
}

func TestUnusableStateTearsNothingDown(t *testing.T) {
	t.Parallel()
	for want, edit := range map[string]string{"truncated": "truncate -s 30", "newer": `sed -i 's/"version":1/"version":2/'`} {
		t.Run(want, func(t *testing.T) {
			t.Parallel()
			s := online(t, bridged+counted+spare)
			addresses := s.Addresses("br0")
			s.daemon.Stop()
			s.Sh("find /run/netup /var/lib/netup -name '*.json' -exec " + edit + " {} +")
			s.losingNoPing(func() { s.untouched("eth0|br0|br9", s.start) })
			s.wantProblem(want)
			s.WaitStatus("the lease", func(status client.Status) bool { return status.Links["br0"].Lease != nil })
			s.wantFile("/run/ran", "pre-up\nup\n")
			if !slices.Equal(s.Addresses("br0"), addresses) || !s.Exists("/run/netup/links/br0.json.bad") {
				t.Errorf("br0 has %v, had %v; the state is\n%s", s.Addresses("br0"), addresses, s.Sh("find /run/netup"))
			}
		})
	}
}

func TestRestartAppliesWhatWasEditedMeanwhile(t *testing.T) {
	t.Parallel()
	s := online(t, static+spare)
	s.Configure(static + " address 192.0.2.11/24\n")
	s.losingNoPing(s.stopAndStart)
	s.eventually("the edits", func() bool { return !s.HasLink("br9") && s.HasAddress("eth0", "192.0.2.11/24") })
}

func TestRestartWithABrokenFileKeepsTheNetwork(t *testing.T) {
	t.Parallel()
	s := online(t, static)
	s.Configure(strings.Replace(static, "192.0.2.10", "192.0.2.310", 1))
	for _, end := range []func(){s.crash, s.stopAndStart} {
		s.losingNoPing(end)
		s.wantProblem("192.0.2.310")
	}
}

func TestFullOrReadOnlyFileSystems(t *testing.T) {
	t.Parallel()
	const full = "mkdir -p DIR; mount -t tmpfs -o size=16k full DIR; cat /dev/zero >DIR/fill 2>/dev/null"
	const readOnly = "mount --rbind DIR DIR; mount -o remount,bind,ro DIR"
	for name, c := range map[string]struct{ script, dir, problem string }{
		"full run":      {full, "/run", "no space"},
		"full etc":      {full, "/etc", "no space"},
		"full var":      {full, "/var/lib", "no space"},
		"read-only run": {readOnly, "/run", "read-only"},
		"read-only etc": {readOnly, "/etc", "read-only"},
		"read-only var": {readOnly, "/var/lib", "read-only"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newServer(t, "")
			s.WriteFile("/srv/interfaces", leased+" up true\n")
			s.Sh(strings.ReplaceAll(c.script, "DIR", c.dir) + " || true")
			s.StartNetup("--config", "/srv/interfaces").WaitOnline()
			s.wantProblem(c.problem)
		})
	}
}

func TestStateIsWrittenOnceThereIsRoom(t *testing.T) {
	t.Parallel()
	s := newServer(t, leased+spare)
	s.Sh("mkdir /run/netup; mount -t tmpfs -o size=64k full /run/netup; cat /dev/zero >/run/netup/fill 2>/dev/null || true")
	s.start()
	s.wantProblem("no space")
	s.Run("rm", "/run/netup/fill")
	s.Run("netup", "down", "br9")
	s.WaitStatus("no problem", func(status client.Status) bool { return status.Problems == nil })
	s.dnsmasq.Stop()
	s.losingNoPing(s.crash)
}
