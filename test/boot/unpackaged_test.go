//go:build long

package boot_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/netup/netup/test/internal/lab"
)

// A root is a temporary tree that stands in for a machine's /.
type root struct {
	t   *testing.T
	dir string
}

// newRoot has Fedora's symlink for /usr/sbin, and folders whose mode, owner and time no installer would choose.
func newRoot(t *testing.T) root {
	t.Helper()
	lab.Require(t)
	r := root{t, t.TempDir()}
	r.sh(`mkdir -p usr/bin usr/lib/systemd/system usr/lib/dracut/modules.d usr/share/man/man8 usr/share/doc srv/man5
		touch usr/bin/init usr/lib/systemd/system/other.service
		ln -s bin usr/sbin; ln -s usr/sbin sbin; ln -s ../../../srv/man5 usr/share/man/man5
		find usr srv -type d -exec chown 12:34 {} + -exec chmod 2770 {} + -exec touch -d 2001-02-03 {} +`)
	return r
}

func (r root) sh(script string) string {
	r.t.Helper()
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir = r.dir
	out, err := cmd.CombinedOutput()
	if err != nil {
		r.t.Fatalf("%s: %v\n%s", script, err, out)
	}
	return string(out)
}

// describe has a line for each entry. Only /usr and /usr/lib get no new entry, and so must keep their time.
func (r root) describe() []string {
	r.t.Helper()
	return slices.Collect(strings.Lines(r.sh(`find . -printf '%p %y %m %U:%G %l\n'; stat -c '%n %y' usr usr/lib`)))
}

func (r root) wantKept(before []string) {
	r.t.Helper()
	after := r.describe()
	for _, line := range before {
		if !slices.Contains(after, line) {
			r.t.Errorf("changed or gone: %s", line)
		}
	}
}

func (r root) wantInstalled() {
	r.t.Helper()
	if out := r.sh("test -e sbin/init; gzip -t srv/man5/netup-interfaces.5.gz; sbin/netup version"); !strings.Contains(out, version) {
		r.t.Errorf("the version is %q", out)
	}
}

func (r root) files() string { return r.sh("find . ! -type d -printf '%p %m\n' | sort") }

func TestTarballChangesOnlyItsOwnFiles(t *testing.T) {
	installed, dist := newRoot(t), t.TempDir()
	runMake(t, "tarball", "DIST="+dist)
	runMake(t, "install", "DESTDIR="+installed.dir)
	// The tree's BusyBox gets the tree's C library, since this machine's may be too old for it.
	lib := filepath.Join(lab.Tree(), "usr/lib/x86_64-linux-gnu")
	busybox := lib + "/ld-linux-x86-64.so.2 --library-path " + lib + " " + lab.Tree() + "/usr/bin/busybox"
	for name, tar := range map[string]string{"GNU": "tar", "BusyBox": busybox + " tar"} {
		t.Run(name, func(t *testing.T) {
			r := newRoot(t)
			before := r.describe()
			r.sh(tar + " -xzf " + dist + "/*.tar.gz")
			r.wantKept(before)
			r.wantInstalled()
			if got, want := r.files(), installed.files(); got != want {
				t.Errorf("the tarball gives\n%sbut make install\n%s", got, want)
			}
		})
	}
}

func TestInstallChangesOnlyItsOwnFiles(t *testing.T) {
	r := newRoot(t)
	before := r.describe()
	runMake(t, "build")
	for range 2 { // The second is an upgrade.
		runMake(t, "install", "DESTDIR="+r.dir)
		r.wantKept(before)
		r.wantInstalled()
	}
}

func TestUninstallRemovesOnlyItsOwnFiles(t *testing.T) {
	for _, prefix := range []string{"/usr", "/opt/local"} {
		r := newRoot(t)
		before, files := r.describe(), r.files()
		runMake(t, "install", "DESTDIR="+r.dir, "PREFIX="+prefix)
		for range 2 { // The second finds nothing to remove.
			runMake(t, "uninstall", "DESTDIR="+r.dir, "PREFIX="+prefix)
		}
		r.wantKept(before)
		if got, left := r.files(), r.sh("find . -name '*netup*' -o -name 39network"); got != files || left != "" {
			t.Errorf("the files are\n%sand were\n%sleft behind:\n%s", got, files, left)
		}
	}
}

func TestUninstallRefusesWhileNetupIsEnabled(t *testing.T) {
	r := newRoot(t)
	runMake(t, "install", "DESTDIR="+r.dir)
	wants := r.dir + "/etc/systemd/system/multi-user.target.wants"
	must(t, os.MkdirAll(wants, 0o755))
	must(t, os.Symlink("/usr/lib/systemd/system/netup.service", wants+"/netup.service"))
	before := r.describe()
	if out, err := makeCommand(t, "uninstall", "DESTDIR="+r.dir).CombinedOutput(); err == nil || !strings.Contains(string(out), "takeover --undo") {
		t.Errorf("make uninstall: %v\n%s", err, out)
	}
	r.wantKept(before)
}
