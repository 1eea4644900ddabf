package server_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/netup/netup/client"
	"github.com/netup/netup/test/internal/lab"
)

const macvlan = "auto mv0\niface mv0 inet static\n address 192.0.2.10/24\n gateway 192.0.2.1\n"

// noted returns a stanza's command that notes its link and phase.
func noted(phase string) string { return " " + phase + " echo $IFACE $PHASE >>/run/ran\n" }

func bridgeWith(class, name, lines string) string {
	return fmt.Sprintf("%s %s\niface %[2]s inet manual\n bridge-ports none\n%s", class, name, lines)
}

func (s *server) wantWaitingItsTurn(link string) {
	s.t.Helper()
	s.WaitStatus(link+" to wait its turn", func(status client.Status) bool {
		reasons := status.Links[link].Reasons
		return len(reasons) > 0 && strings.Contains(reasons[0].Text, "links that come before it")
	})
}

// The first stanza's command is the last that could start, since it needs a lease.
func TestCommandsRunInFileOrder(t *testing.T) {
	t.Parallel()
	s := newServer(t, leased+noted("up")+" up "+hangs+"\n"+noted("up")+
		"auto absent\niface absent inet manual\n"+noted("up")+
		bridgeWith("auto", "br1", " requires br3\n"+noted("pre-up")+noted("up"))+
		"auto eth0:1\niface eth0:1 inet static\n address 192.0.2.11/24\n"+noted("up")+
		bridgeWith("auto", "br2", noted("pre-up")+noted("up"))+bridgeWith("auto", "br3", noted("up"))+spare)
	s.port.Block()
	daemon := s.StartNetup()
	s.wantWaitingItsTurn("br2")
	s.eventually("the link without commands", func() bool { return s.HasAddress("br9", "198.51.100.9/24") })
	s.port.Open()
	s.eventually("the first command", func() bool { return s.ReadFile("/run/ran") != "" })
	lab.Never(t, 1200*time.Millisecond, "a later command beside a slow one", func() bool { return s.ReadFile("/run/ran") != "eth0 post-up\n" })
	s.WriteFile("/run/go", "")
	daemon.WaitOnline()
	s.Run("netup", "wait", "--configured")
	s.wantFile("/run/ran", "eth0 post-up\neth0 post-up\nbr3 post-up\nbr1 pre-up\nbr1 post-up\neth0:1 post-up\nbr2 pre-up\nbr2 post-up\n")
}

func TestPortsCommandsComeBeforeThoseOfItsBridge(t *testing.T) {
	t.Parallel()
	s := online(t, staticBridge+noted("pre-up")+noted("up")+"iface eth0 inet manual\n"+noted("pre-up")+noted("up"))
	s.wantFile("/run/ran", "eth0 pre-up\nbr0 pre-up\neth0 post-up\nbr0 post-up\n")
}

func TestNoStanzaHoldsTheNextUpForLong(t *testing.T) {
	t.Parallel()
	for name, first := range map[string]string{
		"no carrier":     "auto eth1\niface eth1 inet dhcp\n netup-required no\n up true\n",
		"a hanging hook": bridgeWith("auto", "br1", " up "+hangs+"\n"),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newServer(t, first+static+" up true\n")
			s.network.Plug(s, "eth1", lab.NoCarrier)
			daemon := s.StartNetup()
			s.wantWaitingItsTurn("eth0")
			_, err := daemon.WaitReady(20 * time.Second)
			must(t, err)
		})
	}
}

func TestHangingHooksDoNotDelayTheUplink(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ others, uplink string }{
		"hotplug links":    {"allow-hotplug", static + " pre-up true\n up true\n"},
		"a hotplug uplink": {"allow-hotplug", strings.Replace(static, "auto", "allow-hotplug", 1) + " pre-up true\n up true\n"},
		"only scripts":     {"auto", static},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var file strings.Builder
			for i := range 15 {
				file.WriteString(bridgeWith(c.others, fmt.Sprint("br", i), " pre-up sleep 50\n"))
			}
			s := newServer(t, file.String()+c.uplink)
			s.WriteScript("/etc/network/if-up.d/script", "true")
			// One turn for each would take 15 s, and to wait in file order 10 s.
			_, err := s.StartNetup().WaitReady(7 * time.Second)
			must(t, err)
		})
	}
}

func TestHookFindsTheLinkOfAnEarlierStanza(t *testing.T) {
	t.Parallel()
	s := online(t, "auto br0\niface br0 inet manual\n bridge-ports eth0\n bridge-fd 0\n pre-up sleep 0.2\n"+
		macvlan+" pre-up ip link add mv0 link br0 type macvlan\n")
	s.WantNoAlert(s.daemon)
}

func TestLinkOfAHookIsMadeOnceItsParentComes(t *testing.T) {
	t.Parallel()
	s := newServer(t, macvlan+noted("pre-up")+" pre-up ip link add mv0 link eth1 type macvlan\n"+noted("down")+noted("post-down")+
		"allow-hotplug eth1\niface eth1 inet manual\n")
	failed := lab.Alert{Link: "mv0", Code: "hook-failed"}
	s.daemon = s.StartNetup()
	for range 2 {
		s.wantAlert(failed, true)
		port := s.network.Plug(s, "eth1")
		s.Run("netup", "wait")
		must(t, s.Connect(lab.Server4))
		s.wantAlert(failed, false)
		ran := s.ReadFile("/run/ran")
		if strings.Count(ran, "pre-up") != strings.Count(ran, "post-down")+1 {
			t.Errorf("a try was not undone before the next:\n%s", ran)
		}
		port.Unplug()
	}
}

func TestIfupTriesTheLinkOfAHookAgain(t *testing.T) {
	t.Parallel()
	s := online(t, static+"iface mv0 inet static\n address 198.51.100.10/24\n"+noted("pre-up")+
		" pre-up test -e /run/go && ip link add mv0 link eth0 type macvlan\n post-down ip link del mv0\n")
	if result := s.Netup("ifup", "mv0"); result.Code != 1 {
		t.Errorf("ifup of a link that cannot be made: %v", result)
	}
	wantText(t, s.Run("netup", "reload", "--dry-run"), "Nothing to change")
	s.WriteFile("/run/go", "")
	s.Run("netup", "ifup", "mv0")
	s.wantAddresses("mv0", "198.51.100.10/24")
}

func TestFirstStanzaGetsASharedSubnet(t *testing.T) {
	t.Parallel()
	stanza := func(name, address, lines string) string {
		return fmt.Sprintf("auto %s\niface %[1]s inet static\n bridge-ports none\n address %s\n%s", name, address, lines)
	}
	s := newServer(t, stanza("br1", "198.51.100.1/24", " pre-up sleep 1\n")+stanza("br2", "198.51.100.2/24", ""))
	s.StartNetup()
	routes := func() string { return s.Sh("ip route show 198.51.100.0/24") }
	s.eventually("both links' routes", func() bool { return strings.Contains(routes(), "br1") && strings.Contains(routes(), "br2") })
	if got := routes(); !strings.HasPrefix(got, "198.51.100.0/24 dev br1") {
		t.Errorf("the routes are:\n%s", got)
	}
}
