// Package proto is the contract between the engine and the protocol machines. A machine is pure:
// the time, the packets and the randomness are all passed in.
package proto

import (
	"math/rand/v2"
	"net/netip"
	"time"

	"github.com/netup/netup/internal/core/clock"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/wire"
)

// Machine is a protocol on one link. Step may be called at any time and any number of times;
// it sends only what is due.
type Machine interface {
	Step(Input) Output
}

// Config starts a machine.
type Config struct {
	MAC     model.MAC
	Options model.DHCPOptions
	// DUID identifies the machine to DHCPv6 servers.
	DUID []byte
	// Stored is the last lease, if any. One that has not expired is in use on the link, and the
	// machine goes on with it unasked. Of an expired one the machine asks for the addresses again,
	// and DHCPv4 falls back on Lease.Remembered when no server answers.
	Stored *Lease
	// Moved says that the link may now lead to another network, so that a Stored lease is confirmed.
	Moved bool
	// ListRoutes has a routers machine put the advertised routes in its Lease, since the kernel does not take them.
	ListRoutes bool
	// SLAAC has a routers machine put addresses in its Lease.
	SLAAC SLAAC
	Rand  *rand.Rand
	// Hostname returns the name to send where Options has none. It may be nil, or return "".
	Hostname func() string
	// WallClock dates a lease for the next boot, and moves no timer. It may be nil.
	WallClock func() time.Time
}

// SLAAC says which addresses netup makes from the routers' prefixes. With the zero value, the kernel makes them all.
type SLAAC struct {
	// Kept are taken whenever their prefixes are advertised.
	Kept []netip.Prefix
	// FromMAC gives every other prefix the address that the kernel would, because the kernel makes none on this link.
	FromMAC bool
}

// Pace is how hard a machine without a lease tries.
type Pace uint8

// The paces. A quicker one takes effect at once.
const (
	// Relaxed backs off, to about a minute: the machine is online and nobody waits for this link.
	Relaxed Pace = iota
	// Urgent asks at least every 2 s.
	Urgent
	// Eager asks about four times a second: nothing is heard on the port, so it costs nobody anything.
	Eager
)

// Input is the state of the link, and at most one event.
type Input struct {
	Now clock.Instant
	// Carrier is set while the link can carry traffic. A lease outlives its loss, and is confirmed on its return.
	Carrier bool
	// GatewayAnswered says that a gateway of the machine's family has answered since carrier came.
	GatewayAnswered bool
	// GatewaysSilent says that the link carries traffic, that the lease's routers have been asked,
	// and that none answers. When that lasts, DHCPv4 looks for a lease with another router.
	GatewaysSilent bool
	// LinkLocal is the link's IPv6 link-local address, once it can be sent from.
	LinkLocal netip.Addr
	Pace      Pace

	// Packet may be of any kind. Those of other protocols are ignored. wire.Noise means that the
	// port has just begun to forward, so a machine that waits for an answer asks again at once.
	Packet wire.Packet
	// Duplicate is a leased IPv6 address that failed duplicate detection.
	Duplicate netip.Addr
	// RenewNow, in one step, starts a renewal. A machine without a lease asks again at once.
	RenewNow bool
}

// Output is the whole state of a machine, and what to send now.
type Output struct {
	Send []wire.Packet
	// Listen is what the machine must hear until its next step.
	Listen wire.Listen
	// Wake is when to step again. It is after Now, or clock.Never.
	Wake clock.Instant
	// Lease is nil when there is none. It never changes: a new value has a new pointer.
	Lease *Lease
	// Confirming is set for the short while after carrier returns in which Lease may belong to another network.
	Confirming bool
	// Overdue is set while Lease is past T2: its server has not answered the renewals.
	Overdue bool
	// Revoked is set from a server's refusal of the last lease, or a conflict, until the next lease.
	// The caller then stores only that lease's Identity, so that no later machine falls back on it.
	Revoked bool
	// Requests counts the packets sent since there last was a lease or carrier came.
	Requests int
	// Offered is set when a server has answered one of them.
	Offered bool
	// Trouble says why the last answer gave no lease: a refusal, a nonsensical lease, a taken address.
	Trouble string
	// Dropped counts all the malformed and foreign packets so far.
	Dropped int
}
