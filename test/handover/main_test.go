// Package handover_test lets the real managers of Debian 12 and 13 go on from netup's initramfs, in namespaces.
package handover_test

import (
	"fmt"
	"net"
	"net/netip"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/netup/netup/test/internal/lab"
)

func TestMain(m *testing.M) {
	for _, release := range []lab.Release{lab.Debian13, lab.Debian12} {
		lab.Use(release)
		if code := m.Run(); code != 0 {
			fmt.Println("on Debian", release)
			os.Exit(code)
		}
	}
}

const (
	networkRoot = " netroot=iscsi:203.0.113.1::::iqn.2001-04.test.example:root"
	staticIP    = "ip=192.0.2.9::192.0.2.1:24::eth0:none:203.0.113.53"
)

// A boot is a machine on its way from the initramfs to the real root. Both are its one file
// system, of which /sysroot shows all, while the initramfs sees an empty /etc/network.
type boot struct {
	*lab.Machine
	t       *testing.T
	network *lab.Network
	port    *lab.Port
	dnsmasq *lab.Process
	// monitor and stream begin before the hand-over.
	monitor *lab.Process
	stream  net.Conn
}

// newBoot's server has its clients renew every few seconds.
func newBoot(t *testing.T, serverArgs ...string) *boot {
	t.Helper()
	t.Parallel()
	b := &boot{Machine: lab.NewMachine(t), t: t, network: lab.NewNetwork(t, lab.SubnetA)}
	b.dnsmasq = b.network.Dnsmasq(append(serverArgs, "--dhcp-option=option:T1,4")...)
	b.Udevd("")
	b.port = b.network.Plug(b.Machine, "eth0")
	b.Sh(`rm -r /etc/systemd/system/*.wants /usr/sbin/resolvconf; rm -rf /etc/netplan
		mkdir /sysroot; mount --bind / /sysroot; mount -t tmpfs none /etc/network`)
	return b
}

func (b *boot) enable(unit string) { b.Run("systemctl", "--root=/sysroot", "enable", unit) }

// initramfs brings the network up, and returns its addresses.
func (b *boot) initramfs(cmdline, link string) []netip.Prefix {
	b.t.Helper()
	b.SetCmdline(cmdline)
	b.Run("netup", "initramfs", "configure", "init")
	b.Run("netup", "wait")
	b.monitor = b.Start("ip", "monitor", "address")
	stream, err := b.Dial(lab.Server4)
	if err != nil {
		b.t.Fatal(err)
	}
	b.t.Cleanup(func() { stream.Close() })
	b.stream = stream
	return b.Addresses(link)
}

// switchRoot returns what netup printed.
func (b *boot) switchRoot(flags ...string) string {
	b.t.Helper()
	const listing = "find /sysroot/etc /sysroot/usr/lib/systemd -path /sysroot/etc/resolv.conf -o ! -type d -printf '%p %T@\n'"
	before := b.Sh(listing)
	result := b.Netup(slices.Concat([]string{"initramfs", "leave"}, flags, []string{"/sysroot"})...)
	if result.Code != 0 {
		b.t.Fatal(result)
	}
	if b.Sh(listing) != before {
		b.t.Error("netup has changed the real root's files")
	}
	b.Sh("umount /etc/network; rm -f /etc/resolv.conf")
	return result.Stdout + result.Stderr
}

// leases returns the server's leases, without their ends and host names.
func (b *boot) leases() (leases []string) {
	for line := range strings.Lines(b.network.ReadFile("/run/dnsmasq.leases")) {
		if f := strings.Fields(line); len(f) == 5 {
			leases = append(leases, f[1]+" "+f[2]+" "+f[4])
		}
	}
	slices.Sort(leases)
	return leases
}

// awaitLeases is needed because the server rewrites its file in place.
func (b *boot) awaitLeases(n int) (leases []string) {
	b.t.Helper()
	lab.Eventually(b.t, fmt.Sprint(n, " leases"), func() bool { leases = b.leases(); return len(leases) == n })
	return leases
}

// expectRenewals waits until the manager has got the lease and renewed it.
func (b *boot) expectRenewals(start func(), leases []string) {
	b.t.Helper()
	acks := func() int { return strings.Count(b.dnsmasq.Output(), "DHCPACK") }
	before := acks()
	start()
	lab.Eventually(b.t, "a lease and its renewal", func() bool { return acks() >= before+2 })
	lab.Eventually(b.t, fmt.Sprint("the leases ", leases), func() bool { return slices.Equal(b.leases(), leases) })
}

// expectUndisturbed checks that the link has these addresses, and has had them all along.
func (b *boot) expectUndisturbed(link string, addresses []netip.Prefix) {
	b.t.Helper()
	for _, p := range addresses {
		if regexp.MustCompile(`Deleted.* ` + regexp.QuoteMeta(p.Addr().String()) + `/`).MatchString(b.monitor.Output()) {
			b.t.Errorf("%v was removed:\n%s", p, b.monitor.Output())
		}
	}
	now := b.Addresses(link)
	if len(now) != len(addresses) || slices.ContainsFunc(now, func(p netip.Prefix) bool { return !slices.Contains(addresses, p) }) {
		b.t.Errorf("the addresses were %v, and are %v", addresses, now)
	}
	if err := lab.Echo(b.stream); err != nil {
		b.t.Errorf("the connection from the initramfs: %v", err)
	}
}
