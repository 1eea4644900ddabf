package server_test

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/netup/netup/client"
	"github.com/netup/netup/test/internal/lab"
)

// TestHooksSeeWhatIfupdownShowsThem runs one file under both, and compares each hook's turn, environment and addresses.
func TestHooksSeeWhatIfupdownShowsThem(t *testing.T) {
	t.Parallel()
	var file strings.Builder
	for _, stanza := range []string{
		static + " my-option a  b\n dns-search a.example\n dns-search b.example\n",
		"auto eth0:1\niface eth0:1 inet static\n address 198.51.100.10\n netmask 255.255.255.0\n",
	} {
		file.WriteString(stanza)
		for _, keyword := range []string{"post-up", "pre-up", "up", "post-down", "down", "pre-down"} {
			file.WriteString(" " + keyword + " /srv/note " + keyword + "\n")
		}
	}
	notes := func(up, down func(*server)) string {
		s := newServer(t, file.String())
		s.WriteScript("/srv/note", `case $IFACE in eth0*) ;; *) exit 0;; esac
			exec >>/run/notes.$IFACE; echo "== ${1:-$0}"; env | grep -v '^IFUPDOWN_\|^PWD=' | sort
			ip -4 -o address show label "$IFACE" | cut -d' ' -f7`)
		s.Sh("for d in /etc/network/if-*.d; do ln -s /srv/note $d/note; done")
		up(s)
		down(s)
		return s.Sh("cat /run/notes.*")
	}
	want := notes(func(s *server) { s.Run("ifup", "-a") }, func(s *server) { s.Run("ifdown", "-a") })
	got := notes((*server).start, func(s *server) { s.Run("netup", "down", "eth0") })
	if got != want {
		h := lab.NewHost(t, "diff")
		h.WriteFile("/ifupdown", want)
		h.WriteFile("/netup", got)
		t.Error(h.Try("diff", "-U1", "-F^==", "/ifupdown", "/netup").Stdout)
	}
}

// online connects at the signal, which fails without that route.
func TestDefaultRouteFromAHookComesBeforeTheSignal(t *testing.T) {
	t.Parallel()
	online(t, "auto eth0\niface eth0 inet static\n address 192.0.2.10/32\n"+
		" post-up sleep 0.3; ip route add 192.0.2.1 dev $IFACE\n post-up ip route add default via 192.0.2.1\n")
}

// hookDone is a probe that fails unless a hook has made /run/done by the time of the signal.
func (s *server) hookDone() error {
	return s.Do(func() error {
		_, err := os.Stat("/run/done")
		return err
	})
}

func TestSignalWaitsForTheLastUpHook(t *testing.T) {
	t.Parallel()
	s := newServer(t, static+" up sleep 0.2\n up sleep 0.2\n up sleep 0.2; touch /run/done\n")
	s.Probe = s.hookDone
	s.start()
}

func TestHooksRunOnceForEachBringUp(t *testing.T) {
	t.Parallel()
	s := online(t, leased+" up ip -4 -o address show $IFACE | wc -l >>/run/ran\n")
	s.port.SetCarrier(false)
	s.WaitStatus("offline", func(status client.Status) bool { return !status.Online })
	s.port.SetCarrier(true)
	s.Run("netup", "wait")
	s.Run("netup", "reload")
	s.crash()
	s.wantFile("/run/ran", "1\n")

	s.port.Unplug()
	s.WaitStatus("offline", func(status client.Status) bool { return !status.Online })
	s.network.Plug(s, "eth0")
	s.Run("netup", "wait")
	s.wantFile("/run/ran", "1\n1\n")
}

func TestFailedHookShowsInStatus(t *testing.T) {
	t.Parallel()
	s := newServer(t, static+" pre-up cat /srv/missing\n up touch /run/later\n")
	s.WriteScript("/etc/network/if-up.d/firewall", "echo no such table; exit 4")
	s.start()
	for range 2 {
		wantText(t, strings.Join(s.Status().Links["eth0"].Notes, "\n"), "/srv/missing: No such file", "firewall", "no such table", "exit status 4")
		s.crash()
	}
	if !s.Exists("/run/later") {
		t.Error("the failure stopped a later hook")
	}
}

