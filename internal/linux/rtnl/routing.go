package rtnl

import (
	"errors"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

const (
	routingGroups = unix.RTMGRP_IPV4_ROUTE | unix.RTMGRP_IPV6_ROUTE | unix.RTMGRP_IPV4_RULE | 1<<(unix.RTNLGRP_IPV6_RULE-1)
	// routingPace is the least time between two wake-ups for changes that have no event of their own.
	routingPace = 20 * time.Millisecond
)

// routingWatch tells whether any route, rule or next-hop object has changed. Its socket holds only a few
// messages, and nothing reads their content, so a storm costs no more than a trickle.
type routingWatch struct{ fd int }

// watchRouting returns a watch that can be closed, even with an error.
func watchRouting() (routingWatch, error) {
	fd, err := openDescriptor(unix.NETLINK_ROUTE)
	if err != nil {
		return routingWatch{fd}, err
	}
	_ = unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_RCVBUF, 0) // The kernel raises it to its minimum.
	err = unix.Bind(fd, &unix.SockaddrNetlink{Family: unix.AF_NETLINK, Groups: routingGroups})
	_ = unix.SetsockoptInt(fd, unix.SOL_NETLINK, unix.NETLINK_ADD_MEMBERSHIP, unix.RTNLGRP_NEXTHOP) // New in Linux 5.3.
	return routingWatch{fd}, os.NewSyscallError("netlink bind", err)
}

// changed reports whether there was a change since the last call.
func (w routingWatch) changed() (changed bool) {
	const limit = 16 // What a storm adds meanwhile is for the next call.
	var first [1]byte
	for range limit {
		if _, err := transfer(unix.SYS_READ, w.fd, first[:]); err != nil && !errors.Is(err, unix.ENOBUFS) {
			break
		}
		changed = true
	}
	return changed
}
