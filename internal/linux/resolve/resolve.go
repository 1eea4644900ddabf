// Package resolve looks names up with the configuration of this very moment.
//
// Package net keeps resolv.conf for five seconds, for the whole process. One lookup through it
// before the lease would make the caller's first lookup after the lease fail.
package resolve

import (
	"context"
	"errors"
	"net/netip"
	"time"

	"golang.org/x/net/dns/dnsmessage"

	"github.com/netup/netup/internal/core/list"
	"github.com/netup/netup/internal/core/slices"
	"github.com/netup/netup/internal/linux/socket"
)

const (
	// otherFamily is how long the first usable addresses wait for those of the other family (RFC 8305).
	otherFamily = 50 * time.Millisecond
	// earlierName is how long they wait if the other family may yet find a name earlier in the search list.
	earlierName = time.Second
	// earlierServer is how long a server's addresses wait for those of one that is listed before it.
	earlierServer = 200 * time.Millisecond
	// laterServer is how long the first server's denial waits for another that knows the name.
	laterServer = time.Second
)

// Resolver says where the configuration is.
type Resolver struct {
	Hosts, Conf string
	Port        uint16
	// No4 and No6 each leave out the addresses of one family.
	No4, No6 bool
	// Also are servers to ask beside those of Conf.
	Also []netip.Addr
	// Via steers the questions.
	socket.Via
}

// System is the machine's own configuration.
var System = Resolver{Hosts: "/etc/hosts", Conf: "/etc/resolv.conf", Port: 53}

// ErrNotFound says that a server has denied the name, and ErrSilent that none has answered in time.
var (
	ErrNotFound = errors.New("has no address for it")
	ErrSilent   = errors.New("does not answer")
)

// Lookup returns the addresses of a name: IPv4 first, and otherwise in the order of their source.
// It asks all servers at once, each only once, and prefers the answer of the first.
func (r Resolver) Lookup(ctx context.Context, name string) ([]netip.Addr, error) {
	if addrs := r.static(name); len(addrs) > 0 {
		return addrs, nil
	}
	conf := r.configuration()
	if conf.servers = list.Add(conf.servers, r.Also...); len(conf.servers) > 0 {
		return r.ask(ctx, conf, name)
	}
	// The C library then asks this machine.
	conf.servers = []netip.Addr{netip.AddrFrom4([4]byte{127, 0, 0, 1})}
	addrs, err := r.ask(ctx, conf, name)
	if err != nil {
		err = errors.New("no name server in " + r.Conf)
	}
	return addrs, err
}

// finding is what a server says of a name.
type finding struct {
	addrs []netip.Addr
	// candidate is the place, in the search list, of the name that has these addresses.
	candidate int
	err       error
}

func (r Resolver) ask(ctx context.Context, conf configuration, name string) ([]netip.Addr, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	findings := make([]chan finding, len(conf.servers))
	for i, addr := range conf.servers {
		findings[i] = make(chan finding, 1)
		go func() {
			f := r.askServer(ctx, server{netip.AddrPortFrom(addr, r.Port), conf.onlyTCP, r.Via}, conf.candidates(name))
			findings[i] <- f
			if f.err == nil {
				time.AfterFunc(earlierServer, cancel)
			} else if i == 0 && errors.Is(f.err, ErrNotFound) {
				time.AfterFunc(laterServer, cancel)
			}
		}()
	}
	var err error
	for _, next := range findings {
		f := <-next
		if f.err == nil {
			return f.addrs, nil
		}
		if err == nil || errors.Is(f.err, ErrNotFound) && !errors.Is(err, ErrNotFound) {
			err = f.err
		}
	}
	return nil, err
}

// askServer searches each family by itself, since some servers drop the questions for one.
func (r Resolver) askServer(ctx context.Context, s server, names []string) (best finding) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	findings, pending := make(chan finding), 0
	for family, unwanted := range map[dnsmessage.Type]bool{dnsmessage.TypeA: r.No4, dnsmessage.TypeAAAA: r.No6} {
		if !unwanted {
			pending++
			go func() { findings <- s.search(ctx, names, family) }()
		}
	}
	for range pending {
		switch f := <-findings; {
		case f.err != nil:
			// A name is denied only if it is in both families.
			if best.addrs == nil && (best.err == nil || errors.Is(best.err, ErrNotFound)) {
				best = f
			}
		case best.addrs == nil || f.candidate < best.candidate:
			best = f
		case f.candidate == best.candidate:
			best.addrs = append(best.addrs, f.addrs...)
		}
		if best.candidate > 0 {
			time.AfterFunc(earlierName, cancel)
		} else if slices.ContainsFunc(best.addrs, socket.Routable) {
			time.AfterFunc(otherFamily, cancel)
		}
	}
	best.addrs = ordered(best.addrs)
	return best
}

// ordered drops repeats and puts IPv4 first. It keeps the turns that a server gives its addresses.
func ordered(addrs []netip.Addr) []netip.Addr {
	var v4, v6 []netip.Addr
	for _, addr := range list.Unique(addrs) {
		if addr.Is4() {
			v4 = append(v4, addr)
		} else {
			v6 = append(v6, addr)
		}
	}
	return append(v4, v6...)
}
