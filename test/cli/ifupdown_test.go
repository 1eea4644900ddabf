package cli

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/netup/netup/test/internal/lab"
)

const classic = staticEth0 + `auto lo eth0:1 eth1
allow-hotplug eth2
allow-lab eth3 eth0
iface lo inet loopback
iface eth0:1 inet static
 address 192.0.2.6
 netmask 255.255.255.0
iface eth0:2 inet static
 address 192.0.2.7/24
iface eth1 inet manual
 up true
 mtu 1400
iface eth2 inet manual
iface eth3 inet manual
iface eth4 inet static
 address 198.51.100.4/24
`

func linkNames(m *lab.Machine) {
	m.Sh("mkdir /opt/netup; for name in ifup ifdown ifquery ifreload; do ln -s /usr/sbin/netup /opt/netup/$name; done")
}

func ours(m *lab.Machine, line string) lab.Result {
	words := strings.Fields(line)
	return m.Try("/opt/netup/"+words[0], words[1:]...)
}

// TestSameAsIfupdown runs each line under Debian's ifupdown and under netup.
func TestSameAsIfupdown(t *testing.T) {
	t.Parallel()
	nics := []string{"eth1", "eth2", "eth3"}
	network, m, _ := online(t, strings.TrimPrefix(classic, staticEth0), nics...)
	linkNames(m)
	debian := lab.NewHost(t, "ifupdown")
	for _, nic := range append(nics, "eth0") {
		network.Plug(debian, nic, lab.Blocked)
	}
	debian.WriteFile("/etc/network/interfaces", classic)
	debian.Sh("mkdir -p /run/network; rm /etc/network/if-*.d/*; ifup -a; ifup -a --allow hotplug")

	sorted := func(text string) []string { return slices.Sorted(strings.Lines(text)) }
	for line := range strings.Lines(`ifquery -l
		ifquery -la
		ifquery --list --allow=hotplug
		ifquery -l --allow lab
		ifquery -l --allow hotplug eth2
		ifquery -l --allow hotplug eth1
		ifquery -l eth3 eth0
		ifquery -l nope
		ifquery -lXeth0
		ifquery --li --exclude=eth*
		ifquery --read-environment --list --exclude=lo
		ifquery eth0
		ifquery eth0:1
		ifquery eth1
		ifquery lo
		ifquery nope
		ifquery
		ifquery -a
		ifquery -n eth0
		ifquery --state
		ifquery --state eth0 eth3
		ifquery --state eth0:2
		ifup
		ifup -a eth0
		ifup --bogus
		ifup --list
		ifup -a
		ifup eth0
		ifup eth1=eth1
		ifup -n eth3
		ifquery --state eth3
		ifup --allow hotplug eth3
		ifup --allow hotplug nope
		ifquery --state eth3
		ifup nope eth3
		ifquery --state eth3
		ifup eth4
		ifquery --state eth4
		ifup --ignore-errors nope
		ifup eth0:2
		ifdown eth0:1
		ifquery --state
		ifdown eth3
		ifdown eth3
		ifdown --force eth3
		ifdown nope
		ifup -a --allow=lab
		ifdown --allow hotplug eth2 eth1
		ifquery --state
		ifdown -a --exclude=lo
		ifquery --state
		ifup -a -X eth1 -i /etc/network/interfaces
		ifquery --state`) {
		words := strings.Fields(line)
		want, got := debian.Try(words[0], words[1:]...), ours(m, line)
		same := got.Code == want.Code && slices.Equal(sorted(got.Stdout), sorted(want.Stdout))
		for _, phrase := range []string{"already configured", "not configured", "unknown interface", "failed to bring up"} {
			same = same && strings.Contains(got.Stderr, phrase) == strings.Contains(want.Stderr, phrase)
		}
		if !same {
			t.Errorf("%s\nifupdown: %v\nnetup: %v", words, want, got)
		}
	}
}

func TestIfupdownRefusesWhatItCannotDo(t *testing.T) {
	t.Parallel()
	_, m, _ := online(t, "iface eth1 inet manual\n", "eth1")
	linkNames(m)
	m.WriteFile("/root/other", "iface eth1 inet static\n address 198.51.100.9/24\n")
	for line, why := range map[string]string{
		"ifup -o mtu=9000 eth1": "cannot obey flag -o: netup takes options only from the file", "ifup --state-dir=/tmp eth1": "the daemon holds the state",
		"ifup --no-scripts eth1": "cannot obey flag --no-scripts: ", "ifup eth1=home": "no logical interfaces",
		"ifup -i /root/other eth1": "the daemon reads /etc/network/interfaces", "ifreload -ai /root/other": "the daemon reads",
		"ifreload -c": "whole file", "ifreload": "ifreload -a",
	} {
		expect(t, ours(m, line), 1, why)
	}
	expect(t, m.Try("env", "CONFIGURE_INTERFACES=no", "/opt/netup/ifup", "--read-environment", "eth1"), 0)
	expect(t, m.Try("env", "EXCLUDE_INTERFACES=eth7 eth1", "/opt/netup/ifup", "--read-environment", "eth1"), 0)
	expect(t, ours(m, "ifup -ni /root/other eth1"), 0, "netup up eth1")
	expect(t, ours(m, "ifquery --state eth1"), 1)
	expect(t, ours(m, "ifquery -i /root/other eth1"), 0, "address: 198.51.100.9")
}

