package cli

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/netup/netup/test/internal/lab"
)

const connected = "its first connection through the gateway succeeded"

// outside describes all that a rehearsal could have changed.
func outside(m *lab.Machine) string {
	return m.Sh(`ip -br link; ip -4 address; ip route; hostname; cat /etc/resolv.conf /proc/self/mounts
		find /etc/resolv* /etc/network /var/lib/netup /tmp 2>&1 | sort; ls /run`)
}

// processesOf returns the live processes that run the machine's own copy of netup.
func processesOf(t *testing.T, m *lab.Machine) (found []string) {
	var binary os.FileInfo
	if err := m.Do(func() (err error) { binary, err = os.Stat("/usr/sbin/netup"); return }); err != nil {
		t.Fatal(err)
	}
	all, _ := filepath.Glob("/proc/[0-9]*/exe")
	return slices.DeleteFunc(all, func(exe string) bool {
		info, err := os.Stat(exe)
		return err != nil || !os.SameFile(info, binary)
	})
}

func TestRehearseExample(t *testing.T) {
	t.Parallel()
	for name, prefix := range map[string][]string{"root": {"env"}, "user": asNobody} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			m := lab.NewMachine(t)
			m.WriteFile("/etc/resolv.conf", "nameserver 192.0.2.53\n")
			before := outside(m)
			r := m.Try(prefix[0], slices.Concat(prefix[1:], []string{"netup", "rehearse"})...)
			expect(t, r, 0, "eth1: not present", "(eth1 is plugged in)", "begins to forward", "br0 bridge usable", "eth1 device usable", connected)
			expectConsoleText(t, r.Stdout)
			if after := outside(m); after != before {
				t.Errorf("the machine has changed from\n%s\nto\n%s", before, after)
			}
			if left := processesOf(t, m); len(left) > 0 {
				t.Errorf("left behind: %v", left)
			}
		})
	}
}

func TestRehearseFileBesideARunningDaemon(t *testing.T) {
	t.Parallel()
	_, m, _ := online(t, "")
	m.WriteFile("/etc/resolv.conf", "nameserver 192.0.2.99\n")
	m.WriteScript("/usr/sbin/resolvconf", "touch /tmp/resolvconf-ran")
	m.WriteFile("/root/new/interfaces", staticEth0+" dns-nameservers 192.0.2.53\n up touch /tmp/hook-ran\nsource parts/*\n")
	m.WriteFile("/root/new/parts/storage", "auto enp9s0\niface enp9s0 inet dhcp\niface enp9s0 inet6 static\n address 2001:db8:7::5/64\n gateway fe80::1\n")
	lab.Eventually(t, "the daemon's last write", func() bool { return m.Exists("/var/lib/netup/working.json") })
	before := outside(m)
	r := m.Try("sh", "-c", "cd /root/new && netup rehearse --config interfaces --cmdline ip=::::rehearsed:eth5:dhcp")
	expect(t, r, 0, connected, "this machine has no enp9s0", "This machine's NICs: eth0", "enp9s0 device usable", "gateway fe80::1, answered",
		"hostname rehearsed", "Hook commands that were not run: 1")
	if strings.Contains(r.Stdout, "has no eth0") {
		t.Errorf("a warning of a NIC that is there: %v", r)
	}
	if after := outside(m); after != before {
		t.Errorf("the machine has changed from\n%s\nto\n%s", before, after)
	}
}

func TestRehearseRoutesAndRules(t *testing.T) {
	t.Parallel()
	for file, verdict := range map[string]string{
		"auto eth0\niface eth0 inet dhcp\n lease-ignore gateway\n route default via 10.7.0.254 table 200\n rule table 200\n": connected,
		"auto eth0\niface eth0 inet static\n address 10.7.0.9/24\n route blackhole default\n":                                "has no default route",
	} {
		m := lab.NewMachine(t)
		m.Configure(file)
		expect(t, m.Netup("rehearse", "--config", "/etc/network/interfaces"), 0, verdict)
	}
}

func TestRehearseLeavesOutWhatNothingStarts(t *testing.T) {
	t.Parallel()
	m := lab.NewMachine(t)
	m.Configure(staticEth0 + "iface eth0.7 inet dhcp\n wpa-ssid x\niface bond0 inet dhcp\n bond-slaves eth1 eth2\n")
	r := m.Netup("rehearse", "--config", "/etc/network/interfaces")
	expect(t, r, 0, connected, "this machine has no eth1")
	if strings.Contains(r.Stdout, "Behind bond0") {
		t.Errorf("a stand-in for a link that stays down: %v", r)
	}
}

func TestRehearseKernelArguments(t *testing.T) {
	t.Parallel()
	for args, want := range map[string]string{
		"":                          "eth0 device usable",
		"ip=eth0:dhcp6":             "lease6 from",
		"ip=eth0:auto6":             "address 2001:db8:",
		"ip=02-00-5e-00-53-07:dhcp": "mac 02:00:5e:00:53:07",
		"ifname=wan:02:00:5e:00:53:08 ip=wan:dhcp":   "wan device usable",
		"bridge=br0:eth0,eth1 ip=br0:dhcp":           "`- eth1 device up",
		"ip=203.0.113.9::198.51.100.1:32::eth0:none": "gateway 198.51.100.1, answered",
	} {
		t.Run(strings.ReplaceAll(args, ",", "+"), func(t *testing.T) {
			t.Parallel()
			expect(t, nobody(lab.NewMachine(t), "netup", "rehearse", "--cmdline", args), 0, connected, want)
		})
	}
}

