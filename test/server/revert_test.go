package server_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/netup/netup/client"
	"github.com/netup/netup/test/internal/lab"
)

func TestRevertUndoesHooksAndSparesOtherPrograms(t *testing.T) {
	eachDaemon(t, func(t *testing.T, meanwhile func(*server)) {
		s := online(t, static)
		s.Sh("ip route add 10.1.0.0/16 via 192.0.2.7 initcwnd 20; ip rule add priority 70 to 10.1.0.0/16 lookup 7")
		s.Sh("ip route add 10.2.0.0/16 table 7 nexthop via 192.0.2.7 weight 2 nexthop via 192.0.2.8")
		const others = "ip route %s 10.9.0.0/16 via 192.0.2.9; ip rule %[1]s priority 90 from 10.9.0.0/16 lookup 9; ip address %[1]s 10.8.0.1/32 dev lo"
		before := s.Sh(showNetwork)
		s.try(static + ` up ip route add 203.0.113.0/24 via 192.0.2.77
 up ip route del 10.1.0.0/16; ip route flush table 7; ip rule del priority 70
 up ip rule add priority 5 lookup 5; ip address add 10.5.0.1/24 dev eth0
 up ip link add mv0 link eth0 type macvlan; ip link set eth0 mtu 1400 address 02:00:00:00:00:77
`)
		s.Sh(fmt.Sprintf(others, "add"))
		meanwhile(s)
		s.expire()
		s.Sh(fmt.Sprintf(others, "del"))
		s.wantOutput(showNetwork, before)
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
		s.wantOutput("ls /sys/class/net/br0/brif", "eth0\nvnet0\n")
		s.wantOutput("ls /sys/class/net/other/brif", "vnet1\n")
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
	before := s.Sh(showNetwork)
	s.Configure(static + " up touch /run/waits; cat /run/go; ip route add 10.1.0.0/16 via 192.0.2.7\n")
	s.Start("netup", "reload", "--revert-after", "1h")
	s.eventually("the hook", func() bool { return s.Exists("/run/waits") })
	s.crashOffline()
	s.Sh("echo >/run/go")
	s.eventually("the hook's route", func() bool { return strings.Contains(s.Routes(), "10.1.0.0/16") })
	s.expire()
	s.wantOutput(showNetwork, before)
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

func TestRevertBringsBackTheRoutesOfHooks(t *testing.T) {
	t.Parallel()
	const file = "auto eth0\niface eth0 inet static\n address 192.0.2.10/24\n up ip route add default via 192.0.2.1\n"
	s := online(t, file)
	s.reload(strings.Replace(file, "192.0.2.10", "198.51.100.10", 1), "--revert-after", "1s")
	s.wantProblem("still on disk")
	s.eventually("the hook's default route", func() bool { return strings.Contains(s.Routes(), "default via 192.0.2.1") })
	must(t, s.Connect(lab.Server4))
}

func TestRevertKeepsAwayARouteThatAnEarlierHookRemoved(t *testing.T) {
	eachDaemon(t, func(t *testing.T, meanwhile func(*server)) {
		const file = static + " up ip route del default\n up ip route add default via 192.0.2.1 metric 7\n"
		s := online(t, file)
		before := s.Sh(showNetwork)
		s.try(file + " up true\n")
		meanwhile(s)
		s.expire()
		s.wantOutput(showNetwork, before)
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

func TestRevertKeepsTheOrderOfRules(t *testing.T) {
	eachDaemon(t, func(t *testing.T, meanwhile func(*server)) {
		s := online(t, static)
		s.Sh("for n in 1 2 3 4; do ip rule add priority 70 to 10.$n.0.0/16 lookup $n; done; ip rule add priority 80 lookup 8")
		before := s.Sh("ip rule")
		s.try(static + " up ip rule del priority 70 lookup 2\n")
		meanwhile(s)
		s.expire()
		s.wantOutput("ip rule", before)
	})
}

func TestRevertPutsSysctlsBack(t *testing.T) {
	eachDaemon(t, func(t *testing.T, meanwhile func(*server)) {
		// A link that is still starting is left to its configuration, and "up" does not wait for scripts that run already.
		s := online(t, static+spare+"no-scripts br9\n")
		s.Run("netup", "up", "br9")
		s.Sh("cd /proc/sys/net; echo 0 >ipv4/ip_forward; echo 2 >ipv4/conf/eth0/rp_filter; " +
			"echo 1 | tee ipv4/conf/eth0/forwarding ipv4/conf/br9/forwarding ipv4/conf/br9/proxy_arp ipv6/conf/br9/proxy_ndp")
		const settings = "cd /proc/sys/net; grep . ipv?/conf/*/forwarding ipv4/conf/*/rp_filter ipv?/conf/br9/proxy_*"
		before := s.Sh(settings)
		for _, edit := range []string{" ip-forward 0\n ip-rp-filter 1\n", " up echo 1 >/proc/sys/net/ipv4/ip_forward\n"} {
			s.try(static + edit)
			meanwhile(s)
			s.expire()
			s.wantOutput(settings, before)
		}
	})
}
