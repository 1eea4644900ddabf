// Package guest_test checks netup on Debian's kernel, which has bonds, VLANs and bridge VLAN filtering.
package guest_test

import (
	"os"
	"testing"

	"github.com/netup/netup/test/internal/guest"
	"github.com/netup/netup/test/internal/lab"
)

func TestMain(m *testing.M) {
	// More tests at once would only starve each other on the guest's one processor.
	os.Args = append(os.Args, "-test.parallel=5")
	guest.Main(m, guest.Cards("e1000e", "e1000e", "vmxnet3"))
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// newMachine lacks Debian's ethtool and resolved scripts, which run for every link.
func newMachine(t *testing.T) *lab.Machine {
	t.Helper()
	return guest.NewMachine(t, "if-pre-up.d/ethtool", "if-up.d/ethtool", "if-up.d/resolved", "if-down.d/resolved")
}
