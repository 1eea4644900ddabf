package rename_test

import (
	"testing"

	"github.com/netup/netup/engine/internal/part"
	"github.com/netup/netup/engine/internal/parttest"
	"github.com/netup/netup/engine/internal/rename"
	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/observed"
)

func byMAC(last byte, to string) model.Rename {
	return model.Rename{From: model.Match{MAC: parttest.MAC(last).String()}, To: to}
}

func TestWanted(t *testing.T) {
	seen := parttest.Seen(parttest.NIC(2, "eth0"), parttest.NIC(3, "eth1"), parttest.NIC(4, "lan"))
	for name, c := range map[string]struct {
		rules []model.Rename
		want  string
	}{
		"by MAC":                      {[]model.Rename{byMAC(2, "wan")}, "wan"},
		"another NIC's rule":          {[]model.Rename{byMAC(3, "wan")}, ""},
		"has its name":                {[]model.Rename{byMAC(2, "eth0")}, ""},
		"has another NIC's name":      {[]model.Rename{byMAC(3, "eth0"), byMAC(2, "eth1")}, "eth1"},
		"the first match":             {[]model.Rename{{From: model.Match{Name: "eth*", Nth: 1}, To: "wan"}}, "wan"},
		"the first match was renamed": {[]model.Rename{{From: model.Match{Name: "eth*", Nth: 1}, To: "lan"}}, ""},
	} {
		parttest.Equal(t, name, rename.Names{}.Wanted(c.rules, seen, seen.Link(2)), c.want)
	}
}

func TestChanges(t *testing.T) {
	swap := []model.Rename{byMAC(2, "eth1"), byMAC(3, "eth0")}
	down, up := parttest.NIC(2, "eth0"), kernel.Link{Index: 2, Name: "eth0", Up: true}
	toWAN, toEth1 := kernel.Rename{Index: 2, Name: "wan"}, kernel.Rename{Index: 2, Name: "eth1"}
	for name, c := range map[string]struct {
		link            *observed.Link
		to              string
		occupantManaged bool
		want            []kernel.Change
	}{
		"down":                       {parttest.Link(down), "wan", false, []kernel.Change{toWAN}},
		"up and idle":                {parttest.Link(up, "fe80::2/64"), "wan", false, []kernel.Change{kernel.SetUp{Index: 2}, toWAN}},
		"in use":                     {parttest.Link(up, "192.0.2.5/24"), "wan", false, nil},
		"a swap needs a third name":  {parttest.Link(down), "eth1", false, []kernel.Change{kernel.Rename{Index: 3, Name: "rename3"}, toEth1}},
		"a managed occupant is left": {parttest.Link(down), "eth1", true, []kernel.Change{toEth1}},
	} {
		got, err := rename.Names{}.Changes(swap, parttest.Seen(c.link.Link, parttest.NIC(3, "eth1")), c.link, c.to, c.occupantManaged)
		parttest.Equal(t, name, got, c.want)
		parttest.Equal(t, name+": refused", err != nil, c.want == nil)
	}
}

func TestAFailedRenameBacksOff(t *testing.T) {
	var p rename.Pending
	parttest.Equal(t, "first failure", p.Failed(parttest.Now, 2, "busy"), true)
	parttest.Equal(t, "second failure", p.Failed(parttest.Now, 2, "name\ntaken"), false)
	parttest.Equal(t, "may try", p.MayTry(parttest.Now, 2), false)
	p.Postpone(parttest.Now, 3)
	due, next := p.Due(parttest.Now)
	parttest.Equal(t, "due", due, []int{3})
	parttest.Equal(t, "pause", next.Sub(parttest.Now), part.BackOff(2))
	parttest.Equal(t, "problems", p.Problems(), []string{"name taken"})
	p.Forget(2)
	parttest.Equal(t, "problems after Forget", p.Problems(), nil)
}
