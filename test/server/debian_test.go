//go:build long

package server_test

import (
	"fmt"
	"net/netip"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/netup/netup/test/internal/guest"
	"github.com/netup/netup/test/internal/lab"
)

const debianInterfaces = `auto lo
iface lo inet loopback

auto bond0
iface bond0 inet manual
    bond-slaves ens16 ens17
    bond-mode active-backup
    bond-primary ens16
    bond-miimon 100

auto br1005
iface br1005 inet dhcp
    bridge-ports bond0.1005
    bridge-fd 0
    up echo up >>/run/ran
    up ip route add 10.0.0.0/8 via 192.0.2.1
    up sleep infinity & echo $! >/run/left-behind
`

// debianUnits are an SSH server, an echo server, and a unit that makes one attempt to reach a server by name.
var debianUnits = map[string]string{
	"ssh":  "[Unit]\nAfter=network.target\n[Service]\nExecStart=/usr/sbin/dropbear -F -R -s\nExecStartPost=/bin/sh -c 'echo sshd has started >/dev/console'",
	"echo": "[Service]\nExecStart=/usr/bin/busybox nc -ll -p 7 -e /bin/cat",
	"fetch": "[Unit]\nWants=network-online.target\nAfter=network-online.target\n[Service]\nType=oneshot\n" +
		"ExecStart=/bin/bash -c 'timeout 10 bash -c \": </dev/tcp/" + lab.ServerName + "/7\"; echo fetch ended with $$? >/dev/console'",
}

// debian is a whole Debian 12 machine with systemd, systemd-resolved and ifupdown, on a trunk.
type debian struct {
	t            *testing.T
	site         *lab.Network
	config       guest.Config
	vm           *guest.VM
	address, key string
}

func newDebian(t *testing.T) *debian {
	d := &debian{t: t, site: lab.NewNetwork(t, lab.SubnetA), key: "/run/key"}
	d.site.Run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", d.key)
	dir := t.TempDir()
	disk, initrd := filepath.Join(dir, "disk"), filepath.Join(dir, "initrd")
	d.install(disk, initrd)

	trunk := d.site.Trunk()
	primary, tap0 := trunk.Tap()
	// The second port leads nowhere, so a boot without the first NIC has carrier but is not online.
	dead, tap1 := trunk.Tap(lab.Blocked)
	d.config = guest.Config{
		Initrd: initrd, Cmdline: "root=/dev/vda rw quiet systemd.show_status=no",
		NICs: []guest.NIC{{Tap: tap0, MAC: primary.MAC}, {Tap: tap1, MAC: dead.MAC}},
		Args: []string{"-drive", "if=virtio,format=raw,cache=unsafe,file=" + disk, "-no-reboot"},
	}
	return d
}

func (d *debian) install(disk, initrd string) {
	m := lab.NewMachine(d.t)
	installUnits(d.t, m.Host)
	m.Configure(debianInterfaces)
	m.WriteFile("/root/.ssh/authorized_keys", d.site.ReadFile(d.key+".pub"))
	for name, text := range debianUnits {
		m.WriteFile("/etc/systemd/system/"+name+".service", text+"\n[Install]\nWantedBy=multi-user.target\n")
	}
	version, err := guest.KernelVersion()
	must(d.t, err)
	build := m.Start("sh", "-ec", fmt.Sprintf(`
		rm -r /etc/systemd/system/*.wants /etc/init.d /usr/lib/python3* /opt /usr/share/initramfs-tools/hooks/dropbear
		rm -r /usr/share/initramfs-tools/hooks/crypt* /usr/share/initramfs-tools/scripts/*/dropbear /usr/share/initramfs-tools/scripts/*/crypt*
		cd /usr/lib/modules/%[1]s/kernel; rm -r sound drivers/gpu drivers/media drivers/net/ethernet drivers/net/wireless; depmod %[1]s
		systemctl enable networking systemd-resolved ssh echo fetch
		systemctl mask serial-getty@.service getty@.service
		ln -s ../run/systemd/resolve/stub-resolv.conf /etc/resolv.conf
		echo MODULES=list >/etc/initramfs-tools/conf.d/small
		printf '%%s\n' virtio_pci virtio_blk ext4 crc32c >/etc/initramfs-tools/modules
		mkinitramfs -o /run/initrd %[1]s; cp /run/initrd %[2]s
		rm -r /boot; mount --bind / /mnt; mke2fs -q -t ext4 -d /mnt %[3]s 2G`, version, lab.Outside(initrd), lab.Outside(disk)))
	lab.Within(d.t, guest.Patience, "the disk image", build.Exited)
	if result := build.Wait(); result.Code != 0 {
		d.t.Fatal(result)
	}
}

func (d *debian) try(script string) lab.Result {
	d.t.Helper()
	ssh := d.site.Start("ssh", "-i", d.key, "-o", "StrictHostKeyChecking=no", "-o", "BatchMode=yes", "-o", "LogLevel=error",
		"-o", "ConnectTimeout=60", "root@"+d.address, "set -e; PATH=/usr/sbin:/usr/bin; "+script)
	lab.Within(d.t, guest.Patience, script, ssh.Exited)
	return ssh.Wait()
}

