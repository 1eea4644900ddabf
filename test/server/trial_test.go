package server_test

import (
	"strings"
	"testing"
	"time"

	"github.com/netup/netup/client"
	"github.com/netup/netup/test/internal/lab"
)

const revertOver = "the revert is over"

// try applies a file that is taken back only when expire says so.
func (s *server) try(interfaces string) lab.Result {
	s.t.Helper()
	s.Configure(interfaces)
	result := s.Netup("reload", "--revert-after", "1h")
	if s.Status().RevertAt == 0 {
		s.t.Fatalf("the reload did not start a timer: %v", result)
	}
	return result
}

// expire cuts the timer short, and waits for the revert's end.
func (s *server) expire() {
	s.t.Helper()
	earlier := strings.Count(s.daemon.Output(), revertOver)
	s.Netup("reload", "--revert-after", "1ms")
	s.eventually("the revert's end", func() bool { return strings.Count(s.daemon.Output(), revertOver) > earlier })
}

// eachDaemon runs a test twice, in parallel: meanwhile does nothing in one run, and replaces the daemon in the other.
func eachDaemon(t *testing.T, test func(t *testing.T, meanwhile func(*server))) {
	t.Parallel()
	for name, meanwhile := range map[string]func(*server){"same daemon": func(*server) {}, "after a kill": (*server).crashOffline} {
		t.Run(name, func(t *testing.T) { t.Parallel(); test(t, meanwhile) })
	}
}

func (s *server) wantReverted() {
	s.t.Helper()
	s.Run("netup", "wait", "--link", "br0", "--timeout", "50s")
	s.WaitStatus("online", func(status client.Status) bool { return status.Online })
	must(s.t, s.Connect(lab.Server4))
	if len(s.Addresses("eth0")) > 0 {
		s.t.Errorf("eth0 still has %v", s.Addresses("eth0"))
	}
	s.wantProblem("still on disk")
}

func TestRevertFallsDue(t *testing.T) {
	t.Parallel()
	for name, meanwhile := range map[string]func(*server){
		"by the same daemon": func(*server) {},
		"after kill -9":      (*server).crashOffline,
		"by a daemon that starts after the deadline": func(s *server) {
			s.daemon.Kill()
			lab.Never(s.t, 3*time.Second, "a revert without a daemon", func() bool { return s.HasLink("br0") })
			s.daemon = s.StartNetup()
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := online(t, bridged)
			address := s.Addresses("br0")[0].String()
			wantText(t, s.reload(cutOff, "--revert-after", "3s"), "interrupts traffic")
			if s.HasLink("br0") || !s.HasAddress("eth0", "198.51.100.10/24") {
				t.Fatal("the reload was not applied")
			}
			meanwhile(s)
			s.eventually("the old address", func() bool { return s.HasAddress("br0", address) })
			s.wantReverted()
			if result := s.Netup("confirm"); result.Code != 1 {
				t.Errorf("a late confirm: %v", result)
			}

			s.losingNoPing(s.crash)
			s.wantReverted()
		})
	}
}

func TestHangingHookDoesNotDelayARevert(t *testing.T) {
	t.Parallel()
	s := online(t, staticBridge)
	s.Configure(cutOff + " up sleep 600\n")
	s.Start("netup", "reload", "--revert-after", "2s")
	s.eventually("the reload", func() bool { return !s.HasLink("br0") })
	lab.Within(t, 30*time.Second, "the revert, before the hook's time limit", func() bool {
		return s.HasAddress("br0", "192.0.2.10/24") && s.Connect(lab.Server4) == nil
	})
}

func TestConfirmKeepsTheReload(t *testing.T) {
	t.Parallel()
	s := online(t, static)
	s.reload(static+spare, "--revert-after", "1h")
	s.crash()
	if s.Status().RevertAt == 0 {
		t.Error("status does not show the timer")
	}
	s.Run("netup", "confirm")
	s.crash()
	if status := s.Status(); status.RevertAt != 0 || status.Problems != nil || !s.HasLink("br9") {
		t.Errorf("after confirm: %+v", status)
	}
}

func TestRebootDoesNotApplyAnUnconfirmedFile(t *testing.T) {
	t.Parallel()
	s := online(t, staticBridge)
	s.reload(cutOff, "--revert-after", "1h")
	s.daemon.Kill()
	s.bootAgain()
	s.wantReverted()

	s.reload(staticBridge + spare)
	if status := s.Status(); status.Problems != nil || !s.HasLink("br9") {
		t.Errorf("the mended file is not in force: %q", status.Problems)
	}
}

