package server_test

import (
	"fmt"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/netup/netup/test/internal/lab"
)

func TestReloadAppliesOnlyTheDifference(t *testing.T) {
	t.Parallel()
	s := online(t, staticBridge+counted)
	s.Sh("ip tuntap add vnet0 mode tap; ip link set vnet0 master br0 up")
	s.network.Plug(s, "eth1", lab.Blocked)
	s.losingNoPing(func() {
		s.untouched("eth0|br0", func() {
			s.reload(staticBridge + counted + " address 192.0.2.11/24\n bridge-ports eth1\n bridge-ageing 77\n up echo new >>/run/ran\n")
		})
		wantText(t, s.Sh("ip -d link show br0; ip -br address show br0; ls /sys/class/net/br0/brif"), "ageing_time 7700", "192.0.2.11/24", "eth1")
		s.wantFile("/run/ran", "pre-up\nup\nnew\n")

		s.reload(staticBridge + counted)
		wantText(t, s.Sh("ip -d link show br0"), "ageing_time 30000")
	})
	if ports := s.Sh("ls /sys/class/net/br0/brif"); ports != "eth0\nvnet0\n" || len(s.Addresses("br0")) != 1 {
		t.Errorf("br0 has the ports %q and the addresses %v", ports, s.Addresses("br0"))
	}
}

func TestRemovingTheFirstAddressOfASubnetKeepsTheOthers(t *testing.T) {
	t.Parallel()
	s := online(t, static+" address 192.0.2.11/24\n")
	s.Run("ip", "address", "add", "192.0.2.12/24", "dev", "eth0")
	s.reload(strings.Replace(static, "192.0.2.10", "192.0.2.11", 1))
	if got := s.Addresses("eth0"); len(got) != 2 || !s.HasAddress("eth0", "192.0.2.12/24") {
		t.Errorf("eth0 has %v, want .11 and the admin's .12", got)
	}
	must(t, s.Connect(lab.Server4))
}

func TestSIGHUPReloads(t *testing.T) {
	t.Parallel()
	s := online(t, static)
	s.Configure(static + spare)
	s.daemon.Signal(syscall.SIGHUP)
	s.eventually("br9", func() bool { return s.HasAddress("br9", "198.51.100.9/24") })
}

func TestDryRunAndRefusalChangeNothing(t *testing.T) {
	t.Parallel()
	s := online(t, static)
	changes := s.changes(func() {
		wantText(t, s.reload("# the same\n"+static), "Nothing to change")

		for line := range strings.Lines(s.reload(strings.Replace(static, ".10/", ".11/", 1)+spare, "--dry-run")) {
			if marked := strings.HasPrefix(line, "!"); marked != strings.Contains(line, "192.0.2.10") {
				t.Errorf("marked is %v for: %s", marked, line)
			}
		}
		wantText(t, s.Run("netup", "reload", "--dry-run"), "br9", "192.0.2.10", "192.0.2.11")

		s.Configure(spare + "auto eth0\niface eth0 inet static\n address 192.0.2.310/24\n")
		if result := s.Netup("reload"); result.Code != 1 || !strings.Contains(result.Stderr, "interfaces:7") {
			t.Errorf("a file with an error: %v", result)
		}
		s.daemon.Signal(syscall.SIGHUP)
		s.daemon.WaitOutput("192.0.2.310")
	})
	if len(changes) > 0 || !s.Status().Online {
		t.Errorf("the kernel saw %q", changes)
	}
}

func TestWarningsComeBeforeTheReload(t *testing.T) {
	t.Parallel()
	s := online(t, static)
	s.Sh("mkfifo /run/go")
	s.Configure(static + " up cat /run/go\n up ip route add 10.1.0.0/16 via 192.0.2.7\n" +
		"auto br1\niface br1 inet dhcp\n bridge-ports eht1\n up nft -f /etc/rules\n")
	warnings := slices.DeleteFunc(strings.Split(s.Run("netup", "reload", "--dry-run"), "\n"), func(line string) bool { return !strings.HasPrefix(line, "warning") })
	got := strings.Join(warnings, "\n")
	wantText(t, got, `eth0: a revert cannot undo the post-up command "cat /run/go"`, "nft -f /etc/rules", "this machine has no eht1")
	if strings.Contains(got, "ip route") {
		t.Errorf("a route can be undone:\n%s", got)
	}
	s.Start("netup", "reload", "--revert-after", "1h").WaitOutput("cannot undo the post-up command")
}

