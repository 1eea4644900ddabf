package cmdline

import (
	"fmt"
	"strings"

	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/value"
	"github.com/netup/netup/internal/kinds"
)

func parse(args string, ibft func() IBFT) *model.Config { return Parse(args, ibft, kinds.All()) }

// describe puts a configuration in the words that the tests and docs/cmdline.md use, one link a line.
func describe(c *model.Config) (lines []string) {
	for _, l := range c.Links {
		lines = append(lines, strings.TrimSpace(l.Name+": "+describeLink(l)))
	}
	add := func(when bool, format string, args ...any) {
		if when {
			lines = append(lines, fmt.Sprintf(format, args...))
		}
	}
	for _, r := range c.Renames {
		add(true, "rename %s to %s", r.From.MAC, r.To)
	}
	add(len(c.DNS.Servers) > 0, "dns %s", strings.Trim(fmt.Sprint(c.DNS.Servers), "[]"))
	add(len(c.NTP) > 0, "ntp %s", strings.Trim(fmt.Sprint(c.NTP), "[]"))
	add(c.IgnorePeerDNS, "no dns from leases")
	add(c.Hostname != "", "host name %s", c.Hostname)
	add(c.BootDevice != "", "boot device %s", c.BootDevice)
	add(c.Boot.NetRoot && c.Boot.NeedNet, "network root")
	add(c.Boot.NetRoot != c.Boot.NeedNet, "network needed")
	add(len(c.Boot.Targets) > 0, "targets %s", strings.Join(c.Boot.Targets, " "))
	add(len(c.Boot.Portals) > 1, "one is enough of %s", strings.Join(c.Boot.Portals, " "))
	add(c.Boot.Limit != 0, "limit %v", c.Boot.Limit)
	add(c.Boot.SecondFamily != 0, "second family %v", c.Boot.SecondFamily)
	add(c.Awaited != "", "awaits the iBFT")
	for _, p := range c.Problems {
		add(true, "%v", p.Severity)
	}
	return lines
}

func describeLink(l *model.Link) string {
	var words []string
	add := func(when bool, format string, args ...any) {
		if when {
			words = append(words, fmt.Sprintf(format, args...))
		}
	}
	add(l.Kind != "", "%s on %s", l.Kind, l.Parent+strings.Join(l.Members, "+"))
	for _, s := range l.Settings {
		add(true, "%s %s", s.Key, strings.Join(value.Words(s.From.Value), " "))
	}
	add(l.MTU != 0, "mtu %d", l.MTU)
	add(!l.MAC.IsZero(), "mac %s", l.MAC)
	for _, a := range l.Addresses {
		add(true, "%s", a.Prefix)
		add(a.Peer.IsValid(), "peer %s", a.Peer)
	}
	for _, r := range l.Gateways {
		add(r.To == model.FamilyOf(r.Via).Default(), "gateway %s", r.Via)
	}
	for _, r := range l.Routes {
		add(r.Via.IsValid(), "route %s via %s", r.To, r.Via)
		add(!r.Via.IsValid(), "route %s on-link", r.To)
	}
	add(l.DHCP4, "dhcp4")
	add(l.IPv6 != model.IPv6Unasked, "%s", map[model.IPv6Method]string{
		model.IPv6Auto: "auto6", model.IPv6DHCP: "dhcp6", model.IPv6Either: "either6", model.IPv6LinkLocal: "link6",
	}[l.IPv6])
	add(l.EitherFamily, "either family")
	add(l.FirstLeaseOnly, "first lease only")
	add(l.DHCP().ClientID != nil, "client id %x", l.DHCP().ClientID)
	add(l.DHCP().VendorClass != "", "vendor %s", l.DHCP().VendorClass)
	for _, s := range l.Sysctls {
		add(true, "%s=%s", s.Key, s.Value)
	}
	return strings.Join(words, ", ")
}
