package tunnels_test

import (
	"encoding/base64"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/netup/netup/client"
	"github.com/netup/netup/test/internal/lab"
)

// These keys were made for the tests.
const (
	nearPrivate, nearPublic   = "gJ6REVDt1JcZyJgY2DonoXznk3RNM2TMGiP//CuU0XM=", "lrgCljLGd1Fr9Ixhn/0RGuX4dzJ3urd01GOiyXXtPGs="
	farPrivate, farPublic     = "qFAWtDH5Un5GuFw6eTwo7eqEejTuQ6UMSvPJBQ80B3I=", "aUTXrAtPK3ql7eh5N8mfjc6N2NawGGqeYgfskE5NFiA="
	otherPrivate, otherPublic = "yIuKg7/AM4gZJo3SdQIyfQfrJv3SLpx1EPlh79oVVWk=", "Tzqa/SD0fgXB0ya2wGKWcTc7fJeEXN+Mc6zJhaZjsGI="
	preshared                 = "6cnCMM7n3avIKjVmZTwwtfCxsCl/LKpQzbNubBnxsYI="
)

const fullTunnel = "[Interface]\nPrivateKey = " + nearPrivate + " # a comment\nAddress = 198.51.100.2/24, 2001:db8:1::2/64\nListenPort = 4000\nMTU = 1380\n" +
	"DNS = 198.51.100.1, example.test\nPostUp = touch /run/up-%i\n\n" +
	"[Peer]\nEndpoint = " + lab.ServerName + ":51820\nPublicKey = " + farPublic + "\nPresharedKey = " + preshared + "\nAllowedIPs = 0.0.0.0/0, ::/0\n"

const (
	fullTunnelStanzas = "auto eth0 wg0\niface eth0 inet dhcp\niface wg0\n wireguard-config-path /etc/wireguard/wg0.conf\n"
	// In oneHost only wg0's options start eth0.
	oneHost = "auto wg0\niface wg0\n use wireguard\n wireguard-dev eth0\n wireguard-physdev eth0\n address 198.51.100.2/24\n" +
		"iface eth0\n address 192.0.2.10/24\n address 2001:db8:a::10/64\n gateway 192.0.2.1\n"
)

// farEnd gives the network a WireGuard link that knows no peer yet.
func farEnd(network *lab.Network) {
	network.WriteFile("/private", farPrivate)
	network.WriteFile("/preshared", preshared)
	network.Sh("ip link add far type wireguard; wg set far listen-port 51820 private-key /private; ip link set far up\n" +
		"ip address add 198.51.100.1/24 dev far; ip address add 2001:db8:1::1/64 dev far")
}

func admit(network *lab.Network) {
	network.Run("wg", "set", "far", "peer", nearPublic, "preshared-key", "/preshared", "allowed-ips", "198.51.100.2,2001:db8:1::2")
}

func writePrivately(m *lab.Machine, text string) {
	m.WriteFile("/etc/wireguard/wg0.conf", text)
	m.Run("chmod", "600", "/etc/wireguard/wg0.conf")
}

// wantNoKey also looks for a key inside base64, in which netup stores texts.
func wantNoKey(t *testing.T, what, text string) {
	t.Helper()
	for _, key := range []string{nearPrivate, otherPrivate, preshared} {
		forms := []string{key[:20]}
		for shift := range 3 {
			forms = append(forms, base64.StdEncoding.EncodeToString([]byte(key[shift:shift+21])))
		}
		for _, form := range forms {
			if strings.Contains(text, form) {
				t.Errorf("%s has a key:\n%s", what, text)
			}
		}
	}
}

