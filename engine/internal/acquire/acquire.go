// Package acquire runs a link's DHCPv4, DHCPv6 and router sessions, and so holds its leases.
// The protocols themselves are the machines of packages dhcp and routers.
package acquire

import (
	"cmp"
	"net/netip"

	"github.com/netup/netup/dhcp"
	"github.com/netup/netup/engine/internal/part"
	"github.com/netup/netup/internal/core/clock"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/observed"
	"github.com/netup/netup/internal/core/proto"
	"github.com/netup/netup/internal/core/proto/routers"
	"github.com/netup/netup/internal/core/slices"
	"github.com/netup/netup/internal/core/status"
	"github.com/netup/netup/internal/core/wire"
	"github.com/netup/netup/internal/core/world"
)

// Facts describe one link.
type Facts struct {
	Now    clock.Instant
	Link   *observed.Link
	Config *model.Link
	Hops   part.Hops
	Pace   proto.Pace
	// Stored is the record that holds the link's last leases.
	Stored world.Record
	// Recalled holds the leases from before a reload that is being reverted.
	Recalled world.Record
	// Advertised is what the last daemon had learnt from routers on this very device.
	Advertised *proto.Lease
	// Pinned is set when the link carries the root file system, so that its lease must be kept up.
	Pinned bool
	// LeaseElsewhere is set when the only lease is meant for one of all NICs, and another has it.
	LeaseElsewhere bool
	// Duplicate is a leased IPv6 address that failed duplicate detection.
	Duplicate netip.Addr
	Start     *world.Start
	// inherits6 is set by Inherit.
	inherits6 bool
}

// Outcome is a part.Result, with what has become of the leases.
type Outcome struct {
	part.Result
	// Lost says for each family that the leased address has gone, so that the link may be on another network.
	Lost [2]bool
}

// Sessions belongs to one kernel link.
type Sessions struct {
	// running is nil until the link first needs a session. Most ports and guests' bridges never do.
	running *[3]session
	// stateful is set when DHCPv6 asks for an address, and forced when the configuration last
	// asked for that, and not a router.
	stateful, forced bool
	// moved is set when the link may lead to another network, though its carrier was not seen to drop.
	moved bool
	// addressed6 is since when the link has had an IPv6 address.
	addressed6 clock.Instant
	// recalled are the leases of Facts.Recalled that have been taken up.
	recalled [2]*proto.Lease
	// malformed counts the frames that could not be decoded.
	malformed int
}

// session is a running protocol machine.
type session struct {
	machine proto.Machine
	out     proto.Output
	family  model.Family
	mac     model.MAC
	options model.DHCPOptions
	use     model.LeaseUse
	// lists is proto.Config.ListRoutes.
	lists   bool
	slaac   proto.SLAAC
	started clock.Instant
	// renew asks the next step for a renewal, and answered is when a server last gave or extended the lease.
	renew    bool
	answered clock.Instant
}

// idle stands in for the sessions of a link that has none. Nothing writes to it.
var idle [3]session

func (s *Sessions) all() [3]*session {
	list := cmp.Or(s.running, &idle)
	return [3]*session{&list[0], &list[1], &list[2]}
}

func (s *Sessions) dhcp4() *session   { return s.all()[0] }
func (s *Sessions) dhcp6() *session   { return s.all()[1] }
func (s *Sessions) routers() *session { return s.all()[2] }

// Leases returns what the link has been given.
func (s *Sessions) Leases() part.Leases {
	return part.Leases{DHCP4: s.dhcp4().out.Lease, DHCP6: s.dhcp6().out.Lease, Routers: s.routers().out.Lease}
}

// Running reports whether DHCP of that family runs.
func (s *Sessions) Running(f model.Family) bool { return s.all()[f].machine != nil }

// Confirming reports whether the family's lease may belong to another network.
func (s *Sessions) Confirming(f model.Family) bool { return s.all()[f].out.Confirming }

// Overdue returns a lease whose server has not answered the renewals, or nil.
func (s *Sessions) Overdue() *proto.Lease {
	for _, one := range s.all() {
		if one.out.Overdue {
			return one.out.Lease
		}
	}
	return nil
}

// Moved has the leases confirmed, because the link may lead to another network.
func (s *Sessions) Moved() { s.moved = true }

// Listen returns what the link must hear, and whether a session still lacks its lease.
func (s *Sessions) Listen() (listen wire.Listen, seeking bool) {
	for _, session := range s.all() {
		listen |= session.out.Listen
		seeking = seeking || (session.machine != nil && session.out.Lease == nil)
	}
	return listen, seeking
}

// Malformed counts a frame that could not be decoded.
func (s *Sessions) Malformed() { s.malformed++ }

// Dropped counts the malformed and foreign packets.
func (s *Sessions) Dropped() int {
	return s.malformed + s.dhcp4().out.Dropped + s.dhcp6().out.Dropped + s.routers().out.Dropped
}

