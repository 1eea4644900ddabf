package lab

import (
	"fmt"
	"slices"
	"strings"
)

// Dnsmasq leases the subnet's addresses for an hour, with the gateway and DNS4,
// and without first pinging them. The arguments are further options; a
// --dhcp-range or --interface among them replaces the default one. Leases
// survive a restart. Like the other servers, it is listening on return.
func (n *Network) Dnsmasq(args ...string) *Process {
	n.t.Helper()
	for _, option := range []string{
		fmt.Sprintf("--dhcp-range=%v,%v,1h", n.First, n.Last),
		"--interface=" + Bridge,
	} {
		name, _, _ := strings.Cut(option, "=")
		if !slices.ContainsFunc(args, func(arg string) bool { return strings.HasPrefix(arg, name) }) {
			args = append(args, option)
		}
	}
	// Of two values for one DHCP option, dnsmasq sends the later.
	p := n.Start("dnsmasq", append([]string{
		"--no-daemon", "--conf-file=/dev/null", "--port=0", "--no-ping", "--dhcp-authoritative",
		"--dhcp-leasefile=/run/dnsmasq.leases", "--dhcp-option=option:dns-server," + DNS4.String(),
	}, args...)...)
	p.WaitOutput("dnsmasq-dhcp: ")
	return p
}

// Kea4 starts Kea on the bridge. members is the rest of its "Dhcp4" object.
func (n *Network) Kea4(members string) *Process {
	n.t.Helper()
	return n.kea(4, members)
}

// Kea6 starts Kea on the bridge. members is the rest of its "Dhcp6" object.
func (n *Network) Kea6(members string) *Process {
	n.t.Helper()
	return n.kea(6, members)
}

func (n *Network) kea(version int, members string) *Process {
	n.t.Helper()
	program := fmt.Sprintf("kea-dhcp%d", version)
	config := "/run/kea/" + program + ".conf"
	n.WriteFile(config, fmt.Sprintf(`{"Dhcp%d": {
		"interfaces-config": {"interfaces": [%q]},
		"lease-database": {"type": "memfile", "lfc-interval": 0},
		"loggers": [{"name": %q, "severity": "INFO", "output_options": [{"output": "stdout"}]}],
		%s}}`, version, Bridge, program, members))
	n.Run("mkdir", "-p", "/run/lock/kea", "/var/lib/kea")
	p := n.Start(program, "-c", config)
	p.WaitOutput(fmt.Sprintf("DHCP%d_STARTED", version))
	return p
}

// Dhcpd starts ISC dhcpd on a link, with config as its dhcpd.conf.
func (h *Host) Dhcpd(link, config string) *Process {
	h.t.Helper()
	h.WriteFile("/run/dhcpd.conf", config)
	h.Run("touch", "/run/dhcpd.leases")
	p := h.Start("dhcpd", "-4", "-d", "--no-pid", "-cf", "/run/dhcpd.conf", "-lf", "/run/dhcpd.leases", link)
	p.WaitOutput("Server starting service")
	return p
}

// Relay relays DHCPv4 from the bridge to a server that is reached by uplink.
func (n *Network) Relay(uplink, server string) *Process {
	n.t.Helper()
	p := n.Start("dhcrelay", "-4", "-d", "--no-pid", "-id", Bridge, "-iu", uplink, server)
	p.WaitOutput("Socket/fallback")
	return p
}

// Radvd advertises on the bridge. options is the body of its interface block;
// with none, it offers the subnet for SLAAC, and DNS6.
func (n *Network) Radvd(options ...string) *Process {
	n.t.Helper()
	if len(options) == 0 {
		options = []string{fmt.Sprintf("prefix %v {}; RDNSS %v {};", n.Gateway6.Masked(), DNS6)}
	}
	n.WriteFile("/run/radvd.conf", fmt.Sprintf("interface %s {\nAdvSendAdvert on;\n%s\n};\n", Bridge, strings.Join(options, "\n")))
	p := n.Start("radvd", "--nodaemon", "--logmethod=stderr", "--debug=1", "--config=/run/radvd.conf", "--pidfile=/run/radvd.pid")
	p.WaitOutput("polling for")
	p.quiet = true // From here on it only says that again.
	return p
}

// Udevd starts systemd-udevd with these rules and none of Debian's, since it
// also hears of the real machine's devices.
func (h *Host) Udevd(rules string) *Process {
	h.t.Helper()
	h.Sh("rm -rf /usr/lib/udev/rules.d /etc/udev/rules.d")
	h.WriteFile("/etc/udev/rules.d/70-test.rules", rules+"\n")
	p := h.Start("env", "SYSTEMD_LOG_TARGET=console", "/usr/lib/systemd/systemd-udevd")
	// In a guest udevadm takes the host for a chroot, and would succeed without asking.
	Eventually(h.t, "udevd's answer", func() bool {
		return h.Try("env", "SYSTEMD_IGNORE_CHROOT=1", "udevadm", "control", "--ping").Code == 0
	})
	return p
}
