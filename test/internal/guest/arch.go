package guest

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"

	"github.com/netup/netup/test/internal/lab"
)

// An Arch is a guest's processor. The zero Arch is AMD64.
type Arch int

// The architectures. Only "test/setup --all" fetches what ARM64 needs.
const (
	AMD64 Arch = iota
	ARM64
)

// String returns the name that Go and Debian use.
func (a Arch) String() string { return [...]string{"amd64", "arm64"}[a] }

// Tree returns the folder that has the kernel and its modules.
func (a Arch) Tree() string {
	if a == ARM64 {
		return lab.TreeFor("arm64")
	}
	return lab.Tree()
}

// KernelVersion returns the release of the kernel, as uname -r prints it.
func (a Arch) KernelVersion() (string, error) {
	entries, err := os.ReadDir(filepath.Join(a.Tree(), "usr/lib/modules"))
	if err != nil || len(entries) == 0 {
		return "", fmt.Errorf("no kernel in %s: run test/setup --all", a.Tree())
	}
	return entries[0].Name(), nil
}

// machine returns the start of QEMU's command line, and the kernel's name for the first serial port.
func (a Arch) machine() (qemu []string, console string) {
	if a == ARM64 {
		// Newer processors have pointer authentication, which is slow to emulate.
		return []string{"qemu-system-aarch64", "-accel", "tcg", "-machine", "virt", "-cpu", "cortex-a57"}, "ttyAMA0"
	}
	return []string{"qemu-system-x86_64", "-accel", cmp.Or(os.Getenv("NETUP_ACCEL"), "tcg")}, "ttyS0"
}