// Run starts and stops the sessions that the link needs, and steps them.
func (s *Sessions) Run(f Facts) (o Outcome) {
	want4 := f.Config.DHCP4 || (f.Pinned && Live(f, model.IPv4) != nil)
	if s.running == nil && (want4 || f.Config.Autoconfigures()) {
		s.running = new([3]session)
	}
	if s.running == nil {
		return o
	}
	s.keep(f, &o, s.dhcp4(), model.IPv4, f.Link.Ethernet && want4 && !f.LeaseElsewhere, dhcp.NewV4)

	if !f.Link.Addressed(model.IPv6, f.Config.Addresses) {
		s.addressed6 = 0
	}
	auto6 := f.Link.Ethernet && f.Link.IPv6 && f.Config.Autoconfigures()
	s.keep(f, &o, s.routers(), model.IPv6, auto6, routers.New)
	want6, stateful := s.wantsDHCP6(f, &o.Result)
	if stateful != s.stateful {
		*s.dhcp6(), s.stateful = session{}, stateful
	}
	s.keep(f, &o, s.dhcp6(), model.IPv6, auto6 && want6, func(c proto.Config) proto.Machine {
		c.DUID = f.Start.DUID(f.Link.MAC)
		if !stateful {
			c.Stored = nil
		}
		return dhcp.NewV6(c, stateful)
	})
	return o
}

// keep runs a machine for as long as it is wanted.
func (s *Sessions) keep(f Facts, o *Outcome, one *session, family model.Family, wanted bool, start func(proto.Config) proto.Machine) {
	if !wanted {
		*one = session{}
		return
	}
	mac, options := f.Link.MAC, f.Config.DHCP()
	var use model.LeaseUse
	var slaac proto.SLAAC
	var lists bool
	if one == s.routers() {
		slaac = ownSLAAC(f)
		use = f.Config.Leases[family] // what is no longer ignored comes only with the answer to a new solicitation
		lists = use.Table != model.TableMain || len(f.Config.LeaseRoutes) > 0
	}
	recalled := s.recall(f, one, family)
	if one.machine == nil || recalled != nil || one.mac != mac || !SameOptions(one.options, options) || one.use != use || one.lists != lists || !sameSLAAC(one.slaac, slaac) {
		stored, leasedTo := one.out.Lease, one.mac
		if recalled != nil {
			stored, leasedTo = recalled, model.MAC{} // The server is asked whether it still holds.
		} else if one == s.routers() && one.machine == nil {
			stored, leasedTo = f.Advertised, mac
		} else if one.machine == nil {
			stored, leasedTo = resumable(f, family), cmp.Or(f.Stored.LeaseMAC, mac)
		}
		if one.machine == nil && !f.Hops.Carrying && (stored == nil || stored.Expires <= f.Now) {
			return // the link's MAC may not be final yet
		}
		// Servers, and switches that guard against spoofing, may tie a lease to the MAC.
		machine := start(proto.Config{
			MAC: mac, Options: identified(f, family, stored), Stored: stored, Moved: s.moved || leasedTo != mac, ListRoutes: lists,
			SLAAC: slaac, Rand: f.Start.Rand, Hostname: f.Start.Hostname, WallClock: f.Start.WallClock,
		})
		*one = session{machine: machine, out: proto.Output{Lease: one.out.Lease}, family: family, mac: mac, options: options, use: use, lists: lists, slaac: slaac, started: f.Now}
	}
	s.step(f, o, one, nil)
}

// SameOptions reports whether a client sends the same under both.
func SameOptions(a, b model.DHCPOptions) bool {
	return a.Hostname == b.Hostname && a.VendorClass == b.VendorClass && a.LeaseTime == b.LeaseTime && a.NoHostname == b.NoHostname && sameClient(a, b)
}

func sameClient(a, b model.DHCPOptions) bool {
	return a.NoClientID == b.NoClientID && slices.Equal(a.ClientID, b.ClientID) && a.Identity == b.Identity
}

// Step gives the running sessions the time, and a packet unless that is nil.
func (s *Sessions) Step(f Facts, p wire.Packet) (o Outcome) {
	for _, one := range s.all() {
		if one.machine != nil {
			s.step(f, &o, one, p)
		}
	}
	return o
}

func (s *Sessions) step(f Facts, o *Outcome, one *session, p wire.Packet) {
	gateways := f.Link.Defaults(one.family)
	in := proto.Input{Now: f.Now, Carrier: f.Hops.Carrying, Pace: f.Pace, Packet: p, GatewayAnswered: f.Hops.AnyAlive(gateways)}
	in.GatewaysSilent = f.Hops.Carrying && len(gateways) > 0 && !in.GatewayAnswered
	if one.family == model.IPv6 {
		in.LinkLocal = f.Link.LinkLocal()
	}
	if one == s.dhcp6() {
		in.Duplicate = f.Duplicate
	}
	in.RenewNow, one.renew = one.renew, false
	was := one.out
	one.out = one.machine.Step(in)
	if l := one.out.Lease; p != nil && l != nil && (was.Lease == nil || l.Acquired != was.Lease.Acquired) {
		one.answered = f.Now
	}
	o.Send = append(o.Send, one.out.Send...)
	o.WakeAt(one.out.Wake)
	if one.out.Trouble != "" && one.out.Trouble != was.Trouble {
		o.Say(status.LevelWarning, one.out.Trouble)
	}
	if one == s.routers() {
		return
	}
	old, now := was.Lease.Address(), one.out.Lease.Address()
	if old != now && old.IsValid() {
		o.Lost[one.family] = true
		o.Say(status.LevelWarning, "lost the lease of "+old.String())
	}
	if old != now && now.IsValid() {
		o.Say(status.LevelInfo, "leased "+now.String())
	}
}
