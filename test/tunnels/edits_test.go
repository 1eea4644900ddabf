package tunnels_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/netup/netup/client"
	"github.com/netup/netup/test/internal/lab"
)

const (
	quickStanzas = "auto eth0 wg0\niface eth0\n address 192.0.2.10/24\n gateway 192.0.2.1\niface wg0\n use wireguard-quick\n"
	quickFile    = "[Interface]\nPrivateKey = " + nearPrivate + "\nAddress = 198.51.100.2/24\n" +
		"[Peer]\nPublicKey = " + farPublic + "\nPresharedKey = " + preshared + "\nEndpoint = 203.0.113.53:51820\nAllowedIPs = 0.0.0.0/0\n"
)

func startFullTunnel(t *testing.T, stanzas string) (*lab.Machine, *lab.Daemon) {
	t.Helper()
	network, m := start(t)
	farEnd(network)
	admit(network)
	network.Plug(m, "eth0")
	m.Configure(stanzas)
	writePrivately(m, quickFile)
	daemon := m.StartNetup()
	daemon.WaitOnline()
	return m, daemon
}

// A script that confirms a reload once "netup wait" succeeds must not confirm a lockout.
func TestAnOldSessionIsNoProofOfAnEdit(t *testing.T) {
	m, _ := startFullTunnel(t, quickStanzas)
	for _, edit := range [][2]string{{nearPrivate, otherPrivate}, {preshared, otherPrivate}, {":51820", ":51821"}} {
		writePrivately(m, strings.Replace(quickFile, edit[0], edit[1], 1))
		foretold := netup(t, m, "reload", "--dry-run")
		if wantText(t, foretold, "! wg0: set "); strings.Contains(foretold, "a revert cannot bring back") != (edit[1] == otherPrivate) {
			t.Errorf("the dry run says:\n%s", foretold)
		}
		netup(t, m, "reload")
		if r := m.Netup("wait", "--timeout", "1s"); r.Code == 0 {
			t.Errorf("online with %s in place of %s", edit[1], edit[0])
		}
		writePrivately(m, quickFile)
		netup(t, m, "reload")
		netup(t, m, "wait")
		must(t, m.Connect(lab.Server4))
	}
}

func TestAnEndpointsNewNameMustResolve(t *testing.T) {
	m, _ := startFullTunnel(t, quickStanzas)
	writePrivately(m, strings.Replace(quickFile, "203.0.113.53", "typo.invalid", 1))
	netup(t, m, "reload")
	r := m.Netup("wait", "--timeout", "2s")
	if wantText(t, r.Stdout+r.Stderr, "typo.invalid"); r.Code == 0 {
		t.Error("online by the endpoint from before the edit")
	}
	must(t, m.Connect(lab.Server4))
}

func TestOtherProgramsPeersAreAsTheyLeftThem(t *testing.T) {
	m, daemon := startFullTunnel(t, quickStanzas)
	m.Run("wg", "set", "wg0", "peer", otherPublic)
	writePrivately(m, quickFile+"[Peer]\nPublicKey = "+otherPublic+"\n")
	if said := netup(t, m, "reload", "--dry-run"); strings.Contains(said, "add peer") {
		t.Errorf("the dry run has not seen the peer:\n%s", said)
	}
	m.Netup("reload", "--revert-after", "2s") // It fails on a guest that is too slow to finish in that time.
	daemon.WaitOutput("the revert is over")
	wantText(t, m.Run("wg", "show", "wg0", "peers"), otherPublic)
}

func TestAReloadIsRefusedWithoutTheKey(t *testing.T) {
	m, daemon := startFullTunnel(t, quickStanzas)
	for _, loss := range []string{"sed -i /PrivateKey/d", "echo '# to be filled in' >", "rm"} {
		m.Sh(loss + " /etc/wireguard/wg0.conf")
		r := m.Netup("reload")
		if wantText(t, r.Stderr, "mend that, or remove the link"); r.Code == 0 {
			t.Errorf("after %q: %v", loss, r)
		}
		wantText(t, m.Run("ip", "route", "get", "203.0.113.1"), "dev wg0")
	}
	daemon.Stop()
	m.StartNetup().WaitOnline()
	wantText(t, m.Run("ip", "route", "get", "203.0.113.1"), "dev wg0")
}

func TestAFullTunnelInAVRFLeavesTheMachinesRoutesAlone(t *testing.T) {
	m, _ := startFullTunnel(t, quickStanzas+" vrf red\niface red\n vrf-table 10\n")
	wantText(t, m.Run("ip", "route", "get", "203.0.113.1"), "dev eth0")
	netup(t, m, "wait", "--vrf", "red", "--connect", lab.Server4.String(), "--timeout", "60s")
	wantText(t, m.Run("ip", "route", "get", "203.0.113.1", "vrf", "red"), "dev wg0")
}

func TestATunnelWithATypoComesUpAsItLastWorked(t *testing.T) {
	m, daemon := startFullTunnel(t, quickStanzas)
	lab.Eventually(t, "the record of what works", func() bool { return m.Exists("/var/lib/netup/working.json") })
	for _, typo := range [][2]string{{"PrivateKey", "PrivatKey"}, {"[Peer]", "[Pear]"}, {"[Interface]\nPrivateKey =", "PrivateKey:"}, {":51820", ";51820"}} {
		daemon.Stop()
		m.Sh("ip link delete wg0; ip rule delete priority 32000; ip rule delete priority 32001; rm -r /run/netup")
		writePrivately(m, strings.Replace(quickFile, typo[0], typo[1], 1))
		daemon = m.StartNetup()
		daemon.WaitOnline()
		wantText(t, m.Run("ip", "route", "get", "203.0.113.1"), "dev wg0")
		m.WaitStatus("the alert", func(s client.Status) bool {
			return slices.ContainsFunc(s.Alerts, func(a client.Alert) bool { return a.Code == "last-working-config" })
		})
	}
}
