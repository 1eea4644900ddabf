// Package udev tells when udev has finished with a NIC. It reads udev's database and events
// itself, because libudev would need cgo and so rule out a static binary.
package udev

import (
	"bytes"
	"os"
	"path/filepath"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/netup/netup/internal/core/world"
)

const (
	runDir      = "/run/udev/"
	controlPath = runDir + "control"
	// recheck is how soon the end of udevd is noticed while a NIC waits. It has no event.
	recheck = 250 * time.Millisecond
	// idleChecks is how many rechecks in a row must find udevd idle before a NIC counts as given up.
	// A udevd that is short of CPU may take a moment to queue a new NIC's event.
	idleChecks    = 12
	loopbackIndex = 1
)

// Monitor follows the udevd of this network namespace, if there is one.
type Monitor struct {
	fd      int
	events  *os.File
	changed chan int
	closed  chan struct{}
	tasks   sync.WaitGroup

	mu sync.Mutex
	// waiting are the links that were found not ready, and have had no event since.
	// Each has the number of rechecks in a row that have found udevd idle.
	waiting  map[int]int
	watching bool
	// abandoned are the links whose last event udevd has given up, so that their entry stays unfinished.
	abandoned map[int]bool
	// control is the last control socket seen, and alive whether it had an owner when checked.
	control unix.Stat_t
	alive   bool
	checked time.Time
}

// Open subscribes to udev's events. udevd need not be running.
func Open() (*Monitor, error) {
	fd, err := subscribe()
	if err != nil {
		return nil, os.NewSyscallError("udev socket", err)
	}
	m := &Monitor{
		fd: fd, events: os.NewFile(uintptr(fd), "udev socket"),
		changed: make(chan int), closed: make(chan struct{}), waiting: map[int]int{}, abandoned: map[int]bool{},
	}
	m.tasks.Go(m.read)
	return m, nil
}

// Changed yields the index of a link that is worth another call of Device, or 0 for all links.
func (m *Monitor) Changed() <-chan int { return m.changed }

// Close ends the subscription.
func (m *Monitor) Close() {
	close(m.closed)
	m.events.Close()
	m.tasks.Wait()
}

// Device says what udev and sysfs know of a link.
func (m *Monitor) Device(index int, name string) world.Device {
	device := m.fromSysfs(index, name)
	m.mu.Lock()
	defer m.mu.Unlock()
	if device.Ready = !m.running() || m.abandoned[index] || finished(index); device.Ready {
		delete(m.waiting, index)
		return device
	}
	if _, known := m.waiting[index]; !known {
		m.waiting[index] = 0
	}
	if !m.watching {
		m.watching = true
		m.tasks.Go(m.watch)
	}
	return device
}

func finished(index int) bool {
	entry, err := os.ReadFile(Entry(index))
	return err == nil && !bytes.Contains(entry, []byte("E:ID_RENAMING=1")) && !bytes.Contains(entry, []byte("E:ID_PROCESSING=1"))
}

// running reports whether udevd, or systemd on its behalf, holds the control socket in this
// network namespace. The file alone may be stale, or the host's. Connecting would start udevd.
func (m *Monitor) running() bool {
	var control unix.Stat_t
	if unix.Stat(controlPath, &control) != nil {
		return false
	}
	// A socket file never gets a second owner, so only "alive" can go out of date.
	same := control.Ino == m.control.Ino && control.Ctim == m.control.Ctim
	if !same || m.alive && time.Since(m.checked) >= recheck {
		sockets, _ := os.ReadFile("/proc/thread-self/net/unix") // Without /proc no udevd runs.
		m.control, m.checked = control, time.Now()
		m.alive = bytes.Contains(sockets, []byte(" "+boundPath()+"\n"))
	}
	return m.alive
}

// boundPath returns the name under which the kernel lists the control socket. Since systemd 262
// that is the Varlink socket's, to which the old name is a symlink.
func boundPath() string {
	target, err := os.Readlink(controlPath)
	switch {
	case err != nil:
		return controlPath
	case filepath.IsAbs(target):
		return target
	}
	return filepath.Join(runDir, target)
}

// idle reports whether udevd has been through the devices that were there before it, of which the
// loopback link is one, and has no event left.
func idle() bool {
	return finished(loopbackIndex) && unix.Access(runDir+"queue", unix.F_OK) != nil
}

// watch runs while links wait. It releases them if udevd ends, or stays idle: it has then given them up
// in an event that came before the subscription, and the database keeps no trace of that.
func (m *Monitor) watch() {
	for watching := true; watching; {
		select {
		case <-time.After(recheck):
		case <-m.closed:
			return
		}
		m.mu.Lock()
		ended, isIdle := !m.running(), idle()
		var givenUp []int
		for index := range m.waiting {
			if !isIdle {
				m.waiting[index] = 0
			} else if m.waiting[index]++; m.waiting[index] >= idleChecks {
				m.abandoned[index], givenUp = true, append(givenUp, index)
			}
		}
		watching = !ended && len(m.waiting) > 0
		m.watching = watching
		m.mu.Unlock()
		if ended {
			m.report(0)
		}
		for _, index := range givenUp {
			m.report(index)
		}
	}
}

func (m *Monitor) report(index int) {
	m.mu.Lock()
	if delete(m.waiting, index); index == 0 {
		clear(m.waiting)
	}
	m.mu.Unlock()
	select {
	case m.changed <- index:
	case <-m.closed:
	}
}
