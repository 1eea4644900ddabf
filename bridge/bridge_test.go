package bridge

import (
	"testing"

	"golang.org/x/sys/unix"

	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/kind"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/setting/settingtest"
)

func settings(text string) []model.Setting { return settingtest.Settings(Kind, text) }

// tagged stands for a VLAN on top of the bridge.
type tagged struct {
	kind.Spec
	id uint16
}

func (t tagged) Tag() (uint16, model.Option) { return t.id, model.Option{} }

func parse(own, eth0 string, children ...kind.Child) (kind.Spec, []model.Problem) {
	link := &model.Link{Name: "br0", Members: []string{"eth0"}, Settings: settings(own)}
	return Kind.Resolve(link, kind.Neighbours{Members: []*model.Link{{Name: "eth0", Settings: settings(eth0)}}, Children: children})
}

func specOf(own, eth0 string, children ...kind.Child) kind.Spec {
	s, _ := parse(own, eth0, children...)
	return s
}

// bridgeWith is a bridge that has the defaults but for the given options, and 1 in the further attributes.
func bridgeWith(text string, set ...uint16) kind.View {
	data := settingtest.Data(options, text)
	for _, attr := range append(set, unix.IFLA_BR_VLAN_DEFAULT_PVID) {
		data = data.With(attr, kernel.Number(uint16(1)))
	}
	return kind.View{Self: kind.Port{Link: &kernel.Link{Index: 1, Data: data}, VLANs: []kernel.VLANRange{native(1)}}}
}

func TestProblems(t *testing.T) {
	for _, c := range []struct{ own, eth0, want string }{
		{"bridge-fd 0|bridge-hello 1.5|bridge-maxwait 0|bridge-pathcost eth0 7|bridge-hw eth0", "bridge-learning off", ""},
		{"bridge-stp on|bridge-fd 0", "", "the kernel uses 2"},
		{"bridge-hello 11", "", `warning: bridge-hello: "11"`},
		{"bridge-portprio eth0 128", "", `"128" is not a whole number from 0 to 63`},
		{"bridge-pathcosts eth1=4", "", `"eth1" is not a member`},
		{"bridge-hw 02:00:00", "", "not a MAC"},
		{"bridge-hw 01:00:00:00:00:01", "", "must be even"},
		{"bridge-vlan-aware yes|bridge-vids 10 30-20", "", `"30-20"`},
		{"", "bridge-access 5", "unless br0 has bridge-vlan-aware yes"},
		{"", "bridge-stp on", "no effect on a port"},
	} {
		s, problems := parse(c.own, c.eth0)
		settingtest.WantProblem(t, c.own+c.eth0, problems, c.want)
		if s == nil {
			t.Errorf("%q costs the whole bridge", c.own)
		}
	}
}

