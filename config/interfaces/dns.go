package interfaces

import (
	"net/netip"
	"strings"

	"github.com/netup/netup/internal/model"
	"github.com/netup/netup/internal/value"
)

func (s *section) nameservers(o model.Option) error {
	for word := range items(unquoted(o.Value)) {
		addr, err := parseServer(word)
		if err != nil {
			s.fail(o, err)
			continue
		}
		s.link.DNS.Servers = append(s.link.DNS.Servers, addr)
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

func (s *section) search(o model.Option) error {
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
