package handover_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/netup/netup/test/internal/lab"
)

func TestLeaseIsRenewed(t *testing.T) {
	for name, c := range map[string]struct{ cmdline, link string }{
		"network root": {"ip=dhcp" + networkRoot, "eth0"},
		"kept":         {"ip=eth0:dhcp rd.netup.keep", "eth0"},
		"bridge":       {"bridge=br0:eth0 ip=br0:dhcp" + networkRoot, "br0"},
		"own identity": {"ip=eth0:dhcp rd.net.dhcp.client-id=eth0:ff-00-00-00-07-00-03-00-01-02-00-5e-00-53-01" + networkRoot, "eth0"},
	} {
		t.Run(name, func(t *testing.T) {
			forEachManager(t, func(t *testing.T, m manager) {
				b := newBoot(t)
				b.enable(m.unit)
				b.WriteFile("/sysroot/etc/network/interfaces", "")
				addresses := b.initramfs(c.cmdline, c.link)
				leases := b.awaitLeases(1)
				if said := b.switchRoot(); said != "keep\n" {
					t.Errorf("netup says %q", said)
				}
				b.expectRenewals(func() { m.start(b) }, leases)
				b.expectDNS(m, c.link)
				b.expectUndisturbed(c.link, addresses)
			})
		})
	}
}

// The server gives an address only to that class, and refuses any other a renewal.
func TestVendorClassIsPassedOn(t *testing.T) {
	forEachManager(t, func(t *testing.T, m manager) {
		b := newBoot(t, "--dhcp-vendorclass=set:known,rack 7;b#", "--dhcp-ignore=tag:!known")
		b.enable(m.unit)
		b.initramfs(`ip=dhcp "rd.net.dhcp.vendor-class=rack 7;b#"`+networkRoot, "eth0")
		leases := b.awaitLeases(1)
		b.switchRoot()
		b.expectRenewals(func() { m.start(b) }, leases)
	})
}

func TestBothFamilies(t *testing.T) {
	forEachManager(t, func(t *testing.T, m manager) {
		b := newBoot(t, "--dhcp-range=192.0.2.100,192.0.2.250,1h", "--dhcp-range=2001:db8:a::100,2001:db8:a::fff,slaac,64,1h", "--enable-ra")
		b.enable(m.unit)
		b.initramfs("ip=eth0:dhcp,dhcp6"+networkRoot, "eth0")
		lab.Eventually(t, "two leases and SLAAC", func() bool { return len(b.Addresses("eth0")) == 3 })
		addresses, leases := b.Addresses("eth0"), b.awaitLeases(2)
		b.switchRoot()
		replies := strings.Count(b.dnsmasq.Output(), "DHCPREPLY")
		b.expectRenewals(func() { m.start(b) }, leases)
		lab.Eventually(t, "the DHCPv6 lease", func() bool { return strings.Count(b.dnsmasq.Output(), "DHCPREPLY") > replies })
		if now := b.awaitLeases(2); !slices.Equal(now, leases) {
			t.Errorf("the leases were %q, and are %q", leases, now)
		}
		b.expectUndisturbed("eth0", addresses)
	})
}

func TestStaticAddressKeepsItsNameServer(t *testing.T) {
	forEachManager(t, func(t *testing.T, m manager) {
		b := newBoot(t)
		b.enable(m.unit)
		b.WriteScript("/usr/sbin/resolvconf", `[ "$1" != -a ] || cat >/etc/resolv.conf`)
		addresses := b.initramfs(staticIP+" rd.route=198.51.100.0/24:192.0.2.7", "eth0")
		b.switchRoot("--leftover")
		m.start(b)
		b.expectDNS(m, "eth0")
		b.expectUndisturbed("eth0", addresses)
		if routes := b.Routes(); !strings.Contains(routes, "198.51.100.0/24 via 192.0.2.7") {
			t.Errorf("the routes are:\n%s", routes)
		}
	})
}

