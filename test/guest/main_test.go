// Package guest_test checks netup on Debian's kernel, which has bonds, VLANs and bridge VLAN filtering.
package guest_test

import (
	"errors"
	"os"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/netup/netup/test/internal/guest"
	"github.com/netup/netup/test/internal/lab"
)

func TestMain(m *testing.M) {
	// More tests at once would only starve each other on the guest's one processor.
	os.Args = append(os.Args, "-test.parallel=5")
	guest.Main(m)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// newMachine is lab.NewMachine, made cheap under emulation. QEMU translates a program again for each
// copy of it, and Debian's ethtool and resolved scripts run for every link.
func newMachine(t *testing.T) *lab.Machine {
	t.Helper()
	binary, err := lab.Binary()
	must(t, err)
	shared, err := unix.OpenTree(unix.AT_FDCWD, binary, unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC)
	must(t, err)
	defer unix.Close(shared)
	m := lab.NewMachine(t)
	must(t, m.Do(func() error {
		err := unix.MoveMount(shared, "", unix.AT_FDCWD, "/usr/sbin/netup", unix.MOVE_MOUNT_F_EMPTY_PATH)
		for _, script := range []string{"if-pre-up.d/ethtool", "if-up.d/ethtool", "if-up.d/resolved", "if-down.d/resolved"} {
			err = errors.Join(err, os.RemoveAll("/etc/network/"+script))
		}
		return err
	}))
	return m
}
