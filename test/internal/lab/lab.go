// Package lab builds throwaway networks for tests.
//
// A [Host] is a set of network, mount and UTS namespaces whose root is a
// private, writable view of the Debian tree that test/setup builds. A [Machine]
// is a host that runs netup; a [Network] is a host that is a switch, a gateway
// and the servers behind it. Nothing leads from them to the real network.
//
//	network, m := lab.NewNetwork(t, lab.SubnetA), lab.NewMachine(t)
//	network.Dnsmasq()
//	network.Plug(m, "eth0")
//	m.StartNetup().WaitOnline()
//
// Methods without an error result fail the test, so they belong on the test's
// own goroutine. Everything is removed when the test ends, and a failed test
// prints each host's network and each program's output.
package lab

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"
)

// Patience bounds each wait. It only decides how soon a broken test fails.
const Patience = 60 * time.Second

// A Release is a version of Debian for which test/setup builds a tree.
type Release int

// The releases. Debian12 has the DHCP servers and the peers of the races; Debian13 is what most boots run.
const (
	Debian12 Release = 12
	Debian13 Release = 13
)

var release = Debian12

// Use chooses the tree for all hosts and guests of a test binary. It belongs in TestMain.
func Use(r Release) { release = r }

// Debian returns the release in use.
func Debian() Release { return release }

// Tree returns the directory of the Debian tree. Tests must not write to it.
func Tree() string {
	if release != Debian12 {
		return TreeFor(fmt.Sprint(release))
	}
	return firstTree()
}

// TreeFor returns the directory of one of the further trees, such as "arm64".
func TreeFor(name string) string { return firstTree() + "-" + name }

func firstTree() string { return cmp.Or(os.Getenv("NETUP_TREE"), "/var/cache/netup-test/tree") }

// Missing returns what keeps this machine from running a lab, or nil.
func Missing() error {
	if os.Geteuid() != 0 {
		return errors.New("this test needs root: use test/run")
	}
	if _, err := os.Stat(filepath.Join(Tree(), ".recipe")); err != nil {
		return fmt.Errorf("this test needs the tree that test/setup builds: %w", err)
	}
	return nil
}

// Strict reports whether a missing prerequisite fails a test or only skips it.
func Strict() bool { return os.Getenv("CI") == "true" }

// Require ends the test unless this machine can run a lab.
func Require(t testing.TB) {
	t.Helper()
	if err := Missing(); err != nil && Strict() {
		t.Fatal(err)
	} else if err != nil {
		t.Skip(err)
	}
}

// Eventually waits until holds returns true.
func Eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	Within(t, Patience, what, holds)
}

// Within is Eventually for something that is meant to take long.
func Within(t testing.TB, limit time.Duration, what string, holds func() bool) {
	t.Helper()
	if !poll(limit, holds) {
		t.Fatalf("waited %v in vain for: %s", limit, what)
	}
}

// Never fails the test if happens returns true at any time during period.
func Never(t testing.TB, period time.Duration, what string, happens func() bool) {
	t.Helper()
	if poll(period, happens) {
		t.Fatalf("should not have happened: %s", what)
	}
}

// poll asks less and less often, since a condition may start a process.
func poll(limit time.Duration, holds func() bool) bool {
	start := time.Now()
	for pause := 2 * time.Millisecond; ; pause = min(pause*3/2, 200*time.Millisecond) {
		late := time.Since(start) > limit
		if holds() {
			return true
		}
		if late {
			return false
		}
		time.Sleep(pause)
	}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
