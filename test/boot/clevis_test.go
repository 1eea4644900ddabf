//go:build long

package boot_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/netup/netup/test/internal/lab"
)

// serveTang returns a small root that clevis has bound to this site's tang server, by its name.
func (s *site) serveTang() (disk string) {
	t := s.t
	t.Helper()
	keys := lab.Outside(once(t, "tang", func(path string) {
		s.Sh(fmt.Sprintf("mkdir %[1]s; /usr/libexec/tangd-keygen %[1]s", lab.Outside(path)))
	}))
	s.Start("socat", "-d", "-d", "TCP4-LISTEN:7500,fork,reuseaddr", "EXEC:/usr/libexec/tangd "+keys).WaitOutput("listening on")
	return once(t, "tang.luks", func(path string) {
		h := withPackage(t)
		fillSmallRoot(h)
		encryptRoot(t, h, path)
		s.WriteFile("/etc/hosts", lab.Server4.Addr().String()+" "+lab.ServerName+"\n")
		s.WriteFile("/run/passphrase", passphrase)
		runLong(t, s.Host, fmt.Sprintf(`cp %[1]s /run/disk
			clevis luks bind -y -d /run/disk -k /run/passphrase tang '{"url": "http://%[2]s:7500"}'
			cp /run/disk %[1]s`, lab.Outside(path), lab.ServerName))
	})
}

const luksRoot = "rw root=/dev/mapper/luks-" + luksUUID + " rd.luks.uuid=" + luksUUID

// No argument and no file of the image asks for the network.
func TestClevisUnderDracut(t *testing.T) {
	withEachProvider(t, func(t *testing.T, image string) {
		s := newSite(t)
		s.Dnsmasq()
		s.cable(s.Network)
		expectSmallRoot(t, s.boot(image, s.serveTang(), verbose+luksRoot))
	})
}

const passphrasePrompt = `Please enter passphrase`

func TestClevisWithoutTangUsesNoNetwork(t *testing.T) {
	image := fetchingImage(t, "netup")
	s := newSite(t)
	s.Dnsmasq()
	port := s.cable(s.Network)

	vm := s.boot(image, encryptedRoot(t), verbose+luksRoot)
	vm.Expect(`Started clevis-luks-askpass.service`)
	vm.Expect(passphrasePrompt)
	vm.Type(passphrase)
	expectSmallRoot(t, vm)
	if frames := s.framesFrom(port); frames != 0 {
		t.Errorf("the guest sent %d frames", frames)
	}
}

// With no DHCP server tang is out of reach, and a typed passphrase must be all that the root waits for.
func TestPassphraseWhileTangIsOutOfReach(t *testing.T) {
	image := fetchingImage(t, "netup")
	s := newSite(t)
	s.cable(s.Network)

	vm := s.boot(image, s.serveTang(), verbose+luksRoot)
	vm.Expect(`waiting for .*no offer`)
	vm.Expect(passphrasePrompt)
	vm.Type(passphrase)
	vm.Expect(`Finished systemd-cryptsetup@`)
	lab.Eventually(t, "the real root", func() bool { return strings.Contains(vm.Console(), "real root is up") })
}

func TestClevisUnderInitramfsTools(t *testing.T) {
	if lab.Debian() == lab.Debian12 {
		t.Skip("only the Debian 13 tree has clevis")
	}
	for name, conf := range map[string]string{"netup": "NETUP=y\n", "stock": ""} {
		t.Run(name, func(t *testing.T) {
			image := once(t, "clevis-"+name+".img", func(path string) {
				h := withPackage(t)
				h.WriteFile("/etc/initramfs-tools/conf.d/netup", conf)
				mkinitramfs(t, h, path, "dropbear")
			})
			s := newSite(t)
			s.Dnsmasq()
			s.cable(s.Network)

			vm := s.boot(image, s.serveTang(), encrypted)
			expectSmallRoot(t, vm)
			if used := strings.Contains(vm.Console(), "netup: ens16 has"); used != (conf != "") {
				t.Errorf("netup has configured the link: %v", used)
			}
		})
	}
}