func (d *debian) ssh(script string) string {
	d.t.Helper()
	result := d.try(script)
	if result.Code != 0 {
		d.t.Fatalf("%s: %v\n%v", script, result, d.try("journalctl -n 60; netup status"))
	}
	return result.Stdout
}

// withStream keeps one TCP connection busy during action.
func (d *debian) withStream(action func()) {
	d.t.Helper()
	conn, err := d.site.Dial(netip.AddrPortFrom(netip.MustParseAddr(d.address), 7))
	must(d.t, err)
	defer conn.Close()
	ping := d.site.Start("ping", "-q", "-i", "0.1", d.address)
	must(d.t, lab.Echo(conn))
	action()
	must(d.t, lab.Echo(conn))
	ping.Signal(syscall.SIGINT)
	var sent, received int
	_, summary, _ := strings.Cut(ping.Wait().Stdout, "---\n")
	// The last one may still be on its way.
	if _, err := fmt.Sscanf(summary, "%d packets transmitted, %d received", &sent, &received); err != nil || received < sent-1 {
		d.t.Errorf("pings were lost: %s", summary)
	}
}

func TestDebianServer(t *testing.T) {
	t.Parallel()
	d := newDebian(t)
	dnsmasq := d.site.Dnsmasq()
	d.vm = guest.Boot(t, d.config)
	d.vm.Expect("sshd has started")
	leases := func() string { return d.site.Sh("cut -d' ' -f2,3,5 /run/dnsmasq.leases") }
	d.address = regexp.MustCompile(`DHCPACK\(\w+\) (\S+)`).FindStringSubmatch(dnsmasq.Output())[1]
	lease := leases()
	lab.Within(t, guest.Patience, "an SSH login", func() bool { return d.try("true").Code == 0 })

	t.Log("the switch")
	d.withStream(func() {
		t.Log(d.ssh("netup check; netup takeover; netup wait --timeout 60s; netup status"))
		d.ssh("systemctl restart netup; systemctl kill -s KILL --kill-who=main netup; netup wait --timeout 60s; ifreload -a")
	})
	if ran := d.ssh("cat /run/ran; pgrep dhclient || true; systemctl --failed --no-legend"); ran != "up\n" {
		t.Errorf("want one run of the hook, no dhclient and no failed unit, got\n%s", ran)
	}

	t.Log("a reboot with a late NIC")
	d.try("systemctl reboot")
	lab.Within(t, guest.Patience, "the shutdown", d.vm.Exited)
	d.config.NICs[0].Late = true
	d.vm = guest.Boot(t, d.config)
	d.vm.Expect("sshd has started")
	if strings.Contains(d.vm.Console(), "fetch ended") {
		t.Fatal("network-online.target was reached on an offline machine")
	}
	d.vm.Plug(0)
	if code := d.vm.Expect(`fetch ended with (\d+)`)[1]; code != "0" {
		t.Errorf("the first attempt ended with %s:\n%v", code, d.try("journalctl -b -n 80"))
	}
	if now := leases(); now != lease {
		t.Fatalf("the server's leases were\n%sand are\n%s", lease, now)
	}
	t.Log(d.ssh("netup blame; netup status"))
	wantText(t, d.ssh("cat /run/ran; ip route; systemctl stop netup; kill -0 $(cat /run/left-behind); systemctl start netup"), "up\n", "10.0.0.0/8")

	t.Log("a reload that cuts the connection, and kill -9")
	d.ssh(`cp /etc/network/interfaces /root/good
		sed -i 's/active-backup/balance-xor/; /primary/d; s/1005$/1006/' /etc/network/interfaces
		systemd-run --on-active=1 --timer-property=AccuracySec=1ms sh -c 'netup reload --revert-after 15s; systemctl kill -s KILL --kill-who=main netup; echo daemon killed >/dev/console'`)
	d.vm.Expect("daemon killed")
	lab.Within(t, guest.Patience, "the revert", func() bool { return d.site.Try("ping", "-c1", "-w2", d.address).Code == 0 })
	wantText(t, d.ssh("netup wait --timeout 60s; netup status --json; cat /sys/class/net/bond0/bonding/mode; ip route"), "still on disk", "active-backup", "10.0.0.0/8")
	d.ssh("cp /root/good /etc/network/interfaces; netup reload")

	t.Log("the wait unit's limit")
	d.ssh(`echo NETUP_WAIT_TIMEOUT=2s >/etc/default/netup
		systemd-run --on-active=1 --timer-property=AccuracySec=1ms sh -c 'netup down br1005; systemctl stop netup-wait-online
			systemctl start network-online.target; echo target gave $? >/dev/console; netup up br1005; netup wait; echo back again >/dev/console'`)
	if d.vm.Expect(`target gave (\d+)`)[1] == "0" {
		t.Error("network-online.target was reached on an offline machine")
	}
	d.vm.Expect("back again")

	t.Log("the way back")
	d.withStream(func() { t.Log(d.ssh("rm /run/ran; netup takeover --undo; ifup -a")) })
	wantText(t, d.ssh("pgrep -a dhclient; ifquery --state; systemctl is-enabled networking; test ! -e /run/ran"), "dhclient.br1005.pid", "bond0=bond0", "enabled")
	if now := leases(); now != lease {
		t.Errorf("the server's leases were\n%sand are\n%s", lease, now)
	}
}
