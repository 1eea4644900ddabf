package lab

import (
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"

	"golang.org/x/sys/unix"
)

// Binary returns the netup under test: $NETUP_BINARY, or else a static build of
// this checkout, which has the race detector if $NETUP_RACE is set.
var Binary = sync.OnceValues(func() (string, error) {
	if path := os.Getenv("NETUP_BINARY"); path != "" {
		return filepath.Abs(path)
	}
	if Race() {
		// Static, because the tree's C library may be older than this machine's.
		return build("netup-race", []string{"CGO_ENABLED=1"}, "-race", "-tags=netgo,osusergo",
			"-ldflags=-linkmode=external -extldflags=-static")
	}
	// These are the Makefile's flags, so that the two share the build cache and the size.
	const compact = "-d=maxshapelen=64,noopendefer,variablemakethreshold=0,rangefunccheck=0,wrapglobalmapctl=2"
	env, align := []string{"CGO_ENABLED=0"}, "4"
	if strings.HasPrefix(runtime.Version(), "go1.26") {
		env = append(env, "GOEXPERIMENT=nogreenteagc")
	}
	if runtime.GOARCH == "amd64" {
		align = "1"
	}
	return build("netup", env, "-trimpath",
		"-gcflags=all=-l "+compact, "-gcflags=runtime="+compact, "-gcflags=internal/runtime/maps="+compact, "-ldflags=-s -w -funcalign="+align)
})

// Race reports whether netup runs under the race detector.
func Race() bool { return os.Getenv("NETUP_RACE") != "" }

// ModuleRoot returns the top directory of this checkout.
func ModuleRoot() (string, error) {
	out, err := exec.Command("go", "env", "GOMOD").Output()
	if err != nil {
		return "", fmt.Errorf("go env GOMOD: %w", err)
	}
	return filepath.Dir(strings.TrimSpace(string(out))), nil
}

// build keeps one output for each checkout, so that the test packages of a run
// share it and go build can skip linking.
func build(name string, env []string, flags ...string) (string, error) {
	root, err := ModuleRoot()
	if err != nil {
		return "", err
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	dir := filepath.Join(cache, "netup-test", fmt.Sprintf("%.8x", sha256.Sum256([]byte(root))))
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return "", err
	}
	lock, err := os.Open(dir)
	if err != nil {
		return "", err
	}
	defer lock.Close()
	if err := unix.Flock(int(lock.Fd()), unix.LOCK_EX); err != nil {
		return "", err
	}

	path := filepath.Join(dir, name)
	cmd := exec.Command("go", "build", "-buildvcs=false", "-o", path)
	cmd.Args = append(append(cmd.Args, flags...), "./cmd/netup")
	cmd.Dir = root
	cmd.Env = append(os.Environ(), env...)
	if out, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("building netup: %w\n%s", err, out)
	}
	return path, nil
}
