package cmdline

import (
	"cmp"
	"fmt"
	"net/netip"

	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/slices"
	"github.com/netup/netup/internal/core/value"
)

// readIPs applies every ip=, and what stands for one.
func (p *parser) readIPs() {
	var list []*ip
	p.each("ip", func(a *argument) error {
		if a.value == "" {
			return nil
		}
		in, err := p.parseIP(a)
		if err == nil {
			list = append(list, in)
		}
		return err
	})
	if p.args.boolean("rd.iscsi.ibft", false) {
		list = append(list, &ip{arg: p.args.last("rd.iscsi.ibft"), methods: methodIBFT})
	}
	if len(list) == 0 && p.bootIF != "" {
		list = append(list, &ip{arg: p.args.last(bootIF), methods: methodOn})
	}
	p.only(func(a *argument) error {
		switch a.value {
		case "dhcp", "on", "any":
			list = append(list, &ip{arg: a, methods: methodDHCP6})
		case "off", "none":
		default:
			return fmt.Errorf("%s is not a method; use dhcp or off", value.Quote(a.value))
		}
		return nil
	}, "ip6")

	list = p.expandIBFT(list)
	p.placeUnnamed(list)
	for i, in := range list {
		p.apply(in, i+1)
	}
}

// placeUnnamed finds the link of each ip= that names none.
func (p *parser) placeUnnamed(list []*ip) {
	named := map[string]bool{}
	for _, in := range list {
		named[in.link] = true
	}
	tops := slices.DeleteFunc(p.unaddressedTops(), func(l *link) bool { return named[l.Name] })
	for _, in := range list {
		switch {
		case in.link != "":
		case p.bootIF != "":
			in.link = p.bootIF
		case in.address.IsValid() && len(tops) == 1:
			in.link = tops[0].Name
		default:
			in.link = model.EveryNICName
		}
	}
}

func (p *parser) apply(in *ip, rank int) {
	l := p.link(in.link, in.arg)
	l.rank = cmp.Or(l.rank, rank)
	if in.clears() {
		l.methods, l.Addresses, l.Gateways = 0, nil, nil
	}
	l.methods |= in.methods
	if in.address.IsValid() {
		l.Addresses = append(l.Addresses, in.staticAddress())
	}
	if in.gateway.IsValid() {
		l.Gateways = append(l.Gateways, model.Route{To: model.FamilyOf(in.gateway).Default(), Via: in.gateway})
	}
	if in.clientID != nil {
		l.EditDHCP().ClientID = in.clientID
	}
	l.MTU, l.MAC = cmp.Or(in.mtu, l.MTU), cmp.Or(in.mac, l.MAC)
	l.EditDHCP().Hostname = cmp.Or(in.host, l.DHCP().Hostname)
	p.config.Hostname = cmp.Or(in.host, p.config.Hostname)
	p.config.Boot.Server = cmp.Or(in.server, p.config.Boot.Server)
	p.addNameServers(in.dns)
	p.config.NTP = append(p.config.NTP, in.ntp...)
}

func (in *ip) staticAddress() model.Address {
	own := in.address.Addr()
	a := model.Address{Prefix: in.address, Broadcast: model.DefaultBroadcast(in.address), Pos: in.arg.pos()}
	// A lone address has no neighbours, so the server is its peer. That makes the kernel add the route.
	if in.address.IsSingleIP() && in.server.BitLen() == own.BitLen() && in.server != own {
		a.Peer = in.server
	}
	return a
}

func (p *parser) nameserver(a *argument) error {
	p.addNameServers(p.hosts(a, "name server", commaList(a.value)...))
	return nil
}

func (p *parser) addNameServers(list []netip.Addr) {
	for _, server := range list {
		if !p.servers[server] {
			p.servers[server] = true
			p.config.DNS.Servers = append(p.config.DNS.Servers, server)
		}
	}
}
