package bench

import (
	"context"
	"slices"
	"strconv"
	"time"

	"github.com/netup/netup/test/internal/lab"
)

// A runner is netup or one of its peers.
type runner struct {
	name string
	// enters reports whether the runner's initramfs integration covers a case. Nil means all.
	enters func(*course) bool
	// prepare does what is not timed. It also runs the programs once, so that their files are cached.
	prepare func(*lab.Machine, *course)
	// run calls started as soon as its first process runs. It returns true at the signal, and false
	// when the program gives up or ctx ends.
	run func(ctx context.Context, m *lab.Machine, c *course, started func(*lab.Process)) bool
}

var runners = []*runner{
	{name: "netup", prepare: prepareNetup, run: runNetup},
	{name: "networkd", prepare: prepareNetworkd, run: runNetworkd()},
	{name: "networkd --any", prepare: prepareNetworkd, run: runNetworkd("--any")},
	{name: "NetworkManager", prepare: prepareNetworkManager, run: runNetworkManager},
	{name: "dhclient", enters: leasesOnPresentNICs, prepare: prepareDhclient, run: runDhclient},
	{name: "dhcpcd", enters: func(c *course) bool { return c.method != static }, prepare: prepareDhcpcd, run: runDhcpcd},
	{name: "udhcpc", enters: leasesOnPresentNICs, prepare: prepareUdhcpc, run: runUdhcpc},
	{name: "ipconfig", enters: func(c *course) bool { return c.method != slaac }, prepare: prepareIpconfig, run: runIpconfig},
}

func leasesOnPresentNICs(c *course) bool { return c.method == dhcp && len(c.nics) > 0 }

// succeeds waits for a program whose signal is its exit.
func succeeds(ctx context.Context, p *lab.Process) bool {
	select {
	case <-p.Done():
		return p.Wait().Code == 0
	case <-ctx.Done():
		return false
	}
}

// notifies starts a daemon and waits for its READY=1.
func notifies(ctx context.Context, m *lab.Machine, started func(*lab.Process), program string, args ...string) bool {
	ready := make(chan struct{})
	m.Probe = func() error { close(ready); return nil }
	d := m.StartDaemon(program, args...)
	started(d.Process)
	select {
	case <-ready:
		return true
	case <-d.Done():
	case <-ctx.Done():
	}
	return false
}

func prepareNetup(m *lab.Machine, c *course) {
	m.SetCmdline("rd.neednet=1 " + c.arguments())
	m.WriteFile("/etc/initrd-release", "")
	m.Netup("version")
}

func runNetup(ctx context.Context, m *lab.Machine, _ *course, started func(*lab.Process)) bool {
	return notifies(ctx, m, started, "netup", "run")
}

func prepareNetworkd(m *lab.Machine, c *course) {
	m.Run("mkdir", "-p", "/run/systemd/network")
	m.Run("/usr/lib/systemd/systemd-network-generator", c.arguments())
	// The generator leaves out every link that has a kind, and these NICs are veths.
	m.Sh("sed -i 's/^Kind=.*/Name=eth*/' /run/systemd/network/*.network; /usr/lib/systemd/systemd-networkd-wait-online --version")
}

// runNetworkd starts the two programs in the order of their units.
func runNetworkd(flags ...string) func(context.Context, *lab.Machine, *course, func(*lab.Process)) bool {
	return func(ctx context.Context, m *lab.Machine, _ *course, started func(*lab.Process)) bool {
		return notifies(ctx, m, started, "/usr/lib/systemd/systemd-networkd") &&
			succeeds(ctx, m.Start("/usr/lib/systemd/systemd-networkd-wait-online", flags...))
	}
}

func prepareNetworkManager(m *lab.Machine, c *course) {
	m.Sh("rm /etc/NetworkManager/NetworkManager.conf; NetworkManager --version")
	m.Run("/usr/lib/NetworkManager/nm-initrd-generator", "--", "rd.neednet=1", c.arguments())
}

// runNetworkManager runs it as dracut does where there is no D-Bus to wait for.
func runNetworkManager(ctx context.Context, m *lab.Machine, _ *course, started func(*lab.Process)) bool {
	p := m.Start("NetworkManager", "--configure-and-quit=initrd", "--no-daemon")
	started(p)
	return succeeds(ctx, p)
}

