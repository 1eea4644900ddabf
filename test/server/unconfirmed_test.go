package server_test

import "testing"

func TestAReloadThatIsRevertedMeanwhileFails(t *testing.T) {
	t.Parallel()
	s := online(t, static)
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
