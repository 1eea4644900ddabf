package server_test

import (
	"strconv"
	"strings"
	"testing"

	"github.com/netup/netup/client"
	"github.com/netup/netup/test/internal/lab"
)

const (
	asNobody = "setpriv --reuid=65534 --regid=65534 --clear-groups "
	// Each secret has this word: in a command, in its output, and in an option.
	secret      = "s3cret"
	secretHooks = " my-key s3cret-option\n up echo s3cret-$((6*7)); exit 3\n" +
		" up echo $IF_MY_KEY; " + hangs + "; : s3cret-command\n"
)

// seenByAnyUser returns what netup answers a user without privilege, and has left for one to read.
func (s *server) seenByAnyUser() string {
	return s.Try("sh", "-c", asNobody+`sh -c 'for how in "" --json --prometheus eth0; do netup status $how; done; netup blame; netup check
		netup wait --timeout 100ms; netup reload --dry-run; grep -rh "" /run/netup /var/lib/netup' 2>&1`).Stdout
}

func TestOnlyRootLearnsOfPrivateHooks(t *testing.T) {
	t.Parallel()
	for name, hide := range map[string]string{"file": "chmod 600 /etc/network/d/eth0", "folder": "chmod 700 /etc/network/d"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newServer(t, "source d/*\n")
			s.WriteFile("/etc/network/d/eth0", static+" pre-up until [ -e /run/watched ]; do sleep 0.05; done\n"+secretHooks)
			s.Sh(hide)
			s.daemon = s.StartNetup()
			s.Status()
			watch := s.Start("sh", "-c", "exec "+asNobody+"netup status --watch --json")
			watch.WaitOutput("offline")
			s.WriteFile("/run/watched", "")
			status := s.WaitStatus("the output, for root", func(status client.Status) bool {
				return len(status.Reasons) > 0 && strings.Contains(status.Reasons[0].Text, "s3cret-option")
			})
			wantText(t, strings.Join(status.Links["eth0"].Notes, "\n"), "s3cret-42")
			wantText(t, status.Alerts[0].Text, "s3cret-42")
			wantText(t, strings.Join(status.Problems, "\n"), "my-key")
			seen := s.seenByAnyUser() + s.Sh("for p in $(pgrep -P "+strconv.Itoa(s.daemon.Pid())+"); do cat /proc/$p/cmdline; done; netup status --prometheus")
			wantText(t, seen, "hook at /etc/network/d/eth0:7: exit status 3", "hook is running", "hook-failed")

			s.WriteFile("/run/go", "")
			s.daemon.WaitOnline()
			s.Sh("echo ' up false s3cret-reloaded' >>/etc/network/d/eth0")
			wantText(t, s.Netup("reload").Stderr, "s3cret-reloaded")
			s.Sh("printf 'auto lo\n up s3cret-stray\n' >>/etc/network/d/eth0; kill -HUP " + strconv.Itoa(s.daemon.Pid()))
			s.wantProblem("s3cret-stray")
			s.daemon.WaitOutput("nothing was changed")
			first := s.daemon
			s.crash()
			seen += s.seenByAnyUser() + watch.Output() + first.Output() + s.daemon.Output() + strings.Join(first.Notifications(), "\n")
			for line := range strings.Lines(seen) {
				if strings.Contains(line, secret) || strings.Contains(line, "my-key") {
					t.Errorf("any user may read: %s", line)
				}
			}
		})
	}
}

func TestHooksAreAsPublicAsTheirFile(t *testing.T) {
	t.Parallel()
	s := newServer(t, static+" up echo plain-$((6*7)); false\n")
	s.WriteScript("/etc/network/if-up.d/key", "echo s3cret; false")
	s.Sh("chmod 700 /etc/network/if-up.d/key")
	s.start()
	s.wantAlert(lab.Alert{Link: "eth0", Code: "hook-failed"}, true)
	if seen := s.seenByAnyUser(); !strings.Contains(seen, "plain-42") || strings.Contains(seen, secret) {
		t.Errorf("with a public file and a private script, any user sees:\n%s", seen)
	}
	s.Sh("chmod 600 /etc/network/interfaces")
	if seen := s.seenByAnyUser(); strings.Contains(seen, "plain-") {
		t.Errorf("after chmod, any user sees:\n%s", seen)
	}
	wantText(t, s.Run("netup", "status", "--json"), "plain-42", secret)
}

func TestImageThatStaysOpenGetsNoPrivateFile(t *testing.T) {
	t.Parallel()
	s := newServer(t, static)
	s.Sh("mkdir /srv/boot; touch /srv/boot/old /srv/old; mount --bind -o ro /srv/boot /srv/boot")
	s.Run("netup", "initramfs", "protect", "/srv/boot/old", "interfaces")
	s.Sh("chmod 600 /etc/network/interfaces")
	if result := s.Netup("initramfs", "protect", "/srv/boot/old", "interfaces"); result.Code != 1 || !strings.Contains(result.Stderr, "other users could read") {
		t.Errorf("an image whose mode cannot be changed: %v", result)
	}
	wantText(t, s.Sh("netup initramfs protect /srv/new interfaces; netup initramfs protect /srv/old interfaces; stat -c %a /srv/old"), "600")

	s.start()
	s.eventually("the stored configuration", func() bool { return s.Exists("/var/lib/netup/working.json") })
	if files := s.Sh("netup initramfs install /run/image interfaces >/dev/null; cd /run/image; find . -type f"); files != "./etc/network/interfaces\n" {
		t.Errorf("an image would get:\n%s", files)
	}
}
