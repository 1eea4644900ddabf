package rehearse

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"slices"
	"time"

	"github.com/insomniacslk/dhcp/dhcpv4"
	"github.com/insomniacslk/dhcp/dhcpv6"
	"golang.org/x/sys/unix"

	"github.com/netup/netup/internal/core/model"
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
type responder func(request []byte, from unix.Sockaddr) (reply []byte, to unix.Sockaddr)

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
				size, from, err := unix.Recvfrom(fd, buf, 0)
				if err != nil {
					return false
				}
				if reply, to := respond(buf[:size], from); reply != nil {
					_ = unix.Sendto(fd, reply, 0, to) // the client asks again
				}
			}
		})
	}()
}

func (n *network) serveDHCP4(index int, p netip.Prefix) {
	n.addAddress(index, netip.PrefixFrom(host(p, 1), p.Bits()))
	n.listen(index, unix.AF_INET, unix.SOCK_DGRAM, 0, func(fd int) error {
		return errors.Join(unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_BROADCAST, 1), unix.Bind(fd, &unix.SockaddrInet4{Port: dhcpv4.ServerPort}))
	}, func(request []byte, _ unix.Sockaddr) ([]byte, unix.Sockaddr) {
		return answerDHCP4(request, p), &unix.SockaddrInet4{Addr: [4]byte{255, 255, 255, 255}, Port: dhcpv4.ClientPort}
	})
}

// answerDHCP4 has one address to give, since the machine is alone on the link.
func answerDHCP4(request []byte, p netip.Prefix) []byte {
	m, err := dhcpv4.FromBytes(request)
	if err != nil {
		return nil
	}
	answer, asked := map[dhcpv4.MessageType]dhcpv4.MessageType{
		dhcpv4.MessageTypeDiscover: dhcpv4.MessageTypeOffer, dhcpv4.MessageTypeRequest: dhcpv4.MessageTypeAck,
	}[m.MessageType()]
	if !asked {
		return nil
	}
	gateway := net.IP(host(p, 1).AsSlice())
	m.OpCode, m.YourIPAddr = dhcpv4.OpcodeBootReply, host(p, leasedHost).AsSlice()
	m.Options = dhcpv4.Options{}
	for option, value := range map[dhcpv4.OptionCode][]byte{
		dhcpv4.OptionDHCPMessageType: {byte(answer)}, dhcpv4.OptionServerIdentifier: gateway,
		dhcpv4.OptionSubnetMask: net.CIDRMask(p.Bits(), 32), dhcpv4.OptionRouter: gateway,
		dhcpv4.OptionDomainNameServer: gateway, dhcpv4.OptionIPAddressLeaseTime: seconds(),
	} {
		m.Options[option.Code()] = value
	}
	return m.ToBytes()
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
	}, func(request []byte, from unix.Sockaddr) ([]byte, unix.Sockaddr) {
		sender, ok := from.(*unix.SockaddrInet6)
		if !ok || len(request) == 0 || request[0] != routerSolicit {
			return nil, nil
		}
		to := cmp.Or(sender.Addr, netip.IPv6LinkLocalAllNodes().As16())
		return advertisement(p, method, mac), &unix.SockaddrInet6{Addr: to, ZoneId: uint32(index)}
	})
	n.listen(index, unix.AF_INET6, unix.SOCK_DGRAM, 0, func(fd int) error {
		return errors.Join(join(fd, "ff02::1:2"), unix.Bind(fd, &unix.SockaddrInet6{Port: dhcpv6.DefaultServerPort}))
	}, func(request []byte, from unix.Sockaddr) ([]byte, unix.Sockaddr) { return answerDHCP6(request, p), from })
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

func answerDHCP6(request []byte, p netip.Prefix) []byte {
	const header = 4
	// The library's own parser would link the code for every option, which is over 100 kB.
	asBytes := func(code dhcpv6.OptionCode, data []byte) (dhcpv6.Option, error) {
		return &dhcpv6.OptionGeneric{OptionCode: code, OptionData: data}, nil
	}
	var m dhcpv6.Message
	if len(request) < header || m.Options.FromBytesWithParser(request[header:], asBytes) != nil {
		return nil
	}
	m.MessageType, m.TransactionID = dhcpv6.MessageType(request[0]), dhcpv6.TransactionID(request[1:header])
	reply := &dhcpv6.Message{MessageType: dhcpv6.MessageTypeReply, TransactionID: m.TransactionID}
	if m.MessageType == dhcpv6.MessageTypeSolicit {
		const takeAtOnce = 255
		reply.MessageType = dhcpv6.MessageTypeAdvertise
		reply.AddOption(&dhcpv6.OptionGeneric{OptionCode: dhcpv6.OptionPreference, OptionData: []byte{takeAtOnce}})
	}
	if id := m.GetOneOption(dhcpv6.OptionClientID); id != nil {
		reply.AddOption(id)
	}
	reply.AddOption(dhcpv6.OptServerID(&dhcpv6.DUIDUUID{UUID: p.Addr().As16()}))
	reply.AddOption(dhcpv6.OptDNS(host(p, 1).AsSlice()))
	if asked := m.GetOneOption(dhcpv6.OptionIANA); asked != nil {
		given := &dhcpv6.OptIANA{T1: lifetime / 2, T2: lifetime * 4 / 5}
		copy(given.IaId[:], asked.ToBytes())
		given.Options.Add(&dhcpv6.OptIAAddress{IPv6Addr: host(p, leasedHost).AsSlice(), PreferredLifetime: lifetime, ValidLifetime: lifetime})
		reply.AddOption(given)
	}
	return reply.ToBytes()
}
