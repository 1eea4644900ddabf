package lab

import (
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"time"

	"golang.org/x/sys/unix"
)

// Dial opens a TCP connection from the host. The caller closes it.
func (h *Host) Dial(target netip.AddrPort) (conn *net.TCPConn, err error) {
	err = h.Do(func() error {
		dialer := net.Dialer{Timeout: 5 * time.Second}
		dialer.SetMultipathTCP(false)
		c, err := dialer.Dial("tcp", target.String())
		conn, _ = c.(*net.TCPConn)
		return err
	})
	return conn, err
}

// Connect makes one TCP connection, and fails unless the first SYN got through.
// The kernel's own retransmission would otherwise hide a signal that came a
// second too early. Any goroutine may call it.
func (h *Host) Connect(target netip.AddrPort) error {
	conn, err := h.Dial(target)
	if err != nil {
		return err
	}
	defer conn.Close()
	raw, err := conn.SyscallConn()
	if err != nil {
		return err
	}
	var info *unix.TCPInfo
	controlErr := raw.Control(func(fd uintptr) {
		info, err = unix.GetsockoptTCPInfo(int(fd), unix.IPPROTO_TCP, unix.TCP_INFO)
	})
	if err := errors.Join(controlErr, err); err != nil {
		return err
	}
	if info.Total_retrans > 0 {
		return fmt.Errorf("connecting to %v took %d retransmissions", target, info.Total_retrans)
	}
	return nil
}

// Echo sends a few bytes to an echo server and waits for them to come back.
func Echo(conn net.Conn) error {
	const greeting = "hello"
	if err := conn.SetDeadline(time.Now().Add(Patience)); err != nil {
		return err
	}
	if _, err := io.WriteString(conn, greeting); err != nil {
		return err
	}
	_, err := io.ReadFull(conn, make([]byte, len(greeting)))
	return err
}

// Lookup resolves a name with the host's C library and resolv.conf, in one
// attempt. Any goroutine may call it.
func (h *Host) Lookup(name string) error {
	p, err := h.start([]string{"RES_OPTIONS=attempts:1 timeout:10"}, "getent", "hosts", name)
	if err != nil {
		return err
	}
	<-p.done
	if !p.cmd.ProcessState.Success() {
		return fmt.Errorf("looking up %s: getent: %v", name, p.cmd.ProcessState)
	}
	return nil
}
