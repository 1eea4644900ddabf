package server_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/netup/netup/client"
	"github.com/netup/netup/test/internal/lab"
)

const second = "auto eth1\niface eth1 inet static\n address 198.51.100.10/24\n"

var notApplied = lab.Alert{Code: "config-not-applied"}

func (s *server) wantAlert(alert lab.Alert, stands bool) {
	s.t.Helper()
	s.WaitStatus("the right state of the alert "+alert.Code, func(status client.Status) bool {
		return stands == slices.ContainsFunc(status.Alerts, func(a client.Alert) bool { return a.Link == alert.Link && a.Code == alert.Code })
	})
}

func (s *server) wantAddresses(link string, want ...string) {
	s.t.Helper()
	var got []string
	for _, p := range s.Addresses(link) {
		got = append(got, p.String())
	}
	if slices.Sort(got); !slices.Equal(got, want) {
		s.t.Errorf("%s has %v, want %v", link, got, want)
	}
}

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
	s := newServer(t, static+second)
	s.network.Plug(s, "eth1", lab.Blocked)
	s.start()
	edited := strings.Replace(second, ".10/", ".11/", 1)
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
	s.Configure(static + second)
	s.wantAlert(notApplied, true)
}

func TestIfupTakesWhatItsLinkNeeds(t *testing.T) {
	t.Parallel()
	s := newServer(t, static+second)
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
				s.Sh("rm -r /run/netup; ip address flush eth0; ip link set eth0 down; ip link del br9 || true")
				s.start()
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

func TestReloadListsItsChangesAndFailsWithThem(t *testing.T) {
	t.Parallel()
	const route = " up ip route add 203.0.113.128/25 via 192.0.2."
	s := online(t, static+route+"77\n"+spare+" post-down exit 7\n")
	s.Sh("for tap in br8 tap8; do ip tuntap add $tap mode tap; done")
	for _, c := range []struct{ file, command, want string }{
		{static + route + "78\n" + spare + " post-down exit 7\n", "reload", "File exists"},
		{static + route + "78\n", "reload", "exit status 7"},
		{static + route + "78\nauto br8\niface br8 inet manual\n bridge-ports none\n", "reload", "a link that is not a bridge"},
		{static + route + "78\nauto tap8\niface tap8 inet manual\n mtu 65535\n", "ifreload -a", "mtu 65535"},
	} {
		s.Configure(c.file)
		if result := s.Netup(strings.Fields(c.command)...); result.Code != 1 || !strings.Contains(strings.ToLower(result.Stderr), strings.ToLower(c.want)) {
			t.Errorf("want a failure with %q, got %v", c.want, result)
		}
	}
	s.daemon.WaitOutput(`reload: eth0: run post-up command "ip route add 203.0.113.128/25 via 192.0.2.78"`)
	s.daemon.WaitOutput("reload: br9: ")
	// The hook that failed earlier is not this reload's.
	s.reload(static + route + "78\n")
}
