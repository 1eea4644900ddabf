//go:build long

package peers

import (
	"strings"
	"testing"

	"github.com/netup/netup/test/internal/dump"
	"github.com/netup/netup/test/internal/lab"
)

func TestIfupdown2(t *testing.T) {
	compare(t, peer{
		name: "ifupdown2", page: "differences.md", release: lab.Debian12,
		folder: "/etc/network", mode: 0o644, start: startIfupdown2, level: levelIfupdown2,
	})
}

// startIfupdown2 runs it from where test/setup has unpacked it. The scripts of ifupdown are not for it.
func startIfupdown2(m *lab.Machine) {
	m.Sh(`rm -rf /etc/network/if-*.d/*; mkdir -p /run/network
		for path in usr/share etc/network var/lib; do ln -s /opt/ifupdown2/$path/ifupdown2 /$path; done`)
	runs := 1
	if strings.Contains(m.ReadFile("/etc/network/interfaces"), "link-type") {
		runs++ // On a slow machine it does not find a link that it has just made with ip.
	}
	for range runs {
		<-m.Start("python3", "/opt/ifupdown2/sbin/ifup", "-a").Done()
	}
	m.Sh("rm -f /etc/iproute2/rt_tables.d/ifupdown2*") // ip then shows each table by its number.
}

var ownProtocols = strings.NewReplacer("protocol kernel", "", "protocol static", "")

func levelIfupdown2(f dump.Facts) {
	for key, value := range f {
		link, fact, _ := strings.Cut(key, " ")
		switch {
		case fact == "mac" && !strings.Contains(value, "00:5e:00:"):
			f[key] = "random"
		case fact == "master" && f[value+" kind"] == "bridge":
			delete(f, link+" link-local")
			delete(f, "route fe80::/64 dev "+link)
		case fact == "port.multicast_router" && f[link+" kind"] == "vxlan":
			delete(f, key)
		case fact == "port.cost", fact == "mcast_hash_max":
			delete(f, key)
		case strings.HasPrefix(fact, "address "):
			f[key], _, _ = strings.Cut(value, " broadcast ")
		case strings.HasPrefix(key, "route default via "), strings.HasPrefix(key, "route ::/0 via "):
			f[key] = dump.Words(ownProtocols.Replace(value))
		}
	}
}
