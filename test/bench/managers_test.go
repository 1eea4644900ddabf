package bench

import (
	"fmt"
	"net/netip"

	"github.com/netup/netup/test/internal/lab"
)

// An uplink is a NIC with a static address and a gateway of its own.
type uplink struct {
	nic              string
	address, gateway netip.Prefix
}

var uplinks = []uplink{
	{"eth0", netip.MustParsePrefix("192.0.2.10/24"), lab.SubnetA.Gateway4},
	{"eth1", netip.MustParsePrefix("198.51.100.10/24"), lab.SubnetB.Gateway4},
}

// checkServer is the web server behind each gateway.
var checkServer = netip.AddrPortFrom(lab.Server4.Addr(), 80)

// A manager is a daemon that stays with a running machine, set up for two uplinks.
type manager struct {
	name  string
	start func(*lab.Machine)
}

// networkd does not watch a gateway, but it can set up either of the kernel's ways to avoid a dead one.
var managers = []*manager{
	{"netup", startNetup},
	{"networkd, equal metrics", startNetworkdEqualMetrics},
	{"networkd, multipath", startNetworkdMultipath},
	{"NetworkManager", startNetworkManager},
}

func startNetup(m *lab.Machine) {
	var interfaces string
	for _, u := range uplinks {
		interfaces += fmt.Sprintf("auto %s\niface %[1]s inet static\n    address %v\n    gateway %v\n", u.nic, u.address, u.gateway.Addr())
	}
	m.Configure(interfaces)
	m.StartNetup()
}

// Among default routes of one metric, the kernel passes over one whose neighbour entry has failed.
func startNetworkdEqualMetrics(m *lab.Machine) {
	startNetworkd(m, func(u uplink) string { return fmt.Sprintf("Gateway=%v\n", u.gateway.Addr()) })
}

func startNetworkdMultipath(m *lab.Machine) {
	m.Sysctl("net/ipv4/fib_multipath_use_neigh", "1")
	startNetworkd(m, func(u uplink) string {
		if u != uplinks[0] {
			return ""
		}
		route := "[Route]\nDestination=0.0.0.0/0\n"
		for _, hop := range uplinks {
			route += fmt.Sprintf("MultiPathRoute=%v@%s\n", hop.gateway.Addr(), hop.nic)
		}
		return route
	})
}

func startNetworkd(m *lab.Machine, routes func(uplink) string) {
	for _, u := range uplinks {
		m.WriteFile("/etc/systemd/network/"+u.nic+".network",
			fmt.Sprintf("[Match]\nName=%s\n[Network]\nAddress=%v\n%s", u.nic, u.address, routes(u)))
	}
	m.Run("mkdir", "-p", "/run/systemd")
	m.Start("/usr/lib/systemd/systemd-networkd")
}

// startNetworkManager checks connectivity at the shortest interval that it takes. A device that
// fails the check gets 20,000 added to the metric of its default route.
func startNetworkManager(m *lab.Machine) {
	m.WriteFile("/etc/NetworkManager/NetworkManager.conf", fmt.Sprintf(
		"[main]\nplugins=keyfile\nauth-polkit=false\nsystemd-resolved=false\n[connectivity]\nuri=http://%v/\ninterval=1\n", checkServer.Addr()))
	for i, u := range uplinks {
		profile := "/etc/NetworkManager/system-connections/" + u.nic + ".nmconnection"
		m.WriteFile(profile, fmt.Sprintf("[connection]\nid=%s\ntype=ethernet\ninterface-name=%[1]s\n"+
			"[ipv4]\nmethod=manual\naddress1=%v,%v\nroute-metric=%d\n[ipv6]\nmethod=disabled\n", u.nic, u.address, u.gateway.Addr(), 100+i))
		m.Run("chmod", "600", profile)
	}
	m.Run("mkdir", "/run/dbus")
	m.Start("dbus-daemon", "--system", "--nofork", "--nopidfile", "--print-address").WaitOutput("unix:")
	m.Start("NetworkManager", "--debug", "--log-level=info")
}
