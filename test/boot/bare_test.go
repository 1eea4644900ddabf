//go:build long

package boot_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/netup/netup/test/internal/guest"
	"github.com/netup/netup/test/internal/lab"
)

// bareSystem returns an initramfs and a root disk whose only programs are bareinit and the tarball's netup.
// Like u-root's, the initramfs has no /run, and a name server that cannot be reached.
func bareSystem(t *testing.T, arch guest.Arch) (image, disk string) {
	t.Helper()
	lab.Require(t)
	kernel, err := arch.KernelVersion()
	must(t, err)
	dir := t.TempDir()
	runMake(t, "tarball", "ARCH="+arch.String(), "DIST="+dir)
	build := exec.Command("go", "build", "-buildvcs=false", "-ldflags=-s -w", "-o", dir+"/init", "../internal/bareinit")
	build.Env = append(os.Environ(), "CGO_ENABLED=0", "GOARCH="+arch.String())
	if out, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}

	runLong(t, lab.NewHost(t, "packer"), fmt.Sprintf(`out=%s tree=%s kernel=%s
		mkdir /run/image /run/root; cd /run/root; mkdir bin dev etc proc run sbin sys
		tar -xzOf $out/*.tar.gz usr/sbin/netup >bin/netup; chmod 755 bin/netup; cp $out/init sbin
		mke2fs -q -t ext4 -d . $out/disk 32M

		cd /run/image; mkdir -p bin etc lib/modules; cp /run/root/bin/netup bin; cp $out/init .
		echo nameserver 198.51.100.53 >etc/resolv.conf
		modprobe --dirname $tree/usr --set-version $kernel --show-depends --all virtio_pci virtio_blk crc32c ext4 virtio_net >/run/modules
		n=10
		for module in $(awk '$1 == "insmod" && !seen[$2]++ { print $2 }' /run/modules); do
			n=$((n + 1))
			case $module in *.xz) busybox xzcat $module ;; *) cat $module ;; esac >lib/modules/$n.ko
		done
		find * | cpio --quiet -o -H newc >$out/image`, lab.Outside(dir), lab.Outside(realPath(t, arch.Tree())), kernel))
	return filepath.Join(dir, "image"), filepath.Join(dir, "disk")
}

// realPath has no symlink, which would lead astray when it is followed inside a host.
func realPath(t *testing.T, path string) string {
	t.Helper()
	path, err := filepath.EvalSymlinks(path)
	must(t, err)
	return path
}

// bootBare expects one lease to serve the initramfs, the moment without a daemon, and the real root.
func bootBare(t *testing.T, arch guest.Arch) {
	image, disk := bareSystem(t, arch)
	s := newSite(t)
	dnsmasq := s.Dnsmasq()
	s.cable(s.Network)
	paths := []string{"/initramfs", "/between", "/real-root"}
	for _, path := range paths {
		s.pages[path] = "served"
	}

	vm := guest.Boot(t, guest.Config{
		Arch: arch, Initrd: image, Cmdline: "no_timer_check quiet ip=dhcp", NICs: s.nics,
		Args: []string{"-drive", "if=virtio,format=raw,file=" + disk},
	})
	if end := vm.Expect(`real root is up on \w+\s|init has failed|Kernel panic`)[0]; !strings.Contains(end, arch.String()) {
		t.Fatalf("the console shows %q", end)
	}
	requests := s.seen()
	if !slices.EqualFunc(requests, paths, func(r request, path string) bool { return r.path == path && r.from == requests[0].from }) {
		t.Errorf("the server saw %v", requests)
	}
	if _, afterLease, _ := strings.Cut(dnsmasq.Output(), "DHCPACK"); strings.Contains(afterLease, "DHCPDISCOVER") {
		t.Errorf("the real root did not adopt the lease:\n%s", dnsmasq.Output())
	}
}

func TestBareInitramfs(t *testing.T) { bootBare(t, guest.AMD64) }

func TestARM64ComesOnline(t *testing.T) { bootBare(t, guest.ARM64) }
