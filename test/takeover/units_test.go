package takeover_test

import (
	"testing"

	"github.com/netup/netup/test/internal/lab"
)

const standIn = "/etc/systemd/system/networking.service"

func unitFiles(m *lab.Machine) string {
	return m.Sh(`find /etc/systemd/system /etc/udev/rules.d ! -type d -printf '%p %l %s\n' | sort`)
}

func TestNoCycleWithCloudInit(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	m.Sh("netup takeover; systemctl add-wants multi-user.target cloud-init.target")
	// The default target brings in the whole boot, and so any ordering cycle.
	if result := m.Try("systemd-analyze", "verify", "--man=no", "networking.service", "netup.service", "multi-user.target"); result != (lab.Result{}) {
		t.Error(result)
	}
}

func TestUndoGivesNetworkingBack(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ before, between string }{
		"enabled anew":     {"true", "systemctl disable networking; systemctl enable networking"},
		"the admin's unit": {"cp /usr/lib/systemd/system/networking.service " + standIn, "netup takeover"},
		"the admin's mask": {"systemctl mask networking", "test -L " + standIn},
		"an earlier mask":  {"true", "rm -r /etc/systemd/system/netup.service.d; ln -sf /dev/null " + standIn},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			m := newMachine(t)
			m.Sh("systemctl reenable networking; " + c.before)
			files := unitFiles(m)
			m.Sh("netup takeover; " + c.between + "; netup takeover --undo")
			if now := unitFiles(m); now != files {
				t.Errorf("the files were\n%sand are\n%s", files, now)
			}
		})
	}
}

func TestUpgradeReplacesAnEarlierMask(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	m.InstallSource("packaging/scripts/postinstall", "/srv/postinst")
	untouched := unitFiles(m)
	if m.Sh("sh /srv/postinst configure"); unitFiles(m) != untouched {
		t.Error("an installation has changed the units")
	}
	m.Run("netup", "takeover")
	files := unitFiles(m)
	m.Sh("rm -r /etc/systemd/system/netup.service.d; ln -sf /dev/null " + standIn + "; sh /srv/postinst configure 1.0")
	if now := unitFiles(m); now != files {
		t.Errorf("a takeover gives\n%sand the upgrade\n%s", files, now)
	}
	wantText(t, m.Run("systemctl", "is-enabled", "networking"), "enabled")
}

// Debian 12 and 13 have different names for cloud-init's network stage. systemd finds a
// cycle in a unit of that name which comes before "online" only if netup's unit says the opposite.
func TestCloudInitsNetworkStageComesAfterOnline(t *testing.T) {
	t.Parallel()
	for _, stage := range []string{"cloud-init.service", "cloud-init-network.service"} {
		m := newMachine(t)
		m.WriteFile("/etc/systemd/system/"+stage,
			"[Unit]\nDefaultDependencies=no\nRequires=netup-wait-online.service\nBefore=netup-wait-online.service\n[Service]\nExecStart=/bin/true\n")
		wantText(t, m.Try("systemd-analyze", "verify", "--man=no", stage).Stderr, "ordering cycle")
	}
}
