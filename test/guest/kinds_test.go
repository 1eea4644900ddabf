package guest_test

import (
	"strings"
	"testing"

	"github.com/netup/netup/test/internal/guest"
	"github.com/netup/netup/test/internal/lab"
)

// pings waits until the host gets an answer. The arguments are those of ping.
func pings(t *testing.T, h *lab.Host, args string) {
	t.Helper()
	guest.Until(t, "an answer to ping "+args, func() []string {
		if r := h.Try("ping", strings.Fields("-c1 -W2 "+args)...); r.Code != 0 {
			return []string{r.String()}
		}
		return nil
	})
}

// The zone is as Proxmox writes it for an exit node. A guest at the tunnel's far end reaches its
// gateway and a dummy link in the VRF, but none of the machine's own addresses.
func TestZoneCarriesTraffic(t *testing.T) {
	t.Parallel()
	n, m := lab.NewNetwork(t, lab.SubnetA), newMachine(t)
	m.Configure(`auto eth0 vnet zone service out
iface eth0
    address 192.0.2.10/24
iface vnet
    address 10.0.0.1/24
    bridge-ports tunnel
    vrf zone
iface tunnel
    vxlan-id 42
    vxlan-local-tunnelip 192.0.2.10
    vxlan-remoteip 192.0.2.1
iface zone
    vrf-table auto
    route unreachable default metric 4278198272
iface service
    link-type dummy
    address 10.9.9.9/32
    vrf zone
iface out
    link-type veth
    veth-peer-name in
    address 10.255.255.1/30
iface in
    link-type veth
    veth-peer-name out
    address 10.255.255.2/30
    vrf zone
`)
	m.StartNetup()
	n.Plug(m, "eth0")
	n.Sh(`ip link add far type vxlan id 42 dstport 4789 remote 192.0.2.10; ip address add 10.0.0.2/24 dev far; ip link set far up
		ip route add 10.9.9.9 via 10.0.0.1; ip route add 10.255.255.1 via 10.0.0.1`)
	pings(t, n.Host, "10.0.0.1")
	pings(t, n.Host, "10.9.9.9")
	pings(t, m.Host, "10.255.255.2")
	if n.Try("ping", "-c1", "-W2", "10.255.255.1").Code == 0 {
		t.Error("a guest in the VRF reaches an address outside it")
	}

	index := m.Link("in").Attrs().Index
	m.Run("netup", "down", "out")
	if expect(t, m, "out up = false"); m.Link("in").Attrs().Index != index {
		t.Error("the pair was made again when one end went down")
	}
	m.Run("netup", "up", "out")
	m.Sh("ip link del in")
	pings(t, m.Host, "10.255.255.2")
	m.Run("netup", "down", "out", "in")
	expect(t, m, "out kind = absent", "in kind = absent")
}
