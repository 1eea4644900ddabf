// Package socket opens sockets as files, which have deadlines and can be closed under a reader.
//
// Package net would do, but any one of its Dial functions links its resolver, which netup never
// uses. With its connection types, that is 300 kB in every initramfs.
package socket

import (
	"cmp"
	"context"
	"errors"
	"math"
	"net"
	"net/netip"
	"os"
	"strconv"
	"syscall"
	"time"
)

// Type says whether a socket carries a stream or datagrams.
type Type int

// Over IP, these are TCP and UDP.
const (
	Stream   Type = syscall.SOCK_STREAM
	Datagram Type = syscall.SOCK_DGRAM
)

const fileFlags = syscall.SOCK_NONBLOCK | syscall.SOCK_CLOEXEC

// DialUnix connects to a path, or to an abstract name after "@". It never waits: a full queue gives EAGAIN.
func DialUnix(t Type, path string) (*os.File, error) {
	return open(syscall.AF_UNIX, t, "connect to", path, func(fd int) error {
		return syscall.Connect(fd, &syscall.SockaddrUnix{Name: path})
	})
}

// Dial connects over IP. For datagrams it sends nothing, and fails if the kernel has no route.
func Dial(ctx context.Context, t Type, to netip.AddrPort) (*os.File, error) {
	return Via{}.Dial(ctx, t, to)
}

// Via steers a connection away from the machine's ordinary routes. A zero field steers nothing.
type Via struct {
	// VRF names a VRF, and Mark is a firewall mark.
	VRF  string
	Mark uint32
}

// Dial is like the function of that name.
func (v Via) Dial(ctx context.Context, t Type, to netip.AddrPort) (*os.File, error) {
	family, address := sockaddr(to)
	underWay := false
	conn, err := open(family, t, "connect to", to.String(), func(fd int) error {
		if v.Mark != 0 {
			if err := syscall.SetsockoptInt(fd, syscall.SOL_SOCKET, syscall.SO_MARK, int(v.Mark)); err != nil {
				return err
			}
		}
		if v.VRF != "" {
			if err := syscall.BindToDevice(fd, v.VRF); err != nil {
				return err
			}
		}
		err := syscall.Connect(fd, address)
		if underWay = errors.Is(err, syscall.EINPROGRESS); underWay {
			return nil
		}
		return err
	})
	if !underWay {
		return conn, err
	}
	stop := context.AfterFunc(ctx, func() { _ = conn.SetWriteDeadline(time.Now()) })
	if err = awaitHandshake(conn); !stop() {
		err = ctx.Err()
	}
	if err != nil {
		_ = conn.Close()
		return nil, &os.PathError{Op: "connect to", Path: to.String(), Err: err}
	}
	return conn, nil
}

func awaitHandshake(conn *os.File) error {
	raw, err := conn.SyscallConn()
	if err != nil {
		return err
	}
	interrupted := raw.Write(func(fd uintptr) bool {
		if errno, _ := syscall.GetsockoptInt(int(fd), syscall.SOL_SOCKET, syscall.SO_ERROR); errno != 0 {
			err = syscall.Errno(errno)
			return true
		}
		far, unconnected := syscall.Getpeername(int(fd))
		// Where nothing listens on a local port, the kernel may pick that port as the source, and the socket meets itself.
		if near, _ := syscall.Getsockname(int(fd)); unconnected == nil && addrPort(near) == addrPort(far) {
			err = syscall.ECONNREFUSED
		}
		return unconnected == nil
	})
	return cmp.Or(interrupted, err)
}

// Routable reports whether the kernel has a route that forwards to an address. It sends nothing.
func Routable(addr netip.Addr) bool {
	const discardPort = 9
	conn, err := Dial(context.Background(), Datagram, netip.AddrPortFrom(addr, discardPort))
	if err == nil {
		_ = conn.Close()
	}
	return err == nil
}

// ListenUnix listens for streams at a path, which stays after Close, or at an abstract name after "@".
func ListenUnix(path string) (*os.File, error) {
	return listen(syscall.AF_UNIX, path, &syscall.SockaddrUnix{Name: path})
}

// Listen listens for TCP.
func Listen(at netip.AddrPort) (*os.File, error) {
	family, address := sockaddr(at)
	return listen(family, at.String(), address)
}

func listen(family int, name string, address syscall.Sockaddr) (*os.File, error) {
	return open(family, Stream, "listen on", name, func(fd int) error {
		if err := syscall.Bind(fd, address); err != nil {
			return err
		}
		return syscall.Listen(fd, math.MaxUint16) // the kernel cuts this down to somaxconn
	})
}

// Accept waits for a connection. Once the listener is closed, it returns os.ErrClosed.
func Accept(listener *os.File) (*os.File, error) {
	raw, err := listener.SyscallConn()
	if err != nil {
		return nil, err
	}
	var accepted int
	closed := raw.Read(func(fd uintptr) bool {
		accepted, _, err = syscall.Accept4(int(fd), fileFlags)
		return !errors.Is(err, syscall.EAGAIN)
	})
	switch {
	case closed != nil:
		return nil, os.ErrClosed
	case err != nil:
		return nil, err
	}
	return os.NewFile(uintptr(accepted), listener.Name()), nil
}

// CloseRead ends a read that is under way, and leaves the connection open for writing.
func CloseRead(conn *os.File) error {
	raw, err := conn.SyscallConn()
	if err != nil {
		return err
	}
	closed := raw.Control(func(fd uintptr) { err = syscall.Shutdown(int(fd), syscall.SHUT_RD) })
	return cmp.Or(closed, err)
}

func open(family int, t Type, action, name string, prepare func(fd int) error) (*os.File, error) {
	fd, err := syscall.Socket(family, int(t)|fileFlags, 0)
	if err == nil {
		if err = prepare(fd); err == nil {
			return os.NewFile(uintptr(fd), name), nil
		}
		_ = syscall.Close(fd)
	}
	return nil, &os.PathError{Op: action, Path: name, Err: err}
}

func sockaddr(a netip.AddrPort) (family int, address syscall.Sockaddr) {
	if addr := a.Addr().Unmap(); addr.Is4() {
		return syscall.AF_INET, &syscall.SockaddrInet4{Addr: addr.As4(), Port: int(a.Port())}
	}
	return syscall.AF_INET6, &syscall.SockaddrInet6{Addr: a.Addr().As16(), Port: int(a.Port()), ZoneId: zoneIndex(a.Addr().Zone())}
}

// zoneIndex takes a link's name or index. It is zero for no such link, which the kernel refuses where it needs one.
func zoneIndex(zone string) uint32 {
	if zone == "" {
		return 0
	}
	if link, err := net.InterfaceByName(zone); err == nil {
		return uint32(link.Index)
	}
	index, _ := strconv.ParseUint(zone, 10, 32)
	return uint32(index)
}

func addrPort(address syscall.Sockaddr) netip.AddrPort {
	switch a := address.(type) {
	case *syscall.SockaddrInet4:
		return netip.AddrPortFrom(netip.AddrFrom4(a.Addr), uint16(a.Port))
	case *syscall.SockaddrInet6:
		return netip.AddrPortFrom(netip.AddrFrom16(a.Addr), uint16(a.Port))
	}
	return netip.AddrPort{}
}
