package client

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/netup/netup/internal/core/list"
	"github.com/netup/netup/internal/core/slices"
	"github.com/netup/netup/internal/linux/resolve"
	"github.com/netup/netup/internal/linux/rpc"
	"github.com/netup/netup/internal/linux/socket"
)

const (
	// attemptLimit ends one lookup or connection attempt. Attempts overlap, so it delays no other.
	attemptLimit = 5 * time.Second
	// Attempts that nothing prompts are a tenth of the wait so far apart, within these bounds.
	minRetry, maxRetry = 100 * time.Millisecond, time.Second
	// crowding is the least time between attempts, for each that is under way.
	crowding = 5 * time.Millisecond
	// maxAddresses is how many of a name's addresses are tried in each family.
	maxAddresses = 8
)

// reach waits for a route to one of the addresses, and then connects if the target has a port.
func (c Client) reach(ctx context.Context, cond rpc.Condition, t target, addrs []netip.Addr, report func([]Reason)) error {
	cond.RouteTo = addrs
	if err := c.await(ctx, cond, report); err != nil || t.port == 0 {
		return err
	}
	failed := func(why string) {
		to := net.JoinHostPort(t.host, fmt.Sprint(t.port))
		report([]Reason{{Code: codeNoConnection, Text: "cannot connect to " + to + ": " + why}})
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	results := make(chan error)
	for _, addr := range addrs {
		go keepTrying(ctx, nil, results, func(ctx context.Context) error { return connect(ctx, cond.VRF, netip.AddrPortFrom(addr, t.port)) })
	}
	// The addresses may fail in different ways, and the reason should not flicker between them.
	silence, refused := time.After(minRetry), false
	for {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-silence:
			failed("no answer")
		case err := <-results:
			if err == nil {
				return nil
			}
			if errno, ok := errors.AsType[syscall.Errno](err); ok && (errno == syscall.ECONNREFUSED || !refused) {
				silence, refused = nil, errno == syscall.ECONNREFUSED
				failed(errno.Error())
			}
		}
	}
}

func connect(ctx context.Context, vrf string, to netip.AddrPort) error {
	conn, err := socket.Via{VRF: vrf}.Dial(ctx, socket.Stream, to)
	if err == nil {
		_ = conn.Close()
	}
	return err
}

// reachName is reach for whatever addresses the name has at the time.
func (c Client) reachName(ctx context.Context, cond rpc.Condition, t target, report func([]Reason)) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	lookups := c.keepResolving(ctx, cond.VRF, t.host)
	unresolved := Reason{Code: codeUnresolved, Text: "cannot resolve " + t.host + ": no name server has answered"}

	// Until the name resolves, the only use of this wait is to learn why the machine, or the VRF, is offline.
	step := begin(ctx, func(ctx context.Context, report func([]Reason)) error {
		err := c.await(ctx, rpc.Condition{VRF: cond.VRF}, report)
		if err == nil {
			report(nil)
			<-ctx.Done()
		}
		return err
	})
	var addrs []netip.Addr
	var chain []Reason
	for {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case err := <-step.done:
			if addrs == nil && err == nil {
				err = ctx.Err()
			}
			return err
		case chain = <-step.chains:
		case found := <-lookups:
			if found.err != nil {
				unresolved.Text = "cannot resolve " + t.host + ": " + found.err.Error()
			} else if !slices.Equal(found.addrs, addrs) {
				addrs = found.addrs
				step.cancel()
				step = begin(ctx, func(ctx context.Context, report func([]Reason)) error {
					return c.reach(ctx, cond, t, found.addrs, report)
				})
			}
		}
		if addrs == nil {
			report(append([]Reason{unresolved}, chain...))
		} else if chain != nil {
			report(chain)
		}
	}
}

// background is a wait on a goroutine of its own.
type background struct {
	chains chan []Reason
	done   chan error
	cancel context.CancelFunc
}

func begin(ctx context.Context, wait func(context.Context, func([]Reason)) error) background {
	ctx, cancel := context.WithCancel(ctx)
	b := background{chains: make(chan []Reason), done: make(chan error, 1), cancel: cancel}
	go func() { b.done <- wait(ctx, func(chain []Reason) { offer(ctx, b.chains, chain) }) }()
	return b
}

type lookup struct {
	addrs []netip.Addr
	err   error
}

// keepResolving looks the name up again whenever the daemon reports a change or resolv.conf is written.
func (c Client) keepResolving(ctx context.Context, vrf, name string) <-chan lookup {
	watcher := rpc.NewWatcher()
	lookups := make(chan lookup)
	go func() {
		_ = c.Watch(ctx, func(Event) error { // without it, the timer still retries
			select {
			case watcher.Changed <- struct{}{}:
			default:
			}
			return nil
		})
	}()
	go func() {
		defer watcher.Close()
		keepTrying(ctx, watcher.Changed, lookups, func(ctx context.Context) lookup {
			watcher.Add(resolve.System.Conf)
			addrs, err := lookupFor(ctx, vrf, name)
			// A server that rotates its addresses must not restart the wait.
			list.Sort(addrs, netip.Addr.Compare)
			if len(addrs) > 2*maxAddresses { // the ends hold both families
				addrs = slices.Delete(addrs, maxAddresses, len(addrs)-maxAddresses)
			}
			return lookup{addrs, err}
		})
	}()
	return lookups
}

// lookupFor asks both in the VRF and outside it, since resolv.conf does not say on which side its
// servers are. The first to find the name wins.
func lookupFor(ctx context.Context, vrf, name string) ([]netip.Addr, error) {
	if vrf == "" {
		return resolve.System.Lookup(ctx, name)
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	outside := make(chan lookup, 1)
	go func() {
		addrs, err := resolve.System.Lookup(ctx, name)
		if outside <- (lookup{addrs, err}); err == nil {
			cancel()
		}
	}()
	inside := resolve.System
	inside.VRF = vrf
	addrs, err := inside.Lookup(ctx, name)
	if err == nil {
		return addrs, nil
	}
	if found := <-outside; found.err == nil || errors.Is(found.err, resolve.ErrNotFound) {
		return found.addrs, found.err
	}
	return nil, err
}

// keepTrying starts an attempt at once, at each prompt and at intervals, until ctx ends.
func keepTrying[T any](ctx context.Context, prompt <-chan struct{}, results chan<- T, try func(context.Context) T) {
	var attempts sync.WaitGroup
	defer attempts.Wait()
	var underWay atomic.Int64
	for start := time.Now(); ctx.Err() == nil; {
		others := underWay.Add(1) - 1
		attempts.Go(func() {
			defer underWay.Add(-1)
			limited, cancel := context.WithTimeout(ctx, attemptLimit)
			defer cancel()
			offer(ctx, results, try(limited))
		})
		_ = rpc.Pause(ctx, time.Millisecond+time.Duration(others)*crowding)
		select {
		case <-ctx.Done():
		case <-prompt:
		case <-time.After(min(max(time.Since(start)/10, minRetry), maxRetry)):
		}
	}
}

func offer[T any](ctx context.Context, to chan<- T, value T) {
	select {
	case to <- value:
	case <-ctx.Done():
	}
}
