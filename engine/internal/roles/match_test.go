package roles_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/netup/netup/engine/internal/part"
	"github.com/netup/netup/engine/internal/roles"
	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/match"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/observed"
)

// machine has three NICs, a Wi-Fi card, and a container's links.
type machine struct {
	*roles.Table
	seen      *observed.State
	hardware  map[string]*match.Hardware
	known     map[part.ID]roles.Role
	inspected int
}

func mac(last byte) model.MAC { return model.MAC{2, 0, 0, 0, 0, last} }

func newMachine() *machine {
	m := &machine{Table: roles.New(), seen: observed.New(func(int) {}), known: map[part.ID]roles.Role{}, hardware: map[string]*match.Hardware{
		"eth0":  {Ready: true, Driver: "virtio_net", Properties: []string{"ID_PATH=pci-0000:00:03.0"}},
		"eth1":  {Ready: true, Driver: "virtio_net", Properties: []string{"ID_PATH=pci-0000:00:04.0"}},
		"enp5":  {Ready: true, Driver: "mlx5_core"},
		"wlan0": {Ready: true, Wireless: true},
		"veth9": {Ready: true, Driver: "veth"},
		"cni0":  {Ready: true, Driver: "bridge"},
	}}
	m.Inspect = func(_ int, name string) *match.Hardware { m.inspected++; return m.hardware[name] }
	for i, l := range []kernel.Link{
		{Name: "eth0", AltNames: []string{"ens3"}, PermanentMAC: mac(0xa)}, {Name: "eth1"}, {Name: "enp5"}, {Name: "wlan0"},
		{Name: "veth9", Kind: "veth"}, {Name: "cni0", Kind: "bridge"},
	} {
		l.Index, l.Ethernet, l.MAC = i+1, true, mac(byte(i+1))
		m.seen.Apply(kernel.LinkSeen{Link: l})
	}
	return m
}

func (m *machine) change(name string, edit func(*kernel.Link)) {
	l := m.seen.Named(name).Link
	edit(&l)
	m.seen.Apply(kernel.LinkSeen{Link: l})
}

// assign returns each device that has a role, with the role's key and its master's.
func (m *machine) assign() string {
	for _, index := range m.InOrderOfChoice(m.seen) {
		l := m.seen.Link(index)
		m.Bind(l, m.Fit(m.seen, l, roles.Device{Wireless: m.hardware[l.Name].Wireless}), nil)
	}
	for _, r := range m.Changes() {
		m.known[r.ID] = r
	}
	var words []string
	for _, index := range m.seen.Indexes() {
		for _, r := range m.known {
			if r.Device == index && r.Origin != part.Foreign {
				words = append(words, strings.TrimSuffix(fmt.Sprintf("%s=%s<%s", m.seen.Link(index).Name, r.Config.Name, m.known[r.Master].Name), "<"))
			}
		}
	}
	return strings.Join(words, " ")
}

