//go:build long

package peers

import (
	"regexp"
	"strings"
	"testing"

	"github.com/netup/netup/test/internal/dump"
	"github.com/netup/netup/test/internal/lab"
)

func TestNetworkd(t *testing.T) {
	compare(t, peer{
		name: "networkd", page: "networkd.md", release: lab.Debian13,
		folder: "/etc/systemd/network", mode: 0o644, switches: "/etc/netup/use-networkd",
		start: startNetworkd, level: levelNetworkd,
	})
}

// startNetworkd has a loop in the place of systemd-resolved.
func startNetworkd(m *lab.Machine) {
	m.Run("ip", "link", "set", "lo", "up") // as systemd does
	m.StartNetworkd()
	m.Start("sh", "-c", `while sleep 5; do
		while IFS== read -r key list; do
			if [ "$key" = DNS ] && [ -n "$list" ]; then printf 'nameserver %s\n' $list >/etc/resolv.conf; fi
		done </run/systemd/netif/state
	done`)
}

var (
	leasedHostRoute    = regexp.MustCompile(`^route (192\.0\.2\.[17]|198\.51\.100\.1|203\.0\.113\.53) `)
	leasedAddressRoute = regexp.MustCompile(`^route 2001:db8:a::\w+ dev`)
	rankedLease        = regexp.MustCompile(`^metric (1024|1\d|[1-4]\d\d\d) protocol dhcp`)
)

func levelNetworkd(f dump.Facts) {
	for key, value := range f {
		switch {
		case strings.HasSuffix(key, " reserved_bits"):
			delete(f, key) // "VXLAN header"
		case !strings.HasPrefix(key, "route "):
		case leasedHostRoute.MatchString(key) && strings.Contains(value, "protocol dhcp"):
			delete(f, key) // "Routes to servers"
		case leasedAddressRoute.MatchString(key):
			delete(f, key) // "DHCPv6 address"
		case strings.HasPrefix(key, "route 2001:db8:a::/64 dev") && strings.HasSuffix(value, "protocol ra"):
			f[key] = "metric 256 protocol kernel" // "Advertised routes"
		default:
			// "Metric of a lease", "Gateways" and "Advertised routes"
			if value = rankedLease.ReplaceAllString(value, "protocol dhcp"); strings.HasPrefix(key, "route default ") || strings.HasPrefix(key, "route ::/0 ") {
				value = strings.TrimSuffix(strings.TrimSuffix(value, " onlink"), " metrics [map[hoplimit:64]]")
			}
			f[key] = value
		}
	}
}
