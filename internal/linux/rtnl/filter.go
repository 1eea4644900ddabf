package rtnl

import (
	"encoding/binary"
	"math"
	"net/netip"

	"golang.org/x/sys/unix"

	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/linux/sockfilter"
)

// Where the filter finds the fields of a broadcast, each of which is one message.
const (
	typeAt          = 4
	messageFlagsAt  = 6
	routeBitsAt     = unix.SizeofNlMsghdr + 1
	routeProtocolAt = unix.SizeofNlMsghdr + 5
	// A neighbour's address is its first attribute.
	neighbourAddrAt = unix.SizeofNlMsghdr + unix.SizeofNdMsg + attrHeader
)

// maxFilteredNeighbours keeps a filter and its successor within the 20 KiB that Linux 6.1 allows a socket.
// With more, every neighbour's event is read.
const maxFilteredNeighbours = 128

// eventFilter drops the events of routes that are not reported and of neighbours that are not watched.
// A storm of those can then neither wake the loop nor overflow the socket, which would cost a dump.
func eventFilter(neighbours []netip.Addr) (p sockfilter.Program) {
	const pass, drop = math.MaxUint32, 0
	// The filter loads in network order what netlink writes in the host's.
	swapped := func(n uint16) uint32 { return uint32(binary.BigEndian.Uint16(native.AppendUint16(nil, n))) }
	is := func(typ uint16) sockfilter.Test { return sockfilter.Equal(unix.BPF_H, typeAt, swapped(typ)) }

	for _, typ := range []uint16{unix.RTM_NEWROUTE, unix.RTM_DELROUTE} {
		unreported := []sockfilter.Test{
			is(typ), sockfilter.Above(unix.BPF_B, routeBitsAt, 0),
			sockfilter.Not(sockfilter.AnyBit(unix.BPF_H, messageFlagsAt, swapped(unix.NLM_F_REPLACE))),
		}
		for _, protocol := range kernel.ReportedProtocols {
			unreported = append(unreported, sockfilter.Not(sockfilter.Equal(unix.BPF_B, routeProtocolAt, uint32(protocol))))
		}
		p.Rule(drop, unreported...)
	}
	p.Rule(pass, sockfilter.Not(is(unix.RTM_NEWNEIGH)), sockfilter.Not(is(unix.RTM_DELNEIGH)))
	if len(neighbours) > maxFilteredNeighbours {
		p.Rule(pass)
		return p
	}
	// The last four bytes tell neighbours apart well enough.
	var ends4, ends6 []uint32
	for _, addr := range neighbours {
		b := addr.As16()
		if end := binary.BigEndian.Uint32(b[12:]); addr.Is4() {
			ends4 = append(ends4, end)
		} else {
			ends6 = append(ends6, end)
		}
	}
	p.AnyOf(pass, neighbourAddrAt, ends4)
	p.AnyOf(pass, neighbourAddrAt+12, ends6)
	p.Rule(drop)
	return p
}
