//go:build long

package boot_test

import (
	"strings"
	"testing"

	"github.com/netup/netup/test/internal/guest"
	"github.com/netup/netup/test/internal/lab"
)

// fetchingImage is a generic image with clevis and livenet, whose network comes from these
// modules. It has no D-Bus, even with systemd-resolved.
func fetchingImage(t *testing.T, modules string) string {
	t.Helper()
	if lab.Debian() == lab.Debian12 {
		t.Skip("only the Debian 13 tree has clevis and dracut-live")
	}
	return once(t, "fetching-"+strings.ReplaceAll(modules, " ", "+")+".img", func(path string) {
		h := withPackage(t)
		h.Sh(`cd /usr/lib/dracut/modules.d; cp -r /opt/clevis-dracut/$PWD/* .
			sed -i 's/echo dbus /echo /' 01systemd-resolved/module-setup.sh`)
		dracut(t, h, path, "--add 'clevis-pin-tang livenet "+modules+"' --omit 'dbus nbd'"+noStorage+noIgnition)
	})
}

// withEachProvider runs one test with netup, with netup and systemd-resolved, and with what they replace.
func withEachProvider(t *testing.T, test func(t *testing.T, image string)) {
	for _, provider := range []struct{ name, modules string }{
		{"netup", "netup"},
		{"resolved", "netup systemd-resolved"},
		{"stock", "systemd-networkd systemd-resolved"},
	} {
		t.Run(provider.name, func(t *testing.T) { test(t, fetchingImage(t, provider.modules)) })
	}
}

// expectSmallRoot waits for the real root's shell.
func expectSmallRoot(t *testing.T, vm *guest.VM) {
	t.Helper()
	const up = "real root is up"
	if end := vm.Expect(up + `|Entering emergency mode|\(initramfs\)|Kernel panic|failed to download|Could not resolve`)[0]; end != up {
		t.Fatalf("the console shows %q", end)
	}
	t.Logf("the real root started after %s s", vm.Expect(`uptime: ([0-9.]+)`)[1])
}