func TestHangingHookHoldsBackOnlyItsLink(t *testing.T) {
	t.Parallel()
	s := newServer(t, "allow-hotplug eth1\niface eth1 inet static\n address 198.51.100.10/24\n"+
		" pre-up echo $((6*7)) seconds to go; "+hangs+"\n"+static+" up true\n")
	s.network.Plug(s, "eth1")
	s.start()
	s.WaitStatus("the hook's output as a reason", func(status client.Status) bool {
		reasons := status.Links["eth1"].Reasons
		return len(reasons) > 0 && strings.Contains(reasons[0].Text, "42 seconds to go")
	})
	s.WriteFile("/run/go", "")
	s.Run("netup", "wait", "--link", "eth1")
}

func TestHookCannotSayOnline(t *testing.T) {
	t.Parallel()
	s := newServer(t, static+" up systemd-notify --ready --no-block; touch /run/ran\n")
	s.port.Block()
	daemon := s.StartNetup()
	s.eventually("the hook", func() bool { return s.Exists("/run/ran") })
	daemon.StaysOffline(300 * time.Millisecond)
}

func TestHookMayCallIfup(t *testing.T) {
	t.Parallel()
	s := newServer(t, static+" up netup up eth0:1\niface eth0:1 inet static\n address 192.0.2.11/24\n up sleep 0.2; touch /run/done\n")
	s.Probe = s.hookDone
	s.start()
	if notes := s.Status().Links["eth0"].Notes; notes != nil || !s.HasAddress("eth0", "192.0.2.11/24") {
		t.Errorf("eth0 has %v and the notes %q", s.Addresses("eth0"), notes)
	}
}

func TestRestartDuringAHook(t *testing.T) {
	t.Parallel()
	s := newServer(t, static+" up echo first >>/run/ran; "+hangs+"\n up echo second >>/run/ran\n")
	s.daemon = s.StartNetup()
	s.eventually("the first hook", func() bool { return s.Exists("/run/ran") })
	s.daemon.Kill()
	s.WriteFile("/run/go", "")
	s.start()
	s.eventually("the second hook", func() bool { return strings.Contains(s.ReadFile("/run/ran"), "second") })
	s.wantFile("/run/ran", "first\nsecond\n")
}

func TestDebiansOwnScriptsBuildNothingTwice(t *testing.T) {
	t.Parallel()
	s := newServer(t, bridged+" dns-nameservers 192.0.2.53\n")
	for _, program := range []string{"/usr/sbin/brctl", "/usr/bin/systemctl"} {
		s.WriteScript(program, `echo "$0 $*" >>/run/ran`)
	}
	s.start()
	s.Run("netup", "down", "br0")
	s.wantFile("/run/ran", "")
}

func TestAHookRunsAgainWhenItsVariableChanges(t *testing.T) {
	t.Parallel()
	const hooks = ` up ip rule add from $IF_ADDRESS table 9 pref 9
 up echo up >>/run/ran
 down ip rule del from ${IF_ADDRESS} table 9 pref 9
 down echo down >>/run/ran
`
	file := func(host string) string { return strings.Replace(static, ".10/", host+"/", 1) + hooks }
	s := online(t, file(".10"))
	want := func(host string, reruns int) {
		t.Helper()
		s.eventually("only the rule from "+host, func() bool {
			return s.Sh("ip rule show pref 9 | xargs") == "9: from 192.0.2"+host+" lookup 9\n" &&
				s.ReadFile("/run/ran") == "up\n"+strings.Repeat("down\nup\n", reruns)
		})
	}
	s.reload(file(".10") + " mtu 1400\n")
	want(".10", 0)
	wantText(t, s.reload(file(".11"), "--dry-run"), "ip rule del", "ip rule add")
	s.reload(file(".11"))
	want(".11", 1)
	s.crash()
	wantText(t, s.reload(file(".11")), "Nothing to change")
	want(".11", 1)
	s.daemon.Stop()
	s.Configure(file(".12"))
	s.start()
	want(".12", 2)
}
