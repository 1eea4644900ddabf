package roles_test

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/netup/netup/engine/internal/part"
	"github.com/netup/netup/engine/internal/parttest"
	"github.com/netup/netup/engine/internal/roles"
	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/kind"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/pattern"
	"github.com/netup/netup/internal/core/world"
)

// stack is a VLAN on a bond of two NICs. Only the VLAN is started by the plan.
func stack() *roles.Table {
	table := roles.New()
	table.Configure(&kind.Plan{
		Config: &model.Config{Links: []*model.Link{
			{Name: "eth0"}, {Name: "eth1"},
			{Name: "bond0", Kind: "bond", Members: []string{"eth0", "eth1"}},
			{Name: "vlan5", Kind: "vlan", Parent: "bond0", Start: model.Auto, DHCP4: true, MTU: 9000},
			{Name: "spare", DHCP4: true},
		}},
		Specs: map[string]kind.Spec{"bond0": parttest.Spec{}, "vlan5": parttest.Spec{Is: kind.Traits{Overhead: 4}}},
	}, nil)
	return table
}

func plan(links ...*model.Link) *kind.Plan { return &kind.Plan{Config: &model.Config{Links: links}} }

func changes(table *roles.Table) map[string]roles.Role {
	byName := map[string]roles.Role{}
	for _, r := range table.Changes() {
		byName[r.Name] = r
	}
	return byName
}

func active(table *roles.Table) string {
	all := changes(table)
	maps.DeleteFunc(all, func(_ string, r roles.Role) bool { return !r.Active })
	return strings.Join(slices.Sorted(maps.Keys(all)), " ")
}

func TestActivate(t *testing.T) {
	for name, c := range map[string]struct {
		holds roles.Holds
		want  string
	}{
		"a link starts all below it": {nil, "bond0 eth0 eth1 vlan5"},
		"a link that is held up":     {roles.Holds{"spare": world.HoldUp}, "bond0 eth0 eth1 spare vlan5"},
		"a member that is held down": {roles.Holds{"eth0": world.HoldDown}, "bond0 eth1 vlan5"},
		"a parent that is held down": {roles.Holds{"bond0": world.HoldDown}, ""},
	} {
		table := stack()
		table.Activate(c.holds)
		parttest.Equal(t, name, active(table), c.want)
	}
}

func TestLowerLinksOfferTheMTUAndTheOverhead(t *testing.T) {
	all := changes(stack())
	for name, want := range map[string]int{"bond0": 9004, "eth1": 9004, "spare": 0} {
		parttest.Equal(t, name, all[name].MinMTU, want)
	}
}

func TestATunnelDoesNotRaiseItsParentsMTU(t *testing.T) {
	table, p := roles.New(), plan(&model.Link{Name: "eth0"}, &model.Link{Name: "tun0", Kind: "gre", Parent: "eth0", Start: model.Auto, MTU: 1500})
	p.Specs = map[string]kind.Spec{"tun0": parttest.Spec{Is: kind.Traits{Overhead: 24, Fragments: true}}}
	table.Configure(p, nil)
	eth0 := changes(table)["eth0"]
	parttest.Equal(t, "started", eth0.Active, true)
	parttest.Equal(t, "the least MTU", eth0.MinMTU, 0)
}

func TestRequest(t *testing.T) {
	for name, c := range map[string]struct {
		link        string
		hold        world.Hold
		holds, want roles.Holds
	}{
		"down":                        {"vlan5", world.HoldDown, nil, roles.Holds{"vlan5": world.HoldDown}},
		"up":                          {"spare", world.HoldUp, nil, roles.Holds{"spare": world.HoldUp}},
		"up releases the links below": {"vlan5", world.HoldUp, roles.Holds{"eth0": world.HoldDown}, roles.Holds{"vlan5": world.HoldNone, "eth0": world.HoldNone}},
		"an unknown link is refused":  {"eth9", world.HoldUp, nil, nil},
	} {
		got, err := stack().Request(parttest.Seen(), c.holds, []string{c.link}, c.hold)
		parttest.Equal(t, name, got, c.want)
		parttest.Equal(t, name+": refused", err != nil, c.want == nil)
	}
}

func TestTheLinkOfTheRootFileSystemStaysUp(t *testing.T) {
	table, seen := stack(), parttest.Seen(parttest.NIC(2, "spare"))
	table.Bind(seen.Link(2), table.Fit(seen, seen.Link(2), roles.Device{}), nil)
	table.Pin(2)
	_, err := table.Request(seen, nil, []string{"spare"}, world.HoldDown)
	parttest.Equal(t, "down is refused", err != nil, true)
	table.Leave(nil)
	parttest.Equal(t, "active after Leave", active(table), "spare")
}

