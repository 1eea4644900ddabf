package networkd

import (
	"cmp"
	"fmt"
	"math"
	"net/netip"
	"strconv"
	"strings"

	"github.com/netup/netup/internal/core/list"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/value"
)

// apply gives the link all that its .network file says.
func (v *view) apply() {
	l, link, s := v.link, v.merged("Link"), v.merged("Network")
	l.MTU, l.MAC = cmp.Or(link.mtu("MTUBytes"), l.MTU), cmp.Or(link.mac("MACAddress"), l.MAC)
	l.Description = cmp.Or(s.last("Description").Value, l.Description)

	master := s.join()
	s.stack()
	s.lead(master, "PrimarySlave", "primary")
	s.lead(master, "ActiveSlave", "active_slave")
	v.portSettings(master)
	v.floodList()

	s.staticAddresses()
	s.sysctls()
	s.methods(master)
	s.routes()
	v.readRules()
	if master.is("bond") {
		v.bare(s.last("Bond"))
	}
	s.resolver()
	link.online()
	v.finish()
}

// bare takes from a bond's member what it cannot use.
func (v *view) bare(bond model.Option) {
	l := v.link
	if len(l.Addresses)+len(l.Gateways)+len(l.Routes) > 0 || l.DHCP4 {
		v.warnf(&bond.Pos, "%s: a bond's member has no addresses, routes or DHCP of its own; move them to the bond's file", written(&bond))
	}
	l.Addresses, l.Gateways, l.Routes, l.LeaseRoutes = nil, nil, nil, nil
	l.DHCP4, l.Leases, l.DHCPOptions, l.EitherFamily, l.Unawaited = false, [2]model.LeaseUse{}, nil, false, [2]bool{}
}

// online reads what [Link] says about starting the link and waiting for it.
func (s *section) online() {
	const states = "missing off no-carrier dormant degraded-carrier carrier degraded enslaved routable"
	l := s.link
	s.parse("RequiredForOnline", func(text string) error {
		least, most, _ := strings.Cut(text, ":")
		required, err := parseBool(text)
		switch {
		case err == nil && !required:
			l.Need = model.NeedOptional
		case err == nil || text == "routable":
			if l.Addressed() {
				l.Need = model.NeedRequired
			}
		case !hasWord(states, least) || most != "" && !hasWord(states, most):
			return fmt.Errorf("%s is neither yes, no nor a state such as routable%s", value.Quote(text), value.Hint(text, strings.Fields(states)...))
		}
		return nil
	})
	switch s.choice("ActivationPolicy", "up always-up manual down always-down bound") {
	case "manual":
		l.Start = model.OnRequest
	case "down", "always-down":
		l.KeepDown = true
	case "bound":
		s.errorf(new(s.last("ActivationPolicy").Pos), "ActivationPolicy=bound: netup does not tie a link to the carrier of others; remove the line")
	}
	family := s.choice("RequiredFamilyForOnline", "ipv4 ipv6 both any")
	if family != "" && l.Asks(model.IPv4) && l.Asks(model.IPv6) {
		l.EitherFamily, l.Unawaited = family == "any", [2]bool{model.IPv4: family == "ipv6", model.IPv6: family == "ipv4"}
	}
}

func (s *section) resolver() {
	dns := &s.link.DNS
	for _, o := range s.words("DNS") {
		if addr, err := s.server(o); err != nil {
			s.fail(&o, err)
		} else {
			dns.Servers = append(dns.Servers, addr)
		}
	}
	for _, o := range s.words("Domains") {
		switch err := value.Domain(o.Value); {
		case o.Value[0] == '~' || hasWord(". *", o.Value):
			s.warnf(&o.Pos, "%s is not applied: netup does not route queries by their domain", written(&o))
		case err != nil:
			s.fail(&o, err)
		default:
			dns.Search = append(dns.Search, strings.TrimSuffix(o.Value, "."))
		}
	}
	dns.Servers, dns.Search = list.Unique(dns.Servers), list.Unique(dns.Search)
	s.config.FileServers = append(s.config.FileServers, dns.Servers...)
}

// server reads ADDRESS[:PORT][%LINK][#NAME].
func (s *section) server(o model.Option) (netip.Addr, error) {
	text := o.Value
	if end := strings.IndexAny(text, "%#"); end > 0 {
		text = text[:end]
	}
	if withPort, err := netip.ParseAddrPort(text); err == nil {
		if withPort.Port() != 53 {
			s.warnf(&o.Pos, "%s: the port is not applied, and queries go to port 53", written(&o))
		}
		return withPort.Addr(), nil
	}
	if strings.Contains(text, ",") {
		return netip.Addr{}, fmt.Errorf("%s is not an IP address: put blanks between servers, not commas", value.Quote(text))
	}
	return value.Addr(strings.Trim(text, "[]"))
}

// sysctlKeys are the keys that stand for one of a link's settings under /proc/sys/net.
// The value is the index of its word or, with no words, a number.
var sysctlKeys = []struct {
	key    string
	family model.Family
	sysctl string
	words  string
}{
	{"IPv4Forwarding", model.IPv4, "forwarding", "no yes"},
	{"IPv4AcceptLocal", model.IPv4, "accept_local", "no yes"},
	{"IPv4RouteLocalnet", model.IPv4, "route_localnet", "no yes"},
	{"IPv4ProxyARP ProxyARP", model.IPv4, "proxy_arp", "no yes"},
	{"IPv4ProxyARPPrivateVLAN", model.IPv4, "proxy_arp_pvlan", "no yes"},
	{"IPv4ReversePathFilter", model.IPv4, "rp_filter", "no strict loose"},
	{"MulticastIGMPVersion", model.IPv4, "force_igmp_version", "no v1 v2 v3"},
	{"IPv6Forwarding", model.IPv6, "forwarding", "no yes"},
	{"IPv6ProxyNDP", model.IPv6, "proxy_ndp", "no yes"},
	{"IPv6PrivacyExtensions", model.IPv6, "use_tempaddr", "no prefer-public yes kernel"},
	{"IPv6DuplicateAddressDetection", model.IPv6, "dad_transmits", ""},
	{"IPv6HopLimit", model.IPv6, "hop_limit", ""},
}

func (s *section) sysctls() {
	for _, row := range sysctlKeys {
		from := s
		if row.sysctl == "use_tempaddr" {
			from = s.overGlobal("Network")
		}
		if row.words == "" {
			s.parse(row.key, func(text string) error {
				n, err := parseNumber(text, math.MaxUint8)
				if err == nil {
					s.sysctl(row.family, row.sysctl, int(n))
				}
				return err
			})
		} else if word := from.choice(row.key, row.words); word != "" && word != "kernel" {
			before, _, _ := strings.Cut(row.words, word)
			s.sysctl(row.family, row.sysctl, strings.Count(before, " "))
		}
	}
	if mtu := s.mtu("IPv6MTUBytes"); mtu != 0 {
		s.sysctl(model.IPv6, "mtu", mtu)
	}
}

func (v *view) sysctl(family model.Family, key string, n int) {
	v.link.Sysctls = append(v.link.Sysctls, model.Sysctl{Family: family, Key: key, Value: strconv.Itoa(n)})
}
