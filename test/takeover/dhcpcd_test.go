package takeover_test

import (
	"net/netip"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/netup/netup/client"
	"github.com/netup/netup/test/internal/lab"
)

const leased = "auto eth0\niface eth0 inet dhcp\n"

// server is a machine that ifupdown and dhcpcd run, or systemd-networkd.
type server struct {
	*lab.Machine
	t    *testing.T
	site *site
	port *lab.Port
}

func newServer(t *testing.T, site *site, interfaces string) *server {
	t.Helper()
	s := &server{Machine: newMachine(t), t: t, site: site}
	s.port = site.Plug(s, "eth0")
	s.Configure(interfaces)
	// noarp spares each test the seconds for which dhcpcd probes an address.
	s.Sh("echo noarp >>/etc/dhcpcd.conf")
	s.StandInForSystemd()
	return s
}

// ifup returns the machine's identity, once dhcpcd has all of it.
func (s *server) ifup() (identity string) {
	s.t.Helper()
	s.Run("ifup", "-a")
	lab.Eventually(s.t, "all that the site gives", func() bool {
		identity = s.Sh(identityScript + "; ip -6 address show tentative")
		return complete(identity) && !strings.Contains(identity, "tentative")
	})
	return identity
}

func (s *server) wantIdentity(want string) {
	s.t.Helper()
	lab.Eventually(s.t, "the identity\n"+want, func() bool { return s.Sh(identityScript) == want })
}

func (s *server) runsDhcpcd() bool { return strings.Contains(s.Run("ss", "-Hanp"), `"dhcpcd"`) }

// reboot leaves the machine as a boot finds it, but for what is on its disk.
func (s *server) reboot() {
	s.t.Helper()
	s.Sh("netup leave --adopt || dhcpcd --exit eth0")
	s.port.Unplug()
	s.Sh("rm -rf /run/netup /run/network /run/dhcpcd; : >/etc/resolv.conf; hostname localhost")
	s.port = s.site.Plug(s, "eth0", lab.WithMAC(s.port.MAC))
}

// seamlessly fails the test if action removes an address, breaks a connection, or changes the server's leases.
func (s *server) seamlessly(action func()) {
	s.t.Helper()
	monitor, leases := s.Start("ip", "-oneline", "monitor", "address"), s.site.leases()
	defer monitor.Kill()
	const pause = 20 * time.Millisecond
	stop4, stop6 := busyStream(s.t, s.Host, lab.Server4, pause), busyStream(s.t, s.Host, lab.Server6, pause)
	s.site.awaitRenewals(s.t, lab.Patience, action)
	stop4()
	stop6()
	if strings.Contains(monitor.Output(), "Deleted") {
		s.t.Errorf("an address was removed:\n%s", monitor.Output())
	}
	lab.Eventually(s.t, "the server's leases to be\n"+leases, func() bool { return s.site.leases() == leases })
}

func (s *server) takeOver() {
	s.t.Helper()
	s.Sh("netup takeover; netup wait")
	lab.Eventually(s.t, "the kernel's own default route", func() bool { return strings.Contains(s.Routes(), "proto ra metric 1024") })
}

