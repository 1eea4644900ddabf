package engine

import (
	"cmp"
	"net/netip"
	"slices"
	"time"

	"github.com/netup/netup/client"
	"github.com/netup/netup/dhcp"
	"github.com/netup/netup/internal/core/clock"
	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/proto"
	"github.com/netup/netup/internal/core/proto/routers"
	"github.com/netup/netup/internal/core/wire"
)

// slaacPatience is how long the either6 method waits for an address from a router before it tries DHCPv6.
const slaacPatience = 2 * time.Second

// talk is what a device says and has heard on the wire.
type talk struct {
	dhcp4, dhcp6, routers session
	// forced6 is set when stateful DHCPv6 was last asked for by the configuration, and not by a router.
	stateful, forced6 bool
	probes            []probe

	carried bool
	// doubted are the SLAAC addresses from before the last loss of carrier, until a router has spoken.
	doubted      []kernel.Addr
	doubtedUntil clock.Instant
	// rewired is set once a new configuration has replaced all the link's members, or if carrier was lost while no daemon ran.
	rewired bool
	// heard is set once a frame has shown that the switch port forwards.
	heard     bool
	listening wire.Listen
	// fresh holds the packets that are not yet in the outbox, and queued counts those that are.
	fresh     []wire.Packet
	queued    int
	malformed int

	// leaseMetric is fixed when the first lease comes, and ranked once its gateway has answered.
	leaseMetric uint32
	ranked      bool
	// trustUntil spares an adopted default route from demotion while its gateway is asked again.
	trustUntil    clock.Instant
	adoptedLosses int
	// partialSince is when the first family began to work, and slaacSince when IPv6 got an address.
	partialSince, slaacSince clock.Instant
}

// session is a running protocol machine.
type session struct {
	machine proto.Machine
	out     proto.Output
	family  model.Family
	mac     model.MAC
	options model.DHCPOptions
	started clock.Instant
}

func (d *device) sessions() [3]*session { return [3]*session{&d.dhcp4, &d.dhcp6, &d.routers} }

// Packet takes in a packet that a link has received.
func (e *Engine) Packet(now clock.Instant, r wire.Received) {
	e.now = now
	d := e.devices[r.Index]
	if d == nil || !d.carried {
		return
	}
	switch r.Packet.(type) {
	case wire.Malformed:
		d.malformed++
		return
	case wire.Noise:
		if d.heard {
			return
		}
		d.heard = true
	}
	e.hear(d, r.Packet)
	if !e.ownARP(r.Packet) {
		e.stepSessions(d, r.Packet)
	}
	e.dirty.push(d.node)
}

// ownARP reports whether another NIC of this machine sent it. Linux answers for any of its
// addresses on every NIC, which is no conflict.
func (e *Engine) ownARP(p wire.Packet) bool {
	arp, ok := p.(wire.ARP)
	return ok && e.seen.HasMAC(arp.SenderMAC)
}

// runProtocols starts and stops the machines that the link needs, and steps them.
func (e *Engine) runProtocols(d *device) {
	n := d.node
	want4 := d.Ethernet && (n.cfg.DHCP4 || (d.pinned && e.storedLease(d, model.IPv4, true) != nil))
	if n.cfg.FirstLeaseOnly && e.holder != nil && e.holder != d {
		want4 = false
	}
	e.keep(d, &d.dhcp4, model.IPv4, want4, dhcp.NewV4)

	auto6 := d.Ethernet && d.IPv6 && n.autoconfigures()
	e.keep(d, &d.routers, model.IPv6, auto6, routers.New)
	want6, stateful := e.wantsDHCP6(d)
	if stateful != d.stateful {
		d.dhcp6, d.stateful = session{}, stateful
	}
	e.keep(d, &d.dhcp6, model.IPv6, auto6 && want6, func(c proto.Config) proto.Machine {
		c.DUID = e.start.DUID(d.MAC)
		if !stateful {
			c.Stored = nil
		}
		return dhcp.NewV6(c, stateful)
	})
}

func (e *Engine) wantsDHCP6(d *device) (wanted, stateful bool) {
	method, flags := d.node.cfg.IPv6, d.routers.out.Lease
	holds := (d.stateful && d.dhcp6.out.Lease != nil) || (d.dhcp6.machine == nil && e.storedLease(d, model.IPv6, true) != nil)
	if method == model.IPv6DHCP || (flags != nil && flags.Managed) {
		d.forced6 = method == model.IPv6DHCP
	}
	holds = holds && (method == model.IPv6Either || e.keepsLease6(d))
	switch {
	case method == model.IPv6Stateless:
		return true, false
	case method == model.IPv6DHCP || holds || (flags != nil && flags.Managed):
		return true, true
	case method == model.IPv6Either && d.carried && d.routers.machine != nil && !d.hasAddress(model.IPv6):
		if at := d.routers.started.Add(slaacPatience); e.now < at {
			d.node.wakeAt(at)
		} else {
			return true, true
		}
	}
	return flags != nil && flags.Other, false
}

