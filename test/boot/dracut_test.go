//go:build long

package boot_test

import (
	"strconv"
	"strings"
	"testing"

	"github.com/netup/netup/test/internal/guest"
	"github.com/netup/netup/test/internal/lab"
)

// loggedAt returns the guest's uptime at the first console line that matches.
func loggedAt(t testing.TB, vm *guest.VM, pattern string) float64 {
	t.Helper()
	seconds, err := strconv.ParseFloat(vm.Expect(`\[ *([0-9.]+)\] .*(?:` + pattern + `)`)[1], 64)
	must(t, err)
	return seconds
}

func TestAddedSize(t *testing.T) {
	bare := once(t, "bare.img", func(path string) {
		h := withPackage(t)
		// A provider that is only the drivers, and the scripts that dracut-ng keeps in a module of their own.
		h.Sh(`cd /usr/lib/dracut/modules.d
			echo "depends() { echo kernel-network-modules $(test ! -d 45net-lib || echo net-lib); }" >>40network/module-setup.sh`)
		dracut(t, h, path, noStorage+noLUKS)
	})
	h := lab.NewHost(t, "packer")
	compressed := func(image string) float64 {
		size, err := strconv.ParseFloat(strings.TrimSpace(runLong(t, h, "zstd -15 <"+lab.Outside(image)+" | wc -c")), 64)
		must(t, err)
		return size
	}
	without := compressed(bare)
	added := compressed(dracutImage(t)) - without
	t.Logf("netup adds %.2f MB to %.2f MB", added/1e6, without/1e6)
	if added > 3.2e6 {
		t.Error("that is more than 3.2 MB")
	}
}

func TestLocalRootBootsWithoutTheNetwork(t *testing.T) {
	s := newSite(t)
	s.cable(s.Network)

	vm := s.boot(dracutImage(t), smallRoot(t), verbose+localRoot+"rd.neednet=1")
	vm.Expect(`waiting for .*no offer`)
	vm.Expect(`real root is up`)
	held := loggedAt(t, vm, `Finished dracut-initqueue`) - loggedAt(t, vm, `Found device dev-vda`)
	t.Logf("the root was held for %.1f s", held)
	if held < 60 || held > 90 {
		t.Error("want up to 90 s")
	}
	if strings.Contains(vm.Console(), "Reached target network-online") {
		t.Error("network-online.target was reached")
	}
}

// An injector that runs late, and a unit that orders itself as the manual says.
const (
	injector = `[Unit]
DefaultDependencies=no
After=basic.target
Before=initrd.target sysroot.mount
[Service]
Type=oneshot
ExecStart=/bin/sh -c 'echo rd.neednet=1 ip=192.0.2.9::192.0.2.1:24::ens16:none >/etc/cmdline.d/late.conf; \
	until systemctl -q is-active network-online.target; do sleep 0.2; done; curl -sS http://203.0.113.1/config.ign'
`
	wantsInjector = "[Unit]\nWants=injector.service\n"
)

func TestArgumentsInjectedInMidBoot(t *testing.T) {
	s := newSite(t)
	port := s.cable(s.Network, lab.Blocked)
	image := withFiles(t, dracutImage(t), map[string]string{
		"/etc/systemd/system/injector.service":          injector,
		"/etc/systemd/system/initrd.target.d/test.conf": wantsInjector,
	})

	vm := s.boot(image, smallRoot(t), verbose+localRoot+"rd.netup.keep")
	vm.Expect(`waiting for .*192\.0\.2\.1`)
	if strings.Contains(vm.Console(), "Reached target network-online") {
		t.Error("network-online.target was reached behind a blocked port")
	}
	port.Open()
	vm.Expect(`real root is up`)
	if seen := s.seen(); len(seen) != 1 || seen[0].from.String() != "192.0.2.9" {
		t.Errorf("the server saw %v", seen)
	}
	s.Run("ping", "-c", "1", "-w", "30", "192.0.2.9")
}

func TestKeptLeaseIsPermanent(t *testing.T) {
	s := newSite(t)
	s.Dnsmasq()
	s.cable(s.Network)

	vm := s.provision(dhcpFetch + " rd.netup.keep")
	expectFetched(t, vm, configURL)
	left := run(vm, "ip -4 address show ens16; ip route")
	for _, want := range []string{s.seen()[0].from.String() + "/24", "valid_lft forever", "default via 192.0.2.1"} {
		if !strings.Contains(left, want) {
			t.Errorf("%q is missing from:\n%s", want, left)
		}
	}
}

// It has the name and the ordering of Afterburn's unit, which says nothing of the network.
const afterburn = `[Unit]
After=initrd-root-fs.target
[Service]
Type=oneshot
ExecStart=/bin/sh -c 'cat /run/systemd/netif/leases/*; curl -sS http://server.example.test/config.ign'
`

func TestAfterburnWaitsAndFindsTheLease(t *testing.T) {
	s := newSite(t)
	s.Dnsmasq()
	port := s.cable(s.Network, lab.Blocked)
	image := withFiles(t, dracutImage(t), map[string]string{
		"/etc/systemd/system/afterburn-hostname.service": afterburn,
		"/etc/systemd/system/initrd.target.d/test.conf":  "[Unit]\nWants=afterburn-hostname.service\nAfter=afterburn-hostname.service\n",
	})

	vm := s.boot(image, smallRoot(t), verbose+localRoot)
	vm.Expect(`waiting for .*no offer`)
	port.Open()
	vm.Expect(`real root is up`)
	if len(s.seen()) != 1 || !strings.Contains(vm.Console(), "SERVER_ADDRESS=192.0.2.1") {
		t.Errorf("the unit made %d requests, or found no lease", len(s.seen()))
	}
}

func TestLimitLetsTheFetcherGoOn(t *testing.T) {
	s := newSite(t)
	s.cable(s.Network)

	vm := s.provision(dhcpFetch + " rd.net.timeout.dhcp=20")
	vm.Expect(`gave up waiting for a route`)
	vm.Expect(`GET error`)
	if strings.Contains(vm.Console(), "Reached target network-online") {
		t.Error("network-online.target was reached")
	}
	s.Dnsmasq()
	vm.Expect(`real root is up`)
}

// A module with the name of dracut-sshd's stands in for it. No argument asks for the network.
func TestAnImageWithSSHDIsReachableAtThePrompt(t *testing.T) {
	image := once(t, "sshd.img", func(path string) {
		h := withPackage(t)
		h.WriteFile("/usr/lib/dracut/modules.d/46sshd/module-setup.sh", "check() { return 0; }\n")
		dracut(t, h, path, "--add netup --omit nbd"+noStorage+noIgnition)
	})
	s := newSite(t)
	dnsmasq := s.Dnsmasq()
	s.cable(s.Network)

	vm := s.boot(image, encryptedRoot(t), "quiet "+luksRoot)
	vm.Expect(passphrasePrompt)
	s.Run("ping", "-c", "1", "-w", "30", leasedAddress(t, dnsmasq))
	vm.Type(passphrase)
	expectSmallRoot(t, vm)
}
