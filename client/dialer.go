package client

import (
	"cmp"
	"context"
	"net"
	"net/netip"
	"strings"
	"time"

	"github.com/netup/netup/internal/core/slices"
)

// headStart is package net's default for FallbackDelay.
const headStart = 300 * time.Millisecond

// Dialer is a net.Dialer that looks hosts up with a Resolver, and so works the moment that Wait returns.
// The zero Dialer is ready to use, from any number of goroutines.
type Dialer struct {
	// Dialer makes the connections. Its Timeout and Deadline include the lookup, and its
	// Resolver is asked only for the names of ports.
	//
	// FallbackDelay is the head start of each address over the next. If it is negative, the next
	// is tried only after a failure.
	net.Dialer

	hosts Resolver
}

// Dial is DialContext with no context.
func (d *Dialer) Dial(network, address string) (net.Conn, error) {
	return d.DialContext(context.Background(), network, address)
}

// DialContext connects as net.Dialer does. It fits the field of that name in http.Transport.
func (d *Dialer) DialContext(ctx context.Context, network, address string) (net.Conn, error) {
	family, host, withHost := splitAddress(network, address)
	if _, notLiteral := netip.ParseAddr(host); notLiteral == nil || host == "" {
		return d.Dialer.DialContext(ctx, network, address)
	}
	ctx, cancel := d.limit(ctx)
	defer cancel()
	addrs, err := d.hosts.LookupNetIP(ctx, family, host)
	if err != nil {
		return nil, &net.OpError{Op: "dial", Net: network, Err: err}
	}
	return d.race(alternating(addrs), func(addr netip.Addr) (net.Conn, error) {
		return d.Dialer.DialContext(ctx, network, withHost(addr.String()))
	})
}

// splitAddress finds the host in an address, and gives a way to replace it. The host is empty if
// there is none, or if the address is one for package net to refuse.
func splitAddress(network, address string) (family, host string, withHost func(string) string) {
	protocol, _, _ := strings.Cut(network, ":")
	switch protocol {
	case "tcp", "tcp4", "tcp6", "udp", "udp4", "udp6":
		host, port, _ := net.SplitHostPort(address)
		return "ip" + protocol[len("tcp"):], host, func(host string) string { return net.JoinHostPort(host, port) }
	case "ip", "ip4", "ip6":
		return protocol, address, func(host string) string { return host }
	}
	return "", "", nil
}

func (d *Dialer) limit(ctx context.Context) (context.Context, context.CancelFunc) {
	deadline := d.Deadline
	if end := time.Now().Add(d.Timeout); d.Timeout != 0 && (deadline.IsZero() || end.Before(deadline)) {
		deadline = end
	}
	if deadline.IsZero() {
		return context.WithCancel(ctx)
	}
	return context.WithDeadline(ctx, deadline)
}

// alternating lets the families take turns, so that one whose packets vanish costs a single head start.
func alternating(addrs []netip.Addr) (turns []netip.Addr) {
	for next := 0; len(addrs) > 0; {
		addr := addrs[next]
		turns, addrs = append(turns, addr), slices.Delete(addrs, next, next+1)
		next = max(slices.IndexFunc(addrs, func(a netip.Addr) bool { return a.Is4() != addr.Is4() }), 0)
	}
	return turns
}

// race returns the first connection, or else the error of the first address. The caller ends
// the other attempts.
func (d *Dialer) race(addrs []netip.Addr, dial func(netip.Addr) (net.Conn, error)) (net.Conn, error) {
	type attempt struct {
		place int
		conn  net.Conn
		err   error
	}
	ended, over := make(chan attempt), make(chan struct{})
	defer close(over)
	var firstErr error
	for started, failed := 0, 0; failed < started || started < len(addrs); {
		var next <-chan time.Time
		if place := started; place < len(addrs) {
			started++
			go func() {
				conn, err := dial(addrs[place])
				select {
				case ended <- attempt{place, conn, err}:
				case <-over:
					if err == nil {
						_ = conn.Close()
					}
				}
			}()
			if d.FallbackDelay >= 0 {
				next = time.After(cmp.Or(d.FallbackDelay, headStart))
			}
		}
		select {
		case <-next:
		case a := <-ended:
			if a.err == nil {
				return a.conn, nil
			}
			if failed++; a.place == 0 {
				firstErr = a.err
			}
		}
	}
	return nil, firstErr
}