func TestLiveThenAfterARebootAndBack(t *testing.T) {
	t.Parallel()
	for name, inet6 := range map[string]string{
		"inet dhcp":    "",
		"inet6 static": "iface eth0 inet6 static\n address 2001:db8:a::7/64\n",
		"inet6 auto":   "iface eth0 inet6 auto\n",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newServer(t, newSite(t), leased+inet6)
			identity := s.ifup()
			if name == "inet6 auto" { // The kernel makes its addresses beside dhcpcd's.
				lab.Eventually(t, "the kernel's addresses", func() bool {
					identity = s.Sh(identityScript)
					return strings.Count(identity, "/64") == 4
				})
			}
			wantText(t, identity, "web.example.test")

			s.seamlessly(s.takeOver)
			if now := s.Sh(identityScript); now != identity || s.runsDhcpcd() {
				t.Fatalf("dhcpcd runs: %t; the machine was\n%sand is\n%s", s.runsDhcpcd(), identity, now)
			}
			leases := s.site.leases()
			s.reboot()
			s.StartNetup().WaitOnline()
			if s.wantIdentity(identity); s.site.leases() != leases {
				t.Errorf("the server's leases were\n%sand are\n%s", leases, s.site.leases())
			}

			s.seamlessly(func() { s.Run("netup", "takeover", "--undo") })
			s.wantIdentity(identity)
			if routes := s.Run("ip", "-4", "route", "show", "default"); strings.Count(routes, "\n") != 1 {
				t.Errorf("dhcpcd has not taken netup's route for its own:\n%s", routes)
			}
			if on := s.ReadFile("/proc/sys/net/ipv6/conf/eth0/autoconf") == "1\n"; on != (name == "inet6 auto") {
				t.Errorf("the kernel's SLAAC is on: %t", on)
			}
			s.Try("ifdown", "eth0")
			lab.Eventually(t, "ifdown to end dhcpcd", func() bool { return !s.runsDhcpcd() })
		})
	}
}

func TestBackInTheSameBoot(t *testing.T) {
	t.Parallel()
	s := newServer(t, newSite(t), leased)
	identity := s.ifup()
	for range 2 {
		s.seamlessly(s.takeOver)
		s.seamlessly(func() { s.Run("netup", "takeover", "--undo") })
		s.wantIdentity(identity)
	}
}

func TestNextBoot(t *testing.T) {
	t.Parallel()
	s := newServer(t, newSite(t), leased)
	identity, leases := s.ifup(), s.site.leases()
	if s.Run("netup", "takeover", "--next-boot"); !s.runsDhcpcd() || s.Sh(identityScript) != identity {
		t.Fatal("--next-boot has touched the running network")
	}
	s.reboot()
	s.StartNetup().WaitOnline()
	if s.wantIdentity(identity); s.site.leases() != leases {
		t.Errorf("the server's leases were\n%sand are\n%s", leases, s.site.leases())
	}
}

func TestSwitchNeedsNoServer(t *testing.T) {
	t.Parallel()
	s := newServer(t, newSite(t), leased)
	identity := s.ifup()
	s.site.dnsmasq.Kill()
	s.site.radvd.Kill()
	s.Sh("netup takeover; netup wait")
	if now := s.Sh(identityScript); now != identity || !strings.Contains(s.ReadFile("/etc/resolv.conf"), "netup") {
		t.Errorf("the machine was\n%sand is\n%s", identity, now)
	}
	must(t, s.Connect(lab.Server4))
	must(t, s.Connect(lab.Server6))
}

func TestWhatWasDhcpcdsFollowsTheNetwork(t *testing.T) {
	t.Parallel()
	s := newServer(t, newSite(t), leased)
	identity := s.ifup()
	s.takeOver()
	for line := range strings.Lines(s.Run("ip", "-6", "route", "show", "proto", "ra")) {
		if !strings.Contains(line, "expires") {
			t.Errorf("this route would outlast its router: %s", line)
		}
	}

	for _, bounce := range []string{"ip link set eth0 down; ip link set eth0 up", "ifdown eth0; ifup eth0"} {
		s.Sh(bounce)
		s.wantIdentity(identity)
		lab.Eventually(t, "connections after "+bounce, func() bool { return s.FirstSYN(lab.Server4) == nil && s.FirstSYN(lab.Server6) == nil })
	}

	s.site.radvd.Kill()
	s.site.advertise("prefix 2001:db8:a::/64 {}; prefix 2001:db8:aa::/64 { AdvPreferredLifetime 0; }; prefix 2001:db8:ab::/64 {};")
	lab.Eventually(t, "one prefix to be deprecated and a new one used", func() bool {
		return strings.Contains(s.Sh("ip -6 address show deprecated"), "2001:db8:aa:") && strings.Contains(s.Sh(identityScript), "2001:db8:ab:")
	})

	other := lab.NewNetwork(t, lab.SubnetB)
	other.Dnsmasq()
	other.Radvd()
	s.port.MoveTo(other)
	lab.Eventually(t, "only the other network's SLAAC address", func() bool {
		slaac := regexp.MustCompile(`\S+/64`).FindAllString(s.Sh(identityScript), -1)
		return len(slaac) == 1 && lab.SubnetB.Gateway6.Contains(netip.MustParsePrefix(slaac[0]).Addr())
	})
}

