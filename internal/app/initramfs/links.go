package initramfs

import (
	"cmp"
	"net/netip"
	"strconv"
	"strings"
	"unicode"

	"github.com/netup/netup/client"
	"github.com/netup/netup/internal/core/list"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/slices"
)

// link is a link of the status, with its name.
type link struct {
	name string
	client.Link
}

// addressed returns the configured links that have carrier.
func addressed(status *client.Status) []link {
	return slices.DeleteFunc(configured(status), func(l link) bool { return !l.Carrier })
}

// configured returns the links that have an address, the likeliest way to the root first.
func configured(status *client.Status) (links []link) {
	for name, l := range status.Links {
		if name != model.Loopback && slices.ContainsFunc(l.Addresses, isRoutable) {
			links = append(links, link{name, l})
		}
	}
	list.Sort(links, func(a, b link) int {
		return cmp.Or(cmp.Compare(a.rank(), b.rank()), cmp.Compare(a.name, b.name))
	})
	return links
}

func isRoutable(p netip.Prefix) bool { return p.Addr().Is4() || !p.Addr().IsLinkLocalUnicast() }

// rank is the place of the first condition that holds. Lower is better.
func (l link) rank() int {
	return slices.Index([]bool{l.Boot && l.Carrier, l.offersRoot(), l.usable() && len(l.Gateways) > 0, l.usable(), l.Carrier, true}, true)
}

func (l link) usable() bool { return l.State == client.StateUsable }

func (l link) offersRoot() bool { return l.usable() && l.lease().RootPath != "" }

// lease is empty for a static link.
func (l link) lease() *client.Lease { return cmp.Or(l.Lease, l.Lease6, &client.Lease{}) }

// dhcpOptions is what dracut's modules expect in /tmp/dhclient.LINK.dhcpopts.
func (l link) dhcpOptions() []byte {
	lease := l.lease()
	return shellVariables(
		"new_ntp_servers", timeServers(l.Lease),
		"new_dhcp6_ntp_servers", timeServers(l.Lease6),
		"new_root_path", lease.RootPath,
		"new_next_server", addressOr(lease.NextServer, ""),
		"new_dhcp_server_identifier", addressOr(lease.Server, ""),
		"filename", lease.BootFile,
	)
}

func timeServers(lease *client.Lease) string {
	if lease == nil {
		return ""
	}
	var servers []string
	for _, addr := range lease.NTP {
		servers = append(servers, addr.String())
	}
	return strings.Join(append(servers, lease.NTPNames...), " ")
}

// ipconfig is what klibc's ipconfig would write to /run/net-LINK.conf.
func (l link) ipconfig(status *client.Status, bootServer netip.Addr) []byte {
	const none = "0.0.0.0"
	lease, method, duration := l.lease(), "none", 0.0
	if l.Lease != nil {
		method, duration = "dhcp", max(0, lease.Expires-lease.Acquired)
	}
	prefix, gateway := l.ipv4()
	servers := append(slices.DeleteFunc(slices.Clone(status.DNS), netip.Addr.Is6), netip.Addr{}, netip.Addr{})
	return shellVariables(
		"DEVICE", l.name,
		"PROTO", method,
		"IPV4ADDR", addressOr(prefix.Addr(), ""), // cloud-init would give an IPv6-only link the static address 0.0.0.0.
		"IPV4BROADCAST", addressOr(model.DefaultBroadcast(prefix), none),
		"IPV4NETMASK", model.Netmask(prefix).String(),
		"IPV4GATEWAY", addressOr(gateway, none),
		"IPV4DNS0", addressOr(servers[0], none),
		"IPV4DNS1", addressOr(servers[1], none),
		"HOSTNAME", status.Hostname,
		"DNSDOMAIN", lease.Domain,
		"NISDOMAIN", "",
		"ROOTSERVER", addressOr(bootServer, addressOr(lease.NextServer, addressOr(lease.Server, none))),
		"ROOTPATH", lease.RootPath,
		"filename", lease.BootFile,
		"UPTIME", strconv.Itoa(int(lease.Acquired)),
		"DHCPLEASETIME", strconv.FormatFloat(duration, 'f', 0, 64),
		"DOMAINSEARCH", strings.Join(status.Search, " "),
	)
}

func (l link) ipv4() (prefix netip.Prefix, gateway netip.Addr) {
	if i := slices.IndexFunc(l.Addresses, func(p netip.Prefix) bool { return p.Addr().Is4() }); i >= 0 {
		prefix = l.Addresses[i]
	}
	if i := slices.IndexFunc(l.Gateways, func(g client.Gateway) bool { return g.Address.Is4() }); i >= 0 {
		gateway = l.Gateways[i].Address
	}
	return prefix, gateway
}

func addressOr(a netip.Addr, otherwise string) string {
	if !a.IsValid() || a.IsUnspecified() {
		return otherwise
	}
	return a.String()
}

// shellVariables takes names and values in turn. Root's shell sources the result, and the
// DHCP server chose the values.
func shellVariables(pairs ...string) (script []byte) {
	for pair := range slices.Chunk(pairs, 2) {
		value := strings.Join(strings.FieldsFunc(pair[1], unicode.IsControl), "")
		script = append(script, pair[0]+"='"+strings.ReplaceAll(value, "'", `'\''`)+"'\n"...)
	}
	return script
}