func TestFit(t *testing.T) {
	enslaved := parttest.NIC(2, "eth5")
	enslaved.Master = 9
	for name, c := range map[string]struct {
		link   kernel.Link
		device roles.Device
		want   part.Origin
	}{
		"a name goes before a pattern": {parttest.NIC(2, "enp1"), roles.Device{}, part.Declared},
		"by MAC":                       {parttest.NIC(7, "eth5"), roles.Device{}, part.Declared},
		"a pattern before every NIC":   {parttest.NIC(2, "enp2"), roles.Device{}, part.Matched},
		"a pattern for members":        {parttest.NIC(2, "swp1"), roles.Device{}, part.PatternMember},
		"any other wired NIC":          {parttest.NIC(2, "eth5"), roles.Device{}, part.EveryNIC},
		"wireless":                     {parttest.NIC(2, "wlan0"), roles.Device{Wireless: true}, part.Foreign},
		"a member of something else":   {enslaved, roles.Device{}, part.Foreign},
	} {
		table, seen := roles.New(), parttest.Seen(c.link)
		table.Configure(plan(
			&model.Link{Name: model.EveryNICName, Select: model.EveryNIC},
			&model.Link{Name: "enp*", Select: model.ByPattern, Match: model.Match{Name: "enp*"}},
			&model.Link{Name: "enp1"},
			&model.Link{Name: parttest.MAC(7).String(), Select: model.ByMAC, Match: model.Match{MAC: parttest.MAC(7).String()}},
			&model.Link{Name: "br0", Kind: "bridge", MemberPatterns: switchPorts()},
		), nil)
		parttest.Equal(t, name, table.Fit(seen, seen.Link(c.link.Index), c.device).Origin, c.want)
	}
}

func TestAReloadKeepsIDsAndRetiresTheRest(t *testing.T) {
	table := stack()
	before := changes(table)
	table.Configure(plan(&model.Link{Name: "eth1", Start: model.Auto}), nil)
	after := changes(table)
	parttest.Equal(t, "ID of eth1", after["eth1"].ID, before["eth1"].ID)
	parttest.Equal(t, "master of eth1", after["eth1"].Master, 0)
	parttest.Equal(t, "bond0 is retired and down", after["bond0"].Retired && !after["bond0"].Active, true)
}

func TestOneOfEveryNICIsElected(t *testing.T) {
	table, seen := roles.New(), parttest.Seen(parttest.NIC(2, "eth0"), parttest.NIC(3, "eth1"))
	table.Configure(plan(&model.Link{Name: model.EveryNICName, Select: model.EveryNIC, Start: model.Auto}), nil)
	for _, index := range seen.Indexes() {
		table.Bind(seen.Link(index), table.Fit(seen, seen.Link(index), roles.Device{}), nil)
	}
	table.Elect(3)
	all := changes(table)
	parttest.Equal(t, "the elected NIC", all["eth1"].Election, roles.Won)
	parttest.Equal(t, "the other NIC", all["eth0"].Election, roles.Lost)
	table.Release(3)
	parttest.Equal(t, "after the winner has gone", changes(table)["eth0"].Election, roles.Open)
}

func TestLowerLinksOfferTheMTUOfALease(t *testing.T) {
	for name, c := range map[string]struct {
		configured int
		leases     []int
		want       int
	}{
		"jumbo frames":              {0, []int{9000}, 9004},
		"a larger one follows":      {0, []int{4000, 9000}, 9004},
		"a smaller one follows":     {0, []int{9000, 4000}, 4004},
		"the headers count":         {0, []int{1500}, 1504},
		"the lease ends":            {0, []int{9000, 0}, 0},
		"the configured one counts": {2000, []int{9000}, 2004},
	} {
		table, p := roles.New(), plan(
			&model.Link{Name: "eth0"},
			&model.Link{Name: "bond0", Kind: "bond", Members: []string{"eth0"}},
			&model.Link{Name: "vlan5", Kind: "vlan", Parent: "bond0", Start: model.Auto, DHCP4: true, MTU: c.configured},
		)
		p.Specs = map[string]kind.Spec{"bond0": parttest.Spec{}, "vlan5": parttest.Spec{Is: kind.Traits{Overhead: 4}}}
		table.Configure(p, nil)
		for _, mtu := range c.leases {
			table.LeaseMTU(table.Planned("vlan5"), mtu, nil)
		}
		parttest.Equal(t, name, changes(table)["eth0"].MinMTU, c.want)
	}
}

func TestAMemberByPatternOffersTheMTUOfALease(t *testing.T) {
	table, seen := roles.New(), parttest.Seen(parttest.NIC(2, "swp1"))
	table.Configure(plan(&model.Link{Name: "br0", Kind: "bridge", Start: model.Auto, DHCP4: true, MemberPatterns: switchPorts()}), nil)
	table.Bind(seen.Link(2), table.Fit(seen, seen.Link(2), roles.Device{}), nil)
	table.LeaseMTU(table.Planned("br0"), 9000, nil)
	parttest.Equal(t, "swp1", changes(table)["swp1"].MinMTU, 9000)
}

func switchPorts() []*pattern.Pattern {
	p, _ := pattern.Compile("swp.*")
	return []*pattern.Pattern{p}
}