func TestTune(t *testing.T) {
	for _, c := range []struct {
		name, before, file string
		view               kind.View
		want               string
	}{
		{"what is not given stays", "", "", bridgeWith("bridge-fd 4|bridge-vlan-aware yes"), ""},
		{"spanning tree goes off before the delay", "", "bridge-fd 0", bridgeWith("bridge-stp on"), "set bridge-stp off; set bridge-fd 0"},
		{"jiffies round down", "", "bridge-hello 1.01", bridgeWith("bridge-hello 1"), ""},
		{"the root's timers", "", "bridge-stp on|bridge-fd 4", bridgeWith("bridge-stp on", unix.IFLA_BR_ROOT_PORT), ""},
		{"a topology change", "", "bridge-ageing 100", bridgeWith("bridge-ageing 30", unix.IFLA_BR_TOPOLOGY_CHANGE), ""},
		{"a removed option", "bridge-mcsnoop no", "", bridgeWith("bridge-mcsnoop no"), "set bridge-mcsnoop yes"},
	} {
		c.view.Previous = specOf(c.before, "")
		if got := settingtest.Steps(specOf(c.file, "").Tune(c.view)); got != c.want {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}

func TestPortVLANs(t *testing.T) {
	const aware = "bridge-vlan-aware yes|"
	fresh, used := []kernel.VLANRange{native(1)}, []kernel.VLANRange{native(1), {First: 10, Last: 12}, {First: 99, Last: 99}}
	for _, c := range []struct {
		before, file, eth0 string
		have               []kernel.VLANRange
		want               string
	}{
		{"", "", "", nil, ""},
		{"", "bridge-vids 2-4094", "", fresh, "add VLANs 2-4094"},
		{"", "bridge-vids 10-12|bridge-pvid 11", "", fresh, "add VLANs 10 11 12; remove VLANs 1"},
		{"", "bridge-vids 10|bridge-trunk 20", "bridge-allow-untagged no", fresh, "add VLANs 10 20; remove VLANs 1"},
		{"", "bridge-vids 10", "bridge-vids 20", fresh, "add VLANs 20"},
		{"", "bridge-vids 10", "bridge-access 5", fresh, "add VLANs 5; remove VLANs 1"},
		{"", "bridge-vids 10-12", "", used, ""},
		{"", "bridge-vids 10-12 2O 11-13 30", "", fresh, "add VLANs 10-13 30"}, // 2O has a letter, and costs only itself
		{"bridge-vids 10-12", "bridge-vids 10", "", used, "remove VLANs 11-12"},
		{"bridge-vids 10-12", "", "", used, "remove VLANs 10-12"},
		{"", "bridge-vids 10", "bridge-pvid 0", fresh, "add VLANs 10; remove VLANs 1"},
		{"", "bridge-vids 10|bridge-default-pvid 7", "", fresh, "add VLANs 7 10; remove VLANs 1"},
		{"", "bridge-vids 10|bridge-default-pvid 0", "", nil, "add VLANs 10"},
	} {
		v := bridgeWith(aware)
		v.Previous = specOf(aware+c.before, "")
		port := kind.Port{Link: &kernel.Link{Index: 2, Name: "eth0", Master: 1}, VLANs: c.have}
		if got := settingtest.Steps(specOf(aware+c.file, c.eth0).(kind.Master).Join(v, port)); got != c.want {
			t.Errorf("%q and %q after %q: got %q, want %q", c.file, c.eth0, c.before, got, c.want)
		}
	}
}

func TestOwnVLANs(t *testing.T) {
	child, v := kind.Child{Link: &model.Link{Name: "br0.20"}, Spec: tagged{id: 20}}, bridgeWith("")
	if got := settingtest.Steps(specOf("bridge-vlan-aware yes", "", child).Tune(v)); got != "add VLANs 20; set bridge-vlan-aware yes" {
		t.Errorf("VLAN-aware: got %q", got)
	}
	if got := settingtest.Steps(specOf("", "", child).Tune(v)); got != "" {
		t.Errorf("plain: got %q", got)
	}
}

func TestOnlyListedPortsCount(t *testing.T) {
	port := func(name string, state uint8) *kernel.Link {
		return &kernel.Link{Name: name, Carrier: true, PortData: kernel.Attrs("").With(unix.IFLA_BRPORT_STATE, kernel.Number(state))}
	}
	v := bridgeWith("")
	v.Members = []*kernel.Link{port("tap0", forwarding), port("eth0", learning)}
	if got := specOf("", "").Carries(v); got.Code != "no-forwarding-port" {
		t.Errorf("a tap stands in for the uplink: %+v", got)
	}
	portless, _ := Kind.Resolve(&model.Link{}, kind.Neighbours{})
	if got := portless.Carries(v); got != (kind.Verdict{}) {
		t.Errorf("with no port listed: %+v", got)
	}
	v.Members[1] = port("eth0", forwarding)
	if got := specOf("", "").Carries(v); got != (kind.Verdict{}) {
		t.Errorf("with the uplink forwarding: %+v", got)
	}
}

func TestPortOptionsOfIfupdown2(t *testing.T) {
	for _, c := range []struct {
		own, eth0 string
		attr      uint16
		want      uint64
	}{
		{"bridge-l2protocol-tunnel eth0=lacp,pvst", "", unix.IFLA_BRPORT_GROUP_FWD_MASK, 0x0004},
		{"", "bridge-l2protocol-tunnel stp lldp,cdp", unix.IFLA_BRPORT_GROUP_FWD_MASK, 0x4001},
		{"bridge-l2protocol-tunnel all", "", unix.IFLA_BRPORT_GROUP_FWD_MASK, 0x4005},
		{"mstpctl-treeportprio eth0=64", "", unix.IFLA_BRPORT_PRIORITY, 16},
		{"mstpctl-portpathcost eth0=500", "", unix.IFLA_BRPORT_COST, 500},
		{"", "mstpctl-bpduguard yes", unix.IFLA_BRPORT_GUARD, 1},
		{"", "mstpctl-portrestrrole yes", unix.IFLA_BRPORT_PROTECT, 1},
		{"", "bridge-portmcrouter automatic", unix.IFLA_BRPORT_MULTICAST_ROUTER, 1},
	} {
		s, problems := parse(c.own, c.eth0)
		port := &kernel.Link{Index: 2, Name: "eth0", Master: 1, PortData: kernel.Attrs("").With(c.attr, "\x00")}
		steps := s.(kind.Master).Join(bridgeWith(""), kind.Port{Link: port})
		if problems != nil || len(steps) != 1 || steps[0].Changes[0].(kernel.SetData).Data.Uint(c.attr) != c.want {
			t.Errorf("%s%s: %v, %v", c.own, c.eth0, steps, problems)
		}
	}
}

func TestOnlyADelayThatCannotBeRefusedComesWithTheBridge(t *testing.T) {
	for own, want := range map[string]kernel.Attrs{
		"bridge-fd 3|bridge-hello 5": kernel.Attrs("").With(unix.IFLA_BR_FORWARD_DELAY, kernel.Number(uint32(300))),
		"bridge-fd 3|bridge-stp on":  "",
		"bridge-hello 5":             "",
	} {
		if got := specOf(own, "").Create(0).Data; got != want {
			t.Errorf("%s: got %q, want %q", own, got, want)
		}
	}
}

func TestAnotherDefaultPVIDInterruptsABridgeThatFilters(t *testing.T) {
	for filters, want := range map[string]bool{"yes": true, "no": false} {
		aware := "bridge-vlan-aware " + filters
		v := bridgeWith(aware)
		v.Self.Carrier = true
		steps := specOf(aware+"|bridge-default-pvid 10", "").Tune(v)
		if len(steps) == 0 || steps[len(steps)-1].Interrupts != want {
			t.Errorf("%s: got %+v", aware, steps)
		}
	}
}
