package guest_test

import (
	"os"
	"testing"

	"github.com/netup/netup/test/internal/guest"
	"github.com/netup/netup/test/internal/lab"
)

func TestMain(m *testing.M) { guest.Main(m) }

func TestPackageDirectoryIsVisible(t *testing.T) {
	if _, err := os.Stat("guest_test.go"); err != nil {
		t.Error(err)
	}
}

func TestLabWorksOverABond(t *testing.T) {
	network, h := lab.NewNetwork(t, lab.SubnetA), lab.NewHost(t, "client")
	network.Dnsmasq()
	network.Plug(h, "eth0")
	h.Sh(`ip link add bond0 type bond mode active-backup
		ip link add link bond0 bond0.5 type vlan id 5
		ip link add br0 type bridge vlan_filtering 1
		ip link add dummy1 type dummy
		ip link set eth0 master bond0
		ip link set bond0 up
		dhclient -1 bond0`)
	if err := h.Connect(lab.Server4); err != nil {
		t.Error(err)
	}
}
