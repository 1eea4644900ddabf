package rehearse

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"

	"github.com/netup/netup/internal/app/nics"
	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/slices"
)

// confine makes sure that this is a stage that Run has started, and gives it an empty root.
// With no program there, the daemon can call no resolvconf, and all that it writes is in memory.
func confine() error {
	links, err := nics.Read()
	if err != nil {
		return err
	}
	if os.Getpid() != 1 || slices.ContainsFunc(links, func(l kernel.Link) bool { return l.Up }) {
		return errors.New("only 'netup rehearse' may run this command")
	}
	// Any folder will do as a mount point, if nothing below it is needed.
	root := "/run"
	if _, err := os.Stat(root); err != nil {
		root = "/dev"
	}
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
		return forbidden(err)
	}
	if err := unix.Mount("tmpfs", root, "tmpfs", 0, "mode=755"); err != nil {
		return forbidden(err)
	}
	for _, dir := range []string{"/run", "/etc/network", "/var/lib/netup"} {
		err = errors.Join(err, os.MkdirAll(root+dir, 0o755))
	}
	// The libraries are for a netup that was built with cgo, as "go run" does.
	for _, dir := range []string{"/proc", "/lib", "/lib64", "/usr/lib", "/usr/lib64"} {
		if _, absent := os.Stat(dir); absent == nil {
			err = errors.Join(err, os.MkdirAll(root+dir, 0o755), unix.Mount(dir, root+dir, "", unix.MS_BIND|unix.MS_REC, ""))
		}
	}
	if err != nil {
		return err
	}
	return errors.Join(unix.Chroot(root), unix.Chdir("/"), unix.Sethostname([]byte("(none)")))
}
