package interfaces

import (
	"cmp"
	"net/netip"
	"strings"

	"github.com/netup/netup/internal/core/list"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/value"
)

// server is a name server, with the rank of the stanza that lists it.
type server struct {
	addr netip.Addr
	rank int
}

func (s *section) nameservers(o *model.Option) error {
	for word := range items(unquoted(o.Value)) {
		addr, err := parseServer(word)
		if err != nil {
			s.fail(o, err)
			continue
		}
		s.link.DNS.Servers = append(s.link.DNS.Servers, addr)
		s.servers = append(s.servers, server{addr, s.rank})
	}
	return nil
}

// parseServer takes the zone that a link-local server needs, as in fe80::1%eth0.
func parseServer(word string) (netip.Addr, error) {
	text, zone, _ := strings.Cut(word, "%")
	if addr, err := value.Addr(text); err == nil && addr.Is6() && madeOf(zone, "._-") && value.LinkName(zone) == nil {
		return addr.WithZone(zone), nil
	}
	return value.Addr(word)
}

func (s *section) search(o *model.Option) error {
	for domain := range items(unquoted(o.Value)) {
		if domain == "." {
			continue // The root is searched in any case.
		}
		if err := value.Domain(domain); err != nil {
			s.fail(o, err)
			continue
		}
		s.link.DNS.Search = append(s.link.DNS.Search, domain)
	}
	return nil
}

// listServers keeps the file's order, which the links alone do not give when their stanzas alternate.
func (r *reader) listServers() {
	list.Sort(r.servers, func(a, b server) int { return cmp.Compare(a.rank, b.rank) })
	for _, s := range list.UniqueBy(r.servers, func(s server) netip.Addr { return s.addr }) {
		r.config.FileServers = append(r.config.FileServers, s.addr)
	}
}
