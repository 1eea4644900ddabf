package server_test

import (
	"strings"
	"testing"

	"github.com/netup/netup/test/internal/lab"
)

const secondNIC = "auto eth1\niface eth1 inet static\n address 198.51.100.10/24\n"

var notApplied = lab.Alert{Code: "config-not-applied"}

func TestCrashAppliesNoEdit(t *testing.T) {
	t.Parallel()
	for name, file := range map[string]string{
		"empty": "", "half written": "auto eth0\niface eth0 inet manual\n", "staged": strings.Replace(static, ".10/", ".11/", 1) + spare,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := online(t, static)
			s.Configure(file)
			s.untouched("eth0", func() { s.crash(); s.crash() })
			s.wantAlert(notApplied, true)
			s.wantAddresses("eth0", "192.0.2.10/24")

			s.daemon.Stop()
			s.StartNetup()
			s.eventually("a restart to apply the file", func() bool { return !s.HasAddress("eth0", "192.0.2.10/24") })
			s.wantAlert(notApplied, false)
		})
	}
}

func TestIfupLeavesOtherEditsStaged(t *testing.T) {
	t.Parallel()
	s := newServer(t, static+secondNIC)
	s.network.Plug(s, "eth1", lab.Blocked)
	s.start()
	edited := strings.Replace(secondNIC, ".10/", ".11/", 1)
	s.Configure(static + " address 192.0.2.11/24\n up touch /run/staged\n" + edited + spare)
	s.untouched("eth0", func() { s.Sh("netup ifdown eth1; netup ifup eth1") })
	for range 2 {
		s.wantAlert(notApplied, true)
		s.wantAddresses("eth0", "192.0.2.10/24")
		if s.wantAddresses("eth1", "198.51.100.11/24"); s.HasLink("br9") || s.Exists("/run/staged") {
			t.Error("an edit of another link was applied")
		}
		s.crash()
	}
	if plan := s.Run("netup", "reload", "--dry-run"); strings.Contains(plan, "eth1") || !strings.Contains(plan, "br9") {
		t.Errorf("what is left to apply is:\n%s", plan)
	}
	s.Configure(static + edited)
	s.wantAlert(notApplied, false)
	s.Configure(static + secondNIC)
	s.wantAlert(notApplied, true)
}

func TestIfupTakesWhatItsLinkNeeds(t *testing.T) {
	t.Parallel()
	s := newServer(t, static+secondNIC)
	s.network.Plug(s, "eth1", lab.Blocked)
	s.start()
	s.Configure(static + " address 192.0.2.11/24\n mtu many\niface eth1 inet manual\n" +
		"auto br1\niface br1 inet static\n bridge-ports eth1\n address 198.51.100.10/24\n")
	s.Run("netup", "up", "br1")
	s.wantAddresses("eth0", "192.0.2.10/24")
	s.wantAddresses("eth1")
	s.wantAddresses("br1", "198.51.100.10/24")
	wantText(t, s.Sh("ls /sys/class/net/br1/brif"), "eth1")
}

func TestIfupOfAnAliasLeavesItsLinkAlone(t *testing.T) {
	t.Parallel()
	s := online(t, static)
	s.Configure(strings.Replace(static, ".10/", ".11/", 1) + "auto eth0:1\niface eth0:1 inet static\n address 192.0.2.12/24\n")
	s.untouched("eth0", func() { s.Run("netup", "ifup", "eth0:1") })
	s.wantAddresses("eth0", "192.0.2.10/24", "192.0.2.12/24")
}