func TestAnEditDoesNotBringARejectedChangeIntoForce(t *testing.T) {
	t.Parallel()
	moved := strings.Replace(static, "192.0.2.10", "192.0.2.11", 1)
	s := online(t, static+spare)
	reboot := func() {
		s.daemon.Kill()
		s.bootAgain()
	}
	wantGoodAddress := func() {
		t.Helper()
		if !s.HasAddress("eth0", "192.0.2.10/24") || s.HasAddress("eth0", "192.0.2.11/24") {
			t.Fatalf("eth0 has %v", s.Addresses("eth0"))
		}
	}
	s.try(moved + spare)
	s.Configure(moved + spare + "# note\n")
	reboot()
	wantGoodAddress()

	s.Configure(moved + spare + " mtu 1400\n")
	s.Sh("netup down br9; netup up br9; netup down eth0; netup up eth0 || true")
	for _, next := range []func(){func() {}, s.stopAndStart, reboot} {
		next()
		s.Run("netup", "wait", "--configured")
		wantGoodAddress()
		s.wantOutput("cat /sys/class/net/br9/mtu", "1400\n")
		s.wantProblem("still on disk")
	}

	s.Configure(static + spare + " mtu 1400\n# mended\n")
	s.stopAndStart()
	if problems := s.Status().Problems; problems != nil {
		t.Errorf("with the change taken out of the file: %q", problems)
	}
}

func TestAReloadThatIsRevertedMeanwhileFails(t *testing.T) {
	t.Parallel()
	s := online(t, static)
	// The hook holds the reload back until the timer has run out.
	s.Configure(static + " up until grep -qv deadline_ns /run/netup/fallback.json; do sleep 0.1; done\n")
	result := s.Netup("reload", "--revert-after", "1s")
	if wantText(t, result.Stderr, "reverted"); result.Code != 1 {
		t.Errorf("reload: %v", result)
	}
}

func TestUpSaysThatATrialWithholdsAnEdit(t *testing.T) {
	t.Parallel()
	s := online(t, static+spare)
	s.try(static + " mtu 1450\n" + spare)
	s.Configure(static + " mtu 1450\n" + spare + " mtu 1400\n")
	s.Sh("netup down eth0; netup up eth0 && netup down br9")
	result := s.Netup("up", "br9")
	if wantText(t, result.Stderr, "edits of br9 were not applied"); result.Code != 1 {
		t.Errorf("up: %v", result)
	}
	s.wantOutput("cat /sys/class/net/br9/mtu", "1500\n")
}

func TestNoTrialWhoseWayBackCannotBeStored(t *testing.T) {
	t.Parallel()
	for _, folder := range []string{"/run/netup", "/var/lib/netup"} {
		s := newServer(t, static)
		s.Sh("mkdir -p " + folder + "; mount -t tmpfs -o size=128k none " + folder)
		s.start()
		s.Sh("cat /dev/zero >" + folder + "/filler || true")
		s.Configure(cutOff)
		result := s.Netup("reload", "--revert-after", "1h")
		wantText(t, strings.Join(strings.Fields(result.Stderr), " "), "cannot store the way back", "no space left", folder)
		if result.Code != 1 || s.Status().RevertAt != 0 || len(s.Addresses("eth0")) != 1 || !s.HasAddress("eth0", "192.0.2.10/24") {
			t.Errorf("%v, and eth0 has %v", result, s.Addresses("eth0"))
		}

		// A folder that fills up during the trial does not prevent the revert.
		s.Sh("rm " + folder + "/filler")
		s.try(cutOff)
		s.Sh("cat /dev/zero >" + folder + "/filler || true")
		s.daemon.Kill()
		s.Sh(`cp /run/netup/fallback.json /tmp/f; sed 's/"deadline_ns":[0-9]*/"deadline_ns":1/' /tmp/f >/run/netup/fallback.json`)
		s.start()
		s.daemon.WaitOutput(revertOver)
		if len(s.Addresses("eth0")) != 1 || !s.HasAddress("eth0", "192.0.2.10/24") {
			t.Errorf("with %s full, eth0 has %v", folder, s.Addresses("eth0"))
		}
	}
}

func TestNoConfirmationThatCannotBeStored(t *testing.T) {
	t.Parallel()
	s := newServer(t, static)
	s.Sh("mkdir -p /var/lib/netup; mount -t tmpfs none /var/lib/netup")
	s.start()
	s.try(static + spare)
	s.Sh("mount -o remount,ro /var/lib/netup")
	if result := s.Netup("confirm"); result.Code != 1 || !strings.Contains(result.Stderr, "cannot store the confirmation") || s.Status().RevertAt == 0 {
		t.Errorf("confirm on a read-only disk: %v", result)
	}
	s.Sh("mount -o remount,rw /var/lib/netup; netup confirm")
	s.wantOutput("find /run/netup /var/lib/netup -name fallback.json -o -name snapshot.json -o -name journal.json", "")
}
