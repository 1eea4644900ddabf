package server_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/netup/netup/client"
	"github.com/netup/netup/test/internal/lab"
)

const revertOver = "the revert is over"

// try applies a file that is taken back only when expire says so.
func (s *server) try(interfaces string) lab.Result {
	s.t.Helper()
	s.Configure(interfaces)
	result := s.Netup("reload", "--revert-after", "1h")
	if s.Status().RevertAt == 0 {
		s.t.Fatalf("the reload did not start a timer: %v", result)
	}
	return result
}

// expire cuts the timer short, and waits for the revert's end.
func (s *server) expire() {
	s.t.Helper()
	earlier := strings.Count(s.daemon.Output(), revertOver)
	s.Netup("reload", "--revert-after", "1ms")
	s.eventually("the revert's end", func() bool { return strings.Count(s.daemon.Output(), revertOver) > earlier })
}

func (s *server) restart() { s.daemon.Kill(); s.daemon = s.StartNetup(); s.Status() }

// eachDaemon runs a test with the daemon that made the promise, and with its successor.
func eachDaemon(t *testing.T, test func(t *testing.T, meanwhile func(*server))) {
	t.Parallel()
	for name, meanwhile := range map[string]func(*server){"same daemon": func(*server) {}, "after a kill": (*server).restart} {
		t.Run(name, func(t *testing.T) { t.Parallel(); test(t, meanwhile) })
	}
}

func (s *server) wantOutput(script, want string) {
	s.t.Helper()
	if got := s.Sh(script); got != want {
		s.t.Errorf("%s gives\n%swant\n%s", script, got, want)
	}
}

const routing = "ip -4 route show table all; ip rule; ip -4 -brief address; cat /sys/class/net/eth0/address /sys/class/net/eth0/mtu"

func TestRevertUndoesHooksAndSparesOtherPrograms(t *testing.T) {
	eachDaemon(t, func(t *testing.T, meanwhile func(*server)) {
		s := online(t, static)
		s.Sh("ip route add 10.1.0.0/16 via 192.0.2.7 initcwnd 20; ip rule add priority 70 to 10.1.0.0/16 lookup 7")
		s.Sh("ip route add 10.2.0.0/16 table 7 nexthop via 192.0.2.7 weight 2 nexthop via 192.0.2.8")
		const others = "ip route %s 10.9.0.0/16 via 192.0.2.9; ip rule %[1]s priority 90 from 10.9.0.0/16 lookup 9; ip address %[1]s 10.8.0.1/32 dev lo"
		before := s.Sh(routing)
		s.try(static + ` up ip route add 203.0.113.0/24 via 192.0.2.77
 up ip route del 10.1.0.0/16; ip route flush table 7; ip rule del priority 70
 up ip rule add priority 5 lookup 5; ip address add 10.5.0.1/24 dev eth0
 up ip link add mv0 link eth0 type macvlan; ip link set eth0 mtu 1400 address 02:00:00:00:00:77
`)
		s.Sh(fmt.Sprintf(others, "add"))
		meanwhile(s)
		s.expire()
		s.Sh(fmt.Sprintf(others, "del"))
		s.wantOutput(routing, before)
	})
}

func TestRevertGivesARenamedBridgeItsGuestsBack(t *testing.T) {
	eachDaemon(t, func(t *testing.T, meanwhile func(*server)) {
		s := online(t, staticBridge)
		s.Sh("for n in 0 1; do ip tuntap add vnet$n mode tap; ip link set vnet$n master br0 up; done; bridge link set dev vnet0 isolated on")
		s.Sh("ip link add mv0 link br0 up type macvlan mode bridge; ip address add 10.3.0.1/24 dev mv0; ip route add 10.4.0.0/16 via 10.3.0.2")
		const guests = "ip -brief -4 address show mv0; ip route show dev mv0; cd /sys/class/net; cat mv0/address vnet0/brport/isolated"
		before, renamed := s.Sh(guests), strings.ReplaceAll(staticBridge, "br0", "vmbr0")
		wantText(t, s.reload(renamed, "--dry-run"), "warning: vnet0: another program put it in br0", "vnet1", "mv0: another program made it on br0")
		wantText(t, s.try(renamed).Stderr, "vnet0", "vnet1")
		s.Sh("ip link add other type bridge; ip link set vnet1 master other")
		meanwhile(s)
		s.expire()
		s.wantOutput("ls /sys/class/net/br0/brif; ls /sys/class/net/other/brif", "eth0\nvnet0\nvnet1\n")
		s.wantOutput(guests, before)
	})
}

func TestRevertUsesTheUnexpiredLease(t *testing.T) {
	eachDaemon(t, func(t *testing.T, meanwhile func(*server)) {
		for _, edit := range [][2]string{{leased, static}, {bridged, static}, {leased, staticBridge}} {
			s := online(t, edit[0]+" up ip route add 10.1.0.0/16 via 192.0.2.7\n")
			before := s.Sh("ip -4 route")
			s.dnsmasq.Kill()
			for range 2 { // The same lease must serve again.
				s.try(edit[1])
				meanwhile(s)
				s.expire()
				s.wantOutput("ip -4 route", before)
			}
			s.Run("netup", "wait", "--timeout", "30s")
			must(t, s.Connect(lab.Server4))
		}
	})
}

func TestRevertCountsAHookThatOutlivesTheDaemon(t *testing.T) {
	t.Parallel()
	s := online(t, static)
	s.Sh("mkfifo /run/go")
	before := s.Sh(routing)
	s.Configure(static + " up touch /run/waits; cat /run/go; ip route add 10.1.0.0/16 via 192.0.2.7\n")
	s.Start("netup", "reload", "--revert-after", "1h")
	s.eventually("the hook", func() bool { return s.Exists("/run/waits") })
	s.restart()
	s.Sh("echo >/run/go")
	s.eventually("the hook's route", func() bool { return strings.Contains(s.Routes(), "10.1.0.0/16") })
	s.expire()
	s.wantOutput(routing, before)
}

