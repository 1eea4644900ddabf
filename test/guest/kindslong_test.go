//go:build long

package guest_test

import (
	"strings"
	"testing"

	"github.com/netup/netup/test/internal/dump"
	"github.com/netup/netup/test/internal/guest"
	"github.com/netup/netup/test/internal/lab"
)

func wantIn(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%s", part, text)
		}
	}
}

const (
	management = "auto eth0 mgmt\niface eth0 inet dhcp\n vrf mgmt\niface mgmt\n vrf-table auto\n"
	uplinkOnB  = "auto eth1\niface eth1 inet static\n address 198.51.100.10/24\n gateway 198.51.100.1\n"
)

func TestVRFHasItsOwnWayOut(t *testing.T) {
	t.Parallel()
	a, b, m := lab.NewNetwork(t, lab.SubnetA), lab.NewNetwork(t, lab.SubnetB), newMachine(t)
	a.Dnsmasq()
	m.Configure(management + uplinkOnB)
	netup := m.StartNetup()
	awaitReason(t, m, "eth0", "not-present")
	wantIn(t, m.Netup("wait", "--vrf", "mgmt", "--timeout", "5s").Stderr, "mgmt: has no default route", "eth0: not present")
	port := a.Plug(m, "eth0")
	m.Run("netup", "wait", "--vrf", "mgmt")
	m.Run("netup", "wait", "--vrf", "mgmt", "--connect", lab.Server4.String())
	expect(t, m, "gateway 1001 = 192.0.2.1", "table main =")
	wantIn(t, m.Netup("status").Stdout, "gateway  192.0.2.1")
	pings(t, m.Host, "-I mgmt 203.0.113.1")
	netup.StaysOffline(quietPeriod)
	b.Plug(m, "eth1")
	netup.WaitOnline()
	port.Block()
	wantIn(t, m.Netup("wait", "--vrf", "mgmt", "--timeout", "8s").Stderr, "timed out", "eth0: ")
	port.Open()
	m.Run("netup", "wait", "--vrf", "mgmt")

	// A new VRF that comes first in the file must not take the table of one that is in use.
	index := m.Link("mgmt").Attrs().Index
	file := "auto blue\niface blue\n vrf-table auto\n" + management + uplinkOnB
	if changes := reload(t, m, file); strings.Contains(changes, "mgmt") || strings.Contains(changes, "eth0") {
		t.Errorf("a new VRF changed the other:\n%s", changes)
	}
	// The kernel would send its packets by the main table.
	wantIn(t, m.Netup("wait", "--vrf", "blue", "--timeout", "5s").Stderr, "blue: has no default route")
	netup.Kill()
	m.StartNetup()
	expect(t, m, "blue table = 1002", "mgmt table = 1001", "state eth0 = usable")
	if m.Link("mgmt").Attrs().Index != index {
		t.Error("mgmt was made again")
	}

	m.Sh("ip link del mgmt")
	expect(t, m, "eth0 master = mgmt", "gateway 1001 = 192.0.2.1", "table main = default via 198.51.100.1 dev eth1; 198.51.100.0/24 dev eth1")
	m.Run("netup", "down", "mgmt")
	expect(t, m, "mgmt kind = absent", "leased eth0 = false", "eth0 up = false")
	m.Run("netup", "up", "mgmt")
	pings(t, m.Host, "-I mgmt 203.0.113.1")
}

func TestVRFLeavesADeadGateway(t *testing.T) {
	t.Parallel()
	a, b, m := lab.NewNetwork(t, lab.SubnetA), lab.NewNetwork(t, lab.SubnetB), newMachine(t)
	a.Dnsmasq()
	m.Configure(management + uplinkOnB + " metric 500\n vrf mgmt\n")
	port := a.Plug(m, "eth0")
	b.Plug(m, "eth1")
	m.StartNetup()
	leavesBy := func(gateway string) {
		t.Helper()
		guest.Until(t, "a path by "+gateway, func() []string {
			if r := m.Try("ip", "route", "get", "203.0.113.1", "vrf", "mgmt"); !strings.Contains(r.Stdout, "via "+gateway+" ") {
				return []string{r.String()}
			}
			return nil
		})
		m.Run("netup", "wait", "--vrf", "mgmt", "--connect", lab.Server4.String())
	}
	leavesBy("192.0.2.1")
	port.Block()
	leavesBy("198.51.100.1")
	port.Open()
	leavesBy("192.0.2.1")
}

