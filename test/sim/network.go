package sim

import (
	"encoding/binary"
	"net/netip"
	"slices"
	"time"

	"github.com/insomniacslk/dhcp/dhcpv4"
	"github.com/insomniacslk/dhcp/dhcpv6"
	"golang.org/x/sys/unix"

	"github.com/netup/netup/internal/core/clock"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/proto/dhcptest"
	"github.com/netup/netup/internal/core/wire"
)

const (
	roundTrip = 300 * time.Microsecond
	resetTime = 500 * ms
)

var routerAddress = netip.MustParseAddr("fe80::1")

// nic is a NIC with its cable and its switch port.
type nic struct {
	NIC
	// link is nil while it is unplugged.
	link         *link
	to           *fabric
	cabled       bool
	resetUntil   clock.Instant
	forwardsFrom clock.Instant
	// sent holds the times of its latest DHCP and ARP packets.
	sent [2][]clock.Instant
}

// fabric is a running Switch.
type fabric struct {
	Switch
	segments [3]segment
}

type segment struct {
	Segment
	gateways []*gateway
	v4       dhcptest.Server4
	v6       dhcptest.Server6
}

func newFabric(sw Switch) *fabric {
	f := &fabric{Switch: sw}
	for i, s := range sw.Segments {
		options := dhcpv4.Options{6: s.Host4(dnsHost).Addr().AsSlice()}
		if s.DHCP != WithoutRouter {
			options[3] = s.Host4(GatewayHost).Addr().AsSlice()
		}
		if s.DHCP != WithoutRouter && s.Second {
			options[3] = append(options[3], s.Host4(secondHost).Addr().AsSlice()...)
		}
		if s.DHCP == SingleAddress {
			options[1] = []byte{255, 255, 255, 255}
		}
		if s.MTU != 0 {
			options[26] = binary.BigEndian.AppendUint16(nil, uint16(s.MTU))
		}
		f.segments[i] = segment{s, newGateways(s),
			dhcptest.Server4{Address: s.Host4(2), MAC: s.mac(), Next: s.Host4(firstLeased).Addr(), Seconds: uint32(s.Lease / time.Second), Options: options},
			dhcptest.Server6{
				Address: routerAddress, Next: s.Host6(firstLeased).Addr(), Preferred: s.Lease, Valid: s.Lease,
				Options: []dhcpv6.Option{dhcpv6.OptDNS(s.Host6(dnsHost).Addr().AsSlice())},
			},
		}
	}
	return f
}

func (s Segment) mac() model.MAC { return model.MAC{0x0a, 0, 0, 0, 0, s.ID} }

func (n *nic) connected(now clock.Instant) bool { return n.cabled && now >= n.resetUntil }

func (n *nic) reset(k *linux) {
	n.resetUntil = k.now.Add(resetTime)
	k.settleAfter(resetTime)
}

// follow has the switch port wait anew each time that carrier comes.
func (n *nic) follow(k *linux, carrier bool) {
	if !carrier {
		n.forwardsFrom = clock.Never
	} else if n.forwardsFrom == clock.Never {
		if n.forwardsFrom = k.now.Add(n.to.Blocked); n.to.Blocked > 0 {
			k.settleAfter(n.to.Blocked)
		}
	}
}

// exit returns the NIC by which a link's frames leave, and their VLAN. It is nil where they are dropped.
func (k *linux) exit(l *link) (*nic, int) {
	switch {
	case !l.Carrier:
	case l.nic != nil:
		return l.nic, 0
	case l.Kind == "macvlan":
		return k.exit(k.byIndex(l.Parent))
	case l.Kind == "vlan":
		n, _ := k.exit(k.byIndex(l.Parent))
		return n, int(l.Data.Uint(unix.IFLA_VLAN_ID))
	default:
		for _, m := range k.links {
			if m.Master == l.Index && m.membership.passes {
				if n, vlan := k.exit(m); n != nil {
					return n, vlan
				}
			}
		}
	}
	return nil, 0
}

// reach returns the segment that a link can talk to now, or nil. A member hears nothing itself.
func (k *linux) reach(l *link) *segment {
	n, vlan := k.exit(l)
	if n == nil || k.now < n.forwardsFrom || l.port() {
		return nil
	}
	return &n.to.segments[vlan]
}

