// Package resolve looks names up with the configuration of this very moment.
//
// Package net keeps resolv.conf for five seconds, for the whole process. One lookup through it
// before the lease would make the caller's first lookup after the lease fail.
package resolve

import (
	"context"
	"errors"
	"net/netip"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/netup/netup/internal/core/list"

	"golang.org/x/net/dns/dnsmessage"
)

const (
	// maxServers is how many of resolv.conf's servers the C library uses.
	maxServers = 3
	// otherFamily is how long the first addresses wait for those of the other family (RFC 8305).
	otherFamily = 50 * time.Millisecond
)

// Resolver says where the configuration is.
type Resolver struct {
	Hosts, Conf string
	Port        uint16
}

// System is the machine's own configuration.
var System = Resolver{Hosts: "/etc/hosts", Conf: "/etc/resolv.conf", Port: 53}

// Lookup returns the addresses of a name, sorted. It asks all servers at once, and each only once.
func (r Resolver) Lookup(ctx context.Context, name string) ([]netip.Addr, error) {
	if addrs := r.static(name); len(addrs) > 0 {
		return addrs, nil
	}
	servers, search := r.configuration()
	if len(servers) == 0 {
		// The C library then asks this machine.
		addrs, err := r.ask(ctx, []netip.Addr{netip.AddrFrom4([4]byte{127, 0, 0, 1})}, candidates(name, search))
		if err != nil {
			err = errors.New("no name server in " + r.Conf)
		}
		return addrs, err
	}
	return r.ask(ctx, servers, candidates(name, search))
}

func (r Resolver) static(name string) (addrs []netip.Addr) {
	name = strings.TrimSuffix(name, ".")
	for _, words := range lines(r.Hosts) {
		addr, err := netip.ParseAddr(words[0])
		if err == nil && slices.ContainsFunc(words[1:], func(w string) bool { return strings.EqualFold(w, name) }) {
			addrs = append(addrs, addr)
		}
	}
	return sorted(addrs)
}

func (r Resolver) configuration() (servers []netip.Addr, search []string) {
	for _, words := range lines(r.Conf) {
		switch words[0] {
		case "nameserver":
			if addr, err := netip.ParseAddr(words[1]); err == nil && len(servers) < maxServers {
				servers = append(servers, addr)
			}
		case "search", "domain":
			search = words[1:]
		}
	}
	return servers, search
}

// lines returns the words of each line that has two or more. A file that cannot be read has none.
func lines(path string) (all [][]string) {
	text, _ := os.ReadFile(path)
	for line := range strings.Lines(string(text)) {
		line, _, _ = strings.Cut(line, "#")
		if words := strings.Fields(line); len(words) >= 2 {
			all = append(all, words)
		}
	}
	return all
}

// candidates returns the rooted names to try, in the C library's order.
func candidates(name string, search []string) (names []string) {
	if strings.HasSuffix(name, ".") {
		return []string{name}
	}
	for _, domain := range search {
		if domain = strings.Trim(domain, "."); domain != "" {
			names = append(names, name+"."+domain+".")
		}
	}
	if strings.Contains(name, ".") {
		return slices.Insert(names, 0, name+".")
	}
	return append(names, name+".")
}

func (r Resolver) ask(ctx context.Context, servers []netip.Addr, names []string) (addrs []netip.Addr, err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	type answer struct {
		addrs []netip.Addr
		err   error
	}
	answers := make(chan answer, 2*len(servers))
	for _, server := range servers {
		for _, family := range []dnsmessage.Type{dnsmessage.TypeA, dnsmessage.TypeAAAA} {
			go func() {
				addrs, err := search(ctx, netip.AddrPortFrom(server, r.Port), names, family)
				answers <- answer{addrs, err}
			}()
		}
	}
	for range cap(answers) {
		a := <-answers
		if len(a.addrs) > 0 && len(addrs) == 0 {
			defer time.AfterFunc(otherFamily, cancel).Stop()
		}
		addrs = append(addrs, a.addrs...)
		if err == nil {
			err = a.err
		}
	}
	if len(addrs) > 0 {
		return sorted(addrs), nil
	}
	return nil, err
}

func sorted(addrs []netip.Addr) []netip.Addr {
	list.Sort(addrs, netip.Addr.Compare)
	return slices.Compact(addrs)
}
