package paper_test

import (
	"errors"
	"io/fs"
	"net/netip"
	"testing"

	"github.com/netup/netup/engine/internal/paper"
	"github.com/netup/netup/engine/internal/parttest"
	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/kind"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/observed"
)

const eth0, bond0, vlan5 = 2, 5, 6

// apply makes the changes on a NIC, an empty bond and a VLAN on that. It returns what the events show.
func apply(changes ...kernel.Change) (*observed.State, error) {
	bond, vlan := parttest.NIC(bond0, "bond0"), parttest.NIC(vlan5, "vlan5")
	bond.MTU, vlan.Parent = 9000, bond0
	traits := map[string]kind.Traits{
		"bond0": {ControlsMembers: true}, "vlan5": {MAC: kind.Addressing{FromParent: true}},
		"vlan6": {MAC: kind.Addressing{FromParent: true}}, "tunnel": {Overhead: 50},
	}
	// With no real machine behind it, a change that reached one would panic.
	w := paper.New(nil, parttest.Seen(parttest.NIC(eth0, "eth0"), bond, vlan).Dump(), map[int]int{}, func(name string) kind.Traits { return traits[name] })
	var err error
	for _, c := range changes {
		err = errors.Join(err, w.Apply(c))
	}
	seen := parttest.Seen()
	for _, event := range w.Poll() {
		seen.Apply(event)
	}
	return seen, err
}

func TestChangesHaveTheKernelsSideEffects(t *testing.T) {
	type state struct {
		mac model.MAC
		mtu int
		up  bool
	}
	join := kernel.SetMaster{Index: eth0, Master: bond0}
	for name, c := range map[string]struct {
		changes []kernel.Change
		link    string
		want    state
	}{
		"a member takes after its bond":  {[]kernel.Change{join}, "eth0", state{parttest.MAC(bond0), 9000, true}},
		"a member follows the MTU":       {[]kernel.Change{join, kernel.SetMTU{Index: bond0, MTU: 4000}}, "eth0", state{parttest.MAC(bond0), 4000, true}},
		"a member leaves":                {[]kernel.Change{join, kernel.SetMaster{Index: eth0}}, "eth0", state{parttest.MAC(eth0), 1500, false}},
		"its bond is deleted":            {[]kernel.Change{join, kernel.Delete{Index: bond0}}, "eth0", state{parttest.MAC(eth0), 1500, false}},
		"a VLAN goes with its parent":    {[]kernel.Change{kernel.Delete{Index: bond0}}, "vlan5", state{}},
		"a VLAN shrinks with its parent": {[]kernel.Change{kernel.SetMTU{Index: bond0, MTU: 1400}}, "vlan5", state{parttest.MAC(vlan5), 1400, false}},
		"a VLAN does not grow with it":   {[]kernel.Change{kernel.SetMTU{Index: bond0, MTU: 9100}}, "vlan5", state{parttest.MAC(vlan5), 1500, false}},
		"a VLAN comes up with it":        {[]kernel.Change{kernel.SetUp{Index: bond0, Up: true}}, "vlan5", state{parttest.MAC(vlan5), 1500, true}},
		"a new VLAN":                     {[]kernel.Change{kernel.Create{Name: "vlan6", Parent: bond0}}, "vlan6", state{parttest.MAC(bond0), 9000, false}},
		"a new tunnel":                   {[]kernel.Change{kernel.Create{Name: "tunnel", Parent: eth0, MAC: parttest.MAC(9)}}, "tunnel", state{parttest.MAC(9), 1450, false}},
	} {
		seen, err := apply(c.changes...)
		var got state
		if l := seen.Named(c.link); l != nil {
			got = state{l.MAC, l.MTU, l.Up}
		}
		parttest.Equal(t, name, got, c.want)
		parttest.Equal(t, name+": error", err, nil)
	}
}

func TestANameThatIsTakenIsRefused(t *testing.T) {
	for _, change := range []kernel.Change{kernel.Create{Name: "eth0", Kind: "bond"}, kernel.Rename{Index: bond0, Name: "eth0"}} {
		_, err := apply(change)
		parttest.Equal(t, change.String(), errors.Is(err, fs.ErrExist), true)
	}
}

func TestALinkThatGoesDownKeepsOnlyIPv4(t *testing.T) {
	v4, v6 := kernel.Addr{Index: eth0, Prefix: netip.MustParsePrefix("192.0.2.5/24")}, kernel.Addr{Index: eth0, Prefix: netip.MustParsePrefix("2001:db8::5/64")}
	seen, _ := apply(kernel.SetUp{Index: eth0, Up: true}, kernel.AddAddr{Addr: v4}, kernel.AddAddr{Addr: v6}, kernel.SetUp{Index: eth0})
	parttest.Equal(t, "addresses", seen.Link(eth0).Addrs, []kernel.Addr{v4})
}

func TestAPortHasOnePVID(t *testing.T) {
	pvid := func(id uint16) kernel.Change {
		return kernel.SetVLANs{Index: eth0, VLANs: []kernel.VLANRange{{First: id, Last: id, PVID: true}}}
	}
	seen, _ := apply(pvid(1), pvid(5))
	parttest.Equal(t, "VLANs", seen.Link(eth0).VLANs, []kernel.VLANRange{{First: 1, Last: 1}, {First: 5, Last: 5, PVID: true}})
}
