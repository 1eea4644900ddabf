package networkd

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"strings"
	"time"

	"github.com/netup/netup/internal/core/list"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/value"
)

// staticAddresses reads Address= under [Network], and each [Address], in the order in which they were written.
func (s *section) staticAddresses() {
	for _, g := range s.unit.groups {
		switch g.name {
		case "Address":
			g.asked = true
			(&section{view: s.view, pos: g.pos, entries: g.entries}).address()
		case "Network":
			for _, short := range s.shortForms(g.entries, "Address") {
				short.address()
			}
		}
	}
	s.link.Addresses = list.UniqueBy(s.link.Addresses, func(a model.Address) string { return a.Prefix.String() + a.Peer.String() })
}

// shortForms returns a section for each line of [Network] that stands for one.
func (v *view) shortForms(entries []*entry, key string) (all []*section) {
	for _, e := range entries {
		if e.Name != key {
			continue
		}
		if e.asked = true; e.Value == "" {
			v.errorf(&e.Pos, "%s has no value, which clears the earlier ones only in some versions of networkd; remove those instead", key)
		} else {
			all = append(all, &section{view: v, pos: e.Pos, entries: []*entry{e}})
		}
	}
	return all
}

func (s *section) address() {
	var a model.Address
	line := s.parse("Address", func(text string) (err error) { a.Prefix, err = parseOwnPrefix(text); return err })
	if all := s.lines("Address"); len(all) > 1 {
		s.warnf(&line.Pos, "%s replaces the address above it; give each address an [Address] section of its own", written(&line))
	}
	addr, peer := a.Prefix.Addr(), s.prefix("Peer")
	bare := addr.IsValid() && !strings.Contains(line.Value, "/")
	if a.Pos, a.Peer = line.Pos, peer.Addr(); peer.IsValid() && peer.Addr().Is4() == addr.Is4() {
		// The two lines share one prefix length, and the later one gives it.
		if (bare || s.last("Peer").Pos.Line > line.Pos.Line) && strings.Contains(s.last("Peer").Value, "/") {
			a.Prefix = netip.PrefixFrom(addr, peer.Bits())
		}
		bare = false
	} else if peer.IsValid() && addr.IsValid() {
		s.fail(new(s.last("Peer")), fmt.Errorf("%s is not of the family of %s", peer.Addr(), addr))
	}
	if bare {
		s.errorf(&line.Pos, "Address: %s has no prefix length, and versions of networkd guess different ones; write it. %s is used", addr, a.Prefix)
	}
	s.broadcast(&a)
	if label := s.parse("Label", checkLabel).Value; addr.Is4() && label != s.link.Name {
		a.Label = label
	}
	s.scope(&a)
	if hasWord("0", s.choice("PreferredLifetime", "forever infinity 0")) {
		a.Preferred = new(time.Duration)
	}
	a.NoDAD = hasWord("none ipv4", s.choice("DuplicateAddressDetection", "none ipv4 ipv6 both yes no")) && addr.Is6()
	a.NoSubnet = !s.flag("AddPrefixRoute", !s.flag("PrefixRoute", false))
	a.Metric = *cmp.Or(s.number("RouteMetric"), new(uint32))
	switch {
	case s.failed:
	case !addr.IsValid():
		s.errorf(&s.pos, "[Address] has no Address=; add one, or remove the section")
	default:
		s.link.Addresses = append(s.link.Addresses, a)
	}
}

func parseOwnPrefix(text string) (netip.Prefix, error) {
	p, err := parsePrefix(text)
	switch addr := p.Addr(); {
	case err != nil:
	case addr.IsUnspecified():
		err = fmt.Errorf("%s asks for an address from a pool, which netup does not have; write the address", value.Quote(text))
	case addr.IsMulticast():
		err = fmt.Errorf("%s is a multicast group, and netup joins none", value.Quote(text))
	}
	if err != nil {
		return netip.Prefix{}, err
	}
	return p, nil
}

func checkLabel(label string) error {
	if len(label) > value.MaxLinkName || model.Printable(label) != label {
		return errors.New(value.Quote(label) + " is not a label of up to 15 plain characters")
	}
	return nil
}

func (s *section) broadcast(a *model.Address) {
	if !a.Peer.IsValid() && s.link.Kind != "wireguard" {
		a.Broadcast = model.DefaultBroadcast(a.Prefix)
	}
	s.parse("Broadcast", func(text string) error {
		if on, err := parseBool(text); err == nil {
			if !on {
				a.Broadcast = netip.Addr{}
			}
			return nil
		}
		addr, err := value.Addr(text)
		if addr.Is4() && a.Broadcast.IsValid() {
			a.Broadcast = addr
		}
		return err
	})
}

func (s *section) scope(a *model.Address) {
	switch addr := a.Prefix.Addr(); {
	case addr.Is4() && addr.IsLoopback():
		a.Scope = model.ScopeHost
	case addr.Is4() && addr.IsLinkLocalUnicast():
		a.Scope = model.ScopeLink
	}
	s.parse("Scope", func(text string) error {
		scope, err := parseScope(text)
		if a.Prefix.Addr().Is4() { // The kernel works out that of an IPv6 address.
			a.Scope = scope
		}
		return err
	})
}

func parseScope(text string) (model.Scope, error) {
	if n, err := value.Int[uint8](text, 0, 255); err == nil {
		return model.Scope(n), nil
	}
	i, err := value.Choice(text, "global", "site", "link", "host", "nowhere")
	return [...]model.Scope{model.ScopeGlobal, model.ScopeSite, model.ScopeLink, model.ScopeHost, model.ScopeHost + 1}[i], err
}
