package server_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/netup/netup/client"
	"github.com/netup/netup/test/internal/lab"
)

// underIfupdown brings a server up with ifupdown.
func underIfupdown(t *testing.T, interfaces string, dnsmasq ...string) *server {
	t.Helper()
	s := newServer(t, interfaces, dnsmasq...)
	s.InstallUnits()
	s.Sh("rm /etc/network/if-*.d/resolved; ifup -a")
	s.StandInForSystemd()
	return s
}

func (s *server) dhclients() int {
	return strings.Count(s.Run("ss", "-Hunlp"), `"dhclient"`)
}

// managerFiles describes all that a takeover changes.
func (s *server) managerFiles() string {
	return s.Sh(`dpkg-divert --list | sort; find /usr/sbin/if* /etc/systemd/system /etc/udev/rules.d ! -type d -printf '%p %l %s\n' | sort`)
}

func (s *server) awaitAnswer(kind string, during func()) {
	s.t.Helper()
	before := strings.Count(s.dnsmasq.Output(), kind)
	during()
	s.eventually(kind, func() bool { return strings.Count(s.dnsmasq.Output(), kind) > before })
}

// wantSameLeases compares the server's view: each lease's address and client id.
func (s *server) wantSameLeases(action func()) {
	s.t.Helper()
	leases := func() string { return s.network.Sh("cut -d' ' -f2,3,5 /run/dnsmasq.leases | sort") }
	before := leases()
	action()
	s.eventually("the server's leases to be\n"+before, func() bool { return leases() == before })
	if log := s.dnsmasq.Output(); strings.Contains(log, "RELEASE") || strings.Contains(log, "NAK") {
		s.t.Errorf("a lease was released or refused:\n%s", log)
	}
}

func TestTakeoverAndBack(t *testing.T) {
	t.Parallel()
	for name, option := range map[string]string{"client id": "", "no client id": " client no\n"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := underIfupdown(t, bridged+option+counted+spare)
			files, addresses := s.managerFiles(), s.Addresses("br0")
			s.losingNoPing(func() {
				s.wantSameLeases(func() {
					s.awaitAnswer("DHCPACK", func() { s.Run("netup", "takeover") })
					s.Run("netup", "takeover")
				})
				s.Run("netup", "wait")
				if lease := s.Status().Links["br0"].Lease; s.dhclients() != 0 || lease == nil || lease.Address != addresses[0] {
					t.Fatalf("%d dhclients run, and netup has %+v", s.dhclients(), lease)
				}
				if s.Sh("ifdown br9; ifreload -a"); s.Status().Links["br9"].State != client.StateDown {
					t.Error("ifdown did not reach netup")
				}

				s.wantSameLeases(func() {
					s.awaitAnswer("DHCPACK", func() { s.Run("netup", "takeover", "--undo") })
					s.Run("netup", "takeover", "--undo")
				})
				s.Run("ifup", "br0", "br9")
			})
			s.wantFile("/run/ran", "pre-up\nup\n")
			if s.dhclients() != 1 || s.Netup("status").Code != 3 || !slices.Equal(s.Addresses("br0"), addresses) || !s.HasLink("br9") {
				t.Errorf("afterwards %d dhclients run, and br0 has %v", s.dhclients(), s.Addresses("br0"))
			}
			if now := s.managerFiles(); now != files {
				t.Errorf("the files were\n%sand are\n%s", files, now)
			}
			s.Run("ifdown", "br0")
			s.wantFile("/run/ran", "pre-up\nup\ndown\n")
		})
	}
}

func TestTakenOverAddressOutlastsAReboot(t *testing.T) {
	t.Parallel()
	for name, flags := range map[string]string{"at once": "", "at the next boot": "--next-boot"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			// The hook does as udev, which gives ifupdown's bridge a MAC that no port has.
			s := underIfupdown(t, bridged+" pre-up ip link add br0 address 02:00:5e:00:53:07 type bridge\n")
			s.Configure(bridged)
			addresses := s.Addresses("br0")
			s.wantSameLeases(func() {
				s.Sh("netup takeover " + flags)
				s.Sh(`netup leave --adopt || kill $(cat /run/dhclient.br0.pid)
					rm -r /run/netup /run/network; ip link del br0; ip link set eth0 down`)
				s.start()
				if !slices.Equal(s.Addresses("br0"), addresses) {
					t.Fatalf("br0 went from %v to %v", addresses, s.Addresses("br0"))
				}
			})
			s.Run("netup", "takeover")
		})
	}
}

