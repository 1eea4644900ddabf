package bond

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/kind"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/setting/settingtest"
)

func settings(text string) []model.Setting { return settingtest.Settings(Kind, text) }

func parse(own, eth0 string) (kind.Spec, []model.Problem) {
	members := []*model.Link{{Name: "eth0", Settings: settings(eth0)}, {Name: "eth1"}}
	return Kind.Resolve(&model.Link{Name: "bond0", Members: []string{"eth0", "eth1"}, Settings: settings(own)}, kind.Neighbours{Members: members})
}

func specOf(text string) kind.Spec {
	s, _ := parse(text, "")
	return s
}

// bondWith is a running bond that has the defaults but for the given options.
func bondWith(text string, members ...*kernel.Link) kind.View {
	self := &kernel.Link{Index: 1, Up: true, Carrier: true, Data: settingtest.Data(rows(options...), text)}
	return kind.View{Self: kind.Port{Link: self}, Members: members}
}

// member is ethN, active and with carrier, but for the attributes, which come as pairs of type and value.
func member(n int, attrs ...uint16) *kernel.Link {
	m := &kernel.Link{Index: 10 + n, Name: fmt.Sprint("eth", n), Master: 1, Up: true, Carrier: true}
	for pair := range slices.Chunk(attrs, 2) {
		m.PortData = m.PortData.With(pair[0], kernel.Number(pair[1]))
	}
	return m
}

func TestRecognise(t *testing.T) {
	for text, want := range map[string]bool{
		"": false, "bond-slaves none": true, "slaves eth0": true, "use bond": true, "bond-mode 1": true, "bond-miimon 100": false,
		"bond-master bond0|bond-mode 1|bond-slaves none": false, "bond-master bond1|bond-slaves eth0": true,
	} {
		if _, got := Kind.Recognise("bond0", settingtest.Options(text)); got != want {
			t.Errorf("%q: a bond is %v, want %v", text, got, want)
		}
	}
}

func TestProblems(t *testing.T) {
	for _, c := range []struct {
		own, eth0, want string
		broken          bool
	}{
		{own: "bond-mode 4|bond-lacp-rate 1|bond-updelay 200", eth0: "bond-mode 802.3ad"},
		{own: "bond-mode 1|bond-lacp-rate slow|bond-arp-ip-target 192.0.2.1;+192.0.2.2"},
		{own: "bond-mode active-passive", want: `:1: error: bond-mode: "active-passive"`, broken: true},
		{eth0: "bond-mode 7", want: `error: bond-mode: "7"`, broken: true},
		{own: "bond-miimon fast", want: `error: bond-miimon: "fast"`},
		{own: "bond-arp-ip-target 2001:db8::1", want: "not the IPv4 address"},
		{own: "bond-mode 4|bond-ad-actor-system 01:00:00:00:00:01", want: "multicast"},
		{own: "bond-lacp-rate fast", want: "no effect in mode balance-rr"},
		{own: "bond-prio eth0=1", want: "no effect in mode balance-rr"},
		{own: "bond-miimon 100|bond-arp-interval 100", want: "beside bond-miimon"},
		{own: "bond-updelay 100", want: "without bond-miimon"},
		{own: "bond-miimon 100|bond-updelay 250", want: "the kernel uses 200"},
		{own: "bond-mode 4|bond-miimon 0", want: "netup uses 100"},
		{own: "bond-miimon 100|bond-miimon 50", want: `"50" replaces the "100"`},
		{own: "bond-mode 1", eth0: "bond-mode 2", want: `no effect beside the "1"`},
		{own: "bond-mode 1|bond-primary eht0", want: `did you mean "eth0"`},
		{own: "bond-queue-id eth7:1", want: `"eth7" is not a member`},
	} {
		s, problems := parse(c.own, c.eth0)
		settingtest.WantProblem(t, c.own+c.eth0, problems, c.want)
		if (s == nil) != c.broken {
			t.Errorf("%q: the spec is %v", c.own, s)
		}
	}
}

