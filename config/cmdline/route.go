package cmdline

import (
	"fmt"
	"net/netip"

	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/value"
)

func (p *parser) readRoutes() {
	subnets, fallback := p.subnets(), p.routeFallback()
	p.each("rd.route", func(a *argument) error {
		a.link = p.nameIfAny(split(a.value).withMAC(2).at(2))
		route, name, err := p.parseRoute(a.value)
		if err != nil {
			return err
		}
		for bits := route.Via.BitLen(); name == "" && bits > 0; bits-- {
			name = subnets[netip.PrefixFrom(route.Via, bits).Masked()]
		}
		if name == "" {
			name = fallback
		}
		l := p.covered(name, a)
		route.Adjacent = true
		l.Routes = append(l.Routes, route)
		return nil
	})
}

// parseRoute reads NET[/LEN]:[GW][:IFACE].
func (p *parser) parseRoute(text string) (route model.Route, link string, err error) {
	f := split(text).withMAC(2)
	if err := f.endAt(3, "rd.route=NET/LEN:GW:IFACE, with IPv6 addresses in brackets"); err != nil {
		return route, "", err
	}
	if route.To, err = value.Prefix(unbracket(f[0])); err != nil {
		return route, "", fmt.Errorf("destination: %w", err)
	}
	route.To = route.To.Masked()
	if route.Via, err = parseGateway(f.at(1), route.To.Addr()); err == nil && f.at(2) != "" {
		link, err = p.linkName("interface", f[2])
	}
	return route, link, err
}

// subnets returns the first link that has each static prefix.
func (p *parser) subnets() map[netip.Prefix]string {
	subnets := map[netip.Prefix]string{}
	for _, l := range p.order {
		for _, a := range l.Addresses {
			if subnet := a.Prefix.Masked(); subnets[subnet] == "" {
				subnets[subnet] = l.Name
			}
		}
	}
	return subnets
}

// routeFallback returns the link of a route whose gateway is in no static prefix.
func (p *parser) routeFallback() string {
	canRoute := func(l *link) bool { return l != nil && (len(l.Addresses) > 0 || l.methods.has(automatic)) }
	if boot := p.links[p.config.BootDevice]; canRoute(boot) {
		return boot.Name
	}
	var first *link
	for _, l := range p.order {
		if canRoute(l) && (first == nil || l.rank > 0 && (first.rank == 0 || l.rank < first.rank)) {
			first = l
		}
	}
	if first == nil {
		return model.EveryNICName
	}
	return first.Name
}