func TestReloadMovesALinkBetweenVRFs(t *testing.T) {
	t.Parallel()
	const plain = "auto eth0\niface eth0 inet static\n address 192.0.2.10/24\n gateway 192.0.2.1\n"
	inVRF := func(table string) string { return plain + " vrf red\niface red\n vrf-table " + table + "\n" }
	m := newMachine(t)
	lab.NewNetwork(t, lab.SubnetA).Plug(m, "eth0")
	m.Configure(plain)
	netup := m.StartNetup()
	netup.WaitOnline()
	// The kernel keeps its rule for VRFs from the first one on.
	routing := func() dump.Facts { return dump.Routing(t, m.Host).Without("l3mdev") }
	before := routing()

	wantIn(t, reload(t, m, inVRF("7"), "--dry-run"), "red: create the vrf", "! eth0: join red", "add route default via 192.0.2.1 table 7")
	reload(t, m, inVRF("7"), "--revert-after", "1h")
	expect(t, m, "gateway 7 = 192.0.2.1", "table main =", "rules local = 32765: from all")
	m.Run("netup", "reload", "--revert-after", trialTime)
	netup.WaitOutput("the revert is over")
	guest.Until(t, "the routing from before", func() []string { return before.ChangesTo(routing()) })

	reload(t, m, inVRF("7"))
	pings(t, m.Host, "-I red 203.0.113.1")
	reload(t, m, inVRF("8"))
	expect(t, m, "gateway 8 = 192.0.2.1", "table main =")
	pings(t, m.Host, "-I red 203.0.113.1")
	reload(t, m, plain)
	guest.Until(t, "the routing from before", func() []string { return before.ChangesTo(routing()) })
	pings(t, m.Host, "203.0.113.1")
}

func TestVirtualAddressFollowsItsParent(t *testing.T) {
	t.Parallel()
	const file = "auto br0\niface br0\n bridge-ports eth0\n bridge-vlan-aware yes\n bridge-vids 10\niface br0.10\n address 10.0.0.2/24\n"
	n, m := lab.NewNetwork(t, lab.SubnetA), newMachine(t)
	n.Sh("ip link add link br0 name v10 up type vlan id 10; ip address add 10.0.0.9/24 dev v10")
	m.Configure(file + " address-virtual 00:00:5e:00:01:01 10.0.0.1/24\n")
	m.StartNetup()
	n.Plug(m, "eth0")
	expect(t, m, "state br0 = up", "br0-10-v0 kind = absent")
	m.Run("netup", "up", "br0.10")
	n.Sh("ip neighbour replace 10.0.0.1 lladdr 00:00:5e:00:01:01 dev v10")
	pings(t, n.Host, "10.0.0.1")
	entries := func() string { return oneLine(m.Sh("bridge fdb show br br0 | grep 5e:00:01 | grep master || true")) }
	if got, want := entries(), "00:00:5e:00:01:01 dev br0 vlan 10 master br0 permanent"; got != want {
		t.Errorf("the bridge has the entries %q, want %q", got, want)
	}
	reload(t, m, file+" address-virtual 00:00:5e:00:01:02 10.0.0.1/24\n")
	if got, want := entries(), "00:00:5e:00:01:02 dev br0 vlan 10 master br0 permanent"; got != want {
		t.Errorf("after a reload the bridge has the entries %q, want %q", got, want)
	}
	m.Run("netup", "down", "br0.10")
	if expect(t, m, "br0-10-v0 kind = absent"); entries() != "" {
		t.Errorf("the bridge has kept %q", entries())
	}
}

func TestRehearseSoftwareLinks(t *testing.T) {
	t.Parallel()
	for name, file := range map[string]string{
		"macvlan": "auto mv0 d0\niface mv0 inet dhcp\n macvlan-raw-device eth1\niface d0\n link-type dummy\n" + management,
		"veth":    "auto br0 host\niface br0\n bridge-ports port eth1\niface host inet dhcp\n veth-peer-name port\n",
	} {
		m := newMachine(t)
		m.Configure(file)
		if r := m.Netup("rehearse", "--config", "/etc/network/interfaces"); r.Code != 0 || !strings.Contains(r.Stdout, "gateway succeeded") {
			t.Errorf("%s: %v", name, r)
		}
	}
}