func TestRoutesAndMTUFollowTheLease(t *testing.T) {
	t.Parallel()
	site := newSite(t)
	site.dnsmasq.Stop()
	site.serve("--dhcp-option=option:mtu,1400", "--dhcp-option=121,0.0.0.0/0,192.0.2.1,10.0.0.0/8,192.0.2.1")
	s := newServer(t, site, leased)
	s.ifup()
	site.dnsmasq.Stop()
	site.AddAddress(lab.Bridge, netip.MustParsePrefix("192.0.2.2/24"))
	site.serve("--dhcp-option=option:mtu,1400", "--dhcp-option=option:router,192.0.2.2")
	s.seamlessly(s.takeOver)
	lab.Eventually(t, "only the new router, and the lease's MTU", func() bool {
		routes := s.Run("ip", "-4", "route")
		return strings.Contains(routes, "via 192.0.2.2 ") && strings.Count(routes, "\n") == 2 && strings.Count(routes, "mtu 1400") == 2
	})
	if mtu := s.Link("eth0").Attrs().MTU; mtu != 1500 {
		t.Errorf("the switch has set the NIC's MTU to %d", mtu)
	}
	if s.Sh("ifdown eth0; ifup eth0"); s.Link("eth0").Attrs().MTU != 1400 {
		t.Error("a fresh start has not given the NIC the lease's MTU")
	}
}

func TestAnOptionEndsTheInheritedIPv6(t *testing.T) {
	t.Parallel()
	s := newServer(t, newSite(t), leased)
	s.ifup()
	s.takeOver()
	s.Configure(leased + " accept-ra 0\n")
	wantText(t, s.Run("netup", "reload"), "2001:db8:aa:")
	lab.Eventually(t, "no IPv6 address", func() bool { return len(s.Addresses("eth0")) == 1 })
}

func TestACloneGetsAddressesOfItsOwn(t *testing.T) {
	t.Parallel()
	s := newServer(t, newSite(t), leased)
	s.ifup()
	theirs := s.Addresses("eth0")
	s.takeOver()
	s.port.MAC[5]++
	for range 2 { // The first boot stores a lease under the new MAC.
		s.reboot()
		s.StartNetup().WaitOnline()
		lab.Eventually(t, "SLAAC", func() bool { return strings.Count(s.Sh(identityScript), "/64") == 2 })
		for _, address := range theirs {
			if s.HasAddress("eth0", address.String()) {
				t.Fatalf("the clone has %v too", address)
			}
		}
	}
}

func TestWithoutIPv6NothingWaitsForIt(t *testing.T) {
	t.Parallel()
	site := newSite(t)
	site.radvd.Kill()
	s := newServer(t, site, leased)
	s.Sh("ifup -a; netup takeover")
	s.reboot()
	s.StartNetup().WaitOnline()
	if status := s.Status(); status.Degraded || len(status.Links["eth0"].Reasons) > 0 {
		t.Errorf("eth0 lacks something: %+v", status.Links["eth0"])
	}
}

func TestIdentityFromDhcpcdConf(t *testing.T) {
	t.Parallel()
	for name, edit := range map[string]string{
		"no client id": "/^duid/d", "the MAC": "s/^duid/clientid/", "a text": "s/^duid/clientid web-7/",
		"an IAID": "$ a interface eth0\\niaid 77\\ninterface eth1\\niaid 78",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newServer(t, newSite(t), leased)
			s.Run("sed", "-i", edit, "/etc/dhcpcd.conf")
			s.ifup()
			s.seamlessly(s.takeOver)
		})
	}
}

