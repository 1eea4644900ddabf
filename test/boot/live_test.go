//go:build long

package boot_test

import (
	"os"
	"strings"
	"testing"

	"github.com/netup/netup/test/internal/lab"
)

func liveRoot(t *testing.T) string {
	t.Helper()
	image, err := os.ReadFile(once(t, "live.squashfs", func(path string) {
		h := withPackage(t)
		fillSmallRoot(h)
		h.Run("mksquashfs", "/run/root", lab.Outside(path), "-quiet", "-comp", "zstd", "-Xcompression-level", "1")
	}))
	must(t, err)
	return string(image)
}

// A download that fails is tried again, but shows on the console, and so fails the test.
func TestLiveImageFetchedByName(t *testing.T) {
	withEachProvider(t, func(t *testing.T, image string) {
		s := newSite(t)
		s.Dnsmasq()
		s.cable(s.Network)
		s.pages["/live.img"] = liveRoot(t)

		vm := s.boot(image, "", verbose+"rd.live.overlay.overlayfs root=live:http://"+lab.ServerName+"/live.img")
		expectSmallRoot(t, vm)
		if seen := s.seen(); len(seen) != 1 {
			t.Errorf("the server saw %v", seen)
		}
		if !strings.Contains(vm.Console(), "netup-initrd") {
			return
		}
		// The image is in memory, so the next manager gets the links and systemd-resolved as new.
		if left := run(vm, "ip -4 address; ip route; grep -r DNS= /run/systemd/netif"); strings.Contains(left, "ens16") || strings.Contains(left, "DNS=2") {
			t.Errorf("the next manager finds:\n%s", left)
		}
	})
}

// dracut's hook for the updates tries only once, and relies on NetworkManager's module to run it again.
func TestLiveUpdatesThatComeLate(t *testing.T) {
	image := fetchingImage(t, "netup")
	s := newSite(t)
	s.Dnsmasq()
	s.cable(s.Network)
	s.pages["/live.img"] = liveRoot(t)
	s.WriteFile("/run/updates/etc/provisioned", "updated by the second image\n")
	updates := s.Sh("tar -C /run/updates -cz etc")

	const server = "http://" + lab.ServerName
	vm := s.boot(image, "", verbose+"rd.live.overlay.overlayfs root=live:"+server+"/live.img live.updates="+server+"/updates.img")
	vm.Expect(`failed to fetch update image|emergency mode`)
	s.mu.Lock()
	s.pages["/updates.img"] = updates
	s.mu.Unlock()
	expectSmallRoot(t, vm)
	if !strings.Contains(vm.Console(), "updated by the second image") {
		t.Error("the real root lacks the update")
	}
}