func TestRevertLeavesWhatTheEarlierFileWouldHaveDone(t *testing.T) {
	t.Parallel()
	const late = "allow-hotplug eth1\niface eth1 inet static\n address 10.1.0.1/24\n mtu 1400\n up ip route add 10.2.0.0/16 via 10.1.0.2\n"
	const held = "auto eth2\niface eth2 inet static\n address 10.3.0.1/24\n up ip rule add priority 7 lookup 7\n down ip rule del priority 7\n"
	s := newServer(t, static+late+held)
	s.network.Plug(s, "eth2", lab.Blocked)
	s.start()
	s.Run("netup", "up", "eth2")
	s.try(static + late + held + spare)
	s.network.Plug(s, "eth1", lab.Blocked)
	s.eventually("eth1's hook", func() bool { return strings.Contains(s.Routes(), "10.2.0.0/16") })
	s.Run("netup", "down", "eth2")
	s.expire()
	s.wantOutput("ip route show 10.2.0.0/16; ip rule show priority 7; ip link show eth2 up; cat /sys/class/net/eth1/mtu", "10.2.0.0/16 via 10.1.0.2 dev eth1 \n1400\n")
}

func TestRevertBesideAFullRoutingTable(t *testing.T) {
	t.Parallel()
	s := online(t, static)
	s.Sh(`seq 0 69999 | awk '{ printf "route add 10.%d.%d.%d via 192.0.2.7 proto bgp\n", $1/65536, $1/256%256, $1%256 }' | ip -batch -`)
	s.try(static + " up ip route add 203.0.113.0/24 via 192.0.2.77\n")
	if size := len(s.ReadFile("/run/netup/snapshot.json")); size == 0 || size > 50_000 {
		t.Errorf("the snapshot has %d bytes", size)
	}
	s.expire()
	s.wantOutput("ip route show 203.0.113.0/24; ip route show proto bgp | wc -l", "70000\n")
}

func TestNoPromiseThatCannotBeStored(t *testing.T) {
	t.Parallel()
	for _, folder := range []string{"/run/netup", "/var/lib/netup"} {
		s := newServer(t, static)
		s.Sh("mkdir -p " + folder + "; mount -t tmpfs -o size=128k none " + folder)
		s.start()
		s.Sh("cat /dev/zero >" + folder + "/filler || true")
		s.Configure(cutOff)
		result := s.Netup("reload", "--revert-after", "1h")
		wantText(t, strings.Join(strings.Fields(result.Stderr), " "), "cannot store the way back", "no space left", folder)
		if result.Code != 1 || s.Status().RevertAt != 0 || len(s.Addresses("eth0")) != 1 || !s.HasAddress("eth0", "192.0.2.10/24") {
			t.Errorf("%v, and eth0 has %v", result, s.Addresses("eth0"))
		}

		// A folder that fills up after the promise does not break it.
		s.Sh("rm " + folder + "/filler")
		s.try(cutOff)
		s.Sh("cat /dev/zero >" + folder + "/filler || true")
		s.daemon.Kill()
		s.Sh(`cp /run/netup/fallback.json /tmp/f; sed 's/"deadline_ns":[0-9]*/"deadline_ns":1/' /tmp/f >/run/netup/fallback.json`)
		s.start()
		s.daemon.WaitOutput(revertOver)
		if len(s.Addresses("eth0")) != 1 || !s.HasAddress("eth0", "192.0.2.10/24") {
			t.Errorf("with %s full, eth0 has %v", folder, s.Addresses("eth0"))
		}
	}
}

func TestNoConfirmationThatCannotBeStored(t *testing.T) {
	t.Parallel()
	s := newServer(t, static)
	s.Sh("mkdir -p /var/lib/netup; mount -t tmpfs none /var/lib/netup")
	s.start()
	s.try(static + spare)
	s.Sh("mount -o remount,ro /var/lib/netup")
	if result := s.Netup("confirm"); result.Code != 1 || !strings.Contains(result.Stderr, "cannot store the confirmation") || s.Status().RevertAt == 0 {
		t.Errorf("confirm on a read-only disk: %v", result)
	}
	s.Sh("mount -o remount,rw /var/lib/netup; netup confirm")
	s.wantOutput("find /run/netup /var/lib/netup -name fallback.json -o -name snapshot.json -o -name journal.json", "")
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

func TestRevertKeepsAwayARouteThatAnEarlierHookRemoved(t *testing.T) {
	eachDaemon(t, func(t *testing.T, meanwhile func(*server)) {
		const file = static + " up ip route del default\n up ip route add default via 192.0.2.1 metric 7\n"
		s := online(t, file)
		before := s.Sh(routing)
		s.try(file + " up true\n")
		meanwhile(s)
		s.expire()
		s.wantOutput(routing, before)
	})
}

func TestRevertLeavesNoAlertForAHookWhoseWorkWasStillThere(t *testing.T) {
	t.Parallel()
	s := online(t, static+" up ip route add 10.1.0.0/16 via 192.0.2.7\n")
	s.try(static)
	s.expire()
	s.daemon.WaitOutput("File exists")
	s.WaitStatus("no failed hook", func(status client.Status) bool { return !strings.Contains(fmt.Sprint(status), "hook-failed") })
	s.wantOutput("ip route show 10.1.0.0/16", "10.1.0.0/16 via 192.0.2.7 dev eth0 \n")
}
