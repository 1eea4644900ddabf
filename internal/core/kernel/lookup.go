package kernel

import (
	"net/netip"
	"time"

	"github.com/netup/netup/internal/core/model"
)

// Outcome is what the kernel would do with a packet.
type Outcome uint8

// The outcomes. An "unreachable" rule gives NoRoute, since the kernel answers the same for both.
const (
	NoRoute Outcome = iota
	Forwarded
	// Local says that the address is this host's own.
	Local
	Blackholed
	Rejected
	Prohibited
)

func (o Outcome) String() string {
	return [...]string{"no route", "forwarded", "local", "blackhole", "unreachable", "prohibit"}[o]
}

// Flow is what the kernel's choice of a path depends on. Only To must be given.
type Flow struct {
	To, From netip.Addr
	// Index is the link, or the VRF, that the packets are bound to.
	Index int
	Mark  uint32
}

// Paths are the ways that a new connection to an address may take.
type Paths struct {
	Outcome Outcome
	// Hops has an entry for each next hop that the kernel may choose, if the Outcome is Forwarded.
	// To is the prefix that matched. Source is the address that the packet would have: it is invalid
	// if the host has none, and may be link-local or another link's.
	Hops []Route
}

// Neighbour is the kernel's entry for an address on a link. The zero value is no entry.
type Neighbour struct {
	// MAC may come from the neighbour's own request or announcement, which confirms nothing.
	MAC model.MAC
	// Permanent is set if the kernel sends to it without ever asking.
	Permanent bool
	// Confirmed is set if an answer, or acknowledged traffic, has shown that the neighbour hears this host.
	// Age is the time since then. It grows, and traffic resets it, with no event.
	Confirmed bool
	Age       time.Duration
	// Failed is set once the kernel has asked in vain.
	Failed bool
}
