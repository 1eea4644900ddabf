package initramfs

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/netup/netup/client"
	"github.com/netup/netup/internal/core/world"
)

const (
	// leaveLimit keeps a daemon that does not answer from stopping the boot.
	leaveLimit = 20 * time.Second
	// repairLimit is how long a link that clevis has flushed may take to come back under a network root.
	repairLimit = 60 * time.Second
	// inheritedFile is read with the kernel arguments on the real root.
	inheritedFile = "/run/initramfs/cmdline.d/netup.conf"
)

// Leave hands the network to the system that is mounted on root, and ends the daemon. It returns
// "" if there is no daemon, or no such system yet, as when the initramfs reboots.
func Leave(ctx context.Context, root string, keep bool) (world.Handover, error) {
	if !exists(filepath.Join(root, "usr")) && !exists(filepath.Join(root, "etc")) {
		return "", nil
	}
	w, err := forbidDaemons()
	if err != nil || w.Since == 0 {
		return "", err
	}
	args := allArguments()
	boot, _ := load()
	netRoot := usesNetworkStorage(os.DirFS("/")) || (newGoal(boot, w).NetRoot && !args.downloadRoot())
	how := world.HandoverKeep
	if netRoot {
		err = secureRoot(ctx)
	} else if enabled(os.DirFS(root)) {
		how = world.HandoverAdopt
	} else if !keep && !args.isSet("rd.netup.keep") {
		how = world.HandoverUndo
	}
	return how, errors.Join(err, endDaemon(ctx, w.PID, how))
}

func forbidDaemons() (wish, error) {
	unlock, err := lock()
	if err != nil {
		return wish{}, err
	}
	defer unlock()
	w, err := readWish()
	return w, errors.Join(err, touch(leftFile))
}

// secureRoot prepares the hand-over of a network root. That is always "keep", even if netup
// follows: a lease that ran out in between would stall the very disk that holds the next daemon.
func secureRoot(ctx context.Context) error {
	if status, err := daemon.Status(ctx); err == nil && len(addressed(status)) == 0 {
		ctx, cancel := context.WithTimeout(ctx, repairLimit)
		defer cancel()
		_ = daemon.Wait(ctx, client.Condition{Any: true}, nil) // Nothing better is left to do.
	}
	// The next netup must find the root's link in its configuration, though the image is gone.
	var inherited []byte
	paths, _ := filepath.Glob("/etc/cmdline.d/*.conf")
	for _, path := range append(paths, "/etc/cmdline") {
		if text, err := os.ReadFile(path); err == nil {
			inherited = append(append(inherited, text...), '\n')
		}
	}
	if len(inherited) == 0 {
		return nil
	}
	return writeArguments(inheritedFile, inherited)
}

// endDaemon waits for a daemon of our own that has only just been started, and kills one that does not leave.
func endDaemon(ctx context.Context, pid int, how world.Handover) error {
	ctx, cancel := context.WithTimeout(ctx, leaveLimit)
	defer cancel()
	err := admin.Leave(ctx, how)
	for errors.Is(err, client.ErrNoDaemon) && running(pid) && ctx.Err() == nil {
		time.Sleep(pollPause / 10)
		err = admin.Leave(ctx, how)
	}
	if err != nil && running(pid) {
		err = errors.Join(err, syscall.Kill(pid, syscall.SIGKILL))
	}
	return ignore(err, client.ErrNoDaemon)
}

// enabled reports whether the system in root will start netup.
func enabled(root fs.FS) bool {
	const unit = "netup.service"
	if target, _ := fs.ReadLink(root, "etc/systemd/system/"+unit); target == os.DevNull {
		return false
	}
	if !anyMatch(root, "etc/systemd/system/"+unit, "usr/lib/systemd/system/"+unit, "lib/systemd/system/"+unit, "usr/local/lib/systemd/system/"+unit) {
		return false
	}
	for _, dir := range []string{"etc", "usr/lib"} {
		targets, _ := fs.Glob(root, dir+"/systemd/system/*.target.*")
		for _, target := range targets {
			// The link is absolute, and so leads nowhere from here.
			if _, err := fs.Lstat(root, target+"/"+unit); err == nil {
				return true
			}
		}
	}
	// Ignition enables units by a preset, which systemd applies on the first boot.
	preset, _ := fs.ReadFile(root, "etc/systemd/system-preset/20-ignition.preset")
	id, _ := fs.ReadFile(root, "etc/machine-id")
	firstBoot := id == nil || strings.HasPrefix(string(id), "uninitialized")
	return firstBoot && slices.Contains(strings.Split(string(preset), "\n"), "enable "+unit)
}

// usesNetworkStorage reports whether the kernel has a disk or a file system that is on the network.
// Whatever the initramfs has attached, the real root needs.
func usesNetworkStorage(root fs.FS) bool {
	mounts, _ := fs.ReadFile(root, "proc/mounts")
	for line := range strings.Lines(string(mounts)) {
		if f := strings.Fields(line); len(f) > 2 && slices.Contains([]string{"nfs", "nfs4", "cifs", "smb3", "ceph"}, f[2]) {
			return true
		}
	}
	transports, _ := fs.Glob(root, "sys/class/nvme/*/transport")
	for _, path := range transports {
		if transport, _ := fs.ReadFile(root, path); slices.Contains([]string{"tcp\n", "rdma\n"}, string(transport)) {
			return true
		}
	}
	return anyMatch(root, "sys/block/nbd*/pid", "sys/class/iscsi_session/*", "sys/bus/fcoe/devices/*", "sys/block/etherd*", "sys/block/rbd*")
}

func anyMatch(root fs.FS, patterns ...string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		matches, _ := fs.Glob(root, pattern)
		return len(matches) > 0
	})
}
