package networkd

import (
	"cmp"
	"strings"

	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/slices"
	"github.com/netup/netup/internal/core/value"
)

// leaseMetric is what networkd gives the routes of a lease where RouteMetric= says nothing.
const leaseMetric = 1024

// methods reads how the link gets addresses beside its static ones.
func (s *section) methods(master *netdev) {
	l := s.link
	dhcp := s.choice("DHCP", "no yes ipv4 ipv6 none both v4 v6")
	dhcp6 := hasWord("yes both ipv6 v6", dhcp)
	l.DHCP4 = hasWord("yes both ipv4 v4", dhcp) && l.Name != model.Loopback

	linkLocal := s.linkLocal(master)
	ra, v6 := s.merged("IPv6AcceptRA"), s.merged("DHCPv6")
	stated := s.choice("IPv6AcceptRA IPv6AcceptRouterAdvertisements", "no yes")
	forwards := slices.Contains(l.Sysctls, model.Sysctl{Family: model.IPv6, Key: "forwarding", Value: "1"}) ||
		hasWord("yes ipv6 both", s.choice("IPForward", "no yes ipv4 ipv6 both kernel"))
	if o := s.last("IPForward"); o.Name != "" && !hasWord("no kernel", s.choice("IPForward", "no yes ipv4 ipv6 both kernel")) {
		s.warnf(&o.Pos, "%s is not applied; %s", written(&o), useSysctl)
	}
	accepts := linkLocal && (stated == "yes" || stated == "" && !forwards)
	withoutRA := v6.choice("WithoutRA", "no solicit information-request yes")
	always := ra.choice("DHCPv6Client", "no yes always") == "always"
	if o := ra.last("DHCPv6Client"); accepts && ra.choice("DHCPv6Client", "no yes always") == "no" {
		s.warnf(&o.Pos, "%s is not applied: netup starts DHCPv6 when a router asks for it", written(&o))
	}
	static6 := l.Asks(model.IPv6)
	switch {
	case !linkLocal:
	case dhcp6 && hasWord("solicit yes", withoutRA), accepts && always:
		l.IPv6 = model.IPv6DHCP
	case dhcp6 && withoutRA == "information-request":
		l.IPv6 = model.IPv6Stateless
	case !accepts:
		if dhcp6 {
			s.warnf(new(s.last("DHCP").Pos), "DHCPv6 never starts, since the link hears no router; add WithoutRA=solicit under [DHCPv6]")
		}
	case dhcp6 && !l.DHCP4:
		l.IPv6 = model.IPv6Either
	case dhcp6 || stated == "yes" || ra.entries != nil || s.routesByAdvertisement() || l.Asks(model.IPv4) && !static6:
		l.IPv6 = model.IPv6Auto
	case !l.Addressed():
		s.listeners = append(s.listeners, l)
	}
	// Routers are heard on every link, but "online" waits only for what the file asks for.
	switch {
	case l.IPv6 == model.IPv6Unasked:
	case l.DHCP4 && dhcp6:
		l.EitherFamily = true
	case dhcp6:
	case l.Asks(model.IPv4):
		l.Unawaited[model.IPv6] = true
	case !static6:
		l.Need = model.NeedOptional
	}
	if l.Name != model.Loopback && !master.is("bond") {
		s.hearRouters(linkLocal, accepts, ra.flag("UseAutonomousPrefix", true))
	}
	s.leases(dhcp6)
}

// linkLocal reports whether the link gets an IPv6 link-local address, without which it hears no router.
func (s *section) linkLocal(master *netdev) bool {
	stated := s.choice("LinkLocalAddressing", "no yes ipv4 ipv6 fallback ipv4-fallback")
	if o := s.last("LinkLocalAddressing"); stated != "" && !hasWord("no ipv6", stated) {
		s.warnf(&o.Pos, "%s: the IPv4 link-local address is not applied", written(&o))
	}
	const key = "IPv6LinkLocalAddressGenerationMode"
	mode := s.choice(key, "eui64 none stable-privacy random")
	if hasWord("stable-privacy random", mode) {
		s.warnf(new(s.last(key).Pos), "%s is not applied: the address comes from the MAC", written(new(s.last(key))))
	}
	wanted := hasWord("yes ipv6 fallback", stated) || stated == "" && !master.is("bridge")
	return wanted && mode != "none" && !master.is("bond") && s.link.Name != model.Loopback
}

// hearRouters states what networkd does itself, and netup leaves to the kernel.
func (v *view) hearRouters(linkLocal, accepts, slaac bool) {
	const noAddress, despiteForwarding = 1, 2
	if !linkLocal {
		v.sysctl(model.IPv6, "addr_gen_mode", noAddress)
	}
	if !accepts {
		v.sysctl(model.IPv6, "accept_ra", 0)
		return
	}
	if v.sysctl(model.IPv6, "accept_ra", despiteForwarding); !slaac {
		v.sysctl(model.IPv6, "autoconf", 0)
	}
}

func (v *view) routesByAdvertisement() bool {
	for _, g := range v.unit.groups {
		for _, e := range g.entries {
			if e.Value == "_ipv6ra" {
				return true
			}
		}
	}
	return false
}

