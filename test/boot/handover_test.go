//go:build long

package boot_test

import (
	"fmt"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/netup/netup/test/internal/guest"
	"github.com/netup/netup/test/internal/lab"
)

// managedRoot is Debian with systemd, iscsid and a shell on the console. Of the network managers it enables only these units.
func managedRoot(t *testing.T, name, units string, files map[string]string) string {
	t.Helper()
	return once(t, name+".ext4", func(path string) {
		h := withPackage(t)
		h.WriteFile("/etc/systemd/system/shell.service", `[Unit]
Wants=network-online.target
After=network-online.target
[Service]
ExecStart=/bin/sh -c 'echo real root is up; exec sh'
StandardInput=tty
[Install]
WantedBy=multi-user.target
`)
		h.WriteFile("/etc/iscsi/initiatorname.iscsi", "InitiatorName="+initiatorName+"\n")
		for file, text := range files {
			h.WriteFile(file, text)
		}
		resolver := "rm /usr/sbin/resolvconf; : >/etc/resolv.conf"
		if strings.Contains(units, "resolved") {
			resolver = "ln -s /run/systemd/resolve/stub-resolv.conf /etc/resolv.conf"
		}
		runLong(t, h, resolver+`
			rm -r /etc/systemd/system/*.wants /etc/systemd/system/dbus-org.* /usr/lib/modules /usr/lib/dracut /usr/lib/python3* /boot /opt
			rm -f /usr/lib/systemd/system-generators/*
			systemctl enable shell.service `+units+`
			[ ! -e /usr/sbin/iscsid ] || systemctl enable iscsid.service
			systemctl mask serial-getty@.service getty-static.service ldconfig.service systemd-hwdb-update.service systemd-logind.service \
				systemd-journal-catalog-update.service systemd-binfmt.service modprobe@.service
			mount --bind / /mnt
			mke2fs -q -t ext4 -d /mnt `+lab.Outside(path)+" 1G")
	})
}

// A successor is a manager on the real root, configured as for a local disk.
type successor struct {
	name, units string
	files       map[string]string
}

var (
	dhcpStanza = map[string]string{"/etc/network/interfaces": "auto lo\niface lo inet loopback\nallow-hotplug ens16\niface ens16 inet dhcp\n"}

	afterNetworkManager = successor{"NetworkManager", "NetworkManager.service NetworkManager-wait-online.service", nil}
	afterNetworkd       = successor{"networkd", "systemd-networkd.service systemd-resolved.service", map[string]string{
		"/etc/systemd/network/10-wired.network": "[Match]\nName=ens16\n[Network]\nDHCP=yes\n",
	}}
	afterIfupdown = successor{"ifupdown", "networking.service", dhcpStanza}
	// udev would run ifup for an allow-hotplug stanza, since this root has had no "netup takeover".
	afterNetup = successor{"netup", "netup.service netup-wait-online.service", map[string]string{
		"/etc/network/interfaces": "auto ens16\niface ens16 inet dhcp\n",
	}}
)

// An iSCSI guest has a site of its own, whose leases last two minutes.
type iscsiGuest struct {
	*site
	name    string
	dnsmasq *lab.Process
	vm      *guest.VM
	address string
	since   time.Time
}

func newISCSIGuest(t *testing.T, name, disk string) *iscsiGuest {
	t.Helper()
	g := &iscsiGuest{site: newSite(t), name: name}
	g.dnsmasq = g.Dnsmasq(fmt.Sprintf("--dhcp-range=%v,%v,2m", g.First, g.Last))
	g.serveTarget(disk)
	return g
}

func (g *iscsiGuest) start(args string) {
	g.t.Helper()
	// The journal on the console would double the time that a boot takes.
	g.vm = g.boot(storageImage(g.t, "netup"), "", "quiet systemd.show_status=1 "+iscsiDisk+iscsiPath(lab.Server4.Addr())+args)
}

func (g *iscsiGuest) awaitRealRoot() {
	g.t.Helper()
	// Other guests may share the cores.
	lab.Within(g.t, 4*guest.Patience, g.name+": the real root", func() bool { return strings.Contains(g.vm.Console(), "real root is up") })
	g.address = leasedAddress(g.t, g.dnsmasq)
	g.since = time.Now()
}

