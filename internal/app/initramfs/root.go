package initramfs

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/netup/netup/internal/core/clock"
)

// retryPause lies between two attempts to attach a network root.
const retryPause = 3 * time.Second

// Root is what dracut's modules have made of the arguments.
type Root struct {
	// Device and Network are the shell variables root and netroot.
	Device, Network string
}

type diskState int

const (
	// diskUnknown is for a root that is no block device, or that dracut cannot name yet.
	diskUnknown diskState = iota
	diskAbsent
	diskPresent
)

func (r Root) disk() diskState {
	path, isBlock := strings.CutPrefix(r.Device, "block:")
	if !isBlock {
		return diskUnknown
	}
	path, err := filepath.EvalSymlinks(path)
	if err != nil {
		return diskAbsent
	}
	// An NBD device exists, with no size, before it is connected.
	if size, _ := os.ReadFile("/sys/class/block/" + filepath.Base(path) + "/size"); string(size) == "0\n" {
		return diskAbsent
	}
	return diskPresent
}

// missing reports whether dracut has yet to attach or fetch a part of the root. It is false for the handlers
// whose success the kernel does not show, such as that of a live image, which tries again by itself.
func (r Root) missing(system fs.FS, args arguments) bool {
	// dracut removes this file once it has the image that live.updates= names.
	if anyMatch(system, "tmp/liveupdates.info") {
		return true
	}
	switch handler, _, _ := strings.Cut(r.Network, ":"); handler {
	case "iscsi":
		return !hasEveryTarget(system, args)
	case "nfs", "nfs4", "cifs":
		return !hasNetworkMount(system)
	case "nbd", "nbft", "dhcp", "dhcp6":
		return !usesNetworkStorage(system)
	}
	return false
}

// retries paces the attempts after the first.
type retries struct {
	Count int `json:"count"`
	// Due is zero during an attempt, so that the pause counts from its end.
	Due clock.Instant `json:"due"`
}

// at returns the state at a moment when no attempt runs. A higher Count asks for the next.
func (r retries) at(now clock.Instant) retries {
	switch {
	case r.Due == 0:
		r.Due = now.Add(retryPause)
	case now >= r.Due:
		r = retries{Count: r.Count + 1}
	}
	return r
}