// The scripts of dhclient and udhcpc do the least that can work. Those of their integrations do
// more, and dracut's spends two seconds on ARP.
func prepareDhclient(m *lab.Machine, _ *course) {
	m.WriteScript("/run/script", `case $reason in
		PREINIT) ip link set $interface up ;;
		BOUND) ip address add $new_ip_address/$new_subnet_mask dev $interface
			[ -z "$new_routers" ] || ip route add default via $new_routers dev $interface ;;
		esac`)
	m.Sh("dhclient --version; ip -V")
}

func runDhclient(ctx context.Context, m *lab.Machine, c *course, started func(*lab.Process)) bool {
	p := m.Start("dhclient", slices.Concat([]string{
		"-q", "-1", "-cf", "/usr/lib/dracut/modules.d/35network-legacy/dhclient.conf",
		"-sf", "/run/script", "-pf", "/run/dhclient.pid", "-lf", "/run/dhclient.leases",
	}, c.nics)...)
	started(p)
	return succeeds(ctx, p)
}

func prepareUdhcpc(m *lab.Machine, _ *course) {
	m.WriteScript("/run/script", `case $1 in
		deconfig) busybox ip link set $interface up ;;
		bound) busybox ip address add $ip/$mask dev $interface
			[ -z "$router" ] || busybox ip route add default via $router dev $interface ;;
		esac`)
	m.Sh("busybox true")
}

// runUdhcpc uses Alpine's flags, and spares it the 20 s pause after three requests. It serves one
// NIC, so each gets its own and the first to end is the signal.
func runUdhcpc(ctx context.Context, m *lab.Machine, c *course, started func(*lab.Process)) bool {
	ended := make(chan *lab.Process, len(c.nics))
	for i, nic := range c.nics {
		p := m.Start("busybox", "udhcpc", "-i", nic, "-f", "-q", "-t", "0", "-s", "/run/script")
		if i == 0 {
			started(p)
		}
		go func() { <-p.Done(); ended <- p }()
	}
	select {
	case p := <-ended:
		return succeeds(ctx, p)
	case <-ctx.Done():
		return false
	}
}

// inRounds is the loop of initramfs-tools: it looks for a NIC once a second, and then runs the
// client with ever longer time limits.
func inRounds(ctx context.Context, m *lab.Machine, c *course, started func(*lab.Process), client func(seconds string) *lab.Process, rounds ...int) bool {
	if len(c.nics) == 0 {
		p := m.Start("sh", "-c", "until [ -e /sys/class/net/eth0 ]; do sleep 1; done; ip link set eth0 up; ip link show eth0")
		if started(p); !succeeds(ctx, p) {
			return false
		}
	}
	for _, seconds := range rounds {
		p := client(strconv.Itoa(seconds))
		if started(p); succeeds(ctx, p) || ctx.Err() != nil {
			return ctx.Err() == nil
		}
	}
	return false
}

func prepareDhcpcd(m *lab.Machine, _ *course) {
	m.Sh("dhcpcd --version; cd /usr/lib/dhcpcd/dhcpcd-hooks; rm 01-* 20-* 6*")
	m.WriteFile("/etc/dhcpcd.conf", "persistent\nnodev\nnoarp\noption domain_name_servers, classless_static_routes\n")
}

// runDhcpcd uses the flags of Ubuntu's initramfs-tools.
func runDhcpcd(ctx context.Context, m *lab.Machine, c *course, started func(*lab.Process)) bool {
	family := "-4"
	if c.method == slaac {
		family = "-6"
	}
	return inRounds(ctx, m, c, started, func(seconds string) *lab.Process {
		return m.Start("dhcpcd", "-1KL", "-t", seconds, family)
	}, 30, 60, 90)
}

// prepareIpconfig sets the NICs up ahead of time: on a link that it has just set up itself,
// ipconfig's first request can fail, and it then pauses for 10 s.
func prepareIpconfig(m *lab.Machine, c *course) {
	for _, nic := range c.nics {
		m.Run("ip", "link", "set", nic, "up")
	}
	m.Run("/usr/lib/klibc/bin/true")
}

func runIpconfig(ctx context.Context, m *lab.Machine, c *course, started func(*lab.Process)) bool {
	flags := []string{"-c", "dhcp", "-d", ""}
	if c.method == static {
		flags = []string{"-d", c.arguments()[len("ip="):]}
	}
	return inRounds(ctx, m, c, started, func(seconds string) *lab.Process {
		return m.Start("/usr/lib/klibc/bin/ipconfig", append([]string{"-t", seconds}, flags...)...)
	}, 2, 3, 4, 6, 9, 16, 25, 36, 64)
}

// patience is above the longest time limit of a peer, networkd's 120 s.
const patience = 130 * time.Second
