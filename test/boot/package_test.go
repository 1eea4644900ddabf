//go:build long

package boot_test

import (
	"debug/elf"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/netup/netup/test/internal/lab"
)

func TestPackagesForBothArchitectures(t *testing.T) {
	lab.Require(t)
	dist := t.TempDir()
	runMake(t, "packages", "DIST="+dist)
	for _, name := range []string{"netup_%s_amd64.deb", "netup_%s_arm64.deb", "netup-%s-1.x86_64.rpm", "netup-%s-1.aarch64.rpm"} {
		_, err := os.Stat(filepath.Join(dist, fmt.Sprintf(name, version)))
		must(t, err)
	}
	for arch, machine := range map[string]elf.Machine{"amd64": elf.EM_X86_64, "arm64": elf.EM_AARCH64} {
		must(t, exec.Command("tar", "-C", dist, "-xf", fmt.Sprintf("%s/netup-%s-linux-%s.tar.gz", dist, version, arch)).Run())
		binary, err := elf.Open(dist + "/usr/sbin/netup")
		must(t, err)
		if binary.Machine != machine || binary.Section(".interp") != nil || binary.Section(".symtab") != nil {
			t.Errorf("the %s binary is for %v, dynamic, or not stripped", arch, binary.Machine)
		}
		must(t, binary.Close())
	}
}

func TestInstallHonoursDestdirAndPrefix(t *testing.T) {
	lab.Require(t)
	dest := t.TempDir()
	runMake(t, "build", "install", "DESTDIR="+dest, "PREFIX=/opt/netup")
	out, err := exec.Command(dest+"/opt/netup/sbin/netup", "version").Output()
	must(t, err)
	unit, err := os.ReadFile(dest + "/opt/netup/lib/systemd/system/netup.service")
	must(t, err)
	if !strings.Contains(string(out), version) || !strings.Contains(string(unit), "ExecStart=/opt/netup/sbin/netup") {
		t.Errorf("the version is %q, and the unit:\n%s", out, unit)
	}
	if _, err := os.Stat(dest + "/usr"); err == nil {
		t.Error("something went to /usr")
	}
}

func TestInstallingChangesNothing(t *testing.T) {
	describe := func(h *lab.Host) string {
		dropUnusedDrivers(t, h)
		return runLong(t, h, fmt.Sprintf(`systemctl preset-all; find /etc/systemd /etc/network | sort
			dracut --no-hostonly --no-kernel --no-compress --kver %[1]s /run/dracut
			cpio -t </run/dracut | sort
			mkinitramfs -o /run/tools %[1]s; unmkinitramfs /run/tools /run/unpacked
			cd /run/unpacked; find scripts usr/sbin | sort; cat scripts/functions`, kernelVersion(t)))
	}
	before, after := lab.NewHost(t, "without netup"), withPackage(t)
	after.WriteFile("/run/before", describe(before))
	after.WriteFile("/run/after", describe(after))
	after.Run("diff", "/run/before", "/run/after")
}

func TestNetupReplacesTheOtherProviders(t *testing.T) {
	h := withPackage(t)
	h.WriteFile("/etc/dracut.conf.d/netup.conf", "add_dracutmodules+=' netup '\nnetup_interfaces=yes\n")
	h.WriteFile("/etc/network/interfaces", interfaces)
	h.WriteFile("/etc/network/interfaces.d/uplink", uplink)
	listing := runLong(t, h, "dracut --no-hostonly --no-kernel --no-compress --kver "+kernelVersion(t)+" /run/image; cpio -t </run/image")
	for name, want := range map[string]bool{
		"usr/sbin/netup": true, "usr/sbin/netroot": true, "usr/bin/ignition": true, "etc/network/interfaces.d/uplink": true,
		"usr/sbin/NetworkManager": false, "usr/lib/systemd/systemd-networkd": false, "usr/sbin/dhclient": false,
	} {
		if got := strings.Contains(listing, "\n"+name+"\n"); got != want {
			t.Errorf("%s is in the image: %v", name, got)
		}
	}
}

