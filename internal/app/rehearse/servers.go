package rehearse

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/netup/netup/dhcp"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/slices"
)

// lifetime is that of every lease and advertisement. No rehearsal sees a renewal.
const lifetime = time.Hour

// The numbers of RFC 4861 and RFC 8106.
const (
	routerSolicit, routerAdvert = 133, 134
	optionSourceMAC             = 1
	optionPrefix, optionServers = 3, 25
	flagManaged, flagOther      = 0x80, 0x40
	flagOnLink, flagAutonomous  = 0x80, 0x40
	onLinkHops                  = 255
)

// responder returns the reply to a datagram, or nil, and where to send it.
type responder func(request []byte, from syscall.Sockaddr) (reply []byte, to syscall.Sockaddr)

// listen answers on one far link, until the process ends.
func (n *network) listen(index, family, typ, protocol int, prepare func(fd int) error, respond responder) {
	if n.err != nil {
		return
	}
	fd, err := unix.Socket(family, typ|unix.SOCK_CLOEXEC|unix.SOCK_NONBLOCK, protocol)
	if err == nil {
		err = errors.Join(unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_BINDTOIFINDEX, index), prepare(fd))
	}
	if err != nil {
		n.err = fmt.Errorf("the stand-in network cannot start a server: %w", err)
		return
	}
	raw, _ := os.NewFile(uintptr(fd), "server").SyscallConn() // it fails only for a nil file
	buf := make([]byte, 1500)
	go func() {
		_ = raw.Read(func(uintptr) bool {
			for {
				size, from, err := syscall.Recvfrom(fd, buf, 0)
				if err != nil {
					return false
				}
				if reply, to := respond(buf[:size], from); reply != nil {
					_ = syscall.Sendto(fd, reply, 0, to) // the client asks again
				}
			}
		})
	}()
}

func (n *network) serveDHCP4(index int, p netip.Prefix) {
	n.addAddress(index, netip.PrefixFrom(host(p, 1), p.Bits()))
	n.listen(index, unix.AF_INET, unix.SOCK_DGRAM, 0, func(fd int) error {
		return errors.Join(unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_BROADCAST, 1), syscall.Bind(fd, &syscall.SockaddrInet4{Port: dhcp.ServerPort4}))
	}, func(request []byte, _ syscall.Sockaddr) ([]byte, syscall.Sockaddr) {
		return standIn(p).Answer4(request), &syscall.SockaddrInet4{Addr: [4]byte{255, 255, 255, 255}, Port: dhcp.ClientPort4}
	})
}

func standIn(p netip.Prefix) *dhcp.StandIn {
	return &dhcp.StandIn{Address: netip.PrefixFrom(host(p, 1), p.Bits()), Leased: host(p, leasedHost), Lifetime: lifetime}
}

func seconds() []byte { return binary.BigEndian.AppendUint32(nil, uint32(lifetime/time.Second)) }

func (n *network) serveIPv6(index int, p netip.Prefix, method model.IPv6Method) {
	n.addAddress(index, netip.MustParsePrefix("fe80::1/64"))
	n.addAddress(index, netip.PrefixFrom(host(p, 1), p.Bits()))
	mac := n.macs[index]
	join := func(fd int, group string) error {
		request := &unix.IPv6Mreq{Multiaddr: netip.MustParseAddr(group).As16(), Interface: uint32(index)}
		return unix.SetsockoptIPv6Mreq(fd, unix.IPPROTO_IPV6, unix.IPV6_JOIN_GROUP, request)
	}
	n.listen(index, unix.AF_INET6, unix.SOCK_RAW, unix.IPPROTO_ICMPV6, func(fd int) error {
		return errors.Join(join(fd, "ff02::2"),
			unix.SetsockoptInt(fd, unix.IPPROTO_IPV6, unix.IPV6_UNICAST_HOPS, onLinkHops),
			unix.SetsockoptInt(fd, unix.IPPROTO_IPV6, unix.IPV6_MULTICAST_HOPS, onLinkHops))
	}, func(request []byte, from syscall.Sockaddr) ([]byte, syscall.Sockaddr) {
		sender, ok := from.(*syscall.SockaddrInet6)
		if !ok || len(request) == 0 || request[0] != routerSolicit {
			return nil, nil
		}
		to := cmp.Or(sender.Addr, netip.IPv6LinkLocalAllNodes().As16())
		return advertisement(p, method, mac), &syscall.SockaddrInet6{Addr: to, ZoneId: uint32(index)}
	})
	n.listen(index, unix.AF_INET6, unix.SOCK_DGRAM, 0, func(fd int) error {
		return errors.Join(join(fd, "ff02::1:2"), syscall.Bind(fd, &syscall.SockaddrInet6{Port: dhcp.ServerPort6}))
	}, func(request []byte, from syscall.Sockaddr) ([]byte, syscall.Sockaddr) {
		return standIn(p).Answer6(request), from
	})
}

// advertisement has the flags that the link's method expects. The kernel fills in the checksum.
func advertisement(p netip.Prefix, method model.IPv6Method, mac model.MAC) []byte {
	flags, prefixFlags := byte(0), byte(flagOnLink|flagAutonomous)
	servers := slices.Concat([]byte{optionServers, 3, 0, 0}, seconds(), host(p, 1).AsSlice())
	switch method {
	case model.IPv6DHCP:
		flags, prefixFlags, servers = flagManaged, flagOnLink, nil
	case model.IPv6Stateless:
		flags, servers = flagOther, nil
	default:
	}
	return slices.Concat([]byte{routerAdvert, 0, 0, 0, 64, flags}, seconds()[2:], make([]byte, 8),
		[]byte{optionSourceMAC, 1}, mac[:], // without it, the machine's address cannot be optimistic
		[]byte{optionPrefix, 4, byte(p.Bits()), prefixFlags}, seconds(), seconds(), make([]byte, 4), p.Addr().AsSlice(), servers)
}
