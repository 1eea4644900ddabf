// Package system tests internal/core/kernel, internal/core/wire and internal/linux/udev against real kernels:
// first this machine's, then Debian's.
package system

import (
	"os"
	"testing"
	"time"

	"github.com/netup/netup/test/internal/guest"
	"github.com/netup/netup/test/internal/lab"
)

var inGuest = os.Getenv("NETUP_IN_GUEST") != ""

func TestMain(m *testing.M) {
	if !inGuest {
		if status := m.Run(); status != 0 || testing.Short() {
			os.Exit(status)
		}
	}
	guest.Main(m)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func receive[T any](t *testing.T, what string, c <-chan T) (value T) {
	t.Helper()
	select {
	case value = <-c:
	case <-time.After(lab.Patience):
		t.Fatalf("waited in vain for %s", what)
	}
	return value
}
