package mac_test

import (
	"math/rand/v2"
	"testing"

	"github.com/netup/netup/engine/internal/mac"
	"github.com/netup/netup/engine/internal/parttest"
	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/kind"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/world"
)

func bond(members ...mac.Member) mac.Facts {
	return mac.Facts{
		Config: &model.Link{Name: "bond0", Kind: "bond", Members: []string{"eth0", "eth1"}}, Source: kind.Addressing{FromMember: true},
		Link: &kernel.Link{Index: 5, MAC: parttest.MAC(9)}, Members: members,
	}
}

func member(name string, last byte) mac.Member {
	return mac.Member{Name: name, MAC: parttest.MAC(last), Active: true}
}

func TestChoose(t *testing.T) {
	eth0, eth1, absent := member("eth0", 1), member("eth1", 2), mac.Member{Name: "eth0", Active: true}
	for name, c := range map[string]struct {
		members    []mac.Member
		configured model.MAC
		stored     world.Record
		want       model.MAC
	}{
		"the configured one":        {members: []mac.Member{eth0}, configured: parttest.MAC(7), want: parttest.MAC(7)},
		"the first member's":        {members: []mac.Member{eth0, eth1}, want: eth0.MAC},
		"the first that is present": {members: []mac.Member{absent, eth1}, want: eth1.MAC},
		"none is present":           {members: []mac.Member{absent}},
		"the same as last time":     {members: []mac.Member{eth0, eth1}, stored: world.Record{MAC: eth1.MAC, MACFrom: "eth1"}, want: eth1.MAC},
		"last time's is late":       {members: []mac.Member{absent, eth1}, stored: world.Record{MAC: eth0.MAC, MACFrom: "eth0"}, want: eth0.MAC},
		"a cloned disk":             {members: []mac.Member{eth0, eth1}, stored: world.Record{MAC: parttest.MAC(8), MACFrom: "eth1"}, want: eth0.MAC},
		"in use, it keeps its own":  {members: []mac.Member{eth0, {Name: "eth1", Joined: true}}, want: parttest.MAC(9)},
	} {
		var choice mac.Choice
		f := bond(c.members...)
		f.Config.MAC, f.Stored = c.configured, c.stored
		parttest.Equal(t, name, choice.Choose(f), c.want)
		parttest.Equal(t, name+": pending", choice.Pending(), c.want.IsZero())
	}
}

func TestARandomAddressOutlastsARestart(t *testing.T) {
	f := mac.Facts{Config: &model.Link{RandomMAC: true}, Rand: rand.New(rand.NewPCG(1, 2))}
	var first, second mac.Choice
	addr := first.Choose(f)
	parttest.Equal(t, "the local and multicast bits", addr[0]&3, 2)
	first.Save(&f.Stored, 0)
	parttest.Equal(t, "after the restart", second.Choose(f), addr)
}

func TestAnAddressGoesWithItsOption(t *testing.T) {
	f := mac.Facts{Config: &model.Link{MAC: parttest.MAC(7)}, Link: &kernel.Link{MAC: parttest.MAC(1)}}
	var first, second mac.Choice
	parttest.Equal(t, "with the option", parttest.Steps(first.Set(f)), "set hwaddress "+parttest.MAC(7).String())
	first.Save(&f.Stored, 0)
	second.Adopt(f.Stored)
	f.Config, f.Link.MAC = &model.Link{}, parttest.MAC(7)
	parttest.Equal(t, "without it, after a restart", parttest.Steps(second.Set(f)), "set hwaddress "+parttest.MAC(1).String())
	f.Link.MAC = parttest.MAC(8)
	parttest.Equal(t, "another program's address", parttest.Steps(first.Set(f)), "")
}

func TestAnAddressGoesWithItsMember(t *testing.T) {
	var choice mac.Choice
	f := bond(member("eth0", 1), member("eth1", 2))
	f.Link.MAC, f.HooksRan = choice.Choose(f), true
	f.Config.Members, f.Members = []string{"eth1"}, f.Members[1:]
	f.Members[0].Joined = true
	parttest.Equal(t, "without eth0", parttest.Steps(choice.Set(f)), "set hwaddress "+parttest.MAC(2).String())
}