func TestDryRunNamesNextHopObjects(t *testing.T) {
	t.Parallel()
	s := online(t, staticBridge)
	s.Sh("ip nexthop add id 17 via 192.0.2.7 dev br0; ip route add 10.1.0.0/16 nhid 17")
	wantText(t, s.reload(static, "--dry-run"), "br0: if the link goes down", "[17]")
}

func TestAbbreviationsDoNotCutTheHostOff(t *testing.T) {
	t.Parallel()
	s := online(t, static)
	before := s.Sh(showNetwork)
	for _, c := range []struct{ option, typed, want string }{
		{"address", "addr", `did you mean "address"?`},
		{"gateway", "gw", `did you mean "gateway"?`},
		{"address", "location", "static stanza with no address"},
	} {
		s.Configure(strings.Replace(static, c.option, c.typed, 1))
		result := s.Netup("reload")
		if wantText(t, strings.Join(strings.Fields(result.Stderr), " "), c.want); result.Code == 0 {
			t.Errorf("%s: %v", c.typed, result)
		}
		s.wantOutput(showNetwork, before)
	}
	s.reload(static + " location rack-7\n")
}

func TestReloadListsItsChangesAndFailsWithThem(t *testing.T) {
	t.Parallel()
	const route = " up ip route add 203.0.113.128/25 via 192.0.2."
	s := online(t, static+route+"77\n"+spare+" post-down exit 7\n")
	s.Sh("for tap in br8 tap8; do ip tuntap add $tap mode tap; done")
	for _, c := range []struct{ file, command, want string }{
		{static + route + "78\n" + spare + " post-down exit 7\n", "reload", "File exists"},
		{static + route + "78\n", "reload", "exit status 7"},
		{static + route + "78\nauto br8\niface br8 inet manual\n bridge-ports none\n", "reload", "a link that is not a bridge"},
		{static + route + "78\nauto tap8\niface tap8 inet manual\n mtu 65535\n", "ifreload -a", "mtu 65535"},
	} {
		s.Configure(c.file)
		if result := s.Netup(strings.Fields(c.command)...); result.Code != 1 || !strings.Contains(strings.ToLower(result.Stderr), strings.ToLower(c.want)) {
			t.Errorf("want a failure with %q, got %v", c.want, result)
		}
	}
	s.daemon.WaitOutput(`reload: eth0: run post-up command "ip route add 203.0.113.128/25 via 192.0.2.78"`)
	s.daemon.WaitOutput("reload: br9: ")
	// The hook that failed earlier is not this reload's.
	s.reload(static + route + "78\n")
}

func TestAParentsMTUReachesTheLinksOnIt(t *testing.T) {
	t.Parallel()
	const tunnels = "auto vx1 vx2\niface vx1\n vxlan-id 1\n vxlan-physdev eth0\niface vx2\n vxlan-id 2\n vxlan-physdev eth0\n mtu 1450\n"
	s := online(t, static+tunnels)
	want := func(mtus string) {
		t.Helper()
		s.eventually("the MTUs "+mtus, func() bool {
			return s.HasLink("vx1") && s.HasLink("vx2") && fmt.Sprint(s.Link("vx1").Attrs().MTU, s.Link("vx2").Attrs().MTU) == mtus
		})
	}
	want("1450 1450")
	wantText(t, s.reload(static+" mtu 9000\n"+tunnels), "vx1: set mtu 8950")
	want("8950 1450")
	s.daemon.Stop()
	s.Configure(static + tunnels)
	s.start()
	want("1450 1450")
}
