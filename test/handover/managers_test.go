package handover_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/netup/netup/test/internal/lab"
)

type manager struct {
	name, unit string
	start      func(*boot)
	// dnsFile is where it puts the name servers of a link.
	dnsFile func(b *boot, link string) string
}

func resolvConf(*boot, string) string { return "/etc/resolv.conf" }

var (
	networkManager = manager{"NetworkManager", "NetworkManager.service", startNetworkManager, resolvConf}
	ifupdown       = manager{"ifupdown", "networking.service", startIfupdown, resolvConf}
	networkd       = manager{"networkd", "systemd-networkd.service", startNetworkd, func(b *boot, link string) string {
		return fmt.Sprint("/run/systemd/netif/links/", b.Link(link).Attrs().Index)
	}}
)

func forEachManager(t *testing.T, test func(*testing.T, manager)) {
	t.Parallel()
	for _, m := range []manager{networkManager, networkd, ifupdown} {
		t.Run(m.name, func(t *testing.T) { test(t, m) })
	}
}

func (b *boot) expectDNS(m manager, link string) {
	b.t.Helper()
	lab.Eventually(b.t, "the name server", func() bool { return strings.Contains(b.ReadFile(m.dnsFile(b, link)), lab.DNS4.String()) })
}

func startNetworkManager(b *boot) {
	b.WriteFile("/etc/NetworkManager/conf.d/lab.conf", "[main]\nauth-polkit=false\nsystemd-resolved=false\ndns=default\nrc-manager=file\n")
	b.Run("mkdir", "/run/dbus")
	b.Start("dbus-daemon", "--system", "--nofork", "--nopidfile", "--print-address").WaitOutput("unix:")
	b.Start("NetworkManager", "--debug", "--log-level=info")
}

// startNetworkd does what its unit and the generator's do. The generator fails on arguments that it does not know.
// lab's StartNetworkd would hide udev from it, by whose properties the hand-over matches a link.
func startNetworkd(b *boot) {
	b.Sh("/usr/lib/systemd/systemd-network-generator || :; mkdir -p /run/systemd/netif; chown -R systemd-network: /run/systemd/netif")
	b.Start("env", "SYSTEMD_LOG_TARGET=console", "/usr/lib/systemd/systemd-networkd")
}

// startIfupdown runs the commands of netup's units, and then that of networking.service.
func startIfupdown(b *boot) {
	b.t.Helper()
	b.Run("mkdir", "-p", "/run/network")
	for _, unit := range strings.Fields(b.Sh("find /run -path '/run/systemd/system/multi-user.target.wants/*' | sort")) {
		for _, key := range []string{"ExecStartPre=", "ExecStart=", "ExecStartPost="} {
			for line := range strings.Lines(b.ReadFile(unit)) {
				if command, found := strings.CutPrefix(line, key); found {
					b.Sh(strings.TrimPrefix(command, "-"))
				}
			}
		}
		if _, rest, found := strings.Cut(b.ReadFile(unit), "PIDFile="); found {
			path, _, _ := strings.Cut(rest, "\n")
			lab.Eventually(b.t, path, func() bool { return b.Exists(path) })
		}
	}
	b.networking("ifup")
}

// networking runs ifup or ifdown as networking.service does.
func (b *boot) networking(program string) {
	b.t.Helper()
	_, variable, _ := strings.Cut(b.ReadFile("/run/systemd/system/networking.service.d/netup.conf"), "Environment=")
	b.Sh("env " + strings.TrimSpace(variable) + " " + program + " -a --read-environment")
}
