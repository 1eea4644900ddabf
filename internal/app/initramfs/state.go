// Package initramfs is the logic behind the scripts for dracut and initramfs-tools: when to start
// the daemon, how long to wait for what, and what to leave to the real root. It is a client of the daemon.
package initramfs

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"

	"golang.org/x/sys/unix"

	"github.com/netup/netup/client"
	"github.com/netup/netup/internal/app/control"
	"github.com/netup/netup/internal/core/clock"
	"github.com/netup/netup/internal/linux/atomicfile"
)

// The scripts and the units know "wanted", "hold" and "fetching" by name.
const (
	stateDir = "/run/netup/initramfs"
	// wantedFile holds a wish. It exists once anything has asked for the network.
	wantedFile = stateDir + "/wanted"
	// holdFile keeps dracut from mounting the root.
	holdFile = stateDir + "/hold"
	// readyFile exists once the boot's goal has been reached.
	readyFile = stateDir + "/ready"
	// fetchingFile links to the process of a waiting fetcher, so that it ends with one that is killed.
	fetchingFile = stateDir + "/fetching"
	// leftFile exists once the network is handed over. No daemon may start after that.
	leftFile = stateDir + "/left"
	// announcedPrefix and a link's name say that dracut's hooks have run for it.
	announcedPrefix = stateDir + "/announced-"
)

var (
	daemon = client.Client{}
	admin  = control.Admin{Socket: client.DefaultSocket}
)

// wish is what has been asked of the network in this boot.
type wish struct {
	// Since is when it was first asked for. Every limit counts from here.
	Since clock.Instant `json:"since"`
	// Held says that the root has been held back, which happens only once.
	Held bool `json:"held,omitempty"`
	// NetRoot says that a script, and not only the kernel arguments, has found a network root.
	NetRoot bool `json:"netroot,omitempty"`
	// Retries are those of a network root that the first attempt has not attached.
	Retries retries `json:"retries,omitzero"`
	// Digest stands for the configuration that the daemon was given.
	Digest string `json:"digest,omitempty"`
	// PID is the daemon's, where no service manager keeps track of it.
	PID int `json:"pid,omitempty"`
}

// readWish returns the zero wish if nothing has asked for the network.
func readWish() (w wish, err error) {
	data, err := os.ReadFile(wantedFile)
	if errors.Is(err, fs.ErrNotExist) {
		return w, nil
	} else if err != nil {
		return w, err
	}
	return w, json.Unmarshal(data, &w)
}

// updateWish changes the wish, one process at a time, and returns it as it was and as it is.
func updateWish(change func(*wish) error) (before, after wish, err error) {
	unlock, err := lock()
	if err != nil {
		return before, after, err
	}
	defer unlock()
	if before, err = readWish(); err != nil {
		return before, after, err
	}
	if after = before; after.Since == 0 {
		after.Since = clock.Now()
	}
	if err := change(&after); err != nil {
		return before, after, err
	}
	data, err := json.Marshal(after)
	if err != nil {
		return before, after, err
	}
	return before, after, atomicfile.Write(wantedFile, data, 0o644)
}

func lock() (unlock func(), err error) {
	if err := os.MkdirAll(stateDir, 0o755); err != nil {
		return nil, err
	}
	dir, err := os.Open(stateDir)
	if err != nil {
		return nil, err
	}
	if err := unix.Flock(int(dir.Fd()), unix.LOCK_EX); err != nil {
		dir.Close()
		return nil, os.NewSyscallError("flock", err)
	}
	return func() { dir.Close() }, nil
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func touch(path string) error { return os.WriteFile(path, nil, 0o644) }