func TestSettingsThatWouldBeLostStopTheSwitch(t *testing.T) {
	t.Parallel()
	s := newServer(t, newSite(t), leased)
	s.ifup()
	for _, c := range [][2]string{{"/etc/resolv.conf.head", "nameserver 192.0.2.53"}, {"/etc/dhcpcd.conf", "static domain_name_servers=192.0.2.53"}} {
		s.WriteFile(c[0], c[1]+"\n")
		if result := s.Netup("takeover"); result.Code != 1 || !strings.Contains(result.Stderr, c[0]+":1:") || !s.runsDhcpcd() {
			t.Error(result)
		}
	}
}

func TestSwitchBeforeTheFirstLease(t *testing.T) {
	t.Parallel()
	site := newSite(t)
	site.dnsmasq.Kill()
	site.radvd.Kill()
	s := newServer(t, site, leased)
	s.Sh("sed -i /^noarp/d /etc/dhcpcd.conf; ifup -a")
	wantText(t, s.Routes(), "169.254.0.0/16")
	if s.Run("netup", "takeover"); s.Status().Online || strings.Contains(s.Routes(), "default") {
		t.Errorf("dhcpcd's stand-in for a lease passes for a way out:\n%s", s.Routes())
	}
	site.serve()
	s.WaitStatus("a lease", func(status client.Status) bool { return status.Links["eth0"].Lease != nil })
	lab.Eventually(t, "dhcpcd's DUID in the lease", func() bool {
		return strings.Contains(site.leases(), strings.TrimSpace(s.ReadFile("/var/lib/dhcpcd/duid")))
	})
}

// The tree has no time service, so files stand in for the programs.
func TestTimeServersFollowTheLease(t *testing.T) {
	t.Parallel()
	site := newSite(t)
	offer := func(options ...string) {
		site.dnsmasq.Stop()
		site.serve(options...)
	}
	offer("--dhcp-option=option:ntp-server,192.0.2.123", "--dhcp-option=option6:sntp-server,[2001:db8:a::123]")
	s := newServer(t, site, leased)
	s.Sh(`touch /lib/systemd/systemd-timesyncd /usr/sbin/chronyd; chmod +x /lib/systemd/systemd-timesyncd
		sed -i '1a echo "$*" >>/run/calls' /usr/bin/systemctl`)
	s.WriteScript("/usr/bin/chronyc", `echo "$*" >>/run/calls`)
	expect := func(files, want string) {
		t.Helper()
		lab.Eventually(t, files+" to have "+want, func() bool {
			return strings.Join(strings.Fields(s.Sh("cat /run/"+files+" | grep -v '^[#[]' || :")), " ") == want
		})
	}
	const timesyncd, chrony = "systemd/timesyncd.conf.d/*", "chrony-dhcp/*"
	s.ifup()
	expect("systemd/timesyncd.conf.d/*.dhcp.conf", "NTP=192.0.2.123")

	s.takeOver()
	expect(timesyncd, "NTP=192.0.2.123 NTP=2001:db8:a::123")

	s.Sh(": >/run/calls")
	offer("--dhcp-option=option:ntp-server,192.0.2.124", "--dhcp-option=option6:sntp-server,[2001:db8:a::124]")
	s.Sh("netup renew eth0")
	expect(timesyncd, "NTP=192.0.2.124 NTP=2001:db8:a::124")
	expect(chrony, "server 192.0.2.124 iburst server 2001:db8:a::124 iburst")
	lab.Eventually(t, "both services to be told", func() bool {
		calls := s.ReadFile("/run/calls")
		return strings.Contains(calls, "systemd-timesyncd") && strings.Contains(calls, "reload sources")
	})

	s.Configure(leased + " lease-ignore ntp\n")
	s.Sh("netup reload")
	expect(timesyncd, "NTP=2001:db8:a::124")

	s.Run("netup", "takeover", "--undo")
	expect(chrony, "")
	expect("systemd/timesyncd.conf.d/*.dhcp.conf", "NTP=192.0.2.124")
}