// keepsLease6 lets a lease outlive the routers' M flag, but not the method that alone asked for it.
// That one ends once the routers have had time to ask for it too.
func (e *Engine) keepsLease6(d *device) bool {
	until := d.routers.started.Add(slaacPatience)
	if d.forced6 && d.routers.out.Lease == nil && e.now < until {
		d.node.wakeAt(until)
		return true
	}
	return !d.forced6
}

// keep runs a machine for as long as it is wanted.
func (e *Engine) keep(d *device, s *session, f model.Family, wanted bool, start func(proto.Config) proto.Machine) {
	if !wanted {
		*s = session{}
		return
	}
	options := d.node.cfg.DHCP
	if s.machine == nil || s.mac != d.MAC || !sameOptions(s.options, options) {
		stored, leasedTo := s.out.Lease, s.mac
		if s != &d.routers && s.machine == nil {
			stored, leasedTo = e.storedLease(d, f, false), cmp.Or(e.leaseRecord(d).LeaseMAC, d.MAC)
		}
		if s.machine == nil && !d.carried && (stored == nil || stored.Expires <= e.now) {
			return // the link's MAC may not be final yet
		}
		if s == &d.routers {
			stored = nil
		}
		// Servers, and switches that guard against spoofing, may tie a lease to the MAC.
		machine := start(proto.Config{MAC: d.MAC, Options: options, Stored: stored, Moved: d.rewired || leasedTo != d.MAC, Rand: e.rand})
		*s = session{machine: machine, out: proto.Output{Lease: s.out.Lease}, family: f, mac: d.MAC, options: options, started: e.now}
	}
	e.step(d, s, nil)
}

func sameOptions(a, b model.DHCPOptions) bool {
	return a.Hostname == b.Hostname && a.VendorClass == b.VendorClass && a.LeaseTime == b.LeaseTime &&
		a.NoClientID == b.NoClientID && slices.Equal(a.ClientID, b.ClientID)
}

func (e *Engine) stepSessions(d *device, p wire.Packet) {
	for _, s := range d.sessions() {
		e.step(d, s, p)
	}
}

func (e *Engine) step(d *device, s *session, p wire.Packet) {
	if s.machine == nil {
		return
	}
	in := proto.Input{Now: e.now, Carrier: d.carried, Pace: e.pace(d), Packet: p, GatewayAnswered: d.gatewayAnswered(s.family)}
	if s.family == model.IPv6 {
		in.LinkLocal = d.linkLocal()
	}
	if s == &d.dhcp6 {
		in.Duplicate = d.duplicateLease()
	}
	was := s.out
	s.out = s.machine.Step(in)
	d.fresh = append(d.fresh, s.out.Send...)
	d.node.wakeAt(s.out.Wake)
	if s.out.Trouble != "" && s.out.Trouble != was.Trouble {
		e.say(client.LevelWarning, d.node.label(), s.out.Trouble)
	}
	if s.out.Lease != was.Lease {
		e.leaseChanged(d, s, was.Lease)
	}
}

func (e *Engine) leaseChanged(d *device, s *session, was *proto.Lease) {
	e.stale = true
	old, now := leasedPrefix(was), leasedPrefix(s.out.Lease)
	if old == now {
		return
	}
	if old.IsValid() {
		// The gateway's address may be the same on the new network.
		d.probes = slices.DeleteFunc(d.probes, func(p probe) bool { return model.FamilyOf(p.addr) == s.family })
		e.say(client.LevelWarning, d.node.label(), "lost the lease of "+old.String())
	}
	if now.IsValid() {
		e.mark(&d.node.timeline.Lease)
		e.say(client.LevelInfo, d.node.label(), "leased "+now.String())
	}
}

func leasedPrefix(l *proto.Lease) netip.Prefix {
	if l == nil || len(l.Addresses) == 0 {
		return netip.Prefix{}
	}
	return l.Addresses[0].Prefix
}

func (e *Engine) stopProtocols(d *device) {
	e.outbox = slices.DeleteFunc(e.outbox, func(o outgoing) bool { return o.dev == d })
	d.talk = talk{listening: d.listening}
	if e.holder == d {
		e.setHolder(nil)
	}
}

// pace says how hard a link should ask for what it lacks.
func (e *Engine) pace(d *device) proto.Pace {
	switch {
	case e.online && !e.awaited(d):
		return proto.Relaxed
	case d.heard:
		return proto.Urgent
	}
	return proto.Eager
}

func usable(a kernel.Addr) bool { return !a.DADFailed && (!a.Tentative || a.Optimistic) }

func (d *device) linkLocal() netip.Addr {
	for _, a := range d.Addrs {
		if ip := a.Prefix.Addr(); ip.Is6() && ip.IsLinkLocalUnicast() && usable(a) {
			return ip
		}
	}
	return netip.Addr{}
}