func TestFirstMembersWaitForTheChoice(t *testing.T) {
	var choice mac.Choice
	f := bond(member("eth0", 1))
	choice.Reconfigured(&model.Link{}, f.Config, f.Source)
	parttest.Equal(t, "pending before the choice", choice.Pending(), true)
	choice.Choose(f)
	parttest.Equal(t, "pending after it", choice.Pending(), false)
}

func TestSet(t *testing.T) {
	for name, c := range map[string]struct{ hooksRan, pinned, changes, maySetDown bool }{
		"a lost address comes back":    {changes: true, maySetDown: true},
		"a hook's address stays":       {hooksRan: true},
		"carries the root file system": {pinned: true, changes: true},
	} {
		var choice mac.Choice
		f := bond(member("eth0", 1))
		choice.Choose(f)
		f.Members[0].Joined, f.HooksRan, f.Pinned = true, c.hooksRan, c.pinned
		r := choice.Set(f)
		parttest.Equal(t, name, parttest.Steps(r) == "set hwaddress "+parttest.MAC(1).String(), c.changes)
		parttest.Equal(t, name+": may set it down", len(r.Steps) > 0 && r.Steps[0].IfBusy != nil, c.maySetDown)
	}
}

func TestTheBootDeviceLendsItsAddress(t *testing.T) {
	eth0, eth1 := member("eth0", 1), member("eth1", 2)
	for name, c := range map[string]struct {
		boot, configured, want model.MAC
		stored                 world.Record
	}{
		"before the first member":   {boot: eth1.MAC, want: eth1.MAC},
		"before last time's":        {boot: eth1.MAC, stored: world.Record{MAC: eth0.MAC, MACFrom: "eth0"}, want: eth1.MAC},
		"after the configured one":  {boot: eth1.MAC, configured: parttest.MAC(7), want: parttest.MAC(7)},
		"not unless it is a member": {boot: parttest.MAC(3), want: eth0.MAC},
	} {
		var choice mac.Choice
		f := bond(eth0, eth1)
		f.Boot, f.Config.MAC, f.Stored = c.boot, c.configured, c.stored
		parttest.Equal(t, name, choice.Choose(f), c.want)
		f.Boot = model.MAC{}
		parttest.Equal(t, name+": in service", choice.Choose(f), c.want)
	}
}

func TestALenderThatLeavesOrChanges(t *testing.T) {
	leaves := func(f *mac.Facts) { f.Config.Members, f.Members = f.Config.Members[1:], f.Members[1:] }
	changes := func(f *mac.Facts) { f.Members[0].MAC, f.Members[0].Chosen = parttest.MAC(7), true }
	for name, c := range map[string]struct {
		change func(*mac.Facts)
		pinned bool
		want   string
	}{
		"a reload takes it away":       {leaves, false, "set hwaddress " + parttest.MAC(2).String()},
		"a reload gives it an address": {changes, false, "set hwaddress " + parttest.MAC(7).String()},
		"it is unplugged":              {func(f *mac.Facts) { f.Members[0] = mac.Member{Name: "eth0", Active: true} }, false, ""},
		"its hardware is swapped":      {func(f *mac.Facts) { f.Members[0].MAC = parttest.MAC(7) }, false, ""},
		"taken away, but pinned":       {leaves, true, ""},
		"given an address, but pinned": {changes, true, ""},
	} {
		var choice mac.Choice
		f := bond(member("eth0", 1), member("eth1", 2))
		f.Link.MAC = choice.Choose(f)
		f.Members[0].Joined, f.Members[1].Joined, f.HooksRan, f.Pinned = true, true, true, c.pinned
		choice.Set(f)
		c.change(&f)
		parttest.Equal(t, name, parttest.Steps(choice.Set(f)), c.want)
	}
}
