package link_test

import (
	"testing"

	"github.com/netup/netup/engine/internal/link"
	"github.com/netup/netup/engine/internal/part"
	"github.com/netup/netup/engine/internal/parttest"
	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/kind"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/reason"
)

func view(l kernel.Link) kind.View { return kind.View{Self: kind.Port{Link: &l}} }

var bond = &model.Link{Name: "bond0", Kind: "bond"}

func TestCheck(t *testing.T) {
	right, wrong := view(kernel.Link{Index: 5, Kind: "bond"}), view(kernel.Link{Index: 5, Kind: "dummy"})
	for name, c := range map[string]struct {
		facts link.Facts
		want  reason.Code
	}{
		"fits":                         {link.Facts{Spec: parttest.Spec{}, View: right}, ""},
		"another kind has the name":    {link.Facts{Spec: parttest.Spec{}, View: wrong}, reason.NameTaken},
		"does not fit":                 {link.Facts{Spec: parttest.Spec{Misfit: true}, View: right}, reason.Rebuilding},
		"carries the root file system": {link.Facts{Spec: parttest.Spec{Misfit: true}, View: right, Pinned: true}, ""},
		"parent is missing":            {link.Facts{Spec: parttest.Spec{}, Parent: link.Parent{ID: 1}}, reason.ParentNotReady},
		"parent is ready":              {link.Facts{Spec: parttest.Spec{}, Parent: link.Parent{ID: 1, Index: 2, Ready: true}}, ""},
	} {
		var b link.Builder
		c.facts.Config = bond
		parttest.Equal(t, name, b.Check(&link.Claim{}, c.facts).Code, c.want)
		parttest.Equal(t, name+": rebuilding", b.Rebuilding(), c.want == reason.Rebuilding)
	}
}

func TestSetUp(t *testing.T) {
	for name, c := range map[string]struct {
		up, ready, keepDown bool
		want                string
	}{
		"down":                       {want: "set up"},
		"up":                         {up: true},
		"set down by something else": {ready: true, want: "set up (repair)"},
		"link-down":                  {up: true, keepDown: true, want: "set down (interrupts)"},
	} {
		var b link.Builder
		b.SetReady(c.ready)
		r := b.SetUp(link.Facts{Config: &model.Link{KeepDown: c.keepDown}, View: view(kernel.Link{Up: c.up, Carrier: c.up})})
		parttest.Equal(t, name, parttest.Steps(r), c.want)
		parttest.Equal(t, name+": kept down", r.Wait.Code == reason.KeptDown, c.keepDown)
	}
}

func TestTuneAndDelete(t *testing.T) {
	spec := parttest.Spec{Tuning: []kind.Step{{Changes: []kernel.Change{kernel.SetData{What: "mode"}}, Interrupts: true}}}
	for name, c := range map[string]struct {
		facts        link.Facts
		tune, delete string
	}{
		"hardware is never deleted": {link.Facts{Config: &model.Link{Description: "uplink"}}, `set alias "uplink"`, ""},
		"a link that netup makes":   {link.Facts{Config: bond, Spec: spec}, "set mode (interrupts)", "delete the link"},
		// Delete knows of no pin: package roles keeps such a link wanted.
		"carries the root file system": {link.Facts{Config: bond, Spec: spec, Pinned: true}, "", "delete the link"},
	} {
		var claim link.Claim
		l := parttest.NIC(2, "eth0")
		c.facts.View = view(l)
		parttest.Equal(t, name, parttest.Steps(claim.Tune(c.facts)), c.tune)
		r, _ := claim.Delete(parttest.Link(l))
		parttest.Equal(t, name+": delete", parttest.Steps(r), c.delete)
	}
}

func TestMembership(t *testing.T) {
	var claim link.Claim
	master := link.Master{Name: "bond0", Spec: parttest.Spec{}, View: view(kernel.Link{Index: 5})}
	free, member := link.Facts{View: view(kernel.Link{Index: 2})}, link.Facts{View: view(kernel.Link{Index: 2, Master: 5})}
	leave := func(keep link.Master) string {
		return parttest.Steps(claim.Leave(member.View.Self.Link, keep, part.Required))
	}

	parttest.Equal(t, "master is not ready", claim.Join(free, master, false).Wait.Code, reason.MasterNotReady)
	master.Ready = true
	parttest.Equal(t, "master is ready", parttest.Steps(claim.Join(free, master, false)), "join its master")
	parttest.Equal(t, "a master that netup did not give it", leave(link.Master{}), "")
	claim.TuneMember(member, master)
	parttest.Equal(t, "a master that is still wanted", leave(master), "")
	parttest.Equal(t, "a master that is no longer wanted", leave(link.Master{}), "leave its master (interrupts)")
	parttest.Equal(t, "taken out by something else", parttest.Steps(claim.Join(free, master, false)), "join its master (repair)")
}

func TestUnused(t *testing.T) {
	for prefix, want := range map[string]bool{"fe80::2/64": true, "192.0.2.5/24": false, "2001:db8::5/64": false} {
		parttest.Equal(t, prefix, link.Unused(parttest.Link(parttest.NIC(2, "eth0"), prefix), false), want)
	}
	parttest.Equal(t, "under a VLAN", link.Unused(parttest.Link(parttest.NIC(2, "eth0")), true), false)
}
