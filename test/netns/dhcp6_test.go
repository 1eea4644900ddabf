package netns_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/netup/netup/test/internal/lab"
)

const managedPrefix = "AdvManagedFlag on; AdvOtherConfigFlag on; prefix 2001:db8:a::/64 { AdvAutonomous off; };"

// kea6 leases 2001:db8:a::100 first, then the addresses after it.
func kea6(network *lab.Network, renew time.Duration) *lab.Process {
	return network.Kea6(fmt.Sprintf(`"renew-timer": %[1]d, "rebind-timer": %[2]d,
		"preferred-lifetime": 9000, "valid-lifetime": 10000,
		"option-data": [{"name": "dns-servers", "data": "2001:db8:ffff::53"}, {"name": "domain-search", "data": "example.test"}],
		"subnet6": [{"subnet": "2001:db8:a::/64", "interface": "br0", "pools": [{"pool": "2001:db8:a::100-2001:db8:a::1ff"}]}]`,
		renew/time.Second, 2*renew/time.Second))
}

func TestStatefulDHCPv6(t *testing.T) {
	for name, c := range map[string]struct{ file, cmdline string }{
		"by the M flag":    {},
		"file":             {file: "auto eth0\niface eth0 inet6 dhcp\n"},
		"kernel arguments": {cmdline: "ip=eth0:dhcp6"},
		"ip6=":             {cmdline: "ip6=dhcp"},
	} {
		t.Run(name, func(t *testing.T) {
			network, m := start(t)
			kea6(network, time.Hour)
			if c.file+c.cmdline == "" {
				network.Radvd(managedPrefix)
			} else {
				network.Radvd("prefix 2001:db8:a::/64 { AdvAutonomous off; };") // only the method asks for a lease
			}
			network.Plug(m, "eth0")
			m.Configure(c.file)
			m.SetCmdline(c.cmdline)
			fetches(m, lab.Server6)
			m.StartNetup().WaitOnline()
			waitAddresses(t, m, "2001:db8:a::100/128")
			wantText(t, "the address", m.Sh("ip -6 address show eth0 scope global"), "dynamic")
			wantText(t, "resolv.conf", m.ReadFile("/etc/resolv.conf"), "search example.test\n")
		})
	}
}

func TestStatelessDHCPv6(t *testing.T) {
	network, m := start(t)
	server := kea6(network, time.Hour)
	network.Radvd("AdvOtherConfigFlag on; prefix 2001:db8:a::/64 {};")
	network.Plug(m, "eth0")
	fetches(m, lab.Server6)
	m.StartNetup("--cmdline", "ip=eth0:auto6").WaitOnline()
	if got := m.Addresses("eth0"); len(got) != 1 || got[0].Bits() != 64 {
		t.Errorf("eth0 has %v", got)
	}
	wantNoText(t, "the server's log", server.Output(), "DHCP6_LEASE")
}

func TestDHCPv6FromDnsmasq(t *testing.T) {
	network, m := start(t)
	network.Dnsmasq("--enable-ra", "--dhcp-range=2001:db8:a::100,2001:db8:a::1ff,64,1h",
		"--dhcp-option=option6:dns-server,[2001:db8:ffff::53]")
	network.Plug(m, "eth0")
	fetches(m, lab.Server6)
	m.StartNetup().WaitOnline()
}

func TestConnectionSurvivesADHCPv6LeasesLife(t *testing.T) {
	network, m := start(t)
	server := kea6(network, 3*time.Second)
	network.Radvd(managedPrefix)
	port := network.Plug(m, "eth0")
	fetches(m, lab.Server6)
	m.StartNetup("--cmdline", "ip=eth0:dhcp6").WaitOnline()
	conn := stream(t, m, lab.Server6)

	waitRenewal(m, lease6)
	server.Stop()
	kea6(network, 3*time.Second)
	waitRenewal(m, lease6)
	check(t, lab.Echo(conn))

	port.SetCarrier(false)
	waitOnline(m, false)
	port.SetCarrier(true)
	waitOnline(m, true)
	check(t, lab.Echo(conn))
	waitAddresses(t, m, "2001:db8:a::100/128")
}

// An initramfs has no stored state, and must still get the same address.
func TestDUIDIsTheSameInEveryBoot(t *testing.T) {
	network, m := start(t)
	server := kea6(network, time.Hour)
	network.Radvd(managedPrefix)
	probeOverIPv6(m)
	port := network.Plug(m, "eth0")
	for _, lost := range []string{"/run/netup", "/run/netup /var/lib/netup", ""} {
		netup := m.StartNetup("--cmdline", "ip=eth0:dhcp6")
		netup.WaitOnline()
		waitAddresses(t, m, "2001:db8:a::100/128")
		netup.Stop()
		port.Unplug()
		m.Sh("rm -rf " + lost)
		port = network.Plug(m, "eth0", lab.WithMAC(port.MAC))
	}
	duids := map[string]bool{}
	for _, rest := range strings.Split(server.Output(), "duid=[")[1:] {
		duid, _, _ := strings.Cut(rest, "]")
		duids[duid] = true
	}
	if len(duids) != 1 {
		t.Errorf("the server saw the DUIDs %v", duids)
	}
}

func TestTakenDHCPv6AddressIsDeclined(t *testing.T) {
	network, m := start(t)
	server := kea6(network, time.Hour)
	squatter := lab.NewHost(t, "squatter")
	squatter.Sysctl("net/ipv6/conf/default/accept_dad", "0")
	network.Plug(squatter, "eth0")
	squatter.Sh("ip link set eth0 up; ip address add 2001:db8:a::100/64 dev eth0")
	network.Radvd(managedPrefix)
	network.Plug(m, "eth0")
	m.Probe = func() error { return nil }
	m.StartNetup("--cmdline", "ip=eth0:dhcp6")

	server.WaitOutput("DHCP6_DECLINE_LEASE")
	// Kea moves on to its next address with each Solicit, even a repeated one.
	lab.Eventually(t, "eth0 to have just one other address", func() bool {
		got := m.Addresses("eth0")
		return len(got) == 1 && got[0].Addr().String() != "2001:db8:a::100"
	})
	wantCode(t, m.Netup("wait"), 0)
	check(t, m.Connect(lab.Server6))
}
