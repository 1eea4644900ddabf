//go:build long

package boot_test

import (
	"fmt"
	"net"
	"regexp"
	"strings"
	"testing"

	"github.com/netup/netup/test/internal/guest"
	"github.com/netup/netup/test/internal/lab"
)

var memberMACs = []net.HardwareAddr{{2, 0, 0x5e, 0, 0x53, 1}, {2, 0, 0x5e, 0, 0x53, 2}}

// serverKeyfiles has a VLAN on a bond, whose members are picked by MAC and by driver, and links that need more modules.
func serverKeyfiles() map[string]string {
	const dir, member = "/etc/NetworkManager/system-connections/", "[connection]\ntype=ethernet\nmaster=bond0\nslave-type=bond\n"
	const noIP = "[ipv4]\nmethod=disabled\n[ipv6]\nmethod=disabled\n"
	return map[string]string{
		dir + "first":  fmt.Sprintf(member+"[ethernet]\nmac-address=%v\n", memberMACs[0]),
		dir + "second": member + "[match]\ndriver=virtio_net\ninterface-name=en*\n",
		dir + "bond":   "[connection]\ntype=bond\ninterface-name=bond0\n[bond]\nmode=active-backup\n" + noIP,
		dir + "vlan":   "[connection]\ntype=vlan\n[vlan]\nparent=bond0\nid=1005\n[ipv6]\nmethod=disabled\n",
		dir + "dummy":  "[connection]\ntype=dummy\ninterface-name=service0\n" + noIP,
		dir + "bridge": "[connection]\ntype=bridge\ninterface-name=guests\n[bridge]\nstp=false\n" + noIP,
		dir + "veth":   "[connection]\ntype=veth\ninterface-name=pair0\n[veth]\npeer=pair1\n" + noIP,

		"/etc/netup/use-keyfiles": "",
	}
}

// netplanOutput is the same network in the form and the folder in which netplan writes it, with a NIC that udev renames.
func netplanOutput() map[string]string {
	const prefix = "/run/systemd/network/10-netplan-"
	return map[string]string{
		prefix + "first.link":     fmt.Sprintf("[Match]\nPermanentMACAddress=%v\n[Link]\nName=first\n", memberMACs[0]),
		prefix + "first.network":  fmt.Sprintf("[Match]\nPermanentMACAddress=%v\nName=first\n[Network]\nBond=bond0\nPrimarySlave=true\n", memberMACs[0]),
		prefix + "rest.network":   "[Match]\nDriver=virtio_net\nName=en*\n[Network]\nBond=bond0\n",
		prefix + "bond0.netdev":   "[NetDev]\nName=bond0\nKind=bond\n[Bond]\nMode=active-backup\nMIIMonitorSec=100ms\n",
		prefix + "bond0.network":  "[Match]\nName=bond0\n[Network]\nLinkLocalAddressing=no\nVLAN=bond0.1005\n",
		prefix + "vlan.netdev":    "[NetDev]\nName=bond0.1005\nKind=vlan\n[VLAN]\nId=1005\n",
		prefix + "vlan.network":   "[Match]\nName=bond0.1005\n[Network]\nDHCP=ipv4\n",
		prefix + "dummy.netdev":   "[NetDev]\nName=service0\nKind=dummy\n",
		prefix + "dummy.network":  "[Match]\nName=service0\n",
		"/etc/machine-id":         "0123456789abcdef0123456789abcdef\n",
		"/etc/netup/use-networkd": "",
	}
}

// serverWith returns a builder that has the files, and has filled /run/root with a system on which netup reads them too.
func serverWith(t *testing.T, files map[string]string) *lab.Host {
	t.Helper()
	h := withPackage(t)
	fillSmallRoot(h)
	for path, text := range files {
		h.WriteFile(path, text)
		h.WriteFile("/run/root"+strings.Replace(path, "/run/", "/etc/", 1), text)
	}
	h.Sh(`chmod 600 /etc/NetworkManager/system-connections/* /run/root/etc/NetworkManager/system-connections/* 2>/dev/null || :
		rm -f /run/root/etc/systemd/network/*.link /etc/netup/use-*
		cp --parents /usr/lib/systemd/system/netup*.service /run/root; systemctl --root /run/root enable netup.service
		cd /usr/lib/modules/` + kernelVersion(t) + `; mkdir -p updates; mv kernel/drivers/net/dummy.ko* kernel/drivers/net/veth.ko* updates`)
	return h
}