// The file alone would clear the link, and ask for an address under another client id.
func TestNetworkdKeepsToItsOwnFile(t *testing.T) {
	for _, name := range []string{"10-wired.network", "wired.network"} {
		t.Run(name, func(t *testing.T) {
			b := newBoot(t)
			b.enable(networkd.unit)
			b.WriteFile("/etc/systemd/network/05-other.network", "[Match]\nName=wl*\n[Network]\nAddress=198.51.100.99/24\n")
			b.WriteFile("/etc/systemd/network/"+name, "[Match]\nName=eth*\n[Network]\nDHCP=yes\n")
			b.WriteFile("/etc/systemd/network/"+name+".d/more.conf", "[Route]\nDestination=198.51.100.0/25\nGateway=_dhcp4\n")
			addresses := b.initramfs("ip=eth0:dhcp"+networkRoot, "eth0")
			leases := b.awaitLeases(1)
			b.switchRoot()
			b.expectRenewals(func() { networkd.start(b) }, leases)
			lab.Eventually(t, "the admin's route", func() bool { return strings.Contains(b.Routes(), "198.51.100.0/25 via 192.0.2.1") })
			b.expectUndisturbed("eth0", addresses)

			other := lab.NewNetwork(t, lab.SubnetB)
			other.Dnsmasq()
			other.Plug(b.Machine, "eth1")
			lab.Eventually(t, "a lease under networkd's own kind of id", func() bool {
				return strings.Contains(other.ReadFile("/run/dnsmasq.leases"), " ff:")
			})
		})
	}
}

// Debian runs ifupdown beside NetworkManager, which stays off the links in the interfaces file.
func TestIfupdownRunsItsStanzaOnce(t *testing.T) {
	const hooks = "\n\tpre-up echo pre-up >>/run/hooks\n\tup echo $IFACE $IF_MY_NOTE >>/run/hooks\n\tmy_note hello\n"
	for name, c := range map[string]struct{ cmdline, stanza string }{
		"dhcp":   {"ip=dhcp", "dhcp"},
		"static": {staticIP, "static\n\taddress 192.0.2.9/24\n\tgateway 192.0.2.1"},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBoot(t)
			b.enable(ifupdown.unit)
			b.enable(networkManager.unit)
			b.WriteFile("/sysroot/etc/network/interfaces", "source /etc/network/interfaces.d/*\n")
			b.WriteFile("/sysroot/etc/network/interfaces.d/eth0", "auto eth0\niface eth0 inet "+c.stanza+hooks)
			addresses := b.initramfs(c.cmdline+networkRoot, "eth0")
			b.switchRoot()
			if name == "dhcp" {
				b.expectRenewals(func() { ifupdown.start(b) }, b.awaitLeases(1))
			} else {
				ifupdown.start(b)
			}
			b.networking("ifdown")
			b.networking("ifup")
			if got := b.ReadFile("/run/hooks"); got != "pre-up\neth0 hello\n" {
				t.Errorf("the hooks wrote %q", got)
			}
			if b.Exists("/run/NetworkManager") {
				t.Error("NetworkManager got the link too")
			}
			b.expectUndisturbed("eth0", addresses)
		})
	}
}

// networkd has no file of its own here, but its generator makes one of ip=.
func TestNetworkdStaysOffAnotherManagersLink(t *testing.T) {
	b := newBoot(t)
	b.enable(networkd.unit)
	b.enable(networkManager.unit)
	addresses := b.initramfs("ip=dhcp"+networkRoot, "eth0")
	leases := b.awaitLeases(1)
	b.switchRoot()
	b.expectRenewals(func() { networkd.start(b); networkManager.start(b) }, leases)
	lab.Eventually(t, "networkd's verdict", func() bool { return strings.Contains(b.ReadFile(networkd.dnsFile(b, "eth0")), "ADMIN_STATE=unmanaged") })
	b.expectUndisturbed("eth0", addresses)
}

// udev runs ifup for such a stanza, though networking.service is not enabled.
func TestHotplugStanzaGoesToIfupdown(t *testing.T) {
	b := newBoot(t)
	b.enable(networkManager.unit)
	b.WriteFile("/sysroot/etc/network/interfaces", "allow-hotplug eth0\niface eth0 inet dhcp\n")
	addresses := b.initramfs("ip=dhcp"+networkRoot, "eth0")
	leases := b.awaitLeases(1)
	b.switchRoot()
	b.expectRenewals(func() { ifupdown.start(b); b.Run("ifup", "--allow=hotplug", "eth0") }, leases)
	b.expectUndisturbed("eth0", addresses)
}

