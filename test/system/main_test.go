// Package system tests rtnl, packet and udev, under internal/linux, against real kernels:
// first this machine's, and then, unless -short is given, Debian's.
package system

import (
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/netup/netup/test/internal/guest"
	"github.com/netup/netup/test/internal/lab"
)

var inGuest = os.Getenv("NETUP_IN_GUEST") != ""

// stormCommands returns an "ip" batch whose events overflow an unfiltered socket. A guest is too slow for that many.
func stormCommands(format string) string {
	runs := 80
	if inGuest {
		runs = 4
	}
	return fmt.Sprintf(`for a in $(seq %d); do seq -f "%s" 250; done | ip -batch -`, runs, format)
}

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
