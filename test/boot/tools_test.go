//go:build long

package boot_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/netup/netup/test/internal/lab"
)

const passphrase = "open sesame"

// The server's own configuration, in two files as the installer leaves it.
const (
	interfaces = "source /etc/network/interfaces.d/*\n"
	uplink     = `auto bond0
iface bond0 inet manual
	bond-slaves ens16 ens17
	bond-mode active-backup
	bond-miimon 100

auto bond0.1005
iface bond0.1005 inet dhcp
`
)

func sshKey(t *testing.T) string {
	t.Helper()
	return once(t, "key", func(path string) {
		lab.NewHost(t, "admin").Run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", lab.Outside(path))
	})
}

// mkinitramfs builds an image with initramfs-tools, and with the hooks of all the tree's packages but one.
func mkinitramfs(t *testing.T, h *lab.Host, path, without string) {
	t.Helper()
	dropUnusedDrivers(t, h)
	runLong(t, h, fmt.Sprintf(`find /usr/share/initramfs-tools -name %s -delete
		mkinitramfs -l 1 -o /run/image %s; cp /run/image %s`, without, kernelVersion(t), lab.Outside(path)))
}

// toolsImage is from initramfs-tools, and has dropbear, cryptsetup and NBD.
func toolsImage(t *testing.T, name, conf string) string {
	t.Helper()
	return once(t, name, func(path string) {
		h := withPackage(t)
		h.WriteFile("/etc/initramfs-tools/conf.d/netup", conf)
		h.WriteFile("/etc/network/interfaces", interfaces)
		h.WriteFile("/etc/network/interfaces.d/uplink", uplink)
		h.Run("cp", lab.Outside(sshKey(t))+".pub", "/etc/dropbear/initramfs/authorized_keys")
		mkinitramfs(t, h, path, "clevis")
	})
}

func unlockImage(t *testing.T) string {
	t.Helper()
	return toolsImage(t, "unlock.img", "NETUP=y\nNETUP_INTERFACES=y\n")
}

// encryptedRoot is a small root on which netup counts as enabled.
func encryptedRoot(t *testing.T) string {
	t.Helper()
	return once(t, "small.luks", func(path string) {
		h := withPackage(t)
		fillSmallRoot(h)
		h.WriteFile("/run/root/etc/network/interfaces", uplink)
		h.Sh("cp --parents /usr/lib/systemd/system/netup*.service /run/root; systemctl --root /run/root enable netup.service")
		encryptRoot(t, h, path)
	})
}

const luksUUID = "6e657475-7000-4000-8000-000000000001"

// encryptRoot makes a LUKS disk of /run/root.
func encryptRoot(t testing.TB, h *lab.Host, path string) {
	t.Helper()
	h.WriteFile("/run/passphrase", passphrase)
	runLong(t, h, `cd /run; mke2fs -q -t ext4 -d root disk 32M; truncate -s 64M disk
		cryptsetup reencrypt -q --encrypt --disable-locks --reduce-device-size 32M --key-file passphrase \
			--uuid `+luksUUID+` --pbkdf pbkdf2 --pbkdf-force-iterations 1000 disk
		cp disk `+lab.Outside(path))
}

const encrypted = "quiet rw root=/dev/mapper/root cryptopts=target=root,source=/dev/vda,luks"

func TestRemoteUnlockOverBondAndVLAN(t *testing.T) {
	s := newSite(t)
	dnsmasq := s.renewingServer("--dhcp-sequential-ip")
	trunk := s.Trunk()
	s.cable(trunk)
	s.cable(trunk)

	vm := s.boot(unlockImage(t), encryptedRoot(t), encrypted)
	vm.Expect(`Please unlock disk`)
	address := leasedAddress(t, dnsmasq)
	expectRenewal(t, dnsmasq)

	ssh := fmt.Sprintf("ssh -i %s -o StrictHostKeyChecking=no -o BatchMode=yes root@%s ", lab.Outside(sshKey(t)), address)
	files := s.Sh(ssh + "cat /run/net-bond0.1005.conf /etc/resolv.conf")
	for _, want := range []string{"IPV4ADDR='" + address + "'", "IPV4GATEWAY='192.0.2.1'", "nameserver " + lab.DNS4.String()} {
		if !strings.Contains(files, want) {
			t.Errorf("%q is missing from:\n%s", want, files)
		}
	}
	// The session may be ended before it has reported.
	s.Start("sh", "-c", fmt.Sprintf("printf %q | %s cryptroot-unlock", passphrase, ssh))
	vm.Expect(`real root is up`)

	// dropbear has flushed the links.
	if state := run(vm, "(netup run &); netup wait; ip -4 address"); !strings.Contains(state, "inet "+address+"/24") {
		t.Errorf("the real root does not have %s:\n%s", address, state)
	}
	s.Run("ping", "-c", "1", "-w", "30", address)
}

// dropbear's stop script would wait 60 s for a configure_networking that has not returned.
func TestConsoleUnlockWithTheNetworkDown(t *testing.T) {
	s := newSite(t)

	vm := s.boot(unlockImage(t), encryptedRoot(t), encrypted)
	vm.Expect(`Please unlock disk`)
	vm.Expect(`waiting for .*not present`)
	vm.Type(passphrase)
	vm.Expect(`set up successfully`)
	lab.Within(t, lab.Patience/2, "the real root", func() bool { return strings.Contains(vm.Console(), "real root is up") })
}

func netrootImage(t *testing.T) string {
	t.Helper()
	return toolsImage(t, "netroot.img", "NETUP=y\nIP=dhcp\nDEVICE=ens16\n")
}

const nbdRoot = "rw root=/dev/nbd0 nbdroot=203.0.113.1:10809/root"

// Only the image says how to get an address, and dropbear would flush it.
func TestNetworkRootUnderInitramfsTools(t *testing.T) {
	s := newSite(t)
	dnsmasq := s.renewingServer()
	s.serveRoot(debianRoot(t))
	s.cable(s.Network)

	s.expectAdoption(s.boot(netrootImage(t), "", verbose+nbdRoot), dnsmasq)
}

// clevis does this to every link once the root is mounted.
func TestNetworkRootOutlastsAFlush(t *testing.T) {
	s := newSite(t)
	s.Dnsmasq()
	s.serveRoot(smallRoot(t))
	s.cable(s.Network)
	image := withFiles(t, netrootImage(t), map[string]string{
		"/scripts/local-bottom/ORDER": "ip link set ens16 down; ip address flush dev ens16; ip route flush dev ens16; echo flushed\n",
	})

	s.boot(image, "", "quiet "+nbdRoot).Expect(`(?s)flushed.*valid_lft forever.*default via 192.0.2.1.*real root is up`)
}
