package client

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"strconv"
	"strings"

	"github.com/netup/netup/internal/core/slices"
	"github.com/netup/netup/internal/linux/rpc"
)

// Condition is what Wait waits for. All the parts that are set must hold.
// The zero Condition is that the machine is online.
type Condition struct {
	// Links must each be usable, or up if they need no address.
	Links []string
	// Any asks for any usable link, which suits a program that only listens.
	Any bool
	// Configured asks only that the links that exist have their static addresses.
	Configured bool
	// RouteTo holds hosts, by name or address. For each, the next hop toward it must have
	// answered, or the host itself if it is on-link.
	RouteTo []string
	// Connect is a HOST:PORT that must accept a TCP connection, once there is a route to it.
	Connect string
	// VRF names the VRF in which RouteTo and Connect are tried. Without those, the next hop of its
	// default route must have answered. A name is looked up both there and outside.
	VRF string
}

// ErrBadCondition says that a Condition could never hold as it is written. Test for it with errors.Is.
var ErrBadCondition = errors.New("cannot wait for that")

// target is a host to find a route to, and with a port to connect to.
type target struct {
	host string
	port uint16
}

// Wait returns nil the moment that the condition holds. It outlasts a daemon that has not started
// yet or restarts. Unless waiting is nil, Wait calls it with each new chain of reasons.
//
// When ctx ends first, the error wraps ctx.Err, and also ErrNoDaemon if no daemon was running then.
//
// Names are looked up in /etc/hosts and DNS, anew as the network changes. That does not go through
// package net, whose resolver would go on using the resolv.conf from before the lease. A program
// that may have used that resolver before the wait should connect through a Dialer after it.
func (c Client) Wait(ctx context.Context, cond Condition, waiting func([]Reason)) error {
	targets, err := cond.targets()
	if err != nil {
		return fmt.Errorf("%w: %w", ErrBadCondition, err)
	}
	var last []Reason
	report := func(chain []Reason) {
		if !slices.Equal(chain, last) && waiting != nil {
			waiting(slices.Clone(chain))
		}
		last = chain
	}
	base := rpc.Condition{Links: cond.Links, Any: cond.Any, Configured: cond.Configured, VRF: cond.VRF}
	if len(targets) == 0 {
		err = c.await(ctx, base, report)
	}
	for _, t := range targets {
		if addr, notLiteral := netip.ParseAddr(t.host); notLiteral == nil {
			err = c.reach(ctx, base, t, []netip.Addr{addr.Unmap()}, report)
		} else {
			err = c.reachName(ctx, base, t, report)
		}
		if err != nil {
			break
		}
	}
	return c.explain(ctx, err, last)
}

// explain adds the cause to the error of a wait that ctx has ended.
func (c Client) explain(ctx context.Context, err error, chain []Reason) error {
	if err == nil || ctx.Err() == nil {
		return err
	}
	if conn, absent := rpc.Dial(ctx, c.socket()); absent == nil {
		_ = conn.Close()
	} else if errors.Is(absent, ErrNoDaemon) {
		return fmt.Errorf("%w: %w", ctx.Err(), ErrNoDaemon)
	}
	if len(chain) == 0 {
		return ctx.Err()
	}
	cause := chain[len(chain)-1]
	return fmt.Errorf("%w: %s", ctx.Err(), strings.TrimPrefix(cause.Link+": "+cause.Text, ": "))
}

// await has the daemon wait.
func (c Client) await(ctx context.Context, cond rpc.Condition, report func([]Reason)) error {
	absent := func() { report([]Reason{{Code: codeNoDaemon, Text: ErrNoDaemon.Error()}}) }
	return persist(ctx, c.socket(), rpc.Request{Op: rpc.OpWait, For: cond}, absent, func(chain []Reason) error {
		report(chain)
		return nil
	})
}

func (cond Condition) targets() (all []target, err error) {
	if slices.Contains(cond.Links, "") {
		return nil, errors.New("a link's name is empty")
	}
	for _, host := range cond.RouteTo {
		all = append(all, target{host: strings.TrimSuffix(strings.TrimPrefix(host, "["), "]")})
	}
	if cond.Connect != "" {
		host, digits, _ := net.SplitHostPort(cond.Connect)
		port, err := strconv.ParseUint(digits, 10, 16)
		if err != nil || port == 0 {
			return nil, fmt.Errorf("%q is not HOST:PORT; write it as in example.org:443 or [2001:db8::1]:443", cond.Connect)
		}
		all = append(all, target{host, uint16(port)})
	}
	for _, t := range all {
		if _, err := netip.ParseAddr(t.host); err != nil && !isName(t.host) {
			return nil, fmt.Errorf("%q is neither a host name nor an address", t.host)
		}
	}
	return all, nil
}

// isName also refuses a mistyped address, such as 192.0.2.300.
func isName(s string) bool {
	const maxName, maxLabel = 253, 63
	s = strings.TrimSuffix(s, ".")
	for _, label := range strings.Split(strings.ToLower(s), ".") {
		if label == "" || len(label) > maxLabel || strings.Trim(label, "abcdefghijklmnopqrstuvwxyz0123456789-_") != "" {
			return false
		}
	}
	return len(s) <= maxName && strings.Trim(s, "0123456789.") != ""
}