func TestRemovingLeavesNothing(t *testing.T) {
	h := withPackage(t)
	h.Sh("systemctl enable netup.service netup-wait-online.service; dpkg --purge netup")
	if left := h.Run("find", "/etc", "/usr", "/var/lib", "-path", "/usr/lib/modules", "-prune", "-o", "-name", "*netup*", "-print"); left != "" {
		t.Errorf("left behind:\n%s", left)
	}
}

func TestRemovingAfterTakeoverBringsIfupdownBack(t *testing.T) {
	const state = "find /etc/systemd /etc/udev /usr/sbin -printf '%p %l\\n' | sort; dpkg-divert --list | sort"
	h := withPackage(t)
	h.WriteFile("/etc/network/interfaces", uplink)
	h.WriteFile("/run/before", lab.NewHost(t, "without netup").Sh(state))
	h.Sh("netup takeover --next-boot; test $(systemctl is-enabled ifup@.service) = masked; dpkg --remove netup")
	h.WriteFile("/run/after", h.Sh(state))
	h.Run("diff", "/run/before", "/run/after")
}

func TestUpgradeAppliesNoPendingEdit(t *testing.T) {
	h := withPackage(t)
	h.WriteScript("/usr/bin/systemctl", `echo "$@" >>/run/calls`)
	h.Run("mkdir", "-p", "/run/systemd/system")
	h.WriteFile("/etc/network/interfaces", "auto eth0\niface eth0 inet dhcp\n")
	h.Start("netup", "run")
	h.Run("netup", "wait", "--configured")
	restarts := func() bool {
		return strings.Contains(h.Sh(": >/run/calls; /var/lib/dpkg/info/netup.postinst configure; cat /run/calls"), "restart")
	}

	if !restarts() {
		t.Error("an upgrade leaves the old daemon running")
	}
	h.WriteFile("/etc/network/interfaces", "auto eth0\niface eth0 inet static\naddress 192.0.2.9/24\n")
	if restarts() {
		t.Error("an upgrade applies an edit")
	}
}

func TestRemovingStopsOnceIfupdownIsPurged(t *testing.T) {
	h := withPackage(t)
	h.WriteFile("/etc/network/interfaces", uplink)
	h.Sh("netup takeover --next-boot; systemctl disable NetworkManager systemd-networkd; dpkg --purge --force-depends ifupdown")
	if result := h.Try("dpkg", "--remove", "netup"); result.Code == 0 || !strings.Contains(result.Stderr, "no network manager would be left") {
		t.Error(result)
	}
	h.Sh("netup version; systemctl is-enabled netup.service")
}

func TestImageWithTheInterfacesFileIsPrivate(t *testing.T) {
	h := withPackage(t)
	h.WriteFile("/etc/dracut.conf.d/netup.conf", "add_dracutmodules+=' netup '\nnetup_interfaces=yes\n")
	h.WriteFile("/etc/initramfs-tools/conf.d/netup", "NETUP=y\nNETUP_INTERFACES=y\nCOMPRESS=zstd\nCOMPRESSLEVEL=1\n")
	h.WriteFile("/etc/network/interfaces", uplink)
	// dropbear and cryptsetup may set a umask for secrets of their own.
	h.Sh("chmod 600 /etc/network/interfaces; sed -i /UMASK/d $(ls /usr/share/initramfs-tools/conf-hooks.d/* | grep -v netup)")
	dropUnusedDrivers(t, h)
	for _, build := range []string{"mkinitramfs -o /run/image ", "dracut --force --no-hostonly --no-kernel --no-compress /run/image "} {
		for _, before := range []string{"rm -f /run/image", "chmod 644 /run/image"} {
			if mode := runLong(t, h, before+"; "+build+kernelVersion(t)+" >&2; stat -c %a /run/image"); mode != "600\n" {
				t.Errorf("%s; %s: the mode is %s", before, build, mode)
			}
		}
	}
}
