// Package wire holds the few kinds of packet that netup speaks, as plain values.
package wire

import (
	"net/netip"
	"time"

	"github.com/netup/netup/internal/core/model"
)

// Listen is a set of packet kinds. The kernel filters out the rest, so that they wake nobody.
type Listen uint8

// The packet kinds.
const (
	ListenARP Listen = 1 << iota
	ListenDHCP4
	ListenDHCP6
	ListenRouters
	ListenNeighbours
	// ListenNoise asks for Noise. It is delivered at most once each time that this bit is turned on.
	ListenNoise
)

// Packet is a decoded frame.
type Packet interface{ packet() }

// Received is a packet that came in on a link. A link's own packets, and those for other hosts
// or for VLANs above it, are never received.
type Received struct {
	Index  int
	Packet Packet
}

type (
	// ARP is a request or a reply for IPv4 over Ethernet.
	ARP struct {
		Reply                bool
		SenderMAC, TargetMAC model.MAC
		SenderIP, TargetIP   netip.Addr
		// Unicast is set on receipt, when the frame was addressed to this host.
		Unicast bool
		// To is where the frame is sent. Zero is broadcast.
		To model.MAC
	}
	// UDP is a DHCP datagram. To the IPv4 broadcast address or an IPv6 group it goes straight
	// onto the link, from any Src. To another address it goes by the kernel's routes, out of that link.
	UDP struct {
		Src, Dst netip.AddrPort
		// SrcMAC is set on receipt.
		SrcMAC  model.MAC
		Payload []byte
		// Once is set for a message that is not repeated, so that no later one may take its place in a queue.
		Once bool
	}
	// RouterSolicit is only sent. It has no link-layer option, so Src may be optimistic.
	RouterSolicit struct{ Src netip.Addr }
	// RouterAdvert is only received, and has passed the checks of RFC 4861, section 6.1.2.
	RouterAdvert struct {
		Router    netip.Addr
		RouterMAC model.MAC
		// Unicast is set when it was addressed to this host, and so answers a solicitation.
		Unicast        bool
		Managed, Other bool
		Lifetime       time.Duration
		// Preference is 1 for high and -1 for low, and Routes are the more specific ones (RFC 4191).
		Preference int8
		Routes     []AdvertisedRoute
		// Prefixes are those that it offers for SLAAC.
		Prefixes []netip.Prefix
		// Lifetimes are those of the Prefixes, and of any that the router withdraws.
		Lifetimes []PrefixLifetimes
		Servers   []Expiring[netip.Addr]
		// Search holds only valid domain names.
		Search []Expiring[string]
	}
	// NeighbourSolicit is only sent.
	NeighbourSolicit struct {
		Src, Target netip.Addr
		// To is the target's MAC, to ask it alone. With zero, its solicited-node group is asked.
		To model.MAC
	}
	// NeighbourAdvert is only received.
	NeighbourAdvert struct {
		Target    netip.Addr
		MAC       model.MAC
		Solicited bool
	}
	// Noise is any frame that a blocked switch port would not pass: not BPDU, LLDP, CDP, LACP, EAPOL or MLD.
	Noise struct{}
	// Malformed is a frame of a wanted kind that could not be decoded.
	Malformed struct{}
)

// AdvertisedRoute is a destination that a router offers to reach.
type AdvertisedRoute struct {
	To         netip.Prefix
	Preference int8
	Lifetime   time.Duration
}

// Expiring is a value with a lifetime. An infinite one is the largest Duration.
type Expiring[T any] struct {
	Value    T
	Lifetime time.Duration
}

func (ARP) packet()              {}
func (UDP) packet()              {}
func (RouterSolicit) packet()    {}
func (RouterAdvert) packet()     {}
func (NeighbourSolicit) packet() {}
func (NeighbourAdvert) packet()  {}
func (Noise) packet()            {}
func (Malformed) packet()        {}

// PrefixLifetimes says how long an address in a prefix lasts.
type PrefixLifetimes struct {
	Prefix           netip.Prefix
	Valid, Preferred time.Duration
}