// transmit carries a packet to the segment, and the answers back.
func (s *run) transmit(l *link, from model.MAC, packet wire.Packet) {
	seg := s.kernel.reach(l)
	if seg == nil || s.unlucky(s.Loss) {
		return
	}
	answer := func(delay time.Duration, kind wire.Listen, p wire.Packet) {
		s.deliver(l, seg, from, roundTrip+delay, kind, p)
	}
	switch p := packet.(type) {
	case wire.ARP:
		if g := seg.answering(p.TargetIP); g != nil && (p.To.IsZero() || p.To == g.mac) && s.survives(seg, 2) {
			answer(0, wire.ListenARP, wire.ARP{Reply: true, Unicast: true, SenderMAC: g.mac, SenderIP: p.TargetIP, TargetIP: p.SenderIP})
		}
		// Linux answers for any of its addresses on every link.
		for _, other := range s.kernel.links {
			if p.SenderIP.IsUnspecified() && other != l && s.kernel.reach(other) == seg && s.kernel.isLocal(p.TargetIP) {
				answer(0, wire.ListenARP, wire.ARP{Reply: true, Unicast: true, SenderMAC: other.MAC, SenderIP: p.TargetIP, TargetIP: p.SenderIP})
			}
		}
	case wire.NeighbourSolicit:
		if g := seg.answering(p.Target); g != nil && (p.To.IsZero() || p.To == g.mac) && s.survives(seg, 2) {
			answer(0, wire.ListenNeighbours, wire.NeighbourAdvert{Target: p.Target, MAC: g.mac, Solicited: true})
		}
	case wire.RouterSolicit:
		for _, g := range seg.routers() {
			if s.survives(seg, 2) {
				answer(0, wire.ListenRouters, seg.advert(g, !g.deaf))
			}
		}
	case wire.UDP:
		if p.Dst.Addr().Is6() && seg.Router != NoRouter {
			if reply, ok := seg.v6.Answer(p); ok {
				answer(0, wire.ListenDHCP6, reply)
			}
		} else if p.Dst.Addr().Is4() && seg.DHCP != NoServer {
			if reply, ok := seg.v4.Answer(p); ok {
				answer(seg.Slow, wire.ListenDHCP4, reply)
			}
		}
	}
}

// deliver loses a packet if the link has lost carrier or changed its address meanwhile.
func (s *run) deliver(l *link, seg *segment, to model.MAC, delay time.Duration, kind wire.Listen, p wire.Packet) {
	changes := l.CarrierChanges
	s.after(delay, func() {
		if l.gone || l.CarrierChanges != changes || l.MAC != to || s.kernel.reach(l) != seg || s.unlucky(s.Loss) {
			return
		}
		s.kernel.hear(l, p)
		if l.listen&kind != 0 {
			s.daemon.receive(l, p)
		}
	})
}

// makeNoise lets the links that listen for it hear the other hosts of a busy segment.
func (s *run) makeNoise() {
	for _, l := range s.kernel.links {
		if !l.wantsNoise {
			continue
		}
		if seg := s.kernel.reach(l); seg != nil && seg.Busy {
			l.wantsNoise = false
			s.deliver(l, seg, l.MAC, s.dice.span(time.Second), wire.ListenNoise, wire.Noise{})
		}
	}
}

// meter fails the run if a port sends more in one second than its rate and its burst allow.
func (s *run) meter(l *link, p wire.Packet) {
	const burst = 5
	n, _ := s.kernel.exit(l)
	class, rate := 0, 5
	switch p.(type) {
	case wire.UDP:
	case wire.ARP:
		class, rate = 1, 8
	default:
		return
	}
	if n == nil {
		return
	}
	recent := slices.DeleteFunc(n.sent[class], func(t clock.Instant) bool { return s.now.Sub(t) >= time.Second })
	if n.sent[class] = append(recent, s.now); len(n.sent[class]) > rate+burst {
		s.fail(Polite, "%s sent %d packets like %T in one second", n.Name, len(n.sent[class]), p)
	}
}
