//go:build long

package boot_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/netup/netup/test/internal/guest"
	"github.com/netup/netup/test/internal/lab"
)

// debianRoot is Debian with systemd, where netup is the only network manager.
func debianRoot(t *testing.T) string {
	t.Helper()
	return managedRoot(t, "debian", afterNetup.units, nil)
}

// serveRoot exports a disk as "root". Writes to it are thrown away.
func (s *site) serveRoot(disk string) {
	s.WriteFile("/run/nbd.conf", "[generic]\n[root]\ncopyonwrite = true\ncowdir = /run\nexportname = "+lab.Outside(disk)+"\n")
	s.Run("nbd-server", "-C", "/run/nbd.conf")
	lab.Eventually(s.t, "nbd-server", func() bool { return strings.Contains(s.Run("ss", "-ltn"), ":10809") })
}

// renewingServer has its clients renew every 10 s.
func (s *site) renewingServer(args ...string) *lab.Process {
	return s.Dnsmasq(append(args, "--dhcp-option=option:T1,10")...)
}

func expectRenewal(t testing.TB, dnsmasq *lab.Process) {
	t.Helper()
	before := strings.Count(dnsmasq.Output(), "DHCPACK")
	lab.Eventually(t, "a renewal", func() bool { return strings.Count(dnsmasq.Output(), "DHCPACK") > before })
}

// leasedAddress waits for the first lease.
func leasedAddress(t testing.TB, dnsmasq *lab.Process) string {
	t.Helper()
	ack := regexp.MustCompile(`DHCPACK\(\w+\) (\S+)`)
	lab.Within(t, guest.Patience, "a lease", func() bool { return ack.MatchString(dnsmasq.Output()) })
	return ack.FindStringSubmatch(dnsmasq.Output())[1]
}

// expectAdoption follows a boot from a network root, with a ping every 50 ms
// from the first lease until netup on the real root has renewed it.
func (s *site) expectAdoption(vm *guest.VM, dnsmasq *lab.Process) {
	t := s.t
	t.Helper()
	address := leasedAddress(t, dnsmasq)
	s.Run("ping", "-c", "1", "-w", "30", address)
	discovers := strings.Count(dnsmasq.Output(), "DHCPDISCOVER")
	ping := s.Start("ping", "-i", "0.05", address)

	vm.Expect(`real root is up`)
	expectRenewal(t, dnsmasq)
	state := run(vm, "findmnt -no SOURCE /; systemctl is-active netup; netup status; ip -4 address show ens16")
	for _, want := range []string{`/dev/nbd0`, `(?m)^active`, regexp.QuoteMeta(address) + `/24 .*dynamic`} {
		if !regexp.MustCompile(want).MatchString(state) {
			t.Errorf("%s is missing from:\n%s", want, state)
		}
	}
	if strings.Count(dnsmasq.Output(), "DHCPDISCOVER") != discovers {
		t.Error("the guest asked for a new address")
	}

	replies := regexp.MustCompile(`icmp_seq=(\d+) ttl`).FindAllStringSubmatch(ping.Stop().Stdout, -1)
	t.Logf("%d pings answered, the last was number %s", len(replies), replies[len(replies)-1][1])
	if replies[len(replies)-1][1] != fmt.Sprint(len(replies)) {
		t.Error("some were lost")
	}
}

func TestNetworkRoot(t *testing.T) {
	s := newSite(t)
	dnsmasq := s.renewingServer()
	s.serveRoot(debianRoot(t))
	s.cable(s.Network)

	s.expectAdoption(s.boot(dracutImage(t), "", verbose+"rw root=nbd:203.0.113.1:root:ext4"), dnsmasq)
}

// dracut's own patience is set to 10 s, and the network takes longer. It has no
// router, and only the lease says where the root is.
func TestNetworkRootFromALateLease(t *testing.T) {
	s := newSite(t)
	s.Dnsmasq("--dhcp-option=option:router", "--dhcp-option=option:root-path,nbd:192.0.2.1:root:ext4")
	s.serveRoot(smallRoot(t))
	port := s.cable(s.Network, lab.Blocked)

	vm := s.boot(dracutImage(t), "", "quiet rw root=/dev/nbd0 netroot=dhcp rd.retry=10")
	vm.Expect(`waiting for .*no offer`)
	lab.Never(t, lab.Patience*2/3, "giving up", func() bool { return strings.Contains(vm.Console(), "Could not boot") })
	port.Open()
	vm.Expect(`real root is up`)
	if state := run(vm, "ip -4 address show ens16"); !strings.Contains(state, "valid_lft forever") {
		t.Errorf("the root's address is not permanent:\n%s", state)
	}
}
