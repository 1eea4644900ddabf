package client

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"time"

	"github.com/netup/netup/internal/linux/resolve"
	"github.com/netup/netup/internal/linux/socket"
)

const (
	// A lookup asks again after firstRepeat and then at doubling intervals, since a packet may be lost.
	firstRepeat = 500 * time.Millisecond
	// lookupLimit is how long the C library waits for one server by default.
	lookupLimit = 10 * time.Second
)

// Resolver looks addresses up with the /etc/hosts and /etc/resolv.conf of that very moment.
// Package net keeps both for five seconds, so after a lookup from before Wait, its next one may fail.
//
// The methods are those of net.Resolver, and fail with a *net.DNSError. Addresses with a route come
// first. The zero Resolver is ready to use, from any number of goroutines, and needs no daemon.
type Resolver struct {
	// source stands in for the machine's files in tests.
	source *resolve.Resolver
}

// LookupHost returns the addresses of a host, as text.
func (r Resolver) LookupHost(ctx context.Context, host string) (texts []string, err error) {
	addrs, err := r.LookupNetIP(ctx, "ip", host)
	for _, addr := range addrs {
		texts = append(texts, addr.String())
	}
	return texts, err
}

// LookupIPAddr returns the addresses of a host.
func (r Resolver) LookupIPAddr(ctx context.Context, host string) (ips []net.IPAddr, err error) {
	addrs, err := r.LookupNetIP(ctx, "ip", host)
	for _, addr := range addrs {
		ips = append(ips, net.IPAddr{IP: addr.AsSlice(), Zone: addr.Zone()})
	}
	return ips, err
}

// LookupNetIP returns the addresses of a host. The network is "ip", "ip4" or "ip6".
func (r Resolver) LookupNetIP(ctx context.Context, network, host string) ([]netip.Addr, error) {
	if network != "ip" && network != "ip4" && network != "ip6" {
		return nil, net.UnknownNetworkError(network)
	}
	source := resolve.System
	if r.source != nil {
		source = *r.source
	}
	source.No4, source.No6 = network == "ip6", network == "ip4"
	if addr, err := netip.ParseAddr(host); err == nil && source.Wants(addr.Unmap()) {
		return []netip.Addr{addr.Unmap()}, nil
	}
	if !isName(host) {
		return nil, &net.DNSError{Name: host, Err: "no such host", IsNotFound: true}
	}
	found := persistentLookup(ctx, source, host)
	if found.err == nil {
		return routableFirst(found.addrs), nil
	}
	failure := &net.DNSError{Name: host, Err: found.err.Error(), IsNotFound: errors.Is(found.err, resolve.ErrNotFound)}
	if !failure.IsNotFound {
		failure.UnwrapErr, failure.IsTemporary = ctx.Err(), true
		failure.IsTimeout = errors.Is(found.err, resolve.ErrSilent) && !errors.Is(ctx.Err(), context.Canceled)
	}
	return nil, failure
}

// persistentLookup returns the result of whichever attempt ends first.
func persistentLookup(ctx context.Context, source resolve.Resolver, host string) lookup {
	ctx, cancel := context.WithTimeout(ctx, lookupLimit)
	defer cancel()
	first := make(chan lookup, 1)
	for pause := firstRepeat; ; pause *= 2 {
		go func() {
			addrs, err := source.Lookup(ctx, host)
			select {
			case first <- lookup{addrs, err}:
			default:
			}
		}()
		select {
		case found := <-first:
			return found
		case <-time.After(pause):
		}
	}
}

func routableFirst(addrs []netip.Addr) []netip.Addr {
	var routable, rest []netip.Addr
	for _, addr := range addrs {
		if socket.Routable(addr) {
			routable = append(routable, addr)
		} else {
			rest = append(rest, addr)
		}
	}
	return append(routable, rest...)
}