func TestRehearseFailures(t *testing.T) {
	t.Parallel()
	m := lab.NewMachine(t)
	expect(t, m.Netup("rehearse", "--config", "/nowhere"), 1, "/nowhere")
	m.WriteFile("/tmp/bad", "auto eth0\niface eth0 inet static\n address 192.0.2.300/24\n")
	expect(t, m.Netup("rehearse", "--config", "/tmp/bad"), 1, "/tmp/bad:3", "nothing to rehearse")
	m.WriteFile("/tmp/idle", "iface eth0 inet dhcp\n")
	expect(t, m.Netup("rehearse", "--config", "/tmp/idle", "--timeout", "2s"), 1, "did not come online within 2s", "offline")
	expect(t, m.Netup("rehearse-stage"), 1, "only 'netup rehearse' may run")

	// The limit belongs to the user namespace that unshare makes, and ends with it.
	const limited = "echo 0 >/proc/sys/user/max_user_namespaces; exec "
	expect(t, m.Try("unshare", "-Ur", "sh", "-c", limited+"setpriv --bounding-set=-all netup rehearse"), 1, "does not allow the namespaces", "sudo netup rehearse")
	expect(t, m.Try("unshare", "-Ur", "sh", "-c", limited+"netup rehearse --cmdline ip=dhcp"), 0, connected)

	m.Sh("rm -f /etc/modprobe.d/* /lib/modprobe.d/*")
	if !m.Exists("/proc/net/bonding") {
		expect(t, m.Netup("rehearse", "--cmdline", "bond=bond0:eth0 ip=bond0:dhcp"), 1, "modprobe bonding max_bonds=0")
	}
}

func TestKilledRehearsalLeavesNoProcess(t *testing.T) {
	t.Parallel()
	m := lab.NewMachine(t)
	m.WriteFile("/tmp/idle", "allow-hotplug eth0\niface eth0 inet manual\n")
	rehearsal := m.Start("netup", "rehearse", "--config", "/tmp/idle")
	rehearsal.WaitOutput("eth0: up")
	if running := processesOf(t, m); len(running) != 3 {
		t.Errorf("want the command, the stage and the daemon, got %v", running)
	}
	rehearsal.Kill()
	lab.Eventually(t, "the end of all its processes", func() bool { return len(processesOf(t, m)) == 0 })
}

func TestRehearseVXLAN(t *testing.T) {
	t.Parallel()
	const (
		static  = "auto eth0\niface eth0\n address 192.0.2.10/24\n"
		overlay = "auto vx0\niface vx0 inet dhcp\n vxlan-id 42\n"
	)
	for name, file := range map[string]string{
		"on the subnet":  static + overlay + " vxlan-remoteip 192.0.2.20\n",
		"in a group":     static + overlay + " vxlan-physdev eth0\n vxlan-mcastgrp 233.252.0.1\n",
		"over a lease":   "auto eth0\niface eth0 inet dhcp\n" + overlay + " vxlan-physdev eth0\n vxlan-remoteip 198.19.255.7\n",
		"with no remote": static + "auto br0\niface br0 inet dhcp\n bridge-ports vx0\niface vx0\n vxlan-id 42\n",
		"two with none, listed first": "auto br0 br1\niface br0 inet dhcp\n bridge-ports vx0\niface br1 inet dhcp\n bridge-ports vx1\n" +
			"iface vx0\n vxlan-id 42\niface vx1\n vxlan-id 43\nauto eth0\niface eth0\n address 192.0.2.10/31\n",
		"over its own bridge": "auto br0\niface br0 inet dhcp\n bridge-ports vx0 eth0\niface vx0\n vxlan-id 42\n vxlan-remoteip 198.19.255.7\n",
		"from lo, bridged":    static + " gateway 192.0.2.1\niface lo\n address 198.19.255.1/32\n vxlan-local-tunnelip 198.19.255.1\niface vx0\n vxlan-id 42\n vxlan-remoteip 198.19.255.7\nauto br0\niface br0 inet dhcp\n bridge-ports vx0\n",
	} {
		t.Run(strings.ReplaceAll(name, ",", ""), func(t *testing.T) {
			t.Parallel()
			m := lab.NewMachine(t)
			m.Configure(file)
			r := m.Netup("rehearse", "--config", "/etc/network/interfaces")
			expect(t, r, 0, connected, "Behind vx0: a ")
			if strings.Contains(r.Stdout, "degraded") {
				t.Error(r)
			}
		})
	}
}

func TestRehearseNamesAVXLANWithNoWayToItsFarEnd(t *testing.T) {
	t.Parallel()
	m := lab.NewMachine(t)
	m.Configure("auto eth0 vx0\niface eth0 inet dhcp\niface vx0\n vxlan-id 42\n vxlan-local-tunnelip 2001:db8::5\n")
	expect(t, m.Netup("rehearse", "--config", "/etc/network/interfaces"), 0, connected, "No link has a way to the far end of vx0")
}
