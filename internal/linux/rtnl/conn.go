// Package rtnl is the only user of rtnetlink, and of WireGuard's generic netlink. It turns the values of package kernel into messages, and back.
//
// It builds messages with vishvananda/netlink's package nl, but makes none of that library's typed calls.
// Their reads use other sockets than their subscriptions, so an answer has no place among the events.
// They cannot express a route's lifetime, a next-hop object, an address's origin or a rule's unknown
// attributes, and they would add 450 kB to the binary.
package rtnl

import (
	"cmp"
	"errors"
	"net/netip"
	"os"
	"sync/atomic"
	"time"

	"github.com/vishvananda/netlink/nl"
	"golang.org/x/sys/unix"

	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/list"
)

const (
	eventBuffer = 4 << 20
	// maxBacklog bounds one Poll's memory and time under a storm. A dump replaces the excess.
	maxBacklog = 1 << 15
)

// Conn is the connection to the kernel of the network namespace in which it was opened.
// Only one goroutine may use it.
type Conn struct {
	// requests carries changes and dumps. events carries the kernel's broadcasts, and the answers
	// to reads of single links and addresses, which thereby keep their place among them.
	// lookups is free while the other two are being read.
	requests, events, lookups *socket
	// generic is for the drivers that are not configured by rtnetlink.
	generic *socket
	floods  floods
	routing routingWatch
	bell    bell
	// rung is set from when the bell has rung for an event until it is armed again.
	rung  atomic.Bool
	ready chan struct{}
	// sources is a UDP socket that is only ever connected, to learn which IPv6 source the kernel picks.
	sources int
	// globalIPv6 is set once the machine has had an IPv6 address that a far host could answer.
	globalIPv6 bool

	backlog []kernel.Event
	// names tell an address's label from its link's name.
	names map[int]string
	// opened holds CarrierChanges for links that came up with carrier, until they are running.
	opened map[int]uint32
	// lateLinks and lateVLANs are the links to read, because an event showed only part of a change.
	lateLinks, lateVLANs map[int]struct{}
	// nextHops are the next-hop objects that reported routes use.
	nextHops map[uint32]struct{}
	tracked  trackedRoutes
	// watched holds the neighbours whose changes are reported, by link.
	watched map[int][]netip.Addr
	// lost is set while only a dump can tell the state.
	lost   atomic.Bool
	redump *time.Timer
}

// Open subscribes to the kernel's events.
func Open() (*Conn, error) {
	c := &Conn{
		ready: make(chan struct{}, 1), names: map[int]string{}, opened: map[int]uint32{},
		lateLinks: map[int]struct{}{}, lateVLANs: map[int]struct{}{}, nextHops: map[uint32]struct{}{},
		tracked: trackedRoutes{slots: map[slot][]*trackedRoute{}}, watched: map[int][]netip.Addr{},
	}
	c.sources, _ = unix.Socket(unix.AF_INET6, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0) // Without IPv6 it is never used.
	var errs [6]error
	c.routing, errs[3] = watchRouting()
	c.requests, errs[0] = openSocket()
	c.events, errs[1] = openSocket()
	c.lookups, errs[2] = openSocket()
	c.floods, errs[4] = openFloods()
	c.generic, errs[5] = openProtocol(unix.NETLINK_GENERIC)
	if err := cmp.Or(errs[:]...); err != nil {
		c.Close()
		return nil, err
	}
	c.lost.Store(true)
	if err := c.subscribe(); err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

func (c *Conn) subscribe() error {
	fd := c.events.fd
	if unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_RCVBUFFORCE, eventBuffer) != nil {
		// In a user namespace rmem_max is the limit. A smaller buffer only means more dumps.
		_ = unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_RCVBUF, eventBuffer)
	}
	if err := eventFilter(nil).Attach(fd); err != nil {
		return os.NewSyscallError("netlink filter", err)
	}
	const groups = unix.RTMGRP_LINK | unix.RTMGRP_NEIGH | unix.RTMGRP_IPV4_IFADDR | unix.RTMGRP_IPV6_IFADDR | unix.RTMGRP_IPV6_PREFIX | routingGroups
	if err := unix.Bind(fd, &unix.SockaddrNetlink{Family: unix.AF_NETLINK, Groups: groups}); err != nil {
		return os.NewSyscallError("netlink bind", err)
	}
	for _, group := range []int{unix.RTNLGRP_NEXTHOP, unix.RTNLGRP_BRVLAN} {
		_ = unix.SetsockoptInt(fd, unix.SOL_NETLINK, unix.NETLINK_ADD_MEMBERSHIP, group) // Both are newer than Linux 5.2.
	}
	var err error
	c.bell, err = newBell(c.events.fd, c.floods.events.fd, c.routing.fd)
	if err == nil {
		go c.bell.listen(c.ring)
	}
	return err
}

