package rehearse

import (
	"net/netip"
	"path"
	"strings"
	"testing"

	"github.com/netup/netup/config"
	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/kind"
	"github.com/netup/netup/internal/core/model"
)

func planOf(t *testing.T, args string) *kind.Plan {
	plan, _ := config.Load(config.Options{File: "/dev/null", Cmdline: &args})
	if len(plan.Problems) > 0 {
		t.Fatal(plan.Problems)
	}
	return plan
}

func TestMissingNICs(t *testing.T) {
	links := []kernel.Link{
		{Name: "enp3s0", AltNames: []string{"eno1"}, Ethernet: true, MAC: model.MAC{2, 0, 0, 0, 0, 9}, PermanentMAC: model.MAC{2, 0, 0, 0, 0, 1}},
		{Name: "docker0", Kind: "bridge", Ethernet: true},
	}
	for args, want := range map[string]string{
		"ip=dhcp": "", "ip=enp3s0:dhcp": "", "ip=eno1:dhcp": "", "ip=02-00-00-00-00-01:dhcp": "", "ifname=wan:02:00:00:00:00:01 ip=wan:dhcp": "",
		"ip=eth0:dhcp": "no eth0", "ip=02-00-00-00-00-02:dhcp": "no 02:00:00:00:00:02", "ifname=wan:02:00:00:00:00:02 ip=wan:dhcp": "no wan",
		"bridge=br0:enp3s0,enp4s0 ip=br0:dhcp": "no enp4s0",
	} {
		got := missingNICs(planOf(t, args).Config, links)
		if want == "" && len(got) == 0 {
			continue
		}
		if want == "" || len(got) != 2 || !strings.Contains(got[0], want) || !strings.HasSuffix(got[1], ": enp3s0") {
			t.Errorf("%s: want %q, got %q", args, want, got)
		}
	}
}

func TestSubnetsAvoidTheConfiguration(t *testing.T) {
	n := &network{plan: planOf(t, "ip=203.0.113.200::192.0.2.254:32::eth0:none")}
	for _, want := range []string{"198.51.100.0/24", "198.18.0.0/24", "198.18.1.0/24"} {
		if got := n.nextSubnet().v4; got != netip.MustParsePrefix(want) {
			t.Errorf("want %s, got %s", want, got)
		}
	}
	for range 511 {
		n.nextSubnet()
	}
	if n.err == nil {
		t.Error("the subnets never run out")
	}
}

func TestStandInsFitPatterns(t *testing.T) {
	n := &network{plan: planOf(t, ""), nics: map[string]bool{"eth0": true}}
	for _, pattern := range []string{"eth*", "en*", "enp?s[0-3]", "wan*"} {
		name := n.nameFor(&model.Link{Select: model.ByPattern}, model.Match{Name: pattern})
		if fits, _ := path.Match(pattern, name); !fits || name == "eth0" {
			t.Errorf("%s: got %s", pattern, name)
		}
	}
	for _, pattern := range []string{"52:54:00:12:34:56", "52:54:*", "*:34:56", "52:54:00:??:34:5[67]"} {
		mac, _ := macFor(pattern)
		if fits, _ := path.Match(pattern, mac.String()); !fits {
			t.Errorf("%s: got %s", pattern, mac)
		}
	}
}