func TestTune(t *testing.T) {
	failed := member(1, unix.IFLA_BOND_SLAVE_LINK_FAILURE_COUNT, 1)
	for _, c := range []struct {
		name, before, file string
		view               kind.View
		want               string
	}{
		{"what is not given stays", "", "", bondWith("bond-miimon 50|bond-min-links 2"), ""},
		{"a rounded delay matches", "", "bond-miimon 100|bond-updelay 250", bondWith("bond-miimon 100|bond-updelay 200"), ""},
		{"a new interval rescales the delays", "", "bond-miimon 50|bond-updelay 200", bondWith("bond-miimon 100|bond-updelay 200"),
			"set bond-miimon 50; set bond-updelay 200"},
		{"a new mode", "", "bond-mode 1", bondWith("", member(0)), "! leave its master, set down, set bond-mode 1"},
		{"the default mode", "", "", bondWith("bond-mode 1"), "! set down, set bond-mode balance-rr"},
		{"an option that needs the bond down", "", "bond-mode 4|bond-lacp-rate fast", bondWith("bond-mode 4", member(0)),
			"! set down, set bond-lacp-rate fast"},
		{"a removed option", "bond-min-links 2|bond-arp-ip-target 192.0.2.1", "", bondWith("bond-min-links 2|bond-arp-ip-target 192.0.2.1"),
			"set bond-arp-ip-target; set bond-min-links 0"},
		{"LACP keeps its monitor", "bond-mode 4|bond-miimon 50", "bond-mode 4", bondWith("bond-mode 4|bond-miimon 50"), "set bond-miimon 100"},
		{"an absent primary", "", "bond-mode 1|bond-primary eth1", bondWith("bond-mode 1", member(0)), ""},
		{"a present primary", "", "bond-mode 1|bond-primary eth1", bondWith("bond-mode 1", member(0), member(1)), "set bond-primary eth1"},
		{"an active member", "", "bond-mode 1|bond-active-slave eth1", bondWith("bond-mode 1", member(0), member(1)), "set bond-active-slave eth1"},
		{"a failover stays", "", "bond-mode 1|bond-active-slave eth1", bondWith("bond-mode 1", member(0), failed), ""},
		{"a policy that the kernel lacks", "", "bond-mode 4|bond-ad-select actor_port_prio", bondWith("bond-mode 4", member(0)), ""},
	} {
		if c.before != "" {
			c.view.Previous = specOf(c.before)
		}
		if got := settingtest.Steps(specOf(c.file).Tune(c.view)); got != c.want {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}

func TestOptionThatTheKernelLacks(t *testing.T) {
	s, v := specOf("bond-mode 1|bond-ns-ip6-target 2001:db8::1|bond-arp-missed-max 5"), bondWith("", member(0))
	v.Self.Data = settingtest.Data(rows(options[0]), "bond-mode 1")
	if steps, note := s.Tune(v), s.Carries(v).Note; steps != nil || !strings.Contains(note, "no bond-ns-ip6-target") {
		t.Errorf("got steps %v and note %q", steps, note)
	}
}

func TestTooManyTargets(t *testing.T) {
	text := "bond-arp-ip-target"
	for i := range maxTargets + 1 {
		text += fmt.Sprint(" 192.0.2.", i+1)
	}
	s, problems := parse(text, "")
	settingtest.WantProblem(t, text, problems, `"192.0.2.17" is one too many`)
	if got := settingtest.Steps(s.Tune(bondWith(""))); got != "set "+strings.TrimSuffix(text, " 192.0.2.17") {
		t.Errorf("got %q", got)
	}
}

func TestJoin(t *testing.T) {
	s, _ := parse("bond-mode 1|bond-queue-id eth0:2 eth1:3", "bond-prio -5")
	m := member(0, unix.IFLA_BOND_SLAVE_QUEUE_ID, 2, unix.IFLA_BOND_SLAVE_PRIO, 0)
	if got := settingtest.Steps(s.(kind.Master).Join(bondWith(""), kind.Port{Link: m})); got != "set bond-prio -5" {
		t.Errorf("a member: got %q", got)
	}
	m.Master = 0
	if got := settingtest.Steps(s.(kind.Master).Join(bondWith(""), kind.Port{Link: m})); got != "set down, join its master" {
		t.Errorf("a NIC that is up: got %q", got)
	}
}

func TestWhetherTheMACComesFromAMember(t *testing.T) {
	for text, want := range map[string]bool{"bond-mode 1": true, "bond-mode 1|bond-fail-over-mac follow": false, "bond-fail-over-mac active": true} {
		if got := specOf(text).Traits().MAC.FromMember; got != want {
			t.Errorf("%q: FromMember is %v", text, got)
		}
	}
}
