//go:build long

package boot_test

import (
	"strings"
	"testing"

	"github.com/netup/netup/test/internal/lab"
)

// baseFolders belong to Fedora's base system, which makes some of them read-only.
const baseFolders = "/usr /usr/bin /usr/sbin /usr/lib /usr/share /usr/share/doc /usr/share/man /usr/share/man/man5 /usr/share/man/man8"

const listSystem = `find /etc /usr -path /usr/lib/modules -prune -o -printf '%p %y %m %U:%G %l\n' | sort`

func rpmFile(t *testing.T) string {
	t.Helper()
	if lab.Debian() != lab.Debian13 {
		t.Skip("only Debian 13's tree has rpm")
	}
	return lab.Outside(once(t, "netup-"+version+"-1.x86_64.rpm", func(string) { runMake(t, "rpm", "DIST="+scratch) }))
}

func TestRPMInstallsAndErases(t *testing.T) {
	for name, layout := range map[string]string{
		"a folder for sbin":  "true",
		"a symlink for sbin": "cp -an /usr/sbin/. /usr/bin; rm -r /usr/sbin; ln -s bin /usr/sbin",
	} {
		t.Run(name, func(t *testing.T) {
			file, h := rpmFile(t), lab.NewHost(t, "server")
			runLong(t, h, layout+"; chmod 555 "+baseFolders+"; rpm --initdb; "+listSystem+" >/run/before")

			h.Run("rpm", "--install", file)
			if changed := runLong(t, h, listSystem+" | comm -13 - /run/before"); changed != "" {
				t.Errorf("changed or gone:\n%s", changed)
			}
			if out := h.Sh("rpm --verify netup; test -e /sbin/init; /usr/sbin/netup version"); !strings.Contains(out, version) {
				t.Errorf("the version is %q", out)
			}

			// An upgrade also runs the scripts of a removal, which must then do nothing.
			h.Sh("systemctl enable netup.service; rpm --reinstall " + file + "; systemctl is-enabled netup.service")
			h.Run("rpm", "--erase", "netup")
			if differences := runLong(t, h, listSystem+" | comm -3 - /run/before"); differences != "" {
				t.Errorf("after the removal, these differ:\n%s", differences)
			}
		})
	}
}

// rpm refuses a package that owns a folder of another with a different mode. The tree has no such other package.
func TestRPMOwnsNoBaseFolder(t *testing.T) {
	file := rpmFile(t)
	listing := lab.NewHost(t, "server").Run("rpm", "--query", "--package", "--queryformat", "[%{FILEMODES:perms} %{FILENAMES}\n]", file)
	if !strings.Contains(listing, "-rwxr-xr-x /usr/sbin/netup\n") {
		t.Errorf("no program in:\n%s", listing)
	}
	for folder := range strings.FieldsSeq(baseFolders) {
		if strings.Contains(listing, " "+folder+"\n") {
			t.Errorf("the package owns %s", folder)
		}
	}
}