func bondedSite(t *testing.T) (*site, *lab.Process) {
	t.Helper()
	s := newSite(t)
	dnsmasq, trunk := s.Dnsmasq(), s.Trunk()
	for _, mac := range memberMACs {
		s.cable(trunk, lab.WithMAC(mac))
	}
	return s, dnsmasq
}

// expectAdopted starts netup on the real root, which must keep the very links and the address that it finds.
func expectAdopted(t *testing.T, s *site, vm *guest.VM, dnsmasq *lab.Process) {
	t.Helper()
	vm.Expect(`real root is up`)
	address := leasedAddress(t, dnsmasq)
	const show = `ip -o link; ip -4 -o address | cut -d'\' -f1; cat /sys/class/net/*/carrier_changes`
	before := run(vm, show)
	log := run(vm, "(netup run &); netup wait; netup status")
	after := run(vm, show)
	if strings.Count(before, "master bond0") != 2 || !strings.Contains(before, "service0") || !strings.Contains(before, "inet "+address+"/24") || after != before || strings.Contains(log, "absent") {
		t.Errorf("the initramfs left:\n%s\nand the daemon made of it:\n%s\n%s", before, after, log)
	}
	for _, ack := range regexp.MustCompile(`DHCP(?:ACK|NAK|RELEASE)\(\w+\) \S+`).FindAllString(dnsmasq.Output(), -1) {
		if !strings.HasPrefix(ack, "DHCPACK") || !strings.HasSuffix(ack, " "+address) {
			t.Errorf("the server logged %s", ack)
		}
	}
	s.Run("ping", "-c", "1", "-w", "30", address)
}

func TestDracutTakesTheServersKeyfiles(t *testing.T) {
	image, disk := t.TempDir()+"/image", t.TempDir()+"/disk"
	h := serverWith(t, serverKeyfiles())
	h.Run("mke2fs", "-q", "-t", "ext4", "-d", "/run/root", lab.Outside(disk), "32M")
	h.WriteFile("/etc/dracut.conf.d/netup.conf", "netup_keyfiles=yes\n")
	dracut(t, h, image, "--add netup"+noStorage+noLUKS+noIgnition)

	s, dnsmasq := bondedSite(t)
	vm := s.boot(image, disk, "quiet "+localRoot+"rd.neednet=1")
	expectAdopted(t, s, vm, dnsmasq)
	if out := run(vm, "netup rehearse --keyfiles /etc/NetworkManager/system-connections"); !strings.Contains(out, "through the gateway succeeded") || strings.Contains(out, "No stand-in") {
		t.Errorf("the same files in a rehearsal:\n%s", out)
	}
}

func TestInitramfsToolsTakesTheServersNetplan(t *testing.T) {
	image, disk := t.TempDir()+"/image", t.TempDir()+"/disk"
	h := serverWith(t, netplanOutput())
	encryptRoot(t, h, disk)
	h.WriteFile("/etc/initramfs-tools/conf.d/netup", "NETUP=y\nNETUP_NETWORKD=y\n")
	h.WriteFile("/etc/dropbear/initramfs/dropbear.conf", "IFDOWN=none\n")
	h.Run("cp", lab.Outside(sshKey(t))+".pub", "/etc/dropbear/initramfs/authorized_keys")
	mkinitramfs(t, h, image, "clevis")

	s, dnsmasq := bondedSite(t)
	vm := s.boot(image, disk, encrypted)
	vm.Expect(`Please unlock disk`)
	ssh := fmt.Sprintf("ssh -i %s -o StrictHostKeyChecking=no -o BatchMode=yes root@%s ", lab.Outside(sshKey(t)), leasedAddress(t, dnsmasq))
	lab.Eventually(t, "dropbear to answer", func() bool { return s.Try("sh", "-c", ssh+"true").Code == 0 })
	if primary := s.Sh(ssh + "cat /sys/class/net/bond0/bonding/primary"); primary != "first\n" {
		t.Errorf("the bond's primary is %q", primary)
	}
	s.Start("sh", "-c", fmt.Sprintf("printf %q | %s cryptroot-unlock", passphrase, ssh))
	expectAdopted(t, s, vm, dnsmasq)
}
