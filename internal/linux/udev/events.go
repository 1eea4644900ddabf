package udev

import (
	"bytes"
	"errors"
	"strconv"

	"golang.org/x/sys/unix"

	"github.com/netup/netup/internal/linux/sockfilter"
)

const (
	// processedGroup has the events that udevd has finished with.
	processedGroup = 2
	// Their header holds the MurmurHash2 of the device's subsystem. netHash is that of "net".
	atSubsystemHash = 24
	netHash         = 0xa74d3cc8
	maxEvent        = 16 << 10
)

func subscribe() (int, error) {
	fd, err := unix.Socket(unix.AF_NETLINK, unix.SOCK_RAW|unix.SOCK_CLOEXEC|unix.SOCK_NONBLOCK, unix.NETLINK_KOBJECT_UEVENT)
	if err != nil {
		return 0, err
	}
	var onlyLinks sockfilter.Program
	onlyLinks.Rule(maxEvent, sockfilter.Equal(unix.BPF_W, atSubsystemHash, netHash))
	onlyLinks.Rule(0)
	err = errors.Join(onlyLinks.Attach(fd), unix.Bind(fd, &unix.SockaddrNetlink{Family: unix.AF_NETLINK, Groups: processedGroup}))
	if err != nil {
		unix.Close(fd)
	}
	return fd, err
}

// read passes events on until Close. Only a process that may change the network can send one.
func (m *Monitor) read() {
	raw, _ := m.events.SyscallConn() // It fails only for a nil file.
	buf := make([]byte, maxEvent)
	_ = raw.Read(func(uintptr) bool { // It ends only with Close.
		// After an overflow the kernel drops events silently until the socket is empty.
		for lost := false; ; {
			n, err := unix.Read(m.fd, buf)
			switch {
			case errors.Is(err, unix.ENOBUFS):
				lost = true
			case err == nil && !lost:
				m.handle(buf[:n])
			case err != nil && lost:
				m.report(0)
				lost = false
			case err != nil:
				return false
			}
		}
	})
}

// handle notes whether udevd has given the event up, as it does when a worker crashes or a rule hangs.
func (m *Monitor) handle(event []byte) {
	index, _ := strconv.Atoi(property(event, "IFINDEX"))
	m.mu.Lock()
	if delete(m.abandoned, index); property(event, "UDEV_WORKER_FAILED") == "1" && property(event, "ACTION") != "remove" {
		m.abandoned[index] = true
	}
	m.mu.Unlock()
	m.report(max(index, 0))
}

func property(event []byte, key string) string {
	_, rest, _ := bytes.Cut(event, []byte("\x00"+key+"="))
	return unix.ByteSliceToString(rest)
}
