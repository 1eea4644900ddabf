// Package boot_test boots Debian's kernel under QEMU, from images that dracut
// and initramfs-tools build after the .deb is installed.
package boot_test

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/netup/netup/test/internal/lab"
)

const version = "1.0.0"

// scratch holds what is built once for all the tests.
var scratch string

var debian = flag.Int("debian", int(lab.Debian13), "the release to boot: 13, or 12 for the main boots")

func TestMain(m *testing.M) {
	flag.Parse()
	lab.Use(lab.Release(*debian))
	var err error
	if scratch, err = os.MkdirTemp("", "netup-boot"); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	defer os.RemoveAll(scratch)
	m.Run()
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// built says whether each build that was tried has succeeded. The tests run one
// at a time, since a guest under emulation takes a whole core.
var built = map[string]bool{}

// once returns the path of a file, which the first caller builds.
func once(t testing.TB, name string, build func(path string)) string {
	t.Helper()
	lab.Require(t)
	path := filepath.Join(scratch, name)
	if ok, tried := built[name]; !tried {
		built[name] = false
		build(path)
		built[name] = true
	} else if !ok {
		t.Fatalf("an earlier test could not build %s", name)
	}
	return path
}

func runMake(t testing.TB, args ...string) {
	t.Helper()
	cmd := makeCommand(t, args...)
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v: %v\n%s", cmd, err, out)
	}
}

// makeCommand keeps its build folder between runs, because nfpm takes a minute to compile.
func makeCommand(t testing.TB, args ...string) *exec.Cmd {
	t.Helper()
	root, err := lab.ModuleRoot()
	must(t, err)
	cache, err := os.UserCacheDir()
	must(t, err)
	build := filepath.Join(cache, "netup-test", "make", root)
	must(t, os.MkdirAll(build, 0o755))
	return exec.Command("flock", append([]string{build, "make", "-C", root, "BUILD=" + build, "VERSION=" + version}, args...)...)
}

// withPackage returns a throwaway Debian system on which the .deb is installed.
func withPackage(t testing.TB) *lab.Host {
	t.Helper()
	deb := once(t, "netup_"+version+"_amd64.deb", func(string) { runMake(t, "deb", "DIST="+scratch) })
	h := lab.NewHost(t, "builder")
	h.Run("dpkg", "--install", lab.Outside(deb))
	return h
}

// runLong is Host.Sh for a script that may take minutes on a busy machine.
func runLong(t testing.TB, h *lab.Host, script string) string {
	t.Helper()
	p := h.Start("sh", "-ec", script)
	lab.Within(t, 10*lab.Patience, script, p.Exited)
	result := p.Wait()
	if result.Code != 0 {
		t.Fatalf("%s: %v", script, result)
	}
	return result.Stdout
}
