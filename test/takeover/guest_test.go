//go:build long

package takeover_test

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/netup/netup/test/internal/guest"
	"github.com/netup/netup/test/internal/lab"
)

// debian is a whole Debian 13 machine with systemd, whose NIC is ens16.
type debian struct {
	t       *testing.T
	network *lab.Network
	port    *lab.Port
	config  guest.Config
	vm      *guest.VM
	address string
}

func addUnit(m *lab.Machine, name, text string) {
	m.WriteFile("/etc/systemd/system/"+name+".service", text+"\n[Install]\nWantedBy=multi-user.target\n")
	m.Run("systemctl", "enable", name)
}

// newDebian makes a disk of a machine on which only ifupdown and an SSH server are enabled, after prepare has changed it.
func newDebian(t *testing.T, network *lab.Network, prepare func(*lab.Machine), options ...lab.PortOption) *debian {
	t.Helper()
	m := newMachine(t)
	network.Run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", "/run/key")
	m.WriteFile("/root/.ssh/authorized_keys", network.ReadFile("/run/key.pub"))
	// With any other source, cloud-init would try a metadata address.
	m.WriteFile("/etc/cloud/cloud.cfg.d/90-source.cfg", "datasource_list: [NoCloud]\n")
	m.Sh(`rm -r /etc/systemd/system/*.wants /etc/systemd/system/dbus-org.*; find /etc/init.d -type f ! -name networking -delete
		systemctl enable networking; systemctl mask serial-getty@.service getty@.service getty-static.service ldconfig.service
		touch /etc/cloud/cloud-init.disabled /etc/resolv.conf`)
	// Each generator runs at each daemon-reload, which under emulation takes many seconds.
	m.Sh("find /usr/lib/systemd/system-generators -type f ! -name 'cloud-init*' -delete")
	addUnit(m, "ssh", "[Unit]\nAfter=network.target\n[Service]\nExecStart=/usr/sbin/dropbear -F -R -s\nExecStartPost=/bin/sh -c 'echo sshd has started >/dev/console'")
	prepare(m)

	version, err := guest.KernelVersion()
	must(t, err)
	disk, initrd := filepath.Join(t.TempDir(), "disk"), filepath.Join(t.TempDir(), "initrd")
	build := m.Start("sh", "-ec", fmt.Sprintf(`cd /usr/lib/modules/%[1]s/kernel
		find drivers fs sound net -type f | grep -vE 'virtio|failover|autofs|binfmt|ext4|jbd2|mbcache' | xargs rm; depmod %[1]s
		cd /usr/share/initramfs-tools; find hooks conf-hooks.d scripts/*/ -type f | grep -E 'clevis|crypt|dropbear|iscsi|nbd|dmsetup|multipath' | xargs rm
		echo MODULES=list >/etc/initramfs-tools/conf.d/small
		printf '%%s\n' virtio_pci virtio_blk ext4 crc32c >/etc/initramfs-tools/modules
		mkinitramfs -o /run/initrd %[1]s; cp /run/initrd %[2]s
		rm -r /boot; mount --bind / /mnt; mke2fs -q -t ext4 -d /mnt %[3]s 2G`, version, lab.Outside(initrd), lab.Outside(disk)))
	lab.Within(t, guest.Patience, "the disk image", build.Exited)
	if result := build.Wait(); result.Code != 0 {
		t.Fatal(result)
	}
	port, tap := network.Tap(options...)
	return &debian{t: t, network: network, port: port, config: guest.Config{
		Initrd: initrd, Cmdline: "root=/dev/vda rw quiet systemd.show_status=no", NICs: []guest.NIC{{Tap: tap, MAC: port.MAC}},
		Args: []string{"-drive", "if=virtio,format=raw,cache=unsafe,file=" + disk, "-no-reboot"},
	}}
}

func (d *debian) try(script string) lab.Result {
	d.t.Helper()
	ssh := d.network.Start("ssh", "-i", "/run/key", "-o", "StrictHostKeyChecking=no", "-o", "BatchMode=yes", "-o", "LogLevel=error",
		"-o", "ConnectTimeout=60", "root@"+d.address, "set -e; export PATH=/usr/sbin:/usr/bin; "+script)
	lab.Within(d.t, guest.Patience, script, ssh.Exited)
	return ssh.Wait()
}

func (d *debian) ssh(script string) string {
	d.t.Helper()
	result := d.try(script)
	if result.Code != 0 {
		d.t.Fatalf("%s: %v\n%v", script, result, d.try("journalctl -n 80; netup status"))
	}
	return result.Stdout
}

func (d *debian) awaitLogin() {
	d.t.Helper()
	d.vm.Expect("sshd has started")
	lab.Within(d.t, guest.Patience, "an SSH login", func() bool { return d.try("true").Code == 0 })
}
