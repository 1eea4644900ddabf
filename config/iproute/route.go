package iproute

import (
	"errors"
	"fmt"
	"net/netip"
	"sync"

	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/value"
)

// route is a model.Route while it is being read.
type route struct {
	model.Route
	in    Context
	hasTo bool
	scope string
}

var routeGrammar = sync.OnceValue(func() grammar[route] {
	g := grammar[route]{}
	g.add((*route).to, "to")
	g.add(func(r *route, s string) (err error) { r.Via, err = parseHost(s); return err }, "via")
	g.add(func(r *route, s string) (err error) { r.Source, err = parseHost(s); return err }, "src")
	g.add((*route).table, "table")
	g.add(func(r *route, s string) (err error) { r.MTU, err = value.Int(s, 68, 65520); return err }, "mtu")
	g.add((*route).metric, "metric", "priority", "preference")
	g.add((*route).dev, "dev")
	g.add(func(r *route, s string) error { r.scope = s; return nil }, "scope")
	g.add(checkProtocol, "proto", "protocol")
	g.addChoice(func(r *route, _ string) error { r.OnLink = true; return nil }, "onlink")
	g.addChoice(func(r *route, s string) error { r.Type = routeType(s); return nil }, routeTypes...)
	return g
})

// Route reads the words that follow "ip route add".
func (c Context) Route(words []string) (model.Route, error) {
	r := route{in: c}
	if err := routeGrammar().read(&r, words, "to"); err != nil {
		return model.Route{}, err
	}
	family, err := c.familyOf(r.To.Addr(), r.Via, r.Source)
	if !r.To.IsValid() {
		r.To = family.Default()
	}
	switch {
	case err != nil:
	case !r.hasTo:
		err = errors.New(`it has no destination; begin with a prefix or "default"`)
	case r.Type != model.Unicast && (r.Via.IsValid() || r.Source.IsValid() || r.MTU != 0):
		err = fmt.Errorf("a %s route sends nothing; leave out via, src and mtu", r.Type)
	case r.OnLink && !r.Via.IsValid():
		err = errors.New("onlink is about a next hop; add via, or leave it out")
	case r.scope != "" && r.scope != r.impliedScope():
		err = fmt.Errorf("scope %s: netup gives this route the scope %s; leave it out", value.Quote(r.scope), r.impliedScope())
	}
	return r.Route, err
}

func (r *route) to(word string) (err error) {
	r.hasTo = true
	if r.To, err = parsePrefix(word); err == nil && r.To != r.To.Masked() {
		return fmt.Errorf("%s has bits set beyond its length; write %s for the network, or %s for the host", r.To, r.To.Masked(), r.To.Addr())
	}
	return err
}

func (r *route) table(word string) (err error) {
	r.Table, err = r.in.RouteTable(word)
	r.InMain = r.Table == model.TableMain
	return err
}

func (r *route) metric(word string) error {
	metric, err := parseNumber(word)
	r.Metric = &metric
	return err
}

func (r *route) dev(name string) error {
	if !r.in.isOwnLink(name) {
		return fmt.Errorf("%s is not the link of this stanza; move the route to the stanza of the link that it leaves by", value.Quote(name))
	}
	return nil
}

func (c Context) isOwnLink(name string) bool {
	return name == c.Link || name == "$IFACE" || name == "${IFACE}"
}

func (r *route) impliedScope() string {
	if r.Type == model.Unicast && !r.Via.IsValid() && r.To.Addr().Is4() {
		return "link"
	}
	return "global"
}

func checkProtocol(_ *route, name string) error {
	if name != "static" {
		return fmt.Errorf("%s is not static, by which netup knows its own routes; leave it out", value.Quote(name))
	}
	return nil
}

func parseHost(word string) (netip.Addr, error) {
	addr, err := value.Addr(word)
	if err == nil && (addr.IsUnspecified() || addr.IsMulticast()) {
		err = fmt.Errorf("%s is not the address of a host", value.Quote(word))
	}
	return addr, err
}

// Covers reports whether one of a set of prefixes holds the address.
func Covers(prefixes map[netip.Prefix]bool, addr netip.Addr) bool {
	for bits := range addr.BitLen() + 1 {
		if prefixes[netip.PrefixFrom(addr, bits).Masked()] {
			return true
		}
	}
	return false
}
