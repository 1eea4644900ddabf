package vlan

import (
	"fmt"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/kind"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/setting/settingtest"
)

func read(name, text string) (parent string, s kind.Spec, problems []model.Problem) {
	lines := settingtest.Options(text)
	shape, ok := Kind.Recognise(name, lines)
	if ok {
		s, problems = Kind.Resolve(&model.Link{Name: name, Settings: append(shape.Implied, settingtest.Settings(Kind, text)...)}, kind.Neighbours{})
	}
	return shape.Parent.Value, s, problems
}

func TestNames(t *testing.T) {
	for _, c := range []struct{ name, text, want, problem string }{
		{"eth0.5", "", "5 on eth0", ""},
		{"eth0.0010", "", "10 on eth0", ""},
		{"eth0.900.12", "", "12 on eth0.900", ""},
		{"vlan0042", "vlan-raw-device eth1", "42 on eth1", ""},
		{"mgmt", "vlan-raw-device eth1|vlan-id 7", "7 on eth1", ""},
		{"eth0.5", "vlan-raw-device eth1|vlan-id 7", "7 on eth1", ""},
		{"eth0.5", "vlan-gvrp perhaps", "5 on eth0", `"perhaps"`},
		{"vlan5", "", "", ""},
		{"eth0.", "", "", ""},
		{".5", "", "", ""},
		{"eth0.4095", "", "", `"4095"`},
		{"eth0.0", "", "", `"0"`},
		{"eth0.5", "vlan-protocol 802.1x", "", `"802.1x"`},
		{"mgmt", "vlan-raw-device eth1", "", "add vlan-id"},
	} {
		parent, s, problems := read(c.name, c.text)
		settingtest.WantProblem(t, c.name+" "+c.text, problems, c.problem)
		got := ""
		if s != nil {
			got = fmt.Sprint(s.Summary()[0].Value, " on ", parent)
		}
		if got != c.want {
			t.Errorf("%s %q: got %q, want %q", c.name, c.text, got, c.want)
		}
	}
}

func TestTune(t *testing.T) {
	const reorderAndGVRP = uint32(3)
	data := kernel.Attrs("").With(unix.IFLA_VLAN_ID, kernel.Number(uint16(5))).With(unix.IFLA_VLAN_PROTOCOL, "\x88\xa8").
		With(unix.IFLA_VLAN_FLAGS, kernel.Number(reorderAndGVRP)+kernel.Number(^uint32(0)))
	for _, c := range []struct{ before, file, want string }{
		{"", "", ""},
		{"", "vlan-gvrp yes|vlan-protocol 802.1AD", ""},
		{"", "vlan-id 6", "does not fit"},
		{"vlan-protocol 802.1ad", "", "does not fit"},
		{"vlan-gvrp yes", "vlan-mvrp yes", "set vlan-gvrp no; set vlan-mvrp yes"},
	} {
		_, before, _ := read("eth0.5", c.before)
		_, s, _ := read("eth0.5", c.file)
		view, got := kind.View{Self: kind.Port{Link: &kernel.Link{Parent: 2, Data: data}}, Previous: before}, "does not fit"
		if s.Fits(view, 2) {
			got = settingtest.Steps(s.Tune(view))
		}
		if s.Fits(view, 3) {
			t.Errorf("%q fits on another parent", c.file)
		}
		if got != c.want {
			t.Errorf("%q after %q: got %q, want %q", c.file, c.before, got, c.want)
		}
	}
}
