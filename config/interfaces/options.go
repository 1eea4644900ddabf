package interfaces

import (
	"fmt"
	"strconv"
	"strings"
	"sync"

	"github.com/netup/netup/internal/core/list"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/slices"
	"github.com/netup/netup/internal/core/value"
)

// scope says what happens when an option is written again.
type scope uint8

const (
	// addsUp is for the values of a list.
	addsUp scope = iota
	// perAddress values go with the address above them.
	perAddress
	// For the others the last value wins, within a stanza, the stanzas of one family, or all those of a link.
	perStanza
	perFamily
	perLink
)

// option is one that no kind owns.
type option struct {
	name  string
	scope scope
	apply func(*section, *model.Option) error
}

// options maps each spelling to its option. It is built on first use, to keep the program's start quick.
var options = sync.OnceValue(func() map[string]option {
	table := map[string]option{}
	add := func(scope scope, apply func(*section, *model.Option) error, names ...string) {
		for _, name := range names {
			table[name] = option{names[0], scope, apply}
		}
	}
	add(addsUp, (*section).address, "address")
	add(perAddress, (*section).netmask, "netmask")
	add(perStanza, (*section).setBroadcast, "broadcast")
	add(perAddress, (*section).setPeer, "pointopoint", "point-to-point")
	add(perStanza, (*section).setScope, "scope")
	add(perStanza, (*section).setPreferred, "preferred-lifetime")
	add(perStanza, (*section).setDADAttempts, "dad-attempts")
	add(addsUp, (*section).gateway, "gateway")
	add(perStanza, (*section).setMetric, "metric")
	add(perStanza, (*section).setAddressMetric, "address-metric")
	add(addsUp, (*section).route, "route")
	add(addsUp, (*section).rule, "rule")

	add(perFamily, (*section).mtu, "mtu")
	add(perLink, (*section).hwaddress, "hwaddress", "hw-mac-address")
	add(perLink, (*section).description, "alias", "description")
	add(perLink, (*section).linkDown, "link-down")
	add(perLink, (*section).required, "netup-required")
	add(perLink, (*section).checkInterval, "netup-check-interval")
	add(addsUp, (*section).executor, "use")
	add(perLink, (*section).executor, "link-type")
	add(addsUp, (*section).requires, "requires")

	add(perLink, level(model.IPv6, "accept_ra", 2), "accept-ra", "ipv6-accept-ra")
	add(perLink, level(model.IPv6, "autoconf", 1), "autoconf", "ipv6-autoconf")
	add(perLink, level(model.IPv6, "use_tempaddr", 2), "privext")
	add(perLink, level(model.IPv6, "dad_transmits", 1000), "dad-transmits", "ipv6-dad-transmits")
	add(perLink, level(model.IPv6, "forwarding", 1), "ip6-forward", "forward-ipv6")
	add(perLink, level(model.IPv4, "forwarding", 1), "ip-forward", "forward-ipv4")
	add(perLink, level(model.IPv4, "proxy_arp", 1), "ip-proxy-arp")
	add(perLink, level(model.IPv4, "rp_filter", 2), "ip-rp-filter")
	add(perLink, level(model.IPv4, "arp_accept", 2), "arp-accept")
	add(perLink, level(model.IPv6, "disable_ipv6", 1), "disable-ipv6", "disable-ip6")
	add(perLink, (*section).addressGeneration, "ipv6-addrgen")

	add(perStanza, (*section).statelessDHCP, "dhcp")
	add(perLink, (*section).hostname, "hostname", "dhcp-hostname")
	add(perLink, (*section).clientID, "client", "dhcp-client-id")
	add(perLink, (*section).vendor, "vendor", "dhcp-vendor")
	add(perLink, (*section).leaseTime, "leasetime", "dhcp-leasetime")
	add(addsUp, (*section).leaseIgnore, "lease-ignore")
	add(perFamily, (*section).leaseTable, "lease-table")
	add(addsUp, (*section).nameservers, "dns-nameservers", "dns-nameserver")
	add(addsUp, (*section).search, "dns-search", "dns-domain")

	// The first follows from the address. The next pace ifupdown's polling, where netup has events.
	// The last is about others' addresses, which netup never removes.
	add(addsUp, func(*section, *model.Option) error { return nil }, "network", "dad-interval", "ll-attempts", "ll-interval", "address-purge")
	return table
})

func lookUp(name string) (option, bool) {
	known, ok := options()[name]
	return known, ok
}

func optionNames() []string {
	return append(list.Keys(options()), "pre-up", "up", "post-up", "pre-down", "down", "post-down", "inherit")
}