func TestIfqueryNeedsNoDaemon(t *testing.T) {
	t.Parallel()
	m := lab.NewMachine(t)
	linkNames(m)
	m.Configure(classic + "auto eth2:1\niface eth2:1 inet static\n address 203.0.113.9/32\n")
	if r := ours(m, "ifquery -l eth2 eth2:1 --allow auto"); r.Stdout != "eth2:1\n" {
		t.Errorf("an alias's class is its own, but got %v", r)
	}
	expect(t, nobody(m, "/opt/netup/ifquery", "eth4"), 0, "netmask: 255.255.255.0")
	expect(t, ours(m, "ifreload -as"), 0)
	expect(t, ours(m, "ifup -na"), 0, "netup up eth0")
	expect(t, ours(m, "ifup eth0"), 1, "daemon is not running")
}

func TestIfdownEditIfup(t *testing.T) {
	t.Parallel()
	network, m, _ := online(t, "")
	linkNames(m)
	network.Dnsmasq()
	expect(t, ours(m, "ifdown eth0"), 0)
	m.Configure(dhcpEth0 + " up touch /run/leased\n")
	expect(t, ours(m, "ifup eth0"), 0)
	if m.Status().Links["eth0"].Lease == nil || !m.Exists("/run/leased") || m.HasAddress("eth0", "192.0.2.5/24") {
		t.Errorf("ifup returned before the lease and its hook: %v", m.Netup("status"))
	}

	m.Configure(dhcpEth0 + "auto br0\niface br0 inet static\n bridge-ports none\n address 198.51.100.1/24\n")
	expect(t, ours(m, "ifreload -an"), 0, "br0: ")
	if m.HasLink("br0") {
		t.Error("ifreload -n made the bridge")
	}
	expect(t, ours(m, "ifreload -a"), 0)
	if !m.HasAddress("br0", "198.51.100.1/24") {
		t.Error("ifreload -a did not make the bridge")
	}
}

// The calls, and what is made of their output, are those of pve-manager and pve-network.
func TestWhatProxmoxCalls(t *testing.T) {
	t.Parallel()
	_, m, _ := online(t, "")
	linkNames(m)
	first, _, _ := strings.Cut(ours(m, "ifreload -V").Stdout, "\n")
	if !regexp.MustCompile(`^ifupdown2:[2-9]\.\d+\.\d+-[^\s.-]*(pve|pmx|proxmox)\S*$`).MatchString(first) {
		t.Errorf("Proxmox would not take the version %q", first)
	}
	wantVerdicts := func(code int, want string) {
		t.Helper()
		var links []struct {
			Name, Status string
			Config       map[string]any
		}
		r := ours(m, "ifquery -a -c -o json")
		if err := json.Unmarshal([]byte(r.Stdout), &links); err != nil {
			t.Fatalf("%v: %v", err, r)
		}
		var got []string
		for _, l := range links {
			got = append(got, l.Name+"="+l.Status)
			if l.Name == "ln" && l.Config["veth-peer-name"] != "pr" {
				t.Errorf("ln has the options %v", l.Config)
			}
		}
		if strings.Join(got, " ") != want || r.Code != code {
			t.Errorf("got %q and exit code %d, want %q and %d", got, r.Code, want, code)
		}
	}
	const zone = "auto vnet ln pr empty\niface vnet\n bridge_ports ln\n post-up ip route del unreachable default\n" +
		"iface ln\n link-type veth\n veth-peer-name pr\niface pr\n link-type veth\n veth-peer-name ln\niface empty\n bridge_ports eth9\n"
	m.Configure(staticEth0 + zone)
	wantVerdicts(1, "lo=pass eth0=pass vnet=fail ln=fail pr=fail empty=fail")
	expect(t, ours(m, "ifreload -a"), 0, "warning: vnet: post-up hook")
	wantVerdicts(0, "lo=pass eth0=pass vnet=pass ln=pass pr=pass empty=pass")
	m.Configure(staticEth0 + zone + " mtu 1400\nauto eth8\niface eth8\n")
	wantVerdicts(1, "lo=pass eth0=pass vnet=pass ln=pass pr=pass empty=fail eth8=fail")
	expect(t, ours(m, "ifquery -c ln"), 0, "[pass]")
}

func TestIfupReportsAFailedHook(t *testing.T) {
	t.Parallel()
	_, m, _ := online(t, "iface eth1 inet manual\n up false\niface eth2 inet manual\n up false\n", "eth1", "eth2")
	linkNames(m)
	expect(t, ours(m, "ifup eth1"), 1, "false")
	expect(t, ours(m, "ifup --ignore-errors eth2"), 0, "false")
}

func TestHookMayCallIfupForItsOwnAlias(t *testing.T) {
	t.Parallel()
	_, m, _ := online(t, " up netup ifup eth0:1 eth1\n down netup ifdown eth0:1 eth1\n"+
		"iface eth0:1 inet static\n address 192.0.2.6/24\niface eth1 inet static\n address 198.51.100.5/24\n", "eth1")
	lab.Eventually(t, "both addresses", func() bool { return m.HasAddress("eth0", "192.0.2.6/24") && m.HasAddress("eth1", "198.51.100.5/24") })
	if notes := m.Status().Links["eth0"].Notes; len(notes) > 0 {
		t.Error(notes)
	}
	expect(t, m.Netup("down", "eth0"), 0)
	expect(t, m.Netup("ifquery", "--state", "eth1"), 1)
}
