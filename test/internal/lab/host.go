package lab

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"testing"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"
)

// The main thread must never enter a host: /proc/self would follow it there.
func init() { runtime.LockOSThread() }

// A Host is a computer of its own, as far as the network and files go.
type Host struct {
	// Netlink reads and changes the host's links, addresses and routes.
	Netlink *netlink.Handle
	// Env is the environment of the programs started from now on.
	Env []string

	t          testing.TB
	name       string
	dir        string     // on the real machine; holds the programs' output
	namespaces []*os.File // the network's comes first
	// jobs run on the thread that made the namespaces. It is the parent of
	// every program, so they die with it even if the test binary is killed.
	jobs      chan func()
	processes []*Process
}

// NewHost makes a host whose only link is lo, which is down. The name labels
// its logs.
func NewHost(t testing.TB, name string) *Host {
	t.Helper()
	Require(t)
	h := &Host{
		Env: []string{"PATH=/usr/sbin:/usr/bin", "LANG=C.UTF-8", "HOME=/root"},
		t:   t, name: name, dir: t.TempDir(), jobs: make(chan func()),
	}
	made := make(chan error)
	go func() {
		runtime.LockOSThread()
		err := h.makeNamespaces()
		made <- err
		if err != nil {
			return
		}
		for job := range h.jobs {
			job()
		}
	}()
	if err := <-made; err != nil {
		t.Fatalf("making host %s: %v", name, err)
	}
	t.Cleanup(h.close)
	return h
}

func (h *Host) makeNamespaces() (err error) {
	if err := unix.Unshare(unix.CLONE_NEWNET | unix.CLONE_NEWNS | unix.CLONE_NEWUTS); err != nil {
		return os.NewSyscallError("unshare", err)
	}
	if err := enterTree(h.dir); err != nil {
		return err
	}
	for _, kind := range []string{"net", "uts", "mnt"} {
		ns, err := os.Open("/proc/thread-self/ns/" + kind)
		if err != nil {
			return err
		}
		h.namespaces = append(h.namespaces, ns)
	}
	h.Netlink, err = netlink.NewHandle(unix.NETLINK_ROUTE)
	return err
}

// Do calls f inside the host: the files and sockets that f opens are the
// host's. Goroutines that f starts are outside again. Any goroutine may call Do.
func (h *Host) Do(f func() error) error {
	result := make(chan error)
	go func() {
		// Never unlocked, so the thread ends with the goroutine.
		runtime.LockOSThread()
		err := unix.Unshare(unix.CLONE_FS)
		for _, ns := range h.namespaces {
			err = errors.Join(err, unix.Setns(int(ns.Fd()), 0))
		}
		if err != nil {
			result <- fmt.Errorf("entering host %s: %w", h.name, err)
			return
		}
		result <- f()
	}()
	return <-result
}

// Netns returns the host's network namespace, for moving a link into it.
func (h *Host) Netns() netlink.NsFd { return netlink.NsFd(h.namespaces[0].Fd()) }

func (h *Host) close() {
	if h.t.Failed() {
		h.report()
	}
	for _, p := range h.processes {
		p.Kill()
	}
	h.killOrphans()
	close(h.jobs)
	h.Netlink.Close()
	for _, ns := range h.namespaces {
		ns.Close()
	}
}

func (h *Host) report() {
	for _, p := range h.processes {
		if !p.quiet {
			h.t.Logf("%s: output of %s:\n%s", h.name, p, lastLines(p.Output(), 80))
		}
	}
	state := h.Try("sh", "-c", "ip -br link; ip -br address; ip route; ip -6 route; ip neighbour; cat /etc/resolv.conf")
	h.t.Logf("%s: network at the end:\n%s", h.name, lastLines(state.Stdout, 80))
}

// killOrphans ends what the host's programs left in the background. Only they
// and their descendants can be in the host's network namespace.
func (h *Host) killOrphans() {
	own, err := h.namespaces[0].Stat()
	must(h.t, err)
	paths, err := filepath.Glob("/proc/[0-9]*")
	must(h.t, err)
	for _, path := range paths {
		if ns, err := os.Stat(path + "/ns/net"); err == nil && os.SameFile(ns, own) {
			if pid, err := strconv.Atoi(filepath.Base(path)); err == nil {
				_ = unix.Kill(pid, unix.SIGKILL) // It may have ended since.
			}
		}
	}
}
