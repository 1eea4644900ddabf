//go:build long

package peers

import (
	"regexp"
	"strings"
	"testing"

	"github.com/netup/netup/test/internal/dump"
	"github.com/netup/netup/test/internal/lab"
)

var routeMarks = regexp.MustCompile(`onlink|protocol \w+|metrics \[map\[hoplimit:\d+\]\]`)

const keyfiles = "/etc/NetworkManager/system-connections"

func TestNetworkManager(t *testing.T) {
	compare(t, peer{
		name: "NetworkManager", page: "keyfiles.md", release: lab.Debian13,
		folder: keyfiles, mode: 0o600, flags: []string{"--keyfiles", keyfiles},
		needsUdev: true, start: startNetworkManager, level: levelNetworkManager,
	})
}

func startNetworkManager(m *lab.Machine) {
	m.WriteFile("/etc/NetworkManager/conf.d/lab.conf", "[main]\nauth-polkit=false\nsystemd-resolved=false\ndns=default\nrc-manager=file\nno-auto-default=*\n")
	// Under emulation, the dispatcher and the other services that it would start hold each link up for many seconds.
	m.Sh("rm -r /usr/share/dbus-1/system-services/*; mkdir /run/dbus")
	m.Start("dbus-daemon", "--system", "--nofork", "--nopidfile", "--print-address").WaitOutput("unix:")
	m.Start("NetworkManager", "--debug", "--log-level=warn")
}

// levelNetworkManager follows the rows "Marks of routes", "Routes to subnets", "Link-local IPv4" and "Plain bridges".
func levelNetworkManager(f dump.Facts) {
	for key, value := range f {
		bridge, isVLANs := strings.CutSuffix(key, " vlans")
		link, isMAC := strings.CutSuffix(key, " mac")
		switch {
		case isMAC && f[link+" kind"] == "vrf": // The kernel draws it.
			delete(f, key)
		case strings.HasPrefix(key, "route fe80::/64"), strings.Contains(key, " 169.254."), strings.HasPrefix(key, "route 224.0.0.0/4"),
			isVLANs && f[bridge+" vlan_filtering"] == "0":
			delete(f, key)
		case strings.HasPrefix(key, "route "):
			if strings.Contains(value, "protocol kernel") {
				value, _, _ = strings.Cut(value, "; ")
			}
			f[key] = dump.Words(routeMarks.ReplaceAllString(value, ""))
		}
	}
}
