package packet

import (
	"net/netip"
	"os"

	"golang.org/x/sys/unix"

	"github.com/netup/netup/internal/core/wire"
)

// ipSocket opens a socket of ip's family that is tied to a link.
func ipSocket(index int, ip netip.AddrPort, typ, protocol int) (fd int, address unix.Sockaddr, err error) {
	family := unix.AF_INET6
	address = &unix.SockaddrInet6{Addr: ip.Addr().As16(), Port: int(ip.Port()), ZoneId: uint32(index)}
	if ip.Addr().Is4() {
		family, address = unix.AF_INET, &unix.SockaddrInet4{Addr: ip.Addr().As4(), Port: int(ip.Port())}
	}
	if fd, err = unix.Socket(family, typ|unix.SOCK_CLOEXEC|unix.SOCK_NONBLOCK, protocol); err != nil {
		return 0, nil, os.NewSyscallError("socket", err)
	}
	if err = unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_BINDTOIFINDEX, index); err != nil {
		unix.Close(fd)
		return 0, nil, os.NewSyscallError("bind to the link", err)
	}
	return fd, address, nil
}

// sendRouted leaves the next hop to the kernel. A raw socket works whoever holds the DHCP port.
func sendRouted(index int, d datagram) error {
	fd, to, err := ipSocket(index, netip.AddrPortFrom(d.dst, 0), unix.SOCK_RAW, unix.IPPROTO_RAW)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	return os.NewSyscallError("send", unix.Sendto(fd, d.marshal(), 0, to))
}

// heldPort is a UDP socket that nobody reads.
type heldPort struct {
	fd      int
	address netip.AddrPort
}

// holdPort keeps the kernel from answering a server's reply with "port unreachable". The socket
// is shared, and has one address on one link, so other DHCP clients are not disturbed. If one of
// them has the port to itself, that serves as well.
func (l *link) holdPort(src netip.AddrPort) {
	kind := wire.ListenDHCP6
	if src.Addr().Is4() {
		kind = wire.ListenDHCP4
	}
	if !src.IsValid() || src.Addr().IsUnspecified() || l.ports[kind].address == src || !l.wants(kind) {
		return
	}
	l.releasePorts(kind)
	fd, address, err := ipSocket(l.index, src, unix.SOCK_DGRAM, 0)
	if err != nil {
		return
	}
	if unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_REUSEADDR, 1) != nil || unix.Bind(fd, address) != nil {
		unix.Close(fd)
		return
	}
	if l.ports == nil {
		l.ports = map[wire.Listen]heldPort{}
	}
	l.ports[kind] = heldPort{fd, src}
}

func (l *link) releasePorts(kinds wire.Listen) {
	for kind, port := range l.ports {
		if kind&kinds != 0 {
			unix.Close(port.fd)
			delete(l.ports, kind)
		}
	}
}