func (c *Conn) ring(socket int) {
	if socket == c.routing.fd {
		time.AfterFunc(routingPace, func() { c.bell.arm(socket) })
	} else {
		c.rung.Store(true)
	}
	c.wake()
}

// Ready fires when Poll may have something. It must be called anew for each wait.
func (c *Conn) Ready() <-chan struct{} {
	if c.rung.Swap(false) {
		c.bell.arm(c.events.fd)
		c.bell.arm(c.floods.events.fd)
	}
	return c.ready
}

func (c *Conn) wake() {
	select {
	case c.ready <- struct{}{}:
	default:
	}
}

// Close frees the sockets. It changes nothing in the kernel.
func (c *Conn) Close() {
	if c.redump != nil {
		c.redump.Stop()
	}
	if c.tracked.timer != nil {
		c.tracked.timer.Stop()
	}
	c.bell.close()
	for _, fd := range []int{c.routing.fd, c.sources, c.events.fd, c.floods.events.fd, c.requests.fd, c.lookups.fd, c.generic.fd} {
		unix.Close(fd)
	}
}

// Poll returns the events since the last call, in order, without waiting for any. The first call
// returns a Dump. Events that follow a Dump may repeat what it already shows.
func (c *Conn) Poll() []kernel.Event {
	c.drainFloods()
	rerouted := c.routing.changed()
	c.drain()
	if c.lost.Load() {
		c.dump()
		c.drain()
	}
	c.readLate()
	if lapsed := c.checkLifetimes(); lapsed || rerouted {
		c.emit(kernel.RoutingChanged{})
	}
	if c.lost.Load() {
		c.wake()
	}
	events := c.backlog
	c.backlog = nil
	return events
}

// drain empties the event socket. After an overflow the kernel drops events, and says nothing
// more, until that has happened.
func (c *Conn) drain() {
	for {
		datagram, err := c.events.receive()
		if errors.Is(err, unix.ENOBUFS) {
			c.lost.Store(true)
			continue
		}
		if err != nil {
			return
		}
		if len(c.backlog) > maxBacklog {
			c.lost.Store(true)
		}
		if c.lost.Load() {
			continue
		}
		for m := range messages(datagram).all {
			c.handle(m)
		}
	}
}

func (c *Conn) emit(e kernel.Event) { c.backlog = append(c.backlog, e) }

func (c *Conn) handle(m message) {
	switch m.typ {
	case unix.RTM_NEWLINK, unix.RTM_DELLINK:
		c.handleLink(m)
	case unix.RTM_NEWVLAN, unix.RTM_DELVLAN:
		c.lateVLANs[indexOf(m)] = struct{}{}
	case unix.RTM_NEWADDR, unix.RTM_DELADDR:
		c.handleAddr(m)
	case unix.RTM_NEWROUTE, unix.RTM_DELROUTE:
		c.handleRoute(m)
	case unix.RTM_NEWNEXTHOP, unix.RTM_DELNEXTHOP:
		c.handleNextHop(m)
	case unix.RTM_NEWRULE, unix.RTM_DELRULE:
		c.handleRule(m)
	case unix.RTM_NEWNEIGH, unix.RTM_DELNEIGH:
		c.handleNeighbour(m)
	case unix.RTM_NEWPREFIX: // A router has advertised, and may have changed the lifetimes of its routes.
		c.checkLifetimesIn(settleTime)
	}
}

// indexOf returns the link that a link, address or VLAN message is about.
func indexOf(m message) int { return int(native.Uint32(m.body[4:])) }

// readLate reads what the events left open. A read can cause events that leave more open, such as
// a port's carrier and then its bridge's; what a storm adds meanwhile waits for the next Poll.
func (c *Conn) readLate() {
	const depth = 8
	for range depth {
		if len(c.lateLinks)+len(c.lateVLANs) == 0 {
			return
		}
		for _, index := range list.Keys(c.lateLinks) {
			c.readLink(index)
			c.drain()
		}
		for _, index := range list.Keys(c.lateVLANs) {
			c.readVLANs(index)
		}
	}
	c.wake()
}

// readBack has the kernel put its answer among the events.
func (c *Conn) readBack(req *nl.NetlinkRequest) {
	if c.events.send(req) != nil {
		c.lost.Store(true)
	}
}
