package interfaces

import (
	"fmt"
	"math"
	"net/netip"
	"strings"
	"time"

	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/slices"
	"github.com/netup/netup/internal/core/value"
)

// addressing collects the address options of one stanza, which may come in any order.
type addressing struct {
	addresses []written
	masks     []mask
	// gateways come from gateway lines, and ownRoutes from route lines.
	gateways, ownRoutes []placedRoute
	// broadcast is nil for the prefix's last address.
	broadcast *netip.Addr
	// peers go with the addresses of their family, in order.
	peers     [2][]netip.Addr
	scope     model.Scope
	preferred *time.Duration
	noDAD     bool
	metric    *uint32
	// subnetMetric is that of the routes to the addresses' subnets.
	subnetMetric uint32
}

// unstated is the prefix length of an address that has none yet.
const unstated = -1

type written struct {
	addr netip.Addr
	bits int
	pos  model.Pos
}

type mask struct {
	model.Option
	// after is the index of the address above it, or -1.
	after int
}

func (s *section) address(o *model.Option) error {
	for word := range items(o.Value) {
		text, length, hasLength := strings.Cut(word, "/")
		addr, err := hostAddr(text)
		if err != nil {
			s.fail(o, err)
			s.lost[familyOfText(text)] = true
			continue
		}
		if addr.IsUnspecified() {
			continue // 0.0.0.0 is the old way to say "up, with no address".
		}
		w := written{addr, unstated, o.Pos}
		if hasLength {
			if w.bits, err = value.Netmask(length, addr.BitLen()); err != nil {
				w.bits = addr.BitLen()
				s.fail(o, fmt.Errorf("%s: %w; /%d is used", value.Quote(word), err, w.bits))
			}
		}
		s.addresses = append(s.addresses, w)
	}
	return nil
}

func familyOfText(text string) model.Family {
	if strings.Contains(text, ":") {
		return model.IPv6
	}
	return model.IPv4
}

// hostAddr reads an address that a host can have.
func hostAddr(text string) (netip.Addr, error) {
	addr, err := value.Addr(text)
	if err == nil && (addr.IsMulticast() || addr.Is4() && addr.As4()[0] == 255) {
		err = fmt.Errorf("%s is a multicast address or a netmask, not the address of a host", value.Quote(text))
	}
	return addr, err
}

func (s *section) netmask(o *model.Option) error {
	s.masks = append(s.masks, mask{*o, len(s.addresses) - 1})
	return nil
}

func (s *section) gateway(o *model.Option) error {
	words := slices.Collect(items(o.Value))
	if hasRouteWords(words) {
		r, err := s.context().Route(append([]string{"default", "via"}, words...))
		if r.OnLink = true; err == nil {
			s.gateways = append(s.gateways, placedRoute{r, o.Pos})
			return nil
		}
		if _, badHost := hostAddr(words[0]); badHost == nil {
			s.fail(o, err)
		}
		words = words[:1] // The machine can still be reached by the plain gateway.
	}
	for _, word := range words {
		addr, err := hostAddr(word)
		switch {
		case err != nil:
			s.fail(o, err)
		case addr.IsUnspecified():
			s.warn(&o.Pos, "gateway %s is no gateway, and adds no route", addr)
		default:
			s.gateways = append(s.gateways, placedRoute{model.Route{To: model.FamilyOf(addr).Default(), Via: addr}, o.Pos})
		}
	}
	return nil
}

func (s *section) setBroadcast(o *model.Option) error {
	if o.Value == "+" {
		s.broadcast = nil
		return nil
	}
	var addr netip.Addr
	if o.Value != "-" {
		var err error
		if addr, err = value.Addr(o.Value); err != nil {
			return err
		}
		if addr.Is6() {
			s.warn(&o.Pos, "broadcast %s has no effect: IPv6 has no broadcast", addr)
			return nil
		}
	}
	if addr.IsUnspecified() {
		addr = netip.Addr{}
	}
	s.broadcast = &addr
	return nil
}

func (s *section) setPeer(o *model.Option) error {
	text, _, _ := strings.Cut(o.Value, "/")
	addr, err := hostAddr(text)
	switch {
	case err != nil:
		return err
	case addr.IsUnspecified():
		s.warn(&o.Pos, "%s %s has no effect, since it is no host", o.Name, addr)
	default:
		family := model.FamilyOf(addr)
		s.peers[family] = append(s.peers[family], addr)
	}
	return nil
}

func (s *section) setScope(o *model.Option) error {
	i, err := value.Choice(o.Value, "global", "universe", "site", "link", "host")
	if err == nil {
		s.scope = [...]model.Scope{model.ScopeGlobal, model.ScopeGlobal, model.ScopeSite, model.ScopeLink, model.ScopeHost}[i]
	}
	return err
}

func (s *section) setPreferred(o *model.Option) error {
	if o.Value == "forever" {
		s.preferred = nil
		return nil
	}
	seconds, err := value.Int[uint32](o.Value, 0, math.MaxUint32)
	if err == nil {
		s.preferred = new(time.Duration(seconds) * time.Second)
	}
	return err
}

func (s *section) setDADAttempts(o *model.Option) error {
	attempts, err := value.Int(o.Value, 0, math.MaxInt32)
	if err == nil {
		s.noDAD = attempts == 0
	}
	return err
}

func (s *section) setMetric(o *model.Option) error {
	metric, err := value.Int[uint32](o.Value, 0, math.MaxUint32)
	if err == nil {
		s.metric = &metric
	}
	return err
}

func (s *section) setAddressMetric(o *model.Option) (err error) {
	s.subnetMetric, err = value.Int[uint32](o.Value, 0, math.MaxUint32)
	return err
}