// leases reads what the clients send, and what is taken of their answers. The old [DHCP] speaks for both families.
func (s *section) leases(dhcp6 bool) {
	l := s.link
	v4, v6, ra := s.merged("DHCP", "DHCPv4"), s.merged("DHCP", "DHCPv6"), s.merged("DHCP", "IPv6AcceptRA")
	ownRA := s.merged("IPv6AcceptRA")

	var use4, use6 model.LeaseUse
	use4.IgnoreRoutes = !v4.flag("UseRoutes", true)
	use4.IgnoreGateway = !v4.flag("UseGateway", !use4.IgnoreRoutes)
	use4.IgnoreDNS, use4.IgnoreSearch = !v4.flag("UseDNS", true), !s.searches(v4, "DHCPv4")
	use4.IgnoreMTU, use4.IgnoreNTP, use4.IgnoreHostname = !v4.flag("UseMTU", false), !v4.flag("UseNTP", true), !v4.flag("UseHostname", true)
	use4.Table, _ = v4.table("RouteTable")
	metric := v4.number("RouteMetric")
	use4.SubnetMetric = *cmp.Or(metric, new(uint32(leaseMetric)))

	use6.IgnoreGateway, use6.IgnoreRoutes = !ownRA.flag("UseGateway", true), !ownRA.flag("UseRoutePrefix", true)
	use6.IgnoreMTU, use6.IgnoreNTP = !ownRA.flag("UseMTU", true), !v6.flag("UseNTP", true)
	use6.Table, _ = ra.table("RouteTable")
	// netup has one switch for what DHCPv6 and the routers say of DNS.
	fromRouters, fromDHCP := ra.flag("UseDNS", true), v6.flag("UseDNS", true)
	if use6.IgnoreDNS = !fromRouters && (!fromDHCP || !dhcp6); fromRouters != fromDHCP && dhcp6 {
		s.warnf(new(cmp.Or(ra.last("UseDNS").Pos, v6.last("UseDNS").Pos)), "UseDNS is not applied unless [DHCPv6] and [IPv6AcceptRA] agree on it")
	}
	fromRouters, fromDHCP = s.searches(ra, "IPv6AcceptRA"), s.searches(v6, "DHCPv6")
	use6.IgnoreSearch = !fromRouters && !fromDHCP
	routerMetric := ra.routerMetric()

	options := model.DHCPOptions{
		Hostname: cmp.Or(v4.parse("Hostname", value.Domain).Value, v6.parse("Hostname", value.Domain).Value), Metric: metric, FirstMetric: leaseMetric,
		VendorClass: v4.parse("VendorClassIdentifier", checkOption).Value,
	}
	anonymous, named4, named6 := v4.flag("Anonymize", false), v4.flag("SendHostname", true), v6.flag("SendHostname", true)
	options.NoHostname = anonymous || !named4 || !named6 && !l.DHCP4
	options.Identity = [2]model.Identity{v4.identity(model.IPv4), s.merged("DHCP", "DHCPv4", "DHCPv6").identity(model.IPv6)}
	if v4.choice("ClientIdentifier", "mac duid") == "mac" || anonymous {
		options.Identity[model.IPv4] = model.Identity{WithMAC: true}
	}

	if l.DHCP4 {
		l.Leases[model.IPv4] = use4
	} else {
		options.Metric = nil
	}
	if l.Autoconfigures() {
		l.Leases[model.IPv6] = use6
		if routerMetric != 0 {
			s.sysctl(model.IPv6, "ra_defrtr_metric", int(routerMetric))
		}
	}
	if l.DHCP4 || l.Autoconfigures() {
		l.DHCPOptions = &options
	}
}

// searches reports whether the domains that one protocol learns are searched. [Network] and networkd.conf give the default.
func (s *section) searches(own *section, name string) bool {
	const key, words = "UseDomains UseDomainName", "no yes route"
	general := s.overGlobal("Network", name).choice(key, words)
	return cmp.Or(own.choice(key, words), general) == "yes"
}

// routerMetric returns that for routers of medium preference, of one metric or of HIGH:MEDIUM:LOW.
func (s *section) routerMetric() (metric uint32) {
	s.parse("RouteMetric", func(text string) (err error) {
		if three := strings.Split(text, ":"); len(three) == 3 {
			text = three[1]
		}
		metric, err = parseNumber(text, 1<<32-1)
		return err
	})
	return metric
}

// settleLeases is for what depends on all the links.
func (r *reader) settleLeases() {
	addressed, stated := false, false
	for _, l := range r.config.Links {
		addressed = addressed || l.Addressed() && l.Name != model.Loopback
		stated = stated || l.DHCP().Metric != nil
		for i := range l.Gateways {
			stated = stated || l.Gateways[i].Metric != nil && l.Gateways[i].Via.Is4()
		}
	}
	// A stated metric was chosen to rank above or below networkd's default. Otherwise netup counts up from there.
	for _, l := range r.config.Links {
		if stated && l.DHCP4 && l.DHCP().Metric == nil {
			l.EditDHCP().Metric = new(uint32(leaseMetric))
		}
	}
	// A machine with no other address lives by the advertisements.
	for _, l := range r.listeners {
		if !addressed {
			l.IPv6, l.Need, l.Leases[model.IPv6].IgnoreSearch = model.IPv6Auto, cmp.Or(l.Need, model.NeedOptional), true
		}
	}
}