// expectWorking checks the lease at the server, and the address, DNS and the disk in the guest.
func (g *iscsiGuest) expectWorking(link string) {
	t := g.t
	t.Helper()
	state := run(g.vm, "ip -color=never -4 -o address show "+link+"; getent ahostsv4 "+lab.ServerName+
		"; dd if=/dev/urandom of=/probe bs=64k count=16 oflag=direct status=none && dd if=/probe iflag=direct bs=64k status=none | wc -c"+
		"; systemctl --no-pager --no-legend --failed list-units 'net*' 'Net*' 'ifup*' 'systemd-networkd*'")
	t.Logf("%s, after %v and %d leases or renewals:\n%s", g.name, time.Since(g.since).Round(time.Second), strings.Count(g.dnsmasq.Output(), "DHCPACK"), state)
	for _, want := range []string{"inet " + g.address + "/24", lab.Server4.Addr().String() + " ", "1048576"} {
		if !strings.Contains(state, want) {
			t.Errorf("%s: %q is missing", g.name, want)
		}
	}
	if strings.Count(state, " inet ") != 1 || strings.Contains(state, "failed failed") {
		t.Errorf("%s: there is a second address, or a unit has failed", g.name)
	}
	for _, ack := range regexp.MustCompile(`DHCP(?:ACK|NAK|RELEASE|DECLINE)\(\w+\) \S+`).FindAllString(g.dnsmasq.Output(), -1) {
		if !strings.HasPrefix(ack, "DHCPACK") || !strings.HasSuffix(ack, " "+g.address) {
			t.Errorf("%s: the server logged %s", g.name, ack)
		}
	}
	var end int64
	var mac, address, host, id string
	lab.Eventually(t, "the server's lease file", func() bool {
		_, err := fmt.Sscan(g.ReadFile("/run/dnsmasq.leases"), &end, &mac, &address, &host, &id)
		return err == nil
	})
	if address != g.address || id != "01:"+mac || time.Unix(end, 0).Before(time.Now()) {
		t.Errorf("%s: the server has %s for %s until %v", g.name, address, id, time.Unix(end, 0))
	}
}

// The guests boot in turn, and then idle side by side.
func TestISCSIRootOutlivesItsFirstLease(t *testing.T) {
	var turn sync.Mutex
	boot := func(t *testing.T, s successor) *iscsiGuest {
		turn.Lock()
		defer turn.Unlock()
		g := newISCSIGuest(t, s.name, managedRoot(t, s.name, s.units, s.files))
		g.cable(g.Network)
		g.start("ip=dhcp")
		g.awaitRealRoot()
		return g
	}
	for _, s := range []successor{afterNetworkManager, afterNetworkd, afterIfupdown, afterNetup} {
		t.Run(s.name, func(t *testing.T) {
			t.Parallel()
			g := boot(t, s)
			lab.Never(t, 5*time.Minute, "a failing disk", func() bool { return g.vm.Exited() || strings.Contains(g.vm.Console(), "I/O error") })
			g.expectWorking("ens16")
		})
	}
}

// The namespace tests of the hand-over have no bonds and no VLANs.
func TestISCSIRootOverBondAndVLAN(t *testing.T) {
	for _, s := range []successor{afterNetworkManager, {"networkd-bare", afterNetworkd.units, nil}} {
		t.Run(s.name, func(t *testing.T) {
			g := newISCSIGuest(t, s.name, managedRoot(t, s.name, s.units, s.files))
			trunk := g.Trunk()
			g.cable(trunk)
			g.cable(trunk)
			g.start("bond=bond0:ens16,ens17:mode=active-backup,miimon=100 vlan=bond0.1005:bond0 ip=bond0.1005:dhcp")
			g.awaitRealRoot()
			acks := strings.Count(g.dnsmasq.Output(), "DHCPACK")
			lab.Within(t, guest.Patience, "a renewal", func() bool { return strings.Count(g.dnsmasq.Output(), "DHCPACK") > acks })
			g.expectWorking("bond0.1005")
			bond := run(g.vm, "cat /proc/net/bonding/bond0")
			if !strings.Contains(bond, "active-backup") || strings.Count(bond, "Slave Interface") != 2 || strings.Count(bond, "Link Failure Count: 0") != 2 {
				t.Errorf("the bond is now:\n%s", bond)
			}
		})
	}
}

// Debian 12 has dhclient, and Debian 13 dhcpcd.
func TestIfupdownFollowsInitramfsTools(t *testing.T) {
	s := newSite(t)
	dnsmasq := s.renewingServer()
	s.serveRoot(managedRoot(t, afterIfupdown.name, afterIfupdown.units, afterIfupdown.files))
	s.cable(s.Network)

	vm := s.boot(netrootImage(t), "", verbose+nbdRoot)
	address := leasedAddress(t, dnsmasq)
	vm.Expect(`real root is up`)
	state := run(vm, "getent ahostsv4 "+lab.ServerName+"; systemctl restart networking; ifquery --state; ip -color=never -4 -o address show ens16")
	for _, want := range []string{lab.Server4.Addr().String() + " ", "ens16=ens16", "inet " + address + "/24"} {
		if !strings.Contains(state, want) {
			t.Errorf("%q is missing from:\n%s", want, state)
		}
	}
	expectRenewal(t, dnsmasq)
	if acks := regexp.MustCompile(`DHCPACK\S+ `+regexp.QuoteMeta(address)+` `).FindAllString(dnsmasq.Output(), -1); len(acks) != strings.Count(dnsmasq.Output(), "DHCPACK") {
		t.Error("the guest got a second address")
	}
}