const (
	// leastMTU is IPv4's, and mostMTU is that of lo.
	leastMTU, mostMTU = 68, 65536
	leastIPv6MTU      = 1280
	ethernetMTU       = 1500
)

func (s *section) mtu(o *model.Option) error {
	mtu, err := value.Int(o.Value, leastMTU, mostMTU)
	switch {
	case err != nil:
		return err
	case s.family != inet6:
		s.link.MTU = mtu
	case mtu < leastIPv6MTU:
		return fmt.Errorf("%s is below %d, the least that IPv6 works with", value.Quote(o.Value), leastIPv6MTU)
	default:
		s.ipv6MTU = mtu
	}
	return nil
}

// settleMTU lets an inet6 stanza raise the link's MTU, but lower only that of IPv6.
func (s *setup) settleMTU() {
	current := s.link.MTU
	if current == 0 {
		current = ethernetMTU
	}
	if s.ipv6MTU >= current {
		s.link.MTU = s.ipv6MTU
	} else if s.ipv6MTU != 0 {
		s.link.Sysctls = setSysctl(s.link.Sysctls, model.Sysctl{Family: model.IPv6, Key: "mtu", Value: strconv.Itoa(s.ipv6MTU)})
	}
}

func (s *section) hwaddress(o *model.Option) error {
	text := o.Value
	if class, rest := cutWord(text); class == "ether" && rest != "" {
		text = rest
	}
	if text == "random" {
		s.link.MAC, s.link.RandomMAC = model.MAC{}, true
		return nil
	}
	mac, err := model.ParseMAC(unquoted(text))
	if err != nil {
		return fmt.Errorf("%s is not a MAC address; write six bytes, as in 02:00:5e:00:53:01, or random", value.Quote(text))
	}
	if !mac.IsUnicast() {
		s.warn(&o.Pos, "%s %s is not applied: the kernel takes neither a multicast address, whose first byte is odd, nor all zeros", o.Name, mac)
		return nil
	}
	s.link.MAC, s.link.RandomMAC = mac, false
	return nil
}

func (s *section) description(o *model.Option) error {
	const most = 255
	text := unquoted(o.Value)
	if len(text) > most {
		s.warn(&o.Pos, "%s is cut to the %d bytes that the kernel keeps", o.Name, most)
		text = strings.ToValidUTF8(text[:most], "")
	}
	s.link.Description = text
	return nil
}

func (s *section) linkDown(o *model.Option) error {
	down, err := value.Bool(o.Value)
	if err == nil {
		s.link.KeepDown = down
	}
	return err
}

func (s *section) required(o *model.Option) error {
	yes, err := value.Bool(o.Value)
	switch {
	case o.Value == "forever":
		s.link.Need = model.NeedForever
	case err != nil:
		return fmt.Errorf("%s is not one of yes, no, forever%s", value.Quote(o.Value), value.Hint(o.Value, "yes", "no", "forever"))
	case yes:
		s.link.Need = model.NeedRequired
	default:
		s.link.Need = model.NeedOptional
	}
	return nil
}

func (s *section) checkInterval(o *model.Option) error {
	interval, err := value.CheckInterval(o.Value)
	if err == nil {
		s.link.CheckInterval = interval
	}
	return err
}

// executor reads ifupdown-ng's "use". Most executors only switch on options that netup reads in any case.
func (s *section) executor(o *model.Option) error {
	known := []string{dhcp, loopback, static, "link", "forward", "ipv6", "ipv6-ra", "ipv6-tempaddr", "ethtool"}
	switch {
	case o.Value == "ipv6-ra":
		s.implyIPv6("accept_ra", "1")
	case o.Value == "ipv6-tempaddr":
		s.implyIPv6("use_tempaddr", "2")
	case s.grammar.isExecutorOf(s.link.Kind, o.Value):
	case s.grammar.isKind(o.Value):
		if m := s.link.master; o.Value != s.link.Kind && o.Value != s.link.memberOf && (m == nil || o.Value != m.Kind) {
			s.warn(&o.Pos, "%s %s has no effect, since the name and the options of %s do not make it one", o.Name, o.Value, value.Quote(s.link.Name))
		}
	case !slices.Contains(known, o.Value):
		for _, k := range s.grammar.kinds {
			known = append(known, k.Name)
		}
		s.warn(&o.Pos, "use %s has no effect: netup has no such executor%s", value.Quote(o.Value), s.hint(model.Warning, o.Value, known))
	}
	return nil
}