func TestTakenOverRoutesFollowTheLease(t *testing.T) {
	t.Parallel()
	s := underIfupdown(t, leased)
	s.dnsmasq.Stop()
	s.network.Sh("ip address add 192.0.2.2/24 dev " + lab.Bridge)
	s.dnsmasq = s.network.Dnsmasq("--dhcp-option=option:router,192.0.2.2")
	s.losingNoPing(func() {
		s.Run("netup", "takeover")
		s.eventually("only the new router", func() bool {
			return strings.Contains(s.Routes(), "via 192.0.2.2 ") && !strings.Contains(s.Routes(), "via 192.0.2.1 ")
		})
	})
}

func TestTakeoverOfDHCPv6(t *testing.T) {
	t.Parallel()
	s := underIfupdown(t, static+"iface eth0 inet6 dhcp\niface eth0 inet6 static\n address 2001:db8:a::7/64\n",
		"--enable-ra", "--dhcp-range=2001:db8:a::100,2001:db8:a::ffff,64,1h")
	addresses := s.Addresses("eth0")
	monitor := s.Start("ip", "-6", "monitor", "address")
	s.eventually("the monitor", func() bool {
		s.Run("ip", "address", "replace", "2001:db8:f::1/128", "dev", "lo")
		return strings.Contains(monitor.Output(), "2001:db8:f::1")
	})
	s.wantSameLeases(func() {
		s.awaitAnswer("DHCPREPLY", func() { s.Run("netup", "takeover") })
		s.WaitStatus("the lease", func(status client.Status) bool { return status.Links["eth0"].Lease6 != nil })
		s.awaitAnswer("DHCPREPLY", func() { s.Run("netup", "takeover", "--undo") })
	})
	if len(addresses) != 3 || !slices.Equal(s.Addresses("eth0"), addresses) || strings.Contains(monitor.Output(), "Deleted") {
		t.Errorf("eth0 went from %v to %v:\n%s", addresses, s.Addresses("eth0"), monitor.Output())
	}
	wantText(t, s.Sh("ip -6 address show eth0 permanent"), "2001:db8:a::7/64")
}

func TestTakeoverKeepsWhatIsUpAndWhatIsDown(t *testing.T) {
	t.Parallel()
	s := underIfupdown(t, static+counted+spare+"iface eth0:1 inet static\n address 192.0.2.11/24\n"+counted+
		"iface br8 inet static\n bridge-ports none\n address 10.8.0.1/24\n")
	s.Sh("ifdown br9; ifup eth0:1 br8; rm /run/ran")
	state := func() string { return s.Sh("ip -4 -br address; ip route; ifquery --state | grep -v ^lo | sort") }
	before := state()
	s.untouched("eth0", func() { s.Sh("netup takeover; netup wait") })
	if now := state(); now != before {
		t.Errorf("the network was\n%sand is\n%s", before, now)
	}
	if s.Run("netup", "takeover", "--undo"); state() != before {
		t.Errorf("the network was\n%sand after the undo is\n%s", before, state())
	}
	s.wantFile("/run/ran", "")
}

func TestTakeoverThatCannotWorkChangesNothing(t *testing.T) {
	t.Parallel()
	for want, obstacle := range map[string]string{
		"interfaces:3":       "echo ' mtu many' >>/etc/network/interfaces",
		"EXCLUDE_INTERFACES": "echo EXCLUDE_INTERFACES=eth1 >>/etc/default/networking",
		"run systemd":        "rm -r /run/systemd",
		"did not start":      "sed -i 's/setsid netup run/true/; s/netup wait.*;;/;;/' /usr/bin/systemctl",
	} {
		t.Run(want, func(t *testing.T) {
			t.Parallel()
			s := underIfupdown(t, leased)
			s.Sh(obstacle)
			files := s.managerFiles()
			s.losingNoPing(func() {
				if result := s.Netup("takeover"); result.Code != 1 || !strings.Contains(result.Stderr, want) {
					t.Error(result)
				}
			})
			s.eventually("one dhclient", func() bool { return s.dhclients() == 1 })
			if now := s.managerFiles(); now != files {
				t.Errorf("the files were\n%sand are\n%s", files, now)
			}
		})
	}
}

func TestTakeoverInAChroot(t *testing.T) {
	t.Parallel()
	s := newServer(t, static)
	s.InstallUnits()
	files := s.managerFiles()
	wantText(t, s.Run("netup", "takeover"), "next boot")
	wantText(t, s.managerFiles(), "multi-user.target.wants/netup.service", "network-online.target.requires/netup-wait-online.service")
	if s.Run("netup", "takeover", "--undo"); s.managerFiles() != files {
		t.Errorf("the files were\n%sand are\n%s", files, s.managerFiles())
	}
}

