package chaos

import (
	"encoding/binary"
	"net"
	"net/netip"
	"os"
	"slices"
	"testing"
	"time"

	"golang.org/x/net/bpf"
	"golang.org/x/sys/unix"

	"github.com/netup/netup/internal/core/wire"
	"github.com/netup/netup/test/internal/lab"
)

// Offsets in an Ethernet frame. Neither netup nor the kernel sends IP options here.
const (
	etherType     = 12
	ipStart       = 14
	protocol4     = ipStart + 9
	udpPort4      = ipStart + 20 + 2
	udpPayload4   = ipStart + 20 + 8
	nextHeader6   = ipStart + 6
	source6       = ipStart + 8
	icmpType6     = ipStart + 40
	solicitation  = 133
	advertisement = 134
)

var (
	be          = binary.BigEndian
	broadcast   = net.HardwareAddr{0xff, 0xff, 0xff, 0xff, 0xff, 0xff}
	allNodesMAC = net.HardwareAddr{0x33, 0x33, 0, 0, 0, 1}
)

// requests passes DHCP requests and router solicitations, so that no other frame costs the test CPU.
var requests = []bpf.Instruction{
	bpf.LoadAbsolute{Off: etherType, Size: 2},
	bpf.JumpIf{Val: unix.ETH_P_IP, SkipFalse: 4},
	bpf.LoadAbsolute{Off: protocol4, Size: 1},
	bpf.JumpIf{Val: unix.IPPROTO_UDP, SkipFalse: 8},
	bpf.LoadAbsolute{Off: udpPort4, Size: 2},
	bpf.JumpIf{Val: 67, SkipTrue: 5, SkipFalse: 6},
	bpf.JumpIf{Val: unix.ETH_P_IPV6, SkipFalse: 5},
	bpf.LoadAbsolute{Off: nextHeader6, Size: 1},
	bpf.JumpIf{Val: unix.IPPROTO_ICMPV6, SkipFalse: 3},
	bpf.LoadAbsolute{Off: icmpType6, Size: 1},
	bpf.JumpIf{Val: solicitation, SkipFalse: 1},
	bpf.RetConstant{Val: 1 << 16},
	bpf.RetConstant{},
}

// listenOnSwitch returns a file that reads the requests that cross a switch, and writes frames to it.
func listenOnSwitch(t *testing.T, n *lab.Network) *os.File {
	t.Helper()
	bridge := n.Link(lab.Bridge)
	must(t, n.Netlink.SetPromiscOn(bridge)) // Renewals are addressed to a router.
	program, err := bpf.Assemble(requests)
	must(t, err)
	var filter []unix.SockFilter
	for _, i := range program {
		filter = append(filter, unix.SockFilter{Code: i.Op, Jt: i.Jt, Jf: i.Jf, K: i.K})
	}
	var fd int
	must(t, n.Do(func() (err error) {
		fd, err = unix.Socket(unix.AF_PACKET, unix.SOCK_RAW|unix.SOCK_NONBLOCK|unix.SOCK_CLOEXEC, 0)
		return err
	}))
	must(t, unix.SetsockoptSockFprog(fd, unix.SOL_SOCKET, unix.SO_ATTACH_FILTER, &unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}))
	all := binary.NativeEndian.Uint16(be.AppendUint16(nil, unix.ETH_P_ALL))
	must(t, unix.Bind(fd, &unix.SockaddrLinklayer{Protocol: all, Ifindex: bridge.Attrs().Index}))
	return os.NewFile(uintptr(fd), "switch")
}

func checksum(data []byte) uint16 {
	var sum uint32
	for pair := range slices.Chunk(data, 2) {
		sum += uint32(be.Uint16(pair))
	}
	for sum > 0xffff {
		sum = sum>>16 + sum&0xffff
	}
	return ^uint16(sum)
}

func udpFrame(to net.HardwareAddr, p wire.UDP) []byte {
	ip := slices.Concat([]byte{0x45, 0, 0, 0, 0, 0, 0, 0, 64, unix.IPPROTO_UDP, 0, 0}, p.Src.Addr().AsSlice(), p.Dst.Addr().AsSlice())
	be.PutUint16(ip[2:], uint16(20+8+len(p.Payload)))
	be.PutUint16(ip[10:], checksum(ip))
	udp := make([]byte, 8)
	be.PutUint16(udp, p.Src.Port())
	be.PutUint16(udp[2:], p.Dst.Port())
	be.PutUint16(udp[4:], uint16(8+len(p.Payload)))
	return slices.Concat(to, p.SrcMAC[:], be.AppendUint16(nil, unix.ETH_P_IP), ip, udp, p.Payload)
}

// An advert is a router advertisement with one prefix for SLAAC and one name server.
type advert struct {
	fromMAC, toMAC net.HardwareAddr
	from, to       netip.Addr
	prefix         netip.Prefix
	lifetime       time.Duration
}

func (a advert) frame() []byte {
	const onLinkAndAutonomous = 0xc0
	hour := be.AppendUint32(nil, 3600)
	icmp := slices.Concat(
		[]byte{advertisement, 0, 0, 0, 64, 0}, be.AppendUint16(nil, uint16(a.lifetime.Seconds())), make([]byte, 8),
		[]byte{1, 1}, a.fromMAC,
		[]byte{3, 4, byte(a.prefix.Bits()), onLinkAndAutonomous}, hour, hour, make([]byte, 4), a.prefix.Addr().AsSlice(),
		[]byte{25, 3, 0, 0}, hour, lab.DNS6.AsSlice(),
	)
	ends, size := slices.Concat(a.from.AsSlice(), a.to.AsSlice()), be.AppendUint16(nil, uint16(len(icmp)))
	be.PutUint16(icmp[2:], checksum(slices.Concat(ends, size, []byte{0, unix.IPPROTO_ICMPV6}, icmp)))
	return slices.Concat(a.toMAC, a.fromMAC, be.AppendUint16(nil, unix.ETH_P_IPV6),
		[]byte{0x60, 0, 0, 0}, size, []byte{unix.IPPROTO_ICMPV6, 255}, ends, icmp)
}
