//go:build long

package boot_test

import (
	"fmt"
	"net/netip"
	"path/filepath"
	"strings"
	"testing"

	"github.com/netup/netup/test/internal/lab"
)

const (
	targetName    = "iqn.2001-04.test.example:root"
	initiatorName = "iqn.2001-04.test.example:guest"
	// iscsiDisk names the target's disk, once a netroot= or the iBFT has attached it.
	iscsiDisk = "root=/dev/sda rw rd.iscsi.initiator=" + initiatorName + " "
)

// iscsiPath is dracut's argument for the target at one of its addresses.
func iscsiPath(portal netip.Addr) string {
	return fmt.Sprintf("netroot=iscsi:%v::3260:1:%s ", portal, targetName)
}

// serveTarget exports a copy of a disk as LUN 1, on every IPv4 address of the site.
func (s *site) serveTarget(disk string) {
	s.t.Helper()
	// The portal opens last, so that no initiator finds the target without its disk.
	s.Start("tgtd", "--foreground", "--iscsi", "portal=127.0.0.1:3261")
	lab.Eventually(s.t, "tgtd", func() bool { return s.Try("tgtadm", "--mode", "system", "--op", "show").Code == 0 })
	s.addTarget(1, targetName, disk)
	s.Sh(`tgtadm --lld iscsi --mode portal --op delete --param portal=127.0.0.1:3261
		tgtadm --lld iscsi --mode portal --op new --param portal=0.0.0.0:3260`)
}

func (s *site) addTarget(id int, name, disk string) {
	s.t.Helper()
	lun := lab.Outside(filepath.Join(s.t.TempDir(), "lun"))
	runLong(s.t, s.Host, fmt.Sprintf(`cp --sparse=always %[3]s %[4]s
		admin() { tgtadm --lld iscsi --tid %[1]d "$@"; }
		admin --mode target --op new --targetname %[2]s
		admin --mode logicalunit --op new --lun 1 --backing-store %[4]s
		admin --mode target --op bind --initiator-address ALL`, id, name, lab.Outside(disk), lun))
}

// keepDrivers moves kernel modules, and those that they need, out of the reach of dropUnusedDrivers.
func keepDrivers(t testing.TB, h *lab.Host, names ...string) {
	t.Helper()
	runLong(t, h, fmt.Sprintf(`cd /usr/lib/modules/%[1]s; mkdir -p extra
		modprobe --all --show-depends --set-version %[1]s %[2]s >/run/drivers
		mv $(awk '$1 == "insmod" && $2 ~ "/kernel/(drivers|fs|net)/" { print $2 }' /run/drivers | sort -u) extra`,
		kernelVersion(t), strings.Join(names, " ")))
}

// storageImage is from dracut, and can attach iSCSI and NFS roots. The provider is a module of
// dracut's: netup, network-manager or systemd-networkd.
func storageImage(t testing.TB, provider string) string {
	t.Helper()
	return once(t, "storage-"+provider+".img", func(path string) {
		h := withPackage(t)
		keepDrivers(t, h, "iscsi_tcp", "sd_mod", "nfsv3", "nfsv4")
		dracut(t, h, path, "--add 'iscsi nfs "+provider+"' --add-drivers 'sd_mod nfsv3 nfsv4' --omit 'ignition multipath'")
	})
}
