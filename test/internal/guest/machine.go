package guest

import (
	"errors"
	"os"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/netup/netup/test/internal/lab"
)

// NewMachine is lab.NewMachine, made cheap under emulation. All machines share one copy of netup, since QEMU
// translates each copy anew, and this one lacks the given scripts or folders under /etc/network.
func NewMachine(t testing.TB, without ...string) *lab.Machine {
	t.Helper()
	binary, err := lab.Binary()
	if err != nil {
		t.Fatal(err)
	}
	shared, err := unix.OpenTree(unix.AT_FDCWD, binary, unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC)
	if err != nil {
		t.Fatal(err)
	}
	defer unix.Close(shared)
	m := lab.NewMachine(t)
	err = m.Do(func() error {
		err := unix.MoveMount(shared, "", unix.AT_FDCWD, "/usr/sbin/netup", unix.MOVE_MOUNT_F_EMPTY_PATH)
		for _, name := range without {
			err = errors.Join(err, os.RemoveAll("/etc/network/"+name))
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return m
}
