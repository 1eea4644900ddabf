//go:build long

package boot_test

import (
	"fmt"
	"net/netip"
	"strings"
	"testing"

	"github.com/netup/netup/test/internal/guest"
	"github.com/netup/netup/test/internal/lab"
)

// timeHook reads the lease's time servers as dracut's chrony module does.
const timeHook = `(. /tmp/dhclient."$1".dhcpopts; for server in $new_ntp_servers; do echo "time server $server" >&2; done)` + "\n"

// dracut by itself tries once more, after two minutes. expectWorkingRoot fails if it comes to that.
func TestISCSITargetThatStartsLate(t *testing.T) {
	s := newSite(t)
	s.Dnsmasq("--dhcp-option=option:ntp-server,192.0.2.123,192.0.2.124")
	s.cable(s.Network)
	disk := smallRoot(t)
	image := withFiles(t, storageImage(t, "netup"), map[string]string{"/var/lib/dracut/hooks/initqueue/online/01-time.sh": timeHook})

	vm := s.boot(image, "", verbose+"ip=dhcp "+iscsiDisk+iscsiPath(lab.Server4.Addr()))
	vm.Expect(`(?s)time server 192.0.2.124.*discovery to \S+ failed|emergency mode`)
	s.serveTarget(disk)
	expectWorkingRoot(t, vm, "/dev/sda")
	if !strings.Contains(vm.Console(), "time server 192.0.2.123") {
		t.Error("the online hook did not find both time servers")
	}
}

func TestISCSIRootUnderInitramfsTools(t *testing.T) {
	withEach(t, toolsStorageImage, "ipconfig", func(t *testing.T, image string) {
		s := newSite(t)
		s.Dnsmasq("--dhcp-option=option:router")
		s.serveTarget(smallRoot(t))
		s.cable(s.Network)

		vm := s.boot(image, "", fmt.Sprintf("quiet rw root=/dev/sda ip=dhcp iscsi_initiator=%s iscsi_target_name=%s iscsi_target_ip=%v",
			initiatorName, targetName, s.Gateway4.Addr()))
		expectWorkingRoot(t, vm, "/dev/sda")
	})
}

func expectFirmwareAddress(t *testing.T, vm *guest.VM) {
	t.Helper()
	expectWorkingRoot(t, vm, "/dev/sda")
	if state := run(vm, "ip -4 address"); !strings.Contains(state, firmwareAddress.String()) {
		t.Errorf("the real root lacks the table's address:\n%s", state)
	}
}

// Without rd.iscsi.firmware, dracut leaves it to the provider to load the table's driver.
func TestAddressFromTheIBFT(t *testing.T) {
	withEach(t, storageImage, "network-manager", func(t *testing.T, image string) {
		s := newSite(t)
		s.serveTarget(smallRoot(t))
		s.cable(s.Network)

		expectFirmwareAddress(t, s.bootWithTable(image, verbose+"ip=ibft "+iscsiDisk+iscsiPath(lab.Server4.Addr())))
	})
}

// These are the arguments that a host-only image has. The port forwards late, and the target starts later still.
func TestLateTargetFromTheIBFT(t *testing.T) {
	s := newSite(t)
	disk := smallRoot(t)
	port := s.cable(s.Network, lab.Blocked)

	vm := s.bootWithTable(storageImage(t, "netup"), verbose+"rw root=/dev/sda rd.iscsi.ibft=1 rd.iscsi.firmware=1 ip=ibft")
	vm.Expect(`waiting for a route to 203.0.113.1: .*has not answered|emergency mode`)
	port.Open()
	vm.Expect(`Connection refused|emergency mode`)
	s.serveTarget(disk)
	expectFirmwareAddress(t, vm)
}

// twoPaths has the target on a storage subnet for each of two NICs, and no router.
func twoPaths(t *testing.T) (s *site, cmdline string) {
	s = newSite(t)
	s.AddAddress(lab.Bridge, lab.SubnetB.Gateway4)
	s.serveTarget(smallRoot(t))
	s.cable(s.Network)
	s.cable(s.Network)
	cmdline = verbose + iscsiDisk + "ip=192.0.2.5:::24::ens16:none ip=198.51.100.5:::24::ens17:none "
	for _, portal := range []netip.Prefix{lab.SubnetA.Gateway4, lab.SubnetB.Gateway4} {
		cmdline += iscsiPath(portal.Addr())
	}
	return s, cmdline
}

func expectSessions(t *testing.T, vm *guest.VM, portals ...string) {
	t.Helper()
	got := run(vm, "cat /sys/class/iscsi_connection/*/persistent_address | sort")
	if strings.Join(strings.Fields(got), " ") != strings.Join(portals, " ") {
		t.Errorf("the real root has sessions with %q, want %q", got, portals)
	}
}

