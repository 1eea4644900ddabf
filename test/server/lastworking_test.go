package server_test

import (
	"strings"
	"testing"

	"github.com/netup/netup/test/internal/lab"
)

func TestBootWithAnErrorComesUpAsItLastWorked(t *testing.T) {
	t.Parallel()
	for name, file := range map[string]string{
		"address": strings.Replace(static, "address", "addrss", 1),
		"gateway": strings.Replace(static, "gateway", "gatway", 1),
		"auto":    strings.Replace(static, "auto eth0", "auto eht0", 1),
		"bridge":  strings.Replace(staticBridge, "address", "addrss", 1),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s, rescued := online(t, static), lab.Alert{Link: "eth0", Code: "last-working-config"}
			s.eventually("the stored configuration", func() bool { return s.Exists("/var/lib/netup/working.json") })
			wantText(t, s.Sh("stat -c %a /var/lib/netup/working.json"), "600")
			s.Configure(file + spare)
			for range 2 {
				s.daemon.Stop()
				s.bootAgain()
				s.wantAlert(rescued, true)
				s.wantProblem("did you mean")
				s.wantAddresses("br9", "198.51.100.9/24")
			}
			s.losingNoPing(s.crash)
			s.wantAlert(rescued, true)
			s.losingNoPing(func() { s.reload(static + spare) })
			s.wantAlert(rescued, false)
		})
	}
}

func TestOnlyAConfigurationThatWorkedIsStored(t *testing.T) {
	t.Parallel()
	s := online(t, static)
	s.eventually("the stored configuration", func() bool { return s.Exists("/var/lib/netup/working.json") })
	stored := s.ReadFile("/var/lib/netup/working.json")
	s.reload(cutOff)
	s.daemon.Stop()
	s.wantFile("/var/lib/netup/working.json", stored)

	s.Configure(static)
	s.start()
	s.reload(static+spare, "--revert-after", "1h")
	s.stopAndStart()
	s.wantFile("/var/lib/netup/working.json", stored)
	s.Run("netup", "confirm")
	s.eventually("the confirmed one", func() bool { return s.ReadFile("/var/lib/netup/working.json") != stored })
}