func TestLeftoverGivesWayToTheInterfacesFile(t *testing.T) {
	for name, interfaces := range map[string]string{
		"static":      "auto eth0\niface eth0 inet static\n\taddress 192.0.2.9/24\n",
		"bridge port": "auto br0\niface br0 inet dhcp\n\tbridge_ports eth0\n",
	} {
		t.Run(name, func(t *testing.T) {
			b := newBoot(t)
			b.enable(ifupdown.unit)
			b.WriteFile("/sysroot/etc/network/interfaces", interfaces)
			b.initramfs("ip=dhcp", "eth0")
			if said := b.switchRoot("--leftover"); said != "undo\n" || len(b.Addresses("eth0")) > 0 {
				t.Errorf("netup says %q, and leaves %v", said, b.Addresses("eth0"))
			}
		})
	}
}

func TestConsoleSaysWhenNobodyRenews(t *testing.T) {
	b := newBoot(t)
	addresses := b.initramfs("ip=dhcp"+networkRoot, "eth0")
	if said := b.switchRoot(); !strings.Contains(said, "eth0: nobody will renew its lease") {
		t.Errorf("netup says %q", said)
	}
	b.expectUndisturbed("eth0", addresses)
}

func TestUndoRestoresTheMAC(t *testing.T) {
	const mac = "02:00:5e:00:53:77"
	for name, c := range map[string]struct{ cmdline, link string }{
		"by name":        {"ip=eth0:dhcp:1400:" + mac, "eth0"},
		"any NIC":        {"ip=::::::dhcp:1400:" + mac, "eth0"},
		"static":         {"ip=192.0.2.9::192.0.2.1:24::eth0:none:1400:" + mac, "eth0"},
		"by MAC":         {"ip=OWN:dhcp:1400:" + mac, "eth0"},
		"port":           {"bridge=br0:eth0 ip=br0:dhcp ip=eth0:none:1400:" + mac, "br0"},
		"with SLAAC too": {"ip=eth0:on:1400:" + mac, "eth0"},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBoot(t)
			b.network.Radvd()
			b.initramfs(strings.ReplaceAll(c.cmdline, "OWN", strings.ReplaceAll(b.port.MAC.String(), ":", "-")), c.link)
			if got := b.Link("eth0").Attrs().HardwareAddr.String(); got != mac {
				t.Fatalf("the initramfs has %s", got)
			}
			b.switchRoot()
			if l := b.Link("eth0").Attrs(); !slices.Equal(l.HardwareAddr, b.port.MAC) || l.MTU != 1500 {
				t.Errorf("eth0 has %v and MTU %d, and had %v", l.HardwareAddr, l.MTU, b.port.MAC)
			}
		})
	}
}

// These are clevis's commands. netup is quick enough to set a link up between the first and the second.
func TestKeptNetworkOutlastsAFlush(t *testing.T) {
	b := newBoot(t)
	addresses := b.initramfs("ip=dhcp rd.netup.keep", "eth0")
	loopback := b.Run("ip", "-br", "address", "show", "lo")
	b.Run("ip", "link", "set", "dev", "lo", "down")
	lab.Eventually(t, "lo to be up again", func() bool { return b.Run("ip", "link", "show", "lo", "up") != "" })
	b.Sh("ip addr flush dev lo; ip link set dev eth0 down; ip addr flush dev eth0; ip route flush dev eth0")
	b.switchRoot()
	if got := b.Run("ip", "-br", "address", "show", "lo"); got != loopback || !strings.Contains(got, "127.0.0.1/8") {
		t.Errorf("lo was %q, and is %q", loopback, got)
	}
	if got := b.Addresses("eth0"); !slices.Equal(got, addresses) || b.Connect(lab.Server4) != nil {
		t.Errorf("eth0 had %v, and has %v and\n%s", addresses, got, b.Routes())
	}
}