// With ip=, initramfs-tools 0.148 configures the network even for a local root, and leaves it so.
func TestStaticAddressOutlastsInitramfsTools(t *testing.T) {
	if lab.Debian() == lab.Debian12 {
		t.Skip("its initramfs-tools ignores ip= for a local root")
	}
	image := once(t, "plain-tools.img", func(path string) {
		h := withPackage(t)
		h.WriteFile("/etc/initramfs-tools/conf.d/netup", "NETUP=y\n")
		h.Sh("cd /usr/share/initramfs-tools; rm hooks/dropbear scripts/*/dropbear")
		dropUnusedDrivers(t, h)
		runLong(t, h, fmt.Sprintf("mkinitramfs -o /run/image %s; cp /run/image %s", kernelVersion(t), lab.Outside(path)))
	})
	stock := withFiles(t, image, map[string]string{
		"/scripts/functions":           lab.NewHost(t, "stock").ReadFile("/usr/share/initramfs-tools/scripts/functions"),
		"/scripts/init-bottom/00netup": "#!/bin/sh\n",
	})
	for name, image := range map[string]string{"ipconfig": stock, "netup": image} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t)
			s.cable(s.Network)
			vm := s.boot(image, smallRoot(t), "quiet "+localRoot+"ip=192.0.2.9::192.0.2.1:255.255.255.0::ens16:none")
			vm.Expect(`real root is up`)
			if ran := strings.Contains(vm.Console(), "netup: ens16 has"); ran != (name == "netup") {
				t.Errorf("netup ran: %v", ran)
			}
			if state := run(vm, "ip -4 address; ip route"); !strings.Contains(state, "inet 192.0.2.9/24") || !strings.Contains(state, "default via 192.0.2.1") {
				t.Fatalf("the real root has:\n%s", state)
			}
			s.Run("ping", "-c", "1", "-w", "30", "192.0.2.9")
		})
	}
}

func TestStaticAddressOutlastsDracutOnARootWithNoManager(t *testing.T) {
	withEach(t, storageImage, "network-manager", func(t *testing.T, image string) {
		s := newSite(t)
		s.cable(s.Network)
		vm := s.boot(image, smallRoot(t), "quiet "+localRoot+"rd.neednet=1 ip=192.0.2.9::192.0.2.1:24::ens16:none")
		vm.Expect(`real root is up`)
		expectParts(t, run(vm, "ip -4 address; ip route"), "inet 192.0.2.9/24", "default via 192.0.2.1")
		s.Run("ping", "-c", "1", "-w", "30", "192.0.2.9")
	})
}

func TestStaticAddressGoesWhenToldNotToKeepIt(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.cable(s.Network)
	vm := s.boot(storageImage(t, "netup"), smallRoot(t), "quiet "+localRoot+"rd.neednet=1 ip=192.0.2.9::192.0.2.1:24::ens16:none rd.netup.keep=0")
	vm.Expect(`real root is up`)
	if got := run(vm, "ip -4 address; ip route"); !strings.Contains(got, "127.0.0.1/8") || strings.Contains(got, "192.0.2.") {
		t.Errorf("the real root finds:\n%s", got)
	}
}

func TestUndoRestoresTheMAC(t *testing.T) {
	const given = "02:00:5e:00:53:77"
	s := newSite(t)
	dnsmasq := s.Dnsmasq()
	port := s.cable(s.Network)

	vm := s.boot(storageImage(t, "netup"), smallRoot(t), verbose+localRoot+"rd.neednet=1 ip=ens16:dhcp::"+given)
	vm.Expect(`real root is up`)
	if state := run(vm, "ip link show ens16"); !strings.Contains(dnsmasq.Output(), given) || !strings.Contains(state, "ether "+port.MAC.String()) {
		t.Errorf("want a lease for %s, and then %v on:\n%s", given, port.MAC, state)
	}
}

// The site has no DHCP server, and the real root no profile.
func TestStaticArgumentsReachNetworkManager(t *testing.T) {
	withEach(t, storageImage, "network-manager", func(t *testing.T, image string) {
		s := newSite(t)
		s.cable(s.Network)
		root := managedRoot(t, afterNetworkManager.name, afterNetworkManager.units, nil)

		vm := s.boot(image, root, "quiet "+localRoot+"ip=192.0.2.9::192.0.2.1:24::ens16:none nameserver="+lab.DNS4.String())
		lab.Within(t, 4*guest.Patience, "the real root", func() bool { return strings.Contains(vm.Console(), "real root is up") })
		state := run(vm, "ip -4 address show ens16; getent ahostsv4 "+lab.ServerName)
		if !strings.Contains(state, "inet 192.0.2.9/24") || !strings.Contains(state, lab.Server4.Addr().String()+" ") {
			t.Errorf("the real root has:\n%s", state)
		}
	})
}
