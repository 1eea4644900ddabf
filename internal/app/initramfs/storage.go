package initramfs

import (
	"io/fs"
	"strings"

	"github.com/netup/netup/internal/core/slices"
)

// usesNetworkStorage reports whether the kernel has a disk or a file system that is on the network.
// Whatever the initramfs has attached, the real root needs.
func usesNetworkStorage(system fs.FS) bool {
	transports := readAll(system, "sys/class/nvme/*/transport")
	return hasNetworkMount(system) || slices.Contains(transports, "tcp") || slices.Contains(transports, "rdma") ||
		anyMatch(system, "sys/block/nbd*/pid", "sys/class/iscsi_session/*", "sys/bus/fcoe/devices/*", "sys/block/etherd*", "sys/block/rbd*")
}

func hasNetworkMount(system fs.FS) bool {
	mounts, _ := fs.ReadFile(system, "proc/mounts")
	for line := range strings.Lines(string(mounts)) {
		if f := strings.Fields(line); len(f) > 2 && slices.Contains([]string{"nfs", "nfs4", "cifs", "smb3", "ceph"}, f[2]) {
			return true
		}
	}
	return false
}

// hasEveryTarget reports whether there is an iSCSI session, and one with each target that a netroot= ends in.
// The root may be on any of them, or span them. Several paths to one target need only one session.
func hasEveryTarget(system fs.FS, args arguments) bool {
	targets := readAll(system, "sys/class/iscsi_session/*/targetname")
	for _, word := range args {
		named := strings.HasPrefix(word, "netroot=iscsi:") && !strings.HasSuffix(word, ":")
		if named && !slices.ContainsFunc(targets, func(target string) bool { return strings.HasSuffix(word, ":"+target) }) {
			return false
		}
	}
	return len(targets) > 0
}

// readAll returns the value in each sysfs file that matches.
func readAll(system fs.FS, pattern string) (values []string) {
	paths, _ := fs.Glob(system, pattern)
	for _, path := range paths {
		text, _ := fs.ReadFile(system, path)
		values = append(values, strings.TrimSpace(string(text)))
	}
	return values
}

func anyMatch(system fs.FS, patterns ...string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		matches, _ := fs.Glob(system, pattern)
		return len(matches) > 0
	})
}