func TestTwoPathsWithOneCableOut(t *testing.T) {
	withEach(t, storageImage, "network-manager", func(t *testing.T, image string) {
		s, cmdline := twoPaths(t)

		vm := s.boot(image, "", cmdline)
		vm.Monitor("set_link nic0 off")
		expectWorkingRoot(t, vm, "/dev/sda")
		expectSessions(t, vm, "198.51.100.1")
	})
}

func TestTwoPathsOfWhichOneIsSlow(t *testing.T) {
	s, cmdline := twoPaths(t)

	vm := s.boot(storageImage(t, "netup"), "", cmdline)
	vm.Monitor("set_link nic0 off")
	lab.Within(t, guest.Patience, "the guest on the second path", func() bool {
		return strings.Contains(s.Run("ip", "neighbour"), "198.51.100.5")
	})
	lab.Never(t, lab.Patience/4, "a boot on one path", func() bool { return strings.Contains(vm.Console(), "Logging in to") })
	vm.Monitor("set_link nic0 on")
	expectWorkingRoot(t, vm, "/dev/sda")
	expectSessions(t, vm, "192.0.2.1", "198.51.100.1")
}

func multipathImage(t testing.TB, provider string) string {
	t.Helper()
	return once(t, "multipath-"+provider+".img", func(path string) {
		h := withPackage(t)
		h.WriteFile("/etc/multipath.conf", "defaults {\n\tfind_multipaths greedy\n\tuser_friendly_names yes\n}\n")
		keepDrivers(t, h, "iscsi_tcp", "sd_mod", "dm_multipath", "dm_service_time")
		dracut(t, h, path, "--add 'iscsi multipath "+provider+"' --add-drivers 'sd_mod dm_service_time' --omit 'nfs nbd'"+noIgnition+noLUKS)
	})
}

func TestMultipathRoot(t *testing.T) {
	withEach(t, multipathImage, "network-manager", func(t *testing.T, image string) {
		s, cmdline := twoPaths(t)

		vm := s.boot(image, "", strings.Replace(cmdline, "/dev/sda", "/dev/mapper/mpatha", 1))
		expectWorkingRoot(t, vm, "/dev/mapper/mpatha")
		expectSessions(t, vm, "192.0.2.1", "198.51.100.1")
		if paths := run(vm, "ls /sys/block/dm-0/slaves | xargs"); strings.TrimSpace(paths) != "sda sdb" {
			t.Errorf("the root has the paths %q", paths)
		}
	})
}

func TestRetriesEndWithDracutsPatience(t *testing.T) {
	s := newSite(t)
	s.Dnsmasq()
	s.cable(s.Network)

	vm := s.boot(storageImage(t, "netup"), "", verbose+"rd.retry=15 ip=dhcp "+iscsiDisk+iscsiPath(lab.Server4.Addr()))
	vm.Expect(`Could not boot`)
	// One attempt is the first, and one is from dracut's timeout hook. Each takes over 5 s.
	if attempts := strings.Count(vm.Console(), "Target discovery to"); attempts < 3 || attempts > 5 {
		t.Errorf("%d attempts in 15 s", attempts)
	}
}

// Only a second disk is on the network, where nothing answers.
func TestLocalRootOutlastsADeadTarget(t *testing.T) {
	s := newSite(t)
	s.cable(s.Network)

	vm := s.boot(storageImage(t, "netup"), smallRoot(t), verbose+localRoot+"ip=dhcp "+iscsiPath(lab.Server4.Addr()))
	expectWorkingRoot(t, vm, "/dev/vda")
}

// The first target answers at once, and the root is on the second.
func TestSecondTargetThatStartsLate(t *testing.T) {
	withEach(t, storageImage, "network-manager", func(t *testing.T, image string) {
		s := newSite(t)
		s.Dnsmasq()
		s.serveTarget(smallRoot(t))
		s.cable(s.Network)
		const second = targetName + "2"
		path := iscsiPath(lab.Server4.Addr())

		vm := s.boot(image, "", verbose+"ip=dhcp "+strings.Replace(iscsiDisk, "sda", "sdb", 1)+path+strings.Replace(path, targetName, second, 1))
		vm.Expect(`not found on portal|emergency mode`)
		s.addTarget(2, second, smallRoot(t))
		expectWorkingRoot(t, vm, "/dev/sdb")
	})
}

// open-iscsi sets the table's address itself, before it calls configure_networking.
func TestIBFTUnderInitramfsTools(t *testing.T) {
	withEach(t, toolsStorageImage, "ipconfig", func(t *testing.T, image string) {
		s := newSite(t)
		s.serveTarget(smallRoot(t))
		s.cable(s.Network)

		expectFirmwareAddress(t, s.bootWithTable(image, "quiet rw root=/dev/sda iscsi_auto"))
	})
}
