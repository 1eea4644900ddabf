package server_test

import (
	"strings"
	"testing"
)

func TestAnEditDoesNotBringARejectedChangeIntoForce(t *testing.T) {
	t.Parallel()
	moved := strings.Replace(static, "192.0.2.10", "192.0.2.11", 1)
	s := online(t, static+spare)
	reboot := func() {
		s.daemon.Kill()
		s.Sh("rm -r /run/netup; ip address flush eth0; ip link set eth0 down; ip link del br9")
		s.start()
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
