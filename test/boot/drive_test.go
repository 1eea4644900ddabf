//go:build long

package boot_test

import (
	"strings"
	"testing"
)

// On Proxmox, Afterburn takes the host name from a drive. Nothing answers on this network.
func TestAfterburnWithALocalDriveIsNotHeld(t *testing.T) {
	s := newSite(t)
	port := s.cable(s.Network)
	image := withFiles(t, storageImage(t, "netup"), map[string]string{
		"/etc/systemd/system/afterburn-hostname.service": "[Unit]\nAfter=initrd-root-fs.target\n[Service]\nType=oneshot\nExecStart=/bin/sh -c 'echo drive read by $$0'\n",
		"/etc/systemd/system/initrd.target.d/test.conf":  "[Unit]\nWants=afterburn-hostname.service\nAfter=afterburn-hostname.service\n",
	})

	vm := s.boot(image, smallRoot(t), verbose+localRoot+"ignition.platform.id=proxmoxve")
	if end := vm.Expect(`real root is up|netup: waiting`)[0]; end != "real root is up" {
		t.Fatalf("the console shows %q", end)
	}
	if frames := s.framesFrom(port); frames != 0 || !strings.Contains(vm.Console(), "drive read by /bin/sh") {
		t.Errorf("the guest sent %d frames, or the unit did not run", frames)
	}
}