func (m *machine) want(t *testing.T, want string) {
	t.Helper()
	if got := m.assign(); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func is(trait model.Trait, patterns ...string) model.Condition {
	return model.Condition{Trait: trait, Patterns: patterns}
}

func not(trait model.Trait, patterns ...string) model.Condition {
	return model.Condition{Trait: trait, Patterns: patterns, Not: true}
}

func atPath(pattern string) model.Condition {
	return model.Condition{Trait: model.UdevProperty, Property: "ID_PATH", Patterns: []string{pattern}}
}

func picks(key string, how model.Select, conditions ...model.Condition) *model.Link {
	return &model.Link{Name: key, Select: how, Start: model.Auto, Match: model.Match{Conditions: conditions}}
}

func argument(name string, dhcp bool) *model.Link {
	l := picks(name, model.ByName, is(model.AnyName, name))
	l.Source, l.DHCP4 = model.Arguments, dhcp
	return l
}

func TestConditions(t *testing.T) {
	type links = []*model.Link
	unmanaged := model.Condition{Unless: []model.Match{{Conditions: []model.Condition{is(model.Driver, "mlx5*")}}}}
	for name, c := range map[string]struct {
		links links
		want  string
	}{
		"an alternative name": {links{picks("en*", model.ByPattern, is(model.AnyName, "en*"))}, "eth0=en* enp5=en*"},
		"the name alone":      {links{picks("ens3", model.ByName, is(model.LinkName, "ens3")), picks("en*", model.ByPattern, is(model.LinkName, "en*"))}, "enp5=en*"},
		"a negated class":     {links{picks("p", model.ByPattern, is(model.LinkName, "eth[!0]"))}, "eth1=p"},
		"the permanent MAC":   {links{picks("a", model.ByMAC, is(model.PermanentMAC, mac(1).String())), picks("b", model.ByMAC, is(model.PermanentMAC, mac(0xa).String()))}, "eth0=b"},
		"the current MAC":     {links{picks("a", model.ByMAC, is(model.CurrentMAC, mac(1).String()))}, "eth0=a"},
		"a driver and a path": {links{picks("*", model.EveryNIC, is(model.Driver, "virtio*"), atPath("*:04.0"))}, "eth1=*"},
		"only wired NICs":     {links{picks("p", model.ByPattern, is(model.LinkType, "ether"), not(model.Driver, "mlx5_core"))}, "eth0=p eth1=p"},
		"a type or a kind":    {links{picks("w", model.ByPattern, is(model.LinkType, "wlan", "bridge")), picks("v", model.ByPattern, is(model.LinkKind, "veth"))}, "wlan0=w veth9=v cni0=w"},
		"no kind":             {links{picks("*", model.EveryNIC, not(model.LinkKind, "*"))}, "eth0=* eth1=* enp5=*"},
		"one NIC each":        {links{picks("*", model.FirstFit), picks("*#2", model.FirstFit)}, "eth0=* eth1=*#2"},
		"unmanaged":           {links{picks("*", model.EveryNIC, unmanaged)}, "eth0=* eth1=*"},
		"the first that fits": {links{
			picks("eth1", model.ByName, is(model.AnyName, "eth1")), picks("*", model.EveryNIC, is(model.Driver, "virtio_net")),
			picks("eth0", model.ByName, is(model.AnyName, "eth0")), picks("enp5", model.ByName, is(model.AnyName, "enp5")),
		}, "eth0=* eth1=eth1 enp5=enp5"},
		"a name whose other condition fails": {links{picks("eth0", model.ByName, is(model.Driver, "e1000"))}, ""},
		"a plain name first, a plain * last": {links{picks("*", model.EveryNIC), picks("eth*", model.ByPattern, is(model.AnyName, "eth*")), {Name: "eth1"}}, "eth0=eth* eth1=eth1 enp5=*"},
		"arguments": {links{
			picks("m", model.ByMAC, is(model.PermanentMAC, mac(3).String())), picks("*", model.EveryNIC, is(model.AnyName, "*")),
			argument("eth0", true), argument("eth1", false), argument("enp5", true),
		}, "eth0=eth0 eth1=* enp5=m"},
		"members": {links{
			picks("eth*", model.ByPattern, is(model.LinkName, "eth*")), picks("m", model.ByMAC, is(model.PermanentMAC, mac(3).String())),
			{Name: "br0", Kind: "bridge", Start: model.Auto, Members: []string{"eth*", "m"}},
		}, "eth0=eth*<br0 eth1=eth*<br0 enp5=m<br0"},
	} {
		t.Run(name, func(t *testing.T) {
			m := newMachine()
			m.Configure(plan(c.links...), nil)
			m.want(t, c.want)
			m.want(t, c.want)
		})
	}
}

func TestPlainPlansInspectNothing(t *testing.T) {
	m := newMachine()
	m.Configure(plan(picks("*", model.EveryNIC), picks("eth1", model.ByName, is(model.AnyName, "eth1"))), nil)
	if m.want(t, "eth0=* eth1=eth1 enp5=*"); m.inspected != 0 {
		t.Errorf("%d inspections", m.inspected)
	}
}

func TestAVLANStandsOnTheNICWhicheverRoleHasIt(t *testing.T) {
	for parent, want := range map[string]int{"eth1": 2, "eth*": 1} {
		m := newMachine()
		m.Configure(plan(
			picks("eth*", model.ByPattern, is(model.LinkName, "eth*")), picks("eth1", model.ByName, is(model.LinkName, "eth1")),
			&model.Link{Name: "vlan5", Kind: "vlan", Parent: parent, Start: model.Auto, MTU: 9000},
		), nil)
		m.want(t, "eth0=eth* eth1=eth*")
		if below := m.known[m.known[m.Planned("vlan5")].Parent]; below.Device != want || below.MinMTU != 9000 || len(below.Children) != 1 {
			t.Errorf("on %s it stands on %+v", parent, below)
		}
		if !m.Shadowed(m.seen, m.Planned("eth1")) {
			t.Error("eth1 is still awaited")
		}
		m.seen.Apply(kernel.LinkGone{Index: 2})
		m.Release(2)
		if m.assign(); m.Shadowed(m.seen, m.Planned("eth1")) || m.known[m.Planned("vlan5")].Parent != m.Planned(parent) {
			t.Error("the NIC has gone, and its role is not back")
		}
	}
}

func TestTheOneNIC(t *testing.T) {
	m := newMachine()
	m.change("eth1", func(l *kernel.Link) { l.Carrier = true })
	m.Configure(plan(picks("*", model.FirstFit), picks("*#2", model.FirstFit)), nil)
	m.want(t, "eth0=*#2 eth1=*")

	m.seen.Apply(kernel.LinkGone{Index: 2})
	m.Release(2)
	m.want(t, "eth0=*#2 enp5=*")

	m.Configure(plan(picks("*", model.FirstFit, is(model.Driver, "virtio_net"))), nil)
	m.want(t, "eth0=*")
}

func TestANICKeepsItsRoleWithAnotherMAC(t *testing.T) {
	cfg := picks("m", model.ByMAC, is(model.PermanentMAC, mac(2).String()))
	cfg.MAC = mac(0x22)
	m := newMachine()
	m.Configure(plan(cfg), nil)
	m.want(t, "eth1=m")
	m.change("eth1", func(l *kernel.Link) { l.MAC = mac(0x33) })
	m.want(t, "eth1=m")

	restarted := newMachine()
	restarted.change("eth1", func(l *kernel.Link) { l.MAC = cfg.MAC })
	restarted.Configure(plan(cfg), nil)
	restarted.want(t, "eth1=m")
}

func TestAPathWaitsForUdev(t *testing.T) {
	m := newMachine()
	finished := m.hardware["eth0"]
	m.hardware["eth0"] = &match.Hardware{}
	m.Configure(plan(picks("p", model.EveryNIC, atPath("*:03.0")), picks("*", model.EveryNIC, is(model.LinkName, "eth*"))), nil)
	m.want(t, "eth1=*")
	m.hardware["eth0"] = finished
	m.want(t, "eth0=p eth1=*")

	// udev's later events take nothing away.
	m.hardware["eth0"] = &match.Hardware{}
	m.Forget(1)
	m.want(t, "eth0=p eth1=*")
}
