package cli

import (
	"os"
	"strings"
	"testing"

	"github.com/netup/netup/test/internal/lab"
)

func TestUpgradeKeepsADaemonWhoseFileItWouldRefuse(t *testing.T) {
	t.Parallel()
	script, err := os.ReadFile("../../packaging/scripts/postinstall")
	if err != nil {
		t.Fatal(err)
	}
	m := lab.NewMachine(t)
	m.WriteFile("/tmp/postinstall", strings.ReplaceAll(string(script), "/usr/sbin/netup", "/tmp/netup"))
	// The daemon that runs is an older one, which takes any file.
	m.WriteScript("/tmp/netup", `if [ "$1" = reload ]; then echo "Nothing to change."; else exec netup "$@"; fi`)
	m.WriteScript("/usr/bin/systemctl", `echo "systemctl $*"`)
	m.Run("mkdir", "-p", "/run/systemd/system")

	m.Configure("auto eth0\niface eth0 inet dhcp\n")
	expect(t, m.Try("sh", "/tmp/postinstall"), 0, "systemctl try-restart")

	m.Configure("auto eth0\niface eth0 inet dhcp\n MTU 1400\n")
	r := m.Try("sh", "/tmp/postinstall")
	expect(t, r, 0, "finds errors")
	if strings.Contains(r.Stdout, "restart") {
		t.Error(r)
	}
}
