//go:build long

package boot_test

import (
	"fmt"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/netup/netup/test/internal/guest"
	"github.com/netup/netup/test/internal/lab"
)

const ganeshaConfig = `NFS_CORE_PARAM { Protocols = 3, 4; Enable_NLM = false; Enable_RQUOTA = false; allow_set_io_flusher_fail = true; }
NFSV4 { Graceless = true; }
EXPORT {
	Export_Id = 1; Path = /export; Pseudo = /export;
	Access_Type = RW; Squash = None; SecType = sys;
	FSAL { Name = VFS; }
}
`

// serveNFS exports a small root as /export.
func (s *site) serveNFS() {
	t := s.t
	t.Helper()
	// Ganesha needs file handles, which a host's overlay does not give. So this is a folder of the real machine.
	dir := t.TempDir()
	builder := withPackage(t)
	fillSmallRoot(builder)
	builder.Run("cp", "-a", "/run/root/.", lab.Outside(dir))
	mount, err := unix.OpenTree(unix.AT_FDCWD, dir, unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC)
	must(t, err)
	defer unix.Close(mount)
	s.Run("mkdir", "-p", "/export", "/run/rpcbind", "/run/ganesha")
	must(t, s.Do(func() error { return unix.MoveMount(mount, "", unix.AT_FDCWD, "/export", unix.MOVE_MOUNT_F_EMPTY_PATH) }))

	s.Start("rpcbind", "-f")
	lab.Eventually(t, "rpcbind", func() bool { return strings.Contains(s.Run("ss", "-ltn"), ":111 ") })
	s.WriteFile("/run/ganesha.conf", ganeshaConfig)
	s.Start("ganesha.nfsd", "-F", "-L", "STDOUT", "-f", "/run/ganesha.conf").WaitOutput("NFS SERVER INITIALIZED")
}

// toolsStorageImage is from initramfs-tools, and can attach iSCSI and NFS roots. The provider is netup or ipconfig.
func toolsStorageImage(t testing.TB, provider string) string {
	t.Helper()
	return once(t, "tools-storage-"+provider+".img", func(path string) {
		h := withPackage(t)
		if provider == "netup" {
			h.WriteFile("/etc/initramfs-tools/conf.d/netup", "NETUP=y\n")
		}
		keepDrivers(t, h, "iscsi_tcp", "sd_mod", "nfsv3")
		dropUnusedDrivers(t, h)
		h.WriteFile("/etc/initramfs-tools/modules", "sd_mod\nnfsv3\n")
		runLong(t, h, fmt.Sprintf(`cd /usr/share/initramfs-tools; rm hooks/clevis hooks/crypt* hooks/dropbear scripts/*/clevis scripts/*/crypt* scripts/*/dropbear
			mkinitramfs -o /run/image %s; cp /run/image %s`, kernelVersion(t), lab.Outside(path)))
	})
}

// withEach runs the same boot with netup and with the provider that it replaces.
func withEach(t *testing.T, image func(testing.TB, string) string, stock string, boot func(t *testing.T, image string)) {
	t.Helper()
	for _, provider := range []string{"netup", stock} {
		t.Run(provider, func(t *testing.T) { boot(t, image(t, provider)) })
	}
}

// expectWorkingRoot waits for a small root, and checks that it reaches its server past the page cache.
func expectWorkingRoot(t *testing.T, vm *guest.VM, source string) {
	t.Helper()
	const failures = `Entering emergency mode|starting timeout scripts|Refusing to continue|Kernel panic|\(initramfs\) `
	if end := vm.Expect(`real root is up|` + failures)[0]; end != "real root is up" {
		t.Fatalf("the console shows %q", end)
	}
	t.Logf("the real root started after %s s", vm.Expect(`uptime: ([0-9.]+)`)[1])
	state := run(vm, "grep ' / ' /proc/mounts; echo disk-$((6 * 7)) >/probe; sync; echo 3 >/proc/sys/vm/drop_caches; cat /probe")
	if !strings.Contains(state, source+" / ") || !strings.Contains(state, "disk-42") {
		t.Errorf("the root is not %s, or does not work:\n%s", source, state)
	}
}

// Only the second field of ip= says where the server is.
func bootFromTheServerField(t *testing.T, image string) {
	s := newSite(t)
	s.serveNFS()
	s.cable(s.Network)

	vm := s.boot(image, "", "quiet rw root=/dev/nfs nfsroot=/export,vers=3 ip=192.0.2.5:203.0.113.1:192.0.2.1:255.255.255.0::ens16:none")
	expectWorkingRoot(t, vm, "203.0.113.1:/export")
}

// Of dracut's own providers only network-legacy passes that field on, and Debian 13 lacks its DHCP client.
func TestNFSRoot(t *testing.T) { bootFromTheServerField(t, storageImage(t, "netup")) }

func TestNFSRootFromTheLease(t *testing.T) {
	withEach(t, storageImage, "network-manager", func(t *testing.T, image string) {
		s := newSite(t)
		s.Dnsmasq("--dhcp-option=option:root-path,nfs4:203.0.113.1:/export")
		s.serveNFS()
		s.cable(s.Network)

		expectWorkingRoot(t, s.boot(image, "", "quiet rw root=dhcp"), "203.0.113.1:/export")
	})
}

func TestNFSRootUnderInitramfsTools(t *testing.T) {
	withEach(t, toolsStorageImage, "ipconfig", bootFromTheServerField)
}

// The server runs, but refuses the path that the lease names until an admin has made it.
func TestNFSRootThatIsExportedLate(t *testing.T) {
	s := newSite(t)
	s.Dnsmasq("--dhcp-option=option:root-path,nfs4:203.0.113.1:/export/late")
	s.serveNFS()
	s.cable(s.Network)

	vm := s.boot(storageImage(t, "netup"), "", verbose+"rw root=dhcp")
	vm.Expect(`mount.nfs4?: .*No such file|emergency mode`)
	s.Sh(`cd /export; mkdir .new; mv * .new; mv .new late`)
	expectWorkingRoot(t, vm, "203.0.113.1:/export/late")
}
