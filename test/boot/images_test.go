package boot_test

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/netup/netup/test/internal/guest"
	"github.com/netup/netup/test/internal/lab"
)

func kernelVersion(t testing.TB) string {
	t.Helper()
	version, err := guest.KernelVersion()
	must(t, err)
	return version
}

// dropUnusedDrivers removes drivers that no guest here has, and that would take
// longer to unpack than the boot takes. It unpacks the others, which an emulated CPU does slowly.
func dropUnusedDrivers(t testing.TB, h *lab.Host) {
	t.Helper()
	runLong(t, h, fmt.Sprintf(`cd /usr/lib/modules/%[1]s/kernel
		find drivers fs sound net -type f | grep -vE \
			'virtio|failover|nbd|dm-(mod|crypt)|/loop|squashfs|overlay|ibft|boot_sysfs|autofs|ext4|jbd2|mbcache|bonding|wireguard|udp_tunnel|/(tls|802|8021q|llc|bridge)/' | xargs rm
		find . -name '*.xz' | xargs -r busybox unxz
		depmod %[1]s`, kernelVersion(t)))
}

// unusedModules are those that dracut adds by itself, and that only cost these boots time.
const unusedModules = "hwdb kernel-modules-extra lunmask nvdimm overlay-root resume systemd-battery-check systemd-pcrphase terminfo virtfs virtiofs"

// dracut builds an image that is not compressed, which saves seconds in the build and in each boot.
func dracut(t testing.TB, h *lab.Host, path, args string) {
	t.Helper()
	dropUnusedDrivers(t, h)
	// Debian's Ignition insists on SELinux labels, for which the tree has no policy.
	h.WriteScript("/usr/sbin/setfiles", "cat >/dev/null")
	runLong(t, h, fmt.Sprintf("dracut --no-hostonly --no-compress --nohardlink --omit '%s' --kver %s %s /run/image; cp /run/image %s",
		unusedModules, kernelVersion(t), args, lab.Outside(path)))
}

// Arguments for dracut, each of which leaves out modules that the tree's packages bring.
const (
	noStorage  = " --omit 'iscsi multipath nfs'"
	noLUKS     = " --omit 'crypt systemd-cryptsetup'"
	noIgnition = " --omit ignition"
)

// dracutImage has Ignition, NBD and netup.
func dracutImage(t testing.TB) string {
	t.Helper()
	return once(t, "dracut.img", func(path string) { dracut(t, withPackage(t), path, "--add netup"+noStorage+noLUKS) })
}

// withFiles returns an image that also holds these executable files.
func withFiles(t testing.TB, image string, files map[string]string) string {
	t.Helper()
	h := lab.NewHost(t, "packer")
	for name, text := range files {
		h.WriteFile("/run/extra"+name, text)
	}
	path := filepath.Join(t.TempDir(), "image")
	h.Sh(fmt.Sprintf(`cd /run/extra; chmod -R 755 .
		cp %[1]s %[2]s; truncate -s %%4 %[2]s
		find * | cpio --quiet -o -H newc >>%[2]s`, lab.Outside(image), lab.Outside(path)))
	return path
}

// smallInit shows what the initramfs has left, and gives the console a shell.
const smallInit = `export PATH=/bin:/usr/sbin
echo "uptime: $(cut -d' ' -f1 /proc/uptime)"
cat /etc/provisioned
ip -o link; ip -o address; ip route
echo "real root is up"
exec sh`

// fillSmallRoot makes /run/root a system of busybox and netup, which is not enabled.
func fillSmallRoot(h *lab.Host) {
	h.WriteScript("/run/root/sbin/init", smallInit)
	h.WriteFile("/run/root/etc/os-release", "ID=test\n")
	h.WriteFile("/run/root/etc/selinux/config", "SELINUX=disabled\nSELINUXTYPE=none\n")
	h.WriteFile("/run/root/etc/selinux/none/contexts/files/file_contexts", "")
	h.Sh(`cd /run/root; mkdir -p bin dev proc run sys tmp var/lib
		cp --parents -L /usr/sbin/netup /usr/bin/busybox $(ldd /usr/bin/busybox | grep -o '/[^ ]*') .
		for name in $(busybox --list); do ln -s /usr/bin/busybox bin/$name; done`)
}

func smallRoot(t testing.TB) string {
	t.Helper()
	return once(t, "small.ext4", func(path string) {
		h := withPackage(t)
		fillSmallRoot(h)
		h.Run("mke2fs", "-q", "-t", "ext4", "-d", "/run/root", lab.Outside(path), "32M")
	})
}
