package rtnl

import (
	"net/netip"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// connectedSource returns the IPv6 source that connect picks, or nothing if it fails. No lookup by netlink
// tells this where there is no route without a source. Connecting a UDP socket sends no packet.
func (c *Conn) connectedSource(f flow) netip.Addr {
	const discardPort = 9
	defer disconnect(c.sources)
	if unix.Connect(c.sources, &unix.SockaddrInet6{Addr: f.to.As16(), Port: discardPort, ZoneId: uint32(f.index)}) != nil {
		return netip.Addr{}
	}
	name, _ := syscall.Getsockname(c.sources)
	if name, ok := name.(*syscall.SockaddrInet6); ok {
		return netip.AddrFrom16(name.Addr)
	}
	return netip.Addr{}
}

// disconnect makes a UDP socket give up its port and its source. Package unix has no address of family AF_UNSPEC.
func disconnect(fd int) {
	unspecified := unix.RawSockaddr{Family: unix.AF_UNSPEC}
	_, _, _ = unix.Syscall(unix.SYS_CONNECT, uintptr(fd), uintptr(unsafe.Pointer(&unspecified)), unsafe.Sizeof(unspecified))
}
