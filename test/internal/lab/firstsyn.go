package lab

import (
	"errors"
	"net/netip"
	"time"

	"golang.org/x/sys/unix"
)

// synPatience ends just before the kernel would send the SYN again.
const synPatience = 900 * time.Millisecond

// FirstSYN is Connect for a test that expects many failures: it gives up within
// a second, and leaves no socket behind that could send anything later. The
// kernel decides the outcome, so a test that is short of CPU sees no false
// timeout. Any goroutine may call it.
func (h *Host) FirstSYN(target netip.AddrPort) error {
	var domain int
	var peer unix.Sockaddr
	if addr, port := target.Addr(), int(target.Port()); addr.Is4() {
		domain, peer = unix.AF_INET, &unix.SockaddrInet4{Addr: addr.As4(), Port: port}
	} else {
		domain, peer = unix.AF_INET6, &unix.SockaddrInet6{Addr: addr.As16(), Port: port}
	}
	return h.Do(func() error {
		fd, err := unix.Socket(domain, unix.SOCK_STREAM|unix.SOCK_NONBLOCK|unix.SOCK_CLOEXEC, 0)
		if err != nil {
			return err
		}
		defer unix.Close(fd)
		if err := unix.SetsockoptLinger(fd, unix.SOL_SOCKET, unix.SO_LINGER, &unix.Linger{Onoff: 1}); err != nil {
			return err
		}
		if err := unix.Connect(fd, peer); !errors.Is(err, unix.EINPROGRESS) {
			return err
		}
		return awaitHandshake(fd)
	})
}

func awaitHandshake(fd int) error {
	deadline := time.Now().Add(synPatience)
	var err error = unix.EINTR
	for errors.Is(err, unix.EINTR) {
		left := max(0, time.Until(deadline).Milliseconds())
		_, err = unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLOUT}}, int(left))
	}
	info, infoErr := unix.GetsockoptTCPInfo(fd, unix.IPPROTO_TCP, unix.TCP_INFO)
	code, codeErr := unix.GetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_ERROR)
	switch err := errors.Join(err, infoErr, codeErr); {
	case err != nil:
		return err
	case code != 0:
		return unix.Errno(code)
	case info.State != unix.BPF_TCP_ESTABLISHED || info.Total_retrans > 0:
		return errors.New("no answer to the first SYN")
	}
	return nil
}
