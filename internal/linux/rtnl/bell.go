package rtnl

import (
	"errors"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// bell says that a socket can be read, and then nothing more of it until it is armed again. If Go's poller had
// the sockets themselves, each of the many events of netup's own changes would wake another thread for nothing.
type bell struct {
	file *os.File
	raw  syscall.RawConn
}

// newBell arms the sockets. The bell can be closed, even with an error.
func newBell(sockets ...int) (bell, error) {
	fd, err := unix.EpollCreate1(unix.EPOLL_CLOEXEC)
	if err != nil {
		return bell{}, os.NewSyscallError("epoll", err)
	}
	err = unix.SetNonblock(fd, true)
	b := bell{file: os.NewFile(uintptr(fd), "epoll")}
	b.raw, _ = b.file.SyscallConn() // It fails only for a nil file.
	for _, socket := range sockets {
		err = errors.Join(err, b.control(unix.EPOLL_CTL_ADD, socket))
	}
	return b, os.NewSyscallError("epoll", err)
}

// listen calls ring for each armed socket that can be read, until the bell is closed.
func (b bell) listen(ring func(socket int)) {
	var ready [1]unix.EpollEvent
	_ = b.raw.Read(func(fd uintptr) (done bool) {
		for {
			if n, _ := unix.EpollWait(int(fd), ready[:], 0); n < 1 {
				return false
			}
			ring(int(ready[0].Fd))
		}
	})
}

// arm rings at once if the socket can be read. Any goroutine may call it.
func (b bell) arm(socket int) {
	_ = b.control(unix.EPOLL_CTL_MOD, socket) // It fails only once the bell is closed.
}

func (b bell) control(op, socket int) (err error) {
	closed := b.raw.Control(func(fd uintptr) {
		err = unix.EpollCtl(int(fd), op, socket, &unix.EpollEvent{Events: unix.EPOLLIN | unix.EPOLLONESHOT, Fd: int32(socket)})
	})
	return errors.Join(closed, err)
}

func (b bell) close() { b.file.Close() }
