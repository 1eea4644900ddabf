//go:build long

package tunnels_test

import (
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/netup/netup/client"
	"github.com/netup/netup/test/internal/lab"
)

func TestSixToFour(t *testing.T) {
	network, m := start(t)
	network.Sh("ip tunnel add far mode sit local 192.0.2.1; ip link set far up; ip address add 2002:c000:201::1/16 dev far")
	network.Listen("[2002:c000:201::1]:8")
	network.Plug(m, "eth0")
	m.Configure(underlay + "auto six\niface six inet6 6to4\n local 192.0.2.10\n")
	m.Probe = func() error { return m.Connect(netip.MustParseAddrPort("[2002:c000:201::1]:8")) }
	m.StartNetup().WaitOnline()
	wantText(t, m.Routes(), "2000::/3 via ::192.88.99.1 dev six")
}

func TestRehearseTunnels(t *testing.T) {
	_, m := start(t)
	m.Run("modprobe", "-a", "ip_gre", "ip6_tunnel")
	m.Configure("auto eth0 tun0 tun1\niface eth0 inet dhcp\n metric 50\niface eth0\n address 2001:db8:a::10/64\n route 198.19.0.0/16\n" +
		"iface tun0\n tunnel-mode gre\n tunnel-remote 198.19.0.1\n tunnel-ikey 1\n tunnel-okey 2\n address 198.19.255.2/30\n gateway 198.19.255.1\n" +
		"iface tun1 inet6 tunnel\n mode ip6ip6\n local 2001:db8:a::10\n endpoint 2001:db8:a::1\n address 2001:db8:1::2/64\n gateway 2001:db8:1::1\n")
	out := netup(t, m, "rehearse", "--cmdline=", "--timeout=50s")
	wantText(t, out, "a tunnel end at 198.19.0.1", "through the gateway succeeded")
	if strings.Contains(out, "degraded") {
		t.Error(out)
	}
}

func TestRehearseWireGuard(t *testing.T) {
	_, m := start(t)
	m.Configure("auto eth0 wg0\niface eth0 inet dhcp\niface wg0\n use wireguard-quick\n")
	writePrivately(m, fullTunnel)
	out := netup(t, m, "rehearse", "--cmdline=", "--timeout=50s")
	wantText(t, out, "with stand-in keys", "through the gateway succeeded")
	wantNoKey(t, "the rehearsal", out)
	if strings.Contains(out, "degraded") || strings.Contains(out, "  note  ") || strings.Contains(out, "wg0.conf") {
		t.Error(out)
	}
}

func TestASilentPeerIsLookedUpAgain(t *testing.T) {
	network, m := start(t)
	farEnd(network)
	admit(network)
	network.Sh("ip address add 203.0.113.54/32 dev lo")
	network.Dnsmasq()
	m.WriteFile("/etc/hosts", "203.0.113.54 "+lab.ServerName+"\n")
	network.Plug(m, "eth0")
	m.Configure("auto eth0 wg0\niface eth0 inet dhcp\niface wg0\n use wireguard-quick\n")
	writePrivately(m, fullTunnel)
	m.StartNetup().WaitOnline()

	network.Sh("ip address del 203.0.113.54/32 dev lo; ip address add 203.0.113.55/32 dev lo; wg set far peer " + nearPublic + " remove")
	admit(network)
	m.WriteFile("/etc/hosts", "203.0.113.55 "+lab.ServerName+"\n")
	lab.Within(t, 2*time.Minute, "traffic", func() bool { return m.FirstSYN(lab.Server4) == nil })
	wantText(t, m.Run("wg", "show", "wg0", "endpoints"), "203.0.113.55:51820")
	netup(t, m, "wait")
}

func TestATunnelIsAsGoodAsThePathToItsFarEnd(t *testing.T) {
	network, m := start(t)
	network.Sh("ip link add far type gre local 203.0.113.53 remote 192.0.2.10; ip link set far up; ip address add 198.51.100.1/30 dev far")
	port := network.Plug(m, "eth0", lab.Blocked)
	const gre = "auto tun0\niface tun0\n mode gre\n endpoint 203.0.113.53\n address 198.51.100.2/30\n gateway 198.51.100.1\n"
	m.Configure(underlay + gre)
	daemon := m.StartNetup()
	m.WaitStatus("the loop", func(s client.Status) bool {
		why := s.Links["tun0"].Reasons
		return len(why) > 0 && strings.Contains(why[0].Text, "leads into the tunnel itself")
	})

	m.Configure(underlay + " route 203.0.113.53/32 via 192.0.2.1\n" + gre)
	netup(t, m, "reload")
	daemon.StaysOffline(2 * time.Second)
	port.Open()
	daemon.WaitOnline()
	port.SetCarrier(false)
	m.WaitStatus("offline", func(s client.Status) bool { return !s.Online })
	waitReason(m, "tun0", "no-path")
	port.SetCarrier(true)
	netup(t, m, "wait")
	must(t, m.Connect(lab.Server4))
}

func TestWireGuardFromTheOtherFormats(t *testing.T) {
	for flag, files := range map[string]map[string]string{
		"--keyfiles": {
			"eth0.nmconnection": "[connection]\nid=eth0\ntype=ethernet\ninterface-name=eth0\n[ipv4]\nmethod=manual\naddress1=192.0.2.10/24\n[ipv6]\nmethod=disabled\n",
			"wg0.nmconnection": "[connection]\nid=wg0\ntype=wireguard\ninterface-name=wg0\n[wireguard]\nprivate-key=" + nearPrivate + "\n[wireguard-peer." + farPublic +
				"]\nendpoint=192.0.2.1:51820\npreshared-key=" + preshared + "\npreshared-key-flags=0\nallowed-ips=0.0.0.0/0;\n" +
				"[ipv4]\nmethod=manual\naddress1=198.51.100.2/24\n[ipv6]\nmethod=disabled\n",
		},
		"--networkd": {
			"eth0.network": "[Match]\nName=eth0\n[Network]\nAddress=192.0.2.10/24\n",
			"wg0.network":  "[Match]\nName=wg0\n[Network]\nAddress=198.51.100.2/24\n",
			"wg0.netdev": "[NetDev]\nName=wg0\nKind=wireguard\n[WireGuard]\nPrivateKeyFile=/etc/given/key\nRouteTable=main\n[WireGuardPeer]\nPresharedKey=" + preshared +
				"\nPublicKey=" + farPublic + "\nEndpoint=192.0.2.1:51820\nAllowedIPs=0.0.0.0/0\n",
			"key": nearPrivate + "\n",
		},
	} {
		t.Run(flag[2:], func(t *testing.T) {
			network, m := start(t)
			farEnd(network)
			admit(network)
			network.Plug(m, "eth0")
			for name, text := range files {
				m.WriteFile("/etc/given/"+name, text)
			}
			m.Sh("chmod 600 /etc/given/*")
			daemon := m.StartNetup(flag, "/etc/given")
			daemon.WaitOnline()
			wantNoKey(t, "a report or the stored state", daemon.Output()+m.Sh("netup status --json; find /run/netup /var/lib/netup -type f | xargs cat"))
		})
	}
}