func TestUnitsVerify(t *testing.T) {
	t.Parallel()
	m := lab.NewMachine(t)
	m.InstallUnits()
	m.Run("netup", "takeover")
	// The default target brings in the whole boot, and so any ordering cycle.
	result := m.Try("systemd-analyze", "verify", "--man=no", "netup.service", "netup-wait-online.service", "multi-user.target")
	if result != (lab.Result{}) {
		t.Error(result)
	}
}

func TestTakeoverBesideOpenVSwitch(t *testing.T) {
	t.Parallel()
	s := underIfupdown(t, leased+counted+"auto ovs0\niface ovs0 inet static\n address 198.51.100.9/24\n ovs_type OVSBridge\n"+
		" pre-up ip link add ovs0 type bridge\n"+counted)
	s.losingNoPing(func() {
		s.untouched("ovs0", func() {
			wantText(t, s.Sh("netup takeover; netup wait; netup reload"), "Open vSwitch", "netup now runs")
		})
	})
	if s.dhclients() != 0 || s.Status().Links["eth0"].Lease == nil {
		t.Errorf("%d dhclients run, and netup has %+v", s.dhclients(), s.Status().Links["eth0"])
	}
	s.wantAddresses("ovs0", "198.51.100.9/24")
	s.wantFile("/run/ran", "pre-up\nup\npre-up\nup\n")
}

func TestRemovalStopsIfNoManagerWouldBeLeft(t *testing.T) {
	t.Parallel()
	for name, enable := range map[string]string{"after a takeover": "netup takeover", "enabled by hand": "systemctl enable netup.service"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newServer(t, static)
			s.InstallUnits()
			s.InstallSource("packaging/scripts/preremove", "/srv/prerm")
			s.Sh(enable + "; systemctl disable NetworkManager.service systemd-networkd.service; dpkg --purge --force-depends ifupdown")
			files := s.managerFiles()
			if result := s.Try("sh", "/srv/prerm", "remove"); result.Code != 1 || !strings.Contains(result.Stderr, "no network manager would be left") {
				t.Error(result)
			}
			if now := s.managerFiles(); now != files {
				t.Errorf("the files were\n%sand are\n%s", files, now)
			}
			s.Sh("systemctl enable systemd-networkd.service; sh /srv/prerm remove")
			if now := s.managerFiles(); strings.Contains(now, "netup") {
				t.Errorf("with another manager enabled, the removal has left\n%s", now)
			}
		})
	}
}

// The file is that of a Proxmox host with a VXLAN zone.
func TestTakeoverFromIfupdown2(t *testing.T) {
	t.Parallel()
	s := newServer(t, "auto lo vmbr0\niface lo inet loopback\niface vmbr0 inet static\n address 192.0.2.10/24\n gateway 192.0.2.1\n"+
		" bridge-ports eth0\n bridge-stp off\n bridge-fd 0\n"+
		"auto guests vxlan_guests\niface guests\n bridge_ports vxlan_guests\n bridge_stp off\n bridge_fd 0\n mtu 1450\n"+
		"iface vxlan_guests\n vxlan-id 77\n vxlan_remoteip 192.0.2.20\n mtu 1450\n")
	s.InstallUnits()
	s.Sh(`rm -rf /etc/network/if-*.d/* /usr/lib/systemd/system/ifupdown-*.service; mkdir -p /run/network
		for path in usr/share etc/network var/lib; do cp -a /opt/ifupdown2/$path/ifupdown2 /$path; done; chmod +x /usr/share/ifupdown2/ifupdown2
		cp -a --remove-destination /opt/ifupdown2/sbin/* /usr/sbin/; cp /opt/ifupdown2/lib/systemd/system/* /usr/lib/systemd/system/
		ifup -a; ip link add guest type veth peer name tap100i0; ip link set tap100i0 mtu 1450 master guests up`)
	s.StandInForSystemd()
	files, index := s.managerFiles(), s.Link("vxlan_guests").Attrs().Index
	s.losingNoPing(func() {
		s.Sh("netup takeover; netup wait; ifreload -a")
		if report := s.Sh("ifquery -a -c -o json"); !strings.Contains(report, `"vxlan_guests"`) || strings.Contains(report, "fail") {
			t.Errorf("ifquery says %s", report)
		}
		if version := s.Sh("ifreload -V"); !strings.Contains(version, "netup") {
			t.Errorf("ifreload is %s", version)
		}
		s.Run("netup", "takeover", "--undo")
	})
	if s.Link("vxlan_guests").Attrs().Index != index || s.Link("tap100i0").Attrs().MasterIndex == 0 {
		t.Error("the VXLAN was made anew, or the guest has lost its bridge")
	}
	if now := s.managerFiles(); now != files {
		t.Errorf("the files were\n%sand are\n%s", files, now)
	}
}
