package lab

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// cmdlineFile is mounted over /proc/cmdline, where the real machine's own ip=
// would otherwise show.
const cmdlineFile = "/etc/kernel-arguments"

// enterTree makes an overlay of the tree the root of the calling thread's new
// mount namespace. scratch is an empty directory.
func enterTree(scratch string) error {
	// Relative, because scratch is named after the test and may hold a comma.
	const upper, work, root = "upper", "work", "root"
	layers := fmt.Sprintf("lowerdir=%s,upperdir=%s,workdir=%s", Tree(), upper, work)
	return inOrder(
		func() error { return unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, "") },
		func() error { return mount("tmpfs", scratch, "") },
		func() error { return unix.Chdir(scratch) },
		func() error { return errors.Join(os.Mkdir(upper, 0o755), os.Mkdir(work, 0o755)) },
		func() error { return mount("overlay", root, layers) },
		func() error { return mount("proc", root+"/proc", "") },
		func() error { return mount("sysfs", root+"/sys", "") },
		func() error { return mount("tmpfs", root+"/run", "mode=755") },
		func() error { return mount("tmpfs", root+"/dev", "mode=755") },
		func() error { return unix.Chdir(root) },
		func() error { return unix.PivotRoot(".", ".") },
		func() error { return unix.Unmount(".", unix.MNT_DETACH) },
		func() error { return unix.Chdir("/") },
		makeDevices,
		resetIdentity,
	)
}

func inOrder(steps ...func() error) error {
	for i, step := range steps {
		if err := step(); err != nil {
			return fmt.Errorf("step %d: %w", i+1, err)
		}
	}
	return nil
}

func mount(kind, dir, options string) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	return os.NewSyscallError("mount "+kind, unix.Mount(kind, dir, kind, 0, options))
}

func makeDevices() error {
	errs := []error{os.Mkdir("/dev/net", 0o755), os.Mkdir("/run/lock", 0o777)}
	for name, device := range map[string]uint64{
		"null": unix.Mkdev(1, 3), "zero": unix.Mkdev(1, 5), "full": unix.Mkdev(1, 7),
		"random": unix.Mkdev(1, 8), "urandom": unix.Mkdev(1, 9), "net/tun": unix.Mkdev(10, 200),
	} {
		path := filepath.Join("/dev", name)
		errs = append(errs, unix.Mknod(path, unix.S_IFCHR, int(device)), os.Chmod(path, 0o666))
	}
	for name, target := range map[string]string{"fd": "", "stdin": "/0", "stdout": "/1", "stderr": "/2"} {
		errs = append(errs, os.Symlink("/proc/self/fd"+target, "/dev/"+name))
	}
	return errors.Join(errs...)
}

// resetIdentity leaves a machine that nobody has configured or named.
func resetIdentity() error {
	id := make([]byte, 16)
	rand.Read(id)
	return errors.Join(
		os.RemoveAll("/etc/resolv.conf"),
		os.RemoveAll("/etc/hostname"),
		os.RemoveAll("/etc/network/interfaces"),
		os.WriteFile("/etc/machine-id", fmt.Appendf(nil, "%x\n", id), 0o444),
		os.WriteFile(cmdlineFile, []byte("\n"), 0o644),
		unix.Mount(cmdlineFile, "/proc/cmdline", "", unix.MS_BIND, ""),
		unix.Sethostname([]byte("(none)")),
	)
}