func TestWireGuardCarriesTheDefaultRoute(t *testing.T) {
	network, m := start(t)
	farEnd(network)
	network.Dnsmasq()
	m.Configure(fullTunnelStanzas)
	writePrivately(m, fullTunnel)
	daemon := m.StartNetup()
	waitReason(m, "wg0", "no-endpoint")
	network.Plug(m, "eth0")
	waitReason(m, "wg0", "no-handshake")
	daemon.StaysOffline(time.Second)
	admit(network)
	daemon.WaitOnline()
	must(t, m.Connect(lab.Server6))

	dump := func() string { return m.Run("wg", "show", "wg0", "dump") }
	wantText(t, dump(), nearPrivate+" "+nearPublic+" 4000 0xca6c", farPublic+" "+preshared+" 203.0.113.1:51820 0.0.0.0/0,::/0", " off ")
	wantText(t, m.Sh("ip link show wg0; ip rule; ip route get 203.0.113.1; ls /run/up-wg0; cat /etc/resolv.conf"), "mtu 1380", "dev wg0 table 51820",
		"lookup main suppress_prefixlength 0", "not from all fwmark 0xca6c lookup 51820", "nameserver 198.51.100.1", "example.test")

	// A new daemon and a new peer leave the session alone, and the peer that another program has added.
	const stranger = "AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAE="
	handshake := func() string { return m.Sh("wg show wg0 latest-handshakes | grep -F " + farPublic) }
	before, log := handshake(), daemon.Output()
	m.Run("wg", "set", "wg0", "peer", stranger)
	daemon.Kill()
	daemon = m.StartNetup()
	daemon.WaitOnline()
	var many []string
	for i := range 2500 {
		many = append(many, fmt.Sprintf("2001:db8:1::1:%x/128", i))
	}
	writePrivately(m, fullTunnel+"[peer]\npublickey="+otherPublic+"\nEndpoint=[2001:db8:a::7]:9\nPersistentKeepalive=25\nAllowedIPs="+strings.Join(many, ",")+"\n")
	said := netup(t, m, "reload", "--dry-run")
	if wantText(t, said, "wg0: add peer "+otherPublic[:8]); strings.Count(said, "\n") != 2 {
		t.Errorf("the dry run has more than one step and its last line:\n%s", said)
	}
	said += netup(t, m, "reload")
	wantText(t, dump(), stranger, otherPublic+" (none) [2001:db8:a::7]:9 "+strings.Join(many, ","), " 25 ")
	if again := netup(t, m, "reload", "--dry-run"); strings.Contains(again, "wg0") {
		t.Errorf("after the reload, this is left to do:\n%s", again)
	}
	writePrivately(m, fullTunnel)
	said += netup(t, m, "reload")
	if peers := m.Run("wg", "show", "wg0", "peers"); strings.Contains(peers, otherPublic) || !strings.Contains(peers, stranger) || handshake() != before {
		t.Errorf("the peers are %s, and the handshake went from %s to %s", peers, before, handshake())
	}

	// The revert brings back a key that is in no file any more, and netup a peer that something has removed.
	writePrivately(m, strings.Replace(fullTunnel, nearPrivate, otherPrivate, 1))
	r := m.Netup("reload", "--revert-after=1s") // It fails on a guest that is too slow to finish in that time.
	said += r.Stdout + r.Stderr
	daemon.WaitOutput("set the private key")
	daemon.WaitOutput("was not confirmed in time")
	m.Run("wg", "set", "wg0", "peer", farPublic, "remove")
	lab.Eventually(t, "traffic", func() bool { return m.FirstSYN(lab.Server4) == nil })
	m.WaitStatus("online", func(s client.Status) bool { return s.Online })

	for what, text := range map[string]string{
		"a reload": said, "the log": log + daemon.Output(), "the stored state": m.Sh("find /run/netup /var/lib/netup -type f | xargs cat"),
		"a report": m.Sh("netup status; netup status --json; netup check; netup check --json"),
	} {
		wantNoKey(t, what, text)
	}
}

func TestWireGuardToOneHost(t *testing.T) {
	network, m := start(t)
	farEnd(network)
	network.Plug(m, "eth0")
	m.Configure(oneHost)
	writePrivately(m, "[Interface]\r\nPrivateKey="+nearPrivate+"\r\nFwMark=0x7\r\n[Peer]\r\nPublicKey="+farPublic+"\r\nPresharedKey="+preshared+
		"\r\nEndpoint=[2001:db8:a::1]:51820\r\nAllowedIPs=198.51.100.1")
	// Nothing depends on the peer, so nothing is sent to it until a caller does.
	m.StartNetup().WaitOnline()
	wantText(t, m.Run("wg", "show", "wg0", "dump"), " 0x7 ", "[2001:db8:a::1]:51820 198.51.100.1/32 0 0 0 off")
	r := m.Netup("wait", "--route-to", "198.51.100.1", "--timeout", "1s")
	if wantText(t, r.Stdout+r.Stderr, "has not answered"); r.Code == 0 {
		t.Error("the wait ended with no handshake")
	}
	admit(network)
	netup(t, m, "wait", "--route-to", "198.51.100.1")
	if strings.Contains(m.Run("wg", "show", "wg0", "latest-handshakes"), "\t0") {
		t.Error("the wait ended with no handshake")
	}
}
